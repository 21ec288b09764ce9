"""Where a run stands, and whether another call, or another rank, makes the same run."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import cpu_budget
from w2v._system.messages import Message
from w2v._training.config import SETTINGS, Config
from w2v._training.hogwild import Totals
from w2v._training.parameters import Parameters
from w2v.corpus._corpus import Corpus


@dataclass
class Position:
    """How far a run has come. With the weights, that is all it takes to go on."""

    seed: int
    epoch: int = 0
    jobs: int = 0
    """Jobs of this epoch that are done."""
    job_words: int | None = None
    finished: Totals = field(default_factory=Totals)
    """The work of whole epochs, on all ranks."""
    current: Totals = field(default_factory=Totals)
    """This rank's work in this epoch."""
    losses: list[float] = field(default_factory=list)
    pass_words: int | None = None
    """The length of an iterable, once an epoch has measured it."""
    scores: list[float] = field(default_factory=list)
    """The validation score of each whole epoch."""
    best_weights: dict[str, np.ndarray] = field(default_factory=dict)
    """With `patience`, a copy of the weights at the best of them. It is the same on all ranks."""

    @property
    def epochs_since_best(self) -> int:
        """How many of the latest scores are no better than an earlier one."""
        return len(self.scores) - best_epoch(self.scores)


def best_epoch(scores: list[float]) -> int:
    """Return the first epoch with the best score, counting from 1, or else 0. NaN is the worst."""
    return int(np.nan_to_num(scores, nan=-np.inf).argmax()) + 1 if scores else 0


def vocabulary_digest(counts: np.ndarray, keys: Iterable[Any]) -> str:
    """Digest the words' counts, and the words and tags."""
    digest = hashlib.sha256(np.asarray(counts, np.int64).tobytes())
    digest.update("\n".join(map(str, keys)).encode(errors="surrogatepass"))
    return digest.hexdigest()


class RunIdentity:
    """All that must be the same for a run to be resumed. Every rank makes its calls together."""

    def __init__(
        self, model: str, config: Config, corpus: Corpus, vocabulary: str, inputs: dict[str, Any]
    ) -> None:
        """`inputs` has a digest or the value of each argument that is not kept as a setting."""
        self._inputs = inputs
        self._cluster = cluster = corpus.options.cluster
        self._settings = {"model": model, **config.run_shape(), "ranks": cluster.size}
        if config.deterministic or cluster.size > 1:
            self._settings["workers"] = sum(
                cluster.allgather(config.asked_workers or cpu_budget().count)
            )
        # Only a run that began with these has every epoch's score, and the best one's weights.
        for name in "validation", "patience":
            self._settings[name] = None if getattr(config, name) is None else "set"
        self._vocabulary, self._shares = vocabulary, cluster.allgather(corpus.fingerprint())

    def state(self, position: Position, finished: bool) -> dict[str, Any] | None:
        """Return what a checkpoint holds beside the model on rank 0, and None on the others."""
        positions = self._cluster.gather(asdict(replace(position, best_weights={})))
        corpus = [self._vocabulary, self._shares]
        state: dict[str, Any] = {"settings": self._settings, "inputs": self._inputs}
        state |= {"corpus": corpus, "positions": positions, "best_weights": position.best_weights}
        state["finished"] = finished
        return None if positions is None else state

    def position(self, state: Mapping[str, Any] | None, name: str) -> Position:
        """Return this rank's position in the named checkpoint, which must be of this run."""
        if state is None or (difference := self._difference(state)):
            cause = "it is a saved model, not a checkpoint" if state is None else difference
            remedy = "Repeat the original call, or change {checkpoint}, or leave out {resume}."
            raise ValueError(Message(f"Cannot resume from {name}: {cause}.", remedy))
        best = {name: np.array(rows) for name, rows in state.get("best_weights", {}).items()}
        fields = state["positions"][self._cluster.rank] | {"best_weights": best}
        return Position(**fields | {n: Totals(**fields[n]) for n in ("finished", "current")})

    def _difference(self, state: Mapping[str, Any]) -> str:
        # A setting that is newer than the checkpoint had its default.
        then = {name: setting.default for name, setting in SETTINGS.items()} | state["settings"]
        if changes := [
            f"{name} was {then.get(name)!r} and is now {value!r}"
            for name, value in self._settings.items()
            if then.get(name) != value
        ]:
            return ", ".join(changes)
        inputs = state.get("inputs", self._inputs)  # The earliest checkpoints do not have them.
        if changes := [name for name, value in self._inputs.items() if inputs.get(name) != value]:
            return f"it was written with another {' and '.join(changes)}"
        vocabulary, shares = state["corpus"]
        comparable = None not in (*shares, *self._shares)
        if vocabulary != self._vocabulary or (comparable and shares != self._shares):
            return "the corpus has changed since it was written"
        return ""


def is_finished(state: Mapping[str, Any]) -> bool:
    """Tell whether a checkpoint's run has come to its end."""
    return state.get("finished", state["positions"][0]["epoch"] >= state["settings"]["epochs"])


def check_ranks_agree(
    parameters: Parameters, config: Config, vocabulary: str, cluster: Cluster
) -> None:
    """Refuse ranks that hold different models: merging them would give nonsense, or never end."""
    samples = [weights[:16].tobytes() for weights in parameters.weights.values()]
    own = {
        **config.run_shape(),
        "checkpoint": config.checkpoint is None,
        "resume": bool(config.resume),
        "validation": config.validation is None,
        "patience": config.patience,
        "vocabulary": vocabulary,
        "weights": hashlib.sha256(b"".join(samples)).digest(),
    }
    first = cluster.broadcast(own)
    if names := [name for name in own if own[name] != first.get(name)]:
        raise ValueError(
            f"This rank differs from rank 0 in: {', '.join(names)}. Every rank must make the same "
            f"call on the same model."
        )

"""Where a run stands, and whether another call, or another rank, makes the same run."""

import hashlib
import operator
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import cpu_budget
from w2v._system.messages import Message
from w2v._training.config import SETTINGS, Config
from w2v._training.parameters import Parameters
from w2v._training.weights import Weights
from w2v.corpus._corpus import Corpus


@dataclass
class Totals:
    """An amount of training.

    Attributes:
        raw_words: The tokens that were read.
        trained_words: The tokens that subsampling kept, whether or not they had a context.
        loss: The summed loss.
        trained_pairs: The times that an input predicted a word. Combined rows are one input.
    """

    raw_words: int = 0
    trained_words: int = 0
    loss: float = 0.0
    trained_pairs: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.sub, astuple(self), astuple(other)))


@dataclass
class Position:
    """How far a run has come. A position and the weights are all that it takes to go on.

    Attributes:
        seed: The seed of all the run's random numbers.
        epoch: The number of finished epochs.
        jobs: The number of the current epoch's jobs that are done.
        job_words: The raw tokens in each of those jobs, or None between epochs.
        finished: The work of the finished epochs, on all ranks.
        current: This rank's work in the current epoch.
        losses: The mean loss of each finished epoch.
        pass_words: The length of an iterable, once an epoch has measured it.
        scores: The validation score of each finished epoch.
        best_weights: With `patience`, the weights at the best score. All ranks have the same.
    """

    seed: int
    epoch: int = 0
    jobs: int = 0
    job_words: int | None = None
    finished: Totals = field(default_factory=Totals)
    current: Totals = field(default_factory=Totals)
    losses: list[float] = field(default_factory=list)
    pass_words: int | None = None
    scores: list[float] = field(default_factory=list)
    best_weights: dict[str, Weights] = field(default_factory=dict)

    @property
    def epochs_since_best(self) -> int:
        """How many of the latest scores are no better than an earlier one."""
        return len(self.scores) - best_epoch(self.scores)


def best_epoch(scores: list[float]) -> int:
    """Return the first epoch with the best score, counting from 1, or else 0. NaN is the worst."""
    return int(np.nan_to_num(scores, nan=-np.inf).argmax()) + 1 if scores else 0


def vocabulary_digest(counts: ArrayLike, keys: Iterable[Hashable]) -> str:
    """Return a digest of the words' counts, and of the words and tags."""
    digest = hashlib.sha256(np.asarray(counts, np.int64).tobytes())
    digest.update("\n".join(map(str, keys)).encode(errors="surrogatepass"))
    return digest.hexdigest()


class RunIdentity:
    """All that must be the same for a run to be resumed. Every rank makes its calls together."""

    def __init__(
        self,
        model: str,
        config: Config,
        corpus: Corpus,
        vocabulary: str,
        inputs: Mapping[str, object],
    ) -> None:
        """`inputs` has a digest or the value of each argument that is not kept as a setting."""
        self._inputs = inputs
        self._cluster = cluster = corpus.options.cluster
        self._settings = {"model": model, **config.run_shape(), "ranks": cluster.size}
        if config.deterministic or cluster.size > 1:
            self._settings["workers"] = sum(
                cluster.allgather(config.asked_workers or cpu_budget().count)
            )
        # A run has every epoch's score, and the best epoch's weights, only if it began with these.
        for name in "validation", "patience":
            self._settings[name] = None if getattr(config, name) is None else "set"
        self._vocabulary, self._shares = vocabulary, cluster.allgather(corpus.fingerprint())

    def state(self, position: Position, finished: bool) -> dict[str, Any] | None:
        """Return what a checkpoint holds beside the model on rank 0, and None on the others."""
        positions = self._cluster.gather(asdict(replace(position, best_weights={})))
        if positions is None:
            return None
        return {
            "settings": self._settings,
            "inputs": self._inputs,
            "corpus": [self._vocabulary, self._shares],
            "positions": positions,
            "best_weights": position.best_weights,
            "finished": finished,
        }

    def position(self, state: Mapping[str, Any] | None, name: str) -> Position:
        """Return this rank's position in the named checkpoint, which must be of this run."""
        if state is None or (difference := self._difference(state)):
            cause = "it is a saved model, not a checkpoint" if state is None else difference
            remedy = "Repeat the original call, or change {checkpoint}, or leave out {resume}."
            raise ValueError(Message(f"Cannot resume from {name}: {cause}.", remedy))
        best = {name: np.array(rows) for name, rows in state.get("best_weights", {}).items()}
        fields = state["positions"][self._cluster.rank] | {"best_weights": best}
        for part in "finished", "current":
            # Older checkpoints have no count of pairs, so each of their words stands for one.
            totals = {"trained_pairs": fields[part]["trained_words"]} | fields[part]
            fields[part] = Totals(**totals)
        return Position(**fields)

    def _difference(self, state: Mapping[str, Any]) -> str:
        """Describe how the checkpoint's run differs from this run, or return an empty string."""
        # A setting that is newer than the checkpoint had its default.
        then = {name: setting.default for name, setting in SETTINGS.items()} | state["settings"]
        if changes := [
            f"{name} was {then.get(name)!r} and is now {value!r}"
            for name, value in self._settings.items()
            if then.get(name) != value
        ]:
            return ", ".join(changes)
        inputs = state.get("inputs", self._inputs)  # The earliest checkpoints have no inputs.
        if changes := [name for name, value in self._inputs.items() if inputs.get(name) != value]:
            return f"it was written with another {' and '.join(changes)}"
        vocabulary, shares = state["corpus"]
        comparable = None not in (*shares, *self._shares)
        if vocabulary != self._vocabulary or (comparable and shares != self._shares):
            return "the corpus has changed since it was written"
        return ""


def is_finished(state: Mapping[str, Any]) -> bool:
    """Return whether a checkpoint's run has come to its end."""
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

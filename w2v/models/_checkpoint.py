"""Checkpoints: ordinary saved models that also record where their run stands."""

import hashlib
import logging
import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from w2v._io.atomic import check_writable
from w2v.models._base import ModelBase
from w2v.storage.native.encode import encode
from w2v.storage.saveload import SaveLoad
from w2v.training.network import DOCUMENTS
from w2v.training.settings import real_number
from w2v.training.team import Totals

logger = logging.getLogger("w2v.models.word2vec")

_SETTINGS = (
    *("vector_size", "window", "sg", "hs", "negative", "cbow_mean", "ns_exponent", "sample"),
    *("shrink_windows", "shared_negatives", "alpha", "min_alpha", "epochs", "seed", "min_count"),
    *("max_vocab_size", "max_final_vocab", "sorted_vocab", "null_word", "deterministic"),
    *("dbow_words", "dm_concat", "dm_tag_count"),
)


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


class Checkpoint:
    """The checkpoint file of one run. `layout` holds whatever else must be the same to resume."""

    def __init__(self, model: ModelBase, corpus: str | None, layout: dict[str, Any]) -> None:
        self._model, self._cluster = model, model._session.cluster
        self._path = model._session.checkpoint
        self._settings = {**_settings(model), **layout}
        self._vocabulary, self._shares = _vocabulary_digest(model), self._cluster.everyone(corpus)
        encode(model, frozenset())  # an attribute that cannot be saved fails now, not hours in

    def save(self, position: Position) -> None:
        """Write the model and every rank's position, replacing the file only once it is whole."""
        positions = self._cluster.gather(asdict(position))
        if positions is not None:
            snapshot = object.__new__(type(self._model))
            corpus = [self._vocabulary, self._shares]
            state = {"settings": self._settings, "corpus": corpus, "positions": positions}
            events = getattr(self._model, "lifecycle_events", None)
            vars(snapshot).update(
                vars(self._model), checkpoint_state=state, lifecycle_events=events and list(events)
            )
            SaveLoad.save(snapshot, self._path)

    def resume(self) -> Position | None:
        """Put the saved weights into the model and return their position; None without a file."""
        matrices = self._model._matrices()
        mapped = any(isinstance(getattr(*place), np.memmap) for place in matrices.values())
        try:
            saved = SaveLoad.load(self._path, mmap="r" if mapped else None)
        except FileNotFoundError:
            saved = None
        if len(set(self._cluster.everyone(saved is None))) > 1:
            raise ValueError(f"Only some ranks can see {self._path}. Put it on a shared disk.")
        if saved is None:
            logger.info("there is no checkpoint at %s yet, so training starts afresh", self._path)
            return None
        state = getattr(saved, "checkpoint_state", None)
        if difference := self._difference(state):
            raise ValueError(
                f"Cannot resume from {self._path}: {difference}. Repeat the original call, or "
                f"start again with another checkpoint or without resume."
            )
        assert state is not None
        for name, (owner, attribute) in matrices.items():
            np.copyto(getattr(owner, attribute), getattr(*saved._matrices()[name]))
        for name in ("alpha", "min_alpha", "min_alpha_yet_reached"):  # callbacks may steer the rate
            setattr(self._model, name, getattr(saved, name))
        fields = state["positions"][self._cluster.rank]
        position = Position(**fields | {n: Totals(**fields[n]) for n in ("finished", "current")})
        if position.epoch < self._model.epochs:
            logger.info("resuming from %s after %d whole epochs", self._path, position.epoch)
        else:
            logger.warning("%s holds a finished run, so nothing is left to train", self._path)
        return position

    def _difference(self, state: dict[str, Any] | None) -> str | None:
        if state is None:
            return "it is a saved model, not a checkpoint"
        if changes := [
            f"{name} was {state['settings'].get(name)!r} and is now {value!r}"
            for name, value in self._settings.items()
            if state["settings"].get(name) != value
        ]:
            return ", ".join(changes)
        vocabulary, shares = state["corpus"]
        comparable = None not in (*shares, *self._shares)
        if vocabulary != self._vocabulary or (comparable and shares != self._shares):
            return "the corpus has changed since it was written"
        return None


def _settings(model: ModelBase) -> dict[str, Any]:
    settings = {name: getattr(model, name, None) for name in _SETTINGS}
    if model._tagged:  # under the names that the caller knows
        settings["dm"], settings["dm_mean"] = int(not settings.pop("sg")), settings.pop("cbow_mean")
    return {"model": "Doc2Vec" if model._tagged else "Word2Vec", **settings}


def _vocabulary_digest(model: ModelBase) -> str:
    digest = hashlib.sha256(np.asarray(model.wv.expandos["count"], np.int64).tobytes())
    keys = [*model.wv.index_to_key]
    if documents := model._matrices().get(DOCUMENTS):
        keys += len(documents[0]), *documents[0].key_to_index
    digest.update("\n".join(map(str, keys)).encode(errors="surrogatepass"))
    return digest.hexdigest()


def check_ranks_agree(model: ModelBase) -> None:
    """Refuse ranks that hold different models: merging them would give nonsense, or never end."""
    session = model._session
    if session.cluster.size == 1:
        return
    samples = [getattr(*place)[:16].tobytes() for place in model._matrices().values()]
    own = {
        **_settings(model),
        "checkpoint": session.checkpoint is None,
        "resume": bool(session.resume),
        "vocabulary": _vocabulary_digest(model),
        "weights": hashlib.sha256(b"".join(samples)).digest(),
    }
    first = session.cluster.broadcast(own)
    if names := [name for name in own if own[name] != first[name]]:
        raise ValueError(
            f"This rank differs from rank 0 in: {', '.join(names)}. Every rank must make the same "
            f"call on the same model."
        )


def check_checkpoint_settings(model: ModelBase) -> None:
    """Raise now any error that the first checkpoint would raise after an epoch."""
    session = model._session
    if session.resume and session.checkpoint is None:
        raise ValueError("resume=True needs checkpoint=path, to say what to resume from.")
    if session.checkpoint_interval != math.inf:
        real_number("checkpoint_interval", session.checkpoint_interval, 0)
    if hasattr(session.checkpoint, "write"):
        raise TypeError("checkpoint must be a path or a URL, since it is replaced again and again.")
    if session.checkpoint is not None and session.cluster.rank == 0:
        check_writable(session.checkpoint)

"""Connects a run to a model: its callbacks, its visible state and its checkpoint file."""

import logging
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v._formats.native.encode import encode
from w2v._formats.saveload import SaveLoad
from w2v._io.opening import name_of, open_binary
from w2v._system.cluster import Cluster
from w2v._system.messages import Message
from w2v._training.checkpoint import Position, RunIdentity, is_finished
from w2v._training.config import Config
from w2v._training.driver import BatchTrainer
from w2v._training.parameters import Parameters
from w2v._training.run import Hooks
from w2v.models.callbacks import CallbackAny2Vec

if TYPE_CHECKING:
    from w2v.models.word2vec import Word2Vec

logger = logging.getLogger("w2v.models.word2vec")


def as_callbacks(callbacks: Iterable[Any] | None) -> list[Any]:
    """Return them as a list, refusing now what would otherwise fail after an epoch or more."""
    if callbacks is not None and not isinstance(callbacks, Iterable):
        raise TypeError(f"callbacks must be a list, not {callbacks!r}. Put it in brackets.")
    listed = list(callbacks or ())
    events = [name for name in vars(CallbackAny2Vec) if name.startswith("on_")]
    for callback in listed:
        if isinstance(callback, type) or not all(hasattr(callback, event) for event in events):
            raise TypeError(
                f"callbacks must be instances of a subclass of CallbackAny2Vec, not {callback!r}."
            )
    return listed


class ModelHooks(Hooks):
    """`call` holds the settings that this call has in place of the model's."""

    checkpoint: "Checkpoint | None" = None
    _shown_loss: float | None = None
    _forgotten_loss = 0.0

    def __init__(
        self, model: "Word2Vec", callbacks: list[Any], call: dict[str, Any], report_delay: float
    ) -> None:
        self._model, self._callbacks, self._call = model, callbacks, call
        self.report_delay = report_delay

    def notify(self, event: str) -> tuple[Parameters, Config] | None:
        if event == "on_epoch_end":
            self._model._epochs_done += 1
        if not self._callbacks:
            return None
        for callback in self._callbacks:
            getattr(callback, event)(self._model)
        # They may have replaced arrays or changed the rate.
        return self._model._parameters(), self._model._config(**self._call)

    def should_stop(self) -> bool:
        return self._model._stop_requested

    def weights_changed(self, rate: float | None) -> None:
        self._model._weights_changed()
        if rate is not None:
            self._model.min_alpha_yet_reached = rate

    def loss_changed(self, total: float, by_epoch: list[float]) -> None:
        model = self._model
        if self._shown_loss is not None and model.running_training_loss != self._shown_loss:
            self._forgotten_loss += self._shown_loss - model.running_training_loss  # by a callback
        self._shown_loss = model.running_training_loss = total - self._forgotten_loss
        model.loss_history = by_epoch

    def score(self) -> float:
        return self._call["validation"](self._model)

    def scores_changed(self, by_epoch: list[float]) -> None:
        self._model.validation_history = by_epoch

    def save(self, position: Position, finished: bool) -> None:
        assert self.checkpoint is not None
        self.checkpoint.save(position, finished)

    def train_batch(self, texts: list[Any], rate: float, trainer: BatchTrainer) -> None:
        self._model._do_train_job(texts, rate, trainer)


def read_checkpoint(path: Any) -> Any:
    """Load a checkpoint to look at its settings and position, without its weights if possible."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The user's own attributes are of no interest here.
        try:
            return SaveLoad.load(path, mmap="r")
        except OSError:  # A compressed or remote file cannot be mapped.
            return SaveLoad.load(path)


def check_replaceable(path: Any) -> None:
    """Refuse to start a new checkpoint over any file but an empty one, or a finished run's."""
    try:
        with open_binary(path) as file:
            if not file.read(1):
                return
        state = getattr(read_checkpoint(path), "checkpoint_state", None)
    except FileNotFoundError:
        return
    except ValueError:
        state = None
    if state is None:
        cause = f"names {name_of(path)}, which is not a checkpoint and would be overwritten."
        raise FileExistsError(Message(cause, "Give it another name.", "checkpoint"))
    if not is_finished(state):
        cause = f"names {name_of(path)}, which holds an unfinished run."
        remedy = "Pass {resume=True} to go on from it, or delete it."
        raise FileExistsError(Message(cause, remedy, "checkpoint"))


class Checkpoint:
    """An ordinary saved model that also records where its run stands."""

    def __init__(self, model: "Word2Vec", path: Any, identity: RunIdentity) -> None:
        self._model, self._path, self._identity = model, path, identity
        encode(model, frozenset())  # an attribute that cannot be saved fails now, not hours in

    def save(self, position: Position, finished: bool) -> None:
        """Write the model and every rank's position, replacing the file only once it is whole."""
        if state := self._identity.state(position, finished):
            snapshot = object.__new__(type(self._model))
            events = getattr(self._model, "lifecycle_events", None)
            vars(snapshot).update(
                vars(self._model), checkpoint_state=state, lifecycle_events=events and list(events)
            )
            SaveLoad.save(snapshot, self._path)

    def resume(self, cluster: Cluster) -> Position | None:
        """Put the saved weights into the model and return their position; None without a file."""
        places, name = self._model._matrices(), name_of(self._path)
        mapped = any(isinstance(place.get(), np.memmap) for place in places.values())
        try:
            saved = SaveLoad.load(self._path, mmap="r" if mapped else None)
        except FileNotFoundError:
            saved = None
        if len(set(cluster.allgather(saved is None))) > 1:
            raise ValueError(f"Only some ranks can see {name}. Put it on a shared disk.")
        if saved is None:
            logger.info("there is no checkpoint at %s yet, so training starts afresh", name)
            return None
        position = self._identity.position(getattr(saved, "checkpoint_state", None), name)
        for matrix, place in saved._matrices().items():
            np.copyto(places[matrix].for_training(), place.get())
        self._model._weights_changed()
        for rate in ("alpha", "min_alpha", "min_alpha_yet_reached"):  # callbacks may steer it
            setattr(self._model, rate, getattr(saved, rate))
        if position.epoch < self._model.epochs:
            logger.info("resuming from %s after %d whole epochs", name, position.epoch)
        else:
            logger.warning("%s holds a finished run, so nothing is left to train", name)
        return position

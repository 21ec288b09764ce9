"""The checkpoint file: an ordinary saved model that also records where its run stands."""

import logging
import warnings

from w2v._formats.native.encode import encode
from w2v._formats.saveload import SaveLoad
from w2v._io.opening import StrPath, name_of, open_binary
from w2v._system.cluster import Cluster
from w2v._system.messages import Message
from w2v._training.checkpoint import Position, RunIdentity, is_finished

logger = logging.getLogger("w2v.models.word2vec")


def read_checkpoint(path: StrPath) -> SaveLoad:
    """Load a checkpoint to look at its settings and position, without its weights if possible."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The user's own attributes are of no interest here.
        try:
            return SaveLoad.load(path, mmap="r")
        except OSError:  # A compressed or remote file cannot be mapped.
            return SaveLoad.load(path)


def check_replaceable(path: StrPath) -> None:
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
    """The file in which one run of a model is saved."""

    def __init__(self, model: SaveLoad, path: StrPath, identity: RunIdentity) -> None:
        self._model, self._path, self._identity = model, path, identity
        # An attribute that cannot be saved should fail now, and not hours into the run.
        encode(model, frozenset())

    def save(self, position: Position, finished: bool) -> None:
        """Write the model and every rank's position, replacing the file only once it is whole."""
        if state := self._identity.state(position, finished):
            snapshot = object.__new__(type(self._model))
            events = getattr(self._model, "lifecycle_events", None)
            vars(snapshot).update(
                vars(self._model), checkpoint_state=state, lifecycle_events=events and list(events)
            )
            SaveLoad.save(snapshot, self._path)

    def load(self, cluster: Cluster, mapped: bool) -> tuple[SaveLoad, Position] | None:
        """Return the saved model and this rank's position, or None if there is no file yet."""
        name = name_of(self._path)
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
        if position.epoch < saved.epochs:
            logger.info("resuming from %s after %d whole epochs", name, position.epoch)
        else:
            logger.warning("%s holds a finished run, so nothing is left to train", name)
        return saved, position

"""Hooks into training."""

from collections.abc import Iterable
from typing import Any

__all__ = ["CallbackAny2Vec"]


class CallbackAny2Vec:
    """A base class for callbacks: override the events that you need.

    Each is called on the thread that began training, while no worker runs, so it may query, save
    or change the model. `model.stop_training()` ends training early.
    """

    def on_train_begin(self, model: Any) -> None:
        """Run before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Run before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Run after each whole epoch."""

    def on_train_end(self, model: Any) -> None:
        """Run when training has finished or was stopped early."""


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

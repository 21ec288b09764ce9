"""Hooks into training."""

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

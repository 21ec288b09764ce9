"""Hooks into training."""

from typing import Any

__all__ = ["CallbackAny2Vec"]


class CallbackAny2Vec:
    """A base class for callbacks: override the events that you need.

    Each is given the model, on the thread that began training and while no worker runs, so it may
    query, save or change it. `model.stop_training()` ends training early.

    Examples:
        >>> from w2v import Word2Vec
        >>> class Count(CallbackAny2Vec):
        ...     def on_epoch_end(self, model):
        ...         print(len(model.loss_history))
        >>> model = Word2Vec([["a", "b"] * 9], epochs=2, compute_loss=True, callbacks=[Count()])
        1
        2
    """

    def on_train_begin(self, model: Any) -> None:
        """Run before the first epoch of `model`."""

    def on_epoch_begin(self, model: Any) -> None:
        """Run before each epoch of `model`."""

    def on_epoch_end(self, model: Any) -> None:
        """Run after each whole epoch of `model`."""

    def on_train_end(self, model: Any) -> None:
        """Run when `model` has finished or was stopped early."""

"""Stopping a run in good order on SIGTERM or Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType

from w2v import Word2Vec
from w2v._io.opening import name_of
from w2v.models.callbacks import CallbackAny2Vec


@contextmanager
def handling(
    signals: Iterable[int], handler: Callable[[int, FrameType | None], object]
) -> Iterator[None]:
    """Handle signals during a `with` block, except those that the process was told to ignore."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, handler)
        for number in signals
        if on_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


class Stop(CallbackAny2Vec):
    """Turns SIGTERM, and Ctrl-C when there is a checkpoint to write, into an orderly stop.

    Only a callback can get hold of the model while its constructor is still training.
    """

    def __init__(self, saves: bool) -> None:
        self._model: Word2Vec | None = None
        self._signals = [signal.SIGTERM, signal.SIGINT] if saves else [signal.SIGTERM]
        self._asked = False
        # A run that stops with no signal here was stopped through another rank, as by SIGTERM.
        self.number = int(signal.SIGTERM)

    def on_train_begin(self, model: Word2Vec) -> None:
        """Remember the model that is to be stopped."""
        self._model = model

    def on_signals(self) -> AbstractContextManager[None]:
        """Handle the signals during a `with` block."""
        return handling(self._signals, self._handle)

    def _handle(self, number: int, _: object) -> None:
        if number == signal.SIGINT and (self._asked or self._model is None):
            raise KeyboardInterrupt
        if self._model is None:  # There is nothing to save yet.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        else:
            self._asked, self.number = True, number
            self._model.stop_training()

    def explain(self, checkpoint: str | None) -> str:
        """Say what stopped the run, and what was saved."""
        stopped = f"w2v: stopped by {signal.Signals(self.number).name}"
        if checkpoint:
            return f"{stopped}; saved {name_of(checkpoint)}. Run it again with --resume to go on"
        return f"{stopped}; nothing was saved, since there is no --checkpoint"

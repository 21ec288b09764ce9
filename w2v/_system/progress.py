"""Show training's progress on standard error: a bar for people, plain lines for logs."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

_SECONDS_BETWEEN_LINES = 10.0


class Display:
    """What training reports to. This one shows nothing."""

    def phase(self, name: str, total_words: int | None) -> None:
        """End the current phase and start another, of unknown length if the total is None."""

    def update(self, done_words: int, loss: float | None = None) -> None:
        """Note how many words this phase has done so far."""

    def close(self) -> None:
        """End the current phase."""


@contextmanager
def open_display(progress: bool) -> Iterator[Display]:
    """Give the display that suits standard error, or a silent one if `progress` is false."""
    if not progress or sys.stderr is None:
        display = Display()
    elif _in_notebook() or (sys.stderr.isatty() and os.environ.get("TERM") != "dumb"):
        display = _Bar()
    else:
        display = _Lines()
    try:
        yield display
    finally:
        display.close()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class _Bar(Display):
    def __init__(self) -> None:
        self._bar: Any = None

    def phase(self, name: str, total_words: int | None) -> None:
        self.close()
        counted = "{desc:<10} {n_fmt} words, {rate_noinv_fmt}{postfix}, {elapsed}"
        measured = (
            "{desc:<10} {percentage:3.0f}%|{bar}| {rate_noinv_fmt}{postfix}, "
            "{elapsed}, {remaining} left"
        )
        self._bar = _bar_class()(
            desc=name,
            total=total_words or None,
            unit=" words",
            unit_scale=True,
            dynamic_ncols=not _in_notebook(),
            miniters=0,
            smoothing=0.05,
            bar_format=measured if total_words else counted,
        )

    def update(self, done_words: int, loss: float | None = None) -> None:
        bar = self._bar
        if bar is None:
            return
        if loss is not None:
            bar.set_postfix_str(f"loss {loss:.4f}", refresh=False)
        # The total may be the caller's estimate, and tqdm cannot draw past it.
        bar.update(min(done_words, bar.total or done_words) - bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.leave = self._bar.n > 0  # An empty bar would only bury an error.
            self._bar.close()
            self._bar = None


def _bar_class() -> type:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Without ipywidgets, tqdm warns and draws in text.
        from tqdm.auto import tqdm

    # tqdm's monitor thread would outlive training.
    return type("Bar", (tqdm,), {"monitor_interval": 0})


class _Lines(Display):
    def __init__(self) -> None:
        self._name: str | None = None

    def phase(self, name: str, total_words: int | None) -> None:
        self.close()
        self._name, self._total = name, total_words
        self._done = 0
        self._loss: float | None = None
        self._started = self._last_line = monotonic()

    def update(self, done_words: int, loss: float | None = None) -> None:
        if self._name is None:
            return
        self._done = done_words
        if loss is not None:
            self._loss = loss
        if monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._write(finished=False)

    def close(self) -> None:
        if self._name is not None and self._done:
            self._write(finished=True)
        self._name = None

    def _write(self, finished: bool) -> None:
        self._last_line = monotonic()
        seconds = max(self._last_line - self._started, 1e-9)
        rate = self._done / seconds
        parts = [f"{min(self._done / self._total, 1):.0%}"] if self._total else []
        if self._done:
            parts += [f"{self._done:,} words", f"{rate:,.0f} words/s"]
        if self._loss is not None:
            parts.append(f"loss {self._loss:.4f}")
        if finished:
            parts.append(f"took {seconds:.1f} s")
        elif self._total and rate:
            parts.append(f"{max(self._total - self._done, 0) / rate:,.0f} s left")
        else:
            parts.append(f"{seconds:,.0f} s so far")
        with suppress(OSError):  # A log that has filled up or gone must not end a long run.
            print(f"{self._name}: {', '.join(parts)}", file=sys.stderr, flush=True)

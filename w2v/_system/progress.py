"""Show training's progress on standard error: a bar for people, plain lines for logs."""

import os
import sys
import threading
import warnings
from contextlib import closing, suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 10.0


class Display:
    """Shows the progress of one phase of work at a time, or nothing unless `shown`."""

    def __init__(self, shown: bool = False) -> None:
        self._shown = shown
        self._bar: tqdm | None = None
        self._figures: dict[str, str] = {}

    def phase(self, name: str, total_words: int | None, unit: str = "words") -> None:
        """End the current phase and start another, of unknown length if the total is None."""
        self.close()
        self._figures = {}
        if self._shown:
            self._bar = _new_bar(name, total_words or None, unit)

    def update(
        self, done_words: int, loss: float | None = None, score: float | None = None
    ) -> None:
        """Note how many words this phase has done so far, and the latest loss and score."""
        if (bar := self._bar) is not None:
            for name, value in ("loss", loss), ("validation", score):
                if value is not None:
                    self._figures[name] = f"{name} {value:.4f}"
            bar.set_postfix_str(", ".join(self._figures.values()), refresh=False)
            # The total may be the caller's estimate, and tqdm cannot draw past it.
            bar.update(min(done_words, bar.total or done_words) - bar.n)

    def close(self) -> None:
        """End the current phase."""
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.delay, bar.leave = 0, bar.n > 0  # An empty bar would only bury an error.
            bar.close()


def open_display(progress: bool) -> "closing[Display]":
    """Give a display for a `with` block, a silent one if `progress` is false."""
    return closing(Display(progress and sys.stderr is not None))


def _new_bar(name: str, total: int | None, unit: str) -> "tqdm":
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Without ipywidgets, tqdm warns and draws in text.
        from tqdm.auto import tqdm

    ipython = sys.modules.get("IPython")
    notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    options: dict[str, Any] = {"unit": f" {unit}", "unit_scale": True, "smoothing": 0.05}
    if notebook or (sys.stderr.isatty() and os.environ.get("TERM") != "dumb"):
        done = "{desc:<10} " + ("{percentage:3.0f}%|{bar}|" if total else "{n_fmt}{unit},")
        options.update(dynamic_ncols=not notebook)
    else:
        done = "{desc}: " + ("{percentage:.0f}%, " if total else "") + "{n_fmt}{unit},"
        pause = _SECONDS_BETWEEN_LINES
        options.update(file=SimpleNamespace(write=_log_line), mininterval=pause, delay=pause)
    layout = done + " {rate_noinv_fmt}{postfix}, {elapsed}"
    if total:
        layout += ", {remaining} left"
    # tqdm's monitor thread would outlive training, and its lock would set up multiprocessing.
    bar = type("Bar", (tqdm,), {"monitor_interval": 0, "_lock": threading.RLock()})
    return bar(desc=name, total=total, miniters=0, bar_format=layout, **options)


def _log_line(text: str) -> None:
    if text.strip():
        with suppress(OSError):  # A log that has filled up or gone must not end a long run.
            print(text.strip(), file=sys.stderr, flush=True)

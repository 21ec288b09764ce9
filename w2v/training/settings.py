"""The settings of training, checked before any work is done."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

from w2v._inner import Combine

MOST_DIMENSIONS = 1 << 20
MOST_NEIGHBOURS = 1 << 30
MOST_NEGATIVES = 1 << 20


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return the value as an int, or raise an error that names the setting."""
    if not least <= real_number(name, value) <= most or value != int(value):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def truncated(value: Any) -> Any:
    """Return `int(value)` if there is one. Anything else is left for a check to name."""
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        return value


def real_number(name: str, value: Any, least: float = -math.inf) -> float:
    """Return the value as a finite float, or raise an error that names the setting."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not math.isfinite(value) or value < least:
        bound = "" if least == -math.inf else f" and at least {least:g}"
        raise ValueError(f"{name} must be finite{bound}, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Architecture:
    """Which rows predict a word, and against which objectives."""

    combine: Combine
    window: int
    """The farthest neighbour that is an input; 0 if only tags are."""
    shrink_windows: bool
    negative: int
    hs: bool
    shared_negatives: bool = True
    tag_slots: int = 0
    """How many tags a concatenation holds; otherwise 1 for documents and 0 for plain text."""
    text_length: float = math.inf
    """The mean length of a text, which bounds the work of a very wide window."""

    @property
    def mixes(self) -> bool:
        """Whether a prediction's input is a mean or a sum of rows."""
        return self.combine in (Combine.MEAN, Combine.SUM)

    @property
    def neighbours(self) -> int:
        """How many words a window holds, on average."""
        if self.combine == Combine.CONCATENATE:
            return 2 * self.window
        span = self.window + 1 if self.shrink_windows and self.window else 2 * self.window
        return int(min(span, max(128, 2 * self.text_length)))

    @property
    def inputs(self) -> int:
        """How many separate predictions of each word are made, on average."""
        return self.neighbours + self.tag_slots if self.combine == Combine.EACH else 1


@dataclass(frozen=True)
class Schedule:
    """The learning rate: one straight line over all epochs and workers."""

    alpha: float
    min_alpha: float
    epochs: int

    def __post_init__(self) -> None:
        real_number("alpha", self.alpha, 0)
        real_number("min_alpha", self.min_alpha, 0)
        object.__setattr__(self, "epochs", whole_number("epochs", self.epochs, 1, 2**31 - 1))

    def rate(self, epoch: int, fraction: float) -> float:
        """The rate when that fraction of the epoch has been trained."""
        progress = (epoch + min(fraction, 1.0)) / self.epochs
        return max(self.min_alpha, self.alpha - (self.alpha - self.min_alpha) * progress)

"""Checks of numeric settings, whose errors name the setting."""

import math
import numbers
from typing import Any

from w2v._system.messages import Message


def real_number(name: str, value: Any, least: float = -math.inf) -> float:
    """Return the value as a finite float."""
    if not isinstance(value, numbers.Real):
        raise TypeError(Message(f"must be a number, not {value!r}.", setting=name))
    if not math.isfinite(value) or value < least:
        bound = "" if least == -math.inf else f" and at least {least:g}"
        raise ValueError(Message(f"must be finite{bound}, not {value!r}.", setting=name))
    return float(value)


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return the value as an int."""
    if not least <= real_number(name, value) <= most or value != int(value):
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise ValueError(Message(f"must be a whole number {bounds}, not {value!r}.", setting=name))
    return int(value)


def check_tokenizer(name: str, value: object) -> None:
    """Raise TypeError unless `value` is a function, or stands for True or False."""
    if not (callable(value) or value in (True, False, None)):
        raise TypeError(
            f"{name} must be True, False or a function from a line to its tokens, "
            f"not {value!r:.60}."
        )

"""Checks of arguments and of optional packages, whose errors name what is wrong."""

import math
import numbers
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from w2v._system.messages import Message

_Function = TypeVar("_Function", bound=Callable[..., object])


def real_number(name: str, value: object, least: float = -math.inf) -> float:
    """Return the value as a float, or raise an error unless it is finite and at least `least`."""
    if not isinstance(value, numbers.Real):
        raise TypeError(Message(f"must be a number, not {value!r}.", setting=name))
    if not math.isfinite(value) or value < least:
        bound = "" if least == -math.inf else f" and at least {least:g}"
        raise ValueError(Message(f"must be finite{bound}, not {value!r}.", setting=name))
    return float(value)


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return the value as an int, or raise an error unless it is whole and within the bounds."""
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


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in a `with` block into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        # The library may be installed and still fail, and then only its own words say why.
        reason = str(error).strip().partition("\n")[0]
        remedy = f"pip install 'w2v[{extra}]' ({reason})"
        raise ImportError(f"{purpose} needs the extra `{extra}`: {remedy}") from error


def renamed_arguments(**names: str) -> Callable[[_Function], _Function]:
    """Make a function answer each gensim 3 keyword with a TypeError that names its replacement."""

    def decorate(function: _Function) -> _Function:
        @wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            for old in names.keys() & kwargs.keys():
                raise TypeError(f"{old}= was removed in gensim 4: use {names[old]}=")
            return function(*args, **kwargs)

        return cast(_Function, checked)

    return decorate

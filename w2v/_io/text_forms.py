"""The values that are common as keys and that JSON lacks, as text and back."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from ipaddress import IPv4Address, IPv6Address
from typing import Any
from uuid import UUID

_MICROSECOND = timedelta(microseconds=1)


def _timestamp(text: str) -> datetime:
    try:
        return import_module("pandas").Timestamp(text)
    except ImportError:  # To the microsecond, the two are equal and have one hash.
        return datetime.fromisoformat(text)


#: What reads each kind of value from its text.
READERS: dict[str, Callable[[str], Any]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda text: int(text) * _MICROSECOND,
    "Timestamp": _timestamp,
    "Timedelta": lambda text: import_module("pandas").Timedelta(text),
    "Decimal": Decimal,
    "Fraction": lambda text: Fraction(*map(int, text.split("/"))),
    "UUID": UUID,
    "IPv4Address": IPv4Address,
    "IPv6Address": IPv6Address,
}
_PACKAGES = frozenset({"datetime", "pandas", "decimal", "fractions", "uuid", "ipaddress"})


def text_form(value: Any) -> tuple[str, str] | None:
    """Return a value's kind and the text that `READERS` reads, or None if it has no such form."""
    kind = type(value)
    if kind.__name__ not in READERS or kind.__module__.partition(".")[0] not in _PACKAGES:
        return None
    if kind is timedelta:
        return kind.__name__, str(value // _MICROSECOND)
    return kind.__name__, value.isoformat() if isinstance(value, date | time) else str(value)

"""Write as text, and read back, the values that are common as keys but that JSON lacks."""

from collections.abc import Callable, Hashable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from importlib import import_module
from ipaddress import IPv4Address, IPv6Address
from uuid import UUID

_MICROSECOND = timedelta(microseconds=1)


def _timestamp(text: str) -> datetime:
    try:
        return import_module("pandas").Timestamp(text)
    except ImportError:  # A datetime equals a Timestamp of whole microseconds, with the same hash.
        return datetime.fromisoformat(text)


#: What reads each kind of value from its text.
READERS: dict[str, Callable[[str], Hashable]] = {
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


def text_form(value: object) -> tuple[str, str] | None:
    """Return a value's kind and the text that `READERS` reads, or None if it has no such form."""
    kind = type(value)
    if kind.__name__ not in READERS or kind.__module__.partition(".")[0] not in _PACKAGES:
        return None
    if type(value) is timedelta:
        return kind.__name__, str(value // _MICROSECOND)
    return kind.__name__, value.isoformat() if isinstance(value, date | time) else str(value)

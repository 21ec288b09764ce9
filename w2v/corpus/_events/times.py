"""Read the column that orders events: numbers, times, or either of them written as text."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from email.utils import parsedate_tz
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow, numbers_of
from w2v._io.cells import as_numbers
from w2v._system.messages import Message

if TYPE_CHECKING:
    from pyarrow import Array, DataType

Gap: TypeAlias = float | timedelta | np.timedelta64

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_HALVES = ["", "am", "pm"]
_WEEKDAY_OR_FILLER = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)|\bat\b"
# Python's email module knows only the North American zones by name.
_EUROPE = {"CET": "+0100", "CEST": "+0200", "BST": "+0100", "EET": "+0200", "EEST": "+0300"}
_STAMP = (
    r"(?i)^(?P<day>.*?)(?:(?:^|[ :,_]+|(?-i:T))(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d)(?:[.,](?P<fraction>\d+))?)?[\s\pZ]*(?P<half>[ap]m)?"
    r" ?(?P<zone>[a-z/_]*(?: ?[-+]\d\d?:?\d*)?)(?: [a-z]{3,4})?(?P<year> \d{4})?(?: ?[(\[].*)?)?$"
)


class Times(NamedTuple):
    """The time of each event."""

    values: NDArray
    kind: DataType
    """The Arrow type, which gives the unit of the values."""

    def span(self, gap: Gap, name: object) -> float:
        """Convert `gap` to the unit of the values. For times, a number means seconds."""
        is_temporal = arrow().types.is_temporal(self.kind)
        if isinstance(gap, timedelta | np.timedelta64):
            if not is_temporal:
                cause = f"The column {name!r} holds {self.kind}, which has no unit of time."
                raise TypeError(Message(cause, "Give {gap} as a number in the column's own unit."))
            gap = np.timedelta64(gap, "us") / np.timedelta64(1, "s")
        if not is_temporal:
            return gap
        if self.kind == arrow().date32():
            return gap / 86400
        return round(gap * _PER_SECOND[getattr(self.kind, "unit", "ms")], 3)

    def are_before(self, time: object, name: object) -> NDArray[np.bool_]:
        """Mark the values before `time`. A date with no time zone is in the column's zone."""
        pa, text = arrow(), str(time)
        moment = times_of(pa.array([text], pa.large_string()), f"The time {text!r:.60}")
        is_date = pa.types.is_timestamp(self.kind) or pa.types.is_date(self.kind)
        if is_date != pa.types.is_timestamp(moment.kind):
            wanted = "a date, such as 2024-12-31" if is_date else "a number in its own unit"
            cause = f"The column {name!r} holds {'dates' if is_date else 'numbers'}"
            raise ValueError(f"{cause}, so give the time as {wanted}, not {text!r:.60}.")
        if not is_date:
            limit = Decimal(text) if self.values.dtype == object else moment.values[0]
            return self.values < limit
        stamp = pa.array(moment.values, moment.kind)
        if getattr(self.kind, "tz", None) and not moment.kind.tz:
            stamp = arrow("compute").assume_timezone(stamp, self.kind.tz)
        unit = "D" if self.kind == pa.date32() else getattr(self.kind, "unit", "ms")
        return self.values.view(f"M8[{unit}]") < numbers_of(stamp).view(f"M8[{stamp.type.unit}]")


def times_of(column: Array, subject: str) -> Times:
    """Read a column with no missing value. Strings are parsed, or "10" would come before "9"."""
    pa, compute = arrow(), arrow("compute")
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_temporal
    if any(is_kind(column.type) for is_kind in kinds):
        values = numbers_of(column)
        wide = {"f": np.float64, "u": np.uint64, "i": np.int64}[values.dtype.kind]
        return Times(values.astype(wide, copy=False), column.type)
    column = compute.utf8_trim_whitespace(column.cast(pa.large_string()))
    stamps = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
    for kind in pa.int64(), pa.uint64(), pa.float64(), *stamps:
        with suppress(pa.ArrowInvalid):
            column[:1].cast(kind)  # One value is tried first, as a whole column fails slowly.
            cast = column.cast(kind)
            if kind == pa.float64() and _loses_digits(column, cast):
                return Times(np.array(list(map(Decimal, column.to_pylist()))), kind)
            return Times(numbers_of(cast), kind)
    try:
        # Arrow does not read decimal commas.
        if not np.isnan(as_numbers(column[:1].to_pylist())).any() or "," in column[0].as_py()[:4]:
            if not np.isnan(numbers := as_numbers(column.to_pylist())).any():
                return Times(numbers, pa.float64())
            if (is_nan := np.isnan(numbers)).mean() < 0.5:
                raise ValueError(f"it has {column[is_nan.argmax()].as_py()!r:.60}")
        return _dates(column)
    except ValueError as error:
        raise ValueError(
            f"{subject} must hold numbers, or dates such as 2024-12-31 23:59:00, but {error}. "
            "Convert it, for instance with pandas.to_datetime and its `format`."
        ) from None


def _loses_digits(texts: Array, floats: Array) -> bool:
    """Tell whether different decimals became the same float, and so lost their order."""
    compute = arrow("compute")
    is_long = compute.max(compute.binary_length(texts)).as_py() > 16
    return is_long and len(floats.unique()) < len(texts.unique())


def _dates(column: Array) -> Times:
    """Parse dates that Arrow cannot. Arrow splits them, and Python reads each distinct part."""
    pa, compute = arrow(), arrow("compute")
    if re.match(r"\d{8}[T _-]\d{6}", column[0].as_py()):
        column = compute.replace_substring_regex(column, r"^(\d{8}).(\d\d)(\d\d)", r"\1 \2:\3:")
    parts = compute.extract_regex(compute.replace_substring(column, "\n", " "), _STAMP)

    def read(texts: Array, parse: Callable[[list[str]], list[int]]) -> NDArray[np.int64]:
        encoded = texts.dictionary_encode()
        values = np.array(parse(encoded.dictionary.to_pylist()), np.int64)
        return values[numbers_of(encoded.indices)]

    def number(part: str) -> NDArray[np.int64]:
        return read(parts.field(part), lambda texts: [int(text or 0) for text in texts])

    nothing = pa.scalar("", pa.large_string())
    dates = compute.binary_join_element_wise(parts.field("day"), parts.field("year"), nothing)
    days = read(dates, _days)
    half = read(parts.field("half"), lambda texts: [_HALVES.index(x.lower()) for x in texts])
    hours = np.where(half, number("hour") % 12 + 12 * (half == 2), number("hour"))
    seconds = ((days * 24 + hours) * 60 + number("minute")) * 60 + number("second")
    seconds -= read(parts.field("zone"), _offsets)
    fraction = read(parts.field("fraction"), lambda texts: [int(f"{x:0<6.6}") for x in texts])
    zone = "UTC" if parts.field("zone")[0].as_py() else None
    return Times(seconds * 10**6 + fraction, pa.timestamp("us", zone))


def _days(texts: list[str]) -> list[int]:
    """Return days since 1970, by the one order of day, month and year that suits every text."""
    readings, faults = set(), []
    for order in "ymd", "dmy", "mdy":
        days = [_day(text, order) for text in texts]
        if None in days:
            faults.append((days.count(None), texts[days.index(None)]))
        else:
            readings.add(tuple(day or 0 for day in days))
    if len(readings) > 1:
        raise ValueError(f"no date shows which is the day and which the month in {texts[0]!r:.60}")
    if not readings:
        raise ValueError(f"it has {min(faults)[1]!r:.60}")
    return list(readings.pop())


def _day(text: str, order: str) -> int | None:
    """Return the days since 1970 of a date whose parts are in this order, or None if not."""
    bare = re.sub(_WEEKDAY_OR_FILLER, "", text.lower())
    parts = re.findall(r"\d+|[a-z]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", bare))
    if len(parts) == 2 and max(map(len, parts)) > 3:  # A month stands for its first day.
        parts.insert(order.index("d"), "1")
    with suppress(ValueError, OverflowError):
        found = dict(zip(order, parts, strict=True))
        year, month = found["y"], found["m"]
        # A year of two digits comes first only in the likes of 24-12-31.
        if len(year) == 4 or (len(year) == 2 and (order != "ymd" or re.match(r"\d+-\d", text))):
            century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
            number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
            return (date(century + int(year), number, int(found["d"])) - date(1970, 1, 1)).days
    return None if text else 0


def _offsets(zones: list[str]) -> list[int]:
    """Return the seconds by which each zone is ahead of UTC. A sole zone may be unknown."""
    offsets = []
    for zone in zones:
        if match := re.search(r"([-+])(\d\d?):?(\d\d)?$", zone):
            zone = f"{match[1]}{match[2]:0>2}{match[3] or '00'}"
        parsed = parsedate_tz(f"1 Jan 2000 00:00 {_EUROPE.get(zone, zone)}")
        offsets.append((parsed[-1] or 0) if parsed else 0)
        if len(zones) > 1 and not (match or offsets[-1] or zone.upper() in ("", "Z", "UTC", "GMT")):
            raise ValueError(f"it has several time zones, of which {zone!r} is unknown")
    return offsets

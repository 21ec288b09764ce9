"""Sorting a log of events into one run of items for each user."""

import math
from datetime import timedelta
from functools import reduce
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow, numbers_of, strings_of, whole_numbers
from w2v._io.tables import Table
from w2v._system.messages import Advice, warn
from w2v.corpus._words import WordTable

_SIGN = np.uint64(1 << 63)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Groups(NamedTuple):
    """Text i is `items[offsets[i]:offsets[i + 1]]`, and belongs to row i of `owners`."""

    items: Any
    offsets: NDArray[np.int64]
    owners: list[Any]
    """An Arrow array for each column that the events were grouped by."""

    def without_last(self, count: int) -> "Groups":
        """Drop so many items from the end of each text, and the texts that have no more."""
        lengths = np.diff(self.offsets)
        kept = np.arange(len(self.items)) < np.repeat(self.offsets[1:] - count, lengths)
        stays = lengths > count
        offsets = np.concatenate([[0], np.cumsum(lengths[stays] - count)])
        return Groups(self.items.filter(kept), offsets, [o.filter(stays) for o in self.owners])


def check_gap(gap: Any) -> None:
    """Raise an error unless `gap` is a number or a span of time, and not negative."""
    if not isinstance(gap, Real | timedelta | np.timedelta64):
        raise TypeError(Advice(f"must be a number or a timedelta, not {gap!r}.", setting="gap"))
    if not gap >= gap * 0 and gap != math.inf:
        raise ValueError(Advice(f"must be at least 0, not {gap!r}.", setting="gap"))


def group(table: Table, by: list[Any], item: Any, order: Any, gap: Any) -> Groups:
    """Read the log, and group it as `Events` describes."""
    names = [*by, item] + [order] * (order is not None)
    columns = [_without_blanks(column.combine_chunks()) for column in table.read(names)]
    for name, column in zip(names, columns, strict=True):
        if arrow().types.is_nested(column.type):
            cause = f"The column {name!r} holds {column.type}, but an event has one value of each."
            raise TypeError(f"{cause} For a list of items in each row, use TextColumn.")
    if order is not None:
        columns[-1] = _as_times(columns[-1], order)
    columns = _complete_rows(columns, names)
    owners, items = columns[: len(by)], whole_numbers(columns[len(by)])
    keys = list(map(_sort_key, owners))
    times = [] if order is None else [_sort_key(columns[-1])]
    rows = stable_order(keys + times)
    cuts = reduce(np.logical_or, [np.diff(key.take(rows)) != 0 for key in keys])
    if gap is not None:
        is_float = arrow().types.is_floating(columns[-1].type)
        steps = np.diff((numbers_of(columns[-1]) if is_float else times[0]).take(rows))
        cuts |= steps > _in_units(gap, columns[-1].type, order)
    offsets = np.concatenate([[0], np.flatnonzero(cuts) + 1, [len(rows)]])
    first_rows = rows[offsets[:-1]]
    return Groups(items.take(rows), offsets, [whole_numbers(o.take(first_rows)) for o in owners])


def stable_order(keys: list[NDArray[np.uint64]]) -> NDArray[np.int64]:
    """Do as `np.lexsort`, with the first key the most significant.

    NumPy sorts plain integers many times faster than it finds their order. So each pass sorts as
    many bits of a key as fit above a row's place, which also keeps ties in order.
    """
    count, rows = len(keys[0]), None
    place_bits, places = count.bit_length(), np.arange(count, dtype=np.uint64)
    for key in reversed(keys):
        if rows is None and (key[:-1] <= key[1:]).all():
            continue
        for shift in range(0, int(key.max()).bit_length(), 64 - place_bits):
            packed = key.copy() if rows is None else key.take(rows)
            packed >>= np.uint64(shift)
            packed <<= np.uint64(place_bits)
            packed |= places
            packed.sort()
            packed &= np.uint64((1 << place_bits) - 1)
            rows = packed.view(np.int64) if rows is None else rows.take(packed.view(np.int64))
    return places.view(np.int64) if rows is None else rows


def _sort_key(column: Any) -> NDArray[np.uint64]:
    """Return integers from 0 that sort as the values do. Integers and times keep their spacing."""
    types = arrow().types
    if types.is_floating(column.type):
        bits = (numbers_of(column).astype(np.float64) + 0.0).view(np.uint64)  # -0.0 becomes 0.0
        key = np.where(bits >= _SIGN, ~bits, bits | _SIGN)
        return key - key.min()
    if types.is_integer(column.type) or types.is_temporal(column.type):
        values = numbers_of(column)
        return np.subtract(values, values.min(), dtype=np.uint64, casting="unsafe")
    if column.type != arrow().large_string():
        ranks = arrow("compute").rank(getattr(column, "storage", column), tiebreaker="dense")
        return numbers_of(ranks)
    ids = WordTable().encode_strings(*strings_of(column))
    examples = np.zeros(ids.max() + 1, np.int64)
    examples[ids] = np.arange(len(ids))
    return _string_ranks(column.take(examples)).take(ids)


def _string_ranks(strings: Any) -> NDArray[np.uint64]:
    """Numerals sort by length first, so that a CSV file gives the order that integers would."""
    compute = arrow("compute")
    keys = [numbers_of(compute.rank(strings, tiebreaker="dense"))]
    if compute.ascii_is_decimal(strings).false_count == 0:
        keys.insert(0, np.diff(strings_of(strings)[1]).view(np.uint64))
    ranks = np.empty(len(strings), np.uint64)
    ranks[stable_order(keys)] = np.arange(len(strings))
    return ranks


def _without_blanks(column: Any) -> Any:
    """Take an empty string for a missing value, as in a CSV file."""
    if column.type != arrow().large_string() or np.diff(strings_of(column)[1]).all():
        return column
    compute = arrow("compute")
    return compute.if_else(compute.equal(column, ""), None, column)


def _complete_rows(columns: list[Any], names: list[Any]) -> list[Any]:
    compute = arrow("compute")
    gaps = [compute.is_null(column, nan_is_null=True) for column in columns]
    lacking = " or ".join(repr(n) for n, nulls in zip(names, gaps, strict=True) if nulls.true_count)
    if not lacking:
        return columns
    kept = compute.invert(reduce(compute.or_, gaps))
    if not kept.true_count:
        raise ValueError(f"Every event lacks a value in {lacking}.")
    warn(f"{kept.false_count:,} of {len(kept):,} events have no {lacking}, and are left out.")
    return [column.filter(kept) for column in columns]


def _as_times(column: Any, name: Any) -> Any:
    """Parse strings, since as text "10" would come before "9". No date is guessed at."""
    pa = arrow()
    if pa.types.is_decimal(column.type):
        return column.cast(pa.float64())
    if column.type != pa.large_string():
        return column
    column = arrow("compute").utf8_trim_whitespace(column)
    first = column.drop_null()[:1]
    stamps = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
    fault = f"it starts with {first.to_pylist()!r:.60}"
    for kind in pa.int64(), pa.float64(), *stamps:
        try:
            first.cast(kind)
        except pa.ArrowInvalid:
            continue
        try:
            return column.cast(kind)
        except pa.ArrowInvalid as error:
            fault = f"{error!r:.200}".removeprefix("ArrowInvalid")
    raise ValueError(
        f"The column {name!r} must hold numbers, or dates such as 2024-12-31 and "
        f"2024-12-31T23:59:00: {fault}. Convert it, for instance with pandas.to_datetime."
    )


def _in_units(gap: Any, kind: Any, name: Any) -> float:
    """Return the gap in the units of a column of this type."""
    pa, is_span = arrow(), isinstance(gap, timedelta | np.timedelta64)
    if pa.types.is_temporal(kind):
        seconds = np.timedelta64(gap, "us") / np.timedelta64(1, "s") if is_span else gap
        if kind == pa.date32():
            return seconds / 86400
        return round(seconds * _PER_SECOND[getattr(kind, "unit", "ms")], 3)
    if is_span or not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        cause = f"The column {name!r} holds {kind}, which has no unit of time."
        raise TypeError(Advice(cause, "Give {gap} as a number in the column's own unit."))
    return gap

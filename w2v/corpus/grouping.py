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
from w2v.corpus._rows import sorted_events
from w2v.corpus._words import WordTable

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


class Groups(NamedTuple):
    """Text i is `items[offsets[i]:offsets[i + 1]]`, and belongs to row i of `owners`."""

    items: NDArray[np.int32]
    """Places in `catalogue`, an Arrow array of the distinct items."""
    catalogue: Any
    offsets: NDArray[np.int64]
    owners: list[Any]
    """An Arrow array for each column that the events were grouped by."""

    def without_last(self, count: int) -> "Groups":
        """Drop so many items from the end of each text, and the texts that have no more."""
        lengths = np.diff(self.offsets)
        kept = np.arange(len(self.items)) < np.repeat(self.offsets[1:] - count, lengths)
        stays = lengths > count
        offsets = np.concatenate([[0], np.cumsum(lengths[stays] - count)])
        owners = [column.filter(stays) for column in self.owners]
        return Groups(self.items[kept], self.catalogue, offsets, owners)


def check_gap(gap: Any) -> None:
    """Raise an error unless `gap` is a number or a span of time, and not negative."""
    is_amount = isinstance(gap, Real | timedelta | np.timedelta64)
    if not is_amount:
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
    (groups, owners), (items, catalogue) = _groups(columns[: len(by)]), _numbered(columns[len(by)])
    group_order = _sorted_places(owners)
    times = np.zeros(len(items), np.int64) if order is None else _as_integers(columns[-1])
    times, items, offsets = sorted_events(groups, group_order, times, items)
    if gap is not None:
        kind = columns[-1].type
        # Unsigned, a step between two integers cannot overflow.
        is_float = arrow().types.is_floating(kind)
        steps = np.diff(_flipped(times).view(np.float64) if is_float else times.view(np.uint64))
        cuts = np.union1d(offsets, np.flatnonzero(steps > _in_units(gap, kind, order)) + 1)
        group_order, offsets = group_order[offsets.searchsorted(cuts[:-1], "right") - 1], cuts
    owners = [whole_numbers(column).take(group_order) for column in owners]
    return Groups(items, whole_numbers(catalogue), offsets, owners)


def _numbered(column: Any) -> tuple[NDArray[np.int32], Any]:
    """Return the place of each value among the distinct ones, and those."""
    pa = arrow()
    if column.type == pa.large_string():  # The tokeniser's table is faster than Arrow's.
        ids = (table := WordTable()).encode_strings(*strings_of(column))
    elif column.type == pa.int64():
        ids = (table := WordTable(integers=True)).encode_integers(numbers_of(column))
    else:
        encoded = getattr(column, "storage", column).dictionary_encode()
        return numbers_of(encoded.indices), encoded.dictionary.view(column.type)
    return ids, pa.array(table.words(np.arange(len(table))), column.type)


def _groups(columns: list[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """Do as `_numbered` for the rows of several columns."""
    ids, distinct = _numbered(columns[-1])
    if len(columns) == 1:
        return ids, [distinct]
    outer, owners = _groups(columns[:-1])
    ids, pairs = _numbered(arrow().array(outer.astype(np.int64) * len(distinct) + ids))
    first, last = np.divmod(numbers_of(pairs), len(distinct))
    return ids, [*(column.take(first) for column in owners), distinct.take(last)]


def _sorted_places(columns: list[Any]) -> NDArray[np.int64]:
    """Numerals sort by length first, so that a CSV file gives the order that integers would."""
    pa, compute, keys = arrow(), arrow("compute"), []
    for column in columns:
        if column.type == pa.large_string() and not compute.ascii_is_decimal(column).false_count:
            keys.append(compute.binary_length(column))
        keys.append(getattr(column, "storage", column))
    table = pa.table(keys, names=list(map(str, range(len(keys)))))
    order = compute.sort_indices(table, [(name, "ascending") for name in table.column_names])
    return numbers_of(order).view(np.int64)


def _as_integers(times: Any) -> NDArray[np.int64]:
    """Return integers that sort as numbers or times do. Only floats lose their spacing."""
    values = numbers_of(times)
    if values.dtype.kind == "f":
        return _flipped((values.astype(np.float64) + 0.0).view(np.int64))  # -0.0 becomes 0.0
    if values.dtype == np.uint64:
        return (values ^ np.uint64(1 << 63)).view(np.int64)
    return values.astype(np.int64, copy=False)


def _flipped(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Make the bits of negative floats sort as their values do, or undo that."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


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
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_temporal, pa.types.is_null
    if any(is_kind(column.type) for is_kind in kinds):
        return column
    column = arrow("compute").utf8_trim_whitespace(column.cast(pa.large_string()))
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


def _in_units(gap: Any, kind: Any, name: Any) -> Any:
    """Return the gap in the units of a column of this type."""
    pa, is_span = arrow(), isinstance(gap, timedelta | np.timedelta64)
    if pa.types.is_temporal(kind):
        seconds = np.timedelta64(gap, "us") / np.timedelta64(1, "s") if is_span else gap
        if kind == pa.date32():
            return seconds / 86400
        return round(seconds * _PER_SECOND[getattr(kind, "unit", "ms")], 3)
    if is_span:
        cause = f"The column {name!r} holds {kind}, which has no unit of time."
        raise TypeError(Advice(cause, "Give {gap} as a number in the column's own unit."))
    return gap

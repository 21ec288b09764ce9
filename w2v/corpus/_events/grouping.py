"""Sort a log of events into one run of items for each user."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import timedelta
from functools import reduce
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow, as_keys, numbers_of, strings_of, without_marks
from w2v._io.tables import Table
from w2v._system.messages import Message, warn
from w2v._vocab._word_table import WordTable
from w2v.corpus._events._sort import sorted_events
from w2v.corpus._events.times import Gap, Times, times_of

if TYPE_CHECKING:
    from pyarrow import Array


class Groups(NamedTuple):
    """Text i is `items[offsets[i]:offsets[i + 1]]`, and belongs to row i of `owners`."""

    items: NDArray[np.int32]
    """The position of each event's item in `catalogue`."""
    catalogue: Array
    """The distinct items."""
    offsets: NDArray[np.int64]
    owners: list[Array]
    """An Arrow array for each column that the events were grouped by."""
    times: Times | None

    def keeping(self, kept: NDArray[np.bool_]) -> Groups:
        """Keep only the marked events, and only the texts that then have any."""
        offsets = np.append(0, kept.cumsum(dtype=np.int64))[self.offsets]
        owners = [column.filter(np.diff(offsets) > 0) for column in self.owners]
        times = self.times and self.times._replace(values=self.times.values[kept])
        return Groups(self.items[kept], self.catalogue, np.unique(offsets), owners, times)

    def without_last(self, count: int) -> Groups:
        """Drop `count` items from the end of each text."""
        ends = np.repeat(self.offsets[1:] - count, np.diff(self.offsets))
        return self.keeping(np.arange(len(self.items), dtype=np.int64) < ends)


def check_gap(gap: Any) -> None:
    """Raise an error unless `gap` is a number or a span of time, and not negative."""
    is_amount = isinstance(gap, Real | timedelta | np.timedelta64)
    if not is_amount:
        raise TypeError(Message(f"must be a number or a timedelta, not {gap!r}.", setting="gap"))
    if not (gap >= gap * 0 or gap == math.inf):  # Infinity times zero is NaN.
        raise ValueError(Message(f"must be at least 0, not {gap!r}.", setting="gap"))


def group(table: Table, by: list[object], item: object, order: object, gap: Gap | None) -> Groups:
    """Read the log, and group it as `Events` describes."""
    names = [*by, item] if order is None else [*by, item, order]
    columns = [column.combine_chunks() for column in table.read(names)]
    for name, column in zip(names, columns, strict=True):
        if arrow().types.is_nested(column.type):
            cause = f"The column {name!r} holds {column.type}, but an event has one value of each."
            raise TypeError(f"{cause} For a list of items in each row, use TextColumn.")
    is_written = table.kind == "csv"
    columns = [without_marks(x, name, is_written) for x, name in zip(columns, names, strict=True)]
    columns = _complete_rows(columns, names)
    groups, owners = _numbered_rows(columns[: len(by)])
    items, catalogue = _numbered(columns[len(by)])
    group_order = _sort_order(owners)
    times = None if order is None else times_of(columns[-1], f"The column {order!r}")
    keys, restore = _sort_keys(times.values if times else np.zeros(len(items), np.int64))
    keys, items, offsets = sorted_events(groups, group_order, keys, items)
    times = times and times._replace(values=restore(keys))
    if times and gap is not None:
        # The difference of two sorted integers cannot overflow if it is unsigned.
        steps = np.diff(keys.view(np.uint64) if times.values.dtype.kind in "iu" else times.values)
        cuts = np.union1d(offsets, np.flatnonzero(steps > times.span(gap, order)) + 1)
        group_order = group_order[offsets.searchsorted(cuts[:-1], "right") - 1]
        offsets = cuts
    owners = [as_keys(column).take(group_order) for column in owners]
    return Groups(items, as_keys(catalogue), offsets, owners, times)


def _numbered(column: Array) -> tuple[NDArray[np.int32], Array]:
    """Return each value's position among the distinct values, and the distinct values."""
    pa = arrow()
    if column.type == pa.large_string():  # The tokeniser's table is faster than Arrow's.
        ids = (table := WordTable()).encode_strings(*strings_of(column))
    elif column.type == pa.int64():
        ids = (table := WordTable(integers=True)).encode_integers(numbers_of(column))
    else:
        encoded = getattr(column, "storage", column).dictionary_encode()
        return numbers_of(encoded.indices), encoded.dictionary.view(column.type)
    return ids, pa.array(table.words(np.arange(len(table), dtype=np.int64)), column.type)


def _numbered_rows(columns: list[Array]) -> tuple[NDArray[np.int32], list[Array]]:
    """Return each row's position among the distinct rows, and the distinct rows' columns."""
    ids, distinct = _numbered(columns[-1])
    if len(columns) == 1:
        return ids, [distinct]
    outer, owners = _numbered_rows(columns[:-1])
    ids, pairs = _numbered(arrow().array(outer.astype(np.int64) * len(distinct) + ids))
    first, last = np.divmod(numbers_of(pairs), len(distinct))
    return ids, [*(column.take(first) for column in owners), distinct.take(last)]


def _sort_order(columns: list[Array]) -> NDArray[np.int64]:
    """Return the positions that sort the rows. Numerals in a CSV file sort as integers would."""
    pa, compute, keys = arrow(), arrow("compute"), []
    for column in columns:
        if column.type == pa.large_string() and not compute.ascii_is_decimal(column).false_count:
            keys.append(compute.binary_length(column))
        keys.append(getattr(column, "storage", column))
    table = pa.table(keys, names=list(map(str, range(len(keys)))))
    order = compute.sort_indices(table, [(name, "ascending") for name in table.column_names])
    return numbers_of(order).view(np.int64)


def _sort_keys(values: NDArray) -> tuple[NDArray[np.int64], Callable[[NDArray], NDArray]]:
    """Return integers that sort as the values do, and the function that gives the values back."""
    if values.dtype.kind == "f":  # Adding zero makes 0.0 of -0.0.
        return _flipped((values + 0.0).view(np.int64)), lambda keys: _flipped(keys).view(np.float64)
    if values.dtype == np.uint64:
        sign = np.uint64(1 << 63)
        return (values ^ sign).view(np.int64), lambda keys: keys.view(np.uint64) ^ sign
    if values.dtype == object:
        distinct, ranks = np.unique(values, return_inverse=True)
        return ranks.astype(np.int64), distinct.take
    return values, np.ascontiguousarray


def _flipped(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Make the bits of negative floats sort as their values do, or undo that."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


def _complete_rows(columns: list[Array], names: list[object]) -> list[Array]:
    """Leave out the events that lack a value, with a warning that counts them."""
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

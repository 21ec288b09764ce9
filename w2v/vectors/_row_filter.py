"""Which rows a search may answer with."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2v._system.messages import Message
from w2v.vectors._keys import Key

Rows = range | np.ndarray  # Ascending, and without repeats.
NO_ROWS = np.empty(0, np.int64)
LABELS_CHECKED = 64


class RowFilter(NamedTuple):
    """`rows` less `excluded`. They are kept apart, so that leaving a few out costs only a few."""

    rows: Rows
    excluded: np.ndarray = NO_ROWS

    def listed(self) -> Rows:
        """Return the rows that are left."""
        if not len(self.excluded):
            return self.rows
        left = np.ones(len(self.rows), bool)
        places = places_in(self.rows, self.excluded)
        left[places[places >= 0]] = False
        return rows_at(self.rows, np.flatnonzero(left))

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Return a mask of which of `rows` are left."""
        held = places_in(self.rows, rows) >= 0
        return held & (places_in(self.excluded, rows) < 0) if len(self.excluded) else held


def scope_of(
    span: range,
    among: Any,
    exclude: Any,
    key_to_index: dict[Any, int],
    count: int,
    get_index: Callable[[Key], int],
    is_key: Callable[[Any], bool],
) -> RowFilter:
    """Return the part of `span` that is `among` and not in `exclude`, in a table of `count` rows.

    Each is None, a key, several keys, or a mask.
    """

    def rows_named(name: str, choice: Any) -> np.ndarray:
        items = [choice] if is_key(choice) else choice
        items = np.asarray(items) if hasattr(items, "__array__") else list(items)
        if len(items) and isinstance(items[0], bool | np.bool_ | np.ndarray):
            _check_order(name, choice, key_to_index)
            return _masked_rows(name, np.asarray(items), count)
        if len(items) and isinstance(items[0], list | set):
            cause = "must be one collection of keys, which serves every query, not several."
            raise TypeError(Message(cause, setting=name))
        keys = items.tolist() if isinstance(items, np.ndarray) else items
        if len(keys) == count > 2 and keys[0] in (0, 1) and set(keys) <= {0, 1}:
            cause = "has a 0 or a 1 for each row, which would be taken as keys."
            raise ValueError(Message(cause, "For a mask, use .astype(bool).", name))
        try:
            rows = np.fromiter(map(get_index, keys), np.int64, len(keys))
        except KeyError as error:
            raise KeyError(Message(f"has an unknown key: {error.args[0]}", setting=name)) from None
        rows.sort()
        return np.unique(rows) if (rows[1:] == rows[:-1]).any() else rows

    rows: Rows = span
    if among is not None:
        named = rows_named("among", among)
        if not len(named):
            raise ValueError(Message("names no key.", "To search them all, pass None.", "among"))
        rows = named[named.searchsorted(span.start) : named.searchsorted(span.stop)]
    return RowFilter(rows, NO_ROWS if exclude is None else rows_named("exclude", exclude))


def _check_order(name: str, mask: Any, key_to_index: dict[Any, int]) -> None:
    """Refuse a pandas mask that is labelled by keys, but not in their rows' order."""
    if not hasattr(mask, "iloc") or hasattr(mask.index, "step"):  # A RangeIndex labels nothing.
        return
    rows = np.linspace(0, len(mask) - 1, LABELS_CHECKED).astype(int)
    found = [key_to_index.get(label) for label in mask.index[rows]]
    if None not in found and found != rows.tolist():
        cause = "is a mask whose index has the keys in another order than the rows."
        raise ValueError(Message(cause, "Pass its keys instead: mask.index[mask].", name))


def _masked_rows(name: str, mask: np.ndarray, count: int) -> np.ndarray:
    if mask.dtype != bool or mask.shape != (count,):
        cause = (
            f"must be keys, or a mask with True or False for each of the {count:,} rows, "
            f"not {mask.dtype} values of shape {mask.shape}."
        )
        raise ValueError(Message(cause, setting=name))
    return np.flatnonzero(mask)


def rows_at(rows: Rows, places: np.ndarray) -> np.ndarray:
    """Return `rows[places]`."""
    return places + rows.start if isinstance(rows, range) else rows[places]


def places_in(rows: Rows, wanted: np.ndarray) -> np.ndarray:
    """Return where each of `wanted` stands in `rows`, or a negative number."""
    if isinstance(rows, range):
        return np.where(wanted < rows.stop, wanted - rows.start, -1)
    if not len(rows):
        return np.full(wanted.shape, -1)
    places = rows.searchsorted(wanted)
    return np.where(rows.take(places, mode="clip") == wanted, places, -1)


def take(vectors: np.ndarray, rows: Rows) -> np.ndarray:
    """Return these rows of a matrix: a view for a range, and otherwise a copy."""
    return vectors[rows.start : rows.stop] if isinstance(rows, range) else vectors[rows]

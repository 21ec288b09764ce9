"""Which rows a search may answer with."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from w2v._system.messages import Message
from w2v.vectors._keys import Key, KeyIndex

Rows = range | NDArray[np.int64]
"""Row numbers in ascending order, without repeats."""
Selection = Key | Iterable[Key]
"""What `among` and `exclude` take: None, a key, several keys, or a mask of the rows."""

_LABELS_CHECKED = 64


class RowFilter(NamedTuple):
    """Allows `rows` less `excluded`. The two are kept apart, so that excluding a few is cheap."""

    rows: Rows
    excluded: NDArray[np.int64] = np.empty(0, np.int64)

    @classmethod
    def of(cls, keys: KeyIndex, span: range, among: Selection, exclude: Selection) -> "RowFilter":
        """Return the filter that allows the rows of `span` that are `among` and not excluded."""
        rows: Rows = span
        if among is not None:
            named = _selected_rows("among", among, keys)
            if not len(named):
                remedy = "To search them all, pass None."
                raise ValueError(Message("names no key.", remedy, "among"))
            rows = named[named.searchsorted(span.start) : named.searchsorted(span.stop)]
        return cls(rows) if exclude is None else cls(rows, _selected_rows("exclude", exclude, keys))

    def without(self, rows: ArrayLike) -> "RowFilter":
        """Return a filter that excludes `rows` too."""
        return RowFilter(self.rows, np.union1d(self.excluded, np.asarray(rows, np.int64)))

    def allowed_rows(self) -> Rows:
        """Return all the rows that the filter allows."""
        if not len(self.excluded):
            return self.rows
        allowed = np.ones(len(self.rows), bool)
        positions = positions_in(self.rows, self.excluded)
        allowed[positions[positions >= 0]] = False
        return rows_at(self.rows, np.flatnonzero(allowed))

    def allows(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return a mask of which of `rows` the filter allows."""
        return (positions_in(self.rows, rows) >= 0) & (positions_in(self.excluded, rows) < 0)


def _selected_rows(name: str, selection: Any, keys: KeyIndex) -> NDArray[np.int64]:
    """Return the rows that the argument `name` selects, in ascending order."""
    items = [selection] if keys.is_one_key(selection) else selection
    items = np.asarray(items) if hasattr(items, "__array__") else list(items)
    if len(items) and isinstance(items[0], bool | np.bool_ | np.ndarray):
        _check_order(name, selection, keys)
        return _masked_rows(name, np.asarray(items), len(keys))
    if len(items) and isinstance(items[0], list | set):
        cause = "must be one collection of keys, which serves every query, not several."
        raise TypeError(Message(cause, setting=name))
    items = items.tolist() if isinstance(items, np.ndarray) else items
    if len(items) == len(keys) > 2 and items[0] in (0, 1) and set(items) <= {0, 1}:
        cause = "has a 0 or a 1 for each row, which would be taken as keys."
        raise ValueError(Message(cause, "For a mask, use .astype(bool).", name))
    rows = keys.rows(items, allow_row_number=True).astype(np.int64)
    if (rows < 0).any():
        cause = f"has an unknown key: {keys.missing(items[rows.argmin()])}"
        raise KeyError(Message(cause, setting=name))
    rows.sort()
    return np.unique(rows) if (rows[1:] == rows[:-1]).any() else rows


def _check_order(name: str, mask: Any, keys: KeyIndex) -> None:
    """Refuse a pandas mask that is labelled by keys, but not in their rows' order."""
    if not hasattr(mask, "iloc") or hasattr(mask.index, "step"):  # A RangeIndex labels nothing.
        return
    rows = np.linspace(0, len(mask) - 1, _LABELS_CHECKED).astype(int)
    found = [keys.key_to_index.get(label) for label in mask.index[rows]]
    if None not in found and found != rows.tolist():
        cause = "is a mask whose index has the keys in another order than the rows."
        raise ValueError(Message(cause, "Pass its keys instead: mask.index[mask].", name))


def _masked_rows(name: str, mask: np.ndarray, count: int) -> NDArray[np.int64]:
    if mask.dtype != bool or mask.shape != (count,):
        cause = (
            f"must be keys, or a mask with True or False for each of the {count:,} rows, "
            f"not {mask.dtype} values of shape {mask.shape}."
        )
        raise ValueError(Message(cause, setting=name))
    return np.flatnonzero(mask)


def rows_at(rows: Rows, positions: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `rows[positions]`."""
    return positions + rows.start if isinstance(rows, range) else rows[positions]


def positions_in(rows: Rows, wanted: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return where each of `wanted` stands in `rows`, or a negative number."""
    if isinstance(rows, range):
        return np.where(wanted < rows.stop, wanted - rows.start, -1)
    if not len(rows):
        return np.full(wanted.shape, -1)
    positions = rows.searchsorted(wanted)
    return np.where(rows.take(positions, mode="clip") == wanted, positions, -1)


def take(vectors: np.ndarray, rows: Rows) -> np.ndarray:
    """Return these rows of a matrix: a view for a range, and otherwise a copy."""
    return vectors[rows.start : rows.stop] if isinstance(rows, range) else vectors[rows]

"""The bookkeeping of a table of vectors: which row a key has, and the keys' attributes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Key = Hashable
KEY_TYPES = (str, int, np.integer)
Attributes = dict[str, np.ndarray]


def is_one_key(value: Any, key_to_index: Mapping[Key, int]) -> bool:
    """Tell one key from a collection of them."""
    if isinstance(value, KEY_TYPES) or not isinstance(value, Iterable):
        return True
    try:
        return value in key_to_index
    except TypeError:
        return False


def plan_rows(
    keys: Sequence[Key], rows: Iterable[int], index_to_key: Sequence[Key], replace: bool
) -> tuple[dict[Key, int], dict[int, int]]:
    """Return the rows of the new keys, and for each row to write, its position in `keys`.

    `rows` has the present row of each of `keys`, or -1.
    """
    new_rows: dict[Key, int] = {}
    sources: dict[int, int] = {}
    size = len(index_to_key)
    for position, (key, row) in enumerate(zip(keys, rows, strict=True)):
        row = new_rows.get(key, row)
        # An integer that is only a row number, and not that row's key, is a new key.
        if row < 0 or (row < size and index_to_key[row] != key):
            row = new_rows[key] = size + len(new_rows)
        elif not replace:
            continue
        sources[row] = position
    return new_rows, sources


def saving_order(index_to_key: Sequence[Key], values: np.ndarray | None) -> np.ndarray:
    """Return the filled rows: first the keys that are their own rows, then by falling value."""
    filled = [row for row, key in enumerate(index_to_key) if key is not None]
    rows = np.array(filled, np.int64)
    if values is not None:
        own = next((at for at, row in enumerate(filled) if index_to_key[row] != row), len(rows))
        rest = rows[own:][::-1]
        # Sorting the reversed rows upwards keeps equals in order and negates nothing.
        rest[:] = rest[np.argsort(values[rest], kind="stable")]
    return rows


def writable(array: np.ndarray) -> np.ndarray:
    """Return the array, or a copy in memory if it was loaded with mmap="r"."""
    return array if array.flags.writeable else np.array(array)


def allocate(attributes: Attributes, types: Iterable[tuple[str, Any]], rows: int) -> None:
    """Give each (name, type) an array of `rows` values, keeping those that it has."""
    for name, kind in types:
        dtype = np.dtype({int: np.int64, str: object}.get(kind, kind))
        old = attributes.get(name)
        if old is None:
            attributes[name] = np.zeros(rows, dtype if dtype.itemsize else object)
        elif not np.issubdtype(dtype, old.dtype):
            raise TypeError(f"the attribute {name!r} holds {old.dtype}, so cannot hold {dtype}")
        elif len(old) != rows:
            attributes[name] = np.zeros(rows, old.dtype)
            attributes[name][: len(old)] = old[:rows]


def as_attributes(extras: Mapping[str, ArrayLike], rows: int) -> Attributes:
    """Return the user's values as arrays, each of which must have `rows` of them."""
    attributes = {name: np.asarray(values) for name, values in extras.items()}
    for name, values in attributes.items():
        if values.shape != (rows,):
            raise ValueError(f"extras[{name!r}] needs one value for each of {rows} keys")
    return attributes


def assign(attributes: Attributes, rows: list[int], new: Attributes, positions: list[int]) -> None:
    """Copy the values at `positions` in each of `new` to `rows` of that attribute."""
    for name, values in new.items():
        attributes[name][rows] = values[positions]


def select(attributes: Attributes, rows: np.ndarray) -> Attributes:
    """Return the attributes of these rows, with zeros for row -1."""
    chosen = {name: np.zeros(len(rows), values.dtype) for name, values in attributes.items()}
    for name, values in attributes.items():
        chosen[name][rows >= 0] = values[rows[rows >= 0]]
    return chosen

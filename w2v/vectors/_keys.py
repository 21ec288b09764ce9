"""The bookkeeping of a table of vectors: which row a key has, and the keys' attributes."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from numbers import Number, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v._vocab.words import other_spelling

Key = Hashable
INTEGERS = (int, np.integer)
KEY_TYPES = (str, bytes, *INTEGERS)
Attributes = dict[str, np.ndarray]

_DIGIT = re.compile(r"[0-9]")


class KeyKinds:
    """What kinds of key a table has, which decides what an unknown integer or tuple means."""

    def __init__(self, key_to_index: dict[Any, int]) -> None:
        self.key_to_index = key_to_index
        self.seen = 0
        self.has_tuples = self._has_integer_ids = self._has_written_integers = False
        self._with_digits = 0

    @property
    def are_ids(self) -> bool:
        """Whether an integer could be meant as a key, and so must not be taken for a row.

        A vocabulary has some numbers too, but far fewer than a third of its words hold a digit.
        """
        are_written_ids = self._has_written_integers and 3 * self._with_digits > self.seen
        return self._has_integer_ids or are_written_ids

    def refreshed(self, key_to_index: dict[Any, int]) -> "KeyKinds":
        """Return the kinds of these keys, looking only at those added since the last call."""
        added = len(key_to_index) - self.seen
        if key_to_index is not self.key_to_index or added < 0:
            return KeyKinds(key_to_index).refreshed(key_to_index)
        for key, row in islice(reversed(key_to_index.items()), added):
            if isinstance(key, str):
                if _DIGIT.search(key):
                    self._with_digits += 1
                    self._has_written_integers |= key.isdigit()
            elif isinstance(key, tuple | frozenset):
                self.has_tuples = True
            elif isinstance(key, Number) and key != row:
                self._has_integer_ids = True
        self.seen = len(key_to_index)
        return self


def id_row(key: Any, key_to_index: Mapping[Key, int], index_to_key: Sequence[Key]) -> int:
    """Return the row of a key, or -1. An id may come as 7 or as "7", since files change that."""
    spelling: Any
    for spelling in key, other_spelling(key):
        if spelling is not None and (row := key_to_index.get(spelling)) is not None:
            return row
        if is_own_row(spelling, index_to_key):
            return int(spelling)
    return -1


def is_own_row(key: Any, index_to_key: Sequence[Key]) -> bool:
    """Tell whether `key` is an integer that is the key of that row. `key_to_index` may lack it."""
    if not (isinstance(key, INTEGERS) and 0 <= key < len(index_to_key)):
        return False
    own = index_to_key[int(key)]
    return isinstance(own, INTEGERS) and own == key


def is_known(value: Any, key_to_index: Mapping[Key, int]) -> bool:
    """Tell whether `value`, which may not be hashable, is a key and not merely a row number."""
    try:
        return value in key_to_index
    except TypeError:
        return False


def is_weighted(value: Any, key_to_index: Mapping[Key, int]) -> bool:
    """Tell whether `value` is a known key or a vector, paired with a weight."""
    if not isinstance(value, tuple) or len(value) != 2 or is_known(value, key_to_index):
        return False
    term, weight = value
    return isinstance(weight, Real) and (
        isinstance(term, np.ndarray) or is_known(term, key_to_index)
    )


def lists_terms(items: Iterable[Any], key_to_index: Mapping[Key, int]) -> bool:
    """Tell whether each item is a known key, a vector, or one of those with a weight."""
    return all(
        isinstance(item, np.ndarray | list)
        or is_known(item, key_to_index)
        or is_weighted(item, key_to_index)
        for item in items
    )


def is_indexed_by_row(keys: Any) -> bool:
    """Tell a sequence from a set, an iterator, or what looks up labels, as a pandas Series does."""
    return keys is None or (hasattr(keys, "__getitem__") and not hasattr(keys, "keys"))


def as_list(keys: Any) -> list[Any]:
    """Return any sequence of keys as a list of Python's own values. A list is not copied."""
    if isinstance(keys, list):
        return keys
    return keys.tolist() if hasattr(keys, "tolist") else list(keys)


def reserved_rows(index_to_key: Sequence[Key], key_to_index: Mapping[Key, int]) -> np.ndarray:
    """Return a mask of the rows that have no key yet."""
    if None in key_to_index or len(key_to_index) == len(index_to_key):
        return np.zeros(len(index_to_key), bool)
    return np.array([key is None for key in index_to_key], bool)


def plan_rows(
    keys: Sequence[Key], key_to_index: Mapping[Key, int], index_to_key: list[Key], replace: bool
) -> tuple[dict[Key, int], dict[int, int]]:
    """Return the rows of the new keys, and for each row to write, its position in `keys`."""
    new_rows: dict[Key, int] = {}
    sources: dict[int, int] = {}
    size = len(index_to_key)
    for position, key in enumerate(keys):
        own_row = int(key) if isinstance(key, INTEGERS) and key < size else -1
        row = new_rows.get(key, key_to_index.get(key, own_row))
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

"""The bookkeeping of a table of vectors: which row a key has, and the keys' attributes.

This is the rule for an integer. The first case that applies decides its row:

1. It is a key. An integer key that equals its own row may be missing from `key_to_index`.
2. The caller allows row numbers, as gensim's methods do, and the keys are not ids. It is then a
   row number. In a table of ids, an unknown id would silently get another item's vector.
3. Its other spelling is a key. Files turn 7 into "7" and back, so each finds the other.
"""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
from numbers import Number, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from w2v._vocab._encoder import encode_tokens
from w2v._vocab.words import other_spelling

Key = Hashable
INTEGERS = (int, np.integer)
KEY_TYPES = (str, bytes, *INTEGERS)
Attributes = dict[str, np.ndarray]

_DIGIT = re.compile(r"[0-9]")
_STORED_TYPES: dict[object, DTypeLike] = {int: np.int64, str: object}


class _KeyKinds(NamedTuple):
    """What the first `seen` keys of a table are like."""

    seen: int = 0
    with_digits: int = 0
    has_digit_strings: bool = False
    has_integer_ids: bool = False
    has_tuples: bool = False

    @property
    def are_ids(self) -> bool:
        """Whether an integer could be meant as a key, and so must not be taken for a row.

        A vocabulary has some numbers too, but far fewer than a third of its words hold a digit.
        """
        return self.has_integer_ids or (self.has_digit_strings and 3 * self.with_digits > self.seen)

    def updated(self, key_to_index: dict[Key, int]) -> "_KeyKinds":
        """Return the kinds of all the keys, reading only those that were added since."""
        if len(key_to_index) < self.seen:
            return _KeyKinds().updated(key_to_index)
        seen, with_digits, has_digit_strings, has_integer_ids, has_tuples = self
        for key, row in islice(reversed(key_to_index.items()), len(key_to_index) - seen):
            if isinstance(key, str):
                if _DIGIT.search(key):
                    with_digits += 1
                    has_digit_strings |= key.isdigit()
            elif isinstance(key, tuple | frozenset):
                has_tuples = True
            elif isinstance(key, Number) and key != row:
                has_integer_ids = True
        seen = len(key_to_index)
        return _KeyKinds(seen, with_digits, has_digit_strings, has_integer_ids, has_tuples)


class KeyIndex:
    """Finds rows through a table's own `key_to_index` and `index_to_key`, without copying them.

    Threads may share an instance, since its one cache is immutable and is replaced whole.
    """

    def __init__(self, key_to_index: dict[Key, int], index_to_key: Sequence[Key]) -> None:
        self.key_to_index, self.index_to_key = key_to_index, index_to_key
        self._known_kinds = _KeyKinds()

    def __len__(self) -> int:
        return len(self.index_to_key)

    def _kinds(self) -> _KeyKinds:
        kinds = self._known_kinds
        if kinds.seen != len(self.key_to_index):
            kinds = self._known_kinds = kinds.updated(self.key_to_index)
        return kinds

    def exact_row(self, key: Key) -> int:
        """Return the row of exactly this key, or -1."""
        if (row := self.key_to_index.get(key)) is not None:
            return row
        if isinstance(key, INTEGERS) and 0 <= key < len(self.index_to_key):
            own = self.index_to_key[int(key)]
            if isinstance(own, INTEGERS) and own == key:
                return int(key)
        return -1

    def row(self, key: Key, allow_row_number: bool = False) -> int:
        """Return the row of a key by the rule at the top of this file, or -1."""
        if (row := self.exact_row(key)) >= 0:
            return row
        if allow_row_number and isinstance(key, INTEGERS) and not self._kinds().are_ids:
            return int(key) if 0 <= key < len(self) else -1
        spelling = other_spelling(key)
        return -1 if spelling is None else self.exact_row(spelling)

    def rows(self, keys: list[Key], allow_row_number: bool = False) -> NDArray[np.int32]:
        """Return the `row` of each key."""
        rows = encode_tokens(keys, self.key_to_index)
        for position in np.flatnonzero(rows < 0).tolist():
            rows[position] = self.row(keys[position], allow_row_number)
        return rows

    def missing(self, key: Key) -> str:
        """Return the text of the error for a key that has no row."""
        text = f"{key!r} is not present in the vocabulary"
        if isinstance(key, INTEGERS) and str(key) in self.key_to_index:
            return f"{text}, but the string '{key}' is"
        return text

    def is_one_key(self, value: object) -> bool:
        """Tell one key, known or not, from a collection of keys."""
        if isinstance(value, KEY_TYPES) or not isinstance(value, Iterable) or self._has(value):
            return True
        if not (isinstance(value, tuple | frozenset) and self._kinds().has_tuples):
            return False
        # Where keys are tuples, an unknown tuple is a collection only if all its items make sense.
        return not all(
            isinstance(item, np.ndarray | list) or self._has(item) or self.is_weighted(item)
            for item in value
        )

    def is_weighted(self, value: object) -> bool:
        """Tell whether `value` is a known key or a vector, paired with a weight."""
        if not isinstance(value, tuple) or len(value) != 2 or self._has(value):
            return False
        term, weight = value
        return isinstance(weight, Real) and (isinstance(term, np.ndarray) or self._has(term))

    def _has(self, value: object) -> bool:
        try:
            return value in self.key_to_index
        except TypeError:  # An unhashable value is no key.
            return False

    def reserved(self) -> NDArray[np.bool_]:
        """Return a mask of the rows that have no key yet."""
        if None in self.key_to_index or len(self.key_to_index) == len(self):
            return np.zeros(len(self), bool)
        return np.array([key is None for key in self.index_to_key], bool)

    def plan_rows(
        self, keys: Sequence[Key], replace: bool
    ) -> tuple[dict[Key, int], dict[int, int]]:
        """Return the rows of the new keys, and for each row to write, its position in `keys`."""
        new_rows: dict[Key, int] = {}
        sources: dict[int, int] = {}
        size = len(self)
        for position, key in enumerate(keys):
            row = new_rows[key] if key in new_rows else self.exact_row(key)
            # A user may have entered a key in `key_to_index` as an alias of another key's row.
            if row < 0 or (row < size and self.index_to_key[row] != key):
                row = new_rows[key] = size + len(new_rows)
            elif not replace:
                continue
            sources[row] = position
        return new_rows, sources


def is_indexed_by_row(keys: object) -> bool:
    """Tell a sequence from a set, an iterator, or what looks up labels, as a pandas Series does."""
    return keys is None or (hasattr(keys, "__getitem__") and not hasattr(keys, "keys"))


def as_list(keys: Iterable[Key]) -> list[Key]:
    """Return any sequence of keys as a list of Python's own values. A list is not copied."""
    if isinstance(keys, list):
        return keys
    return keys.tolist() if hasattr(keys, "tolist") else list(keys)


def writable(array: np.ndarray) -> np.ndarray:
    """Return the array, or a copy in memory if it was loaded with mmap="r"."""
    return array if array.flags.writeable else np.array(array)


def allocate(attributes: Attributes, types: Iterable[tuple[str, DTypeLike]], rows: int) -> None:
    """Give each (name, type) an array of `rows` values, keeping the values that it has."""
    for name, kind in types:
        dtype = np.dtype(_STORED_TYPES.get(kind, kind))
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


def select(attributes: Attributes, rows: np.ndarray) -> Attributes:
    """Return the attributes of these rows, with zeros for row -1."""
    chosen = {name: np.zeros(len(rows), values.dtype) for name, values in attributes.items()}
    for name, values in attributes.items():
        chosen[name][rows >= 0] = values[rows[rows >= 0]]
    return chosen

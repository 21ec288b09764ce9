"""The part of KeyedVectors that holds rows: keys, vectors and per-key attributes."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from w2v.storage.saveload import SaveLoad
from w2v.training.weights import initial_vectors
from w2v.vectors.cosine import row_norms, unit_rows, unit_vector

Key = Hashable
KEY_TYPES = (str, int, np.integer)


class KeyedTable(SaveLoad):
    """A matrix whose rows are found by key.

    A key that equals its own row number, as a document's integer tag does, may be absent from
    `key_to_index`. `norms` is kept for callers; no query reads it, so none can be stale.
    """

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        self.vector_size = vector_size
        self.index_to_key: list[Any] = [None] * count
        self.next_index = 0
        self.key_to_index: dict[Any, int] = {}
        self.vectors: np.ndarray = np.zeros((count, vector_size), dtype=dtype)
        self.norms: np.ndarray | None = None
        self.expandos: dict[str, np.ndarray] = {}
        self.mapfile_path = mapfile_path

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "vectors":
            self.norms = None

    def _restore(self) -> None:
        # Saved lengths may already have been stale.
        self.norms = None
        for name, default in (("expandos", {}), ("next_index", 0), ("mapfile_path", None)):
            vars(self).setdefault(name, default)

    def __str__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key)

    def __getitem__(self, key_or_keys: Any) -> np.ndarray:
        """Return one key's vector, or a matrix with a row for each of several keys."""
        if self._is_one_key(key_or_keys):
            return self.get_vector(key_or_keys)
        vectors = [self.get_vector(key) for key in key_or_keys]
        if not vectors:
            raise ValueError("no keys were given to look up")
        return np.array(vectors)

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        """Add or replace the vector of one key, or the vectors of a list of keys."""
        if not isinstance(keys, list):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    def _is_one_key(self, value: Any) -> bool:
        if isinstance(value, KEY_TYPES) or not isinstance(value, Iterable):
            return True
        try:
            return value in self.key_to_index
        except TypeError:
            return False

    def has_index_for(self, key: Key) -> bool:
        """Tell whether `key` has a row."""
        return self.get_index(key, -1) >= 0

    def get_index(self, key: Key, default: int | None = None) -> int:
        """Return the row of `key`. An integer is tried as a key, then as a row number.

        An unknown key gives `default`, or KeyError if that is None.
        """
        row = self.key_to_index.get(key)
        if row is not None:
            return row
        if isinstance(key, (int, np.integer)) and 0 <= key < len(self.index_to_key):
            return int(key)
        if default is None:
            raise KeyError(f"{key!r} is not present in the vocabulary")
        return default

    def get_vector(self, key: Key, norm: bool = False) -> np.ndarray:
        """Return the vector of `key`, read-only, and at unit length if `norm` is true."""
        vector = self.vectors[self.get_index(key)]
        if norm:
            vector = unit_vector(vector)
        vector.setflags(write=False)
        return vector

    def get_normed_vectors(self) -> np.ndarray:
        """Return a new matrix of all the vectors at unit length. Zero vectors stay zero."""
        self.fill_norms(force=True)
        return unit_rows(self.vectors, self.norms)

    def fill_norms(self, force: bool = False) -> None:
        """Set `norms` to the vectors' lengths. Pass `force` after writing into `vectors`."""
        if force or self.norms is None:
            self.norms = row_norms(self.vectors)

    def unit_normalize_all(self) -> None:
        """Scale every vector to unit length, in place. Training cannot sensibly go on after."""
        self._make_writable()
        unit_rows(self.vectors, out=self.vectors)
        self.fill_norms(force=True)

    def _make_writable(self) -> None:
        """Bring vectors that were loaded with mmap="r" into memory."""
        if not self.vectors.flags.writeable:
            self.vectors = np.array(self.vectors)

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Give each named attribute (by default, all) an array of its type with a slot per key."""
        attrs = list(self.expandos if attrs is None else attrs)
        if types is None:
            types = [self.expandos[attr].dtype for attr in attrs]
        for attr, kind in zip(attrs, types, strict=False):
            dtype = np.dtype({int: np.int64, str: object}.get(kind, kind))
            old = self.expandos.get(attr)
            if old is not None and not np.issubdtype(dtype, old.dtype):
                raise TypeError(f"the attribute {attr!r} holds {old.dtype}, so cannot hold {dtype}")
            if old is None:
                self.expandos[attr] = np.zeros(len(self), dtype if dtype.itemsize else object)
            elif len(old) != len(self):
                self.expandos[attr] = np.zeros(len(self), old.dtype)
                self.expandos[attr][: len(old)] = old[: len(self)]

    def set_vecattr(self, key: Key, attr: str, val: Any) -> None:
        """Set an attribute of one key, such as its "count". The first value decides the type."""
        row = self.get_index(key)
        self.allocate_vecattrs([attr], [type(val)])
        if not self.expandos[attr].flags.writeable:
            self.expandos[attr] = np.array(self.expandos[attr])
        self.expandos[attr][row] = val

    def get_vecattr(self, key: Key, attr: str) -> Any:
        """Return an attribute of one key, such as its "count"."""
        return self.expandos[attr][self.get_index(key)]

    def add_vector(self, key: Key, vector: ArrayLike) -> int:
        """Put one vector in the next row reserved by `count`, and return its row.

        With no row free, the whole matrix is copied: prefer `add_vectors` for many keys.
        """
        row = self.next_index
        if row < len(self) and self.index_to_key[row] is None:
            self._make_writable()
            self.vectors[row] = vector
            self.index_to_key[row] = key
            self.key_to_index[key] = row
            self.next_index, self.norms = row + 1, None
            return row
        warnings.warn(
            "add_vector copies the whole matrix when no row is free: "
            "reserve rows with KeyedVectors(size, count), or call add_vectors once",
            stacklevel=2,
        )
        self.add_vectors([key], np.reshape(vector, (1, -1)))
        self.next_index = len(self)
        return self.get_index(key)

    def add_vectors(
        self,
        keys: Sequence[Key],
        weights: ArrayLike,
        extras: Mapping[str, ArrayLike] | None = None,
        replace: bool = False,
    ) -> None:
        """Append a row of `weights` for each new key; `extras` maps attributes to their values.

        A key that is already present keeps its vector unless `replace` is true.
        """
        keys = [keys] if isinstance(keys, KEY_TYPES) else list(keys)
        if not keys:
            return
        matrix = np.atleast_2d(np.asarray(weights, dtype=self.vectors.dtype))
        if matrix.shape != (len(keys), self.vector_size):
            raise ValueError(
                f"{len(keys)} keys need weights of shape {(len(keys), self.vector_size)}, "
                f"not {matrix.shape}"
            )
        columns = {attr: np.asarray(values) for attr, values in (extras or {}).items()}
        for attr, values in columns.items():
            if values.shape != (len(keys),):
                raise ValueError(f"extras[{attr!r}] needs one value for each of {len(keys)} keys")
        self.allocate_vecattrs(
            columns, [str if c.dtype.kind == "U" else c.dtype for c in columns.values()]
        )

        new_rows, sources = self._plan_rows(keys, replace)
        if new_rows:
            grown = np.empty((len(self) + len(new_rows), self.vector_size), self.vectors.dtype)
            grown[: len(self)] = self.vectors
            self.vectors = grown
            self.index_to_key.extend(new_rows)
            self.key_to_index.update(new_rows)
            self.allocate_vecattrs()
        self._make_writable()
        rows, positions = list(sources), list(sources.values())
        self.vectors[rows] = matrix if positions == list(range(len(keys))) else matrix[positions]
        for attr, values in columns.items():
            self.expandos[attr][rows] = values[positions]
        self.norms = None

    def _plan_rows(
        self, keys: Sequence[Key], replace: bool
    ) -> tuple[dict[Key, int], dict[int, int]]:
        """Return the rows of the new keys, and for each row to write, its position in `keys`."""
        new_rows: dict[Key, int] = {}
        sources: dict[int, int] = {}
        size = len(self)
        for position, key in enumerate(keys):
            row = new_rows.get(key, self.get_index(key, -1))
            # An integer that is only a row number, and not that row's key, is a new key.
            if row < 0 or (row < size and self.index_to_key[row] != key):
                row = new_rows[key] = size + len(new_rows)
            elif not replace:
                continue
            sources[row] = position
        return new_rows, sources

    def resize_vectors(self, seed: int = 0) -> None:
        """Give `vectors` and the attributes a row for each key. New vectors are random."""
        shape = (len(self), self.vector_size)
        self.vectors = prep_vectors(shape, self.vectors, seed, self.vectors.dtype)
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        """Put the keys in order of falling "count"; among equals, later keys come first."""
        if not len(self):
            return
        order = np.argsort(self.expandos["count"], kind="stable")[::-1]
        self.allocate_vecattrs()
        self.index_to_key = [self.index_to_key[row] for row in order.tolist()]
        self.key_to_index = {key: row for row, key in enumerate(self.index_to_key)}
        for attr, values in self.expandos.items():
            self.expandos[attr] = values[order]
        if len(self.vectors):
            self.vectors = self.vectors[order]
        if len(getattr(self, "vectors_lockf", ())) == len(order):
            self.vectors_lockf: np.ndarray = self.vectors_lockf[order]


def prep_vectors(
    target_shape: tuple[int, int],
    prior_vectors: np.ndarray | None = None,
    seed: int = 0,
    dtype: DTypeLike = np.float32,
) -> np.ndarray:
    """Return a matrix of small random vectors that begins with `prior_vectors`."""
    if prior_vectors is not None and prior_vectors.shape == tuple(target_shape):
        return prior_vectors
    rows, size = target_shape
    vectors = initial_vectors(rows, size, seed).astype(dtype, copy=False)
    if prior_vectors is not None:
        kept = prior_vectors[:rows, :size]
        vectors[: kept.shape[0], : kept.shape[1]] = kept
    return vectors

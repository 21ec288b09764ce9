"""A row for every bucket of n-grams, at the cost of only those that were trained or changed.

Any other row still has its initial values, which are worked out from the seed when they are needed.
So a word gets the same vector whether the table is whole or not.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._system.memory import check_fits
from w2v._training.weights import Weights
from w2v._vocab._ngrams import BucketNumbers
from w2v._vocab.subwords import Hasher, Ngrams
from w2v.vectors._keys import Key, writable
from w2v.vectors._ngram_sums import InitialRows, add_rows

Buckets = NDArray[np.uint32]

_BLOCK = 4096  # This many rows or words are worked on at a time.


class NgramTable:
    """`rows[i]` belongs to `buckets[i]`, or in a whole table, which has no `buckets`, to bucket i.

    The rows that are not stored start from `seed`. Without one they are zeros.
    """

    def __init__(self, rows: Any, buckets: Buckets | None = None, seed: int | None = None) -> None:
        # The two are replaced together, so that a query on another thread sees a matching pair.
        self._stored = np.require(rows, np.float32, ["C_CONTIGUOUS"]), buckets
        self.seed = seed
        if self.rows.ndim != 2 or (buckets is not None and buckets.shape != self.rows.shape[:1]):
            raise ValueError(f"The n-grams' vectors cannot have the shape {self.rows.shape}.")
        self._numbered: tuple[Buckets, BucketNumbers] | None = None
        self._lent: tuple[Buckets, Weights] | None = None

    @property
    def rows(self) -> Weights:
        """The rows that are stored."""
        return self._stored[0]

    @property
    def buckets(self) -> Buckets | None:
        """The bucket of each stored row, or None if the table is whole."""
        return self._stored[1]

    @classmethod
    def untrained(cls, size: int, seed: int | None) -> "NgramTable":
        """Return a table that stores nothing."""
        return cls(np.zeros((0, size), np.float32), np.zeros(0, np.uint32), seed)

    @classmethod
    def of_words(cls, ngrams: Ngrams, vectors: np.ndarray, seed: int | None) -> "NgramTable":
        """Return a table in which a bucket is the mean of the vectors of the words that use it."""
        from scipy.sparse import csr_array

        numbers = BucketNumbers(ngrams.buckets)
        buckets, positions = numbers.distinct, numbers.find(ngrams.buckets)
        cls.untrained(vectors.shape[1], seed)._check_fits(len(buckets))
        shares = (1 / np.bincount(positions)[positions]).astype(np.float32)
        uses = csr_array((shares, positions, ngrams.offsets), (len(vectors), len(buckets)))
        return cls(uses.T @ vectors.astype(np.float32, copy=False), buckets, seed)

    @classmethod
    def of_rows(cls, rows: Any, seed: int | None) -> "NgramTable":
        """Return the table of a matrix, or of an object that gives each row when it is indexed."""
        if hasattr(rows, "__array__") or not hasattr(rows, "shape"):
            return cls(rows, None, seed)
        # Such an object is compressed, and most of its rows may be zeros.
        buckets = np.fromiter((row for row in range(rows.shape[0]) if rows[row].any()), np.uint32)
        stored = np.array([rows[row] for row in buckets.tolist()], np.float32)
        return cls(stored.reshape(-1, rows.shape[1]), buckets)

    def copy(self) -> "NgramTable":
        """Return an independent table. Rows that are mapped read-only are shared."""
        rows = self.rows.copy() if self.rows.flags.writeable else self.rows
        return NgramTable(rows, self.buckets, self.seed)

    @cached_property
    def _initial(self) -> InitialRows | None:
        return None if self.seed is None else InitialRows(np.random.PCG64(self.seed))

    def _numbers(self, buckets: Buckets) -> BucketNumbers:
        numbered = self._numbered
        if numbered is None or numbered[0] is not buckets:
            numbered = self._numbered = buckets, BucketNumbers(buckets)
        return numbered[1]

    def add(self, ngrams: Ngrams, out: Weights) -> Weights:
        """Add the rows of each word's n-grams to its row of `out`, and return `out`."""
        rows, stored = self._stored
        if stored is None:
            positions = ngrams.buckets.astype(np.int64)
        else:
            positions = self._numbers(stored).find(ngrams.buckets)
        add_rows(out, *ngrams, positions, rows.view(np.uint8), self._initial)
        return out

    def take(self, buckets: Buckets) -> Weights:
        """Return a new matrix of these buckets' rows."""
        out = np.zeros((len(buckets), self.rows.shape[1]), np.float32)
        return self.add(Ngrams(np.arange(len(out) + 1, dtype=np.int64), buckets), out)

    def blocks(self, count: int) -> Iterator[Weights]:
        """Yield the rows of the first `count` buckets, a few at a time."""
        for start in range(0, count, _BLOCK):
            yield self.take(np.arange(start, min(count, start + _BLOCK), dtype=np.uint32))

    def whole(self, count: int) -> Weights:
        """Return a new matrix of all `count` buckets."""
        self._check_fits(count)
        return self.take(np.arange(count, dtype=np.uint32))

    def make_whole(self, count: int) -> None:
        """From now on, store every row."""
        if self.buckets is not None:
            self._stored = self.whole(count), None

    def packed(self) -> "NgramTable":
        """Return the table without the rows that need no storing, if those are most of them."""
        if self.buckets is not None or not len(self.rows):
            return self
        changed = np.zeros(len(self.rows), bool)
        initial = NgramTable.untrained(self.rows.shape[1], self.seed).blocks(len(changed))
        for start, block in zip(range(0, len(changed), _BLOCK), initial, strict=True):
            part = slice(start, start + _BLOCK)
            changed[part] = (self.rows[part] != block).any(axis=1)
            if changed[part].mean() > 0.5:  # Hashing spreads the changes evenly over the blocks.
                return self
        return NgramTable(self.rows[changed], changed.nonzero()[0].astype(np.uint32), self.seed)

    def lend(self, used: Buckets) -> Weights:
        """Return the rows of these buckets as one matrix to train. Call `collect` after."""
        if self.buckets is None:
            rows = self.take(used)
            # A run may still hold the matrix that was lent before, so that one is filled again.
            if self._lent is not None and self._lent[0] is used:
                np.copyto(self._lent[1], rows)
                rows = self._lent[1]
        else:
            if not np.array_equal(self.buckets[: len(used)], used):
                buckets = np.append(used, self.buckets[BucketNumbers(used).find(self.buckets) < 0])
                self._check_fits(len(buckets))
                self._stored = self.take(buckets), buckets
            self._stored = writable(self.rows), self.buckets
            rows = self.rows[: len(used)]
        self._lent = used, rows
        return rows

    def collect(self) -> None:
        """Take in what has changed in the rows that were lent."""
        if self.buckets is None and self._lent is not None:
            self._stored = writable(self.rows), self.buckets
            self.rows[self._lent[0]] = self._lent[1]

    def _check_fits(self, count: int) -> None:
        what = f"The vectors of {count:,} buckets of n-grams"
        check_fits(4 * count * self.rows.shape[1], what, "Lower {bucket} or {vector_size}.")


def as_matrix(rows: Any) -> np.ndarray:
    """Return an array, given one or an object that gives each row when it is indexed."""
    if hasattr(rows, "__array__") or not hasattr(rows, "shape"):
        return np.asanyarray(rows)
    return np.array([rows[row] for row in range(rows.shape[0])]).reshape(rows.shape)


def compose(
    keys: Sequence[Key], own: np.ndarray | None, hasher: Hasher, table: NgramTable
) -> Weights:
    """Return each key's vector: the mean of its `own` row, if any, and its n-grams' rows."""
    vectors = np.zeros((len(keys), table.rows.shape[1]), np.float32)
    for start in range(0, len(keys), _BLOCK):
        part = slice(start, start + _BLOCK)
        ngrams = hasher.ngrams(keys[part])
        counts = ngrams.offsets[1:] - ngrams.offsets[:-1]
        if own is not None:
            vectors[part], counts = own[part], counts + 1
        table.add(ngrams, vectors[part])
        vectors[part] /= np.maximum(counts, 1, dtype=np.float32)[:, None]
    return vectors


def own_rows(
    keys: Sequence[Key], vectors: np.ndarray, hasher: Hasher, table: NgramTable
) -> Weights:
    """Return the own rows with which `compose` gives these vectors."""
    ngrams = hasher.ngrams(keys)
    counts = (np.diff(ngrams.offsets) + 1).astype(np.float32)[:, None]
    return (counts * vectors - table.add(ngrams, np.zeros(vectors.shape, np.float32))).astype("f")

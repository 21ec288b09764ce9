"""Weighted counts of the items that come near each item in a log.

Such counts are a strong recommender alone (Ludewig and Jannach, 2018, call them sequential rules),
and they remember the rare pairs that vectors smooth away. `recommend` blends the two.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v.vectors._pair_counts import count_near

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_WINDOW, _BASKET_WINDOW = 10, 50
_BACKWARDS = 0.5  # An earlier neighbour has this share of the weight of a later one.
_RECENCY = 0.7  # Each item of a history has this share of the weight of the next item.
# An item keeps its heaviest neighbours: an even share of _PAIRS, and _LEAST_NEIGHBOURS at least.
_PAIRS, _LEAST_NEIGHBOURS = 5_000_000, 100


class Cooccurrence(NamedTuple):
    """A sparse matrix, as plain arrays that a model can save. Rows are those of the vectors."""

    weights: NDArray[np.float32]
    columns: NDArray[np.int32]
    starts: NDArray[np.int64]
    totals: NDArray[np.float32]
    """The weight of all of each item's neighbours, kept or not."""
    repeats: int
    """The number of events whose item came earlier in the same history."""
    counts: NDArray[np.int64]
    """The number of events of each item."""
    ordered: bool
    """False for baskets, in which no item is later than another."""

    @classmethod
    def of(
        cls, items: NDArray[np.int32], offsets: NDArray[np.int64], size: int, ordered: bool
    ) -> "Cooccurrence":
        """Count histories of rows below `size`, given end to end. An unknown item is -1."""
        if ordered:
            after = np.reciprocal(np.arange(1, _WINDOW + 1, dtype=np.float32))
            before = np.float32(_BACKWARDS) * after
        else:
            after = before = np.ones(_BASKET_WINDOW, np.float32)
        arrays = count_near(items, offsets, size, after, before, _most_neighbours(size))
        return cls(*arrays, np.bincount(items + 1, minlength=size + 1)[1:], ordered)

    def moved(self, rows: NDArray[np.intp], size: int) -> "Cooccurrence":
        """Return the counts for a table of `size` rows, where item i is now `rows[i]`, or gone."""
        rows = rows[: len(self.totals)]
        old = np.flatnonzero(rows >= 0)
        move = _sparse((np.ones(len(old), np.float32), (rows[old], old)), (size, len(self.totals)))
        matrix = (move @ self._matrix() @ move.T).tocsr()
        counts = np.zeros(size, np.int64)
        counts[rows[old]] = self.counts[old]
        return self._with(matrix, move @ self.totals, self.repeats, counts)

    def lengthened(self, size: int) -> "Cooccurrence":
        """Return the counts for a table that may have had rows added."""
        return self if size == len(self.totals) else self.moved(np.arange(len(self.totals)), size)

    def plus(self, earlier: "Cooccurrence") -> "Cooccurrence":
        """Return the counts of both logs."""
        earlier = earlier.lengthened(len(self.totals))
        matrix, most = self._matrix() + earlier._matrix(), _most_neighbours(len(self.totals))
        for row in np.flatnonzero(np.diff(matrix.indptr) > most):
            weights = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
            weights[np.argpartition(-weights, most)[most:]] = 0
        matrix.eliminate_zeros()
        repeats, counts = self.repeats + earlier.repeats, self.counts + earlier.counts
        return self._with(matrix, self.totals + earlier.totals, repeats, counts)

    def scores(self, histories: Sequence[NDArray[np.int32]]) -> NDArray[np.float32]:
        """Return a row for each history of known items, with a score for every item."""
        scores = np.zeros((len(histories), len(self.totals)), np.float32)
        for own, history in zip(scores, histories, strict=True):
            rows, shares = latest(history, _RECENCY, self.ordered)
            # The square root lets a popular item say more than a rare one, but not drown it.
            shares /= np.sqrt(np.maximum(self.totals[rows], 1))
            for row, share in zip(rows.tolist(), shares, strict=True):
                span = slice(self.starts[row], self.starts[row + 1])
                own[self.columns[span]] += share * self.weights[span]
        return scores

    def _matrix(self) -> "csr_array":
        return _sparse((self.weights, self.columns, self.starts), (len(self.totals),) * 2)

    def _with(
        self, matrix: "csr_array", totals: np.ndarray, repeats: int, counts: np.ndarray
    ) -> "Cooccurrence":
        columns, starts = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int64)
        return Cooccurrence(matrix.data, columns, starts, totals, repeats, counts, self.ordered)


def latest(
    history: NDArray[np.int32], decay: float, ordered: bool
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Return the items that a prediction goes by, latest first, and the weight of each."""
    rows = history[::-1][: _WINDOW if ordered else _BASKET_WINDOW]
    return rows, np.float32(decay if ordered else 1) ** np.arange(len(rows), dtype=np.float32)


def _most_neighbours(size: int) -> int:
    return max(_LEAST_NEIGHBOURS, _PAIRS // size)


def _sparse(arrays: tuple[object, ...], shape: tuple[int, ...]) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array(arrays, shape)

"""Exact search. Every ranking of rows goes through `top_k`.

`top_k` applies the row filter, puts the results in order and breaks ties. What differs between
searches is the `Scorer`: cosines with queries, the scores of analogies, or a matrix that the caller
has computed. A scorer passes blocks of scores to heaps that keep the best, so that the scores of a
large table never have to be in memory at once.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from w2v.vectors._cosine import Floats, can_scan, row_cosines, scan, unit_rows, working_type
from w2v.vectors._row_filter import RowFilter, Rows, positions_in, rows_at, take
from w2v.vectors._scan import empty_heaps, keep_best, keep_best_analogies

QUERIES_AT_ONCE = 1024
QUESTIONS_AT_ONCE = 8192
ROWS_AT_ONCE = 192  # The scores of this many rows are still in cache when they are ranked.
FEW_ROWS = 128  # Finding this many more rows and dropping them is cheaper than listing the rest.

Ranking = list[tuple[int, float]]
"""Rows and their scores, best first."""
Neighbours = list[tuple[Any, float]]
"""Keys and their scores, best first."""
Candidates = tuple[NDArray[np.float64], NDArray[np.int64]]
"""For each query, some scores in any order, and the rows that have them."""


class Scorer(Protocol):
    """Scores rows for one query or several."""

    def __len__(self) -> int:
        """Return the number of queries."""

    def candidates(self, rows: Rows, count: int) -> Candidates:
        """Return at least the `count` best of `rows` for each query."""


def top_k(scorer: Scorer, k: int, row_filter: RowFilter) -> list[Ranking]:
    """Return the `k` best rows that the filter allows, for each of the scorer's queries.

    Of equal scores, the earlier row comes first. A row whose score is NaN is left out.
    """
    if len(row_filter.excluded) * len(scorer) <= FEW_ROWS:
        rows, dropped = row_filter.rows, set(row_filter.excluded.tolist())
    else:
        rows, dropped = row_filter.allowed_rows(), set()
    count = min(k + len(dropped), len(rows))
    if not count:
        return [[] for _ in range(len(scorer))]
    scores, found = scorer.candidates(rows, count)
    best = np.arange(len(scores))[:, np.newaxis], np.lexsort((found, -scores))[:, :count]
    rankings = []
    for ranked in map(zip, found[best].tolist(), scores[best].tolist()):
        # The comparison fails for NaN, and for the slots of a heap that were never filled.
        rankings.append([hit for hit in ranked if hit[1] > -math.inf and hit[0] not in dropped][:k])
    return rankings


class Query(NamedTuple):
    """A unit vector to search with, and the rows of the keys that it was made from."""

    vector: Floats
    own_rows: set[int]


@dataclass
class Cosines:
    """Scores rows by their cosines with queries. A query's own rows are never its answers.

    With `keep_norms`, a single query that reads every row leaves the rows' lengths in `norms`.
    """

    vectors: Floats
    queries: Sequence[Query]
    keep_norms: bool = False
    norms: Floats | None = None

    def __len__(self) -> int:
        return len(self.queries)

    def candidates(self, rows: Rows, count: int) -> Candidates:
        """Scan the rows for a single query, or multiply matrices for several."""
        return self._scan(rows, count) if len(self) == 1 else self._multiply(rows, count)

    def _scan(self, rows: Rows, count: int) -> Candidates:
        vectors, (unit, own_rows) = self.vectors, self.queries[0]
        count = min(count + len(own_rows), len(rows))
        norms = None
        if self.keep_norms and len(rows) == len(vectors):
            norms = self.norms = np.empty(len(rows), working_type(vectors))
        # Each thread of a scan fills a heap of its own, which pays only if the heaps are short.
        if can_scan(vectors) and count <= FEW_ROWS + len(rows) // 64:
            scores, positions = scan(vectors, unit, rows, kept=count, norms=norms)
        else:
            cosines = row_cosines(vectors, unit, rows, norms)
            scores, positions = _best_of(cosines[np.newaxis], count)
        scores, found = scores.ravel(), rows_at(rows, positions.ravel())
        if own_rows:
            scores[np.array([row in own_rows for row in found.tolist()])] = np.nan
        return scores[np.newaxis], found[np.newaxis]

    def _multiply(self, rows: Rows, count: int) -> Candidates:
        units, own_rows = zip(*self.queries, strict=True)
        # Sorting the own rows by position lets each block find those that fall in it.
        own_positions = positions_in(rows, np.fromiter(chain.from_iterable(own_rows), np.int64))
        owners = np.repeat(np.arange(len(self)), list(map(len, own_rows)))
        order = own_positions.argsort()
        owners, own_positions = owners[order], own_positions[order]

        best, positions = empty_heaps(len(self), count)
        for start, cosines in _cosine_blocks(self.vectors, rows, np.array(units)):
            first, last = own_positions.searchsorted((start, start + cosines.shape[1]))
            if first < last:
                cosines[owners[first:last], own_positions[first:last] - start] = np.nan
            keep_best(cosines, start, best, positions)
        return best, rows_at(rows, positions)


@dataclass
class Analogies:
    """Scores rows as answers to "a is to b as c is to ?". A question is the rows of a, b and c.

    The score is 3CosAdd, or 3CosMul if `multiply` (Levy and Goldberg, 2014). Both are made of
    cosines with single words, which test sets repeat, so each word's are computed once.
    """

    vectors: Floats
    questions: NDArray[np.int64]
    multiply: bool

    def __len__(self) -> int:
        return len(self.questions)

    def candidates(self, rows: Rows, count: int) -> Candidates:
        """Return the best rows for each question, which may include the question's own."""
        best, positions = empty_heaps(len(self), count)
        for first in range(0, len(self), QUESTIONS_AT_ONCE):
            part = slice(first, first + QUESTIONS_AT_ONCE)
            words, terms = np.unique(self.questions[part], return_inverse=True)
            terms = terms.reshape(-1, 3).astype(np.int64)
            units = unit_rows(self.vectors[words])
            for start, scores in _cosine_blocks(self.vectors, rows, units):
                if self.multiply:
                    scores += 1
                    scores /= 2
                keep_best_analogies(
                    scores, terms, self.multiply, start, best[part], positions[part]
                )
        return best, rows_at(rows, positions)


@dataclass
class Scores:
    """Scores that are already computed: `matrix[query, row]`, in float32 or float64."""

    matrix: Floats

    def __len__(self) -> int:
        return len(self.matrix)

    def candidates(self, rows: Rows, count: int) -> Candidates:
        """Return the best of the columns `rows`."""
        best, positions = _best_of(take(self.matrix.T, rows).T, count)
        return best, rows_at(rows, positions)


def _best_of(scores: Floats, count: int) -> Candidates:
    """Return the `count` highest values in each row of a matrix, and their columns."""
    best, columns = empty_heaps(len(scores), count)
    keep_best(np.ascontiguousarray(scores), 0, best, columns)
    return best, columns


def _cosine_blocks(
    vectors: Floats, rows: Rows, units: Floats
) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Yield the position of each block in `rows`, and its cosines with `units` in one buffer."""
    units = np.ascontiguousarray(units, np.float32)
    buffer = np.empty(len(units) * min(ROWS_AT_ONCE, len(rows)), np.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = take(vectors, rows[start : start + ROWS_AT_ONCE])
        block = unit_rows(block).astype(np.float32, copy=False)
        cosines = buffer[: len(units) * len(block)].reshape(len(units), len(block))
        yield start, np.matmul(units, block.T, out=cosines)

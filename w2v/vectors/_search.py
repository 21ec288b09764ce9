"""Exact nearest-neighbour search, a block of rows at a time. Earlier rows win ties."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from w2v.vectors import _scan
from w2v.vectors._cosine import can_scan, row_cosines, scan, unit_rows
from w2v.vectors._row_filter import RowFilter, Rows, places_in, rows_at, take

QUERIES_AT_ONCE = 1024
ROWS_AT_ONCE = 192  # So that their scores are still in cache when they are ranked.
QUESTIONS_AT_ONCE = 8192
FEW_ROWS = 128  # To keep so many more of the best is cheaper than to list the others.
NO_ROW = -1  # Fills a result when too few rows have a score that is a number.

Query = tuple[np.ndarray, set[int]]  # A vector, and the rows that are not to be answers.
Neighbours = list[tuple[Any, float]]


def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the `count` highest scores, best first, leaving out NaN."""
    if scores.dtype == np.float32 and 0 < count < len(scores) // 8:
        best, rows = _empty_heaps(1, count)
        _scan.keep_best(scores[np.newaxis], 0, best, rows)
        rows = _in_order(best, rows)[1][0]
        return rows[rows != NO_ROW]
    rows = np.flatnonzero(scores == scores)
    if 0 < count < len(rows):
        rows = np.flatnonzero(scores >= np.partition(scores[rows], -count)[-count])
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def named(
    keys: Sequence[Any], rows: np.ndarray, scores: np.ndarray, own: Container[int] = ()
) -> Neighbours:
    """Return the key and the score of each of `rows` that is not one of the query's `own`."""
    found = zip(rows.tolist(), scores.tolist(), strict=True)
    return [(keys[row], score) for row, score in found if row not in own]


def neighbours(
    keys: Sequence[Any],
    vectors: np.ndarray,
    scope: RowFilter,
    query: Query,
    topn: int,
    norms: np.ndarray | None = None,
) -> Neighbours:
    """Return the `topn` keys nearest a unit vector. `norms` gets the lengths of `scope.rows`."""
    unit, own = query
    if len(scope.excluded) <= FEW_ROWS:
        rows, own = scope.rows, own.union(scope.excluded.tolist())
    else:
        rows = scope.listed()
    count = min(topn + len(own), len(rows))
    if can_scan(vectors) and count <= FEW_ROWS + len(rows) // 64:  # Long heaps lose to a sort.
        found = scan(vectors, unit, rows, count, None, norms)
        scores, places = found.best.ravel(), found.best_places.ravel()
        order = np.lexsort((places, -scores))[:count]
        order = order[places[order] != NO_ROW]
        scores, places = scores[order], places[order]
    else:
        cosines = row_cosines(vectors, unit, rows, norms)
        places = best_rows(cosines, count)
        scores = cosines[places]
    return named(keys, rows_at(rows, places), scores, own)[:topn]


def batch_neighbours(
    keys: Sequence[Any],
    vectors: np.ndarray,
    scope: RowFilter,
    queries: Iterable[Query],
    topn: int,
) -> list[Neighbours]:
    """Return each query's `topn` keys by cosine."""
    answers, rows, queries = [], scope.listed(), iter(queries)
    while batch := list(islice(queries, QUERIES_AT_ONCE)):
        asked, owns = zip(*batch, strict=True)
        owners, own_places = _own_places(rows, owns)
        best, places = _empty_heaps(len(batch), min(topn, len(rows)))
        for start, scores in _score_blocks(vectors, rows, np.array(asked)):
            first, last = own_places.searchsorted((start, start + scores.shape[1]))
            if first < last:
                scores[owners[first:last], own_places[first:last] - start] = np.nan
            _scan.keep_best(scores, start, best, places)
        for scores, found in zip(*_in_order(best, places), strict=True):
            filled = found != NO_ROW
            answers.append(named(keys, rows_at(rows, found[filled]), scores[filled]))
    return answers


def _own_places(rows: Rows, owns: Sequence[set[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Return a query and a place in `rows` for each row that a query leaves out, by place."""
    places = places_in(rows, np.fromiter(chain.from_iterable(owns), np.int64))
    order = places.argsort()
    return np.repeat(np.arange(len(owns)), list(map(len, owns)))[order], places[order]


def solve_analogies(
    vectors: np.ndarray, questions: np.ndarray, count: int, multiply: bool
) -> np.ndarray:
    """Return the `count` best rows for each "a is to b as c is to ?", given as rows a, b, c.

    The score is 3CosAdd, or 3CosMul if `multiply` (Levy and Goldberg, 2014). Both are made of
    cosines with single words, which test sets repeat, so each is computed once.
    """
    best, rows = _empty_heaps(len(questions), min(count, len(vectors)))
    for start in range(0, len(questions), QUESTIONS_AT_ONCE):
        part = slice(start, start + QUESTIONS_AT_ONCE)
        words, terms = np.unique(questions[part], return_inverse=True)
        terms = terms.reshape(-1, 3).astype(np.int64)
        units = unit_rows(vectors[words])
        for first_row, cosines in _score_blocks(vectors, range(len(vectors)), units):
            if multiply:
                cosines += 1
                cosines /= 2
            _scan.keep_best_analogies(cosines, terms, multiply, first_row, best[part], rows[part])
    return _in_order(best, rows)[1]


def _score_blocks(
    vectors: np.ndarray, rows: Rows, queries: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield a place in `rows` and the queries' scores for a block from there, in one buffer."""
    queries = np.ascontiguousarray(queries, np.float32)
    buffer = np.empty(len(queries) * min(ROWS_AT_ONCE, len(rows)), np.float32)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        block = take(vectors, rows[start : start + ROWS_AT_ONCE])
        block = unit_rows(block).astype(np.float32, copy=False)
        scores = buffer[: len(queries) * len(block)].reshape(len(queries), len(block))
        yield start, np.matmul(queries, block.T, out=scores)


def _empty_heaps(queries: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    shape = (queries, count)
    return np.full(shape, -np.inf, np.float32), np.full(shape, NO_ROW, np.int64)


def _in_order(best: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort((rows, -best))
    return np.take_along_axis(best, order, 1), np.take_along_axis(rows, order, 1)

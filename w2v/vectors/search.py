"""Exact nearest-neighbour search, a block of rows at a time. Earlier rows win ties."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from w2v.vectors import _scan
from w2v.vectors.cosine import unit_rows

QUERIES_AT_ONCE = 1024
ROWS_AT_ONCE = 192  # So that their scores are still in cache when they are ranked.
QUESTIONS_AT_ONCE = 8192
NO_ROW = -1  # Fills a result when too few rows have a score that is a number.

Query = tuple[np.ndarray, set[int]]  # A unit vector, and the rows that are not to be answers.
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


def _neighbours(
    keys: Sequence[Any], rows: np.ndarray, scores: np.ndarray, own: set[int]
) -> Neighbours:
    """Return the key and the score of each of `rows` that is not one of the query's `own`."""
    found = zip(rows.tolist(), scores.tolist(), strict=True)
    return [(keys[row], score) for row, score in found if row not in own and row != NO_ROW]


def ranked(
    keys: Sequence[Any], scores: np.ndarray, first_row: int, topn: int, own: set[int]
) -> Neighbours:
    """Return the `topn` best keys, given the scores of the rows from `first_row`."""
    best = best_rows(scores[: max(0, len(keys) - first_row)], topn + len(own))
    return _neighbours(keys, best + first_row, scores[best], own)[:topn]


def batch_neighbours(
    keys: Sequence[Any], vectors: np.ndarray, skip: np.ndarray, queries: Iterator[Query], topn: int
) -> list[Neighbours]:
    """Return the `topn` nearest keys of each query, among the rows that `skip` does not mask."""
    answers = []
    while batch := list(islice(queries, QUERIES_AT_ONCE)):
        units, owns = zip(*batch, strict=True)
        best, rows = _empty_heaps(len(batch), min(topn + max(map(len, owns)), len(vectors)))
        for first_row, cosines in _cosine_blocks(vectors, np.array(units)):
            if (masked := skip[first_row : first_row + cosines.shape[1]]).any():
                cosines[:, masked] = np.nan
            _scan.keep_best(cosines, first_row, best, rows)
        for scores, found, own in zip(*_in_order(best, rows), owns, strict=True):
            answers.append(_neighbours(keys, found, scores, own)[:topn])
    return answers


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
        for first_row, cosines in _cosine_blocks(vectors, unit_rows(vectors[words])):
            if multiply:
                cosines += 1
                cosines /= 2
            _scan.keep_best_analogies(cosines, terms, multiply, first_row, best[part], rows[part])
    return _in_order(best, rows)[1]


def _cosine_blocks(vectors: np.ndarray, queries: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield a first row and the queries' cosines with a block from there, in a reused buffer."""
    queries = np.ascontiguousarray(queries, np.float32)
    buffer = np.empty(len(queries) * min(ROWS_AT_ONCE, len(vectors)), np.float32)
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        block = unit_rows(vectors[start : start + ROWS_AT_ONCE]).astype(np.float32, copy=False)
        cosines = buffer[: len(queries) * len(block)].reshape(len(queries), len(block))
        yield start, np.matmul(queries, block.T, out=cosines)


def _empty_heaps(queries: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    shape = (queries, count)
    return np.full(shape, -np.inf, np.float32), np.full(shape, NO_ROW, np.int64)


def _in_order(best: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort((rows, -best))
    return np.take_along_axis(best, order, 1), np.take_along_axis(rows, order, 1)

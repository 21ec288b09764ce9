"""Lengths and cosines of rows. A zero vector has similarity 0 to everything."""

import math

import numpy as np

from w2v._system.pool import ask_for_help, thread_limit
from w2v.vectors._row_filter import Rows, take
from w2v.vectors._scan import Scan

BLOCK_VALUES = 1 << 18  # Of a matrix worked on at once, so that temporaries stay in cache.
THREAD_VALUES = 1 << 20  # Of a matrix that are worth waking a thread for.


def working_type(vectors: np.ndarray) -> np.dtype:
    """Return the type to compute in: half precision would overflow, and is slow."""
    return np.result_type(vectors.dtype, np.float32)


def row_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the length of each row, without a temporary matrix."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=working_type(vectors)))


def divisors(norms: np.ndarray) -> np.ndarray:
    """Return `norms` with 1 for 0, so that dividing leaves a zero vector alone."""
    return norms + (norms == 0)


def unit_rows(
    vectors: np.ndarray, norms: np.ndarray | None = None, out: np.ndarray | None = None
) -> np.ndarray:
    """Return the rows at unit length."""
    norms = row_norms(vectors) if norms is None else norms
    return np.divide(vectors, divisors(norms)[..., np.newaxis], out=out)


def unit_vector(vector: np.ndarray) -> np.ndarray:
    """Return one vector at unit length, with less overhead than `unit_rows`."""
    if vector.dtype != np.float32:
        vector = vector.astype(working_type(vector), copy=False)
    return vector / (math.sqrt(vector.dot(vector)) or 1)


def cosine(first: np.ndarray, second: np.ndarray) -> np.floating:
    """Return the cosine of two vectors, rounded once, so that a vector's own is exactly 1."""
    a, b = first.astype(np.float64), second.astype(np.float64)
    return working_type(first).type(a.dot(b) / (math.sqrt(a.dot(a) * b.dot(b)) or 1))


def can_scan(vectors: np.ndarray) -> bool:
    """Tell whether the kernels can read this matrix."""
    return vectors.dtype == np.float32 and vectors.flags.c_contiguous and vectors.flags.aligned


def scan(
    vectors: np.ndarray,
    query: np.ndarray,
    rows: Rows,
    kept: int = 0,
    cosines: np.ndarray | None = None,
    norms: np.ndarray | None = None,
) -> Scan:
    """Return a finished `Scan` of some rows, made on as many threads as are worth it.

    Anyone may write into `vectors` unseen, so cached lengths could be stale. Memory is the limit
    here, and measuring a row while it is in registers costs next to nothing.
    """
    threads = len(rows) * len(query) // THREAD_VALUES
    threads = min(threads, thread_limit()) if threads > 1 else 1
    matrix, chosen = (take(vectors, rows), None) if isinstance(rows, range) else (vectors, rows)
    query = np.ascontiguousarray(query, np.float32)
    shared = Scan(matrix, query, chosen, threads, kept, cosines, norms)
    if threads > 1:
        ask_for_help(shared.work, threads - 1)
    shared.work(wait=True)
    return shared


def row_cosines(
    vectors: np.ndarray,
    query: np.ndarray,
    rows: Rows | None = None,
    norms: np.ndarray | None = None,
) -> np.ndarray:
    """Return the cosines of the unit vector `query` with `rows`, or all. `norms` gets lengths."""
    if np.shape(query) != vectors.shape[1:]:
        raise ValueError(f"the query has shape {np.shape(query)}, not {vectors.shape[1:]}")
    rows = range(len(vectors)) if rows is None else rows
    cosines = np.empty(len(rows), working_type(vectors))
    if can_scan(vectors):
        scan(vectors, query, rows, 0, cosines, norms)
        return cosines
    query = query.astype(cosines.dtype, copy=False)
    norms = np.empty_like(cosines) if norms is None else norms
    step = max(1, BLOCK_VALUES // max(1, len(query)))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        block = take(vectors, rows[part]).astype(cosines.dtype, copy=False)
        norms[part] = row_norms(block)
        cosines[part] = block @ query / divisors(norms[part])
    return cosines

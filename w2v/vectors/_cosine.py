"""Lengths and cosines of rows. A zero vector has similarity 0 to everything."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._system.pool import run_in_pool, thread_limit
from w2v.vectors import _scan
from w2v.vectors._row_filter import Rows, take

Floats = NDArray[Any]
"""A vector or a matrix, in whichever precision the user chose."""

BLOCK_VALUES = 1 << 18  # Working on this many values at once keeps temporaries in cache.
THREAD_VALUES = 1 << 20  # Scanning fewer values than this is not worth waking a thread.


def working_type(vectors: Floats) -> np.dtype:
    """Return the type to compute in: half precision would overflow, and is slow."""
    return np.result_type(vectors.dtype, np.float32)


def row_norms(vectors: Floats) -> Floats:
    """Return the length of each row, without a temporary matrix."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=working_type(vectors)))


def _divisors(norms: Floats) -> Floats:
    """Return `norms` with 1 for 0, so that dividing leaves a zero vector alone."""
    return norms + (norms == 0)


def unit_rows(vectors: Floats, norms: Floats | None = None, out: Floats | None = None) -> Floats:
    norms = row_norms(vectors) if norms is None else norms
    return np.divide(vectors, _divisors(norms)[..., np.newaxis], out=out)


def unit_vector(vector: Floats) -> Floats:
    """Return one vector at unit length, with less overhead than `unit_rows`."""
    if vector.dtype != np.float32:
        vector = vector.astype(working_type(vector), copy=False)
    return vector / (math.sqrt(vector.dot(vector)) or 1)


def cosine(first: Floats, second: Floats) -> np.floating:
    """Return the cosine of two vectors, rounded once, so that a vector's own is exactly 1."""
    a, b = first.astype(np.float64), second.astype(np.float64)
    return working_type(first).type(a.dot(b) / (math.sqrt(a.dot(a) * b.dot(b)) or 1))


def can_scan(vectors: Floats) -> bool:
    """Tell whether the native scan can read this matrix."""
    return vectors.dtype == np.float32 and vectors.flags.c_contiguous and vectors.flags.aligned


def scan(
    vectors: Floats,
    query: Floats,
    rows: Rows,
    kept: int = 0,
    cosines: Floats | None = None,
    norms: Floats | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Measure, score and rank `rows` in one pass, which may be split among threads.

    Return the `kept` best cosines of each thread, and their positions in `rows`. The arrays
    `cosines` and `norms`, if given, get a value for each of `rows`.

    Anyone may write into `vectors` unseen, so cached lengths could be stale. Memory is the limit
    here, and measuring a row while it is in registers costs next to nothing.
    """
    matrix, chosen = (take(vectors, rows), None) if isinstance(rows, range) else (vectors, rows)
    query = np.ascontiguousarray(query, np.float32)
    parts = len(rows) * len(query) // THREAD_VALUES
    parts = min(parts, thread_limit()) if parts > 1 else 1
    best, found = _scan.empty_heaps(parts, kept)

    def scan_part(part: int) -> None:
        start, stop = len(rows) * part // parts, len(rows) * (part + 1) // parts
        _scan.scan(matrix, query, chosen, start, stop, cosines, norms, best[part], found[part])

    run_in_pool(parts, scan_part)
    return best, found


def row_cosines(
    vectors: Floats, query: Floats, rows: Rows | None = None, norms: Floats | None = None
) -> Floats:
    """Return the cosines of the unit vector `query` with `rows`, or all. `norms` gets lengths."""
    if np.shape(query) != vectors.shape[1:]:
        raise ValueError(f"the query has shape {np.shape(query)}, not {vectors.shape[1:]}")
    rows = range(len(vectors)) if rows is None else rows
    cosines = np.empty(len(rows), working_type(vectors))
    if can_scan(vectors):
        scan(vectors, query, rows, cosines=cosines, norms=norms)
        return cosines
    query = query.astype(cosines.dtype, copy=False)
    norms = np.empty_like(cosines) if norms is None else norms
    step = max(1, BLOCK_VALUES // max(1, len(query)))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        block = take(vectors, rows[part]).astype(cosines.dtype, copy=False)
        norms[part] = row_norms(block)
        cosines[part] = block @ query / _divisors(norms[part])
    return cosines

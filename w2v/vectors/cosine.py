"""Lengths and cosines of rows. A zero vector has similarity 0 to everything."""

import math

import numpy as np

from w2v._system.cpu_budget import cpu_budget
from w2v._system.threads import run_threads
from w2v.vectors import _scan

BLOCK_VALUES = 1 << 18  # Of a matrix worked on at once, so that temporaries stay in cache.
THREAD_VALUES = 1 << 21  # Of a matrix that are worth starting a thread for.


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


def row_cosines(vectors: np.ndarray, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's cosine with the unit vector `query`, and each row's length.

    Anyone may write into `vectors` unseen, so cached lengths could be stale. Memory is the limit
    here, and measuring a row while it is in cache costs next to nothing.
    """
    if np.shape(query) != vectors.shape[1:]:
        raise ValueError(f"the query has shape {np.shape(query)}, not {vectors.shape[1:]}")
    dtype = working_type(vectors)
    query = np.ascontiguousarray(query, dtype)
    scores, norms = np.empty(len(vectors), dtype), np.empty(len(vectors), dtype)
    if vectors.dtype == np.float32 and vectors.flags.c_contiguous and vectors.flags.aligned:
        threads = vectors.size // THREAD_VALUES
        threads = min(threads, cpu_budget().count) if threads > 1 else 1

        def scan_share(index: int) -> None:
            share = slice(len(vectors) * index // threads, len(vectors) * (index + 1) // threads)
            _scan.cosines(vectors[share], query, scores[share], norms[share])

        run_threads(threads, scan_share)
        return scores, norms
    step = max(1, BLOCK_VALUES // max(1, len(query)))
    for start in range(0, len(vectors), step):
        part = slice(start, start + step)
        block = vectors[part].astype(dtype, copy=False)
        norms[part] = row_norms(block)
        scores[part] = block @ query / divisors(norms[part])
    return scores, norms

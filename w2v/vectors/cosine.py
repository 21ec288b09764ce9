"""Lengths and cosines of rows. A zero vector has similarity 0 to everything."""

from __future__ import annotations

import numpy as np


def working_type(vectors: np.ndarray) -> np.dtype:
    """Return the type to compute in: half precision would overflow, and is slow."""
    return np.result_type(vectors.dtype, np.float32)


def row_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the length of each row (or of one vector), without a temporary matrix."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=working_type(vectors)))


def divisors(norms: np.ndarray) -> np.ndarray:
    """Return `norms` with 1 for 0, so that dividing leaves a zero vector alone."""
    return norms + (norms == 0)


def unit_rows(
    vectors: np.ndarray, norms: np.ndarray | None = None, out: np.ndarray | None = None
) -> np.ndarray:
    """Return the rows (or one vector) at unit length."""
    norms = row_norms(vectors) if norms is None else norms
    return np.divide(vectors, divisors(norms)[..., np.newaxis], out=out)


def scan(vectors: np.ndarray, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's cosine with the unit vector `query`, and each row's length."""
    norms = row_norms(vectors)
    return vectors @ query / divisors(norms), norms

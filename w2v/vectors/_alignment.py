"""Rotating one table of vectors into the space of another (Hamilton et al., 2016)."""

import numpy as np

from w2v.vectors._cosine import unit_rows


def best_rotation(vectors: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return the orthogonal matrix that brings each row's direction nearest to its partner's."""
    from scipy.linalg import orthogonal_procrustes

    size = vectors.shape[1]
    vectors, reference = unit_rows(vectors), unit_rows(reference)
    usable = np.abs(vectors).sum(axis=1) * np.abs(reference).sum(axis=1) > 0
    if usable.sum() < size:
        raise ValueError(
            f"The tables share {usable.sum():,} keys with vectors, and it takes at least {size} to "
            f"fix a rotation in {size} dimensions. Prepare both corpora alike, or lower min_count."
        )
    pair = (rows[usable].astype(np.float64) for rows in (vectors, reference))
    return np.asarray(orthogonal_procrustes(*pair)[0], np.float32)

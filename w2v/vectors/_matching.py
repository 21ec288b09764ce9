"""Matching one set of vectors with another.

`best_rotation` turns a table into the space of another (Hamilton et al., 2016). `movers_distance`
is the Word Mover's Distance between two texts (Kusner et al., 2015), a transport problem.
"""

from contextlib import suppress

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


def movers_distance(
    sources: np.ndarray, supply: np.ndarray, targets: np.ndarray, demand: np.ndarray
) -> float:
    """Return the least mean distance that carries `supply` at `sources` to `demand` at `targets`.

    POT solves it where installed, and SciPy, more slowly, elsewhere.
    """
    from scipy import optimize, sparse
    from scipy.spatial.distance import cdist

    costs = cdist(sources, targets)
    supply, demand = supply / supply.sum(), demand / demand.sum()
    with suppress(ImportError):
        from ot import emd2

        # At its default limit POT gives up on long documents, and returns a wrong distance.
        return float(emd2(supply, demand, costs, numItermax=2**31 - 1))
    sent = sparse.kron(sparse.eye(len(supply)), np.ones((1, len(demand))))
    received = sparse.kron(np.ones((1, len(supply))), sparse.eye(len(demand)))
    flows = sparse.vstack([sent, received])
    result = optimize.linprog(costs.ravel(), A_eq=flows, b_eq=np.concatenate([supply, demand]))
    if not result.success:
        raise RuntimeError(f"the transport problem was not solved: {result.message}")
    return float(result.fun)

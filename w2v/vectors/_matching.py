"""The Word Mover's Distance (Kusner et al., 2015), as a transport problem."""

import numpy as np


def movers_distance(
    sources: np.ndarray, supply: np.ndarray, targets: np.ndarray, demand: np.ndarray
) -> float:
    """Return the least mean distance that carries `supply` at `sources` to `demand` at `targets`.

    POT solves it where installed, and SciPy, more slowly, elsewhere.
    """
    from scipy.spatial.distance import cdist

    costs = cdist(sources, targets)
    supply, demand = supply / supply.sum(), demand / demand.sum()
    try:
        from ot import emd2
    except ImportError:
        return _solve_with_scipy(supply, demand, costs)
    # At its default limit POT gives up on long documents, and returns a wrong distance.
    return float(emd2(supply, demand, costs, numItermax=2**31 - 1))


def _solve_with_scipy(supply: np.ndarray, demand: np.ndarray, costs: np.ndarray) -> float:
    from scipy import sparse
    from scipy.optimize import linprog

    sent = sparse.kron(sparse.eye(len(supply)), np.ones((1, len(demand))))
    received = sparse.kron(np.ones((1, len(supply))), sparse.eye(len(demand)))
    result = linprog(
        costs.ravel(), A_eq=sparse.vstack([sent, received]), b_eq=np.concatenate([supply, demand])
    )
    if not result.success:
        raise RuntimeError(f"the transport problem was not solved: {result.message}")
    return float(result.fun)

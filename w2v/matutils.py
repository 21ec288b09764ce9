"""The few array helpers that embedding pipelines import from gensim's module of this name."""

import sys
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

__all__ = ["argsort", "unitvec", "zeros_aligned"]

_ORDERS = {"l1": 1, "l2": 2, "unique": 0}


def argsort(x: ArrayLike, topn: int | None = None, reverse: bool = False) -> np.ndarray | list[int]:
    """Return the positions of the `topn` smallest of `x` in order, or with `reverse`, largest."""
    values = np.asarray(x)
    if topn is not None and topn <= 0:
        return []
    if reverse:
        values = ~values if values.dtype.kind in "biu" else -values  # Negation would wrap round.
    if topn is None or topn >= values.size or values.ndim != 1:
        return np.argsort(values, kind="stable")[:topn]
    chosen = np.sort(np.argpartition(values, topn)[:topn])
    return chosen[np.argsort(values[chosen], kind="stable")]


def unitvec(vec: Any, norm: str = "l2", return_norm: bool = False) -> Any:
    """Return a vector scaled to length 1. A zero vector comes back unchanged.

    Args:
        vec: An array, a sparse matrix or a list of (id, value) pairs.
        norm: "l2", "l1", or "unique" for the number of values that are not zero.
        return_norm: Return the vector and its former length.

    Raises:
        ValueError: `vec` or `norm` is none of those.

    Examples:
        >>> unitvec(np.array([3, 4])).tolist()
        [0.6, 0.8]
    """
    if norm not in _ORDERS:
        raise ValueError(f"norm must be one of {', '.join(_ORDERS)}, not {norm!r}")
    sparse = sys.modules.get("scipy.sparse")  # Whoever holds a sparse matrix has imported it.
    if sparse is not None and sparse.issparse(vec):
        vec = vec.tocsr()
        values = vec.data
    elif isinstance(vec, np.ndarray):
        values = np.asarray(vec).ravel()
    else:
        vec = list(vec)
        if not all(isinstance(pair, (tuple, list)) and len(pair) == 2 for pair in vec):
            raise ValueError("expected a NumPy array, a sparse matrix or (id, value) pairs")
        values = np.array([value for _, value in vec])
    precise = values.astype(np.float64, copy=False)
    length = float(np.linalg.norm(precise, _ORDERS[norm])) if values.size else 0.0
    if not length:
        length = 1.0
    elif isinstance(vec, list):
        vec = [(index, value / length) for index, value in vec]
    else:
        vec = vec / length
    return (vec, length) if return_norm else vec


def zeros_aligned(
    shape: int | Sequence[int], dtype: DTypeLike, order: Literal["C", "F"] = "C", align: int = 128
) -> np.ndarray:
    """Return `numpy.zeros(shape, dtype, order)`, at an address that `align` divides."""
    size = int(np.prod(shape, dtype=np.int64)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + align, np.uint8)
    start = -memory.ctypes.data % align
    return memory[start : start + size].view(dtype).reshape(shape, order=order)

import numpy as np
from numpy.typing import NDArray

def empty_heaps(count: int, kept: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
def scan(
    vectors: NDArray[np.float32],
    query: NDArray[np.float32],
    chosen: NDArray[np.int64] | None,
    start: int,
    stop: int,
    cosines: NDArray[np.float32] | None,
    norms: NDArray[np.float32] | None,
    best: NDArray[np.float64],
    positions: NDArray[np.int64],
) -> None: ...
def keep_best(
    scores: NDArray[np.floating],
    start: int,
    best: NDArray[np.float64],
    positions: NDArray[np.int64],
) -> None: ...
def keep_best_analogies(
    terms: NDArray[np.float32],
    questions: NDArray[np.int64],
    multiply: bool,
    first: int,
    best: NDArray[np.float64],
    positions: NDArray[np.int64],
) -> None: ...

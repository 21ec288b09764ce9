import numpy as np
from numpy.typing import NDArray

from w2v.corpus._graphs.graph import Graph

def edge_filter(starts: NDArray[np.int64], targets: NDArray[np.int32]) -> NDArray[np.uint8]: ...
def weight_tables(
    starts: NDArray[np.int64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.uint64]]: ...

class Walker:
    def __init__(self, graph: Graph, paths: NDArray[np.int32], p: float, q: float) -> None: ...
    def walk(
        self, origins: NDArray[np.int64], key: int, first: int
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...

import numpy as np
from numpy.typing import NDArray

def sorted_events(
    groups: NDArray[np.int32],
    group_order: NDArray[np.int64],
    times: NDArray[np.int64],
    items: NDArray[np.int32],
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]: ...

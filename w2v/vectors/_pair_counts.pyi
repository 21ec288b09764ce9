import numpy as np
from numpy.typing import NDArray

def count_near(
    items: NDArray[np.int32],
    offsets: NDArray[np.int64],
    size: int,
    after: NDArray[np.float32],
    before: NDArray[np.float32],
    most: int,
) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int64], NDArray[np.float32], int]: ...

import numpy as np
from numpy.typing import NDArray

def gather(
    data: NDArray[np.uint8], starts: NDArray[np.int64], offsets: NDArray[np.int64]
) -> NDArray[np.uint8]: ...
def plain_numbers(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.float64]: ...

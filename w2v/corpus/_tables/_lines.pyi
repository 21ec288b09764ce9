import numpy as np
from numpy.typing import NDArray

def as_lines(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> bytes: ...

import numpy as np
from numpy.typing import NDArray

def shuffle_rows(ids: NDArray[np.int32], offsets: NDArray[np.int64], key: int) -> None: ...

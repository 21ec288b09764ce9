from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

def split_edges(
    data: bytes,
    delimiter: int,
    fields: int,
    parse: Callable[[int, bytes], tuple[bytes, bytes, float] | None],
) -> tuple[NDArray[np.uint8], NDArray[np.int64], NDArray[np.float64]]: ...

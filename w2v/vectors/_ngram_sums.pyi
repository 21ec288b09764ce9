import numpy as np

class InitialRows:
    def __init__(self, generator: np.random.PCG64) -> None: ...

def add_rows(
    out: np.ndarray,
    offsets: np.ndarray,
    buckets: np.ndarray,
    positions: np.ndarray,
    stored: np.ndarray,
    initial: InitialRows | None,
) -> None: ...

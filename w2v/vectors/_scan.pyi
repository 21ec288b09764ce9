import numpy as np

class Scan:
    best: np.ndarray
    best_places: np.ndarray
    def __init__(
        self,
        vectors: np.ndarray,
        query: np.ndarray,
        chosen: np.ndarray | None,
        seats: int,
        kept: int,
        cosines: np.ndarray | None,
        norms: np.ndarray | None,
    ) -> None: ...
    def work(self, wait: bool = False) -> None: ...

def keep_best(
    scores: np.ndarray, first_row: int, best: np.ndarray, best_rows: np.ndarray
) -> None: ...
def keep_best_analogies(
    terms: np.ndarray,
    questions: np.ndarray,
    multiply: bool,
    first_row: int,
    best: np.ndarray,
    best_rows: np.ndarray,
) -> None: ...

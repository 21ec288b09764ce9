import numpy as np

def cosines(vectors: np.ndarray, query: np.ndarray, out: np.ndarray, norms: np.ndarray) -> None: ...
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

import numpy as np
from numpy.typing import NDArray

from w2v.corpus._job import Job

class Coverage:
    alone: NDArray[np.bool_]
    with_words: NDArray[np.bool_]
    most_known: int
    def __init__(self, words: int, documents: int) -> None: ...
    def note(self, job: Job) -> None: ...

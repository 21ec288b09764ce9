from array import array
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from w2v.corpus._job import Job

MOST_SHARING_INPUTS: int
SAMPLE_COUNT: int
WATCHED_ROW_COUNT: int

class Combine(IntEnum):
    EACH = 0
    MEAN = 1
    SUM = 2
    CONCATENATE = 3

def kernel_names() -> list[str]: ...
def scan_address() -> int: ...
def kernel_name() -> str: ...
def use_kernel(name: str) -> None: ...
def spin(rounds: int) -> float: ...
def linger(flag: array[int], seconds: float) -> None: ...

class Tables:
    def __init__(
        self,
        keep: NDArray[np.uint32],
        noise: ArrayLike | None = None,
        path_offsets: NDArray[np.int64] | None = None,
        path_steps: NDArray[np.uint32] | None = None,
    ) -> None: ...

class Rows:
    def __init__(
        self,
        weights: NDArray[np.float32],
        locks: NDArray[np.float32] | None = None,
        plan: Any = None,  # a `training.network.RowPlan`
        frozen: bool = False,
        bags: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32], Rows] | None = None,
    ) -> None: ...

class Replicas:
    def __init__(self, base: NDArray[np.float32], views: list[Rows]) -> None: ...
    @property
    def size(self) -> int: ...
    @property
    def uses(self) -> NDArray[np.float32]: ...
    def count(self, thread: int, threads: int) -> None: ...
    def due(self, thread: int, threads: int, every_row: bool) -> NDArray[np.int64]: ...
    def merge(self, rows: NDArray[np.int64], worker: Worker) -> None: ...
    def collect(
        self,
        rows: NDArray[np.int64],
        worker: Worker,
        changes: NDArray[np.float32],
        sizes: NDArray[np.float32],
    ) -> None: ...
    def apply(
        self, rows: NDArray[np.int64], steps: NDArray[np.int16], sizes: NDArray[np.float32]
    ) -> None: ...
    def end_round(self, forget: bool) -> float: ...

def to_steps(
    changes: NDArray[np.float32], sizes: NDArray[np.float32], steps: NDArray[np.int16]
) -> None: ...
def merge_interval(longest: float, progress: float, shortening: float) -> int: ...
def next_shortening(shortening: float, cosine: float) -> float: ...

class Worker:
    samples: NDArray[np.float32]
    def __init__(
        self,
        tables: Tables,
        words: Rows,
        documents: Rows | None,
        nodes: Rows | None,
        targets: Rows | None,
        *,
        combine: Combine,
        window: int,
        shrink_windows: bool,
        negative: int,
        group: int,
        lanes: int,
        reuse: int,
        spacing: int,
        way: float,
        exact_loss: bool,
        tag_slots: int,
        padding: int,
    ) -> None: ...
    @property
    def trained(self) -> int: ...
    @property
    def trained_pairs(self) -> int: ...
    @property
    def idle(self) -> bool: ...
    @property
    def totals(self) -> tuple[float, int]: ...
    @property
    def words_left(self) -> int: ...
    @property
    def sampled(self) -> int: ...
    @property
    def shortening(self) -> float: ...
    def count_uses(self, pairs_per_word: float) -> None: ...
    def merge_by_itself(
        self, longest_interval: float, progress: float, progress_per_word: float
    ) -> None: ...
    def begin_round(self, words: int) -> None: ...
    def merge(self) -> None: ...
    def load(self, job: Job, key: int, rate: float, final_rate: float, words: int = 0) -> None: ...
    def infer(
        self,
        ids: NDArray[np.int32],
        offsets: NDArray[np.int64],
        seed: int,
        epochs: int,
        rate: float,
        final_rate: float,
    ) -> int: ...

def advance(workers: list[Worker], words: int, turns: int = 1) -> None: ...

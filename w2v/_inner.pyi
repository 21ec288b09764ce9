from array import array
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from w2v.corpus.job import Job

MOST_SHARING_INPUTS: int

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
        hot: tuple[int, NDArray[np.int32], NDArray[np.float32]] | None = None,
        frozen: bool = False,
        bags: tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float32], Rows] | None = None,
        held: range = ...,
    ) -> None: ...

class Replicas:
    def __init__(
        self, base: NDArray[np.float32], copies: Sequence[NDArray[np.float32]]
    ) -> None: ...
    def merge(self, rows: NDArray[np.int64], weights: NDArray[np.float32]) -> None: ...
    def collect(
        self, rows: NDArray[np.int64], weights: NDArray[np.float32], changes: NDArray[np.float32]
    ) -> None: ...
    def apply(self, rows: NDArray[np.int64], changes: NDArray[np.float32]) -> None: ...

def words_left(worker: Worker) -> int: ...

class Tally:
    def __init__(self, size: int, of_tags: bool) -> None: ...
    def count(
        self, workers: list[Worker], words: int, shard: int, stride: int
    ) -> NDArray[np.int32]: ...
    def strain(self, uses: NDArray[np.int32], tolerances: NDArray[np.float32]) -> float: ...

class Ledger:
    def __init__(
        self,
        limits: NDArray[np.float64],
        steady: NDArray[np.float64],
        shards: int,
        work: float,
        overshoot: float,
        bags: tuple[NDArray[np.int64], NDArray[np.int32]] | None = None,
    ) -> None: ...
    def settle(
        self, uses: NDArray[np.int32], watched: NDArray[np.int64], clock: float
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...
    def settle_all(self, clock: float) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...

class Worker:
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
    def merge_hot_rows(self) -> None: ...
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

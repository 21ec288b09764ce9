"""The plain data that formats read and write, and the checks that they share."""

import logging
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

logger = logging.getLogger(__name__)

_Key = TypeVar("_Key", bound=Hashable)
_BLOCK_BYTES = 1 << 20


class ReadOptions(NamedTuple):
    """The arguments of `w2v.load`. Each reader uses those that apply to its format."""

    mmap: str | None
    limit: int | None
    encoding: str
    errors: str
    allow_pickle: bool


class Vectors(NamedTuple):
    """A key for each row of a matrix. The keys from a reader may repeat."""

    keys: Sequence[Hashable]
    matrix: np.ndarray
    counts: np.ndarray | None = None

    def check_finite(self, place: str) -> None:
        """Raise ValueError, naming `place` and the row, if a value is NaN or infinite."""
        if self.matrix.size and not np.isfinite([self.matrix.min(), self.matrix.max()]).all():
            row = int(np.argmin(np.isfinite(self.matrix).all(axis=1)))
            key = self.keys[row]
            raise ValueError(f"{place}: row {row + 1}, of {key!r:.60}, holds NaN or infinity.")


def index_keys(
    name: str, keys: Sequence[_Key], matrix: np.ndarray, counts: np.ndarray | None = None
) -> tuple[dict[_Key, int], np.ndarray, np.ndarray | None]:
    """Return the row of each key, the matrix and the counts, less a repeated key's later rows.

    The matrix is changed in place, since there may be no memory for a copy.
    """
    index = dict(zip(keys, range(len(keys)), strict=True))
    if len(index) == len(keys):
        return index, matrix, counts

    first: dict[_Key, int] = {}
    repeats = [row for row, key in enumerate(keys) if first.setdefault(key, row) != row]
    message = "%s: dropped %d rows with a duplicate key. The first is row %d, %.60r"
    logger.warning(message, name, len(repeats), repeats[0] + 1, keys[repeats[0]])
    kept = list(first.values())
    step = max(1, _BLOCK_BYTES // matrix[0].nbytes)
    for start in range(repeats[0], len(kept), step):
        rows = kept[start : start + step]
        matrix[start : start + len(rows)] = matrix[rows]
    index = dict(zip(first, range(len(kept)), strict=True))
    return index, matrix[: len(kept)], None if counts is None else counts[kept]

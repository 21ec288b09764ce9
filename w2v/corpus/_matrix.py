"""An integer array with a text a row, such as random walks, which is encoded natively."""

from collections.abc import Hashable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from w2v._io.spill import ArrayStore
from w2v._vocab._word_table import WordTable
from w2v.corpus import _blocks as blocks
from w2v.corpus._objects import SequenceSource
from w2v.corpus._padding import drop_padding
from w2v.corpus._reading import Progress, Reading, read_natively


def is_integer_matrix(items: object) -> bool:
    """Tell whether `MatrixSource` can read this."""
    if not isinstance(items, np.ndarray) or items.ndim != 2 or not items.size:
        return False
    if hasattr(items, "mask"):  # The texts of a masked array differ in length.
        return False
    return items.dtype.kind in "iu" and (items.dtype != np.uint64 or items.max() < 1 << 63)


class MatrixSource(SequenceSource):
    """A matrix whose integers are keys like any others, and not rows of the vocabulary."""

    def read(
        self,
        key_to_index: Mapping[Hashable, int] | None,
        workers: int,
        store: ArrayStore | None,
        progress: Progress | None = None,
    ) -> Reading:
        matrix = np.asarray(self.items)
        may_be_padded = key_to_index is None and matrix.min(initial=0) == -1
        if key_to_index is not None and matrix.size < len(key_to_index):
            key_to_index = None  # A table of the whole vocabulary would take longer than the text.
        step = max(4 * blocks.BLOCK_TOKENS // matrix.shape[1], 1)
        tasks = (matrix[row : row + step] for row in range(0, len(matrix), step))
        reading = read_natively(tasks, _encode_rows, None, key_to_index, workers, store, progress)
        if may_be_padded:
            drop_padding(reading.counts, {})
        return reading


def _encode_rows(table: WordTable, task: int, rows: NDArray) -> Iterator[blocks.Block]:
    ids = table.encode_integers(np.require(rows, np.int64, ["C", "A"]).ravel(), task)
    yield blocks.Block(ids, np.arange(0, rows.size, rows.shape[1], dtype=np.int64))

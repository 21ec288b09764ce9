"""Shuffling the tokens within each text, for baskets, whose items have no order."""

import copy
import threading

import numpy as np
from numpy.typing import NDArray

from w2v.corpus._blocks import Block
from w2v.corpus._shuffle import shuffle_rows


def shuffled(blocks: list[Block], key: int) -> list[Block]:
    """Return the blocks with each text shuffled, by whichever worker slices their ids."""
    copies = list(map(copy.copy, blocks))
    for block, original in zip(copies, blocks, strict=True):
        block.ids = _Shuffled(original, key)
    return copies


class _Shuffled:
    """The ids of a block, which are shuffled as they are sliced.

    The draws are addressed by position, so two jobs that share a basket see the same order.
    """

    def __init__(self, block: Block, key: int) -> None:
        self._block, self._key, self._lock = block, key, threading.Lock()
        self._whole: NDArray[np.int32] | None = None

    def __getitem__(self, span: slice) -> NDArray[np.int32]:
        start, stop, _ = span.indices(self._block.size)
        offsets = np.concatenate([[0], self._block.starts[:], [self._block.size]], dtype=np.int64)
        edges = offsets[offsets.searchsorted(start, "right") - 1 : offsets.searchsorted(stop) + 1]
        if edges[-1] - edges[0] < 8 * (stop - start) + 10_000:
            return self._shuffle(edges)[start - edges[0] : stop - edges[0]]
        with self._lock:  # Many jobs share this basket, so it is shuffled once and kept.
            if self._whole is None:
                self._whole = self._shuffle(offsets)
        return self._whole[start:stop]

    def _shuffle(self, edges: NDArray[np.int64]) -> NDArray[np.int32]:
        block, first = self._block, int(edges[0])
        ids = block.ids[first : int(edges[-1])].copy()
        shuffle_rows(ids, edges - first, (self._key + block.position + first) % 2**64)
        return ids

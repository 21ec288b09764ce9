"""A vocabulary as the kernels read it."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from w2v import _inner


class VocabTables:
    """What training needs to know about a vocabulary. Costly to make, so models keep it."""

    def __init__(
        self,
        counts: NDArray[np.integer],
        keep: NDArray[np.uint32],
        noise: NDArray[np.float64] | None,
        paths: tuple[NDArray[np.int64], NDArray[np.uint32]] | None,
    ) -> None:
        self.counts, self.keep, self.noise, self.paths = counts, keep, noise, paths
        self.native = _inner.Tables(keep, noise, *(paths or ()))

    @cached_property
    def word_rates(self) -> NDArray[np.float64]:
        """How often each word is trained, for each raw token of the corpus."""
        return self.counts * (self.keep / 2**32) / max(1, self.counts.sum())

    @cached_property
    def node_rates(self) -> NDArray[np.float64]:
        """How often each Huffman node is passed, for each raw token of the corpus."""
        assert self.paths is not None
        offsets, steps = self.paths
        passes = self.word_rates.repeat(np.diff(offsets))
        return np.asarray(np.bincount(steps // 2, passes, len(self.keep)), np.float64)

    @cached_property
    def mean_depth(self) -> float:
        """The length of a trained word's Huffman path, on average."""
        kept = self.word_rates.sum()
        return float(self.node_rates.sum() / kept) if self.paths and kept else 0.0

"""A vocabulary as the kernels read it."""

import operator
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._vocab.huffman import Paths


class VocabTables:
    """What training needs to know about a vocabulary. It is costly to make, so models keep it.

    Attributes:
        counts: How often each word is in the corpus.
        keep: Each word's chance to survive subsampling, as a fraction of 2**32.
        noise: Each word's weight as a negative sample, or None.
        paths: The offsets and the steps of the Huffman paths, or None.
        native: The same tables, as workers read them.
    """

    def __init__(
        self,
        counts: NDArray[np.integer],
        keep: NDArray[np.uint32],
        noise: NDArray[np.float64] | None,
        paths: tuple[NDArray[np.int64], NDArray[np.uint32]] | None,
    ) -> None:
        self.counts, self.keep, self.noise, self.paths = counts, keep, noise, paths
        self.native = _inner.Tables(keep, noise, *(paths or ()))
        self._noise_gradients: dict[int, float] = {}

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

    def noise_gradient(self, negative: int) -> float:
        """Return the mean gradient of a word that is drawn as a negative, in a trained model.

        The gradient is the chance that a pair with the word is real and not noise. That is high for
        a frequent word that is seldom drawn.
        """
        assert self.noise is not None
        if negative not in self._noise_gradients:
            real = self.word_rates / max(self.word_rates.sum(), 1e-30)
            real_or_noise = real + self.noise * (negative / self.noise.sum())
            gradient = float((real**2 / real_or_noise.clip(1e-30)).sum())
            self._noise_gradients[negative] = max(1e-3, gradient)
        return self._noise_gradients[negative]


class TablesCache:
    """Keeps a vocabulary's tables until one of the arrays that they are made from is replaced."""

    # The tables and their sources are one value, so that another thread never sees half an update.
    _entry: tuple[VocabTables, tuple[np.ndarray, ...], np.ndarray] | None = None

    def get(
        self, columns: Mapping[str, np.ndarray], cum_table: np.ndarray | None, hs: bool
    ) -> VocabTables:
        """Return the tables for these attributes of the words. `cum_table` weighs the noise."""
        counts, keep = columns["count"], columns["sample_int"]
        tree = (columns["point"], columns["code"]) if hs else ()
        sources = counts, keep, *tree
        cumulative = np.empty(0) if cum_table is None else cum_table
        if entry := self._entry:
            tables, old_sources, old_cumulative = entry
            same = len(sources) == len(old_sources) and all(map(operator.is_, sources, old_sources))
            # The workers read `keep` itself, but they would miss an edit within `cum_table`.
            if same and np.array_equal(cumulative, old_cumulative):
                return tables
        paths = Paths.join(*tree) if tree else None
        tables = VocabTables(
            counts,
            np.ascontiguousarray(keep, np.uint32),
            noise=None if cum_table is None else np.diff(cum_table.astype(np.float64), prepend=0),
            paths=None if paths is None else (paths.offsets, paths.steps),
        )
        self._entry = tables, sources, cumulative.copy()
        return tables

"""A vocabulary as the kernels read it."""

import operator
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._vocab.huffman import Paths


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
        self._pushes: dict[int, float] = {}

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

    def push(self, negative: int) -> float:
        """The gradient of a trained word when it is drawn as a negative, on average.

        That is the chance that a pair with it is true, which is high where it is seldom drawn.
        """
        assert self.noise is not None
        if negative not in self._pushes:
            shares = self.word_rates / max(self.word_rates.sum(), 1e-30)
            pairs = shares + self.noise * (negative / self.noise.sum())
            self._pushes[negative] = max(1e-3, float((shares**2 / pairs.clip(1e-30)).sum()))
        return self._pushes[negative]


class TablesCache:
    """Keeps a vocabulary's tables until one of the arrays that they are made from is replaced."""

    _sources: tuple[np.ndarray | None, ...] = ()
    _cum_table: np.ndarray | None = None

    def get(
        self, columns: Mapping[str, np.ndarray], cum_table: np.ndarray | None, hs: bool
    ) -> VocabTables:
        """Return the tables for these attributes of the words. `cum_table` weighs the noise."""
        counts, keep = columns["count"], columns["sample_int"]
        tree = (columns["point"], columns["code"]) if hs else ()
        sources = counts, keep, *tree
        same = len(sources) == len(self._sources) and all(map(operator.is_, sources, self._sources))
        # The kernels read `keep` itself, but would miss an edit within `cum_table`.
        if not (same and np.array_equal(cum_table, self._cum_table)):  # type: ignore[arg-type]
            paths = Paths.join(*tree) if tree else None
            self._tables = VocabTables(
                counts,
                np.ascontiguousarray(keep, np.uint32),
                None if cum_table is None else np.diff(cum_table.astype(np.float64), prepend=0),
                None if paths is None else (paths.offsets, paths.steps),
            )
            self._sources = sources
            self._cum_table = None if cum_table is None else cum_table.copy()
        return self._tables

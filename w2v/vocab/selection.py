"""Which words are kept, in what order, and how often they are sampled: gensim's rules."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

TrimRule = Callable[[Any, int, int], Any]
_DISCARD, _KEEP = 1, 2


class Counted(Protocol):
    """Distinct words and their counts, in the order first seen."""

    counts: NDArray[np.int64]

    def words(self, indices: Any = None) -> list[Any]:
        """Return the words at these indices, or all of them."""


class CountedMapping:
    """Counts that the user holds in a dictionary."""

    def __init__(self, counts: Mapping[Hashable, int]) -> None:
        self._words = list(counts)
        self.counts = np.fromiter(counts.values(), np.int64, len(counts))
        if self.counts.min(initial=0) < 0:
            raise ValueError(f"The count of {self._words[self.counts.argmin()]!r} is negative.")

    def words(self, indices: Sequence[int] | None = None) -> list[Any]:
        """Return the words at these indices, or all of them."""
        return list(self._words) if indices is None else [self._words[i] for i in indices]


def least_count(counts: NDArray[np.int64], min_count: int, most_words: int | None) -> int:
    """The count that a word needs if there is room for `most_words`. Ties at the edge all go."""
    if most_words is None:
        return min_count
    if most_words >= len(counts):
        return max(min_count, 1)
    return max(min_count, 1 - int(np.partition(-counts, most_words)[most_words]))


def retained(counted: Counted, min_count: int, trim_rule: TrimRule | None) -> NDArray[np.intp]:
    """The indices of the words that stay."""
    stays = counted.counts >= min_count
    if trim_rule is not None:
        for index, pair in enumerate(zip(counted.words(), counted.counts.tolist(), strict=True)):
            verdict = trim_rule(*pair, min_count)
            if verdict in (_DISCARD, _KEEP):
                stays[index] = verdict == _KEEP
    return np.flatnonzero(stays)


def frequency_order(counts: NDArray[np.int64]) -> NDArray[np.intp]:
    """Indices by falling count. Among equals, the word first seen later comes first."""
    return np.argsort(counts, kind="stable")[::-1]


def survival(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    """The chance that subsampling keeps a token of each word."""
    if sample >= 1:
        threshold: float = int(sample * (3 + math.sqrt(5)) / 2)
    else:
        threshold = (sample or 1) * int(counts.sum())
    if threshold == 0:
        return np.ones(len(counts))
    seen = np.maximum(counts, 1e-9)
    return np.minimum(1, (np.sqrt(seen / threshold) + 1) * (threshold / seen))


def cumulative_noise(counts: NDArray[np.int64], exponent: float, end: int) -> NDArray[np.uint32]:
    """The running sum of the weights by which negatives are drawn, scaled to finish at `end`."""
    with np.errstate(divide="ignore", over="ignore"):
        weights = counts.astype(np.float64) ** exponent
    weights[(counts == 0) & (exponent < 0)] = 0
    running = weights.cumsum()
    if len(running) and not 0 < running[-1] < np.inf:
        raise ValueError(
            f"The word counts and ns_exponent={exponent} leave no distribution to draw negatives "
            f"from. Counts must be positive, and the exponent is usually between -1 and 1."
        )
    return np.round(running / running[-1:] * end).astype(np.uint32)

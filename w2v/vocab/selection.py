"""Which of the counted words are kept: gensim's rules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from w2v.corpus.counts import RULE_DISCARD, RULE_KEEP, Counts, TrimRule
from w2v.vocab.sampling import ALWAYS, survival


@dataclass(frozen=True)
class Selection:
    """The words that stay."""

    counted: Counts
    kept: NDArray[np.intp]
    """Their places in `counted`."""
    least_count: int
    survival: NDArray[np.float64]
    """The chance that subsampling keeps a token of each."""

    @property
    def counts(self) -> NDArray[np.int64]:
        """How often each came."""
        return self.counted.counts[self.kept]

    @property
    def thresholds(self) -> NDArray[np.uint32]:
        """The `sample_int` of each."""
        return (self.survival * int(ALWAYS)).astype(np.uint32)

    def report(self) -> dict[str, int]:
        """Say how much of the corpus stays, under gensim's names."""
        return {
            "drop_unique": len(self.counted.counts) - len(self.kept),
            "retain_total": int(self.counts.sum()),
            "downsample_unique": int((self.survival < 1).sum()),
            "downsample_total": int((self.survival * self.counts).sum()),
            "num_retained_words": len(self.kept),
        }

    def summary(self) -> list[str]:
        """Say the same in words."""
        every, report = self.counted.counts, self.report()
        return [
            f"a count of at least {self.least_count} keeps {len(self.kept)} of {len(every)} words",
            f"they are {report['retain_total']} of {every.sum()} tokens",
            f"subsampling leaves about {report['downsample_total']} of them",
        ]


def select(
    counted: Counts, min_count: int, most: int | None, trim_rule: TrimRule | None, sample: float
) -> Selection:
    """Keep the `most` commonest words that reach `min_count`, unless `trim_rule` overrules."""
    counts, least = counted.counts, _least_count(counted.counts, min_count, most)
    stays = counts >= least
    if trim_rule is not None:
        for index, pair in enumerate(zip(counted.words(), counts.tolist(), strict=True)):
            verdict = trim_rule(*pair, least)
            if verdict in (RULE_DISCARD, RULE_KEEP):
                stays[index] = verdict == RULE_KEEP
    return Selection(counted, np.flatnonzero(stays), least, survival(counts[stays], sample))


def _least_count(counts: NDArray[np.int64], min_count: int, most: int | None) -> int:
    """The count that a word needs if there is room for `most`. Ties at the edge all go."""
    if most is None:
        return min_count
    if int(most) >= len(counts):
        return max(min_count, 1)
    return max(min_count, 1 - int(np.partition(-counts, int(most))[int(most)]))

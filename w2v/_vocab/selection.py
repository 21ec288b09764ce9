"""Which of the counted words are kept: gensim's rules."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from w2v._system.messages import Message
from w2v._vocab.counts import RULE_DISCARD, RULE_KEEP, Counts, TrimRule
from w2v._vocab.sampling import ALWAYS, survival

# This matches more kana and Han, or more Thai, Lao, Burmese or Khmer, than one word has.
_UNSPACED = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff]{6}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{15}"
)
_SAMPLED_WORDS = 200


@dataclass(frozen=True)
class Selection:
    """The words that stay."""

    counted: Counts
    kept: NDArray[np.intp]
    """The index of each kept word in `counted`."""
    least_count: int
    survival: NDArray[np.float64]
    """The chance that subsampling keeps a token of each kept word."""

    @property
    def counts(self) -> NDArray[np.int64]:
        """The count of each kept word."""
        return self.counted.counts[self.kept]

    @property
    def thresholds(self) -> NDArray[np.uint32]:
        """The `sample_int` of each kept word."""
        return (self.survival * int(ALWAYS)).astype(np.uint32)

    def check_segmented(self) -> None:
        """Raise an error if most of the corpus was dropped because its tokens are whole clauses."""
        every = self.counted.counts
        if 2 * self.counts.sum() >= every.sum():
            return
        dropped = np.delete(np.arange(len(every)), self.kept)
        sample = self.counted.words(dropped[:: 1 + len(dropped) // _SAMPLED_WORDS])
        clauses = [word for word in sample if isinstance(word, str) and _UNSPACED.search(word)]
        if 2 * len(clauses) > len(sample):
            cause = (
                f"The text has no spaces between its words, so most tokens are whole clauses that "
                f"are too rare to keep, such as {clauses[0]!r:.40}."
            )
            otherwise = "If they are names, pass {min_count=1}."
            raise ValueError(
                Message(
                    cause,
                    f"Pass a segmenter, such as jieba.lcut, as {{tokenize}}. {otherwise}",
                    shell=f"Run it through a segmenter, such as jieba or MeCab. {otherwise}",
                )
            )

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
        """Say how much of the corpus stays, as lines for the log."""
        every, report = self.counted.counts, self.report()
        return [
            f"a count of at least {self.least_count} keeps {len(self.kept)} of {len(every)} words",
            f"they are {report['retain_total']} of {every.sum()} tokens",
            f"subsampling leaves about {report['downsample_total']} of them",
        ]


def check_not_sentences(counted: Counts) -> None:
    """Refuse documents of one token each, if those tokens are whole texts."""
    sample = counted.words(range(min(len(counted.counts), _SAMPLED_WORDS)))
    strings = [word for word in sample if isinstance(word, str)]
    texts = [word for word in strings if " " in word or _UNSPACED.search(word)]
    if 2 * len(texts) > len(sample):
        cause = f"Each document is a single token, such as {texts[0]!r:.40}."
        raise ValueError(Message(cause, "Split each into words, with a segmenter if need be."))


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
    """Return the count that a word needs if there is room for `most`. Ties are all dropped."""
    if most is None:
        return min_count
    if int(most) >= len(counts):
        return max(min_count, 1)
    return max(min_count, 1 - int(np.partition(-counts, int(most))[int(most)]))

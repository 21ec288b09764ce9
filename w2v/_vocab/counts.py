"""What a vocabulary pass finds."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from w2v._system.cluster import Cluster
from w2v._vocab.seen_words import SeenWords
from w2v._vocab.tags import TagSummary, no_counts

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
TrimRule = Callable[[Any, int, int], Any]
"""Given a word, its count and `min_count`, says to leave it to that, drop it or keep it."""


@dataclass
class Counts:
    """Distinct words and their counts. A word becomes a Python object only when asked for."""

    seen: SeenWords
    total_words: int = 0
    text_count: int = 0
    """The texts, as gensim's `corpus_count` has them."""
    counts: NDArray[np.int64] = field(default_factory=no_counts)
    """How often each word came, in first-seen order."""
    order: NDArray[np.int64] | None = None
    """The id in `seen` of each word in `counts`, unless it is its place there."""
    tags: TagSummary | None = None
    digests: list[int] = field(default_factory=list)
    """Those of the pass, as `reading.batches` gives them, if it was over Python objects."""

    @classmethod
    def of(cls, mapping: Mapping[Any, int], total_words: int = 0, text_count: int = 0) -> "Counts":
        """Take the counts from a dictionary."""
        words, counts = list(mapping), np.fromiter(mapping.values(), np.int64, len(mapping))
        if counts.min(initial=0) < 0:
            raise ValueError(f"The count of {words[counts.argmin()]!r} is negative.")
        return cls(SeenWords(words), total_words, text_count, counts)

    def words(self, places: ArrayLike | None = None) -> list[Any]:
        """Return the words at these places in `counts`, or all of them."""
        ids = np.asarray(np.arange(len(self.counts)) if places is None else places, np.int64)
        return self.seen.pick(ids if self.order is None else self.order[ids])

    def as_mapping(self) -> dict[Any, int]:
        """Return each word's count."""
        return defaultdict(int, zip(self.words(), self.counts.tolist(), strict=True))

    def over_ranks(self, cluster: Cluster, numbered: bool) -> "Counts":
        """Add up the ranks' counts. In rank order, words stay in first-seen order."""
        summed: Counter[Any] = Counter()
        for words, counts in cluster.gather((self.words(), self.counts)) or ():
            summed.update(dict(zip(words, counts.tolist(), strict=True)))
        size = [sum(cluster.allgather(n)) for n in (self.total_words, self.text_count)]
        total = cluster.broadcast(Counts.of(summed, *size))
        if self.tags is not None and numbered:
            total.tags = TagSummary.of_lines(total.text_count)
        elif self.tags is not None:
            total.tags = TagSummary.joined(cluster.allgather(self.tags))
        return total


class PruningCounter:
    """Counts as gensim does: after each text that leaves too many words, the rarest go."""

    def __init__(self, most: int, trim_rule: TrimRule | None) -> None:
        self.counts: Counter[Any] = Counter()
        self._most, self._trim_rule, self._floor = most, trim_rule, 1

    def add(self, tokens: tuple) -> None:
        """Count one text."""
        self.counts.update(tokens)
        if len(self.counts) > self._most:
            for word in [word for word, n in self.counts.items() if self._is_dropped(word, n)]:
                del self.counts[word]
            self._floor += 1

    def _is_dropped(self, word: Any, count: int) -> bool:
        verdict = self._trim_rule(word, count, self._floor) if self._trim_rule else RULE_DEFAULT
        return verdict == RULE_DISCARD or (verdict != RULE_KEEP and count < self._floor)

"""What a vocabulary pass finds: the words that provisional ids stand for, and their counts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from w2v._io.decoding import to_utf8
from w2v._system.cluster import Cluster
from w2v._system.threads import run_threads
from w2v._vocab._encoder import encode_tokens
from w2v._vocab._word_table import WordTable, translate
from w2v._vocab.tags import TagSummary, no_counts

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
TrimRule = Callable[[Any, int, int], int | None]
"""A function of a word, its count and `min_count` that returns one of the three rules."""


def frozen_table(
    key_to_index: Mapping[Hashable, int], integers: bool = False
) -> tuple[WordTable, NDArray[np.int32]]:
    """Return a table of the keys that text (or integers) could match, and the row of each id."""
    table = WordTable(integers)
    if integers:
        ids = table.freeze([np.int64(x).tobytes() if _is_int64(x) else b"" for x in key_to_index])
    else:
        ids = table.freeze([to_utf8(x) if isinstance(x, str) else b"" for x in key_to_index])
    rows = np.empty(len(table), np.int32)
    rows[ids[ids >= 0]] = np.fromiter(key_to_index.values(), np.int32, len(ids))[ids >= 0]
    return table, rows


def _is_int64(key: Any) -> TypeGuard[int]:
    is_number = isinstance(key, (int, Real))
    return is_number and -(1 << 63) <= key < 1 << 63 and key == int(key)


@dataclass
class SeenWords:
    """A list of words, or a sealed native table of them."""

    words: list[Hashable] | WordTable
    merged_ids: list[NDArray[np.int32]] | None = None
    """For each thread's table, where its words are in `words`. None if there was only one."""

    def rows(self, key_to_index: Mapping[Hashable, int]) -> list[NDArray[np.int32]]:
        """Return, for each thread's table, the vocabulary row of each id, or -1."""
        if isinstance(self.words, list) or 2 * len(self.words) < len(key_to_index):
            words = self.pick(np.arange(len(self.words), dtype=np.int64))
            rows = encode_tokens(words, key_to_index)
        else:
            table, row_of_id = frozen_table(key_to_index, self.words.integers)
            rows = translate(table.look_up(self.words), row_of_id)
        return [translate(ids, rows) for ids in self.merged_ids] if self.merged_ids else [rows]

    def pick(self, ids: NDArray[np.int64]) -> list[Hashable]:
        """Return the words that have these ids."""
        if isinstance(self.words, list):
            return [self.words[i] for i in ids.tolist()]
        return self.words.words(ids)


def merge_tables(tables: list[WordTable]) -> list[NDArray[np.int32]]:
    """Merge the tables into the first, in parallel, and return the new ids of each one's words."""
    merged_ids = [np.arange(len(table), dtype=np.int32) for table in tables]
    step = 1

    def merge_pair(pair: int) -> None:
        left = 2 * step * pair
        moved = tables[left].absorb(tables[left + step])
        tables[left + step].seal()
        for index in range(left + step, min(left + 2 * step, len(tables))):
            merged_ids[index] = translate(merged_ids[index], moved)

    while step < len(tables):
        run_threads(len(range(step, len(tables), 2 * step)), merge_pair)
        step *= 2
    return merged_ids


@dataclass
class Counts:
    """Distinct words and their counts. A word becomes a Python object only when asked for."""

    seen: SeenWords
    total_words: int = 0
    text_count: int = 0
    """The number of texts, as gensim's `corpus_count` counts them."""
    counts: NDArray[np.int64] = field(default_factory=no_counts)
    """How often each word came, in first-seen order."""
    order: NDArray[np.int64] | None = None
    """The id in `seen` of each word in `counts`, or None if that is its index."""
    tags: TagSummary | None = None
    digests: list[int] = field(default_factory=list)
    """Digests of the tokens of a pass over Python objects, which show whether it repeats."""

    @classmethod
    def of(
        cls, mapping: Mapping[Hashable, int], total_words: int = 0, text_count: int = 0
    ) -> "Counts":
        """Take the counts from a dictionary."""
        words, counts = list(mapping), np.fromiter(mapping.values(), np.int64, len(mapping))
        if counts.min(initial=0) < 0:
            raise ValueError(f"The count of {words[counts.argmin()]!r} is negative.")
        return cls(SeenWords(words), total_words, text_count, counts)

    def words(self, indices: ArrayLike | None = None) -> list[Hashable]:
        """Return the words at these indices in `counts`, or all of them."""
        ids = np.asarray(np.arange(len(self.counts)) if indices is None else indices, np.int64)
        return self.seen.pick(ids if self.order is None else self.order[ids])

    def as_mapping(self) -> dict[Hashable, int]:
        """Return each word's count."""
        return defaultdict(int, zip(self.words(), self.counts.tolist(), strict=True))

    def over_ranks(self, cluster: Cluster, numbered: bool) -> "Counts":
        """Add up the ranks' counts. In rank order, words stay in first-seen order."""
        summed: Counter[Hashable] = Counter()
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
    """Counts as gensim does, dropping the rarest words after each text that leaves too many."""

    def __init__(self, max_vocab_size: int, trim_rule: TrimRule | None) -> None:
        self.counts: Counter[Hashable] = Counter()
        self._max_vocab_size, self._trim_rule, self._floor = max_vocab_size, trim_rule, 1

    def add(self, tokens: tuple) -> None:
        """Count one text."""
        self.counts.update(tokens)
        if len(self.counts) > self._max_vocab_size:
            for word in [word for word, n in self.counts.items() if self._is_dropped(word, n)]:
                del self.counts[word]
            self._floor += 1

    def _is_dropped(self, word: Hashable, count: int) -> bool:
        verdict = self._trim_rule(word, count, self._floor) if self._trim_rule else RULE_DEFAULT
        return verdict == RULE_DISCARD or (verdict != RULE_KEEP and count < self._floor)

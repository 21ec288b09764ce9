"""The vocabulary pass, and the pass that encodes a corpus for a vocabulary that exists."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v._io.spill import ArrayStore
from w2v.corpus.encoded import EncodedCorpus
from w2v.corpus.reading import Progress, Reading, read, read_objects
from w2v.corpus.sources import Source, TextSource
from w2v.corpus.word_ids import WordIds

TrimRule = Callable[[Any, int, int], Any]
RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2


class Scan:
    """What the vocabulary pass found.

    Attributes:
        counts: How often each distinct word came, in first-seen order.
        total_words: The raw tokens.
        text_count: The texts, as gensim's `corpus_count` has them.
        tags: The documents' tags, or None if the corpus has none.
        corpus: The encoded corpus, if it was kept.
    """

    def __init__(self, reading: Reading, corpus: EncodedCorpus | None) -> None:
        self.counts = reading.counts
        self.total_words = reading.totals.total_words
        self.text_count = reading.totals.text_count
        self.tags = reading.tags
        self.corpus = corpus
        self._word_ids, self._order = reading.word_ids, reading.order

    def words(self, indices: ArrayLike | None = None) -> list[Any]:
        """Return the words at these places in `counts`, or all of them."""
        if indices is None:
            return self._word_ids.pick(self._order)
        return self._word_ids.pick(self._order[np.asarray(indices, np.int64)])


def scan(
    source: Source,
    *,
    workers: int,
    memory_budget: float,
    keep: bool,
    max_vocab_size: int | None = None,
    trim_rule: TrimRule | None = None,
    progress: Progress | None = None,
) -> Scan:
    """Count the words and tags of a source and, with `keep`, encode it in the same pass.

    Pruning to `max_vocab_size` is serial, and keeps the corpus only if it had to be copied to disk.
    """
    if max_vocab_size:
        copy = source.replayable() if keep else source
        result = Scan(_read_pruning(copy, max_vocab_size, trim_rule, progress), None)
        if copy is not source:
            survivors = {word: index for index, word in enumerate(result.words())}
            result.corpus = encode(copy, survivors, workers=workers, memory_budget=memory_budget)
        return result
    if not keep:
        return Scan(read(source, None, workers, None, progress), None)
    return Scan(*_read_and_keep(source, None, workers, memory_budget, progress))


def encode(
    source: Source, key_to_index: Mapping[Any, int], *, workers: int, memory_budget: float
) -> EncodedCorpus:
    """Encode a source. Words outside `key_to_index` stay unknown, whatever is bound later."""
    return _read_and_keep(source, key_to_index, workers, memory_budget)[1]


def _read_and_keep(
    source: Source,
    key_to_index: Mapping[Any, int] | None,
    workers: int,
    memory_budget: float,
    progress: Progress | None = None,
) -> tuple[Reading, EncodedCorpus]:
    store = ArrayStore(memory_budget)
    try:
        reading = read(source, key_to_index, workers, store, progress)
    except BaseException:
        store.close()  # A traceback that someone keeps must not keep a disk full.
        raise
    return reading, EncodedCorpus(reading, store)


def _read_pruning(
    source: Source, max_vocab_size: int, trim_rule: TrimRule | None, progress: Progress | None
) -> Reading:
    """Count as gensim does: after each text that leaves too many words, sweep out the rarest."""
    counts: Counter[Any] = Counter()
    floor = 1

    def is_dropped(word: Any, count: int) -> bool:
        verdict = trim_rule(word, count, floor) if trim_rule else RULE_DEFAULT
        return verdict == RULE_DISCARD or (verdict != RULE_KEEP and count < floor)

    def count_text(tokens: tuple) -> None:
        nonlocal floor
        counts.update(tokens)
        if len(counts) > max_vocab_size:
            for word in [word for word, count in counts.items() if is_dropped(word, count)]:
                del counts[word]
            floor += 1

    if isinstance(source, TextSource) and not source.tagged:
        files = source.open_for_training()
        texts = files.with_rules(cut_at=files.rules.count_at).token_lists()
    else:
        texts = source.texts()
    reading = read_objects(texts, source.tagged, {}, None, count_text, progress)
    reading.word_ids = WordIds(list(counts))
    reading.counts = np.fromiter(counts.values(), np.int64, len(counts))
    reading.order = np.arange(len(counts), dtype=np.int64)
    return reading

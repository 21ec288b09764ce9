"""One pass over texts, turning them into blocks of ids: natively, or else token by token."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from w2v._io.spill import ArrayStore
from w2v._system.messages import warn
from w2v._system.tasks import map_tasks
from w2v._vocab._encoder import TextEncoder
from w2v._vocab._word_table import WordTable
from w2v._vocab.counts import Counts, SeenWords, frozen_table, merge_tables
from w2v._vocab.tags import TagCounter
from w2v.corpus import _blocks as blocks
from w2v.corpus._blocks import Block, BlockSequence
from w2v.corpus._text.files import TextRules

Progress = Callable[[int], object]
"""A function of the number of tokens read so far. Any thread may call it, one at a time."""

Task = TypeVar("Task")

_OPENING_TOKENS = 1024
_MISSING = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_LEAST_SHARE = 0.01  # A rarer word may come only at the ends of texts by chance.


def no_progress(tokens: int) -> None:
    """Report nothing."""


class Request(NamedTuple):
    """What a pass is asked to do."""

    key_to_index: Mapping[Hashable, int] | None
    """The words to encode. With None, every word is counted and encoded."""
    workers: int = 1
    store: ArrayStore | None = None
    """Where the blocks' arrays go. Without a store, the blocks keep only their sizes."""
    progress: Progress = no_progress


class Reading(NamedTuple):
    """What a pass found. If it was given a vocabulary, words were not counted one by one."""

    blocks: list[Block]
    counts: Counts
    trailing: Mapping[str, int] = {}
    """How often each string that might be padding came at the end of a text."""


def digested_blocks(encoder: TextEncoder, size: int, digests: list[int]) -> Iterator[Block]:
    """Read a pass, and append three digests: of a short first block, of a second, and of the rest.

    The digests do not depend on the vocabulary or on `size`, so any two passes can be compared.
    """
    for _ in range(2):
        batch = encoder.read(min(_OPENING_TOKENS, blocks.BLOCK_TOKENS))
        digests.append(encoder.take_digest())
        if batch:
            yield Block(*batch)
    while batch := encoder.read(min(size, blocks.BLOCK_TOKENS)):
        yield Block(*batch)
    digests.append(encoder.take_digest())


def read_objects(
    texts: Iterable[Iterable[Hashable]],
    tagged: bool,
    request: Request,
    after_text: Callable[[tuple], object] | None = None,
) -> Reading:
    """Implement `Source.read` on this thread, for texts that are Python objects."""
    key_to_index, _, store, progress = request
    encoder = TextEncoder(texts, key_to_index, tagged=tagged, numbering=True, after_text=after_text)
    found, sequence, tags = [], BlockSequence(), TagCounter()
    digests: list[int] = []
    for block in map(sequence.append, digested_blocks(encoder, blocks.BLOCK_TOKENS, digests)):
        if tagged:
            tags.add(block.tags, block.tag_offsets, np.diff(block.starts, append=block.size))
        block.move_to(store)
        found.append(block)
        progress(sequence.total_words)
    words, frequencies = encoder.vocabulary()
    counts = Counts(SeenWords(words), sequence.total_words, sequence.text_count, frequencies)
    counts.digests = digests
    counts.tags = tags.summary(list(encoder.tag_ids)) if tagged else None
    if key_to_index is None:
        drop_padding(counts, encoder.trailing)
    return Reading(found, counts, encoder.trailing)


def read_natively(
    tasks: Generator[Task, None, None],
    encode: Callable[[WordTable, int, Task], Iterator[Block]],
    rules: TextRules | None,
    request: Request,
) -> Reading:
    """Implement `Source.read` for tasks that any thread can `encode`.

    Without `rules` the tokens are integers. When counting, each thread has a table of its own, and
    otherwise all share one frozen table, so that no thread waits for another.
    """
    key_to_index, workers, store, progress = request
    if rules and callable(rules.tokenize):
        workers = 1  # Few segmenters are safe to call from several threads.
    integers = rules is None
    first = WordTable(integers) if key_to_index is None else frozen_table(key_to_index, integers)[0]
    tables = defaultdict(partial(WordTable, integers), {0: first})
    tokens, reporting = 0, threading.Lock()

    def work(worker: int, number: int, task: Task) -> Iterator[Block]:
        nonlocal tokens
        index = worker if key_to_index is None else 0
        for block in encode(tables[index], number, task):
            block.table = index
            block.move_to(store)
            with reporting:
                tokens += block.size
                progress(tokens)
            yield block

    with closing(tasks):
        found = map_tasks(work, tasks, workers)
    sequence = BlockSequence(rules)
    placed = [sequence.append(block) for block in found]
    counts = Counts(SeenWords(first), sequence.total_words, sequence.text_count)
    if key_to_index is None:
        counts.seen.merged_ids = merge_tables([tables[i] for i in range(max(tables) + 1)])
        counts.order = np.argsort(first.first_seen(), kind="stable").astype(np.int64, copy=False)
        counts.counts = first.counts()[counts.order]
    first.seal()
    return Reading(placed, counts)


def drop_padding(counts: Counts, trailing: Mapping[str, int]) -> None:
    """Take missing values and padding out of the counts, so that they get no vectors.

    A string such as "nan" is also a word, so it is padding only if all its uses are `trailing`.
    The number -1 is padding unless other tokens are negative too.
    """
    words = counts.words()
    if not trailing and set(map(type, words)) <= {str}:
        return
    negative = [word for word in words if isinstance(word, int | float | np.number) and word < 0]

    def is_padding(word: Any, count: int) -> bool:
        if isinstance(word, str):
            return trailing.get(word) == count >= _LEAST_SHARE * counts.total_words
        if type(word).__name__ in _MISSING or word != word:
            return True
        return negative == [-1] and word is negative[0]

    padding = np.fromiter(map(is_padding, words, counts.counts.tolist()), bool, len(words))
    if padding.any():
        example, tokens = words[padding.argmax()], counts.counts[padding].sum()
        warn(f"Skipped {tokens:,} tokens that are missing values or padding, such as {example!r}.")
        kept = np.flatnonzero(~padding)
        counts.order = kept if counts.order is None else counts.order[kept]
        counts.counts = counts.counts[kept]

"""One pass over texts, turning them into blocks of ids: natively, or else token by token."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from w2v._io.spill import ArrayStore
from w2v._system.tasks import map_tasks
from w2v._vocab._encoder import TextEncoder
from w2v._vocab._word_table import WordTable
from w2v._vocab.counts import Counts
from w2v._vocab.seen_words import SeenWords, frozen_table, merge_tables
from w2v._vocab.tags import TagCounter
from w2v.corpus import _blocks as blocks
from w2v.corpus._blocks import Block, BlockSequence
from w2v.corpus._padding import drop_padding
from w2v.corpus._text.files import TextRules

Progress = Callable[[int], object]
"""A function of the number of tokens read so far. Any thread may call it, one at a time."""

Task = TypeVar("Task")

_OPENING_TOKENS = 1024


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
    key_to_index: Mapping[Hashable, int] | None,
    store: ArrayStore | None,
    after_text: Callable[[tuple], object] | None = None,
    progress: Progress | None = None,
) -> Reading:
    """Implement `Source.read` on this thread, for texts that are Python objects."""
    encoder = TextEncoder(texts, key_to_index, tagged=tagged, numbering=True, after_text=after_text)
    found, sequence, tags = [], BlockSequence(), TagCounter()
    digests: list[int] = []
    for block in map(sequence.append, digested_blocks(encoder, blocks.BLOCK_TOKENS, digests)):
        if tagged:
            tags.add(block.tags, block.tag_offsets, np.diff(block.starts, append=block.size))
        block.move_to(store)
        found.append(block)
        if progress:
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
    key_to_index: Mapping[Hashable, int] | None,
    workers: int,
    store: ArrayStore | None,
    progress: Progress | None,
) -> Reading:
    """Implement `Source.read` for tasks that any thread can `encode`.

    Without `rules` the tokens are integers. When counting, each thread has a table of its own, and
    otherwise all share one frozen table, so that no thread waits for another.
    """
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
            if progress:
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

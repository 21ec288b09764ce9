"""One pass over a source, turning it into blocks: natively where it can be, else token by token."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.spill import ArrayStore
from w2v.corpus import blocks
from w2v.corpus._objects import TextEncoder
from w2v.corpus._words import WordTable
from w2v.corpus.blocks import Block, BlockTally, block_of_lines
from w2v.corpus.chunks import Chunk
from w2v.corpus.sources import ObjectSource, Source, TextSource
from w2v.corpus.tags import TagCounter, TagSummary, no_counts
from w2v.corpus.tasks import map_tasks
from w2v.corpus.text_files import TextRules
from w2v.corpus.word_ids import WordIds, frozen_table, merge_tables

Progress = Callable[[int], object]
"""Told the number of tokens read so far, from any thread but by one at a time."""


@dataclass
class Reading:
    """What a pass found."""

    blocks: list[Block]
    totals: BlockTally
    word_ids: WordIds
    counts: NDArray[np.int64] = field(default_factory=no_counts)
    """How often each word came, in first-seen order. Empty if the vocabulary was given."""
    order: NDArray[np.int64] = field(default_factory=no_counts)
    """The word_ids's id of each word in `counts`."""
    tags: TagSummary | None = None


def read(
    source: Source,
    key_to_index: Mapping[Any, int] | None,
    workers: int,
    store: ArrayStore | None,
    progress: Progress | None = None,
) -> Reading:
    """Encode the words of `key_to_index`, or with None count and encode every word.

    Without a store, the blocks keep only their sizes.
    """
    if isinstance(source, TextSource):
        files = source.open_for_training()
        encode = partial(encode_chunks, files.rules)
        reading = _read_natively(
            files.tasks(), encode, files.rules, key_to_index, workers, store, progress
        )
        if source.tagged:
            reading.tags = TagSummary.of_lines(reading.totals.text_count)
        return reading
    if isinstance(source, ObjectSource) and source.is_integer_matrix:
        tasks = _row_groups(np.asarray(source.items))
        return _read_natively(tasks, _encode_rows, None, key_to_index, workers, store, progress)
    return read_objects(source.texts(), source.tagged, key_to_index, store, progress=progress)


def read_objects(
    texts: Iterable[Any],
    tagged: bool,
    key_to_index: Mapping[Any, int] | None,
    store: ArrayStore | None,
    after_text: Callable[[tuple], object] | None = None,
    progress: Progress | None = None,
) -> Reading:
    """Do as `read` does, on this thread, for texts that are Python objects."""
    word_ids = None if key_to_index is None else {key: i for i, key in enumerate(key_to_index)}
    encoder = TextEncoder(texts, word_ids, tagged=tagged, after_text=after_text)
    reading = Reading([], BlockTally(), WordIds(list(word_ids or ())))
    tags = TagCounter()
    while batch := encoder.read(blocks.BLOCK_TOKENS):
        block = reading.totals.place(Block(*batch))
        if tagged:
            tags.add(block.tags, block.tag_offsets, np.diff(block.starts, append=block.size))
        block.move_to(store)
        reading.blocks.append(block)
        if progress:
            progress(reading.totals.total_words)
    if word_ids is None:
        words, reading.counts = encoder.vocabulary()
        reading.word_ids, reading.order = WordIds(words), np.arange(len(words), dtype=np.int64)
    reading.tags = tags.summary(list(encoder.tag_ids)) if tagged else None
    return reading


def encode_chunks(
    rules: TextRules, table: WordTable, task: int, chunks: Iterable[Chunk]
) -> Iterator[Block]:
    """Yield a block for each chunk of text."""
    for chunk in chunks:
        if data := rules.prepare(chunk):
            ids, line_ends = table.encode_text(data, task)
            yield block_of_lines(ids, line_ends, chunk.opens_line, data.endswith(b"\n"), rules)


def _row_groups(matrix: NDArray) -> Generator[NDArray, None, None]:
    step = max(4 * blocks.BLOCK_TOKENS // matrix.shape[1], 1)
    return (matrix[row : row + step] for row in range(0, len(matrix), step))


def _encode_rows(table: WordTable, task: int, rows: NDArray) -> Iterator[Block]:
    ids = table.encode_integers(np.require(rows, np.int64, ["C", "A"]).ravel(), task)
    yield Block(ids, np.arange(0, rows.size, rows.shape[1], dtype=np.int64))


def _read_natively(
    tasks: Generator[Any, None, None],
    encode: Callable[[WordTable, int, Any], Iterator[Block]],
    rules: TextRules | None,
    key_to_index: Mapping[Any, int] | None,
    workers: int,
    store: ArrayStore | None,
    progress: Progress | None,
) -> Reading:
    """Give each thread a table of its own, or all of them one frozen table, so none waits."""
    integers = rules is None
    first = WordTable(integers) if key_to_index is None else frozen_table(key_to_index, integers)[0]
    tables = defaultdict(partial(WordTable, integers), {0: first})
    tokens, reporting = 0, threading.Lock()

    def work(worker: int, number: int, task: Any) -> Iterator[Block]:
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
    tally = BlockTally(rules)
    reading = Reading([tally.place(block) for block in found], tally, WordIds(first))
    if key_to_index is None:
        reading.word_ids.merged_ids = merge_tables([tables[i] for i in range(max(tables) + 1)])
        reading.order = np.argsort(first.first_seen(), kind="stable").astype(np.int64, copy=False)
        reading.counts = first.counts()[reading.order]
    first.seal()
    return reading

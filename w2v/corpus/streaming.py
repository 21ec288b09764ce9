"""Jobs made as a source is read, on the calling thread and in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v.corpus import blocks
from w2v.corpus._objects import TextEncoder, encode_tokens
from w2v.corpus._words import translate
from w2v.corpus.blocks import Block, BlockTally, cut_job
from w2v.corpus.job import Job
from w2v.corpus.reading import encode_chunks
from w2v.corpus.sources import Source, TextSource
from w2v.corpus.tags import TagRows
from w2v.corpus.text_files import TextFiles
from w2v.corpus.word_ids import frozen_table

__all__ = ["document_batches", "encode_tokens", "stream_jobs"]


def stream_jobs(
    source: Source,
    key_to_index: Mapping[Any, int],
    tag_row: TagRows | None,
    *,
    size: int,
    margin: int,
) -> Iterator[Job]:
    """Make one pass, yielding the jobs that an `EncodedCorpus` has at each multiple of `size`."""
    encoder = TextEncoder(source.texts(), key_to_index, tagged=source.tagged)
    tag_row = tag_row or TagRows({}, 0)
    tally = BlockTally()
    window: list[Block] = []
    start = 0
    while batch := encoder.read(min(size, blocks.BLOCK_TOKENS)):
        block = tally.place(Block(*batch))
        if source.tagged:
            block.tags = tag_row.rows(block.tags, tag_row.rows_of_names(encoder.tag_ids))
            encoder.tag_ids = {}
        window.append(block)
        while start + size + margin <= tally.total_words:
            yield cut_job(window, start, start + size, margin)
            start += size
        window = [held for held in window if held.position + held.size > start - margin]
    for rest in range(start, tally.total_words, size):
        yield cut_job(window, rest, min(rest + size, tally.total_words), margin)


def document_batches(
    source: Source, key_to_index: Mapping[Any, int], *, size: int
) -> Iterator[Job]:
    """Yield every text whole, empty ones too, in jobs of about `size` tokens or texts.

    A corpus_file has one text a line, and other items are token lists or have `.words`.
    """
    if isinstance(source, TextSource):
        files = source.open()
        files = files if source.reader else files.with_rules(keep_blank=True)
        batches = _whole_texts(_blocks_of(files, key_to_index))
    else:
        encoder = TextEncoder(source.texts(), key_to_index, documents=True)
        batches = (batch[:2] for batch in iter(lambda: encoder.read(size), None) if batch)
    position = first_text = 0
    for ids, starts in batches:
        offsets = np.append(starts, len(ids))
        first = 0
        while first < len(starts):
            last = min(int(offsets.searchsorted(offsets[first] + size)), first + size, len(starts))
            part = ids[offsets[first] : offsets[last]].copy()
            edges = offsets[first : last + 1] - offsets[first]
            yield Job(part, edges, 0, len(part), position, first_text)
            position, first_text, first = position + len(part), first_text + last - first, last


def _blocks_of(files: TextFiles, key_to_index: Mapping[Any, int]) -> Iterator[Block]:
    table, rows = frozen_table(key_to_index)
    tally = BlockTally(files.rules)
    with closing(files.tasks()) as tasks:
        for chunks in tasks:
            for block in encode_chunks(files.rules, table, 0, chunks):
                block.ids = translate(block.ids, rows)
                yield tally.place(block)


def _whole_texts(found: Iterable[Block]) -> Iterator[tuple[NDArray, NDArray]]:
    """Regroup blocks as ids and text starts, so that no text runs on from one to the next."""
    unfinished: list[NDArray] = []
    for block in found:
        starts = block.text_starts()
        if not len(starts):
            unfinished += [block.ids] if unfinished else []
            continue
        ids = np.concatenate([*unfinished, block.ids[: starts[-1]]])
        finished = starts[:-1] + (len(ids) - starts[-1])
        yield ids, np.concatenate([[0], finished]) if unfinished else finished
        unfinished = [block.ids[starts[-1] :]]
    if unfinished:
        yield np.concatenate(unfinished), np.zeros(1, np.int64)

"""Texts that come a batch of rows at a time, each with its own tags, and are encoded natively."""

from __future__ import annotations

import threading
from collections.abc import Generator, Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow, numbers_of, offsets_of, strings_of
from w2v._io.spill import ArrayStore
from w2v._vocab._word_table import WordTable, translate
from w2v._vocab.seen_words import frozen_table
from w2v._vocab.tags import TagCounter, TaggedDocument
from w2v.corpus._blocks import Block
from w2v.corpus._reading import Progress, Reading, read_natively, read_objects
from w2v.corpus._source import IterableSource, Source, Text
from w2v.corpus._text.chunks import Chunk
from w2v.corpus._text.files import TextRules, Tokenizer

if TYPE_CHECKING:
    import pyarrow as pa


class RowBatch(NamedTuple):
    """A batch of at least one text."""

    cells: bytes | pa.Array
    """UTF-8 with a line for each text, or an Arrow array of token lists with nothing missing."""
    tags: Sequence[Hashable] = range(0)
    """The tags of all the texts. A list holds names, even integers, and a range rows of `dv`."""
    tag_offsets: NDArray[np.int64] | None = None
    """Where each text's tags begin, or None if each text has one tag."""


class RowSource(Source):
    """A source whose subclass gives `batches`. The `rules` apply to cells that are text."""

    rules = TextRules(keep_blank=True)

    def batches(self) -> Generator[RowBatch, None, None]:
        raise NotImplementedError

    def texts(self) -> Iterator[Text]:
        return self._texts_of(self.batches())

    def _texts_of(self, batches: Iterator[RowBatch]) -> Iterator[Text]:
        for rows in batches:
            texts = self._token_lists(rows.cells)
            if self.tagged:
                tags = (list(rows.tags[a:b]) for a, b in pairwise(_tag_offsets(rows).tolist()))
                texts = map(TaggedDocument, texts, tags)
            yield from texts

    def _token_lists(self, cells: bytes | pa.Array) -> Iterator[Any]:
        if isinstance(cells, bytes):
            return self.rules.lines(Chunk(cells[:-1], True))
        return iter(cells.to_pylist())

    def read(
        self,
        key_to_index: Mapping[Hashable, int] | None,
        workers: int,
        store: ArrayStore | None,
        progress: Progress | None = None,
    ) -> Reading:
        names: dict[Hashable, int] = {}
        counter, counting = TagCounter(), threading.Lock()

        def encode(
            table: WordTable, number: int, task: tuple[RowBatch, NDArray]
        ) -> Iterator[Block]:
            rows, codes = task
            block = Block(*self._encode(table, number, rows.cells))
            if self.tagged:
                block.tags, block.tag_offsets = codes, _tag_offsets(rows)
                with counting:
                    counter.add(codes, block.tag_offsets, np.diff(block.starts, append=block.size))
            yield block

        with closing(self.batches()) as later:
            kind, batches = _peek(later)
            if kind is object:
                texts = self._texts_of(batches)
                return read_objects(texts, self.tagged, key_to_index, store, progress=progress)
            tasks = ((rows, _tag_codes(rows.tags, names)) for rows in batches)
            rules = None if kind is int else self.rules
            workers = self.rules.threads(workers)
            reading = read_natively(tasks, encode, rules, key_to_index, workers, store, progress)
        reading.counts.tags = counter.summary(list(names)) if self.tagged else None
        return reading

    def whole_texts(
        self, key_to_index: Mapping[Hashable, int], size: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        kind, batches = _peek(self.batches())
        if kind is object:
            objects = IterableSource(lambda: self._texts_of(batches), tagged=False)
            yield from objects.whole_texts(key_to_index, size)
            return
        table, rows_of_ids = frozen_table(key_to_index, kind is int)
        for rows in batches:
            ids, starts = self._encode(table, 0, rows.cells)
            yield translate(ids, rows_of_ids), starts

    def _encode(
        self, table: WordTable, task: int, cells: bytes | pa.Array
    ) -> tuple[NDArray, NDArray]:
        """Return the ids, and where each text starts."""
        if _kind(cells) is not (int if table.integers else str):
            raise ValueError("The tokens change their type partway through the table.")
        if isinstance(cells, bytes):
            ids, ends = self.rules.encode(table, task, Chunk(cells, True))
            return ids, np.concatenate([[0], ends[:-1]], dtype=np.int64)
        if table.integers:
            ids = table.encode_integers(numbers_of(cells.flatten()).astype(np.int64), task)
        else:
            ids = table.encode_strings(*strings_of(cells.flatten()), task)
        return ids, offsets_of(cells)[:-1]


class TextRowSource(RowSource):
    """Rows of natural language, which the reader or else the model may ask to have prepared."""

    def prepare(self, lower: bool, tokenize: Tokenizer) -> Source:
        self.rules = self.rules.adding(lower, tokenize)
        self.preparation = self.rules.preparation
        return self


def _kind(cells: bytes | pa.Array) -> type:
    """Return `str` or `int` if a `WordTable` can hold the tokens, and otherwise `object`."""
    if isinstance(cells, bytes):
        return str
    pa, kind = arrow(), cells.type.value_type
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return int
    return str if kind == pa.large_string() else object


def _peek(batches: Iterator[RowBatch]) -> tuple[type, Iterator[RowBatch]]:
    first = list(islice(batches, 1))
    return _kind(first[0].cells) if first else str, chain(first, batches)


def _tag_offsets(rows: RowBatch) -> NDArray[np.int64]:
    if rows.tag_offsets is None:
        return np.arange(len(rows.tags) + 1, dtype=np.int64)
    return rows.tag_offsets


def _tag_codes(tags: Sequence[Hashable], names: dict[Hashable, int]) -> NDArray[np.int64]:
    if isinstance(tags, range):
        return np.arange(tags.start, tags.stop, dtype=np.int64)
    return ~np.array([names.setdefault(tag, len(names)) for tag in tags], np.int64)

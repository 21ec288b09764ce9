"""Texts whose items have no order, which each epoch therefore shuffles."""

import copy
import sys
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import name_of
from w2v._io.tables import position_of
from w2v._vocab.tags import TaggedDocument
from w2v.corpus._blocks import Block
from w2v.corpus._objects import IterableSource
from w2v.corpus._source import Reader, Source
from w2v.corpus._tables._rows import shuffle_rows


class Baskets(Reader):
    """Files with a basket on each line, whose items are parted by a delimiter.

    They are read on first use and then kept, as `Events` are.
    """

    tags = None

    def __init__(self, files: list[Any], delimiter: str, header: bool | None, **decoding: str):
        self.files, self.delimiter, self.header, self.decoding = files, delimiter, header, decoding

    def histories(self) -> list[list[str]]:
        return self._baskets

    @cached_property
    def _baskets(self) -> list[list[str]]:
        found = []
        for file in self.files:
            name, chunks = name_of(file), utf8_chunks(file, **self.decoding)
            text = Delimited(chunks, name, self.delimiter, bool(self.header))
            if self.header is None and text.looks_like_table():
                position_of(name, None, text.sample[0])  # This raises the error that lists them.
            found += [[sys.intern(item) for item in row if item] for _, row in text.rows()]
        return found

    def _source(self, tagged: bool) -> Source:
        def documents() -> Iterator[TaggedDocument]:
            return (TaggedDocument(items, [n]) for n, items in enumerate(self.histories()))

        return _BasketSource(documents if tagged else self.histories, tagged)


class _BasketSource(IterableSource):
    shuffled = numbered = True

    def arranged(self, found: list[Block], epoch_key: int) -> list[Block]:
        return shuffled(found, epoch_key)


def shuffled(blocks: list[Block], key: int) -> list[Block]:
    """Return the blocks with each text shuffled, by whichever worker slices their ids."""
    copies = list(map(copy.copy, blocks))
    for block, original in zip(copies, blocks, strict=True):
        block.ids = _Shuffled(original, key)
    return copies


class _Shuffled:
    """The draws are addressed by position, so two jobs that share a basket see the same order."""

    def __init__(self, block: Block, key: int) -> None:
        self._block, self._key, self._lock = block, key, threading.Lock()
        self._whole: NDArray[np.int32] | None = None

    def __getitem__(self, span: slice) -> NDArray[np.int32]:
        start, stop, _ = span.indices(self._block.size)
        offsets = np.concatenate([[0], self._block.starts[:], [self._block.size]], dtype=np.int64)
        edges = offsets[offsets.searchsorted(start, "right") - 1 : offsets.searchsorted(stop) + 1]
        if edges[-1] - edges[0] < 8 * (stop - start) + 10_000:
            return self._shuffle(edges)[start - edges[0] : stop - edges[0]]
        with self._lock:  # Many jobs share this basket, so it is shuffled once and kept.
            if self._whole is None:
                self._whole = self._shuffle(offsets)
        return self._whole[start:stop]

    def _shuffle(self, edges: NDArray[np.int64]) -> NDArray[np.int32]:
        block, first = self._block, int(edges[0])
        ids = block.ids[first : int(edges[-1])].copy()
        shuffle_rows(ids, edges - first, (self._key + block.position + first) % 2**64)
        return ids

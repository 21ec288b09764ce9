"""Divide a corpus among ranks.

A checkpoint resumes only on the shares that it was written with, so these rules must not change.
"""

from collections.abc import Callable, Generator
from itertools import islice

import numpy as np

from w2v.corpus._events.events import EventSource
from w2v.corpus._graphs.source import WalkSource
from w2v.corpus._objects import SequenceSource
from w2v.corpus._source import IterableSource, Passes, Source
from w2v.corpus._tables.rows import RowBatch, RowSource
from w2v.corpus._tables.tagged_files import FilesSource
from w2v.corpus._text_source import TextSource


def share_of(source: Source, rank: int, ranks: int) -> Source:
    """Narrow a source, which has not been read, to the texts that one of several ranks trains.

    Any source can be shared by taking its texts in turn. The other rules save reading them all.
    """

    def own(count: int) -> slice:
        return slice(count * rank // ranks, count * (rank + 1) // ranks)

    if isinstance(source, SequenceSource):
        source.items = source.items[own(len(source.items))]
    elif isinstance(source, IterableSource):
        start = source.start
        source.start = lambda: islice(start(), rank, None, ranks)
    elif source.passes is Passes.ONE_SHOT:
        raise ValueError("Several ranks cannot share a pipe or a stream. Write it to a file first.")
    elif isinstance(source, WalkSource):
        source.origins = source.origins[rank::ranks]
    elif isinstance(source, FilesSource):
        source.names = source.names[own(len(source.names))]
    elif isinstance(source, EventSource):
        # Events are divided rather than users, since a few users may have most of the events.
        source.positions = source.positions[own(len(source.positions))]
    elif isinstance(source, TextSource):
        source.share = rank, ranks  # Each rank takes the texts that begin in a range of the bytes.
    elif isinstance(source, RowSource):
        return _RowShare(source, own)
    else:
        return share_of(IterableSource(source.texts, source.tagged, source.passes), rank, ranks)
    return source


class _RowShare(RowSource):
    """A range of the rows of each batch."""

    def __init__(self, whole: RowSource, share: Callable[[int], slice]) -> None:
        super().__init__(whole.tagged)
        self.rules, self.preparation, self.numbered = whole.rules, whole.preparation, whole.numbered
        self._whole, self._share = whole, share

    def batches(self) -> Generator[RowBatch, None, None]:
        for cells, tags, offsets in self._whole.batches():
            if isinstance(cells, bytes):
                line_ends = np.flatnonzero(np.frombuffer(cells, np.uint8) == ord("\n"))
                starts = np.append(0, line_ends + 1)
                own = self._share(len(line_ends))
                cells = cells[starts[own.start] : starts[own.stop]]
            else:
                own = self._share(len(cells))
                cells = cells[own]
            if not len(cells):
                continue
            if offsets is None:
                yield RowBatch(cells, tags[own])
            else:
                offsets = offsets[own.start : own.stop + 1]
                yield RowBatch(cells, tags[offsets[0] : offsets[-1]], offsets - offsets[0])

"""The one place that divides a corpus among ranks.

A checkpoint resumes only on the shares that it was written with, so these rules must not change.
"""

from collections.abc import Generator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from w2v.corpus._events.events import EventSource
from w2v.corpus._graphs.source import WalkSource
from w2v.corpus._objects import SequenceSource
from w2v.corpus._source import IterableSource, Passes, Source
from w2v.corpus._tables.rows import RowBatch, RowSource
from w2v.corpus._tables.tagged_files import FilesSource
from w2v.corpus._text.files import TextFiles
from w2v.corpus._text.source import TextSource


class _Share(NamedTuple):
    rank: int
    ranks: int

    def of(self, count: int) -> slice:
        """Return this rank's consecutive part of so many things."""
        return slice(count * self.rank // self.ranks, count * (self.rank + 1) // self.ranks)


def share_of(source: Source, rank: int, ranks: int) -> Source:
    """Narrow a source, which has not been read, to the texts that one of several ranks trains.

    Any source can be shared by taking its texts in turn. The other rules save reading them all.
    """
    share = _Share(rank, ranks)
    if isinstance(source, SequenceSource):
        source.items = source.items[share.of(len(source.items))]
    elif isinstance(source, IterableSource):
        start = source.start
        source.start = lambda: islice(start(), rank, None, ranks)
    elif source.passes is Passes.ONE_SHOT:
        raise ValueError("Several ranks cannot share a pipe or a stream. Write it to a file first.")
    elif isinstance(source, WalkSource):
        source.origins = source.origins[rank::ranks]
    elif isinstance(source, FilesSource):
        source.names = source.names[share.of(len(source.names))]
    elif isinstance(source, EventSource):
        # Events are divided rather than users, since a few users may have most of the events.
        source.positions = source.positions[share.of(len(source.positions))]
    elif isinstance(source, TextSource):
        return _TextShare(source, share)
    elif isinstance(source, RowSource):
        return _RowShare(source, share)
    else:
        return share_of(IterableSource(source.texts, source.tagged, source.passes), rank, ranks)
    return source


class _TextShare(TextSource):
    """A range of the text's bytes. It is found on the first pass, as that may mean unpacking."""

    def __init__(self, whole: TextSource, share: _Share) -> None:
        super().__init__(whole.files, whole.tagged, whole.reader)
        self._share = share

    @cached_property
    def _own_files(self) -> TextFiles:
        files = self.files.as_plain()
        return files.part(self._share.of(files.length))

    def _open(self) -> TextFiles:
        return self._own_files


class _RowShare(RowSource):
    """A range of the rows of each batch."""

    def __init__(self, whole: RowSource, share: _Share) -> None:
        super().__init__(whole.tagged)
        self.rules, self.preparation, self.numbered = whole.rules, whole.preparation, whole.numbered
        self._whole, self._share = whole, share

    def batches(self) -> Generator[RowBatch, None, None]:
        for cells, tags, offsets in self._whole.batches():
            if isinstance(cells, bytes):
                starts = np.append(
                    0, np.flatnonzero(np.frombuffer(cells, np.uint8) == ord("\n")) + 1
                )
                own = self._share.of(len(starts) - 1)
                cells = cells[starts[own.start] : starts[own.stop]]
            else:
                own = self._share.of(len(cells))
                cells = cells[own]
            if not len(cells):
                continue
            if offsets is None:
                yield RowBatch(cells, tags[own])
            else:
                offsets = offsets[own.start : own.stop + 1]
                yield RowBatch(cells, tags[offsets[0] : offsets[-1]], offsets - offsets[0])

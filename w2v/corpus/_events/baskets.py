"""Files of baskets, whose items have no order."""

import sys
from collections.abc import Iterator
from functools import cached_property

from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import File, name_of
from w2v._io.tables import position_of
from w2v._vocab.tags import TaggedDocument
from w2v.corpus._source import IterableSource, Reader, Source


class Baskets(Reader):
    """Files with a basket on each line, whose items are separated by a delimiter.

    They are read on first use and then kept, as `Events` are.
    """

    tags = None

    def __init__(self, files: list[File], delimiter: str, header: bool | None, **decoding: str):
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

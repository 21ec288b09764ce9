"""Cut one text file into chunks that end at white space, so that threads can split them apart."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from w2v._io import decoding, opening
from w2v._io.opening import BrokenInputError, is_path, is_rereadable, is_url, local_path, name_of
from w2v._io.spill import SpillFile
from w2v.corpus._text._unicode import is_utf8
from w2v.corpus._text.records import refuse_records

MAX_WORD_BYTES = 16 << 20
SPACE = re.compile(
    rb"[\t-\r\x1c- ]|\xc2[\x85\xa0]|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f"
    rb"|\xe3\x80\x80"
)
FEW_SPACES = re.compile(rb"[\t\n ]")
_LF, _CR = re.compile(rb"\n"), re.compile(rb"\r")


class Chunk(NamedTuple):
    """Whole words of clean UTF-8."""

    data: bytes
    opens_line: bool


def _overlong_word(name: str) -> ValueError:
    return ValueError(
        f"{name} has over {MAX_WORD_BYTES >> 20} MB without white space, which is more than a word "
        "can be. Check that it is text, with white space between its words."
    )


@dataclass
class PlainFile:
    """UTF-8 that can be read at any offset, and so by many threads at once."""

    name: str
    read: Callable[[int, int], bytes]
    errors: str
    text: range
    """The offsets of the whole text, without its byte-order mark."""
    span: range
    """The offsets of the part to be read."""
    space: re.Pattern[bytes]

    def ranges(self) -> Iterator[range]:
        """Divide the span evenly, for `chunks`."""
        step = decoding.CHUNK_BYTES
        return (self.span[at : at + step] for at in range(0, len(self.span), step))

    def chunks(self, ranges: Iterable[range]) -> Iterator[Chunk]:
        """Read these ranges, each end moved on to the next white space."""
        for offsets in ranges:
            start, stop = self._word_edge(offsets.start), self._word_edge(offsets.stop)
            data = self._read_exactly(start, stop)
            if b"\r" in data and self._line_end is _CR:
                data = data.replace(b"\r", b"\n")
            if not is_utf8(data):
                data = self._repaired(data, start)
            if data:
                yield Chunk(data, self._opens_line(start))

    def part(self, start: int, stop: int, whole_lines: bool) -> "PlainFile":
        """Narrow to a part of the text, each end moved on to a line end if one is near."""
        first, last = (self._line_edge(self.text.start + at, whole_lines) for at in (start, stop))
        return replace(self, span=range(first, last))

    @cached_property
    def _line_end(self) -> re.Pattern[bytes]:
        """A lone CR ends lines only in a file that has no LF."""
        first_lf = self._search(_LF, self.text.start, self.text.stop)
        return _CR if first_lf is None else _LF

    def _opens_line(self, offset: int) -> bool:
        before = b"\n" if offset == self.text.start else self.read(offset - 1, 1)
        return before == b"\n" or (before == b"\r" and self._line_end is _CR)

    def _word_edge(self, offset: int) -> int:
        """Return the offset just after the next white space."""
        if offset in (self.span.start, self.span.stop):
            return offset
        reach = offset + MAX_WORD_BYTES + 8
        edge = self._search(self.space, offset, min(reach, self.span.stop))
        if edge is None and reach < self.span.stop:
            raise _overlong_word(self.name)
        return self.span.stop if edge is None else edge

    def _line_edge(self, offset: int, whole_lines: bool) -> int:
        """Return where the next line starts or, far from any and unless `whole_lines`, a word."""
        if not self.text.start < offset < self.text.stop:
            return min(max(offset, self.text.start), self.text.stop)
        reach = self.text.stop if whole_lines else offset + decoding.CHUNK_BYTES
        edge = self._search(self._line_end, offset - 1, min(reach, self.text.stop))
        if edge is not None:
            return edge
        return self.text.stop if reach >= self.text.stop else self._word_edge(reach - 1)

    def _search(self, pattern: re.Pattern[bytes], start: int, stop: int) -> int | None:
        """Return the offset just after the first match, which is at most three bytes long."""
        step = 256
        while start < stop:
            if match := pattern.search(self._read_exactly(start, min(start + step + 2, stop))):
                return start + match.end()
            start, step = start + step, min(4 * step, 1 << 20)
        return None

    def _read_exactly(self, start: int, stop: int) -> bytes:
        data = self.read(start, stop - start)
        if len(data) < stop - start:
            raise BrokenInputError(f"{self.name} became shorter while it was being read.")
        return data

    def _repaired(self, data: bytes, offset: int) -> bytes:
        """Apply `errors` to invalid UTF-8. If that fails, name the line in the error."""
        try:
            return decoding.to_utf8(data.decode("utf-8", self.errors))
        except UnicodeDecodeError as error:
            stop, line = offset + error.start, 1
            for at in range(0, stop, 1 << 20):
                text = self._read_exactly(at, min(at + (1 << 20), stop))
                line += text.count(b"\r" if self._line_end is _CR else b"\n")
            raise decoding.undecodable(error, self.name, line, "utf-8") from None


@dataclass
class TextFile:
    """A path, URL, pipe or file object, with the way to decode it.

    Reading it refuses tables and JSON, by rules that depend on whether it will be `tokenized`.
    """

    source: Any
    encoding: str
    errors: str
    line_limit: int | None
    space: re.Pattern[bytes]
    """The white space that ends a word, and so may end a chunk."""

    @property
    def name(self) -> str:
        """The file's name in messages."""
        return name_of(self.source)

    @property
    def on_disk(self) -> bool:
        """Whether this is an ordinary local file, which never keeps a reader waiting."""
        source = self.source
        return is_path(source) and not is_url(source) and os.path.isfile(local_path(source))

    def as_plain(self, tokenized: bool) -> PlainFile | None:
        """Return the file for reading in parallel, unless it has to be read from its start."""
        if self.line_limit is not None or not self.on_disk:
            return None
        path = local_path(self.source)
        size = os.path.getsize(path)
        head = _read_path(path, 0, decoding.SAMPLE_BYTES)
        if not size or opening.is_packed(head) or opening.has_archive_name(path):
            return None
        codec, mark = decoding.choose_codec(head, self.name, self.encoding)
        if codec != "utf-8":
            return None
        refuse_records(head[mark:], self.name, tokenized)
        text = range(mark, size)
        return PlainFile(self.name, partial(_read_path, path), self.errors, text, text, self.space)

    def copy(self, spill: SpillFile, tokenized: bool) -> PlainFile:
        """Read the text into a temporary file, and return that copy."""
        start = spill.size
        for chunk in self.chunks(tokenized):
            spill.append(chunk.data)
        text = range(start, spill.size)
        return PlainFile(self.name, spill.read, "surrogatepass", text, text, self.space)

    def chunks(self, tokenized: bool) -> Generator[Chunk, None, None]:
        """Read the file from its start."""
        if not is_path(self.source) and is_rereadable(self.source):
            self.source.seek(0)
        text = decoding.utf8_chunks(self.source, encoding=self.encoding, errors=self.errors)
        with closing(text):
            limited = text if self.line_limit is None else _first_lines(text, self.line_limit)
            opens_line = True
            for index, data in enumerate(_whole_words(limited, self.space, self.name)):
                if index == 0:
                    refuse_records(data[: decoding.SAMPLE_BYTES], self.name, tokenized)
                yield Chunk(data, opens_line)
                opens_line = data.endswith(b"\n")


def _read_path(path: str, offset: int, size: int) -> bytes:
    # The file is opened for each read, so that a folder of any size holds no descriptors.
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)


def _first_lines(text: Iterator[bytes], count: int) -> Iterator[bytes]:
    while count and (data := next(text, b"")):
        line_ends = data.count(b"\n")
        if line_ends >= count:
            yield data[: len(data) - len(data.split(b"\n", count)[-1])]
            return
        count -= line_ends
        yield data


def _whole_words(text: Iterator[bytes], space: re.Pattern[bytes], name: str) -> Iterator[bytes]:
    """Regroup chunks of text so that no word is divided between two."""
    last_space = re.compile(rb"(?s:.*)(?:%s)" % space.pattern)
    word = b""
    for data in text:
        if match := last_space.match(data):
            yield word + data[: match.end()]
            word = data[match.end() :]
        else:
            word += data
        if len(word) > MAX_WORD_BYTES:
            raise _overlong_word(name)
    if word:
        yield word

"""Read word2vec text and binary files, and so GloVe's and fastText's text, a block at a time."""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from w2v._formats.arrays import bytes_left
from w2v._formats.detect import is_facebook, wrong_format
from w2v._formats.vector_lines import (
    MAX_DIMENSIONS,
    MAX_KEY_BYTES,
    count_values,
    is_fraction,
    parse_header,
    refuse_sparse,
    shown,
    split_row,
)
from w2v._formats.word2vec import _rows
from w2v._io.decoding import UndecodableError, check_codec, to_text, utf8_chunks, whole_lines
from w2v._io.opening import File, is_path, local_path, name_of, open_binary
from w2v._system.messages import Message

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 64 << 20
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a]")
Block = tuple[list[str], np.ndarray]


@contextmanager
def open_vectors(
    source: File,
    binary: bool,
    encoding: str,
    errors: str,
    dtype: DTypeLike,
    no_header: bool = False,
    limit: int | None = None,
) -> Iterator["VectorReader"]:
    """Give a reader of `source` that has read its header, and checked that against its size."""
    if limit is not None and limit < 0:
        raise ValueError(Message(f"must be a number of rows or None, not {limit}", setting="limit"))
    if np.dtype(dtype).kind not in "fiu":
        raise ValueError(f"datatype must be a type of real number, not {dtype!r}")
    if binary and no_header:
        raise NotImplementedError("a binary file cannot be read without its header")
    check_codec(encoding, errors)
    if binary:
        with open_binary(source) as stream:
            yield _BinaryReader(source, limit, dtype).start(stream, encoding, errors)
    else:
        with closing(utf8_chunks(source, encoding=encoding, errors=errors)) as chunks:
            yield _TextReader(source, limit, dtype).start(chunks, no_header)


class VectorReader(ABC):
    """The rows of one file, held to what its header says."""

    size: int
    """The dimensions of a vector."""
    claimed: int | None = None
    """The rows that the header gives, if there is one."""
    certain = 0
    """The rows that the file is large enough to hold, which are therefore safe to allocate."""

    def __init__(self, source: File, limit: int | None, dtype: DTypeLike) -> None:
        self.source = source
        self.name = name_of(source)
        self.wanted = int(limit or sys.maxsize)
        self.dtype = np.dtype(dtype)
        self.done = 0

    @abstractmethod
    def _read(self, count: int) -> Block:
        """Read up to `count` rows, or none at the end, into a buffer that the next call reuses."""

    @abstractmethod
    def _has_more(self) -> bool:
        """Tell whether anything but white space is left."""

    def blocks(self) -> Iterator[Block]:
        """Yield keys and their vectors. Each matrix is valid only until the next is asked for."""
        last = self.wanted if self.claimed is None else min(self.wanted, self.claimed)
        while self.done < last:
            keys, values = self._read(last - self.done)
            if not keys:
                if self.claimed is None:
                    return
                cause = f"the file ends here, but its header says {self.claimed} rows."
                partly = f", or pass {{limit={self.done}}} to load what is there"
                remedy = "Fetch it again" + (partly if self.done else "")
                raise EOFError(Message(f"{self._place()}: {cause}", remedy))
            values = self._converted(keys, values)
            self.done += len(keys)
            yield keys, values
        if self.done < self.wanted and self._has_more():
            cause = f"the file goes on past the {self.claimed} rows of {self.size} values"
            partly = f", or pass {{limit={self.done}}}"
            remedy = "Correct the header" + (partly if self.done else "")
            raise ValueError(Message(f"{self._place()}: {cause} that its header gives.", remedy))

    def _place(self, ahead: int = 0) -> str:
        return f"{self.name}, row {self.done + ahead + 1}"

    def _converted(self, keys: list[str], values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            converted = values.astype(self.dtype, copy=False)
            is_float = self.dtype.kind == "f"
            sound = np.isfinite(converted) if is_float else converted == np.trunc(values)
        if not sound.all():
            row, column = np.argwhere(~sound)[0]
            raise ValueError(
                f"{self._place(row)}: the vector of {keys[row]!r:.60} holds {values[row, column]}, "
                f"which is not a finite {self.dtype}"
            )
        return converted

    def _accept(self, claimed: int | None, size: int, parsed: DTypeLike, value_bytes: int) -> None:
        """Take the file's shape, if it can be true when a value needs at least `value_bytes`."""
        self.claimed, self.size = claimed, size
        if not 0 < size <= MAX_DIMENSIONS:
            raise ValueError(
                f"{self.name}, line 1: vectors have 1 to {MAX_DIMENSIONS:,} dimensions, not {size}"
            )
        rows = max(1, BLOCK_BYTES // (size * np.dtype(parsed).itemsize))
        self._values = np.empty((rows, size), parsed)
        source = self.source
        if claimed is None or not (is_path(source) and os.path.isfile(local_path(source))):
            return
        with open_binary(source) as file:
            held = bytes_left(file)  # Only an uncompressed file tells its size in advance.
        if held is not None:
            self.certain = min(claimed, self.wanted)
            if self.certain * size * value_bytes > held:
                raise EOFError(
                    f"{self.name}, line 1: the header says {claimed} rows of {size} values, which "
                    f"{held:,} bytes cannot hold. The file is cut short, or its header is wrong"
                )


class _TextReader(VectorReader):
    """Lines of a key and its values, under a header or not."""

    def start(self, chunks: Iterator[bytes], no_header: bool) -> VectorReader:
        self._blocks = whole_lines(chunks, MAX_LINE_BYTES)
        self._data, self._at = b"", 0
        if not self._has_more():
            raise ValueError(f"{self.name} is empty")
        line = self._line()
        key = line.split()[0]
        # Sparse vectors are refused first, or their file would be reported as cut short.
        refuse_sparse(self.name, self._data[self._at :])
        if not no_header and (header := parse_header(line)):
            self._at += len(line) + 1
            self._accept(*header, np.float64, value_bytes=2)
        elif (size := count_values(line)) and (no_header or not is_fraction(key)):
            self._accept(None, size, np.float64, value_bytes=2)
        else:
            cause = f"{shown(line)} is neither a header ('rows dimensions') nor a key and"
            remedy = "its values, separated by spaces or tabs"
            shell = "its values. For a corpus, use `w2v train`"
            raise ValueError(Message(f"{self.name}, line 1: {cause}", remedy, shell=shell))
        return self

    def _read(self, count: int) -> Block:
        out = self._values[:count]
        single = self.dtype == np.float32
        if not self._has_more():
            return [], out[:0]
        keys, self._at = _rows.parse_text(self._data, self._at, out, single)
        if not keys:
            line = self._line()
            try:
                key, values = split_row(line, self.size)
            except ValueError as error:
                refuse_sparse(self.name, self._data[self._at :])
                basis = ". With no header, row 1 sets the number" if self.claimed is None else ""
                raise ValueError(self._advice(f"{self._place()}: {error}{basis}.")) from None
            keys, out[0] = [key], list(map(float, values))
            self._at += len(line) + 1
        return to_text(b"\n".join(keys)).split("\n"), out[: len(keys)]

    def _advice(self, message: str, row: str = "") -> Message:
        """Restate a message in this reader's arguments. The command finds the format itself."""
        old = message if isinstance(message, Message) else Message(message)
        hint = "" if self.done else " For word2vec's binary format, pass binary=True"
        remedy = old.remedy.replace("{errors", "{unicode_errors") + row + hint
        return Message(old.cause, remedy.strip(), old.setting, old.shell + row)

    def _line(self) -> bytes:
        return self._data[self._at : self._data.index(b"\n", self._at)]

    def _has_more(self) -> bool:
        while self._at < len(self._data) or self._fill():
            line = self._line()
            if line.strip():
                return True
            self._at += len(line) + 1
        return False

    def _fill(self) -> bool:
        """Replace the data with the next whole lines, if there are any."""
        try:
            self._data, self._at = next(self._blocks, b""), 0
            return bool(self._data)
        except UnicodeDecodeError as error:
            error.reason = self._advice(error.reason, f" This is row {self.done + 1}.")
            raise
        except OverflowError as error:
            raise ValueError(f"{self._place()}: {error}") from None
        except ValueError as error:
            raise ValueError(self._advice(error.args[0])) from None


class _BinaryReader(VectorReader):
    """A header line, then records of a key, a space and little-endian float32 values."""

    def start(self, stream: BinaryIO, encoding: str, errors: str) -> VectorReader:
        self._stream, self._encoding, self._errors = stream, encoding, errors
        line, _, self._data = stream.read(BLOCK_BYTES).partition(b"\n")
        self._at = 0
        refuse_sparse(self.name, self._data)
        if is_facebook(line):
            raise ValueError(f"{self.name}: {wrong_format(line, 'word2vec')}")
        if (header := parse_header(line)) is None:
            raise ValueError(
                f"{self.name}, line 1: {shown(line)} is not the header ('rows dimensions') of a "
                "word2vec binary file. For text, pass binary=False; for a saved model, call load()"
            )
        if self._is_text(header[1]):
            raise ValueError(f"{self._place()}: this is a text file, so pass binary=False")
        self._accept(*header, "<f4", value_bytes=4)
        return self

    def _is_text(self, size: int) -> bool:
        """Tell whether the data starts with lines of numbers, as raw floats all but never do."""
        is_cut = len(self._data) > BLOCK_BYTES // 2
        sample = self._data.rpartition(b" ")[0] if is_cut else self._data
        rows = [row for row in sample.split(b"\n", 3)[:3] if row.strip()]
        if not rows or any(map(_CONTROL.search, rows)):
            return False
        if size == 1 and not all(len(row.split()) == 2 for row in rows):
            return False  # The bytes of one float can end like a number by chance.
        return min(map(count_values, rows)) >= min(size, 2) > 0

    def _read(self, count: int) -> Block:
        out = self._values[:count]
        while True:
            keys, self._at = _rows.parse_binary(self._data, self._at, out.view(np.uint8))
            if keys:
                return self._decoded(keys), out[: len(keys)]
            rest = self._data[self._at :]
            if len(rest) > MAX_KEY_BYTES + 2 + 4 * self.size:
                raise ValueError(f"{self._place()}: a key is limited to {MAX_KEY_BYTES:,} bytes")
            more = self._stream.read(BLOCK_BYTES)
            if not more:
                return [], out[:0]
            self._data, self._at = rest + more, 0

    def _decoded(self, keys: list[bytes]) -> list[str]:
        encoding, errors = self._encoding, self._errors
        try:
            return [key.decode(encoding, errors) for key in keys]
        except UnicodeDecodeError as error:
            key = error.object
            place = self._place(keys.index(key) if key in keys else 0)
            remedy = (
                "Name the file's encoding with {encoding=}, or, as word2vec.c cuts long words "
                "inside a character, pass {unicode_errors='ignore'} or 'replace'"
            )
            cause = f"{place}: the key {key!r:.60} is not valid {encoding}."
            reason = Message(cause, remedy, shell=remedy.replace("unicode_", ""))
            raise UndecodableError(encoding, key, error.start, error.end, reason) from None

    def _has_more(self) -> bool:
        rest = self._data[self._at :]
        while not rest.strip():
            rest = self._stream.read(BLOCK_BYTES)
            if not rest:
                return False
        return True

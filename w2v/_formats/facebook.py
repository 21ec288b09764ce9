"""The .bin files of Facebook's fastText, as plain arrays.

A file is little-endian and unpadded: a signature and a version, the settings, the dictionary, the
input matrix (the words' own rows, then every bucket's) and the output matrix.
"""

import math
import re
import struct
from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from w2v._formats.errors import ModelFileError, cut_short, damaged
from w2v._formats.native.container import (
    MAP_INSTEAD,
    bytes_left,
    check_mappable,
    is_native,
    read_into,
)
from w2v._io.atomic import Target, atomic_write
from w2v._io.opening import name_of, open_binary
from w2v._system.memory import check_fits
from w2v._training.config import LONGEST_NGRAM

SIGNATURE = struct.pack("<i", 793712314)
HIERARCHICAL, NEGATIVES = 1, 2  # losses; 3 and 4 are for classifiers
CBOW, SKIP_GRAM, SUPERVISED = 1, 2, 3
END_OF_LINE = "</s>"
"""The word for a line's end, which has no n-grams."""

_VERSION = 12
_HEADER = struct.Struct("<12id")
_ENTRY_END = struct.Struct("<xqb")  # the NUL after a word, its count, and 1 for a label
_LONGEST_WORD = _PIECE = 1 << 20
_BYTES_FOR_A_WORD = 100  # in memory, at the least
_QUANTISED = (
    "it is a quantised supervised model (.ftz), which w2v does not read. Take the word vectors of "
    "the .bin that it was made from, with load_facebook_vectors"
)
_FLORET = (
    "it is a model of floret, spaCy's variant of fastText, which w2v does not read. Load the .vec "
    "file that floret wrote beside it"
)


class Header(NamedTuple):
    """The settings, in the file's order."""

    vector_size: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    bucket: int
    min_n: int
    max_n: int
    lr_update_rate: int
    sample: float


class Dictionary(NamedTuple):
    """The words, how often each came, and the size of the corpus."""

    words: list[bytes]
    counts: np.ndarray
    tokens: int


class Contents(NamedTuple):
    """What a file holds."""

    header: Header
    dictionary: Dictionary
    word_rows: np.ndarray
    ngram_rows: np.ndarray
    outputs: np.ndarray | None


def is_facebook(start: bytes) -> bool:
    """Tell whether a file begins as fastText's do. The oldest have settings and no signature."""
    if start.startswith(SIGNATURE) or len(start) < _HEADER.size:
        return start.startswith(SIGNATURE)
    return _fault(Header(*_HEADER.unpack_from(start))) is None


def is_supervised(start: bytes) -> bool:
    """Tell a classifier by the start of its file."""
    start = start[8:] if start.startswith(SIGNATURE) else start
    return len(start) >= _HEADER.size and Header(*_HEADER.unpack_from(start)).model == SUPERVISED


def _fault(header: Header) -> str | None:
    """Name a setting that no model can have."""
    limits = {"vector_size": (1, 2**20), "loss": (1, 4), "model": (1, 3), "bucket": (0, 2**31)}
    limits |= {"min_n": (0, LONGEST_NGRAM), "max_n": (0, LONGEST_NGRAM)}
    limits |= {"window": (0, 2**30), "negative": (0, 2**20)}
    for name, (least, most) in limits.items():
        if not least <= (value := getattr(header, name)) <= most:
            return f"its {name} is {value}"
    return None if 0 <= header.sample < math.inf else f"its sample is {header.sample}"


def _another_format(start: bytes) -> ModelFileError:
    if is_native(start) or re.match(rb"\x80[\x02-\x05]", start):
        return ModelFileError("it was written by save(), not by fastText. Use FastText.load")
    if re.match(rb"\d+ \d+\s", start):
        return ModelFileError(
            "it holds word2vec vectors, as a .vec file does, and no n-grams. Use "
            "KeyedVectors.load_word2vec_format"
        )
    if len(start) < _HEADER.size:
        return cut_short(f"it has {len(start)} bytes")
    return ModelFileError(f"it is not a fastText model, or is damaged: it begins {start[:24]!r}")


def read_facebook(source: Target, mmap: str | None, outputs: bool) -> Contents:
    """Read a file, with the `outputs` that further training needs or without."""
    if mmap not in (None, "r", "c"):
        raise ValueError(f"mmap must be None, 'r' (read-only) or 'c' (copy-on-write): {mmap!r}")
    try:
        with open_binary(source) as file:
            if mmap:
                check_mappable(file)
            return _Reader(file, mmap).contents(outputs)
    except (ModelFileError, NotImplementedError) as error:
        raise type(error)(f"cannot load {name_of(source)}: {error}") from None


class _Reader:
    def __init__(self, file: BinaryIO, mmap: Any) -> None:
        self.file, self.mmap = file, mmap
        self.version = 0  # The oldest files have none.

    def read(self, size: int, part: str) -> bytes:
        if len(data := self.file.read(size)) < size:
            raise cut_short(f"it ends inside {part}")
        return data

    def unpack(self, layout: str, part: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout), part))

    def contents(self, with_outputs: bool) -> Contents:
        header = self.header()
        size, supervised = header.vector_size, header.model == SUPERVISED
        entries, words, labels, tokens = self.unpack("<iiiq", "the header")
        pruned = self.unpack("<q", "the header")[0] if self.version else -1
        if min(words, labels, tokens) < 0 or entries != words + labels:
            raise damaged(f"it has {entries:,} entries, {words:,} words and {labels:,} labels")
        self.check_left(_ENTRY_END.size * entries, "words")
        check_fits(_BYTES_FOR_A_WORD * entries, f"The {entries:,} words of the file's header", "")
        spellings, counts = self.entries(entries, words)
        self.skip(8 * max(0, pruned), "the pruned buckets")
        if self.version and (flag := self.read(1, "the vectors")) != b"\0":
            raise NotImplementedError(_QUANTISED) if flag == b"\1" else damaged("it has no vectors")
        if pruned != -1:
            raise damaged("it is pruned but not quantised")
        if supervised and with_outputs:
            raise NotImplementedError(
                "it is a supervised model, which classifies texts, and w2v cannot train or run "
                "those. Take its word vectors with load_facebook_vectors"
            )
        self.check_shape(words + header.bucket, size, "the vectors")
        output_rows = labels if supervised else words
        if not self.mmap:
            rows = words + header.bucket + output_rows * with_outputs
            check_fits(4 * size * rows, "The vectors that the file's header lists", MAP_INSTEAD)
        word_rows = self.matrix(words, size, "the words' vectors")
        ngram_rows = self.matrix(header.bucket, size, "the n-grams' vectors", header.max_n > 0)
        self.skip(bool(self.version), "the output weights")  # A flag that only quantising heeds.
        self.check_shape(output_rows, size, "the output weights")
        outputs = self.matrix(output_rows, size, "the output weights", with_outputs)
        if self.file.read(1):  # Also makes an archive check its own end.
            raise damaged("it goes on after the model ends")
        dictionary = Dictionary(spellings[:words], np.array(counts[:words], np.int64), tokens)
        return Contents(
            header, dictionary, word_rows, ngram_rows, outputs if with_outputs else None
        )

    def header(self) -> Header:
        start = self.file.read(_HEADER.size)
        if not is_facebook(start):
            raise _another_format(start)
        if start.startswith(SIGNATURE):
            start += self.read(8 + _HEADER.size - len(start), "the header")
            (self.version,), start = struct.unpack_from("<i", start, 4), start[8:]
            if self.version not in (11, _VERSION):
                raise ModelFileError(f"it has format version {self.version}; w2v reads 11 and 12")
        header = Header(*_HEADER.unpack(start))
        if 0 < header.sample < 1e-300:  # These bytes are two more settings, which are integers.
            raise ModelFileError(_FLORET)
        if fault := _fault(header):
            raise damaged(fault)
        # Classifiers ignored max_n until version 12.
        ignored = header.model == SUPERVISED and self.version < _VERSION
        return header._replace(max_n=0) if ignored else header

    def entries(self, entries: int, words: int) -> tuple[list[bytes], list[int]]:
        spellings: list[bytes] = []
        counts: list[int] = []
        data = bytearray()
        while left := entries - len(counts):
            if len(data) > _LONGEST_WORD:
                raise damaged(f"word {len(counts) + 1:,} has no end")
            # No more than must still be entries, since a stream cannot be given bytes back.
            data += self.read(min(_PIECE, 1 + _ENTRY_END.size * (left - 1)), "the words")
            start, last = 0, len(data) - _ENTRY_END.size
            while 0 <= (end := data.find(0, start)) <= last:
                count, kind = _ENTRY_END.unpack_from(data, end)
                is_blank = end == start and not count  # as endless zeros would read
                if kind != (len(counts) >= words) or count < 0 or is_blank:
                    raise damaged(f"word {len(counts) + 1:,} has a wrong count or type")
                spellings.append(bytes(data[start:end]))
                counts.append(count)
                start = end + _ENTRY_END.size
            del data[:start]
        if sum(counts) >= 2**63:
            raise damaged("the words' counts are too large")
        return spellings, counts

    def check_left(self, size: int, part: str) -> None:
        if (left := bytes_left(self.file)) is not None and size > left:
            raise cut_short(f"it promises {size:,} bytes of {part} and {left:,} follow")

    def check_shape(self, rows: int, size: int, part: str) -> None:
        if (found := self.unpack("<qq", part)) != (rows, size):
            raise damaged(f"{part} have the shape {found}, and its header says {rows, size}")
        self.check_left(4 * rows * size, part.removeprefix("the "))

    def skip(self, size: int, part: str) -> None:
        self.check_left(size, part.removeprefix("the "))
        if bytes_left(self.file) is not None:
            self.file.seek(size, 1)
        else:
            for done in range(0, size, _PIECE):
                self.read(min(_PIECE, size - done), part)

    def matrix(self, rows: int, size: int, part: str, wanted: bool = True) -> np.ndarray:
        if not (wanted and rows):
            self.skip(4 * rows * size, part)
            return np.zeros((0, size), np.float32)
        if self.mmap:
            offset = self.file.tell()
            matrix: np.ndarray = np.memmap(self.file, "<f4", self.mmap, offset, (rows, size))
            self.file.seek(offset + matrix.nbytes)
            return matrix
        try:
            matrix = np.empty((rows, size), "<f4")
        except MemoryError:
            cause = f"There is no memory for the {4 * rows * size / 1e9:,.1f} GB of {part}."
            raise MemoryError(f"{cause} {MAP_INSTEAD}") from None
        read_into(self.file, matrix, part)
        return matrix


def write_facebook(
    target: Target,
    header: Header,
    dictionary: Dictionary,
    inputs: Iterable[np.ndarray],
    outputs: np.ndarray,
) -> None:
    """Write a file. `inputs` are the words' own rows and then every bucket's, in any blocks."""
    words, size = len(dictionary.words), header.vector_size
    if bad := [word for word in dictionary.words if 0 in word]:
        raise ValueError(f"fastText's format cannot hold the word {bad[0]!r}, which has a NUL.")
    with atomic_write(target) as file:
        file.write(SIGNATURE + struct.pack("<i", _VERSION) + _HEADER.pack(*header))
        file.write(struct.pack("<iiiqq", words, words, 0, dictionary.tokens, -1))
        entries = zip(dictionary.words, dictionary.counts.tolist(), strict=True)
        file.write(b"".join(word + _ENTRY_END.pack(max(1, count), 0) for word, count in entries))
        for rows, blocks in ((words + header.bucket, inputs), (words, [outputs])):
            file.write(struct.pack("<?qq", False, rows, size))
            for block in blocks:
                for start in range(0, len(block), step := 1 + _PIECE // size):
                    file.write(block[start : start + step].astype("<f4").tobytes())

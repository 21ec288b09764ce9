"""The .bin files of Facebook's fastText, as plain arrays.

A file is little-endian and unpadded: a signature and a version, the settings, the dictionary, the
input matrix (the words' own rows, then every bucket's) and the output matrix.
"""

import struct
import sys
from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np

from w2v._formats.arrays import (
    MAP_INSTEAD,
    PIECE_BYTES,
    bytes_left,
    check_left,
    check_mappable,
    check_mmap_mode,
    read_array,
)
from w2v._formats.contents import ReadOptions
from w2v._formats.errors import ModelFileError, cut_short, damaged, loading
from w2v._formats.signatures import FACEBOOK, is_facebook, wrong_format
from w2v._io.atomic import atomic_write
from w2v._io.opening import File, name_of, open_binary
from w2v._system.memory import check_fits

HIERARCHICAL, NEGATIVES = 1, 2  # The losses 3 and 4 are for classifiers.
CBOW, SKIP_GRAM, SUPERVISED = 1, 2, 3
END_OF_LINE = "</s>"
"""The word for a line's end, which has no n-grams."""

_VERSION = 12
_HEADER = struct.Struct("<12id")
_ENTRY_END = struct.Struct("<xqb")  # A word is followed by a NUL, its count, and 1 for a label.
_LONGEST_WORD = 1 << 20
_LEAST_MEMORY_PER_WORD = 100
#: A setting outside its range shows that the file is damaged.
_RANGES = {
    "vector_size": (1, 2**20),
    "window": (0, 2**30),
    "negative": (0, 2**20),
    "loss": (1, 4),
    "model": (1, 3),
    "bucket": (0, 2**31),
    "min_n": (0, 1000),
    "max_n": (0, 1000),
    "sample": (0, sys.float_info.max),
}
_QUANTISED = (
    "it is a quantised supervised model (.ftz), which w2v does not read. Take the word vectors of "
    "the .bin that it was made from, with load_facebook_vectors"
)
_SUPERVISED = (
    "it is a supervised model, which classifies texts, and w2v cannot train or run those. Take its "
    "word vectors with load_facebook_vectors"
)
_FLORET = (
    "it is a model of floret, spaCy's variant of fastText, which w2v does not read. Load the .vec "
    "file that floret wrote beside it"
)


class Header(NamedTuple):
    """The settings, in the file's order."""

    vector_size: int
    window: int = 5
    epochs: int = 5
    min_count: int = 5
    negative: int = 5
    word_ngrams: int = 1
    loss: int = NEGATIVES
    model: int = CBOW
    bucket: int = 0
    min_n: int = 0
    max_n: int = 0
    lr_update_rate: int = 100
    sample: float = 1


class Contents(NamedTuple):
    """What a file holds."""

    header: Header
    words: list[bytes]
    counts: np.ndarray
    corpus_tokens: int
    word_rows: np.ndarray
    ngram_blocks: Iterable[np.ndarray]
    """Every bucket's row, in blocks, so that writing needs no whole matrix. Reading gives one."""
    outputs: np.ndarray
    """The output weights, which have no rows if they were not read."""


def read(source: File, options: ReadOptions) -> Contents:
    """Read all that w2v can use of a file, which for a supervised model leaves out the outputs."""
    return read_parts(source, options.mmap, outputs=True, allow_supervised=True)


def read_parts(source: File, mmap: str | None, outputs: bool, allow_supervised: bool) -> Contents:
    """Read a file, with the `outputs` that further training needs or without."""
    check_mmap_mode(mmap)
    with loading(name_of(source)), open_binary(source) as file:
        if mmap:
            check_mappable(file)
        return _Reader(file, name_of(source), mmap).contents(outputs, allow_supervised)


class _Reader:
    def __init__(self, file: BinaryIO, name: str, mmap: str | None) -> None:
        self.file, self.name, self.mmap = file, name, mmap
        self.version = 0  # The oldest files have no signature and no version.

    def read(self, size: int, part: str) -> bytes:
        if len(data := self.file.read(size)) < size:
            raise cut_short(f"it ends inside {part}")
        return data

    def integers(self, layout: str, part: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout), part))

    def contents(self, with_outputs: bool, allow_supervised: bool) -> Contents:
        header = self.header()
        size, is_supervised = header.vector_size, header.model == SUPERVISED
        entries, words, labels, tokens = self.integers("<iiiq", "the header")
        pruned = self.integers("<q", "the header")[0] if self.version else -1
        if min(words, labels, tokens) < 0 or entries != words + labels:
            raise damaged(f"it has {entries:,} entries, {words:,} words and {labels:,} labels")
        spellings, counts = self.entries(entries, words)
        self.skip(8 * max(0, pruned), "the pruned buckets")
        quantised = self.read(1, "the vectors")[0] if self.version else 0
        if quantised == 1:
            raise NotImplementedError(f"cannot load {self.name}: {_QUANTISED}")
        if quantised or pruned != -1:
            raise damaged("it has no vectors" if quantised else "it is pruned but not quantised")
        if is_supervised and not allow_supervised:
            raise NotImplementedError(f"cannot load {self.name}: {_SUPERVISED}")

        with_outputs = with_outputs and not is_supervised
        output_rows = labels if is_supervised else words
        self.check_shape(words + header.bucket, size, "the vectors")
        if not self.mmap:
            rows = words + header.bucket + (output_rows if with_outputs else 0)
            check_fits(4 * size * rows, "The vectors that the file's header lists", MAP_INSTEAD)
        word_rows = self.matrix(words, size, "the words' vectors")
        ngram_rows = self.matrix(header.bucket, size, "the n-grams' vectors", header.max_n > 0)
        if self.version:
            self.read(1, "the output weights")  # Only a quantised model uses this flag.
        self.check_shape(output_rows, size, "the output weights")
        outputs = self.matrix(output_rows, size, "the output weights", with_outputs)
        if self.file.read(1):  # Reading past the end also makes an archive test its checksum.
            raise damaged("it goes on after the model ends")
        return Contents(header, spellings, counts, tokens, word_rows, [ngram_rows], outputs)

    def header(self) -> Header:
        start = self.file.read(_HEADER.size)
        if not is_facebook(start):
            raise wrong_format(start, "fastText")
        if start.startswith(FACEBOOK):
            start += self.read(8 + _HEADER.size - len(start), "the header")
            self.version, start = struct.unpack_from("<i", start, 4)[0], start[8:]
            if self.version not in (11, _VERSION):
                raise ModelFileError(f"it has format version {self.version}; w2v reads 11 and 12")
        header = Header(*_HEADER.unpack(start + self.read(_HEADER.size - len(start), "the header")))
        if 0 < header.sample < 1e-300:  # floret has two integer settings in place of this float.
            raise ModelFileError(_FLORET)
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(header, name) <= most:
                raise damaged(f"its {name} is {getattr(header, name)}")
        # Classifiers ignored max_n until version 12.
        ignored = header.model == SUPERVISED and self.version < _VERSION
        return header._replace(max_n=0) if ignored else header

    def entries(self, entries: int, words: int) -> tuple[list[bytes], np.ndarray]:
        """Read the dictionary, and return its words and their counts. Labels follow the words."""
        check_left(self.file, _ENTRY_END.size * entries, "the words")
        check_fits(_LEAST_MEMORY_PER_WORD * entries, f"The file's {entries:,} words", "")
        spellings: list[bytes] = []
        counts: list[int] = []
        data = bytearray()
        while left := entries - len(counts):
            if len(data) > _LONGEST_WORD:
                raise damaged(f"word {len(counts) + 1:,} has no end")
            # Read only what must still be entries, since a stream cannot be given bytes back.
            data += self.read(min(PIECE_BYTES, 1 + _ENTRY_END.size * (left - 1)), "the words")
            start, last = 0, len(data) - _ENTRY_END.size
            while 0 <= (end := data.find(0, start)) <= last:
                count, kind = _ENTRY_END.unpack_from(data, end)
                is_blank = end == start and not count  # A run of zeros reads like this.
                if kind != (len(counts) >= words) or count < 0 or is_blank:
                    raise damaged(f"word {len(counts) + 1:,} has a wrong count or type")
                spellings.append(bytes(data[start:end]))
                counts.append(count)
                start = end + _ENTRY_END.size
            del data[:start]
        if sum(counts) >= 2**63:
            raise damaged("the words' counts are too large")
        return spellings[:words], np.array(counts[:words], np.int64)

    def check_shape(self, rows: int, size: int, part: str) -> None:
        if (found := self.integers("<qq", part)) != (rows, size):
            raise damaged(f"{part} have the shape {found}, and its header says {rows, size}")
        check_left(self.file, 4 * rows * size, part)

    def skip(self, size: int, part: str) -> None:
        check_left(self.file, size, part)
        if bytes_left(self.file) is not None:
            self.file.seek(size, 1)
        else:
            for done in range(0, size, PIECE_BYTES):
                self.read(min(PIECE_BYTES, size - done), part)

    def matrix(self, rows: int, size: int, part: str, wanted: bool = True) -> np.ndarray:
        if not wanted:
            self.skip(4 * rows * size, part)
        return read_array(self.file, "<f4", (rows if wanted else 0, size), self.mmap, part)


def write(contents: Contents, target: File) -> None:
    """Write a file of the latest version."""
    header, words = contents.header, len(contents.words)
    if bad := [word for word in contents.words if 0 in word]:
        raise ValueError(f"fastText's format cannot hold the word {bad[0]!r}, which has a NUL.")
    with atomic_write(target) as file:
        file.write(FACEBOOK + struct.pack("<i", _VERSION) + _HEADER.pack(*header))
        file.write(struct.pack("<iiiqq", words, words, 0, contents.corpus_tokens, -1))
        entries = zip(contents.words, contents.counts.tolist(), strict=True)
        file.write(b"".join(word + _ENTRY_END.pack(max(1, count), 0) for word, count in entries))
        inputs = chain([contents.word_rows], contents.ngram_blocks)
        _write_matrix(file, words + header.bucket, header.vector_size, inputs)
        _write_matrix(file, words, header.vector_size, [contents.outputs])


def _write_matrix(file: BinaryIO, rows: int, size: int, blocks: Iterable[np.ndarray]) -> None:
    file.write(struct.pack("<?qq", False, rows, size))
    step = 1 + PIECE_BYTES // size
    for block in blocks:
        for start in range(0, len(block), step):
            file.write(block[start : start + step].astype("<f4").tobytes())

"""Gather the rows of a word2vec file, and the counts in its vocabulary file."""

import logging
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from w2v._formats.contents import ReadOptions, Vectors, index_keys
from w2v._formats.word2vec.reader import VectorReader, open_vectors
from w2v._io.decoding import text_lines
from w2v._io.opening import File, name_of
from w2v._system.memory import check_fits
from w2v._system.messages import Message

logger = logging.getLogger(__name__)

_Text = TypeVar("_Text")
_COUNT_LINE = re.compile(r"(.*)[ \t](\d{1,18})", re.DOTALL)


def read(source: File, options: ReadOptions, binary: bool = False) -> Vectors:
    """Read word2vec's or GloVe's text, or a `binary` file, for `w2v.load`."""
    encoding, errors, limit = options.encoding, options.errors, options.limit
    try:
        with open_vectors(source, binary, encoding, errors, np.float32, limit=limit) as reader:
            return Vectors(*_gather(reader))
    except ValueError as error:
        if isinstance(error, UnicodeDecodeError):
            error.reason = _for_load(error.reason)
        error.args = tuple(map(_for_load, error.args))
        raise


def _for_load(text: _Text) -> _Text | Message:
    """Give a message the command's remedy, which names no argument of `load_word2vec_format`."""
    return Message(text.cause, text.shell, text.setting) if isinstance(text, Message) else text


def read_table(
    source: File,
    binary: bool,
    encoding: str,
    errors: str,
    no_header: bool,
    limit: int | None,
    dtype: DTypeLike,
) -> tuple[dict[str, int], np.ndarray]:
    """Return the row of each key, and the vectors. Of duplicate keys, the first is kept."""
    with open_vectors(source, binary, encoding, errors, dtype, no_header, limit) as reader:
        keys, vectors = _gather(reader)
    index, vectors, _ = index_keys(reader.name, keys, vectors)
    return index, vectors


def _gather(reader: VectorReader) -> tuple[list[str], np.ndarray]:
    keys: list[str] = []
    try:
        check_fits(reader.certain * reader.size * reader.dtype.itemsize, "they", "")
        vectors = np.empty((reader.certain, reader.size), reader.dtype)
        for block_keys, values in reader.blocks():
            start = len(keys)
            keys += block_keys
            if len(keys) > len(vectors):  # A stream's header is believed only as its rows arrive.
                rows = min(len(keys) * 5 // 4, reader.claimed or reader.wanted, reader.wanted)
                vectors.resize((rows, reader.size), refcheck=False)
            vectors[start : len(keys)] = values
    except MemoryError as error:
        cause = f"the vectors in {reader.name} do not fit in memory: {str(error).rstrip('. ')}."
        remedy = "Load the first rows with {limit=}, or halve their size with datatype='float16'."
        raise MemoryError(Message(cause, remedy, shell="Use the first rows, by {limit}.")) from None
    vectors.resize((len(keys), reader.size), refcheck=False)
    return keys, vectors


def read_shared(
    source: File,
    binary: bool,
    encoding: str,
    errors: str,
    index: Mapping[Hashable, int],
    like: np.ndarray,
) -> tuple[list[int], np.ndarray]:
    """Return the rows of the keys in `index` that the file has too, and its vectors for them."""
    found: dict[int, np.ndarray] = {}
    with open_vectors(source, binary, encoding, errors, like.dtype) as reader:
        if reader.size != like.shape[1]:
            raise ValueError(
                f"{reader.name} has {reader.size} dimensions, but vector_size is {like.shape[1]}"
            )
        for keys, values in reader.blocks():
            for position, row in enumerate(map(index.get, keys)):
                if row is not None and row not in found:
                    found[row] = values[position].copy()
    return list(found), np.reshape(list(found.values()), (-1, reader.size))


def count_lines(source: File, encoding: str, errors: str) -> Iterator[tuple[str, int]]:
    """Yield the key and the count on each line of a vocabulary file."""
    for number, line in enumerate(text_lines(source, encoding=encoding, errors=errors), 1):
        if match := _COUNT_LINE.fullmatch(line.rstrip()):
            yield match[1], int(match[2])
        elif line.strip():
            raise ValueError(
                f"{name_of(source)}, line {number}: expected a key and its count, not {line!r:.60}"
            )


def read_counts(source: File, keys: list[str], encoding: str, errors: str) -> np.ndarray:
    """Return the count of each key in a vocabulary file, and 0 for a key without a line."""
    counts = dict(count_lines(source, encoding, errors))
    for key, count in list(counts.items()):  # Columns may be padded.
        counts.setdefault(key.strip(" \t"), count)
    if missing := [key for key in keys if key not in counts]:
        logger.warning(
            "%s has no count for %d keys, such as %.60r", name_of(source), len(missing), missing[0]
        )
    return np.array([counts.get(key, 0) for key in keys], np.int64)

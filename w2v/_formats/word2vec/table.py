"""Gather the rows of a word2vec file, and the counts in its vocabulary file."""

import logging
import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from w2v._formats.word2vec.reader import BLOCK_BYTES, VectorReader, open_vectors
from w2v._io.decoding import text_lines
from w2v._io.opening import name_of
from w2v._system.memory import check_fits
from w2v._system.messages import Message

logger = logging.getLogger(__name__)

_COUNT_LINE = re.compile(r"(.*)[ \t](\d{1,18})", re.DOTALL)


def read_table(
    source: Any,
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
    return indexed(reader.name, keys, vectors), vectors


def indexed(name: str, keys: list[Any], vectors: np.ndarray) -> dict[Any, int]:
    """Return the row of each key, and shrink `vectors` in place to the first row of each."""
    index = dict(zip(keys, range(len(keys)), strict=True))
    if len(index) < len(keys):
        _drop_duplicates(name, keys, vectors)
        index = dict(zip(index, range(len(index)), strict=True))
    vectors.resize((len(index), vectors.shape[1]), refcheck=False)
    return index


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
    return keys, vectors


def read_shared(
    source: Any, binary: bool, encoding: str, errors: str, index: dict[Any, int], like: np.ndarray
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


def _drop_duplicates(name: str, keys: list[str], vectors: np.ndarray) -> None:
    """Move the first row of each key to the front of `vectors`, in place."""
    first: dict[str, int] = {}
    repeats = [row for row, key in enumerate(keys) if first.setdefault(key, row) != row]
    logger.warning(
        "%s: dropped %d rows with a duplicate key. The first is row %d, %.60r",
        *(name, len(repeats), repeats[0] + 1, keys[repeats[0]]),
    )
    kept = list(first.values())
    step = max(1, BLOCK_BYTES // vectors[0].nbytes)
    for start in range(repeats[0], len(kept), step):
        rows = kept[start : start + step]
        vectors[start : start + len(rows)] = vectors[rows]


def read_counts(source: Any, keys: list[str], encoding: str, errors: str) -> np.ndarray:
    """Return the count of each key from lines of "key count", and 0 for a key without a line."""
    counts: dict[str, int] = {}
    for number, line in enumerate(text_lines(source, encoding=encoding, errors=errors), 1):
        if match := _COUNT_LINE.fullmatch(line.rstrip()):
            counts[match[1]] = int(match[2])
        elif line.strip():
            raise ValueError(
                f"{name_of(source)}, line {number}: expected a key and its count, not {line!r:.60}"
            )
    for key, count in list(counts.items()):  # Columns may be padded.
        counts.setdefault(key.strip(" \t"), count)
    if missing := [key for key in keys if key not in counts]:
        logger.warning(
            "%s has no count for %d keys, such as %.60r", name_of(source), len(missing), missing[0]
        )
    return np.array([counts.get(key, 0) for key in keys], np.int64)

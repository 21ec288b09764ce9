"""Write word2vec text and binary files. What could not be read back is refused first."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, repeat
from typing import BinaryIO

import numpy as np

from w2v._formats.contents import Vectors
from w2v._formats.vector_lines import MAX_DIMENSIONS, MAX_KEY_BYTES, text_label
from w2v._formats.word2vec import _rows
from w2v._io.atomic import atomic_write
from w2v._io.opening import File, is_path, local_path
from w2v._system.messages import Message

BLOCK_VALUES = 1 << 16


def write(
    vectors: Vectors,
    target: File,
    binary: bool = False,
    header: bool = True,
    newlines: bool = False,
) -> None:
    """Export vectors. With `newlines`, each binary row ends as word2vec.c's do."""
    rows = saving_order(vectors.keys, vectors.counts)
    keys = [str(vectors.keys[row]) for row in rows.tolist()]
    count = len(keys) if header else None
    write_vectors(
        target, keys, vectors.matrix, rows, binary=binary, header_rows=count, newlines=newlines
    )


def saving_order(keys: Sequence[Hashable], counts: np.ndarray | None) -> np.ndarray:
    """Return the rows that have keys, by falling count, since a file's order stands for frequency.

    Leading keys that are their own row numbers, as a document's may be, keep their places.
    """
    filled = [row for row, key in enumerate(keys) if key is not None]
    rows = np.array(filled, np.int64)
    if counts is not None:
        numbered = next((at for at, row in enumerate(filled) if keys[row] != row), len(rows))
        # An ascending sort of the reversed rows keeps ties in order, and suits unsigned counts.
        rest = rows[numbered:][::-1]
        rest[:] = rest[np.argsort(counts[rest], kind="stable")]
    return rows


def write_vectors(
    target: File,
    keys: list[str],
    vectors: np.ndarray,
    rows: np.ndarray,
    *,
    binary: bool,
    header_rows: int | None,
    append: bool = False,
    newlines: bool = False,
    counts_target: File | None = None,
    counts: np.ndarray | None = None,
) -> None:
    """Write each key with its row of `vectors`, under a header unless `header_rows` is None.

    `counts_target`, if given, gets a line for each key with its row of `counts`.
    """
    size = vectors.shape[1]
    if not 0 < size <= MAX_DIMENSIONS:
        raise ValueError(f"word2vec files hold 1 to {MAX_DIMENSIONS:,} dimensions, not {size}")
    labels = _labels(keys, binary)
    if counts is not None and (broken := next((key for key in keys if "\n" in key), None)):
        raise ValueError(f"a vocabulary file cannot hold the line break in the key {broken!r:.60}")
    step = max(1, BLOCK_VALUES // size)
    parts = [slice(start, start + step) for start in range(0, len(keys), step)]
    for part in parts:
        _check_finite(keys[part], _stored(vectors[rows[part]], binary))

    beside = nullcontext() if counts_target is None else _open(counts_target, append)
    with beside as counts_file, _open(target, append) as file:
        if header_rows is not None:
            file.write(b"%d %d\n" % (header_rows, size))
        for part in parts:
            block = _stored(vectors[rows[part]], binary)
            file.write(_format(labels[part], block, binary, newlines))
            if counts_file is not None and counts is not None:
                pairs = zip(keys[part], counts[rows[part]].tolist(), strict=True)
                counts_file.write("".join(f"{key} {count}\n" for key, count in pairs).encode())


def _labels(keys: list[str], binary: bool) -> list[bytes]:
    """Return each key as it is written, with the separator that follows it."""
    if len(set(keys)) < len(keys):
        twice = Counter(keys).most_common(1)[0][0]
        cause = f"two keys would both be written as {twice!r:.60}, so one would be lost."
        raise ValueError(Message(cause, "Rename one, or call save()", shell="Write it as .w2v"))
    labels = []
    for key in keys:
        data = key.encode()
        if len(data) > MAX_KEY_BYTES:
            raise ValueError(f"the key {key!r:.60} is over the limit of {MAX_KEY_BYTES:,} bytes")
        if binary and " " in key:
            cause = f"the binary format cannot hold the space in the key {key!r:.60}."
            remedy, shell = "Pass binary=False, or call save()", "Write it as .txt or .w2v"
            raise ValueError(Message(cause, remedy, shell=shell))
        if key.startswith("\n") if binary else "\n" in key:
            cause = f"word2vec files cannot hold the line break in the key {key!r:.60}."
            raise ValueError(Message(cause, "Call save()", shell="Write it as .w2v"))
        labels.append(text_label(data))
    return labels


def _stored(block: np.ndarray, binary: bool) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(block, "<f4" if binary else None)


def _check_finite(keys: list[str], block: np.ndarray) -> None:
    sound = np.isfinite(block)
    if not sound.all():
        row, column = np.argwhere(~sound)[0]
        cause = f"the vector of {keys[row]!r:.60} holds {block[row, column]} as {block.dtype},"
        remedy = "so the file could not be loaded. Mend the vector, or "
        raise ValueError(Message(cause, remedy + "call save()", shell=remedy + "write it as .w2v"))


def _format(labels: list[bytes], block: np.ndarray, binary: bool, newlines: bool) -> bytes:
    if binary:
        records = block.view(f"V{block[0].nbytes}").ravel().tolist()
        ends = repeat(b"\n" if newlines else b"")
        return b"".join(chain.from_iterable(zip(labels, records, ends, strict=False)))
    if block.dtype == np.float32:
        return _rows.format_text(labels, block)
    # Python's float prints a float64 fastest, but would give a float16 more digits than it has.
    values = block if block.dtype == np.float16 else block.tolist()
    lines = (f"{' '.join(map(str, row))}\n".encode() for row in values)
    return b"".join(chain.from_iterable(zip(labels, lines, strict=True)))


@contextmanager
def _open(target: File, append: bool) -> Iterator[BinaryIO]:
    """Give a file to write. After a failure to append, a local one is cut back to what it was."""
    if not (append and is_path(target)):
        with atomic_write(target) as file:
            yield file
        return
    import smart_open

    name = local_path(target)
    length = os.path.getsize(name) if os.path.isfile(name) else 0
    file = smart_open.open(name, "ab")
    try:
        with file:
            yield file
    except BaseException:
        if os.path.isfile(name):
            os.truncate(name, length)
        raise

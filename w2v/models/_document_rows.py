"""Giving each document tag a row, in memory or in a mapped file."""

import os
import tempfile
from typing import IO

import numpy as np

from w2v._io.atomic import atomic_write
from w2v._system.memory import check_fits
from w2v._system.messages import warn
from w2v.corpus.tags import TagRows, TagSummary
from w2v.models.keyedvectors import KeyedVectors

_COUNTS = ("word_count", "doc_count")


def tag_rows(dv: KeyedVectors) -> TagRows:
    """Integer tags come first, as their own rows. Only the others are in `key_to_index`."""
    named = dv.key_to_index
    return TagRows(named, next((row for tag, row in named.items() if tag != row), len(dv)))


def set_tags(dv: KeyedVectors, tags: TagSummary, update: bool) -> np.ndarray:
    """Give `dv` these tags, beside its own if updating, and return the new place of each old row.

    Rows move when integer tags are added after named ones.
    """
    old_size, old_integers = (len(dv), tag_rows(dv).int_limit) if update else (0, 0)
    integers = max(old_integers, tags.max_int + 1)
    check_fits(
        integers * (40 if dv.mapfile_path else 40 + 4 * dv.vector_size),
        f"An integer tag is its own row, so the tag {tags.max_int:,}",
        "Number the documents from 0, pass tags as strings, or set dv_mapfile.",
    )
    if integers - old_integers > max(2 * tags.distinct_ints, 1000):
        warn(
            f"An integer tag is its own row, so {tags.distinct_ints:,} tags take {integers:,} "
            f"rows, and the rest stay random. Number the documents from 0, or use strings."
        )
    names = list(dict.fromkeys([*dv.index_to_key[old_integers:old_size], *tags.names]))
    moves = np.arange(old_size)
    moves[old_integers:] += integers - old_integers
    columns = dict(dv.expandos) if update else {}
    dv.index_to_key = [*range(integers), *names]
    dv.key_to_index = {name: row for row, name in enumerate(names, integers)}
    dv.expandos = {}
    for name, column in columns.items():
        dv.expandos[name] = np.zeros(len(dv), column.dtype)
        dv.expandos[name][moves] = column
    if tags.names:
        rows = [dv.key_to_index[name] for name in tags.names]
        for name, counts in zip(_COUNTS, (tags.word_counts, tags.doc_counts), strict=True):
            dv.expandos.setdefault(name, np.zeros(len(dv), np.int64))[rows] += counts
    return moves


def allocate(dv: KeyedVectors, named: bool) -> np.ndarray:
    """Return room for the vectors of all its tags. The old ones stay readable.

    Several ranks cannot train in one mapped file, so all but one pass `named=False`.
    """
    shape = len(dv), dv.vector_size
    size = 4 * shape[0] * shape[1]
    if not (dv.mapfile_path and size):
        check_fits(size, f"The vectors of {len(dv):,} documents", "Set dv_mapfile.")
        return np.empty(shape, np.float32)
    path = os.path.expanduser(dv.mapfile_path)
    try:
        if not named:
            with tempfile.TemporaryFile(dir=os.path.dirname(os.path.abspath(path))) as file:
                _reserve(file, size)
                return np.memmap(file, np.float32, "r+", shape=shape)
        # A new file takes the name, because cutting one that is mapped would crash its users.
        with atomic_write(path) as draft:
            _reserve(draft, size)
        return np.memmap(path, np.float32, "r+", shape=shape)
    except OSError as error:
        raise OSError(error.errno, f"Cannot make dv_mapfile: {error.strerror}", path) from error


def _reserve(file: IO[bytes], size: int) -> None:
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)  # else a full disk would be a crash later
    file.truncate(size)

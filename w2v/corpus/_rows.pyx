"""Loops over rows that lie end to end in one array, as Arrow's do."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np


cdef check(const int64_t[::1] offsets, int64_t size):
    edges = np.asarray(offsets)
    if not len(edges) or edges[0] < 0 or edges.max() > size or (np.diff(edges) < 0).any():
        raise ValueError("The offsets of the rows are out of order, or beyond their data.")


def as_lines(const uint8_t[::1] data not None, const int64_t[::1] offsets not None):
    """Return each row as a line, with spaces in place of its own line feeds."""
    check(offsets, data.shape[0])
    cdef Py_ssize_t rows = offsets.shape[0] - 1, row, at, size
    cdef bytes result = PyBytes_FromStringAndSize(NULL, offsets[rows] - offsets[0] + rows)
    cdef uint8_t *target = result
    cdef const uint8_t *source
    with nogil:
        for row in range(rows):
            source, size = &data[0] + offsets[row], offsets[row + 1] - offsets[row]
            for at in range(size):
                target[at] = 32 if source[at] == 10 else source[at]
            target[size] = 10
            target += size + 1
    return result


cdef inline uint64_t draw(uint64_t state) noexcept nogil:
    """Return the 32 random bits that SplitMix64 has at this place."""
    state *= 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    return (state ^ (state >> 27)) * 0x94D049BB133111EBULL >> 32


def shuffle_rows(int32_t[::1] ids not None, const int64_t[::1] offsets not None, uint64_t key):
    """Shuffle each row in place. The draw for `ids[i]` depends only on `key + i`."""
    check(offsets, ids.shape[0])
    cdef int64_t row, at, other, first
    with nogil:
        for row in range(offsets.shape[0] - 1):
            first = offsets[row]
            for at in range(first + 1, offsets[row + 1]):
                other = first + <int64_t>(draw(key + at) * <uint64_t>(at - first + 1) >> 32)
                ids[at], ids[other] = ids[other], ids[at]

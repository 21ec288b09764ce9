"""Loops over rows that lie end to end in one array, as Arrow's do."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from w2v._vocab._intrinsics cimport prefetch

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


cdef struct Event:
    int64_t time
    int64_t item


cdef void merge(const Event *left, int64_t half, int64_t size, Event *out) noexcept nogil:
    cdef const Event *middle = left + half
    cdef const Event *right = middle
    cdef const Event *end = left + size
    cdef bint late
    while left < middle and right < end:  # No branch on the times, which nothing could predict.
        late = right.time < left.time
        out[0] = (right if late else left)[0]
        out, left, right = out + 1, left + (not late), right + late
    if left == middle:
        left, middle = right, end
    while left < middle:
        out[0] = left[0]
        out, left = out + 1, left + 1


cdef void sort_by_time(Event *events, Event *spare, int64_t size) noexcept nogil:
    """A merge sort, so ties keep their order. `spare` starts as a copy of `events`."""
    cdef int64_t half = size >> 1
    if size > 2:
        sort_by_time(spare, events, half)
        sort_by_time(spare + half, events + half, size - half)
    if size > 1:
        merge(spare, half, size, events)


def sorted_events(
    const int32_t[::1] groups not None,
    const int64_t[::1] group_order not None,
    const int64_t[::1] times not None,
    const int32_t[::1] items not None,
):
    """Deal events out to their groups, and sort each group by time while it is in cache.

    `group_order` lists each group once. Returns the times, the items and the groups' offsets.
    """
    counts = np.bincount(groups)
    is_listed = np.array_equal(np.bincount(group_order), np.ones(len(counts)))
    if not (is_listed and len(groups) == len(times) == len(items) > 0):
        raise ValueError("Each event needs a listed group, a time and an item.")
    edges = np.concatenate([[0], counts[group_order].cumsum()], dtype=np.int64)
    starts, result = np.empty(len(counts), np.int64), np.empty((len(groups), 2), np.int64)
    starts[group_order] = edges[:len(counts)]
    cdef int64_t[::1] offsets = edges, cursors = starts
    cdef int64_t[:, ::1] pairs = result, spare = np.empty((counts.max(), 2), np.int64)
    cdef Event *events = <Event *>&pairs[0, 0]
    cdef int64_t at, group, size, last = groups.shape[0] - 1
    with nogil:
        for at in range(last + 1):
            prefetch(&cursors[groups[min(at + 32, last)]])
            prefetch(events + cursors[groups[min(at + 16, last)]])
            events[cursors[groups[at]]] = Event(times[at], items[at])
            cursors[groups[at]] += 1
        for group in range(offsets.shape[0] - 1):
            size = offsets[group + 1] - offsets[group]
            at = 1
            while at < size and events[at - 1].time <= events[at].time:
                at += 1
            if at < size:
                memcpy(&spare[0, 0], events, size * sizeof(Event))
                sort_by_time(events, <Event *>&spare[0, 0], size)
            events += size
    return result[:, 0], result[:, 1].astype(np.int32), edges

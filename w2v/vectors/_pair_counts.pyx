"""Count which items come near each item, one item at a time, so that memory stays small."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


def count_near(
    const int32_t[::1] items, const int64_t[::1] offsets, int64_t size,
    const float[::1] after, const float[::1] before, int64_t most,
):
    """Return a sparse matrix's three arrays, its row sums, and how many events are repeats.

    A row keeps only its `most` heaviest entries. History i is `items[offsets[i]:offsets[i + 1]]`,
    where -1 is an unknown item. A neighbour that comes d events later adds `after[d - 1]`, and one
    that comes d events earlier adds `before[d - 1]`.
    """
    if len(after) != len(before) or offsets[0] != 0 or offsets[len(offsets) - 1] != len(items):
        raise ValueError("The offsets or the weights do not fit.")
    if np.max(items, initial=-1) >= size or np.any(np.diff(offsets) < 0):
        raise ValueError("An item or an offset is out of range.")
    # A last row takes the unknown items, so that the inner loop needs no test for them.
    cdef const int32_t[::1] rows = np.where(np.asarray(items) < 0, np.int32(size), items)
    cdef const int64_t[::1] ends = np.bincount(rows, minlength=size + 1).cumsum()
    cdef const int64_t[::1] events = _events_by_row(rows, ends)
    lengths = np.diff(offsets)
    cdef const int32_t[::1] owners = np.arange(len(lengths), dtype="i4").repeat(lengths)
    sums, seen, totals = np.zeros(size + 1), np.empty(size + 2, "i4"), np.zeros(size, "f4")
    cdef double[::1] weight = sums
    cdef int32_t[::1] touched = seen
    cdef int64_t row, i, event, near, count, repeats = 0, reach = len(after)
    cdef int32_t other, owner
    columns, values = [], []
    for row in range(size):
        count, owner = 0, -1
        with nogil:
            for i in range(ends[row - 1] if row else 0, ends[row]):
                event = events[i]
                repeats += owners[event] == owner
                owner = owners[event]
                for near in range(
                    max(offsets[owner], event - reach), min(offsets[owner + 1], event + reach + 1)
                ):
                    if near != event:
                        other = touched[count] = rows[near]
                        count += weight[other] == 0
                        weight[other] += (
                            after[near - event - 1] if near > event else before[event - near - 1]
                        )
        found = seen[:count]
        near_weights = sums[found]
        sums[found] = 0
        totals[row] = near_weights.sum()
        kept = np.flatnonzero(found != size)
        if len(kept) > most:
            kept = kept[np.argpartition(-near_weights[kept], most)[:most]]
        columns.append(found[kept])
        values.append(near_weights[kept].astype("f4"))
    starts = np.cumsum([0, *map(len, columns)], dtype=np.int64)
    return np.concatenate(values), np.concatenate(columns), starts, totals, repeats


cdef int64_t[::1] _events_by_row(const int32_t[::1] rows, const int64_t[::1] ends):
    """Sort the events' positions by their rows, by counting."""
    cdef int64_t[::1] free = np.array(ends), events = np.empty(len(rows), np.int64)
    cdef int64_t event
    with nogil:
        for event in range(rows.shape[0] - 1, -1, -1):
            free[rows[event]] -= 1
            events[free[rows[event]]] = event
    return events

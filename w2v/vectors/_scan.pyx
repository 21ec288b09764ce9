"""The inner loops of searching: the pass over the rows, and the heaps that keep the best."""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK,
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

from w2v._inner import scan_address

ctypedef void (*Kernel)(
    const float*, int64_t, const int64_t*, int64_t, const float*, float*, float*
) noexcept nogil

cdef enum:
    STRETCH = 64  # Scores tested at once against the worst that is kept.
    BLOCK = 2048  # Rows scored at once, so that their scores are ranked while in cache.
    LEAST_SHARE = 256  # Rows that a thread takes at a time, near the end.
    SPINS = 4000  # Tries at a lock before sleeping, as waking takes longer than most waits here.


@cython.final
cdef class Scan:
    """One pass of a unit `query` over `vectors`, or over the ascending rows `chosen` of them.

    Up to `seats` threads share it. Each takes blocks as it is free, so a late one delays nobody.
    Results go to each of `cosines` and `norms` that is given, and to a heap of `kept` for each seat
    in `best` and `best_places`. A place counts the rows that are scanned.
    """

    cdef const float[:, ::1] vectors
    cdef const float[::1] query
    cdef const int64_t[::1] chosen
    cdef float[::1] cosines, norms
    cdef float[:, ::1] heaps
    cdef int64_t[:, ::1] heap_places
    cdef readonly object best, best_places
    cdef Kernel kernel
    cdef Py_ssize_t count, seats, seated, taken, done
    cdef PyThread_type_lock counters, unfinished

    def __cinit__(self, vectors, query, chosen, seats, kept, cosines, norms):
        self.vectors, self.query, self.chosen, self.seats = vectors, query, chosen, seats
        self.cosines, self.norms = cosines, norms
        self.count = len(vectors if chosen is None else chosen)
        if self.query.shape[0] != self.vectors.shape[1] or seats < 1:
            raise ValueError("the shapes do not agree")
        for out in (cosines, norms):
            if out is not None and len(out) != self.count:
                raise ValueError("the shapes do not agree")
        if chosen is not None:
            for place in range(self.count):
                if not 0 <= self.chosen[place] < self.vectors.shape[0]:
                    raise IndexError("a chosen row is not there")
        self.heaps = self.best = np.empty((seats, kept), np.float32)
        self.heap_places = self.best_places = np.empty((seats, kept), np.int64)
        self.heaps[:, :] = -INFINITY
        self.heap_places[:, :] = -1
        self.kernel = <Kernel><size_t>scan_address()
        self.counters, self.unfinished = PyThread_allocate_lock(), PyThread_allocate_lock()
        if self.counters == NULL or self.unfinished == NULL:
            raise MemoryError
        if self.count:
            acquire(self.unfinished)

    def __dealloc__(self):
        if self.counters != NULL:
            PyThread_free_lock(self.counters)
        if self.unfinished != NULL:
            PyThread_free_lock(self.unfinished)

    def work(self, bint wait=False):
        """Scan until no block is left. With `wait`, go on until the other threads have finished."""
        cdef Py_ssize_t seat = self.seated, first, rows = 0
        self.seated += 1
        with nogil:
            while seat < self.seats:
                acquire(self.counters)
                self.done += rows
                if rows and self.done == self.count:
                    PyThread_release_lock(self.unfinished)
                first = self.taken
                # Blocks shrink towards the end, so that the threads finish together.
                rows = max(<Py_ssize_t>LEAST_SHARE, (self.count - first) // (2 * self.seats))
                rows = min(rows, <Py_ssize_t>BLOCK, self.count - first)
                self.taken += rows
                PyThread_release_lock(self.counters)
                if not rows:
                    break
                self.scan_block(seat, first, rows)
            if wait:
                acquire(self.unfinished)
                PyThread_release_lock(self.unfinished)

    cdef void scan_block(self, Py_ssize_t seat, Py_ssize_t first, Py_ssize_t rows) noexcept nogil:
        cdef float[BLOCK] own_cosines, own_norms
        cdef float* cosines = &own_cosines[0] if self.cosines is None else &self.cosines[first]
        cdef float* norms = &own_norms[0] if self.norms is None else &self.norms[first]
        cdef const int64_t* chosen = NULL
        cdef const float* matrix = &self.vectors[first, 0]
        cdef Py_ssize_t kept = self.heaps.shape[1]
        if self.chosen is not None:
            matrix, chosen = &self.vectors[0, 0], &self.chosen[first]
        self.kernel(matrix, self.vectors.shape[1], chosen, rows, &self.query[0], cosines, norms)
        if kept:
            offer(cosines, rows, first, &self.heaps[seat, 0], &self.heap_places[seat, 0], kept)


cdef inline void acquire(PyThread_type_lock lock) noexcept nogil:
    for _ in range(SPINS):
        if PyThread_acquire_lock(lock, NOWAIT_LOCK):
            return
    PyThread_acquire_lock(lock, WAIT_LOCK)


def keep_best(
    const float[:, ::1] scores, int64_t first_row, float[:, ::1] best, int64_t[:, ::1] best_rows
):
    """Offer each query's scores for rows from `first_row` on to its min-heap in `best`."""
    cdef Py_ssize_t queries = scores.shape[0], kept = best.shape[1], query
    if not (best.shape[0] == best_rows.shape[0] == queries and best_rows.shape[1] == kept > 0):
        raise ValueError("the shapes do not agree")
    with nogil:
        for query in range(queries):
            offer(
                &scores[query, 0], scores.shape[1], first_row,
                &best[query, 0], &best_rows[query, 0], kept,
            )


def keep_best_analogies(
    const float[:, ::1] terms,
    const int64_t[:, ::1] questions,
    bint multiply,
    int64_t first_row,
    float[:, ::1] best,
    int64_t[:, ::1] best_rows,
):
    """As `keep_best`, for the scores b + c - a, or b * c / a if `multiply`.

    Each question is the three rows of `terms` that are its a, b and c.
    """
    cdef Py_ssize_t count = questions.shape[0], width = terms.shape[1], kept = best.shape[1]
    cdef Py_ssize_t question, part, start, length, i
    cdef const float* a
    cdef const float* b
    cdef const float* c
    cdef float scores[STRETCH]
    if not (best.shape[0] == best_rows.shape[0] == count and best_rows.shape[1] == kept > 0):
        raise ValueError("the shapes do not agree")
    if questions.shape[1] != 3:
        raise ValueError("a question has three terms")
    for question in range(count):
        for part in range(3):
            if not 0 <= questions[question, part] < terms.shape[0]:
                raise IndexError("a question names a term that is not there")
    with nogil:
        for question in range(count):
            start = 0
            while start < width:
                length = min(<Py_ssize_t>STRETCH, width - start)
                a = &terms[questions[question, 0], start]
                b = &terms[questions[question, 1], start]
                c = &terms[questions[question, 2], start]
                if multiply:
                    for i in range(length):
                        scores[i] = b[i] * c[i] / (a[i] + <float>1e-6)
                else:
                    for i in range(length):
                        scores[i] = b[i] + c[i] - a[i]
                offer(
                    scores, length, first_row + start,
                    &best[question, 0], &best_rows[question, 0], kept,
                )
                start += length


cdef inline void offer(
    const float* scores, Py_ssize_t count, int64_t first_row,
    float* heap, int64_t* rows, Py_ssize_t kept,
) noexcept nogil:
    cdef Py_ssize_t start = 0, stop, i
    while start < count:
        stop = min(start + STRETCH, count)
        if stop - start < STRETCH or any_above(scores + start, heap[0]):
            for i in range(start, stop):
                if scores[i] > heap[0]:
                    replace_worst(heap, rows, kept, scores[i], first_row + i)
        start = stop


cdef inline bint any_above(const float* scores, float worst) noexcept nogil:
    cdef int above = 0
    cdef Py_ssize_t i
    for i in range(STRETCH):
        above |= -<int>(scores[i] > worst)
    return above != 0


cdef void replace_worst(
    float* heap, int64_t* rows, Py_ssize_t kept, float score, int64_t row
) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < kept:
        if child + 1 < kept and worse(heap[child + 1], rows[child + 1], heap[child], rows[child]):
            child += 1
        if not worse(heap[child], rows[child], score, row):
            break
        heap[at], rows[at] = heap[child], rows[child]
        at, child = child, 2 * child + 1
    heap[at], rows[at] = score, row


cdef inline bint worse(float score, int64_t row, float other, int64_t other_row) noexcept nogil:
    """Of equal scores, the earlier row wins."""
    return score < other or (score == other and row > other_row)

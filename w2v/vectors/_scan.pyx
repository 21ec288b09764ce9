"""The inner loops of searching: the pass over the rows, and the heaps that keep the best scores.

A heap is a min-heap of scores, beside an array of the positions at which they were found. A new
score has to be compared only with the root, and nearly all fail that test, so 64 are tested at
once. The module has no state: threads may share inputs, and each brings its own heap.
"""

from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

from w2v._inner import scan_address

ctypedef void (*Kernel)(
    const float*, int64_t, const int64_t*, int64_t, const float*, float*, float*
) noexcept nogil

cdef enum:
    STRETCH = 64  # This many scores are tested at once against the root of a heap.
    BLOCK = 2048  # This many rows are scored at once, so that their scores are ranked in cache.


def empty_heaps(Py_ssize_t count, Py_ssize_t kept):
    """Return the scores and the positions of `count` heaps, filled with minus infinity and -1."""
    scores, positions = np.empty((count, kept), np.float64), np.empty((count, kept), np.int64)
    scores.fill(-INFINITY)
    positions.fill(-1)
    return scores, positions


def scan(
    const float[:, ::1] vectors,
    const float[::1] query,
    const int64_t[::1] chosen,
    Py_ssize_t start,
    Py_ssize_t stop,
    float[::1] cosines,
    float[::1] norms,
    double[::1] best,
    int64_t[::1] positions,
):
    """Offer a heap the cosines of a unit `query` with the rows from position `start` to `stop`.

    A position is an index into the rows `chosen`, or into `vectors` if that is None. Unless they
    are None, `cosines` and `norms` get each row's cosine and length at its position.
    """
    cdef Py_ssize_t count = vectors.shape[0] if chosen is None else chosen.shape[0]
    cdef Py_ssize_t size = vectors.shape[1], kept = best.shape[0], position, rows
    cdef Kernel kernel = <Kernel><size_t>scan_address()
    cdef float[BLOCK] block_cosines, block_norms
    cdef float* cosines_out
    cdef float* norms_out
    if (
        query.shape[0] != size
        or positions.shape[0] != kept
        or not 0 <= start <= stop <= count
        or (cosines is not None and cosines.shape[0] != count)
        or (norms is not None and norms.shape[0] != count)
    ):
        raise ValueError("the shapes do not agree")
    if chosen is not None:
        for position in range(start, stop):
            if not 0 <= chosen[position] < vectors.shape[0]:
                raise IndexError("a chosen row is not there")
    with nogil:
        while start < stop:
            rows = min(<Py_ssize_t>BLOCK, stop - start)
            cosines_out = &block_cosines[0] if cosines is None else &cosines[start]
            norms_out = &block_norms[0] if norms is None else &norms[start]
            if chosen is None:
                kernel(&vectors[start, 0], size, NULL, rows, &query[0], cosines_out, norms_out)
            else:
                kernel(
                    &vectors[0, 0], size, &chosen[start], rows, &query[0], cosines_out, norms_out
                )
            if kept:
                offer(cosines_out, rows, start, &best[0], &positions[0], kept)
            start += rows


def keep_best(
    const floating[:, ::1] scores, int64_t start, double[:, ::1] best, int64_t[:, ::1] positions
):
    """Offer each query's heap its row of `scores`, whose first column has the position `start`."""
    cdef Py_ssize_t queries = scores.shape[0], kept = best.shape[1], query
    if not (best.shape[0] == positions.shape[0] == queries and positions.shape[1] == kept > 0):
        raise ValueError("the shapes do not agree")
    with nogil:
        for query in range(queries):
            offer(
                &scores[query, 0], scores.shape[1], start,
                &best[query, 0], &positions[query, 0], kept,
            )


def keep_best_analogies(
    const float[:, ::1] terms,
    const int64_t[:, ::1] questions,
    bint multiply,
    int64_t first,
    double[:, ::1] best,
    int64_t[:, ::1] positions,
):
    """Offer each question's heap the scores b + c - a, or b * c / a if `multiply`.

    A question names the three rows of `terms` that are its a, b and c. The first column of `terms`
    has the position `first`.
    """
    cdef Py_ssize_t count = questions.shape[0], width = terms.shape[1], kept = best.shape[1]
    cdef Py_ssize_t question, part, start, length, i
    cdef const float* a
    cdef const float* b
    cdef const float* c
    cdef float scores[STRETCH]
    if not (best.shape[0] == positions.shape[0] == count and positions.shape[1] == kept > 0):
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
                    &scores[0], length, first + start,
                    &best[question, 0], &positions[question, 0], kept,
                )
                start += length


cdef inline void offer(
    const floating* scores, Py_ssize_t count, int64_t first,
    double* heap, int64_t* rows, Py_ssize_t kept,
) noexcept nogil:
    cdef Py_ssize_t start = 0, stop, i
    while start < count:
        stop = min(start + STRETCH, count)
        if stop - start < STRETCH or any_above(scores + start, <floating>heap[0]):
            for i in range(start, stop):
                if scores[i] > heap[0]:
                    replace_worst(heap, rows, kept, scores[i], first + i)
        start = stop


cdef inline bint any_above(const floating* scores, floating worst) noexcept nogil:
    cdef int above = 0
    cdef Py_ssize_t i
    for i in range(STRETCH):
        above |= -<int>(scores[i] > worst)
    return above != 0


cdef void replace_worst(
    double* heap, int64_t* rows, Py_ssize_t kept, double score, int64_t row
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


cdef inline bint worse(double score, int64_t row, double other, int64_t other_row) noexcept nogil:
    """Tell whether a score ranks below another. Of equal scores, the earlier row wins."""
    return score < other or (score == other and row > other_row)

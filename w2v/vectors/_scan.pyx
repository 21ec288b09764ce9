"""The inner loops of searching. Each is written so that compilers vectorise it unaided."""

from libc.math cimport sqrtf
from libc.stdint cimport int64_t

from w2v.corpus._intrinsics cimport prefetch

cdef enum:
    LANES = 8  # Separate partial sums, since compilers may not reorder one float sum.
    LINE_FLOATS = 16
    FLOATS_AHEAD = 1024  # The processor's own prefetching stops at each page's end.
    STRETCH = 64  # Scores tested at once against the worst that is kept.


def cosines(const float[:, ::1] vectors, const float[::1] query, float[::1] out, float[::1] norms):
    """Write each row's cosine with the unit vector `query`, and its length, in one pass."""
    cdef Py_ssize_t rows = vectors.shape[0], size = vectors.shape[1], row, line
    cdef Py_ssize_t ahead = 1 + FLOATS_AHEAD // max(1, size)
    if query.shape[0] != size or out.shape[0] != rows or norms.shape[0] != rows:
        raise ValueError("the shapes do not agree")
    with nogil:
        for row in range(rows):
            for line in range((size + LINE_FLOATS - 1) // LINE_FLOATS):
                prefetch(&vectors[min(row + ahead, rows - 1), line * LINE_FLOATS])
            norms[row] = sqrtf(dot(&vectors[row, 0], &vectors[row, 0], size))
            out[row] = dot(&vectors[row, 0], &query[0], size) / norms[row] if norms[row] else 0


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef float sums[LANES]
    cdef float total = 0
    cdef Py_ssize_t whole = size // LANES, step, lane
    for lane in range(LANES):
        sums[lane] = 0
    for step in range(whole):
        for lane in range(LANES):
            sums[lane] += a[step * LANES + lane] * b[step * LANES + lane]
    for lane in range(whole * LANES, size):
        total += a[lane] * b[lane]
    return total + (
        ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]))
    )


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

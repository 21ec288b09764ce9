# One worker's view of a weight matrix: local copies of the busiest rows, and the shared rest.
#
# Shared rows are read and written by all workers without locks (Hogwild). They are the only
# memory that is raced on, and the worst that a race does is lose part of one small update.

cdef struct Uses:
    # All workers' uses of a row. The counts wrap around, and only their differences are read.
    uint32_t begun
    uint32_t merged


cdef struct OwnUses:
    uint32_t own  # since this worker last merged the row
    Uses seen  # at that merge
    double own_words, words  # that it and all workers had trained by then


cdef struct Due:
    int32_t slot
    float own, everyone


cdef struct Matrix:
    float* shared  # NULL if the model has no such matrix
    int64_t count
    int64_t size
    bint frozen
    const float* locks  # NULL if every row trains freely
    int64_t lock_count
    # The local rows are one range, so finding a row takes no table, which would miss the cache.
    uint64_t first_local
    uint64_t local_count
    int64_t stride
    float* copies  # followed by their bases, which are what they held after their last merge
    uint64_t first_counted
    uint64_t counted
    Uses* uses  # of each row, and then the count of trained words
    OwnUses* own_uses  # of each local row, and then the same count
    float least_uses  # by all workers, at which a local row is merged
    Due* due  # room for the local rows
    Damping damping
    bint is_output
    # With subwords, a word's input is the mean of its own row and its bag of their rows.
    Matrix* subwords
    const int64_t* bag_offsets
    const int32_t* bag_rows
    const float* shares  # of a word's change, for its own row and then for each row of its bag
    float** parts  # room for the rows of the largest bag, and the word's own
    float* spare  # and for two rows


cdef inline void* choose(bint condition, void* yes, void* no) noexcept nogil:
    # By a mask, because the processor could not predict a branch.
    return <void*>(<uintptr_t>no ^ ((<uintptr_t>no ^ <uintptr_t>yes) & -<uintptr_t>condition))


cdef inline float* row_of(const Matrix* matrix, int64_t row) noexcept nogil:
    cdef uint64_t slot = row - matrix.first_local
    cdef uintptr_t copy = <uintptr_t>matrix.copies + slot * matrix.stride * sizeof(float)
    return <float*>choose(slot < matrix.local_count, <void*>copy, matrix.shared + row * matrix.size)


cdef inline float lock_of(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.frozen:
        return 0
    return 1 if matrix.locks == NULL else matrix.locks[row % matrix.lock_count]


cdef inline float* shared_row(const Matrix* matrix, int64_t row) noexcept nogil:
    return matrix.shared + row * matrix.size


cdef inline bint is_local(const Matrix* matrix, int64_t row) noexcept nogil:
    return <uint64_t>(row - matrix.first_local) < matrix.local_count


cdef inline int64_t count_parts(const Matrix* matrix, int64_t row) noexcept nogil:
    """How many rows an input is the mean of."""
    if matrix.subwords == NULL:
        return 1
    return 1 + matrix.bag_offsets[row + 1] - matrix.bag_offsets[row]


cdef inline int64_t list_parts(const Matrix* matrix, int64_t row, bint shared) noexcept nogil:
    cdef int64_t i, part, count = count_parts(matrix, row)
    matrix.parts[0] = shared_row(matrix, row)
    for i in range(1, count):
        part = matrix.bag_rows[matrix.bag_offsets[row] + i - 1]
        matrix.parts[i] = (
            shared_row(matrix.subwords, part) if shared else row_of(matrix.subwords, part)
        )
    return count


cdef inline float part_lock(const Matrix* matrix, int64_t row, int64_t part) noexcept nogil:
    if part == 0:
        return lock_of(matrix, row)
    return lock_of(matrix.subwords, matrix.bag_rows[matrix.bag_offsets[row] + part - 1])


cdef inline bint has_locks(const Matrix* matrix) noexcept nogil:
    return (
        matrix.frozen or matrix.locks != NULL
        or matrix.subwords != NULL and has_locks(matrix.subwords)
    )


cdef inline float input_lock(const Matrix* matrix, int64_t row) noexcept nogil:
    """The share of its error by which an input moves."""
    cdef int64_t i, count = count_parts(matrix, row)
    cdef float total = 0
    for i in range(count):
        total += part_lock(matrix, row, i)
    return total / count


cdef inline int64_t whole_lines(int64_t floats) noexcept nogil:
    return floats + (-floats & (LINE_FLOATS - 1))


cdef inline Copy slot_copy(float* slots, int64_t slot, int64_t size) noexcept nogil:
    cdef float* now = slots + 2 * slot * whole_lines(size)
    return Copy(now, now + whole_lines(size), size)


cdef inline void take_copy(
    const Matrix* matrix, int64_t row, const Copy* copy, Upcoming* upcoming, bint shared
) noexcept nogil:
    cdef int64_t count = list_parts(matrix, row, shared)
    kernel.gather(copy, matrix.parts, NULL, count, <float>1 / count, upcoming)


cdef void return_copy(
    const Matrix* matrix, int64_t row, const Copy* copy, float way, Upcoming* upcoming, bint shared
) noexcept nogil:
    """Add a copy's change, which took it about `way` to its optimum, to each row behind it.

    Other workers' copies, and words with the same subwords, correct the same error and would
    overshoot. As far as they have already moved the row in this direction, the change is cut down.
    With `shared`, the subwords' local copies are passed over.
    """
    cdef int64_t i, count = list_parts(matrix, row, shared)
    cdef Copy current = Copy(matrix.spare, matrix.spare, matrix.size)
    cdef const float* shares = NULL
    cdef float lock, weight = 1
    if count == 1:
        current.now = matrix.parts[0]
    else:
        shares = matrix.shares + matrix.bag_offsets[row] + row
        prefetch(shares)  # They arrive while the rows are gathered.
        prefetch(shares + count - 1)
        kernel.gather(&current, matrix.parts, NULL, count, <float>1 / count, upcoming)
    weight -= min(1, max(0, way * kernel.overlap(copy, current.now)))
    if count == 1 or not has_locks(matrix):
        kernel.scatter(copy, matrix.parts, shares, count, weight, upcoming)
    elif (lock := input_lock(matrix, row)) != 0:
        for i in range(count):
            kernel.scatter(
                copy, matrix.parts + i, shares + i, 1, weight * part_lock(matrix, row, i) / lock,
                upcoming,
            )


cdef inline Copy local_copy(const Matrix* matrix, int64_t slot) noexcept nogil:
    cdef float* now = matrix.copies + slot * matrix.stride
    return Copy(now, now + matrix.local_count * matrix.stride, matrix.size)


@cython.final
cdef class Rows:
    """A weight matrix as one worker sees it.

    Row i's updates are multiplied by `locks[i % len(locks)]`. A frozen matrix is only read.
    With a `plan` (see `training/merging.py`), it counts uses and keeps copies of the local rows.
    `bags` is `(offsets, rows, shares, subwords)`: input i is then the mean of row i and of the rows
    `rows[offsets[i]:offsets[i + 1]]` of `subwords`. Each of them in turn gets the input's error
    times the next of `shares`.
    """

    cdef Matrix matrix
    cdef Buffer scratch
    cdef object arrays

    def __init__(
        self, weights, const float[::1] locks=None, plan=None, bint frozen=False, bags=None
    ):
        cdef const float[:, ::1] view = weights
        cdef Matrix* matrix = &self.matrix
        if view.shape[0] == 0 or view.shape[1] == 0 or not (frozen or weights.flags.writeable):
            raise ValueError("Weights must be writable and not empty.")
        self.arrays = (view, locks)
        matrix.shared, matrix.frozen = <float*>&view[0, 0], frozen
        matrix.count, matrix.size = view.shape[0], view.shape[1]
        if locks is not None and locks.shape[0]:
            matrix.locks, matrix.lock_count = &locks[0], locks.shape[0]
        if plan is not None:
            self.follow(plan, plan.uses, plan.uncounted)
        cdef int64_t parts = 1
        if bags is not None:
            parts += self.attach(bags[0], bags[1], bags[2], bags[3])
        self.scratch = Buffer()
        matrix.parts = <float**>self.scratch.reserve(parts * 8 + 2 * matrix.size * sizeof(float))
        matrix.spare = <float*>(matrix.parts + parts)

    cdef int64_t attach(
        self, const int64_t[::1] offsets, const int32_t[::1] rows, const float[::1] shares,
        Rows subwords,
    ) except -1:
        """Check the bags, keep them, and return the size of the largest."""
        cdef Matrix* matrix = &self.matrix
        if (
            offsets is None or rows is None or shares is None or subwords is None
            or shares.shape[0] != matrix.count + rows.shape[0]
            or offsets.shape[0] != matrix.count + 1
            or not cuts_cleanly(offsets, rows.shape[0])
            or not 0 <= np.min(rows, initial=0) <= np.max(rows, initial=0) < subwords.matrix.count
            or subwords.matrix.size != matrix.size
            or subwords.matrix.frozen != matrix.frozen
        ):
            raise ValueError("The bags of subwords do not fit the words or the subwords' vectors.")
        self.arrays += (offsets, rows, shares, subwords)
        matrix.subwords, matrix.shares = &subwords.matrix, &shares[0]
        matrix.bag_offsets, matrix.bag_rows = &offsets[0], &rows[0]
        return np.diff(offsets).max()

    cdef follow(self, plan, uint32_t[:, ::1] uses, const float[::1] uncounted):
        cdef Matrix* matrix = &self.matrix
        cdef Damping* damping = &matrix.damping
        local, counted = plan.local, plan.counted
        if (
            not 0 <= counted.start <= local.start <= local.stop <= counted.stop <= matrix.count
            or (uses.shape[0], uses.shape[1]) != (matrix.count + 1, 2)
            or uncounted is not None and uncounted.shape[0] != matrix.count
        ):
            raise ValueError("The merges were planned for another matrix.")
        matrix.first_local, matrix.local_count = local.start, len(local)
        matrix.first_counted, matrix.counted = counted.start, len(counted)
        matrix.stride, matrix.is_output = whole_lines(matrix.size), plan.is_output
        # NumPy asks the kernel for huge pages, which malloc does not.
        cdef float[::1] block = np.empty(2 * len(local) * matrix.stride + 32, np.float32)
        cdef float[::1] moves = np.zeros(WATCHED_ROWS * matrix.size, np.float32)
        cdef uint32_t[:, ::1] own_uses = np.zeros((len(local) + 1, sizeof(OwnUses) // 4), np.uint32)
        cdef uint32_t[:, ::1] due = np.empty((len(local) + 1, 3), np.uint32)
        matrix.due = <Due*>&due[0, 0]
        self.arrays += (block, moves, own_uses, due, uses, uncounted)
        matrix.copies = <float*>((<uintptr_t>&block[0] + 127) & ~<uintptr_t>127)
        matrix.uses, matrix.own_uses = <Uses*>&uses[0, 0], <OwnUses*>&own_uses[0, 0]
        matrix.least_uses = plan.least_uses
        damping.pairs, damping.share = plan.pairs, plan.share
        damping.uncounted = NULL if uncounted is None else &uncounted[0]
        damping.first_watched, damping.moves = plan.first_watched, &moves[0]

# One worker's view of a weight matrix: private copies of hot rows, and the shared rest.
#
# Shared rows are read and written by all workers without locks (Hogwild). They are the only
# memory that is raced on, and the worst that a race does is lose part of one small update.

cdef struct Matrix:
    float* shared  # NULL if the model has no such matrix
    int64_t count
    int64_t size
    bint frozen
    const float* locks  # NULL if every row trains freely
    int64_t lock_count
    # The hot rows are one range, so finding a row takes no table, which would miss the cache.
    uint64_t first_hot
    uint64_t hot_count
    int64_t stride
    # Each copy is followed by its uses left until a merge, so that counting costs no cache miss.
    float* copies
    uint64_t hot_floats  # from a copy to its base, which is what it held after its last merge
    const int32_t* periods
    const float* weights
    int32_t shared_uses_left  # all shared rows count this down, to no effect
    # The rows of this range are copied for as long as they are in use, unless they are hot.
    uint64_t first_held
    uint64_t held
    # With subwords, a word's input is the mean of its own row and its bag of their rows.
    Matrix* subwords
    const int64_t* bag_offsets
    const int32_t* bag_rows
    const float* shares  # of a word's change, for its own row and then for each row of its bag
    float** parts  # room for the rows of the largest bag, and the word's own
    float* spare  # and for one row


cdef inline void* choose(bint condition, void* yes, void* no) noexcept nogil:
    # By a mask, because the processor could not predict a branch.
    return <void*>(<uintptr_t>no ^ ((<uintptr_t>no ^ <uintptr_t>yes) & -<uintptr_t>condition))


cdef inline float* row_of(const Matrix* matrix, int64_t row) noexcept nogil:
    cdef uint64_t slot = row - matrix.first_hot
    cdef uintptr_t copy = <uintptr_t>matrix.copies + slot * matrix.stride * sizeof(float)
    return <float*>choose(slot < matrix.hot_count, <void*>copy, matrix.shared + row * matrix.size)


cdef inline uint64_t offset_in_copies(const Matrix* matrix, const float* row) noexcept nogil:
    return (<uintptr_t>row - <uintptr_t>matrix.copies) // sizeof(float)


cdef inline int32_t* uses_left(const Matrix* matrix, float* copy) noexcept nogil:
    return <int32_t*>(copy + matrix.size)


cdef inline float lock_of(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.frozen:
        return 0
    return 1 if matrix.locks == NULL else matrix.locks[row % matrix.lock_count]


cdef inline float* shared_row(const Matrix* matrix, int64_t row) noexcept nogil:
    return matrix.shared + row * matrix.size


cdef inline bint is_hot(const Matrix* matrix, int64_t row) noexcept nogil:
    return <uint64_t>(row - matrix.first_hot) < matrix.hot_count


cdef inline bint is_held(const Matrix* matrix, int64_t row) noexcept nogil:
    return (row - matrix.first_held < matrix.held) & (not is_hot(matrix, row))


cdef inline int64_t count_parts(const Matrix* matrix, int64_t row) noexcept nogil:
    """How many rows an input is the mean of."""
    if matrix.subwords == NULL:
        return 1
    return 1 + matrix.bag_offsets[row + 1] - matrix.bag_offsets[row]


cdef inline int64_t list_parts(const Matrix* matrix, int64_t row) noexcept nogil:
    cdef int64_t i, count = count_parts(matrix, row)
    matrix.parts[0] = shared_row(matrix, row)
    for i in range(1, count):
        matrix.parts[i] = row_of(matrix.subwords, matrix.bag_rows[matrix.bag_offsets[row] + i - 1])
    return count


cdef inline const float* shares_of(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.subwords == NULL:
        return NULL
    return matrix.shares + matrix.bag_offsets[row] + row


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
    const Matrix* matrix, int64_t row, const Copy* copy, Upcoming* upcoming
) noexcept nogil:
    cdef int64_t count = list_parts(matrix, row)
    kernel.gather(copy, matrix.parts, NULL, count, <float>1 / count, upcoming)


cdef void return_copy(
    const Matrix* matrix, int64_t row, const Copy* copy, float weight, float way, Upcoming* upcoming
) noexcept nogil:
    """Add a copy's change, which took it about `way` to its optimum, to each row behind it.

    Words in one window share subwords, so they correct the same error and would overshoot. As far
    as others have already moved a composed row in this direction, its change is cut down.
    """
    cdef int64_t i, count = list_parts(matrix, row)
    cdef Copy current = Copy(matrix.spare, matrix.spare, matrix.size)
    cdef const float* shares = shares_of(matrix, row)
    cdef float lock
    if way and count > 1:
        prefetch(shares)  # They arrive while the rows are gathered.
        prefetch(shares + count - 1)
        kernel.gather(&current, matrix.parts, NULL, count, <float>1 / count, upcoming)
        weight *= 1 - min(1, max(0, way * kernel.overlap(copy, current.now)))
    if count == 1 or not has_locks(matrix):
        kernel.scatter(copy, matrix.parts, shares, count, weight, upcoming)
    elif (lock := input_lock(matrix, row)) != 0:
        for i in range(count):
            kernel.scatter(
                copy, matrix.parts + i, shares + i, 1, weight * part_lock(matrix, row, i) / lock,
                upcoming,
            )


cdef inline Copy private_copy(const Matrix* matrix, int64_t slot) noexcept nogil:
    cdef float* now = matrix.copies + slot * matrix.stride
    return Copy(now, now + matrix.hot_floats, matrix.size)


cdef inline void merge_slot(const Matrix* matrix, int64_t slot, float way) noexcept nogil:
    cdef Copy copy = private_copy(matrix, slot)
    cdef int64_t row = matrix.first_hot + slot
    if matrix.subwords == NULL:
        kernel.merge(&copy, shared_row(matrix, row), matrix.weights[slot])
    else:
        # The periods allow for a row's other copies, but not for words with the same subwords.
        way = min(1, way * matrix.periods[slot])
        return_copy(matrix, row, &copy, matrix.weights[slot], way, NULL)
        take_copy(matrix, row, &copy, NULL)
    uses_left(matrix, copy.now)[0] = matrix.periods[slot]


cdef enum:
    MERGE_QUEUE = 64
    MERGE_DELAY = 3  # words trained while the shared row travels from another core


cdef struct Merge:
    const Matrix* matrix
    int64_t slot
    int64_t due


cdef struct Merges:
    Merge queue[MERGE_QUEUE]
    uint64_t added
    uint64_t done
    int64_t clock
    float way  # to its optimum that an input goes in one stay in the window, at the current rate


cdef inline void merge_oldest(Merges* merges) noexcept nogil:
    cdef Merge oldest = merges.queue[merges.done % MERGE_QUEUE]
    cdef const Matrix* matrix = oldest.matrix
    merges.done += 1
    merge_slot(matrix, oldest.slot, merges.way)
    count_bag_uses(merges, matrix, matrix.first_hot + oldest.slot, matrix.periods[oldest.slot])


cdef inline void merge_due(Merges* merges) noexcept nogil:
    merges.clock += 1
    while (
        merges.done < merges.added and merges.queue[merges.done % MERGE_QUEUE].due <= merges.clock
    ):
        merge_oldest(merges)


cdef void queue_merge(Merges* merges, const Matrix* matrix, float* row) noexcept nogil:
    cdef uint64_t slot = offset_in_copies(matrix, row) // matrix.stride
    if slot >= matrix.hot_count:
        return
    while merges.added - merges.done == MERGE_QUEUE:
        merge_oldest(merges)
    fetch_floats(shared_row(matrix, matrix.first_hot + slot), matrix.size, False)
    fetch_floats(row + matrix.hot_floats, matrix.size, False)
    prefetch(matrix.periods + slot)
    prefetch(matrix.weights + slot)
    merges.queue[merges.added % MERGE_QUEUE] = Merge(matrix, slot, merges.clock + MERGE_DELAY)
    merges.added += 1


cdef inline void count_use(Merges* merges, Matrix* matrix, float* row, int uses) noexcept nogil:
    cdef int32_t* left
    if matrix.hot_count:
        left = <int32_t*>choose(
            offset_in_copies(matrix, row) < matrix.hot_floats,
            uses_left(matrix, row), &matrix.shared_uses_left,
        )
        left[0] -= uses
        if left[0] <= 0:
            left[0] = INT32_MAX  # until it is merged
            queue_merge(merges, matrix, row)


cdef inline void count_bag_uses(
    Merges* merges, const Matrix* matrix, int64_t row, int uses
) noexcept nogil:
    cdef int64_t i
    if matrix.subwords != NULL and matrix.subwords.hot_count:
        for i in range(matrix.bag_offsets[row], matrix.bag_offsets[row + 1]):
            count_use(merges, matrix.subwords, row_of(matrix.subwords, matrix.bag_rows[i]), uses)


cdef void copy_hot_rows(const Matrix* matrix, uint64_t key) noexcept nogil:
    cdef uint64_t slot
    cdef Copy copy
    for slot in range(matrix.hot_count):
        copy = private_copy(matrix, slot)
        take_copy(matrix, matrix.first_hot + slot, &copy, NULL)
        # Staggered, so that the workers do not all merge a row at the same moment.
        uses_left(matrix, copy.now)[0] = 1 + random_at(key, slot) % max(1, matrix.periods[slot])


@cython.final
cdef class Rows:
    """A weight matrix as one worker sees it.

    Row i's updates are multiplied by `locks[i % len(locks)]`. A frozen matrix is only read.
    `hot` is `(first, periods, weights)`: the worker keeps a copy of row `first + i`, and after
    `periods[i]` uses adds `weights[i]` times its change to the shared row and takes a fresh copy.
    Any other row in the range `held` is copied while it is in the window or among the negatives.
    `bags` is `(offsets, rows, shares, subwords)`: input i is then the mean of row i and of the rows
    `rows[offsets[i]:offsets[i + 1]]` of `subwords`. Each of them in turn gets the input's error
    times the next of `shares`.
    """

    cdef Matrix matrix
    cdef Buffer scratch
    cdef object arrays

    def __init__(
        self, weights, const float[::1] locks=None, hot=None, bint frozen=False, bags=None,
        held=range(0),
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
        if hot is not None and not frozen:
            self.keep_private(hot[0], hot[1], hot[2])
        cdef int64_t parts = 1
        if bags is not None:
            parts += self.attach(bags[0], bags[1], bags[2], bags[3])
        held = range(matrix.count) if bags is not None else range(0) if frozen else held
        matrix.first_held, matrix.held = held.start, len(held)
        self.scratch = Buffer()
        matrix.parts = <float**>self.scratch.reserve(parts * 8 + matrix.size * sizeof(float))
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

    cdef keep_private(self, int64_t first, const int32_t[::1] periods, const float[::1] weights):
        cdef Matrix* matrix = &self.matrix
        cdef int64_t count = periods.shape[0]
        if first < 0 or first + count > matrix.count or weights.shape[0] != count:
            raise ValueError("The hot rows were planned for another matrix.")
        matrix.stride = (matrix.size // LINE_FLOATS + 1) * LINE_FLOATS
        # NumPy asks the kernel for huge pages, which malloc does not.
        cdef float[::1] block = np.empty(2 * count * matrix.stride + 32, np.float32)
        self.arrays += (block, periods, weights)
        matrix.copies = <float*>((<uintptr_t>&block[0] + 127) & ~<uintptr_t>127)
        matrix.first_hot, matrix.hot_count, matrix.hot_floats = first, count, count * matrix.stride
        matrix.periods, matrix.weights = &periods[0], &weights[0]

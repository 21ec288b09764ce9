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


cdef inline float* shared_row(const Matrix* matrix, int64_t slot) noexcept nogil:
    return matrix.shared + (matrix.first_hot + slot) * matrix.size


cdef inline void merge_slot(const Matrix* matrix, int64_t slot) noexcept nogil:
    cdef float* copy = matrix.copies + slot * matrix.stride
    kernel.merge(
        shared_row(matrix, slot), copy, copy + matrix.hot_floats, matrix.weights[slot], matrix.size
    )
    uses_left(matrix, copy)[0] = matrix.periods[slot]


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


cdef inline void merge_oldest(Merges* merges) noexcept nogil:
    cdef Merge* oldest = &merges.queue[merges.done % MERGE_QUEUE]
    merge_slot(oldest.matrix, oldest.slot)
    merges.done += 1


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
    if merges.added - merges.done == MERGE_QUEUE:
        merge_oldest(merges)
    fetch_floats(shared_row(matrix, slot), matrix.size, False)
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


cdef void copy_hot_rows(const Matrix* matrix, uint64_t key) noexcept nogil:
    cdef uint64_t slot
    cdef float* copy
    for slot in range(matrix.hot_count):
        copy = matrix.copies + slot * matrix.stride
        memcpy(copy, shared_row(matrix, slot), matrix.size * sizeof(float))
        memcpy(copy + matrix.hot_floats, copy, matrix.size * sizeof(float))
        # Staggered, so that the workers do not all merge a row at the same moment.
        uses_left(matrix, copy)[0] = 1 + random_at(key, slot) % max(1, matrix.periods[slot])


@cython.final
cdef class Rows:
    """A weight matrix as one worker sees it.

    Row i's updates are multiplied by `locks[i % len(locks)]`. A frozen matrix is only read.
    `hot` is `(first, periods, weights)`: the worker keeps a copy of row `first + i`, and after
    `periods[i]` uses adds `weights[i]` times its change to the shared row and takes a fresh copy.
    """

    cdef Matrix matrix
    cdef object arrays

    def __init__(self, weights, const float[::1] locks=None, hot=None, bint frozen=False):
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

# One worker's view of a weight matrix: private copies of hot rows, and the shared rest.
#
# Shared rows are read and written by all workers without locks (Hogwild). They are the only
# memory that is raced on, and the worst that a race does is lose part of one small update.

cdef struct Slot:
    int32_t uses_left
    int32_t period
    float weight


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
    float* copies
    float* bases  # what each copy held after its last merge
    Slot* slots  # one more than there are hot rows: all shared rows count down the last


cdef inline float* row_of(const Matrix* matrix, int64_t row) noexcept nogil:
    cdef uint64_t slot = row - matrix.first_hot
    cdef uintptr_t shared = <uintptr_t>(matrix.shared + row * matrix.size)
    cdef uintptr_t copy = <uintptr_t>matrix.copies + slot * matrix.stride * sizeof(float)
    # Chosen by a mask, because the processor could not predict a branch.
    return <float*>(shared ^ ((shared ^ copy) & -<uintptr_t>(slot < matrix.hot_count)))


cdef inline Slot* slot_of(const Matrix* matrix, int64_t row) noexcept nogil:
    return matrix.slots + min(<uint64_t>row - matrix.first_hot, matrix.hot_count)


cdef inline float lock_of(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.frozen:
        return 0
    return 1 if matrix.locks == NULL else matrix.locks[row % matrix.lock_count]


cdef inline void fetch_floats(const float* start, int64_t count, bint frozen) noexcept nogil:
    # The processor follows a long row by itself once it has seen the start.
    # The same number of lines for any alignment keeps the loop predictable.
    cdef const float* last = start + min(count, 20 * LINE_FLOATS) - 1
    if frozen:
        while start < last:
            prefetch(start)
            start += LINE_FLOATS
        prefetch(last)
    else:
        while start < last:
            prefetch_to_write(start)
            start += LINE_FLOATS
        prefetch_to_write(last)


cdef inline void fetch_row(const Matrix* matrix, int64_t row) noexcept nogil:
    fetch_floats(row_of(matrix, row), matrix.size, matrix.frozen)
    if matrix.hot_count:
        prefetch(slot_of(matrix, row))


cdef inline void merge_slot(const Matrix* matrix, int64_t slot) noexcept nogil:
    kernel.merge(
        matrix.shared + (matrix.first_hot + slot) * matrix.size,
        matrix.copies + slot * matrix.stride,
        matrix.bases + slot * matrix.stride,
        matrix.slots[slot].weight,
        matrix.size,
    )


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


cdef void queue_merge(Merges* merges, const Matrix* matrix, uint64_t slot) noexcept nogil:
    matrix.slots[slot].uses_left = matrix.slots[slot].period
    if slot == matrix.hot_count:
        return
    if merges.added - merges.done == MERGE_QUEUE:
        merge_oldest(merges)
    fetch_floats(matrix.shared + (matrix.first_hot + slot) * matrix.size, matrix.size, False)
    fetch_floats(matrix.bases + slot * matrix.stride, matrix.size, False)
    merges.queue[merges.added % MERGE_QUEUE] = Merge(matrix, slot, merges.clock + MERGE_DELAY)
    merges.added += 1


cdef inline void count_use(
    Merges* merges, const Matrix* matrix, int64_t row, int32_t uses
) noexcept nogil:
    cdef Slot* slot
    if matrix.hot_count:
        slot = slot_of(matrix, row)
        slot.uses_left -= uses
        if slot.uses_left <= 0:
            queue_merge(merges, matrix, slot - matrix.slots)


cdef void copy_hot_rows(const Matrix* matrix, uint64_t key) noexcept nogil:
    cdef uint64_t slot
    cdef const float* row
    for slot in range(matrix.hot_count):
        row = matrix.shared + (matrix.first_hot + slot) * matrix.size
        memcpy(matrix.copies + slot * matrix.stride, row, matrix.size * sizeof(float))
        row = matrix.copies + slot * matrix.stride
        memcpy(matrix.bases + slot * matrix.stride, row, matrix.size * sizeof(float))
        # Staggered, so that the workers do not all merge a row at the same moment.
        matrix.slots[slot].uses_left = 1 + random_at(key, slot) % matrix.slots[slot].period


@cython.final
cdef class Rows:
    """A weight matrix as one worker sees it.

    Row i's updates are multiplied by `locks[i % len(locks)]`. A frozen matrix is only read.
    `hot` is `(first, periods, weights)`: the worker keeps a copy of row `first + i`, and after
    `periods[i]` uses adds `weights[i]` times its change to the shared row and takes a fresh copy.
    """

    cdef Matrix matrix
    cdef Buffer slots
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
        cdef int64_t slot, count = periods.shape[0]
        if first < 0 or first + count > matrix.count or weights.shape[0] != count:
            raise ValueError("The hot rows were planned for another matrix.")
        self.slots = Buffer()
        matrix.slots = <Slot*>self.slots.reserve((count + 1) * sizeof(Slot))
        for slot in range(count):
            matrix.slots[slot] = Slot(1, max(1, periods[slot]), weights[slot])
        matrix.slots[count] = Slot(INT32_MAX, INT32_MAX, 0)
        matrix.stride = (matrix.size + LINE_FLOATS - 1) // LINE_FLOATS * LINE_FLOATS
        # NumPy asks the kernel for huge pages, which malloc does not.
        cdef float[::1] block = np.empty(2 * count * matrix.stride + 32, np.float32)
        self.arrays += (block,)
        matrix.copies = <float*>((<uintptr_t>&block[0] + 127) & ~<uintptr_t>127)
        matrix.bases = matrix.copies + count * matrix.stride
        matrix.first_hot, matrix.hot_count = first, count

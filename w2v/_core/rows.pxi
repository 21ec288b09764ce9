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
    const int32_t* slots  # the private slot of each row or -1; NULL if none is private
    int64_t slot_count
    int64_t stride
    float* copies
    float* bases  # what each copy held after its last merge
    int32_t* uses_left
    const int64_t* slot_rows
    const int32_t* periods
    const float* weights


cdef inline float* row_of(const Matrix* matrix, int64_t row) noexcept nogil:
    cdef float* shared = matrix.shared + row * matrix.size
    if matrix.slots == NULL:
        return shared
    cdef int64_t slot = matrix.slots[row]
    # Chosen by a mask, because the processor could not predict a branch.
    cdef uintptr_t is_shared = <uintptr_t>(slot >> 63)
    cdef uintptr_t copy = <uintptr_t>matrix.copies + slot * matrix.stride * sizeof(float)
    return <float*>((<uintptr_t>shared & is_shared) | (copy & ~is_shared))


cdef inline float lock_of(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.frozen:
        return 0
    return 1 if matrix.locks == NULL else matrix.locks[row % matrix.lock_count]


cdef inline void fetch_row(const Matrix* matrix, const float* row) noexcept nogil:
    # The processor follows a long row by itself once it has seen the start.
    cdef const float* last = row + min(matrix.size, 20 * LINE_FLOATS) - 1
    if matrix.frozen:
        while row < last:
            prefetch(row)
            row += LINE_FLOATS
        prefetch(last)
    else:
        while row < last:
            prefetch_to_write(row)
            row += LINE_FLOATS
        prefetch_to_write(last)


cdef inline void merge_slot(const Matrix* matrix, int64_t slot) noexcept nogil:
    kernel.merge(
        matrix.shared + matrix.slot_rows[slot] * matrix.size,
        matrix.copies + slot * matrix.stride,
        matrix.bases + slot * matrix.stride,
        matrix.weights[slot],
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


cdef void queue_merge(Merges* merges, const Matrix* matrix, int64_t slot) noexcept nogil:
    if merges.added - merges.done == MERGE_QUEUE:
        merge_oldest(merges)
    matrix.uses_left[slot] = matrix.periods[slot]
    fetch_row(matrix, matrix.shared + matrix.slot_rows[slot] * matrix.size)
    fetch_row(matrix, matrix.bases + slot * matrix.stride)
    merges.queue[merges.added % MERGE_QUEUE] = Merge(matrix, slot, merges.clock + MERGE_DELAY)
    merges.added += 1


cdef inline void count_use(
    Merges* merges, const Matrix* matrix, int64_t row, int32_t uses
) noexcept nogil:
    if matrix.slots == NULL:
        return
    # Shared rows count down a spare entry before the first, which spares a branch.
    cdef int64_t slot = matrix.slots[row]
    matrix.uses_left[slot] -= uses
    if matrix.uses_left[slot] <= 0:
        if slot < 0:
            matrix.uses_left[slot] = INT32_MAX
        else:
            queue_merge(merges, matrix, slot)


@cython.final
cdef class HotRows:
    """The rows of a matrix that every worker keeps a copy of, shared by all of them.

    After `periods[i]` uses of `rows[i]`, a worker adds `weights[i]` times its change to the
    shared row and takes a fresh copy.
    """

    cdef int32_t[::1] slots
    cdef const int64_t[::1] rows
    cdef const int32_t[::1] periods
    cdef const float[::1] weights

    def __init__(self, int64_t row_count, rows, periods, weights):
        if not len(rows) == len(periods) == len(weights) > 0 or np.min(rows) < 0:
            raise ValueError("Each hot row needs a number, a period and a weight.")
        slots = np.full(row_count, -1, np.int32)
        slots[rows] = np.arange(len(rows))
        self.slots = slots
        self.rows = np.array(rows, np.int64)
        self.periods = np.array(periods, np.int32)
        self.weights = np.array(weights, np.float32)


@cython.final
cdef class Rows:
    """A weight matrix as one worker sees it.

    Row i's updates are multiplied by `locks[i % len(locks)]`. A frozen matrix is only read.
    """

    cdef Matrix matrix
    cdef object arrays

    def __init__(
        self,
        weights,
        const float[::1] locks=None,
        HotRows hot=None,
        bint frozen=False,
    ):
        cdef const float[:, ::1] view = weights
        cdef Matrix* matrix = &self.matrix
        if view.shape[0] == 0 or view.shape[1] == 0 or not (frozen or weights.flags.writeable):
            raise ValueError("Weights must be writable and not empty.")
        self.arrays = (view, locks, hot)
        matrix.shared, matrix.frozen = <float*>&view[0, 0], frozen
        matrix.count, matrix.size = view.shape[0], view.shape[1]
        if locks is not None and locks.shape[0]:
            matrix.locks, matrix.lock_count = &locks[0], locks.shape[0]
        if hot is not None:
            if frozen or hot.slots.shape[0] != matrix.count:
                raise ValueError("The hot rows were planned for another matrix.")
            self.keep_private(hot)

    cdef keep_private(self, HotRows hot):
        cdef Matrix* matrix = &self.matrix
        cdef int64_t count = hot.rows.shape[0]
        matrix.slots, matrix.slot_count, matrix.slot_rows = &hot.slots[0], count, &hot.rows[0]
        matrix.periods, matrix.weights = &hot.periods[0], &hot.weights[0]
        matrix.stride = (matrix.size + LINE_FLOATS - 1) // LINE_FLOATS * LINE_FLOATS
        # NumPy asks the kernel for huge pages, which malloc does not.
        cdef float[::1] block = np.empty(count * (2 * matrix.stride + 1) + 64, np.float32)
        self.arrays += (block,)
        matrix.copies = <float*>((<uintptr_t>&block[0] + 127) & ~<uintptr_t>127)
        matrix.bases = matrix.copies + count * matrix.stride
        matrix.uses_left = <int32_t*>(matrix.bases + count * matrix.stride) + 1


cdef void copy_hot_rows(const Matrix* matrix, uint64_t key) noexcept nogil:
    cdef int64_t slot, at
    if matrix.slots == NULL:
        return
    (matrix.uses_left - 1)[0] = INT32_MAX
    for slot in range(matrix.slot_count):
        at = slot * matrix.stride
        kernel.mix(
            matrix.copies + at,
            matrix.bases + at,
            [matrix.shared + matrix.slot_rows[slot] * matrix.size],
            1,
            1,
            matrix.size,
        )
        # Staggered, so that the workers do not all merge a row at the same moment.
        matrix.uses_left[slot] = 1 + <uint32_t>random_at(key, slot) % max(1, matrix.periods[slot])

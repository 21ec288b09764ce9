# One worker's view of a weight matrix: its own copies of the most used rows, and the shared rest.
#
# All workers read and write the shared rows without locks (Niu, Recht, Ré and Wright 2011,
# "Hogwild!"). The worst that such a race does is to lose part of one small update. The rows of
# frequent words would always be in transit between the cores' caches, so each worker trains copies
# of them, called local rows, which local_rows.pxi merges.
#
# With subwords, a word's input is the mean of its "parts": its own row and its n-grams' rows
# (Bojanowski, Grave, Joulin and Mikolov 2017, "Enriching Word Vectors with Subword Information").
# Such a word is always trained as a copy, which `read_copy` composes and `write_back` distributes.

cdef struct Uses:
    # These count all workers' uses of a row. They wrap around, and only their differences are read.
    uint32_t begun
    uint32_t merged


cdef struct LocalUses:
    uint32_t own  # The worker has used the row this often since it last merged the row.
    Uses seen  # These were the shared counts at that merge.
    double own_words, all_words  # The worker, and all workers, had trained this much by then.


cdef struct DueRow:
    int32_t slot
    float own_uses, all_uses


cdef struct Matrix:
    float* shared  # This is NULL if the model has no such matrix.
    int64_t count
    int64_t size
    bint frozen
    const float* multipliers  # This is NULL if every row trains at the full rate.
    int64_t multiplier_count

    # The local rows are one range, since a lookup table for them would miss the cache. A local
    # row's "slot" is its index in that range.
    uint64_t first_local
    uint64_t local_count
    int64_t stride
    float* copies  # The local rows are followed by their values after their last merge.
    uint64_t first_counted
    uint64_t counted
    Uses* uses  # Each row has an entry, and one more entry counts the trained tokens.
    LocalUses* local_uses  # Each local row has an entry, and one more counts the trained tokens.
    float min_uses  # A row is due for a merge after this many uses by all workers.
    DueRow* due  # This is scratch for `merge_matrix`.
    Damping damping
    bint is_output

    # `MatrixView` describes the next four fields.
    Matrix* subwords
    const int64_t* subword_offsets
    const int32_t* subword_rows
    const float* gradient_scales
    float** parts  # This scratch holds the parts of any one word.
    float* scratch  # This scratch holds two rows.
    const Kernel* kernel


cdef inline void* choose(bint condition, void* yes, void* no) noexcept nogil:
    """Choose a pointer with a mask, where the processor could not predict a branch."""
    return <void*>(<uintptr_t>no ^ ((<uintptr_t>no ^ <uintptr_t>yes) & -<uintptr_t>condition))


cdef inline float* row_of(const Matrix* matrix, int64_t row) noexcept nogil:
    """Return the worker's copy of the row if it is local, and otherwise the shared row."""
    cdef uint64_t slot = row - matrix.first_local
    cdef uintptr_t copy = <uintptr_t>matrix.copies + slot * matrix.stride * sizeof(float)
    return <float*>choose(slot < matrix.local_count, <void*>copy, matrix.shared + row * matrix.size)


cdef inline float* shared_row(const Matrix* matrix, int64_t row) noexcept nogil:
    return matrix.shared + row * matrix.size


cdef inline bint is_local(const Matrix* matrix, int64_t row) noexcept nogil:
    return <uint64_t>(row - matrix.first_local) < matrix.local_count


cdef inline Copy local_copy(const Matrix* matrix, int64_t slot) noexcept nogil:
    cdef float* current = matrix.copies + slot * matrix.stride
    return Copy(current, current + matrix.local_count * matrix.stride, matrix.size)


cdef inline int64_t count_parts(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.subwords == NULL:
        return 1
    return 1 + matrix.subword_offsets[row + 1] - matrix.subword_offsets[row]


cdef inline int64_t list_parts(const Matrix* matrix, int64_t row, bint shared) noexcept nogil:
    """Fill `matrix.parts` and return their number. With `shared`, none of them is a local row."""
    cdef int64_t i, part, count = count_parts(matrix, row)
    matrix.parts[0] = shared_row(matrix, row)
    for i in range(1, count):
        part = matrix.subword_rows[matrix.subword_offsets[row] + i - 1]
        matrix.parts[i] = (
            shared_row(matrix.subwords, part) if shared else row_of(matrix.subwords, part)
        )
    return count


cdef inline bint has_multipliers(const Matrix* matrix) noexcept nogil:
    return (
        matrix.frozen or matrix.multipliers != NULL
        or matrix.subwords != NULL and has_multipliers(matrix.subwords)
    )


cdef inline float row_multiplier(const Matrix* matrix, int64_t row) noexcept nogil:
    if matrix.frozen:
        return 0
    return 1 if matrix.multipliers == NULL else matrix.multipliers[row % matrix.multiplier_count]


cdef inline float part_multiplier(const Matrix* matrix, int64_t row, int64_t part) noexcept nogil:
    if part == 0:
        return row_multiplier(matrix, row)
    return row_multiplier(
        matrix.subwords, matrix.subword_rows[matrix.subword_offsets[row] + part - 1]
    )


cdef inline float word_multiplier(const Matrix* matrix, int64_t row) noexcept nogil:
    """Return the mean of the rate multipliers of a word's parts."""
    cdef int64_t i, count = count_parts(matrix, row)
    cdef float total = 0
    for i in range(count):
        total += part_multiplier(matrix, row, i)
    return total / count


cdef inline void read_copy(
    const Matrix* matrix, int64_t row, const Copy* copy, PrefetchQueue* queue, bint shared
) noexcept nogil:
    """Set a copy to the mean of the row's parts."""
    cdef int64_t count = list_parts(matrix, row, shared)
    matrix.kernel.gather(copy, matrix.parts, NULL, count, <float>1 / count, queue)


cdef void write_back(
    const Matrix* matrix, int64_t row, const Copy* copy, float overlap_damping,
    PrefetchQueue* queue, bint shared,
) noexcept nogil:
    """Add a copy's change to each of the row's parts.

    Other workers' copies, and words with the same subwords, correct the same error, and together
    they would overshoot. So the change is scaled down as far as they have already moved the row in
    its direction. `overlap_damping` is the fraction of the error that the change has corrected.
    """
    cdef const Kernel* kernel = matrix.kernel
    cdef int64_t i, count = list_parts(matrix, row, shared)
    cdef Copy latest = Copy(matrix.scratch, matrix.scratch, matrix.size)
    cdef const float* scales = NULL
    cdef float multiplier, weight = 1
    if count == 1:
        latest.current = matrix.parts[0]
    else:
        scales = matrix.gradient_scales + matrix.subword_offsets[row] + row
        # The scales reach the cache while the parts are gathered.
        prefetch(scales)
        prefetch(scales + count - 1)
        kernel.gather(&latest, matrix.parts, NULL, count, <float>1 / count, queue)
    weight -= min(1, max(0, overlap_damping * kernel.overlap(copy, latest.current)))
    if count == 1 or not has_multipliers(matrix):
        kernel.scatter(copy, matrix.parts, scales, count, weight, queue)
    elif (multiplier := word_multiplier(matrix, row)) != 0:
        # The copy was trained with the mean multiplier, and each part gets its own instead.
        for i in range(count):
            kernel.scatter(
                copy, matrix.parts + i, scales + i, 1,
                weight * part_multiplier(matrix, row, i) / multiplier, queue,
            )


@cython.final
cdef class MatrixView:
    """A weight matrix as one worker sees it. No two workers may share a view.

    Args:
        weights: The shared matrix.
        multipliers: Row i's learning rate is multiplied by `multipliers[i % len(multipliers)]`.
        plan: A `MatrixPlan`, which says which rows to count the uses of, and which to copy.
        frozen: Whether the matrix is only read.
        subwords: A tuple `(offsets, rows, gradient_scales, view)`. Word i is the mean of row i and
            of the rows `rows[offsets[i]:offsets[i + 1]]` of `view`. `gradient_scales` has a factor
            for each of those parts, word after word.
    """

    cdef Matrix matrix
    cdef Buffer scratch
    cdef object arrays  # This keeps alive all that `matrix` points into.

    def __init__(
        self, weights, const float[::1] multipliers=None, plan=None, bint frozen=False,
        subwords=None,
    ):
        cdef const float[:, ::1] view = weights
        cdef Matrix* matrix = &self.matrix
        if view.shape[0] == 0 or view.shape[1] == 0 or not (frozen or weights.flags.writeable):
            raise ValueError("Weights must be writable and not empty.")
        self.arrays = (view, multipliers)
        matrix.kernel = chosen_kernel()
        matrix.shared, matrix.frozen = <float*>&view[0, 0], frozen
        matrix.count, matrix.size = view.shape[0], view.shape[1]
        if multipliers is not None and multipliers.shape[0]:
            matrix.multipliers, matrix.multiplier_count = &multipliers[0], multipliers.shape[0]
        if plan is not None:
            self.attach_plan(plan, plan.uses, plan.expected_uses)
        cdef int64_t parts = 1
        if subwords is not None:
            parts += self.attach_subwords(subwords[0], subwords[1], subwords[2], subwords[3])
        self.scratch = Buffer()
        matrix.parts = <float**>self.scratch.reserve(parts * 8 + 2 * matrix.size * sizeof(float))
        matrix.scratch = <float*>(matrix.parts + parts)

    cdef int64_t attach_subwords(
        self, const int64_t[::1] offsets, const int32_t[::1] rows, const float[::1] scales,
        MatrixView view,
    ) except -1:
        """Check and keep the words' subwords, and return the most that one word has."""
        cdef Matrix* matrix = &self.matrix
        if (
            offsets is None or rows is None or scales is None or view is None
            or scales.shape[0] != matrix.count + rows.shape[0]
            or offsets.shape[0] != matrix.count + 1
            or not are_offsets(offsets, rows.shape[0])
            or not 0 <= np.min(rows, initial=0) <= np.max(rows, initial=0) < view.matrix.count
            or view.matrix.size != matrix.size
            or view.matrix.frozen != matrix.frozen
        ):
            raise ValueError("The lists of subwords do not fit the words or the subwords' vectors.")
        self.arrays += (offsets, rows, scales, view)
        matrix.subwords, matrix.gradient_scales = &view.matrix, &scales[0]
        matrix.subword_offsets, matrix.subword_rows = &offsets[0], &rows[0]
        return np.diff(offsets).max()

    cdef attach_plan(self, plan, uint32_t[:, ::1] uses, const float[::1] expected_uses):
        """Check the plan, and allocate the local rows and their counts."""
        cdef Matrix* matrix = &self.matrix
        cdef Damping* damping = &matrix.damping
        local, counted = plan.local, plan.counted
        if (
            not 0 <= counted.start <= local.start <= local.stop <= counted.stop <= matrix.count
            or (uses.shape[0], uses.shape[1]) != (matrix.count + 1, 2)
            or expected_uses is not None and expected_uses.shape[0] != matrix.count
        ):
            raise ValueError("The merges were planned for another matrix.")
        matrix.first_local, matrix.local_count = local.start, len(local)
        matrix.first_counted, matrix.counted = counted.start, len(counted)
        matrix.stride = whole_lines(matrix.size)
        matrix.is_output, matrix.min_uses = plan.is_output, plan.min_uses

        # NumPy asks the operating system for huge pages, which malloc does not.
        cdef float[::1] copies = np.empty(2 * len(local) * matrix.stride + 32, np.float32)
        cdef float[::1] recent_merges = np.zeros(MONITORED_ROWS * matrix.size, np.float32)
        cdef uint32_t[::1] local_uses = np.zeros((len(local) + 1) * sizeof(LocalUses) // 4, "u4")
        cdef uint32_t[::1] due = np.empty((len(local) + 1) * sizeof(DueRow) // 4, "u4")
        self.arrays += (copies, recent_merges, local_uses, due, uses, expected_uses)
        matrix.copies = <float*>((<uintptr_t>&copies[0] + 127) & ~<uintptr_t>127)
        matrix.uses, matrix.local_uses = <Uses*>&uses[0, 0], <LocalUses*>&local_uses[0]
        matrix.due = <DueRow*>&due[0]
        damping.pairs_per_use, damping.input_fraction = plan.pairs_per_use, plan.input_fraction
        if expected_uses is not None:
            damping.expected_uses = &expected_uses[0]
        damping.first_monitored, damping.recent_merges = plan.first_monitored, &recent_merges[0]

# Merging replicas, which are whole copies of a matrix, for repeatable runs and for MPI ranks.
#
# The rule is that of merging.pxi, but all replicas are merged at one moment and in a fixed order.
# A merge has two halves: `sum_changes` adds up the replicas' damped changes of a row, and
# `update_row` adds the sum to the row. Between the halves, ranks add up their sums, which they send
# as 16-bit integers. That halves the bytes, and gives the same total in any order of addition.

cdef enum:
    ROWS_PER_BLOCK = 64  # Threads take blocks of rows in turn, since the first rows are used most.
    # The norms of the ranks' quantized changes add up to this, which leaves room for rounding.
    QUANTIZED_NORM = 30000


cdef struct ChangeNorms:
    # These are sums over the replicas of a row. The squared norm of their total change exceeds
    # `squares` as far as they all moved in one direction. If it does so by `overshoot`, they have
    # together corrected the whole error once too often.
    float squares
    float overshoot
    float rank_norms  # This is the sum of the norms of the ranks' changes.


cdef void collect_uses(
    const Matrix* replica, int64_t start, float* pending, float* totals
) noexcept nogil:
    """Move a replica's counts for one block of rows into `pending`, and add that to `totals`."""
    cdef int64_t row, stop = min(start + ROWS_PER_BLOCK, replica.count)
    cdef const float* expected_uses = replica.damping.expected_uses
    cdef const Uses* uses = replica.uses
    cdef float words = uses[replica.count].begun
    if expected_uses != NULL:
        for row in range(start, stop):
            pending[row] += expected_uses[row] * words
    for row in range(start, stop):
        pending[row] += <int32_t>uses[row].begun
        totals[row] += pending[row]
    memset(replica.uses + start, 0, (stop - start) * sizeof(Uses))


@cython.final
cdef class Replicas:
    """A matrix as it stood at its last merge, and the replicas that have been trained since.

    `views` has one worker's view of each replica. Replicas are added in that order, so the result
    does not depend on the threads. Several threads may work on different rows at once.
    """

    cdef float[:, ::1] base
    cdef float[:, ::1] pending  # This has each replica's uses of each row since its last merge.
    cdef float[::1] totals
    cdef Matrix** replicas
    cdef Buffer pointers
    cdef list views
    cdef const Kernel* kernel

    def __init__(self, float[:, ::1] base not None, list views not None):
        cdef MatrixView view
        self.base, self.views = base, views
        self.kernel = chosen_kernel()
        self.pointers = Buffer()
        self.replicas = <Matrix**>self.pointers.reserve(len(views) * sizeof(Matrix*))
        for i, view in enumerate(views):
            if (view.matrix.counted, view.matrix.size) != (base.shape[0], base.shape[1]):
                raise ValueError("A replica must have its matrix's shape, and count all its uses.")
            self.replicas[i] = &view.matrix
        self.pending = np.zeros((len(views), base.shape[0]), np.float32)
        self.totals = np.zeros(base.shape[0], np.float32)

    @property
    def size(self):
        """The length of a row."""
        return self.base.shape[1]

    @property
    def uses(self):
        """All replicas' uses of each row since its last merge, as `count_uses` left them."""
        return np.asarray(self.totals)

    def count_uses(self, int64_t thread, int64_t threads):
        """Collect the workers' counts of uses, for this thread's share of the rows."""
        cdef int64_t i, start = thread * ROWS_PER_BLOCK, rows = self.base.shape[0]
        with nogil:
            while start < rows:
                memset(&self.totals[start], 0, min(ROWS_PER_BLOCK, rows - start) * sizeof(float))
                for i in range(self.pending.shape[0]):
                    collect_uses(self.replicas[i], start, &self.pending[i, 0], &self.totals[0])
                start += threads * ROWS_PER_BLOCK

    def due_rows(self, int64_t thread, int64_t threads, bint every_row):
        """Return this thread's share of the rows that have had enough uses, or of all rows."""
        cdef int64_t row, found = 0, start = thread * ROWS_PER_BLOCK, rows = self.base.shape[0]
        cdef float min_uses = 0 if every_row else self.replicas[0].min_uses
        cdef int64_t[::1] due = np.empty(rows // threads + ROWS_PER_BLOCK + 1, np.int64)
        with nogil:
            while start < rows:
                for row in range(start, min(start + ROWS_PER_BLOCK, rows)):
                    due[found] = row
                    found += self.totals[row] >= min_uses
                start += threads * ROWS_PER_BLOCK
        return np.asarray(due[:found])

    def end_round(self, bint reset):
        """Return the oscillation cosine. With `reset`, also forget the earlier merges."""
        cdef Damping* damping = &self.replicas[0].damping
        for i in range(self.pending.shape[0]):
            self.replicas[i].uses[self.base.shape[0]] = Uses(0, 0)
        if reset:
            memset(damping.recent_merges, 0, MONITORED_ROWS * self.base.shape[1] * sizeof(float))
        return oscillation_cosine(damping)

    def merge(self, const int64_t[::1] rows not None, Worker worker not None):
        """Merge the rows, with the curvature that `worker` last estimated."""
        cdef int64_t i, size = self.base.shape[1]
        cdef const Curvature* curvature = self.curvature(worker)
        cdef float[:, ::1] scratch = np.empty((2, size), np.float32)
        cdef float* change = &scratch[0, 0]
        cdef ChangeNorms norms
        cdef float square
        self.check_rows(rows)
        with nogil:
            for i in range(rows.shape[0]):
                self.prefetch_replicas(rows[min(i + ROWS_AHEAD, rows.shape[0] - 1)])
                norms = self.sum_changes(rows[i], curvature, change, change + size)
                square = self.kernel.dot(change, change, size)
                self.update_row(rows[i], change, square, norms, change + size)

    def collect_changes(
        self, const int64_t[::1] rows not None, Worker worker not None,
        float[:, ::1] changes not None, float[:, ::1] norms not None,
    ):
        """Do the first half of `merge`: write each row's summed change and its `ChangeNorms`."""
        cdef int64_t i, size = self.base.shape[1]
        cdef const Curvature* curvature = self.curvature(worker)
        cdef float[::1] scratch = np.empty(size, np.float32)
        cdef ChangeNorms* row_norms
        self.check_rows(rows)
        check_changes(changes, norms, rows.shape[0], size)
        with nogil:
            for i in range(rows.shape[0]):
                self.prefetch_replicas(rows[min(i + ROWS_AHEAD, rows.shape[0] - 1)])
                row_norms = <ChangeNorms*>&norms[i, 0]
                row_norms[0] = self.sum_changes(rows[i], curvature, &changes[i, 0], &scratch[0])
                row_norms.rank_norms = sqrtf(self.kernel.dot(&changes[i, 0], &changes[i, 0], size))

    def apply_changes(
        self, const int64_t[::1] rows not None, const int16_t[:, ::1] quantized not None,
        const float[:, ::1] norms not None,
    ):
        """Do the second half of `merge`, from the ranks' summed quantized changes and norms."""
        cdef int64_t i, j, square, size = self.base.shape[1]
        cdef float[:, ::1] scratch = np.empty((2, size), np.float32)
        cdef float* change = &scratch[0, 0]
        cdef const int16_t* integers
        cdef ChangeNorms row_norms
        cdef float unit
        self.check_rows(rows)
        check_changes(quantized, norms, rows.shape[0], size)
        with nogil:
            # Plain loops round alike on every processor, so ranks with other kernels stay equal.
            for i in range(rows.shape[0]):
                self.prefetch_replicas(rows[min(i + ROWS_AHEAD, rows.shape[0] - 1)])
                integers, row_norms = &quantized[i, 0], (<ChangeNorms*>&norms[i, 0])[0]
                unit, square = row_norms.rank_norms / QUANTIZED_NORM, 0
                for j in range(size):
                    change[j] = unit * integers[j]
                    square += integers[j] * integers[j]
                self.update_row(rows[i], change, square * unit * unit, row_norms, change + size)

    cdef const Curvature* curvature(self, Worker worker) except NULL:
        cdef PairSample* sample = &worker.state.layer.sample
        cdef const Curvature* curvature = (
            &sample.of_outputs if self.replicas[0].is_output else &sample.of_inputs
        )
        if curvature.size != self.base.shape[1]:
            raise ValueError("The worker has sampled no pairs of this matrix.")
        return curvature

    cdef check_rows(self, const int64_t[::1] rows):
        for i in range(rows.shape[0]):
            if <uint64_t>rows[i] >= <uint64_t>self.base.shape[0]:
                raise ValueError("The rows to merge do not fit the matrix.")

    cdef void prefetch_replicas(self, int64_t row) noexcept nogil:
        cdef int64_t i
        prefetch_floats(&self.base[row, 0], self.base.shape[1], False)
        for i in range(self.pending.shape[0]):
            prefetch_floats(shared_row(self.replicas[i], row), self.base.shape[1], False)

    cdef ChangeNorms sum_changes(
        self, int64_t row, const Curvature* curvature, float* total, float* change
    ) noexcept nogil:
        """Set `total` to the sum of the replicas' damped changes. `change` is scratch."""
        cdef const Kernel* kernel = self.kernel
        cdef int64_t i, size = self.base.shape[1]
        cdef const Damping* damping = &self.replicas[0].damping
        cdef float weight, uses, square
        cdef ChangeNorms norms = ChangeNorms(0, 0, 0)
        memset(total, 0, size * sizeof(float))
        for i in range(self.pending.shape[0]):
            uses = self.pending[i, row]
            self.pending[i, row] = 0
            kernel.subtract(change, shared_row(self.replicas[i], row), &self.base[row, 0], size)
            weight = add_damped(kernel, total, change, uses, self.totals[row], damping, curvature)
            square = weight * kernel.dot(change, change, size)
            norms.squares += weight * square
            norms.overshoot += square / corrected_fraction(uses, damping, curvature)
        return norms

    cdef void update_row(
        self, int64_t row, float* change, float square, ChangeNorms norms, float* scratch
    ) noexcept nogil:
        """Add a change with the squared norm `square` to the row, and copy it to each replica."""
        cdef int64_t i, size = self.base.shape[1]
        cdef float* target = &self.base[row, 0]
        cdef Damping* damping = &self.replicas[0].damping
        cdef float excess = square - norms.squares
        cdef float scale = norms.overshoot / (norms.overshoot + excess) if excess > 0 else 1
        if <uint64_t>(row - damping.first_monitored) < MONITORED_ROWS:
            memset(scratch, 0, size * sizeof(float))
            monitor_row(damping, row, change, scratch, change, size)
        for i in range(size):
            target[i] += scale * change[i]
        for i in range(self.pending.shape[0]):
            memcpy(shared_row(self.replicas[i], row), target, size * sizeof(float))


def quantize(
    const float[:, ::1] changes not None, const float[:, ::1] norms not None,
    int16_t[:, ::1] quantized not None,
):
    """Round the changes that `collect_changes` wrote, given the ranks' sums of their norms."""
    cdef int64_t i, j, size = changes.shape[1]
    cdef const float* change
    cdef int16_t* integers
    cdef float scale
    check_changes(quantized, norms, changes.shape[0], size)
    with nogil:
        for i in range(changes.shape[0]):
            change, integers = &changes[i, 0], &quantized[i, 0]
            scale = QUANTIZED_NORM / ((<ChangeNorms*>&norms[i, 0]).rank_norms + 1e-30)
            for j in range(size):
                integers[j] = <int16_t>(scale * change[j] + copysignf(0.5, change[j]))


cdef check_changes(changes, norms, int64_t count, int64_t size):
    cdef int64_t norm_floats = sizeof(ChangeNorms) // sizeof(float)
    if changes.shape != (count, size) or norms.shape != (count, norm_floats):
        raise ValueError("The changes do not fit the rows.")

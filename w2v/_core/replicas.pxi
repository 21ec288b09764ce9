# Merging whole copies of a matrix in a fixed order, for repeatable runs and for ranks.

cdef enum:
    ROWS_IN_TURN = 64  # Threads take blocks of rows in turn, since the first rows are the busiest.
    # Ranks send their changes as 16-bit integers, which halves the bytes and makes the sums exact.
    # This is the sum of their lengths. The rest of the range is room for rounding.
    WHOLE_STEPS = 30000


cdef struct Sizes:
    # Sums over the replicas of a row. The square of their summed change exceeds `squares` as far
    # as they all went the same way. If it does so by `overshoot`, they have between them corrected
    # the whole error once too often.
    float squares
    float overshoot
    float lengths  # of each rank's summed change


cdef void take_counts(
    const Matrix* replica, int64_t start, float* pending, float* totals
) noexcept nogil:
    cdef int64_t row, stop = min(start + ROWS_IN_TURN, replica.count)
    cdef const float* uncounted = replica.damping.uncounted
    cdef const Uses* uses = replica.uses
    cdef float words = uses[replica.count].begun
    if uncounted != NULL:
        for row in range(start, stop):
            pending[row] += uncounted[row] * words
    for row in range(start, stop):
        pending[row] += <int32_t>uses[row].begun
        totals[row] += pending[row]
    memset(replica.uses + start, 0, (stop - start) * sizeof(Uses))


@cython.final
cdef class Replicas:
    """A matrix as it stood at its last merge, and the replicas that have been trained since.

    `views` are the replicas as a worker of each sees them. Replicas are added in that order, so
    the result does not depend on the threads. Several threads may work on different rows at once.
    """

    cdef float[:, ::1] base
    cdef float[:, ::1] pending  # Each replica's uses of each row since the row's last merge.
    cdef float[::1] totals
    cdef Matrix** replicas
    cdef Buffer pointers
    cdef list views

    def __init__(self, float[:, ::1] base not None, list views not None):
        cdef Rows view
        self.base, self.pointers, self.views = base, Buffer(), views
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
        """All replicas' uses of each row since its last merge, as `count` left them."""
        return np.asarray(self.totals)

    def count(self, int64_t thread, int64_t threads):
        """Take over the workers' counts, for this thread's share of the rows."""
        cdef int64_t i, start = thread * ROWS_IN_TURN, rows = self.base.shape[0]
        with nogil:
            while start < rows:
                memset(&self.totals[start], 0, min(ROWS_IN_TURN, rows - start) * sizeof(float))
                for i in range(self.pending.shape[0]):
                    take_counts(self.replicas[i], start, &self.pending[i, 0], &self.totals[0])
                start += threads * ROWS_IN_TURN

    def due(self, int64_t thread, int64_t threads, bint every_row):
        """Return this thread's share of the rows that have had enough uses, or all."""
        cdef int64_t row, found = 0, start = thread * ROWS_IN_TURN, rows = self.base.shape[0]
        cdef float least = 0 if every_row else self.replicas[0].least_uses
        cdef int64_t[::1] chosen = np.empty(rows // threads + ROWS_IN_TURN + 1, np.int64)
        with nogil:
            while start < rows:
                for row in range(start, min(start + ROWS_IN_TURN, rows)):
                    chosen[found] = row
                    found += self.totals[row] >= least
                start += threads * ROWS_IN_TURN
        return np.asarray(chosen[:found])

    def end_round(self, bint forget):
        """Return the cosine that shows oscillation. To `forget` is to go on as if newly made."""
        cdef Damping* damping = &self.replicas[0].damping
        for i in range(self.pending.shape[0]):
            self.replicas[i].uses[self.base.shape[0]] = Uses(0, 0)
        if forget:
            memset(damping.moves, 0, WATCHED_ROWS * self.base.shape[1] * sizeof(float))
        return cosine(damping)

    def merge(self, const int64_t[::1] rows not None, Worker worker not None):
        """Add the replicas' damped changes to each row, and set the replicas to the result.

        The curvature is that which `worker` last estimated.
        """
        cdef int64_t i, size = self.base.shape[1]
        cdef const Curvature* curvature = self.curvature(worker)
        cdef float[:, ::1] scratch = np.empty((2, size), np.float32)
        cdef float* change = &scratch[0, 0]
        cdef Sizes sizes
        self.check(rows)
        with nogil:
            for i in range(rows.shape[0]):
                self.fetch(rows[min(i + 4, rows.shape[0] - 1)])
                sizes = self.sum_changes(rows[i], curvature, change, change + size)
                self.spread(rows[i], change, kernel.dot(change, change, size), sizes, change + size)

    def collect(
        self, const int64_t[::1] rows not None, Worker worker not None,
        float[:, ::1] changes not None, float[:, ::1] sizes not None,
    ):
        """Do the first half of `merge`, for rows that other ranks have too."""
        cdef int64_t i, size = self.base.shape[1]
        cdef const Curvature* curvature = self.curvature(worker)
        cdef float[::1] spare = np.empty(size, np.float32)
        self.check(rows)
        check_lines(changes, sizes, rows.shape[0], size)
        with nogil:
            for i in range(rows.shape[0]):
                self.fetch(rows[min(i + 4, rows.shape[0] - 1)])
                (<Sizes*>&sizes[i, 0])[0] = self.sum_changes(
                    rows[i], curvature, &changes[i, 0], &spare[0]
                )
                sizes[i, 2] = sqrtf(kernel.dot(&changes[i, 0], &changes[i, 0], size))

    def apply(
        self, const int64_t[::1] rows not None, const int16_t[:, ::1] steps not None,
        const float[:, ::1] sizes not None,
    ):
        """Do the second half of `merge`, from the ranks' sums of `to_steps` and of the sizes."""
        cdef int64_t i, j, square, size = self.base.shape[1]
        cdef float[:, ::1] scratch = np.empty((2, size), np.float32)
        cdef float* change = &scratch[0, 0]
        cdef const int16_t* line
        cdef float step
        self.check(rows)
        check_lines(steps, sizes, rows.shape[0], size)
        with nogil:
            # Plain loops round alike on every processor, so ranks with other kernels stay equal.
            for i in range(rows.shape[0]):
                self.fetch(rows[min(i + 4, rows.shape[0] - 1)])
                line, step, square = &steps[i, 0], sizes[i, 2] / WHOLE_STEPS, 0
                for j in range(size):
                    change[j] = step * line[j]
                    square += line[j] * line[j]
                self.spread(
                    rows[i], change, square * step * step, (<Sizes*>&sizes[i, 0])[0], change + size
                )

    cdef const Curvature* curvature(self, Worker worker) except NULL:
        cdef Sampler* sampler = &worker.trainer.learner.sampler
        cdef const Curvature* curvature = (
            &sampler.of_outputs if self.replicas[0].is_output else &sampler.of_inputs
        )
        if curvature.size != self.base.shape[1]:
            raise ValueError("The worker has sampled no pairs of this matrix.")
        return curvature

    cdef check(self, const int64_t[::1] rows):
        for i in range(rows.shape[0]):
            if <uint64_t>rows[i] >= <uint64_t>self.base.shape[0]:
                raise ValueError("The rows to merge do not fit the matrix.")

    cdef void fetch(self, int64_t row) noexcept nogil:
        cdef int64_t i
        fetch_floats(&self.base[row, 0], self.base.shape[1], False)
        for i in range(self.pending.shape[0]):
            fetch_floats(shared_row(self.replicas[i], row), self.base.shape[1], False)

    cdef Sizes sum_changes(
        self, int64_t row, const Curvature* curvature, float* total, float* change
    ) noexcept nogil:
        cdef int64_t i, size = self.base.shape[1]
        cdef const Damping* damping = &self.replicas[0].damping
        cdef float weight, uses, square
        cdef Sizes sizes = Sizes(0, 0, 0)
        memset(total, 0, size * sizeof(float))
        for i in range(self.pending.shape[0]):
            uses, self.pending[i, row] = self.pending[i, row], 0
            kernel.subtract(change, shared_row(self.replicas[i], row), &self.base[row, 0], size)
            weight = add_damped(total, change, uses, self.totals[row], damping, curvature)
            square = weight * kernel.dot(change, change, size)
            sizes.squares += weight * square
            sizes.overshoot += square / most_progress(uses, damping, curvature)
        return sizes

    cdef void spread(
        self, int64_t row, float* change, float square, Sizes sizes, float* spare
    ) noexcept nogil:
        cdef int64_t i, size = self.base.shape[1]
        cdef float* target = &self.base[row, 0]
        cdef Damping* damping = &self.replicas[0].damping
        cdef float excess = square - sizes.squares
        cdef float scale = sizes.overshoot / (sizes.overshoot + excess) if excess > 0 else 1
        if <uint64_t>(row - damping.first_watched) < WATCHED_ROWS:
            memset(spare, 0, size * sizeof(float))
            watch(damping, row, change, spare, change, size)
        for i in range(size):
            target[i] += scale * change[i]
        for i in range(self.pending.shape[0]):
            memcpy(shared_row(self.replicas[i], row), target, size * sizeof(float))


def to_steps(
    const float[:, ::1] changes not None, const float[:, ::1] sizes not None,
    int16_t[:, ::1] steps not None,
):
    """Round the changes that `collect` wrote, given the ranks' sums of their sizes."""
    cdef int64_t i, j, size = changes.shape[1]
    cdef const float* change
    cdef int16_t* line
    cdef float scale
    check_lines(steps, sizes, changes.shape[0], size)
    with nogil:
        for i in range(changes.shape[0]):
            change, line = &changes[i, 0], &steps[i, 0]
            scale = WHOLE_STEPS / (sizes[i, 2] + 1e-30)
            for j in range(size):
                line[j] = <int16_t>(scale * change[j] + copysignf(0.5, change[j]))


cdef check_lines(lines, sizes, int64_t count, int64_t size):
    if lines.shape != (count, size) or sizes.shape != (count, sizeof(Sizes) // sizeof(float)):
        raise ValueError("The changes do not fit the rows.")

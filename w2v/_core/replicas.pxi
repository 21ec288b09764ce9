# Merging whole copies of a matrix, for synchronous rounds.

cdef check_rows(const int64_t[::1] rows, uint64_t count):
    cdef Py_ssize_t i
    cdef bint fits = True
    for i in range(rows.shape[0]):
        fits &= <uint64_t>rows[i] < count
    if not fits:
        raise ValueError("The rows to merge do not fit the matrix.")


@cython.final
cdef class Replicas:
    """A matrix as it stood at its last merge, and the copies that have been trained since.

    Copies are summed in the order given, so the result does not depend on the threads. Several
    threads may work on different rows at once.
    """

    cdef float[:, ::1] base
    cdef float** copies
    cdef int64_t count
    cdef Buffer pointers
    cdef list owners

    def __init__(self, float[:, ::1] base not None, copies):
        cdef float[:, ::1] copy
        self.base, self.pointers, self.owners = base, Buffer(), []
        self.copies = <float**>self.pointers.reserve(len(copies) * sizeof(float*))
        for copy in copies:
            if copy.shape[0] != base.shape[0] or copy.shape[1] != base.shape[1]:
                raise ValueError("A copy must have its matrix's shape.")
            self.copies[self.count] = &copy[0, 0]
            self.count += 1
            self.owners.append(copy)

    cdef check(
        self, const int64_t[::1] rows, const float[::1] weights, const float[:, ::1] changes
    ):
        check_rows(rows, self.base.shape[0])
        if weights is not None and weights.shape[0] != rows.shape[0] or changes is not None and (
            changes.shape[0] != rows.shape[0] or changes.shape[1] != self.base.shape[1]
        ):
            raise ValueError("Each row to merge needs one weight, or one change.")

    cdef void fetch(self, const int64_t[::1] rows, int64_t at) noexcept nogil:
        cdef int64_t i, row = rows[min(at + 4, rows.shape[0] - 1)], size = self.base.shape[1]
        fetch_floats(&self.base[row, 0], size, False)
        for i in range(self.count):
            fetch_floats(self.copies[i] + row * size, size, False)

    cdef void sum_changes(self, int64_t row, float weight, float* total) noexcept nogil:
        cdef int64_t i, size = self.base.shape[1]
        memset(total, 0, size * sizeof(float))
        for i in range(self.count):
            kernel.add_change(total, self.copies[i] + row * size, &self.base[row, 0], weight, size)

    cdef void spread(self, int64_t row, const float* change) noexcept nogil:
        # A plain sum rounds alike on every processor, so ranks stay equal whatever their kernels.
        cdef int64_t i, size = self.base.shape[1]
        cdef float* target = &self.base[row, 0]
        for i in range(size):
            target[i] += change[i]
        for i in range(self.count):
            memcpy(self.copies[i] + row * size, target, size * sizeof(float))

    def merge(self, const int64_t[::1] rows not None, const float[::1] weights not None):
        """Add the copies' weighted changes to each row, and set the copies to the result."""
        cdef Py_ssize_t i
        cdef Buffer buffer = Buffer()
        cdef float* change = <float*>buffer.reserve(self.base.shape[1] * sizeof(float))
        self.check(rows, weights, None)
        with nogil:
            for i in range(rows.shape[0]):
                self.fetch(rows, i)
                self.sum_changes(rows[i], weights[i], change)
                self.spread(rows[i], change)

    def collect(
        self, const int64_t[::1] rows not None, const float[::1] weights not None,
        float[:, ::1] changes not None,
    ):
        """The first half of `merge`: write each row's summed and weighted change to `changes`."""
        cdef Py_ssize_t i
        self.check(rows, weights, changes)
        with nogil:
            for i in range(rows.shape[0]):
                self.fetch(rows, i)
                self.sum_changes(rows[i], weights[i], &changes[i, 0])

    def apply(self, const int64_t[::1] rows not None, const float[:, ::1] changes not None):
        """The second half of `merge`, once the other ranks' changes have been added."""
        cdef Py_ssize_t i
        self.check(rows, None, changes)
        with nogil:
            for i in range(rows.shape[0]):
                self.fetch(rows, i)
                self.spread(rows[i], &changes[i, 0])

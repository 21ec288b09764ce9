# Merging whole copies of a matrix, for synchronous rounds.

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

    cdef check(self, const int64_t[::1] rows, const float[:, ::1] changes):
        cdef Py_ssize_t i
        cdef bint fits = changes is None or (
            changes.shape[0] == rows.shape[0] and changes.shape[1] == self.base.shape[1]
        )
        for i in range(rows.shape[0]):
            fits &= <uint64_t>rows[i] < <uint64_t>self.base.shape[0]
        if not fits:
            raise ValueError("The rows to merge do not fit the matrix.")

    cdef void fetch(self, int64_t row) noexcept nogil:
        cdef int64_t i, size = self.base.shape[1]
        fetch_floats(&self.base[row, 0], size, False)
        for i in range(self.count):
            fetch_floats(self.copies[i] + row * size, size, False)

    cdef void sum_changes(self, int64_t row, float* total) noexcept nogil:
        cdef int64_t i, size = self.base.shape[1]
        memset(total, 0, size * sizeof(float))
        for i in range(self.count):
            kernel.add_change(total, self.copies[i] + row * size, &self.base[row, 0], 1, size)

    cdef int64_t count_changed(self, int64_t row) noexcept nogil:
        cdef int64_t i, changed = 0, size = self.base.shape[1]
        for i in range(self.count):
            changed += memcmp(self.copies[i] + row * size, &self.base[row, 0], size * 4) != 0
        return changed

    def collect(self, const int64_t[::1] rows not None, float[:, ::1] changes not None):
        """Write the summed change of each row to `changes`."""
        cdef Py_ssize_t i
        self.check(rows, changes)
        with nogil:
            for i in range(rows.shape[0]):
                self.fetch(rows[min(i + 4, rows.shape[0] - 1)])
                self.sum_changes(rows[i], &changes[i, 0])

    def merge(
        self, const int64_t[::1] rows not None, const float[::1] weights,
        const float[:, ::1] changes=None,
    ):
        """Add each row's weighted change to the matrix, and set its copies to the result.

        The changes are those of the copies unless given. Without weights, a row becomes the mean
        of the copies that changed it.
        """
        cdef int64_t i, copy, row, size = self.base.shape[1]
        cdef bint summing = changes is None, averaging = weights is None
        cdef Buffer buffer = Buffer()
        cdef float* zeros = <float*>buffer.reserve(2 * size * sizeof(float))
        cdef const float* change = zeros + size
        cdef float* target
        cdef float weight
        self.check(rows, changes)
        if not averaging and weights.shape[0] != rows.shape[0]:
            raise ValueError("Each row to merge needs a weight.")
        with nogil:
            memset(zeros, 0, size * sizeof(float))
            for i in range(rows.shape[0]):
                self.fetch(rows[min(i + 4, rows.shape[0] - 1)])
                row = rows[i]
                target = &self.base[row, 0]
                weight = <float>1 / max(1, self.count_changed(row)) if averaging else weights[i]
                if summing:
                    self.sum_changes(row, zeros + size)
                else:
                    change = &changes[i, 0]
                kernel.add_change(target, change, zeros, weight, size)
                for copy in range(self.count):
                    memcpy(self.copies[copy] + row * size, target, size * sizeof(float))

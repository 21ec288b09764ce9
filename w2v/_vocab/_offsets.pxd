from libc.stdint cimport int64_t


cdef inline check_offsets(const int64_t[::1] offsets, int64_t size):
    """Raise ValueError unless each `offsets[i]:offsets[i + 1]` is a slice of `size` items."""
    cdef Py_ssize_t i, last = offsets.shape[0] - 1
    cdef bint is_sound = last >= 0 and offsets[0] >= 0 and offsets[last] <= size
    for i in range(last):
        is_sound &= offsets[i] <= offsets[i + 1]
    if not is_sound:
        raise ValueError("The offsets are out of order, or beyond their data.")

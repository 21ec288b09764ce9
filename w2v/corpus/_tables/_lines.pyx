"""Join the strings of an Arrow column into lines, which the tokeniser splits as it does a file."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from w2v._vocab._offsets cimport check_offsets


def as_lines(const uint8_t[::1] data not None, const int64_t[::1] offsets not None):
    """Return each row as a line, with spaces in place of its own line feeds."""
    check_offsets(offsets, data.shape[0])
    cdef Py_ssize_t rows = offsets.shape[0] - 1, row, at, size
    cdef bytes result = PyBytes_FromStringAndSize(NULL, offsets[rows] - offsets[0] + rows)
    cdef uint8_t *target = result
    cdef const uint8_t *source
    with nogil:
        for row in range(rows):
            source, size = &data[0] + offsets[row], offsets[row + 1] - offsets[row]
            for at in range(size):
                target[at] = c" " if source[at] == c"\n" else source[at]
            target[size] = c"\n"
            target += size + 1
    return result

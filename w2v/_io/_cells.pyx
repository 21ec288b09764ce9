"""Loops over cells that lie end to end in one array. Only `Cells` calls them."""

from libc.math cimport NAN
from libc.stdint cimport uint8_t

import numpy as np

include "numbers.pxi"


def gather(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] offsets):
    """Copy each cell from its start in `data` to its offset in the result."""
    cdef Py_ssize_t cell
    result = np.empty(offsets[starts.shape[0]], np.uint8)
    cdef uint8_t[::1] out = result
    for cell in range(starts.shape[0]):
        memcpy(&out[0] + offsets[cell], &data[0] + starts[cell], offsets[cell + 1] - offsets[cell])
    return result


def plain_numbers(const uint8_t[::1] data, const int64_t[::1] offsets):
    """Return the number in each cell, or NaN if it is not a plain decimal one."""
    cdef double[::1] numbers = np.full(offsets.shape[0] - 1, NAN)
    cdef char text[64]
    cdef const char* end
    cdef Py_ssize_t cell, size
    for cell in range(numbers.shape[0]):
        if 0 < (size := offsets[cell + 1] - offsets[cell]) < 64:
            memcpy(text, &data[offsets[cell]], size)
            text[size], end = 0, text
            if not parse_number(&end, &numbers[cell], False) or end != text + size:
                numbers[cell] = NAN
    return np.asarray(numbers)

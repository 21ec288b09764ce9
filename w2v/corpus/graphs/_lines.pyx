"""The plain lines of an edge list, split without a Python object for each."""

from cpython.object cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy

import numpy as np


cdef extern from "Python.h":
    # Unlike strtod, this ignores the locale.
    double PyOS_string_to_double(const char*, char**, PyObject*)
    void PyErr_Clear()


cdef inline const uint8_t* name_end(const uint8_t* start, uint8_t delimiter) noexcept:
    """Return where the name that starts here ends, or NULL if it needs a closer look."""
    cdef const uint8_t* at = start
    while at[0] >= 32 and at[0] != delimiter:
        at += 1
    if at == start or start[0] in b' "#%' or (at - 1)[0] == 32:
        return NULL
    return at


def split_edges(bytes data not None, uint8_t delimiter, int fields, parse):
    """Return the edges of whole lines: their names end to end, the names' offsets, the weights.

    A plain line has 2 `fields`, or 3 with a positive weight, or with 0 any number from 2 on. Any
    other goes to `parse(index, line)`, which returns two names from it and a weight, or None.
    """
    if not data.endswith(b"\n"):
        raise ValueError("The last line has no end.")
    cdef int64_t index, lines = data.count(b"\n"), count = 0, size = 0
    arrays = np.empty(len(data), np.uint8), np.zeros(2 * lines + 1, np.int64), np.empty(lines)
    cdef uint8_t[::1] names = arrays[0]
    cdef int64_t[::1] offsets = arrays[1]
    cdef double[::1] weights = arrays[2]
    cdef const uint8_t* line = data
    cdef const uint8_t* stop = line + len(data)
    cdef const uint8_t* starts[2]
    cdef const uint8_t* ends[2]
    cdef const uint8_t* rest
    cdef const uint8_t* feed = line - 1
    cdef double weight
    cdef int side
    cdef bytes source, target
    for index in range(lines):
        line = feed + 1
        feed = <const uint8_t*>memchr(line, 10, stop - line)
        starts[0], ends[0], rest, weight = line, name_end(line, delimiter), NULL, 1
        if ends[0] and ends[0][0] == delimiter:
            starts[1] = ends[0] + 1
            rest = ends[1] = name_end(starts[1], delimiter)
        if rest and fields == 3:
            weight = 0
            if rest[0] == delimiter:
                weight = PyOS_string_to_double(<const char*>rest + 1, <char**>&rest, NULL)
                PyErr_Clear()
        if rest and fields == 0 and rest[0] == delimiter:
            rest = feed
        while rest and (rest[0] == 32 or rest[0] == 9):
            rest += 1
        if rest != feed or not 0 < weight < INFINITY:
            edge = parse(index, line[: feed - line])
            if edge is None:
                continue
            source, target, weight = edge
            if len(source) + len(target) > feed - line:
                raise ValueError("The names are not from their line.")
            starts[0], starts[1] = source, target
            ends[0], ends[1] = starts[0] + len(source), starts[1] + len(target)
        for side in range(2):
            memcpy(&names[size], starts[side], ends[side] - starts[side])
            size += ends[side] - starts[side]
            offsets[2 * count + side + 1] = size
        weights[count] = weight
        count += 1
    return arrays[0][:size], arrays[1][: 2 * count + 1], arrays[2][:count]

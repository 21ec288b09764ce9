"""Parse and format the rows of word2vec text and binary files.

The parsers take the rows that are plain and stop at the first that is not. What to do about
that one, and every message, is left to Python.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport fabs
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memchr, memcpy

include "../../_io/numbers.pxi"

cdef enum:
    MAX_NUMBER_CHARS = 16  # A space and, say, -0.000123456789.


def parse_text(bytes data, Py_ssize_t start, double[:, ::1] out, bint single):
    """Parse lines from `start` into `out`. Return their keys, and where the next line begins.

    Stops when `out` is full, or at a line that is not a key, numbers and LF. With `single`,
    a value need only round to the right float32.
    """
    cdef const char* base = data
    cdef const char* end = base + len(data)
    cdef const char* line
    cdef const char* key_end
    cdef const char* line_end
    cdef list keys = []
    if not 0 <= start <= len(data):
        raise IndexError("start is outside the data")
    line = base + start
    while len(keys) < out.shape[0]:
        line_end = <const char*>memchr(line, c"\n", end - line)
        if line_end == NULL:
            break
        # From here on the LF stops every loop, so none checks for the end of the data.
        key_end = line
        while not is_gap(key_end[0]) and key_end != line_end:
            key_end += 1
        if key_end == line or key_end == line_end:
            break
        if is_gap(key_end[1]) and not only_spaces_lead(key_end):
            break
        if not parse_values(key_end, &out[len(keys), 0], out.shape[1], single):
            break
        keys.append(PyBytes_FromStringAndSize(line, key_end - line))
        line = line_end + 1
    return keys, line - base


cdef inline bint is_gap(char byte) noexcept:
    return byte == c" " or byte == c"\t"


cdef inline bint only_spaces_lead(const char* at) noexcept:
    while at[0] == c" ":
        at += 1
    return at[0] != c"\t"


cdef bint parse_values(const char* at, double* out, Py_ssize_t size, bint single) except -1:
    cdef Py_ssize_t column
    for column in range(size):
        if not is_gap(at[0]):
            return False
        while is_gap(at[0]):
            at += 1
        if not parse_number(&at, out + column, single):
            return False
    while is_gap(at[0]) or at[0] == c"\r":
        at += 1
    return at[0] == c"\n"


def parse_binary(bytes data, Py_ssize_t start, unsigned char[:, ::1] out):
    """Copy whole records from `start` into `out`. Return their keys, and where the next begins."""
    cdef const char* base = data
    cdef const char* end = base + len(data)
    cdef const char* record
    cdef const char* space
    cdef Py_ssize_t width = out.shape[1]
    cdef list keys = []
    if not 0 <= start <= len(data):
        raise IndexError("start is outside the data")
    record = base + start
    while len(keys) < out.shape[0]:
        space = <const char*>memchr(record, c" ", end - record)
        if space == NULL or end - space <= width:
            break
        while record[0] == c"\n":  # word2vec.c ends each record with one.
            record += 1
        memcpy(&out[len(keys), 0], space + 1, width)
        keys.append(PyBytes_FromStringAndSize(record, space - record))
        record = space + 1 + width
    return keys, record - base


def format_text(list labels, const float[:, ::1] vectors):
    """Return a line for each finite vector: its label (a key and a separator), then its values."""
    cdef Py_ssize_t size = vectors.shape[1], row, column
    cdef bytes label
    cdef char* text
    cdef char* at
    if len(labels) != vectors.shape[0] or size == 0:
        raise ValueError("each label needs one vector")
    at = text = <char*>PyMem_Malloc(sum(map(len, labels)) + len(labels) * size * MAX_NUMBER_CHARS)
    if text == NULL:
        raise MemoryError
    try:
        for row, label in enumerate(labels):
            memcpy(at, <const char*>label, len(label))
            at += len(label)
            for column in range(size):
                at = format_number(vectors[row, column], at)
                if at == NULL:
                    raise ValueError("a value is not finite")
                at[0] = c" "
                at += 1
            (at - 1)[0] = c"\n"
        return PyBytes_FromStringAndSize(text, at - text)
    finally:
        PyMem_Free(text)


cdef inline double scale(double value, int power) noexcept:
    return value * TENS[power] if power >= 0 else value / TENS[-power]


cdef inline uint32_t shortest_digits(uint32_t bits, int* power) noexcept:
    """Return the fewest digits that, times 10^power, read back as this positive float32.

    A double has 29 bits to spare, so the interval that rounds to the float can be scaled to
    nine-digit integers with an error below 1e-6. It is narrowed by that much.
    """
    cdef float exact = 0
    cdef uint32_t biased = bits >> 23, low, high, nearest, unit = 1
    cdef uint64_t gap_bits = <uint64_t>(max(biased, <uint32_t>1) + 1023 - 151) << 52
    cdef double half_gap = 0, value, rest
    # 1233 / 4096 is log10(2), and the 200 keeps the division away from negative numbers.
    cdef int shift = 8 + 200 - ((<int>biased - 127) * 1233 + 200 * 4096) // 4096
    memcpy(&exact, &bits, 4)
    memcpy(&half_gap, &gap_bits, 8)
    while scale(exact, shift) < 1e8:
        shift += 1
    if scale(exact, shift) >= 1e9:
        shift -= 1
    value = scale(exact, shift)
    high = <uint32_t>(scale(exact + half_gap, shift) - 1e-6)
    if bits & 0x7FFFFF == 0 and biased > 1:  # Floats are twice as dense below a power of two.
        half_gap /= 2
    low = <uint32_t>(scale(exact - half_gap, shift) + 1e-6) + 1
    nearest = <uint32_t>value
    while high // 10 >= (low + 9) // 10:
        low, high, nearest, unit = (low + 9) // 10, high // 10, nearest // 10, unit * 10
        shift -= 1
    rest = 2 * (value - <double>nearest * unit)
    nearest += (rest > unit) | ((rest == unit) & nearest)
    power[0] = -shift
    return min(max(nearest, low), high)


cdef inline char* format_number(float value, char* at) noexcept:
    """Write a float32 as NumPy prints it. Return the end, or NULL if it is not finite."""
    cdef uint32_t bits = 0, digits = 0
    cdef int power = 0, count = 1, lead
    memcpy(&bits, &value, 4)
    at[0] = c"-"
    at += bits >> 31
    bits &= 0x7FFFFFFF
    if bits >= 0x7F800000:
        return NULL
    if bits:
        digits = shortest_digits(bits, &power)
    for lead in range(1, 9):
        count += digits >= <uint32_t>TENS[lead]
    lead = count + power  # How many digits stand before the point.
    if bits and not 1e-4 <= fabs(value) < 1e6:
        at = write_digits(at, digits, count, 1)
        at[0] = c"e"
        at[1] = c"-" if lead < 1 else c"+"
        return write_digits(at + 2, abs(lead - 1), 2, 2)
    if power >= 0:
        return write_digits(at, digits * <uint32_t>TENS[power + 1], lead + 1, lead)
    lead = max(lead, 1)
    return write_digits(at, digits, lead - power, lead)


cdef inline char* write_digits(char* at, uint32_t digits, int count, int lead) noexcept:
    """Write `count` digits, padded with zeros, and a point after `lead` unless none follow."""
    cdef int place
    for place in range(count, lead, -1):
        at[place] = c"0" + digits % 10
        digits //= 10
    for place in range(lead - 1, -1, -1):
        at[place] = c"0" + digits % 10
        digits //= 10
    if count == lead:
        return at + count
    at[lead] = c"."
    return at + count + 1

# Read decimal numbers several times as fast as Python does, and as exactly. This is the fast path
# of Clinger (1990), "How to read floating point numbers accurately": if the digits and the power of
# ten are both exact as doubles, one multiplication or division rounds correctly. Python reads the
# other numbers.

from cpython.conversion cimport PyOS_string_to_double
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    EXACT_TEN = 22  # A double holds no larger power of ten exactly.
    MAX_TEN = 60

cdef double TENS[MAX_TEN + 1]
TENS[:] = [float(f"1e{power}") for power in range(MAX_TEN + 1)]


cdef inline unsigned int digit(char byte) noexcept:
    """Return a digit's value, or more than 9."""
    return <unsigned int>(byte - c"0")


cdef inline bint parse_number(const char** cursor, double* out, bint single) except -1:
    """Read a decimal number, correctly rounded, and move the cursor past it.

    Return False if there is no number. With `single`, only the nearest float32 need be right.
    """
    cdef const char* first = cursor[0]
    cdef bint negative = first[0] == c"-", below_one
    cdef const char* at = first + (negative | (first[0] == c"+"))
    cdef const char* mark = at
    cdef char* stop
    cdef uint64_t mantissa = 0, bits = 0
    cdef int64_t digits, power = 0, exponent = 0
    cdef double value
    while digit(at[0]) <= 9:
        mantissa = mantissa * 10 + digit(at[0])
        at += 1
    digits = at - mark
    if at[0] == c".":
        at += 1
        mark = at
        while digit(at[0]) <= 9:
            mantissa = mantissa * 10 + digit(at[0])
            at += 1
        power = mark - at
        digits -= power
    if digits == 0:
        return False
    if at[0] == c"e" or at[0] == c"E":
        below_one = at[1] == c"-"
        at += 1 + (below_one or at[1] == c"+")
        if digit(at[0]) > 9:
            return False
        while digit(at[0]) <= 9:
            exponent = min(exponent * 10 + digit(at[0]), <int64_t>1000000)
            at += 1
        power += -exponent if below_one else exponent
    cursor[0] = at

    if digits > 19:  # Leading zeros cannot have overflowed the mantissa.
        mark = first
        while mark != at and (digit(mark[0]) > 9 or mark[0] == c"0"):
            if mark[0] == c"e" or mark[0] == c"E":
                break
            digits -= mark[0] == c"0"
            mark += 1
    if digits <= 19 and -EXACT_TEN <= power <= EXACT_TEN and exponent < 1000000:
        value = <double>mantissa / TENS[-power] if power < 0 else <double>mantissa * TENS[power]
        memcpy(&bits, &value, 8)
        # A mantissa below 2^53 is exact. With a larger one the value may be two ulps out,
        # which changes a float32 only when the value is next to half-way between two.
        if mantissa >> 53 == 0 or (single and (bits + 0x10000004) & 0x1FFFFFFF > 8):
            bits |= <uint64_t>negative << 63
            memcpy(out, &bits, 8)
            return True
    out[0] = PyOS_string_to_double(first, &stop, NULL)
    return True

"""Summing the rows of n-grams, whether they are stored or still have their initial values.

Initial values come from NumPy's PCG64 (O'Neill, 2014), whose step is `state * factor + term`. Any
number of steps has the same form, so the generator can jump straight to the numbers of one row.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from w2v._vocab._intrinsics cimport prefetch


cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    #define w2v_high_product(a, b) __umulh(a, b)
    #else
    #define w2v_high_product(a, b) ((uint64_t)((unsigned __int128)(a) * (b) >> 64))
    #endif
    """
    uint64_t high_product "w2v_high_product"(uint64_t a, uint64_t b) noexcept nogil

cdef enum:
    ROWS_AHEAD = 4
    LINE_BYTES = 64


# Not every compiler has a type for a number of 128 bits.
cdef struct Wide:
    uint64_t high, low


cdef struct Step:
    Wide factor, term


@cython.auto_pickle(False)
cdef class InitialRows:
    """Makes any row of the matrix that `initial_vectors` would fill from this generator.

    An instance never changes once it is made, so threads may share it.
    """

    cdef Wide start
    cdef Step leaps[64]  # Leap i makes 2**i steps at once.

    def __cinit__(self, generator):
        state = generator.state["state"]
        factor, term = 0x2360ED051FC65DA44385DF649FCCF645, state["inc"]
        self.start = wide(state["state"])
        for power in range(64):
            self.leaps[power].factor, self.leaps[power].term = wide(factor), wide(term)
            factor, term = factor * factor % 2**128, (factor + 1) * term % 2**128

    cdef void add(self, uint64_t row, float* out, Py_ssize_t size) noexcept nogil:
        cdef uint64_t first = row * size, steps = first // 2, bits  # One step yields two floats.
        cdef Py_ssize_t power = 0, at = -<Py_ssize_t>(first % 2)
        cdef Wide state = self.start
        while steps >> power:
            if steps >> power & 1:
                step(&state, &self.leaps[power])
            power += 1
        while at < size:
            step(&state, &self.leaps[0])
            bits = state.high ^ state.low
            bits = bits >> (state.high >> 58) | bits << (-(state.high >> 58) & 63)
            if at >= 0:
                out[at] += signed_fraction(<uint32_t>bits) / <float>size
            if at + 1 < size:
                out[at + 1] += signed_fraction(bits >> 32) / <float>size
            at += 2


def add_rows(
    float[:, ::1] out,
    const int64_t[::1] offsets,
    const uint32_t[::1] buckets,
    const int64_t[::1] positions,
    const unsigned char[:, ::1] stored,
    InitialRows initial,
):
    """Add to each row of `out` the rows of its buckets, in their order.

    `positions` gives each bucket's row in `stored`. A bucket at -1 has its initial row, or zeros if
    `initial` is None. `stored` comes as bytes because a mapped file need not align its floats.
    """
    cdef Py_ssize_t size = out.shape[1], count = buckets.shape[0], word, at, line
    cdef bint fits = offsets.shape[0] == out.shape[0] + 1 and positions.shape[0] == count
    for at in range(offsets.shape[0]):
        fits = fits and 0 <= offsets[at] <= count
    for at in range(positions.shape[0]):
        fits = fits and positions[at] < stored.shape[0]
    if not fits or stored.shape[1] != 4 * size:
        raise ValueError("The n-grams' vectors do not match vector_size and bucket.")
    with nogil:
        for word in range(out.shape[0]):
            for at in range(offsets[word], offsets[word + 1]):
                if at + ROWS_AHEAD < count and positions[at + ROWS_AHEAD] >= 0:
                    for line in range(size * 4 // LINE_BYTES):
                        prefetch(&stored[positions[at + ROWS_AHEAD], line * LINE_BYTES])
                if positions[at] >= 0:
                    add_unaligned(&out[word, 0], &stored[positions[at], 0], size)
                elif initial is not None:
                    initial.add(buckets[at], &out[word, 0], size)


cdef inline void add_unaligned(float* out, const unsigned char* row, Py_ssize_t n) noexcept nogil:
    cdef float value
    cdef Py_ssize_t at
    for at in range(n):
        memcpy(&value, row + 4 * at, 4)
        out[at] += value


cdef inline float signed_fraction(uint32_t bits) noexcept nogil:
    return <float>(<int>(bits >> 8) - (1 << 23)) / <float>(1 << 23)


cdef Wide wide(number):
    cdef Wide result
    result.high, result.low = divmod(number, 1 << 64)
    return result


cdef inline void step(Wide* state, const Step* by) noexcept nogil:
    cdef uint64_t high = state.high, low = state.low
    state.low = low * by.factor.low + by.term.low
    state.high = high_product(low, by.factor.low) + low * by.factor.high + high * by.factor.low
    state.high += by.term.high + (state.low < by.term.low)

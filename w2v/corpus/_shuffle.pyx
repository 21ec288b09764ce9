"""Shuffle baskets that lie end to end in one array, by the method of Fisher and Yates."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from w2v._vocab._offsets cimport check_offsets


cdef inline uint64_t draw(uint64_t state) noexcept nogil:
    """Return the 32 random bits that SplitMix64 gives at this position of its sequence."""
    state *= 0x9E3779B97F4A7C15ULL
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ULL
    return (state ^ (state >> 27)) * 0x94D049BB133111EBULL >> 32


def shuffle_rows(int32_t[::1] ids not None, const int64_t[::1] offsets not None, uint64_t key):
    """Shuffle each row in place. The draw for `ids[i]` depends only on `key + i`."""
    check_offsets(offsets, ids.shape[0])
    cdef int64_t row, at, other, first
    with nogil:
        for row in range(offsets.shape[0] - 1):
            first = offsets[row]
            for at in range(first + 1, offsets[row + 1]):
                other = first + <int64_t>(draw(key + at) * <uint64_t>(at - first + 1) >> 32)
                ids[at], ids[other] = ids[other], ids[at]

from libc.stdint cimport uint64_t


cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define w2v_prefetch(address) __builtin_prefetch(address)
    #define w2v_lowest_bit(bits) __builtin_ctzll(bits)
    #else
    #include <intrin.h>
    #define w2v_prefetch(address) ((void)0)
    static __inline int w2v_lowest_bit(unsigned long long bits) {
        unsigned long index;
        _BitScanForward64(&index, bits);
        return (int)index;
    }
    #endif
    """
    void prefetch "w2v_prefetch"(const void *address) noexcept nogil
    int lowest_bit "w2v_lowest_bit"(uint64_t bits) noexcept nogil


cdef inline uint64_t scramble(uint64_t value) noexcept nogil:
    """Make the high bits depend on all the others."""
    value *= 0x9E3779B97F4A7C15ULL
    return (value ^ (value >> 32)) * 0x9E3779B97F4A7C15ULL

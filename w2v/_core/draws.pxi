# Random numbers and alias tables, for training and for random walks.

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL  # 2**64 over the golden ratio


cdef inline uint64_t random_at(uint64_t key, uint64_t counter) noexcept nogil:
    # SplitMix64. Draws are addressed, not consumed, so two jobs agree about a token they share.
    cdef uint64_t z = key + counter * GOLDEN
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef struct Alias:
    uint32_t threshold
    int32_t other


cdef void fill_aliases(Alias* aliases, double[::1] mass) noexcept nogil:
    # `mass` averages 1. Each light column is topped up from the first heavy one, which may turn
    # light itself and then has its turn at once if the sweep has passed it.
    cdef Py_ssize_t size = mass.shape[0], heavy = 0, column, light
    for column in range(size):
        aliases[column] = Alias(0, <int32_t>column)
    for column in range(size):
        light = column
        while light <= column and mass[light] < 1:
            while heavy < size and mass[heavy] < 1:
                heavy += 1
            if heavy == size:
                return
            aliases[light] = Alias(<uint32_t>(mass[light] * 4294967296.0), <int32_t>heavy)
            mass[heavy] = max(0.0, mass[heavy] - (1 - mass[light]))
            light = heavy

# Random numbers and alias tables, for training and for random walks.
#
# The generator is SplitMix64 (Steele, Lea and Flood 2014, "Fast Splittable Pseudorandom Number
# Generators"). A number is a function of a key and a counter, so there is no state to save, and
# two jobs that share a token draw the same number for it.
#
# An alias table samples a discrete distribution in constant time (Walker 1977, "An Efficient
# Method for Generating Discrete Random Variables with General Distributions"). A draw picks a
# column uniformly, and then either that column's own outcome or its alias.

cdef uint64_t GOLDEN = 0x9E3779B97F4A7C15ULL  # This is 2**64 divided by the golden ratio.


cdef inline uint64_t random_at(uint64_t key, uint64_t counter) noexcept nogil:
    cdef uint64_t z = key + counter * GOLDEN
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef struct Alias:
    # A 32-bit draw below the threshold picks the column itself. Otherwise it picks `other`.
    uint32_t threshold
    int32_t other


cdef void fill_aliases(Alias* aliases, double[::1] mass) noexcept nogil:
    """Build an alias table from weights whose mean is 1, and overwrite the weights.

    Each column with a mass below 1 is topped up from the first column with more. If that leaves
    the donor below 1 and the sweep has already passed it, the donor is topped up at once.
    """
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

# What all workers know about the vocabulary.

cdef struct Vocab:
    int64_t size
    const uint32_t* keep
    Alias* aliases  # NULL without negative sampling
    const int64_t* path_offsets  # NULL without hierarchical softmax
    const uint32_t* path_steps


cdef enum:
    DRAWS_AT_ONCE = 64
    MOST_DECK_BITS = 11


cdef inline uint64_t shuffled(uint64_t card, uint64_t key, int bits) noexcept nogil:
    """A permutation of the numbers below 2**bits for each key: every step can be undone."""
    cdef uint64_t mask = (1 << bits) - 1
    card = (card * (key | 1) + (key >> 16)) & mask
    card ^= card >> (bits + 1) // 2
    return (card * (key >> 32 | 1) + (key >> 48)) & mask


cdef void draw_words(
    const Vocab* vocab, int32_t* words, int64_t count, uint64_t key, uint64_t first
) noexcept nogil:
    # Independent draws come in runs and gaps, which sharing makes many times worse. So the range is
    # cut into equal parts, which are dealt like a deck of cards. Each deck has an order of its own:
    # words that always came together would be learned as alike.
    # Walker's alias method: the high part of one product picks a column, the low part a side.
    # Columns are found a batch ahead of reading them, since the table is seldom in cache.
    cdef uint64_t products[DRAWS_AT_ONCE]
    cdef uint64_t random, product, at, order = 0
    cdef int bits = 1
    cdef int64_t i
    cdef int32_t stays
    cdef Alias alias
    while bits < MOST_DECK_BITS and 1 << bits < vocab.size:
        bits += 1
    for i in range(count + DRAWS_AT_ONCE):
        if i >= DRAWS_AT_ONCE:
            product = products[i % DRAWS_AT_ONCE]
            alias = vocab.aliases[product >> 32]
            stays = -<int32_t>(<uint32_t>product < alias.threshold)
            words[i - DRAWS_AT_ONCE] = (<int32_t>(product >> 32) & stays) | (alias.other & ~stays)
        if i < count:
            at = first + i
            if i == 0 or at & ((1 << bits) - 1) == 0:
                order = random_at(~key, at >> bits)
            random = shuffled(at, order, bits) << (64 - bits) | random_at(key, at) >> bits
            product = (random >> 32) * vocab.size + (<uint32_t>random * vocab.size >> 32)
            products[i % DRAWS_AT_ONCE] = product
            prefetch(vocab.aliases + (product >> 32))


@cython.final
cdef class Tables:
    """Read-only tables of a vocabulary, checked once and shared by all workers.

    A word survives subsampling when a 32-bit draw is at most `keep[word]`. Negatives are drawn in
    proportion to `noise`. A word's Huffman path is a slice of `path_steps`, each step being twice
    the node's row plus its label.
    """

    cdef Vocab vocab
    cdef Buffer aliases
    cdef object arrays

    def __init__(
        self,
        const uint32_t[::1] keep not None,
        noise=None,
        const int64_t[::1] path_offsets=None,
        const uint32_t[::1] path_steps=None,
    ):
        cdef int64_t size = keep.shape[0]
        if not 0 < size <= INT32_MAX:
            raise ValueError(f"A vocabulary holds 1 to {INT32_MAX:,} words, not {size:,}.")
        self.arrays = (keep, path_offsets, path_steps)
        self.vocab.size, self.vocab.keep = size, &keep[0]
        if noise is not None:
            noise = np.asarray(noise, np.float64)
            if noise.shape != (size,) or not (noise.min() >= 0 and 0 < noise.sum() < np.inf):
                raise ValueError("Negative sampling needs a finite weight for every word.")
            self.aliases = Buffer()
            self.vocab.aliases = <Alias*>self.aliases.reserve(size * sizeof(Alias))
            fill_aliases(self.vocab.aliases, noise * (size / noise.sum()))
        if path_offsets is not None:
            if (
                path_steps is None
                or path_offsets.shape[0] != size + 1
                or not cuts_cleanly(path_offsets, path_steps.shape[0])
                or np.max(path_steps, initial=0) // 2 >= size
            ):
                raise ValueError("The Huffman paths do not fit the vocabulary.")
            self.vocab.path_offsets, self.vocab.path_steps = &path_offsets[0], &path_steps[0]


cdef bint cuts_cleanly(const int64_t[::1] offsets, int64_t length) noexcept nogil:
    cdef Py_ssize_t i, count = offsets.shape[0]
    cdef bint falls = False
    for i in range(1, count):
        falls |= offsets[i] < offsets[i - 1]
    return count > 0 and not falls and offsets[0] == 0 and offsets[count - 1] == length

# The read-only tables of a vocabulary, which all workers share.

cdef struct Vocab:
    int64_t size
    const uint32_t* keep
    Alias* aliases  # This is NULL without negative sampling.
    const int64_t* path_offsets  # This is NULL without hierarchical softmax.
    const uint32_t* path_steps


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
                or not are_offsets(path_offsets, path_steps.shape[0])
                or np.max(path_steps, initial=0) // 2 >= size
            ):
                raise ValueError("The Huffman paths do not fit the vocabulary.")
            self.vocab.path_offsets, self.vocab.path_steps = &path_offsets[0], &path_steps[0]


cdef bint are_offsets(const int64_t[::1] offsets, int64_t length) noexcept nogil:
    """Return whether the offsets start at 0, never decrease, and end at `length`."""
    cdef Py_ssize_t i, count = offsets.shape[0]
    cdef bint falls = False
    for i in range(1, count):
        falls |= offsets[i] < offsets[i - 1]
    return count > 0 and not falls and offsets[0] == 0 and offsets[count - 1] == length

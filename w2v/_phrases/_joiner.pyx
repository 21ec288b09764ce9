"""Walk a sentence and join its phrases. The model's `score_candidate` decides what is a phrase."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t

cdef enum:
    BITS_PER_PAIR = 64  # About one in 64 of the other pairs then passes the filter.


@cython.final
cdef class PairFilter:
    """A Bloom filter with one hash, which passes the pairs of words that it was made from."""

    cdef unsigned char[::1] bits
    cdef int shift

    def __cinit__(self, list pairs):
        cdef int width = (BITS_PER_PAIR * (len(pairs) + 1)).bit_length()
        cdef uint64_t bit
        self.bits = bytearray(<size_t>1 << (width - 3))
        self.shift = 64 - width
        for first, last in pairs:
            bit = self.position(hash(first), hash(last))
            self.bits[bit // 8] |= 1 << bit % 8

    cdef inline uint64_t position(self, Py_hash_t first, Py_hash_t last) noexcept:
        return (<uint64_t>first * 3 + <uint64_t>last) * 0x9E3779B97F4A7C15ULL >> self.shift

    cdef inline bint passes(self, Py_hash_t first, Py_hash_t last) except -1:
        cdef uint64_t bit = self.position(first, last)
        return self.bits[bit // 8] >> bit % 8 & 1


def join(sentence, connector_words, score_candidate, PairFilter pair_filter, list scores=None):
    """Return the sentence with its phrases joined, and put each token's score in `scores`."""
    cdef list tokens = [], between = []
    cdef bint started = False, has_connectors = len(connector_words) > 0
    cdef Py_hash_t start_hash = 0, word_hash
    start = None
    for word in sentence:
        if has_connectors and word in connector_words:
            (between if started else tokens).append(word)
            continue
        word_hash = hash(word)
        score = None
        if started:
            if pair_filter is None or pair_filter.passes(start_hash, word_hash):
                if isinstance(start, str) and isinstance(word, str):
                    phrase, score = score_candidate(start, word, list(between))
            if score is None:
                tokens.append(start)
                if between:
                    tokens += between
            else:
                if scores is not None:
                    scores += [None] * (len(tokens) - len(scores))
                    scores.append(score)
                tokens.append(phrase)
            if between:
                between = []
        started = score is None
        start, start_hash = word, word_hash
    if started:
        tokens.append(start)
        tokens += between
    if scores is not None:
        scores += [None] * (len(tokens) - len(scores))
    return tokens


def keys_from(table, double floor):
    """Return the keys whose values are at least `floor`."""
    cdef list keys = []
    # Given `table.items()` itself, Cython would loop over borrowed references.
    items = table.items()
    for key, value in items:
        if <double>value >= floor:
            keys.append(key)
            PyErr_CheckSignals()
    return keys

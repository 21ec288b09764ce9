"""Cut words into character n-grams and hash them, exactly as Facebook's fastText does.

The method is that of Bojanowski et al. (2017), "Enriching word vectors with subword information".
"""

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t, uint64_t

from w2v._vocab._intrinsics cimport scramble

import numpy as np


def count_ngrams(list words, Py_ssize_t min_n, Py_ssize_t max_n):
    """Return where each word's n-grams start among all, and lastly how many there are."""
    offsets = np.zeros(len(words) + 1, np.int64)
    cdef int64_t[::1] view = offsets
    cdef Py_ssize_t at
    for at in range(len(words)):
        view[at + 1] = view[at] + cut(words[at], min_n, max_n, 1, NULL, 0)
    return offsets


def hash_ngrams(list words, Py_ssize_t min_n, Py_ssize_t max_n, uint32_t bucket, uint32_t[::1] out):
    """Fill `out`, which is as long as `count_ngrams` says, with the bucket of each n-gram."""
    cdef Py_ssize_t done = 0, room = out.shape[0] if bucket else 0
    for word in words:
        if done < room:
            done += cut(word, min_n, max_n, bucket, &out[done], room - done)


def share_changes(const int64_t[::1] offsets, const int32_t[::1] rows, const double[::1] users):
    """Return the weights by which a word's gradient is shared between its row and its n-grams.

    Word w has the n-gram rows `rows[offsets[w]:offsets[w + 1]]`. For each word in turn, the result
    has the weight of its own row and then those of its n-gram rows.

    An n-gram's row is updated once for each time that it occurs in the word, and once for each of
    the `users[row]` words that use it at the same time. Its weight is one over the larger of those
    numbers. The word's own row takes the rest, so that the mean moves by exactly the gradient.
    """
    cdef Py_ssize_t word, at, words = offsets.shape[0] - 1
    shares = np.empty(words + rows.shape[0], np.float32)
    cdef float[::1] view = shares
    cdef int32_t[::1] repeats = np.zeros(users.shape[0], np.int32)
    cdef double own, share
    for word in range(words):
        for at in range(offsets[word], offsets[word + 1]):
            repeats[rows[at]] += 1
        own = 1
        for at in range(offsets[word], offsets[word + 1]):
            share = 1 / max(<double>repeats[rows[at]], users[rows[at]])
            view[at + word + 1] = share
            own += 1 - repeats[rows[at]] * share
        view[offsets[word] + word] = own
        for at in range(offsets[word], offsets[word + 1]):
            repeats[rows[at]] = 0
    return shares


@cython.auto_pickle(False)
cdef class BucketNumbers:
    """Numbers the distinct buckets of an array from 0, in the order in which they first come."""

    cdef int32_t[::1] slots  # This is a hash table of the numbers. A free slot holds -1.
    cdef uint32_t[::1] buckets
    cdef readonly object distinct

    def __init__(self, const uint32_t[::1] buckets):
        cdef Py_ssize_t at, count = 0
        cdef int32_t* slot
        self.slots = np.full(2 << int(buckets.shape[0]).bit_length(), -1, np.int32)
        self.buckets = distinct = np.empty(buckets.shape[0], np.uint32)
        for at in range(buckets.shape[0]):
            slot = self.slot_of(buckets[at])
            if slot[0] < 0:
                slot[0], self.buckets[count] = count, buckets[at]
                count += 1
        self.distinct = distinct[:count]

    def find(self, const uint32_t[::1] buckets):
        """Return the number of each bucket, or -1 if it has none."""
        numbers = np.empty(buckets.shape[0], np.int64)
        cdef int64_t[::1] view = numbers
        cdef Py_ssize_t at
        for at in range(buckets.shape[0]):
            view[at] = self.slot_of(buckets[at])[0]
        return numbers

    cdef int32_t* slot_of(self, uint32_t bucket) noexcept:
        cdef uint64_t mask = self.slots.shape[0] - 1, at = scramble(bucket) >> 24 & mask
        while self.slots[at] >= 0 and self.buckets[self.slots[at]] != bucket:
            at = at + 1 & mask
        return &self.slots[at]


cdef Py_ssize_t cut(
    bytes word, Py_ssize_t min_n, Py_ssize_t max_n, uint32_t bucket, uint32_t* out, Py_ssize_t room
) except -1:
    """Return how many n-grams a word has, and write the buckets of the first `room`."""
    cdef const unsigned char* text = word
    cdef Py_ssize_t size = len(word), count = 0, start, stop, letters
    cdef uint32_t code
    for start in range(size):
        if continues_letter(text[start]):
            continue
        code, stop, letters = 2166136261U, start, 0
        while stop < size and letters < max_n:
            while True:
                # The hash is FNV-1a, except that fastText extends each byte's sign.
                code = (code ^ <uint32_t><int8_t>text[stop]) * 16777619U
                stop += 1
                if stop == size or not continues_letter(text[stop]):
                    break
            letters += 1
            # The brackets at the ends of a word are not n-grams by themselves.
            if letters >= min_n and (letters > 1 or (start > 0 and stop < size)):
                if count < room:
                    out[count] = code % bucket
                count += 1
    return count


cdef inline bint continues_letter(unsigned char byte) noexcept:
    """Tell whether this is a continuation byte of UTF-8."""
    return byte & 0xC0 == 0x80

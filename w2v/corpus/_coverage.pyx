"""Which words and documents the texts give nothing to learn from."""

from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np


cdef class Coverage:
    """What the jobs of a run have held. Any number of threads may `note` jobs at once.

    `alone` marks each word that was the only known word of a text, and `with_words` each
    document that had a known word. `most_known` is the most that one text had, up to 2.
    """

    cdef readonly object alone, with_words
    cdef readonly int most_known
    cdef uint8_t[::1] _alone, _with_words

    def __init__(self, words, documents):
        self.alone, self.with_words = np.zeros(words, bool), np.zeros(documents, bool)
        self._alone, self._with_words = self.alone.view(np.uint8), self.with_words.view(np.uint8)

    def note(self, job):
        """Look at each text only as far as its second known word."""
        cdef const int32_t[::1] ids = job.ids
        cdef const int64_t[::1] offsets = job.offsets
        cdef bint tagged = job.tags is not None
        cdef const int64_t[::1] tags = job.tags if tagged else offsets
        cdef const int64_t[::1] tag_offsets = job.tag_offsets if tagged else offsets
        cdef int64_t text, at, word = 0
        cdef int known, most = 0
        with nogil:
            for text in range(offsets.shape[0] - 1):
                known = 0
                for at in range(offsets[text], offsets[text + 1]):
                    if ids[at] >= 0:
                        word, known = ids[at], known + 1
                        if known == 2:
                            break
                most = max(most, known)
                if known == 1 and word < self._alone.shape[0]:
                    self._alone[word] = True
                if known and tagged:
                    for at in range(tag_offsets[text], tag_offsets[text + 1]):
                        if 0 <= tags[at] < self._with_words.shape[0]:
                            self._with_words[tags[at]] = True
        self.most_known = max(self.most_known, most)

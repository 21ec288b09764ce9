"""Record which words and documents a corpus gives nothing to learn from."""

from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np


cdef class Coverage:
    """Flags for what the jobs of a run contained.

    Any number of threads may call `note` at once, because it only ever sets one-byte flags.

    Attributes:
        alone: For each word, whether it was ever the only known word of a text.
        with_words: For each document, whether it had a known word.
    """

    cdef readonly object alone, with_words
    cdef uint8_t[::1] _alone, _with_words
    cdef uint8_t _had_known[3]  # Flag n is set once a job's fullest text has had n known words.

    def __init__(self, words, documents):
        self.alone, self.with_words = np.zeros(words, bool), np.zeros(documents, bool)
        self._alone, self._with_words = self.alone.view(np.uint8), self.with_words.view(np.uint8)

    @property
    def most_known(self):
        """The most known words that one text had, counted only up to 2."""
        return 2 if self._had_known[2] else self._had_known[1]

    def note(self, job):
        """Set the flags for a job. Each text is read only as far as its second known word."""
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
        self._had_known[most] = True

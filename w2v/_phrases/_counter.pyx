"""Count words and adjacent pairs as integers, and spell each pair out only once, at the end.

The tables outgrow the CPU's caches, so each loop asks for memory a few steps before it needs it.
A counter belongs to one thread, and borrows references only from its own dict and lists.
"""

import numpy as np

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GetItem
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_Concat
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from w2v._vocab._intrinsics cimport prefetch

cdef enum:
    NONE = 0  # Entry 0 is never used, so that a zeroed slot is an empty one.
    CONNECTOR = -1  # A connector word has this in place of a count.
    FIRST_BITS = 6
    MAX_CACHED = 1 << 19
    MAX_ENTRIES = 0x7FFFFFFF
    BATCH = 64
    AHEAD = 16

# An entry is a word, or an earlier entry and then a word. "bank of america" is
# ((bank, of), america). The count of (bank, of) stays 0, since no phrase ends with a connector.
cdef struct Entry:
    uint32_t left  # This is NONE for a word.
    uint32_t right
    int64_t count

cdef struct Slot:
    uint32_t left
    uint32_t right
    uint32_t entry

# A cache holds the last word seen with each hash, because a dict's slots cannot be prefetched.
cdef struct CachedWord:
    PyObject* word  # PairCounter.words owns this object.
    uint32_t hash
    uint32_t entry


@cython.final
cdef class ZeroedMemory:
    """Zeroed memory, from NumPy because it asks the system for huge pages."""

    cdef unsigned char[::1] view
    cdef void* start

    def __cinit__(self, size_t size):
        self.view = np.empty(size, np.uint8)
        self.start = memset(&self.view[0], 0, size)


@cython.final
cdef class PairCounter:
    """Counts of words and candidate phrases, in the order first seen."""

    cdef object delimiter
    cdef object connector_words
    cdef dict words  # This maps each word to itself and its entry.
    cdef ZeroedMemory entry_memory, slot_memory, cache_memory
    cdef Entry* entries
    cdef Slot* slots  # This hash table of pairs has twice as many slots as `entries` has room.
    cdef CachedWord* cache
    cdef size_t cache_mask
    cdef int bits
    cdef uint32_t size

    def __cinit__(self, delimiter, connector_words):
        self.delimiter = delimiter
        self.connector_words = connector_words
        self.clear()

    def __len__(self):
        """Return a bound on the number of keys that `move_to` would add."""
        return self.size - 1

    def add(self, sentence):
        """Count one sentence, and return its length."""
        cdef tuple tokens = tuple(sentence)
        cdef uint32_t[BATCH] words
        cdef uint32_t word, start = NONE
        cdef Py_ssize_t index, length = len(tokens)
        for index in range(length):
            if index % BATCH == 0:
                self.look_ahead(tokens, index, min(length - index, BATCH), words)
            word = words[index % BATCH]
            if word == NONE:
                word = self.word_entry(tokens[index])
            if self.entries[word].count == CONNECTOR:
                if start != NONE:
                    start = self.pair_entry(start, word)
                continue
            self.entries[word].count += 1
            if start != NONE:
                start = self.pair_entry(start, word)  # This may move self.entries.
                self.entries[start].count += 1
            start = word
        return length

    def move_to(self, dict vocab not None):
        """Add the counts to a dictionary, under their text, and start afresh."""
        cdef uint32_t index
        cdef Py_ssize_t known
        self.slot_memory = None  # The dictionary is about to need the room.
        try:
            texts = self.spell_entries()
            for index in range(1, self.size):
                if self.entries[index].count > 0:
                    known = len(vocab)
                    count = self.entries[index].count
                    earlier = vocab.setdefault(texts[index], count)
                    # Entries can share a text: the word "a_b" and the pair "a", "b".
                    if len(vocab) == known:
                        vocab[texts[index]] = earlier + count
                if index % 65536 == 0:
                    PyErr_CheckSignals()
        finally:
            self.clear()

    cdef list spell_entries(self):
        cdef uint32_t index
        cdef Entry entry
        cdef list texts = [None] * self.size
        cdef list endings = [None] * self.size
        for word, index in self.words.values():
            texts[index] = word
            endings[index] = PyUnicode_Concat(self.delimiter, word)
        for index in range(1, self.size):
            entry = self.entries[min(index + AHEAD, self.size - 1)]
            if entry.left != NONE:
                prefetch(PyList_GetItem(texts, entry.left))
                prefetch(PyList_GetItem(endings, entry.right))
            entry = self.entries[index]
            if entry.left != NONE:
                text = texts[index] = PyUnicode_Concat(texts[entry.left], endings[entry.right])
                hash(text)  # A string keeps its hash, which is cheapest to compute now.
        return texts

    cdef int look_ahead(
        self, tuple tokens, Py_ssize_t first, Py_ssize_t count, uint32_t* words
    ) except -1:
        """Note the entries of the words seen lately, and start fetching what they will need."""
        cdef Py_ssize_t index
        cdef uint32_t[BATCH] hashes
        cdef CachedWord cached
        for index in range(count):
            hashes[index] = <uint32_t>hash(tokens[first + index])
            prefetch(&self.cache[hashes[index] & self.cache_mask])
        for index in range(count):
            cached = self.cache[hashes[index] & self.cache_mask]
            words[index] = cached.entry if cached.hash == hashes[index] else NONE
            prefetch(cached.word)
            prefetch(&self.entries[words[index]])
        for index in range(count):
            if index > 0:
                prefetch(&self.slots[self.home(words[index - 1], words[index])])
            cached = self.cache[hashes[index] & self.cache_mask]
            if words[index] != NONE and <object>cached.word != tokens[first + index]:
                words[index] = NONE
        return 0

    cdef uint32_t word_entry(self, token) except NONE:
        cdef uint32_t entry, code = <uint32_t>hash(token)
        known = self.words.get(token)
        if known is None:
            if not isinstance(token, str):
                raise TypeError(
                    f"phrases are made of strings, but a token is {token!r}: "
                    "drop missing values, and decode or convert anything else"
                )
            entry = self.append(NONE, NONE)
            if token in self.connector_words:
                self.entries[entry].count = CONNECTOR
            self.words[token] = token, entry
        else:
            token, entry = known
        self.cache[code & self.cache_mask] = CachedWord(<PyObject*>token, code, entry)
        return entry

    cdef inline uint32_t pair_entry(self, uint32_t left, uint32_t right) except NONE:
        cdef uint32_t entry = self.find(left, right).entry
        return entry if entry != NONE else self.append(left, right)

    cdef inline uint32_t append(self, uint32_t left, uint32_t right) except NONE:
        if self.size == MAX_ENTRIES:
            raise MemoryError("too many distinct phrases to count: lower max_vocab_size")
        if self.size == <size_t>1 << (self.bits - 1):
            self.reserve(self.bits + 1)
        self.entries[self.size] = Entry(left, right, 0)
        if left != NONE:
            self.find(left, right)[0] = Slot(left, right, self.size)
        self.size += 1
        return self.size - 1

    cdef inline size_t home(self, uint32_t left, uint32_t right) noexcept:
        cdef uint64_t mixed = (<uint64_t>left << 32 | right) * 0x9E3779B97F4A7C15ULL
        return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL >> (64 - self.bits)

    cdef inline Slot* find(self, uint32_t left, uint32_t right) noexcept:
        cdef size_t position = self.home(left, right)
        cdef Slot* slot = &self.slots[position]
        while slot.entry != NONE and (slot.left != left or slot.right != right):
            position = (position + 1) & ((<size_t>1 << self.bits) - 1)
            slot = &self.slots[position]
        return slot

    cdef int clear(self) except -1:
        self.words = {}
        self.size = 1
        self.entries = NULL
        return self.reserve(FIRST_BITS)

    cdef int reserve(self, int bits) except -1:
        cdef size_t slots = <size_t>1 << bits
        cdef uint32_t index
        cdef Entry entry
        if slots <= MAX_CACHED:
            self.cache_memory = ZeroedMemory(slots * sizeof(CachedWord))
            self.cache = <CachedWord*>self.cache_memory.start
            self.cache_mask = slots - 1

        cdef ZeroedMemory grown = ZeroedMemory(slots // 2 * sizeof(Entry))
        if self.entries != NULL:
            memcpy(grown.start, self.entries, self.size * sizeof(Entry))
        self.entry_memory = grown
        self.entries = <Entry*>grown.start

        self.slot_memory = ZeroedMemory(slots * sizeof(Slot))
        self.slots = <Slot*>self.slot_memory.start
        self.bits = bits
        for index in range(1, self.size):
            entry = self.entries[min(index + AHEAD, self.size - 1)]
            prefetch(&self.slots[self.home(entry.left, entry.right)])
            entry = self.entries[index]
            if entry.left != NONE:
                self.find(entry.left, entry.right)[0] = Slot(entry.left, entry.right, index)
        return 0

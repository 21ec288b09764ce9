"""The tokeniser, which turns UTF-8 text into integer ids without the GIL.

Text is split a window at a time. A vectorised loop marks the bytes that are not white space, and
the changes in those marks are the edges of words. All the window's words are then hashed, and their
slots prefetched, before any is looked up. The hash table uses open addressing with linear probing.
"""

from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memchr, memcmp, memcpy, memset

from w2v._vocab._intrinsics cimport lowest_bit, prefetch, scramble
from w2v._vocab._offsets cimport check_offsets

import sys

import numpy as np


cdef enum:
    INLINE = 16  # A word this short is held in its slot, so that finding it reads nothing else.
    WINDOW = 512  # This many bytes hold enough words for their cache misses to overlap.
    PADDING = WINDOW + INLINE  # Text is read in whole windows, and words INLINE bytes at a time.
    FIRST_BITS = 10

cdef uint64_t HIGH_BITS = 0x8080808080808080
# Multiplying by this gathers eight bytes of 0 or 1 into the top byte, the first lowest.
cdef uint64_t GATHER = 0x0102040810204080 if sys.byteorder == "little" else 0x8040201008040201
cdef uint64_t FIRST_BYTES[INLINE + 1][2]  # Mask n keeps the first n bytes of a word.

for _size in range(INLINE + 1):
    memset(FIRST_BYTES[<int>_size], 0xFF, <size_t>_size)


cdef struct Slot:
    uint64_t head  # These two hold the word's bytes or, if it is longer than INLINE, a hash.
    uint64_t tail
    uint32_t length  # This is 0 in a free slot.
    int32_t id


cdef struct Table:
    Slot *slots
    int bits
    int64_t size
    int64_t *offsets  # Word i is letters[offsets[i]:offsets[i + 1]].
    int64_t *counts
    int64_t *first_seen
    uint8_t *letters
    int64_t letter_room
    bint frozen


cdef inline uint64_t load(const uint8_t *source) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, source, 8)
    return value


cdef inline Slot key_of(const uint8_t *word, uint32_t length) noexcept nogil:
    """Return the slot contents for a word. INLINE bytes must be readable from its start."""
    cdef Slot key = Slot(load(word), load(word + 8), length, -1)
    cdef uint32_t at = 8
    if length <= INLINE:
        key.head &= FIRST_BYTES[length][0]
        key.tail &= FIRST_BYTES[length][1]
        return key
    while length - at > 8:
        key.head = scramble(key.head) + load(word + at)
        at += 8
    key.tail = load(word + length - 8)
    return key


cdef inline const uint8_t *word_at(const Table *table, int64_t id) noexcept nogil:
    return table.letters + table.offsets[id]


cdef inline Slot key_at(const Table *table, int64_t id) noexcept nogil:
    return key_of(word_at(table, id), <uint32_t>(table.offsets[id + 1] - table.offsets[id]))


cdef inline uint64_t hash_of(const Slot *key) noexcept nogil:
    return scramble(key.head + key.tail * 0xD6E8FEB86659FD93ULL)


cdef inline void fetch(const Table *table, uint64_t hash) noexcept nogil:
    cdef const Slot *slot = table.slots + (hash >> (64 - table.bits))
    prefetch(slot)
    prefetch(&slot[1].id)


cdef inline Slot *find(
    const Table *table, const Slot *key, uint64_t hash, const uint8_t *word
) noexcept nogil:
    """Return the word's slot, or the free slot where it belongs."""
    cdef uint64_t at = hash >> (64 - table.bits)
    cdef Slot *slot
    while True:
        slot = table.slots + at
        if (slot.head ^ key.head) | (slot.tail ^ key.tail) | (slot.length ^ key.length) == 0:
            if key.length <= INLINE or memcmp(word_at(table, slot.id), word, key.length) == 0:
                return slot
        elif slot.length == 0:
            return slot
        at = (at + 1) & (((<uint64_t>1) << table.bits) - 1)


cdef inline Slot *find_word_of(const Table *table, const Table *source, int64_t id) noexcept nogil:
    """Find word `id` of `source`, and prefetch a later one, since callers loop over all ids."""
    cdef Slot key = key_at(source, min(id + 16, source.size - 1))
    fetch(table, hash_of(&key))
    key = key_at(source, id)
    return find(table, &key, hash_of(&key), word_at(source, id))


cdef inline int64_t room_in(int bits) noexcept nogil:
    """Return how many words 2**bits slots may hold, which is five eighths of that."""
    return (<int64_t>5) << (bits - 3)


cdef int resize(void *pointer, int64_t size) except -1 nogil:
    cdef void *moved = realloc((<void **>pointer)[0], size)
    if moved == NULL:
        with gil:
            raise MemoryError("No memory is left to count words. Set max_vocab_size.")
    (<void **>pointer)[0] = moved
    return 0


cdef int rehash(Table *table, int bits) except -1 nogil:
    cdef int64_t id, room = room_in(bits), size = (((<int64_t>1) << bits) + 1) * sizeof(Slot)
    cdef Slot *slot
    resize(&table.offsets, (room + 1) * sizeof(int64_t))
    resize(&table.counts, room * sizeof(int64_t))
    resize(&table.first_seen, room * sizeof(int64_t))
    resize(&table.slots, size)
    memset(table.slots, 0, size)
    table.bits = bits
    # Words met early are the frequent ones, so in this order they are found at the first probe.
    for id in range(table.size):
        slot = find_word_of(table, table, id)
        slot[0] = key_at(table, id)
        slot.id = <int32_t>id
    return 0


cdef int32_t insert(Table *table, Slot key, const uint8_t *word, int64_t order) except -1 nogil:
    cdef int64_t id = table.size, end = table.offsets[table.size] + key.length
    if id == INT32_MAX:
        with gil:
            raise ValueError("The corpus has over 2**31 - 1 distinct words. Set max_vocab_size.")
    if id == room_in(table.bits):
        rehash(table, table.bits + 1)
    if end + INLINE > table.letter_room:
        resize(&table.letters, 2 * (end + INLINE))
        table.letter_room = 2 * (end + INLINE)
    memcpy(table.letters + end - key.length, word, key.length)
    memset(table.letters + end, 0, INLINE)
    key.id = <int32_t>id
    find(table, &key, hash_of(&key), word)[0] = key
    table.offsets[id + 1] = end
    table.counts[id] = 0
    table.first_seen[id] = order
    table.size += 1
    return <int32_t>id


cdef inline int32_t count_word(
    Table *table, const Slot *key, uint64_t hash, const uint8_t *word, int64_t task
) except -2 nogil:
    """Count a word and return its id. A frozen table is only read, and gives -1 for a new word."""
    cdef Slot *slot = find(table, key, hash, word)
    cdef int32_t id = slot.id
    if table.frozen:
        return id if slot.length else -1
    if slot.length == 0:
        id = insert(table, key[0], word, (task << 31) | table.size)
    table.counts[id] += 1
    return id


cdef inline int wide_space(const uint8_t *at) noexcept nogil:
    """Return the length of the non-ASCII white space that starts here, or 0."""
    if at[0] == 0xC2:
        return 2 if at[1] == 0x85 or at[1] == 0xA0 else 0
    if not (0xE1 <= at[0] <= 0xE3 and at[1] >> 6 == 2 and at[2] >> 6 == 2):
        return 0
    cdef uint32_t code = (at[0] & 15) << 12 | (at[1] & 63) << 6 | (at[2] & 63)
    if 0x2000 <= code <= 0x200A or code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000):
        return 3
    return 0


cdef void blank_wide_spaces(uint8_t *text, int64_t size) noexcept nogil:
    cdef int64_t group, at
    cdef int width
    for group in range(0, size, 8):
        if load(text + group) & HIGH_BITS:
            for at in range(group, min(group + 8, size)):
                width = wide_space(text + at)
                if width:
                    memset(text + at, 32, width)


cdef inline int64_t next_lf(const uint8_t *text, int64_t at, int64_t size) noexcept nogil:
    cdef const uint8_t *found = <const uint8_t *>memchr(text + at, 10, size - at)
    return size if found == NULL else found - text


cdef inline int64_t add_edges(
    const uint8_t *text, int64_t start, bint few_spaces, uint32_t *edges, int64_t found
) noexcept nogil:
    """Append where words start and stop within one window, and return the new count of edges."""
    cdef uint8_t in_word[WINDOW]
    cdef uint8_t byte
    cdef uint64_t bits, changes, before = found & 1
    cdef int64_t at, group
    # White space is two runs of bytes: from tab up, and from space down.
    cdef uint8_t above_tab = 1 if few_spaces else 4, below_space = 0 if few_spaces else 4
    # This loop has no table and no branch, so that compilers vectorise it.
    for at in range(WINDOW):
        byte = text[start + at]
        in_word[at] = (<uint8_t>(byte - 9) > above_tab) & (<uint8_t>(32 - byte) > below_space)
    for at in range(0, <int64_t>WINDOW, 64):
        bits = 0
        for group in range(0, 64, 8):
            bits |= (load(in_word + at + group) * GATHER >> 56) << group
        changes, before = bits ^ (bits << 1 | before), bits >> 63
        while changes:
            edges[found] = <uint32_t>(start + at + lowest_bit(changes))
            found += 1
            changes &= changes - 1
    return found


cdef int64_t split(
    Table *table, const uint8_t *text, int64_t size, int64_t task, bint few_spaces,
    int32_t *ids, int32_t *line_ends, int64_t *lines
) except -1 nogil:
    """Encode a text that has PADDING spaces after it, and return the number of its words."""
    cdef uint32_t edges[WINDOW + 2]  # These are alternately the start and the end of a word.
    cdef Slot keys[WINDOW]
    cdef uint64_t hashes[WINDOW]
    cdef int64_t start = 0, at, i, found = 0, count = 0, lf = next_lf(text, 0, size)
    while start <= size:
        found = add_edges(text, start, few_spaces, edges, found)
        for i in range(found >> 1):
            keys[i] = key_of(text + edges[2 * i], edges[2 * i + 1] - edges[2 * i])
            hashes[i] = hash_of(&keys[i])
            fetch(table, hashes[i])
        for i in range(found >> 1):
            at = edges[2 * i]
            while lf < at:
                line_ends[lines[0]] = <int32_t>count
                lines[0] += 1
                lf = next_lf(text, lf + 1, size)
            ids[count] = count_word(table, &keys[i], hashes[i], text + at, task)
            count += 1
        if found & 1:
            edges[0] = edges[found - 1]
        found &= 1
        start += WINDOW
    while lf < size:
        line_ends[lines[0]] = <int32_t>count
        lines[0] += 1
        lf = next_lf(text, lf + 1, size)
    return count


cdef object copied(const void *source, int64_t count, dtype):
    array = np.empty(count, dtype)
    cdef uint8_t[::1] target = array.view(np.uint8)
    if count:
        with nogil:
            memcpy(&target[0], source, target.shape[0])
    return array


cdef class WordTable:
    """Numbers words in the order met, and counts them. Its words are all text or all integers.

    One thread at a time may use a table, but any number may share a frozen one.
    """

    cdef Table table
    cdef readonly bint integers

    def __cinit__(self, bint integers=False):
        self.integers = integers
        rehash(&self.table, FIRST_BITS)
        self.table.offsets[0] = 0

    def __dealloc__(self):
        self.drop_index()
        free(self.table.offsets)
        free(self.table.letters)

    def __len__(self):
        return self.table.size

    cdef void drop_index(self) noexcept:
        free(self.table.slots)
        free(self.table.counts)
        free(self.table.first_seen)
        self.table.slots, self.table.counts, self.table.first_seen = NULL, NULL, NULL

    cdef Table *indexed(self) except NULL:
        if self.table.slots == NULL:
            raise ValueError("This table is sealed.")
        return &self.table

    def freeze(self, words):
        """Add `words` (bytes) and then take no more. Return their ids; an empty word has -1."""
        cdef Table *table = self.indexed()
        cdef bytes word, padded, padding = bytes(INLINE)
        cdef Slot key
        ids = []
        for word in words:
            padded = word + padding
            key = key_of(padded, <uint32_t>len(word))
            ids.append(count_word(table, &key, hash_of(&key), padded, 0) if key.length else -1)
        table.frozen = True
        return np.array(ids, np.int32)

    def seal(self):
        """Free the index. Only `words`, and another table's `look_up`, can use the table then."""
        self.drop_index()

    def encode_text(self, bytes data not None, int64_t task=0, bint few_spaces=False):
        """Split UTF-8 as `str.split` does. Return the ids, and the count of words before each LF.

        Calls must come in rising order of `task`, which places the text within its corpus.
        With `few_spaces`, only space, tab and LF end a word.
        """
        cdef Table *table = self.indexed()
        cdef const uint8_t *source = data
        cdef int64_t size = len(data), count, lines = 0
        if size >= INT32_MAX - PADDING:
            raise ValueError("Text is split at most 2 GB at a time.")
        cdef uint8_t *text = <uint8_t *>malloc(size + PADDING)
        cdef int32_t *ids = <int32_t *>malloc((size // 2 + 1) * sizeof(int32_t))
        cdef int32_t *line_ends = <int32_t *>malloc((size + 1) * sizeof(int32_t))
        try:
            if text == NULL or ids == NULL or line_ends == NULL:
                raise MemoryError
            with nogil:
                memcpy(text, source, size)
                memset(text + size, 32, PADDING)
                if not few_spaces:
                    blank_wide_spaces(text, size)
                count = split(table, text, size, task, few_spaces, ids, line_ends, &lines)
            return copied(ids, count, np.int32), copied(line_ends, lines, np.int32)
        finally:
            free(text)
            free(ids)
            free(line_ends)

    def encode_strings(
        self, const uint8_t[::1] data not None, const int64_t[::1] offsets not None, int64_t task=0
    ):
        """Return the id of each `data[offsets[i]:offsets[i + 1]]`, or -1 if it is empty."""
        cdef Table *table = self.indexed()
        check_offsets(offsets, data.shape[0])
        sizes = np.diff(offsets)
        if sizes.max(initial=0) > INT32_MAX:
            raise ValueError("A word is limited to 2 GB.")
        used = data[offsets[0]:offsets[len(sizes)]]
        padded = np.concatenate([used, np.zeros(INLINE, np.uint8)])
        result = np.full(len(sizes), -1, np.int32)
        cdef const uint8_t[::1] text = padded
        cdef int32_t[::1] ids = result
        cdef const uint8_t *words[64]
        cdef Slot keys[64]
        cdef uint64_t hashes[64]
        cdef int64_t first = 0, count, i
        with nogil:
            while first < ids.shape[0]:
                count = min(ids.shape[0] - first, 64)
                for i in range(count):
                    words[i] = &text[offsets[first + i] - offsets[0]]
                    keys[i] = key_of(words[i], offsets[first + i + 1] - offsets[first + i])
                    hashes[i] = hash_of(&keys[i])
                    fetch(table, hashes[i])
                for i in range(count):
                    if keys[i].length:
                        ids[first + i] = count_word(table, &keys[i], hashes[i], words[i], task)
                first += count
        return result

    def encode_integers(self, const int64_t[::1] tokens not None, int64_t task=0):
        """Return the ids of integer tokens. `task` is as for `encode_text`."""
        cdef Table *table = self.indexed()
        result = np.empty(tokens.shape[0], np.int32)
        cdef int32_t[::1] ids = result
        cdef Slot key = Slot(0, 0, 8, -1)
        cdef Py_ssize_t i
        with nogil:
            for i in range(tokens.shape[0]):
                key.head = tokens[min(i + 16, tokens.shape[0] - 1)]
                fetch(table, hash_of(&key))
                key.head = tokens[i]
                ids[i] = count_word(table, &key, hash_of(&key), <const uint8_t *>&tokens[i], task)
        return result

    def absorb(self, WordTable other not None):
        """Add the words and counts of another table, and return their ids in this table."""
        cdef Table *table = self.indexed()
        cdef const Table *source = other.indexed()
        result = self.look_up(other)
        cdef int32_t[::1] ids = result
        cdef int64_t i
        with nogil:
            for i in range(source.size):
                if ids[i] < 0:
                    ids[i] = insert(table, key_at(source, i), word_at(source, i), INT64_MAX)
                table.counts[ids[i]] += source.counts[i]
                table.first_seen[ids[i]] = min(table.first_seen[ids[i]], source.first_seen[i])
        return result

    def look_up(self, WordTable other not None):
        """Return the id in this table of each word of another table, or -1."""
        cdef const Table *table = self.indexed()
        cdef const Table *source = &other.table
        result = np.empty(source.size, np.int32)
        cdef int32_t[::1] ids = result
        cdef const Slot *slot
        cdef int64_t i
        with nogil:
            for i in range(source.size):
                slot = find_word_of(table, source, i)
                ids[i] = slot.id if slot.length else -1
        return result

    def counts(self):
        """Return how often each word was met."""
        return copied(self.indexed().counts, self.table.size, np.int64)

    def first_seen(self):
        """Return numbers that sort the words by their first occurrence in the corpus."""
        return copied(self.indexed().first_seen, self.table.size, np.int64)

    def words(self, const int64_t[::1] ids not None):
        """Return the words that have these ids, as Python strings or integers."""
        cdef const int64_t *offsets = self.table.offsets
        cdef const char *letters = <const char *>self.table.letters
        cdef Py_ssize_t i
        cdef int64_t id
        cdef list words = []
        for i in range(ids.shape[0]):
            id = ids[i]
            if not 0 <= id < self.table.size:
                raise IndexError(f"No word has id {id}.")
            if self.integers:
                words.append(<int64_t>load(self.table.letters + offsets[id]))
            else:
                words.append(letters[offsets[id]:offsets[id + 1]].decode("utf-8", "surrogatepass"))
        return words


def translate(const int32_t[::1] ids not None, const int32_t[::1] rows not None):
    """Return `rows[ids]`, in which -1 stays -1."""
    result = np.empty(ids.shape[0], np.int32)
    cdef int32_t[::1] target = result
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            target[i] = rows[ids[i]] if 0 <= ids[i] < rows.shape[0] else -1
    return result

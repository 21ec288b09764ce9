"""The tokeniser: UTF-8 text to integer ids, through a hash table that needs no GIL."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np

cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define w2v_prefetch(address) __builtin_prefetch(address)
    #else
    #define w2v_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "w2v_prefetch"(const void *address) noexcept nogil

cdef enum:
    PADDING = 8  # Words are read eight bytes at a time, so every text has this much after it.
    WINDOW = 1024  # Bytes split at once: enough look-ups in flight to hide cache misses.
    FIRST_BITS = 10

cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15
cdef uint64_t HIGH_BITS = 0x8080808080808080
cdef uint64_t[9] FIRST_BYTES  # Masks that keep the first n bytes in memory, on any byte order.
cdef uint8_t[256] IN_WORD

for _size in range(9):
    memset(&FIRST_BYTES[<int>_size], 0xFF, <size_t>_size)
for _byte in range(256):
    IN_WORD[<int>_byte] = _byte > 127 or not chr(_byte).isspace()


cdef struct Slot:
    uint64_t key  # The word itself up to eight bytes, so most look-ups touch nothing else.
    uint32_t length  # 0 in a free slot.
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


cdef inline uint64_t key_of(const uint8_t *word, uint32_t length) noexcept nogil:
    if length <= 8:
        return load(word) & FIRST_BYTES[length]
    cdef uint64_t key = length
    cdef uint32_t at = 0
    while length - at > 8:
        key = (key ^ load(word + at)) * MULTIPLIER
        key ^= key >> 29
        at += 8
    return key ^ load(word + length - 8)


cdef inline uint64_t home(uint64_t key, int bits) noexcept nogil:
    key *= MULTIPLIER
    return ((key ^ (key >> 32)) * MULTIPLIER) >> (64 - bits)


cdef inline Slot *find(
    const Table *table, uint64_t key, const uint8_t *word, uint32_t length
) noexcept nogil:
    """Return the word's slot, or the free slot where it belongs."""
    cdef uint64_t at = home(key, table.bits), mask = ((<uint64_t>1) << table.bits) - 1
    cdef Slot *slot
    while True:
        slot = table.slots + at
        if slot.key == key and slot.length == length:
            if length <= 8 or memcmp(table.letters + table.offsets[slot.id], word, length) == 0:
                return slot
        elif slot.length == 0:
            return slot
        at = (at + 1) & mask


cdef int resize(void *pointer, int64_t size) except -1 nogil:
    cdef void *moved = realloc((<void **>pointer)[0], size)
    if moved == NULL:
        with gil:
            raise MemoryError("No memory is left to count words. Set max_vocab_size.")
    (<void **>pointer)[0] = moved
    return 0


cdef int rehash(Table *table, int bits) except -1 nogil:
    """Make 2**bits slots, and room for half as many words."""
    cdef uint64_t i, at, mask = ((<uint64_t>1) << bits) - 1
    cdef int64_t room = (<int64_t>1) << (bits - 1)
    cdef Slot *slots = NULL
    resize(&table.offsets, (room + 1) * sizeof(int64_t))
    resize(&table.counts, room * sizeof(int64_t))
    resize(&table.first_seen, room * sizeof(int64_t))
    resize(&slots, (mask + 1) * sizeof(Slot))
    memset(slots, 0, (mask + 1) * sizeof(Slot))
    if table.slots != NULL:
        for i in range((<uint64_t>1) << table.bits):
            if table.slots[i].length:
                at = home(table.slots[i].key, bits)
                while slots[at].length:
                    at = (at + 1) & mask
                slots[at] = table.slots[i]
    free(table.slots)
    table.slots, table.bits = slots, bits
    return 0


cdef int32_t insert(
    Table *table, uint64_t key, const uint8_t *word, uint32_t length, int64_t first_seen
) except -1 nogil:
    cdef int64_t id = table.size, end = table.offsets[table.size] + length
    if id == INT32_MAX:
        with gil:
            raise ValueError("The corpus has over 2**31 - 1 distinct words. Set max_vocab_size.")
    if id == (<int64_t>1) << (table.bits - 1):
        rehash(table, table.bits + 1)
    if end + PADDING > table.letter_room:
        resize(&table.letters, 2 * (end + PADDING))
        table.letter_room = 2 * (end + PADDING)
    memcpy(table.letters + end - length, word, length)
    memset(table.letters + end, 0, PADDING)
    find(table, key, word, length)[0] = Slot(key, length, <int32_t>id)
    table.offsets[id + 1] = end
    table.counts[id] = 0
    table.first_seen[id] = first_seen
    table.size += 1
    return <int32_t>id


cdef inline int32_t tally(
    Table *table, uint64_t key, const uint8_t *word, uint32_t length, int64_t task
) except -2 nogil:
    """Count a word and return its id. A frozen table is only read, and gives -1 for a new word."""
    cdef Slot *slot = find(table, key, word, length)
    cdef int32_t id = slot.id
    if table.frozen:
        return id if slot.length else -1
    if slot.length == 0:
        id = insert(table, key, word, length, (task << 31) | table.size)
    table.counts[id] += 1
    return id


cdef inline int wide_space(const uint8_t *at) noexcept nogil:
    """Return the length of the non-ASCII white space that starts here, or 0."""
    if at[0] == 0xC2:
        return 2 if at[1] == 0x85 or at[1] == 0xA0 else 0
    if at[0] < 0xE1 or at[0] > 0xE3:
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


cdef inline int64_t next_feed(const uint8_t *text, int64_t at, int64_t size) noexcept nogil:
    cdef const uint8_t *found = <const uint8_t *>memchr(text + at, 10, size - at)
    return size if found == NULL else found - text


cdef int64_t split(
    Table *table, const uint8_t *text, int64_t size, int64_t task,
    int32_t *ids, int32_t *line_ends, int64_t *lines
) except -1 nogil:
    """Encode a text that has a space after it, and return the number of its words."""
    cdef uint32_t edges[WINDOW + 2]  # Alternately where a word starts and where it stops.
    cdef uint64_t keys[WINDOW]
    cdef int64_t window, stop, at, i, found = 0, count = 0, feed = next_feed(text, 0, size)
    cdef uint8_t inside = 0, now
    for window in range(size // <int64_t>WINDOW + 1):
        stop = (window + 1) * WINDOW
        for at in range(window * WINDOW, min(stop, size + 1)):
            now = IN_WORD[text[at]]
            edges[found] = <uint32_t>at
            found += now ^ inside
            inside = now
        for i in range(found >> 1):
            keys[i] = key_of(text + edges[2 * i], edges[2 * i + 1] - edges[2 * i])
            prefetch(table.slots + home(keys[i], table.bits))
        for i in range(found >> 1):
            at = edges[2 * i]
            while feed < at:
                line_ends[lines[0]] = <int32_t>count
                lines[0] += 1
                feed = next_feed(text, feed + 1, size)
            ids[count] = tally(table, keys[i], text + at, <uint32_t>(edges[2 * i + 1] - at), task)
            count += 1
        if inside:
            edges[0] = edges[found - 1]
        found = inside
    while feed < size:
        line_ends[lines[0]] = <int32_t>count
        lines[0] += 1
        feed = next_feed(text, feed + 1, size)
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
        cdef bytes word, padded
        cdef const uint8_t *start
        cdef uint32_t length
        ids = []
        for word in words:
            padded = word + b"\0\0\0\0\0\0\0\0"
            start, length = padded, <uint32_t>len(word)
            ids.append(tally(table, key_of(start, length), start, length, 0) if length else -1)
        table.frozen = True
        return np.array(ids, np.int32)

    def seal(self):
        """Free all but the words themselves, for `words` and for another table's `look_up`."""
        self.drop_index()

    def encode_text(self, bytes data not None, int64_t task=0):
        """Split UTF-8 as `str.split` does. Return the ids, and the count of words before each LF.

        Calls must come in rising order of `task`, which places the text within its corpus.
        """
        cdef Table *table = self.indexed()
        cdef const uint8_t *source = data
        cdef int64_t size = len(data), count, lines = 0
        if size >= INT32_MAX:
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
                blank_wide_spaces(text, size)
                count = split(table, text, size, task, ids, line_ends, &lines)
            return copied(ids, count, np.int32), copied(line_ends, lines, np.int32)
        finally:
            free(text)
            free(ids)
            free(line_ends)

    def encode_integers(self, const int64_t[::1] tokens not None, int64_t task=0):
        """Return the ids of integer tokens. `task` is as for `encode_text`."""
        cdef Table *table = self.indexed()
        result = np.empty(tokens.shape[0], np.int32)
        cdef int32_t[::1] ids = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(tokens.shape[0]):
                if i + 16 < tokens.shape[0]:
                    prefetch(table.slots + home(tokens[i + 16], table.bits))
                ids[i] = tally(table, tokens[i], <const uint8_t *>&tokens[i], 8, task)
        return result

    def absorb(self, WordTable other not None):
        """Add the words and counts of another table, and return the id here of each."""
        cdef Table *table = self.indexed()
        cdef const Table *source = other.indexed()
        result = self.look_up(other)
        cdef int32_t[::1] ids = result
        cdef const uint8_t *word
        cdef uint32_t length
        cdef int64_t i
        with nogil:
            for i in range(source.size):
                if ids[i] < 0:
                    word = source.letters + source.offsets[i]
                    length = <uint32_t>(source.offsets[i + 1] - source.offsets[i])
                    ids[i] = insert(table, key_of(word, length), word, length, source.first_seen[i])
                table.counts[ids[i]] += source.counts[i]
                table.first_seen[ids[i]] = min(table.first_seen[ids[i]], source.first_seen[i])
        return result

    def look_up(self, WordTable other not None):
        """Return the id here of each word of another table, or -1."""
        cdef const Table *table = self.indexed()
        cdef const Table *source = &other.table
        result = np.empty(source.size, np.int32)
        cdef int32_t[::1] ids = result
        cdef const uint8_t *word
        cdef const Slot *slot
        cdef uint32_t length
        cdef int64_t i
        with nogil:
            for i in range(source.size):
                word = source.letters + source.offsets[i]
                length = <uint32_t>(source.offsets[i + 1] - source.offsets[i])
                slot = find(table, key_of(word, length), word, length)
                ids[i] = slot.id if slot.length else -1
        return result

    def counts(self):
        """Return how often each word was met."""
        return copied(self.indexed().counts, self.table.size, np.int64)

    def first_seen(self):
        """Return numbers that sort the words by their first place in the corpus."""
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

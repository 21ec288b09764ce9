"""Turn texts that are Python objects into integer ids. Any hashable value can be a token.

An encoder belongs to one thread. Other threads may change the vocabulary or the texts meanwhile,
so the encoder holds a strong reference to whatever it reads from them.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport Py_EQ, PyObject, PyObject_RichCompareBool
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free, realloc

from w2v._vocab._intrinsics cimport prefetch, scramble

from collections import Counter
from collections.abc import Mapping

import numpy as np

from w2v._system.messages import warn

# Cython's own `dict.get` borrows the value for a moment, which is safe only under the GIL.
cdef extern from *:
    """
    static PyObject *w2v_dict_get(PyObject *dict, PyObject *key, PyObject *absent) {
        PyObject *value;
    #ifdef Py_GIL_DISABLED
        if (PyDict_GetItemRef(dict, key, &value) != 0) return value;
    #else
        value = PyDict_GetItemWithError(dict, key);
        Py_XINCREF(value);
        if (value != NULL || PyErr_Occurred()) return value;
    #endif
        Py_INCREF(absent);
        return absent;
    }
    """
    object dict_get "w2v_dict_get"(dict mapping, object key, object absent)

cdef object ARRAY = np.ndarray, INTEGERS = (int, np.integer), STRINGS = (str, bytes)
# These are what missing values become when a table is turned into strings.
cdef frozenset PADDING = frozenset(["", "nan", "NaN", "None", "<NA>", "NaT"])
cdef object empty = np.empty, INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef struct Buffer:
    char *data
    Py_ssize_t used
    Py_ssize_t room


cdef inline char *extend(Buffer *buffer, Py_ssize_t size) except NULL:
    """Return the address of `size` more bytes at the end."""
    cdef char *moved
    if buffer.used + size >= buffer.room:
        moved = <char *>realloc(buffer.data, 2 * (buffer.used + size) + 64)
        if moved == NULL:
            raise MemoryError
        buffer.data, buffer.room = moved, 2 * (buffer.used + size) + 64
    buffer.used += size
    return buffer.data + buffer.used - size


cdef inline int push(Buffer *buffer, int64_t value) except -1:
    (<int64_t *>extend(buffer, sizeof(int64_t)))[0] = value
    return 0


cdef object drain(Buffer *buffer, dtype):
    """Empty the buffer, and return a copy of its contents as an array."""
    cdef Py_ssize_t used = buffer.used
    buffer.used = 0
    return np.frombuffer(PyBytes_FromStringAndSize(buffer.data, used), dtype)


cdef inline int32_t row_of(dict rows, token) except? -1:
    return dict_get(rows, token, -1)


cpdef list as_list(items):
    """Return the items as a list of plain Python objects, less any that an array masks."""
    if not isinstance(items, ARRAY) or not items.ndim:
        return list(items)
    return (items.compressed() if hasattr(items, "mask") else items).tolist()


def token_list(tokens):
    """Return the tokens of one text that a method was given, which must not be a string."""
    if isinstance(tokens, STRINGS):
        raise TypeError(
            f"Expected a list of tokens, not the string {tokens!r:.60}. Pass text.split(), or "
            "[word] for one word."
        )
    return list(tokens)


def check_characters(text, name, bint warned):
    """Allow a string as a text of a corpus only if it has no words to be split into.

    gensim's programs may train on the characters of such strings.
    """
    if text.split(None, 1) not in ([], [text]):
        raise TypeError(
            f"{name} is the string {text!r:.60}, where a list of tokens belongs. Pass "
            "text.split() for each text, or a file's path as corpus_file."
        )
    if not warned:
        warn(f"{name} is a string, so its characters are its tokens. For one word, pass [word].")


cdef bint is_record(items) except -1:
    """Tell whether a text is a mapping of fields. A Counter is not, since it is a bag of words."""
    return isinstance(items, Mapping) and not isinstance(items, Counter)


cdef dict as_dict(mapping):
    return mapping if type(mapping) is dict else dict(mapping)


def encode_tokens(tokens, key_to_index):
    """Return the vocabulary row of each token, or -1, as an int32 array."""
    cdef dict rows = as_dict(key_to_index)
    cdef list words = as_list(tokens) if isinstance(tokens, ARRAY) else token_list(tokens)
    result = empty(len(words), INT32)
    cdef int32_t[::1] ids = result
    cdef Py_ssize_t i
    for i in range(len(words)):
        ids[i] = row_of(rows, words[i])
    return result


cdef enum:
    IN_FLIGHT = 64  # This many tokens are looked up at once.


cdef struct Slot:
    uint64_t hash
    PyObject *word  # This is NULL in a free slot.
    int32_t id


@cython.final
cdef class WordIds:
    """A hash table from tokens to ids that looks up many at once, so that cache misses overlap.

    The arguments are `word_ids` and `numbering` of `TextEncoder`.
    """

    cdef dict vocabulary
    cdef list words  # This list owns the objects that the slots point to.
    cdef Slot *slots
    cdef int bits
    cdef bint numbering
    cdef Buffer counts
    cdef uint64_t digest  # This combines the hashes of the tokens that were looked up.

    def __cinit__(self, vocabulary, numbering):
        self.numbering = numbering
        self.vocabulary = None if vocabulary is None else as_dict(vocabulary)
        self.words = []
        self.rehash(8)

    def __dealloc__(self):
        free(self.slots)
        free(self.counts.data)

    cdef int encode(self, tuple tokens, int32_t *ids) except -1:
        cdef uint64_t hashes[IN_FLIGHT]
        cdef Py_ssize_t first = 0, count, i
        cdef Slot *slot
        while first < len(tokens):
            count = min(len(tokens) - first, <Py_ssize_t>IN_FLIGHT)
            for i in range(count):
                hashes[i] = scramble(<uint64_t>hash(tokens[first + i]))
                self.digest = scramble(self.digest) + hashes[i]
                slot = self.slots + (hashes[i] >> (64 - self.bits))
                prefetch(slot)
                prefetch(&slot[1].id)
            for i in range(count):
                slot = self.next_match(hashes[i], hashes[i] >> (64 - self.bits))
                prefetch(slot.word)
                # A short string ends in the next cache line.
                prefetch(<void *>(<size_t>slot.word + 56))
            for i in range(count):
                ids[first + i] = self.id_of(tokens[first + i], hashes[i])
            first += count
        if self.vocabulary is None:
            for i in range(len(tokens)):
                (<int64_t *>self.counts.data)[ids[i]] += 1
        return 0

    cdef inline Slot *next_match(self, uint64_t hash, uint64_t at) noexcept:
        """Return the first slot from `at` on that has this hash, or is free."""
        cdef uint64_t mask = ((<uint64_t>1) << self.bits) - 1
        while self.slots[at & mask].hash != hash and self.slots[at & mask].word != NULL:
            at += 1
        return self.slots + (at & mask)

    cdef inline int32_t id_of(self, token, uint64_t hash) except? -1:
        cdef Slot *slot = self.next_match(hash, hash >> (64 - self.bits))
        while slot.word != NULL:
            if PyObject_RichCompareBool(<object>slot.word, token, Py_EQ):
                return slot.id
            slot = self.next_match(hash, slot - self.slots + 1)
        cdef int32_t id = <int32_t>len(self.words)
        if self.vocabulary is None:
            push(&self.counts, 0)
        elif row_of(self.vocabulary, token) < 0:
            return -1
        elif not self.numbering:
            id = row_of(self.vocabulary, token)
        self.words.append(token)
        slot[0] = Slot(hash, <PyObject *>token, id)
        if len(self.words) > (<int64_t>5) << (self.bits - 3):
            self.rehash(self.bits + 1)
        return id

    cdef int rehash(self, int bits) except -1:
        cdef uint64_t i, at, mask = ((<uint64_t>1) << bits) - 1
        cdef Slot *slots = <Slot *>calloc(mask + 2, sizeof(Slot))
        if slots == NULL:
            raise MemoryError("No memory is left to count words. Set max_vocab_size.")
        for i in range((<uint64_t>1) << self.bits if self.slots else 0):
            if self.slots[i].word != NULL:
                at = self.slots[i].hash >> (64 - bits)
                while slots[at].word != NULL:
                    at = (at + 1) & mask
                slots[at] = self.slots[i]
        free(self.slots)
        self.slots, self.bits = slots, bits
        return 0


cdef class TextEncoder:
    """Reads an iterable of texts a batch at a time, keeping no reference to any of them.

    A tag that is a non-negative integer is encoded as itself, and any other as `~tag_ids[tag]`.

    Args:
        texts: Lists of tokens.
        word_ids: The row of each known word. An unknown word gets the id -1. With None, every
            word is counted, and numbered in the order met.
        tagged: Each text has `.words` and `.tags`.
        documents: Each text is a list of tokens or has `.words`, and a string is refused.
        numbering: A known word's id is its position in `vocabulary()`, and not its row.
        after_text: A function that is called with the tokens of each text.

    Attributes:
        trailing: How often each string of `PADDING` came in an unbroken run at the end of a text.
    """

    cdef object texts, after_text
    cdef WordIds word_ids
    cdef public dict tag_ids
    cdef readonly object trailing
    cdef bint tagged, documents, warned
    cdef int64_t number
    cdef Buffer ids, starts, tags, tag_offsets

    def __init__(
        self, texts, word_ids, *, tagged=False, documents=False, numbering=False, after_text=None
    ):
        self.texts, self.after_text = iter(texts), after_text
        self.word_ids, self.tag_ids = WordIds(word_ids, numbering), {}
        self.tagged, self.documents = tagged, documents
        self.trailing = Counter()

    def __dealloc__(self):
        free(self.ids.data)
        free(self.starts.data)
        free(self.tags.data)
        free(self.tag_offsets.data)

    def read(self, Py_ssize_t size):
        """Read whole texts until they, their tokens or their tags number `size`.

        Return the ids, where each text starts, the tags and their offsets, or None at the end.
        """
        if self.texts is None:
            return None
        push(&self.tag_offsets, 0)
        for text in self.texts:
            push(&self.starts, self.ids.used // 4)
            self.add_text(text)
            self.number += 1
            if max(self.ids.used // 4, self.starts.used // 8, self.tags.used // 8) >= size:
                break
        else:
            self.texts = None  # Some iterators start again if they are asked after their end.
        if self.starts.used == 0:
            return None
        ids, starts = drain(&self.ids, INT32), drain(&self.starts, INT64)
        tags, tag_offsets = drain(&self.tags, INT64), drain(&self.tag_offsets, INT64)
        return (ids, starts, tags, tag_offsets) if self.tagged else (ids, starts, None, None)

    def take_digest(self):
        """Return a hash of the texts and tags read since the last call, within this process."""
        digest, self.word_ids.digest = self.word_ids.digest, 0
        return digest

    def vocabulary(self):
        """Return the words counted, in first-seen order, and their counts."""
        cdef Buffer counts = self.word_ids.counts
        return self.word_ids.words[:], drain(&counts, INT64).copy()

    cdef int add_text(self, text) except -1:
        if self.tagged:
            try:
                tags, text = text.tags, text.words
            except AttributeError:
                raise TypeError(
                    f"Document {self.number} is of type {type(text).__name__}, which has no .words "
                    "and .tags. Wrap each one, as in TaggedDocument(words, [tag])."
                ) from None
            self.add_tags(tags if type(tags) is list else self.listed(tags, "tags"))
        elif self.documents and type(text) is not list:
            text = getattr(text, "words", text)
        cdef tuple tokens = tuple(text if type(text) is list else self.listed(text, "tokens"))
        try:
            self.word_ids.encode(tokens, <int32_t *>extend(&self.ids, 4 * len(tokens)))
        except TypeError as error:
            raise TypeError(
                f"Text {self.number} holds a token that cannot be a word ({error}). "
                "Each text must be a flat list of strings or other hashable values."
            ) from error
        cdef Py_ssize_t end = len(tokens)
        self.word_ids.digest = scramble(self.word_ids.digest + end + 1)
        while end and isinstance(tokens[end - 1], str) and tokens[end - 1] in PADDING:
            end -= 1
            self.trailing[tokens[end]] += 1
        if self.after_text is not None:
            self.after_text(tokens)
        return 0

    cdef int add_tags(self, list tags) except -1:
        for tag in tags:
            if (type(tag) is int or isinstance(tag, INTEGERS)) and 0 <= int(tag) < INT64_MAX:
                push(&self.tags, tag)
                self.word_ids.digest = scramble(self.word_ids.digest + <uint64_t>tag + 1)
                continue
            try:
                push(&self.tags, ~<int64_t>self.tag_ids.setdefault(tag, len(self.tag_ids)))
                self.word_ids.digest = scramble(self.word_ids.digest + <uint64_t>hash(tag))
            except TypeError as error:
                raise TypeError(
                    f"Document {self.number} has an unusable tag ({error}). "
                    "Its tags must be a flat list of strings or integers."
                ) from error
        return push(&self.tag_offsets, self.tags.used // 8)

    cdef list listed(self, items, str what):
        """Return a text's "tokens" or "tags" as a list, or raise an error that names the text."""
        if isinstance(items, STRINGS):
            if what == "tags":
                return [items]
            if self.documents:
                return token_list(items)
            check_characters(items, f"Text {self.number}", self.warned)
            self.warned = True
        elif type(items) is not tuple and what == "tokens" and is_record(items):
            raise TypeError(
                f"Text {self.number} is a record, not a list of tokens: {items!r:.100}. Pass the "
                "tokens of the field that holds the text, or read it with w2v.TextColumn."
            )
        elif not hasattr(items, "__iter__") and not hasattr(items, "__getitem__"):
            raise TypeError(
                f"Text {self.number} has {items!r:.40} where a list of {what} belongs. "
                "Drop missing values from the corpus, and put single values in a list."
            )
        return as_list(items)

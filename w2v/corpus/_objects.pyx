"""Texts that are Python objects, to integer ids. Any hashable is a token."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.dict cimport PyDict_GetItemWithError
from cpython.long cimport PyLong_AsLong
from cpython.object cimport PyObject
from libc.stdint cimport INT64_MAX, int32_t, int64_t
from libc.stdlib cimport free, realloc

import warnings

import numpy as np

cdef object ARRAY = np.ndarray, INTEGERS = (int, np.integer), STRINGS = (str, bytes)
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
    cdef Py_ssize_t used = buffer.used
    buffer.used = 0
    return np.frombuffer(PyBytes_FromStringAndSize(buffer.data, used), dtype)


cdef inline int32_t row_of(dict rows, token) except? -1:
    cdef PyObject *found = PyDict_GetItemWithError(rows, token)
    return -1 if found == NULL else <int32_t>PyLong_AsLong(<object>found)


cdef list as_list(items):
    return items.tolist() if isinstance(items, ARRAY) and items.ndim else list(items)


cdef dict as_dict(mapping):
    return mapping if type(mapping) is dict else dict(mapping)


def encode_tokens(tokens, key_to_index):
    """Return the vocabulary row of each token, or -1, as an int32 array."""
    if isinstance(tokens, STRINGS):
        raise TypeError("A document is a list of tokens, not a string. Split it first.")
    cdef dict rows = as_dict(key_to_index)
    cdef list words = as_list(tokens)
    result = empty(len(words), INT32)
    cdef int32_t[::1] ids = result
    cdef Py_ssize_t i
    for i in range(len(words)):
        ids[i] = row_of(rows, words[i])
    return result


cdef class TextEncoder:
    """Reads an iterable of texts a batch at a time, keeping no reference to any of them.

    A word outside `word_ids` is -1; given None, it numbers and counts every word. A tag is encoded
    as itself if it is a non-negative integer, and otherwise as ~i, where `tag_ids[tag]` is i.
    With `documents`, a text is a token list or has `.words`, and a string is refused.
    `after_text` is called with the tokens of each text.
    """

    cdef object texts, after_text
    cdef dict word_ids
    cdef public dict tag_ids
    cdef bint grow, tagged, documents
    cdef set warned
    cdef int64_t number
    cdef Buffer ids, starts, tags, tag_offsets, tallies

    def __init__(
        self, texts, word_ids, *, tagged=False, documents=False, after_text=None
    ):
        self.texts, self.after_text = iter(texts), after_text
        self.word_ids, self.tag_ids = {} if word_ids is None else as_dict(word_ids), {}
        self.grow, self.tagged, self.documents = word_ids is None, tagged, documents
        self.warned = set()

    def __dealloc__(self):
        free(self.ids.data)
        free(self.starts.data)
        free(self.tags.data)
        free(self.tag_offsets.data)
        free(self.tallies.data)

    def read(self, Py_ssize_t size):
        """Read whole texts until they, their tokens or their tags number `size`.

        Returns the ids, where each text starts, the tags and their offsets; None at the end.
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

    def vocabulary(self):
        """Return the words counted, in first-seen order, and their counts. Call it once."""
        return list(self.word_ids), drain(&self.tallies, INT64).copy()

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
        cdef list tokens = text if type(text) is list else self.listed(text, "tokens")
        cdef int32_t id
        try:
            for token in tokens:
                id = row_of(self.word_ids, token)
                if self.grow:
                    if id < 0:
                        id = <int32_t>len(self.word_ids)
                        push(&self.tallies, 0)
                        self.word_ids[token] = id
                    (<int64_t *>self.tallies.data)[id] += 1
                (<int32_t *>extend(&self.ids, 4))[0] = id
        except TypeError as error:
            raise TypeError(
                f"Text {self.number} holds a token that cannot be a word ({error}). "
                "Each text must be a flat list of strings or other hashable values."
            ) from error
        if self.after_text is not None:
            self.after_text(tokens)
        return 0

    cdef int add_tags(self, list tags) except -1:
        for tag in tags:
            if (type(tag) is int or isinstance(tag, INTEGERS)) and 0 <= int(tag) < INT64_MAX:
                push(&self.tags, tag)
                continue
            try:
                push(&self.tags, ~<int64_t>self.tag_ids.setdefault(tag, len(self.tag_ids)))
            except TypeError as error:
                raise TypeError(
                    f"Document {self.number} has an unusable tag ({error}). "
                    "Its tags must be a flat list of strings or integers."
                ) from error
        return push(&self.tag_offsets, self.tags.used // 8)

    cdef list listed(self, items, str what):
        if isinstance(items, STRINGS):
            problem = f"Text {self.number} has a string where a list of {what} belongs"
            remedy = "Pass text.split()." if what == "tokens" else "Pass [tag]."
            if self.documents:
                raise TypeError(f"{problem}. {remedy}")
            if what not in self.warned:
                self.warned.add(what)
                warnings.warn(f"{problem}, so each character counts as one. {remedy}", stacklevel=2)
        elif not hasattr(items, "__iter__") and not hasattr(items, "__getitem__"):
            raise TypeError(
                f"Text {self.number} has {items!r:.40} where a list of {what} belongs. "
                "Drop missing values from the corpus, and put single values in a list."
            )
        return as_list(items)

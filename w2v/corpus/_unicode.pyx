"""Check, lower-case and pick words from UTF-8, without the GIL."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

import unicodedata

cdef enum:
    CODES = 0x110000
    REPLACEMENT = 0xFFFD
    DOTTED_I = 0x130  # The only character whose lower case is two: i and COMBINING_DOT.
    COMBINING_DOT = 0x307
    SIGMA = 0x3A3  # The only one whose lower case depends on its neighbours.
    FINAL_SIGMA = 0x3C2

cdef enum:
    LOWER_CASE = 0x1FFFFF
    KNOWN = 0x200000
    CASED = 0x400000
    CASE_IGNORABLE = 0x800000
    WORD = 0x1000000
    JOINER = 0x2000000

cdef uint64_t HIGH_BITS = 0x8080808080808080
# Each character's traits are asked of Python when first met, so they follow its Unicode version.
cdef uint32_t[CODES] TRAITS


cdef uint32_t learn(uint32_t code) except 0 with gil:
    character = chr(code)
    cdef uint32_t traits = KNOWN | <uint32_t>ord(character.lower()[0])
    if (character + chr(SIGMA)).lower().endswith(chr(FINAL_SIGMA)):
        traits |= CASED
    elif ("A" + character + chr(SIGMA)).lower().endswith(chr(FINAL_SIGMA)):
        traits |= CASE_IGNORABLE
    if unicodedata.category(character)[0] in "LMN" or character == "_":
        traits |= WORD
    if character in "'\u2019\u200c\u200d":
        traits |= JOINER
    TRAITS[code] = traits
    return traits


for _code in range(128):
    learn(_code)


cdef inline uint32_t traits_of(uint32_t code) except 0 nogil:
    return TRAITS[code] if TRAITS[code] else learn(code)


cdef inline int decode(const uint8_t *text, int64_t left, uint32_t *code) noexcept nogil:
    """Read one character, surrogates included, and return its length; 0 if it is malformed."""
    cdef int i, width = 1 + (text[0] >= 0xC0) + (text[0] >= 0xE0) + (text[0] >= 0xF0)
    code[0] = text[0]
    if text[0] < 0x80:
        return 1
    if text[0] < 0xC2 or text[0] > 0xF4 or width > left:
        return 0
    code[0] &= 0x7F >> width
    for i in range(1, width):
        if text[i] & 0xC0 != 0x80:
            return 0
        code[0] = code[0] << 6 | (text[i] & 63)
    if (width == 3 and code[0] < 0x800) or (width == 4 and not 0x10000 <= code[0] < CODES):
        return 0
    return width


cdef inline int next_character(const uint8_t *text, int64_t left, uint32_t *code) noexcept nogil:
    cdef int width = decode(text, left, code)
    if width == 0:
        code[0] = REPLACEMENT
    return width or 1


cdef inline int encode(uint32_t code, uint8_t *target) noexcept nogil:
    cdef int i, width = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for i in range(width - 1, 0, -1):
        target[i] = 0x80 | (code & 63)
        code >>= 6
    target[0] = <uint8_t>(code if width == 1 else (0xFF00 >> width) | code)
    return width


def is_utf8(bytes data not None):
    """Tell whether `data.decode()` would succeed."""
    cdef const uint8_t *text = data
    cdef int64_t size = len(data), at = 0
    cdef uint64_t group
    cdef uint32_t code
    cdef int width
    with nogil:
        while at < size:
            if at + 8 <= size:
                memcpy(&group, text + at, 8)
                if group & HIGH_BITS == 0:
                    at += 8
                    continue
            width = decode(text + at, size - at, &code)
            if width == 0 or 0xD800 <= code <= 0xDFFF:
                break
            at += width
    return at == size


cdef int is_cased_next(const uint8_t *text, int64_t at, int64_t size, int step) except -1 nogil:
    """Tell whether the nearest character with a say in case, from `at` on or back, is cased."""
    cdef uint32_t code, traits
    while 0 <= at < size:
        if text[at] & 0xC0 != 0x80:
            next_character(text + at, size - at, &code)
            traits = traits_of(code)
            if not traits & CASE_IGNORABLE:
                return traits & CASED != 0
        at += step
    return False


def lower(bytes data not None):
    """Return UTF-8 in lower case, exactly as `str.lower` would."""
    cdef const uint8_t *text = data
    cdef int64_t size = len(data), at = 0, written = 0
    cdef uint32_t code, lowered
    cdef int width
    # The most that can grow is one malformed byte, into the three of a replacement character.
    cdef bytes result = PyBytes_FromStringAndSize(NULL, 3 * size)
    cdef uint8_t *target = result
    with nogil:
        while at < size:
            if text[at] < 0x80:
                target[written] = <uint8_t>TRAITS[text[at]]
                written += 1
                at += 1
                continue
            width = next_character(text + at, size - at, &code)
            lowered = traits_of(code) & LOWER_CASE
            if (
                code == SIGMA
                and is_cased_next(text, at - 1, size, -1)
                and not is_cased_next(text, at + width, size, 1)
            ):
                lowered = FINAL_SIGMA
            written += encode(lowered, target + written)
            if code == DOTTED_I:
                written += encode(COMBINING_DOT, target + written)
            at += width
    return result[:written]


cdef uint8_t[128] KEPT  # What each ASCII character becomes, unless it joins two words.
for _code in range(128):
    KEPT[<int>_code] = _code if TRAITS[<int>_code] & WORD or _code == 10 else 32


def keep_words(bytes data not None):
    """Return UTF-8 with spaces in place of everything but words and LF.

    A word is a run of letters, digits, combining marks and underscores. One apostrophe or
    zero-width joiner between two such runs makes them one word.
    """
    cdef const uint8_t *text = data
    cdef int64_t size = len(data), at = 0
    cdef uint32_t code, traits, before = 0
    cdef int width
    cdef bint keep
    cdef bytes result = PyBytes_FromStringAndSize(NULL, size)
    cdef uint8_t *target = result
    with nogil:
        while at < size:
            if text[at] < 0x80 and not TRAITS[text[at]] & JOINER:
                before = TRAITS[text[at]]
                target[at] = KEPT[text[at]]
                at += 1
                continue
            width = next_character(text + at, size - at, &code)
            traits = traits_of(code)
            keep = traits & WORD != 0
            if traits & JOINER and before & WORD and at + width < size:
                next_character(text + at + width, size - at - width, &code)
                keep = traits_of(code) & WORD != 0
            if keep:
                memcpy(target + at, text + at, width)
            else:
                memset(target + at, 32, width)
            before = traits
            at += width
    return result

"""Check, lower-case and pick words from UTF-8, without the GIL.

`keep_words` is the one definition of a word. Its treatment of marks and invisible characters
follows Unicode's annex 29, and its words are in the composed form (NFC) of annex 15.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import unicodedata
from functools import cache

# Threads fill two caches, TRAITS and COMPOSED, without a lock. These make each access to them
# atomic. MSVC does that for aligned volatile integers.
cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define w2v_load(type, address) __atomic_load_n(address, __ATOMIC_RELAXED)
    #define w2v_store(type, address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
    #else
    #define w2v_load(type, address) (*(volatile type *)(address))
    #define w2v_store(type, address, value) (*(volatile type *)(address) = (value))
    #endif
    #define w2v_load32(address) w2v_load(uint32_t, address)
    #define w2v_load64(address) w2v_load(uint64_t, address)
    #define w2v_store32(address, value) w2v_store(uint32_t, address, value)
    #define w2v_store64(address, value) w2v_store(uint64_t, address, value)
    """
    uint32_t load32 "w2v_load32"(uint32_t *address) noexcept nogil
    uint64_t load64 "w2v_load64"(uint64_t *address) noexcept nogil
    void store32 "w2v_store32"(uint32_t *address, uint32_t value) noexcept nogil
    void store64 "w2v_store64"(uint64_t *address, uint64_t value) noexcept nogil

cdef enum:
    CODES = 0x110000
    REPLACEMENT = 0xFFFD
    DOTTED_I = 0x130  # Only this character's lower case is two characters: i and COMBINING_DOT.
    COMBINING_DOT = 0x307
    SIGMA = 0x3A3  # Only this character's lower case depends on its neighbours.
    FINAL_SIGMA = 0x3C2
    ZERO_WIDTH_JOINER = 0x200D
    MONGOLIAN_VOWEL_SEPARATOR = 0x180E

# These are the bits of a character's traits.
cdef enum:
    LOWER_CASE = 0x1FFFFF
    KNOWN = 0x200000
    CASED = 0x400000
    CASE_IGNORABLE = 0x800000
    VIRAMA = 0x1000000
    COMBINES = 0x2000000  # NFC may merge the character with the one before it, or swap the two.
    UNSTABLE = 0x4000000  # NFC replaces the character even when it stands alone.
    ROLE_SHIFT = 27  # The bits from here up hold a Role.

cdef enum Role:
    OTHER
    LETTER
    DIGIT
    MARK
    APOSTROPHE
    JOINER
    INVISIBLE

cdef uint64_t HIGH_BITS = 0x8080808080808080
# Each character's traits are asked of Python when first met, so they follow its Unicode version.
# Threads that meet a character at the same time store the same value. ASCII is filled on import.
cdef uint32_t[CODES] TRAITS


cdef Role role_of(str character):
    category = unicodedata.category(character)
    if character in "'\u2019":
        return APOSTROPHE
    if character in "\u200c\u200d" or ord(character) == MONGOLIAN_VOWEL_SEPARATOR:
        return JOINER
    if character == "\u200b":  # A zero-width space divides words, as in Khmer and Thai.
        return OTHER
    if category == "Cf" or character == "\u034f":
        return INVISIBLE
    if category in ("Mn", "Mc"):
        is_selector = unicodedata.name(character, "").startswith("VARIATION SELECTOR")
        return INVISIBLE if is_selector else MARK
    if category == "Nd":
        return DIGIT
    return LETTER if category[0] in "LN" or character == "_" else OTHER


@cache
def _later_parts(block):
    """Return what follows the first part of each composed character in a block of 256."""
    characters = map(chr, range(block << 8, (block + 1) << 8))
    return "".join([unicodedata.normalize("NFD", character)[1:] for character in characters])


cdef bint combines(str character):
    first = unicodedata.normalize("NFD", character)[0]
    # Hangul's vowels and final consonants are the only parts that lie far from their composites.
    is_hangul = "\u1161" <= first <= "\u11c2"
    return unicodedata.combining(first) or is_hangul or first in _later_parts(ord(first) >> 8)


cdef uint32_t learn(uint32_t code) except 0 with gil:
    character = chr(code)
    cdef uint32_t traits = KNOWN | <uint32_t>ord(character.lower()[0])
    if (character + chr(SIGMA)).lower().endswith(chr(FINAL_SIGMA)):
        traits |= CASED
    elif ("A" + character + chr(SIGMA)).lower().endswith(chr(FINAL_SIGMA)):
        traits |= CASE_IGNORABLE
    if unicodedata.combining(character) == 9:
        traits |= VIRAMA
    if combines(character):
        traits |= COMBINES
    if not unicodedata.is_normalized("NFC", character):
        traits |= UNSTABLE
    traits |= <uint32_t>role_of(character) << ROLE_SHIFT
    store32(&TRAITS[code], traits)
    return traits


for _code in range(128):
    learn(_code)


cdef inline uint32_t traits_of(uint32_t code) except 0 nogil:
    cdef uint32_t traits = load32(&TRAITS[code])
    return traits if traits else learn(code)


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
    """Tell whether the nearest character that is not case-ignorable, going by `step`, is cased."""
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


cdef enum:
    CODE_BITS = 21
    MOST_PACKED = 3  # So many characters fit one 64-bit integer.
    CACHE_BITS = 15

# A slot holds the NFC of a short sequence, and the xor of that with the sequence. A slot that two
# threads have each half written fails the check against the sequence, and so counts as a miss. This
# is the lockless hashing of Hyatt and Mann (2002).
cdef uint64_t COMPOSED[1 << CACHE_BITS][2]


cdef int64_t compose_slowly(uint8_t *text, int64_t size) except -1 with gil:
    sequence = text[:size].decode("utf-8", "replace")
    cdef bytes composed = unicodedata.normalize("NFC", sequence).encode()
    memcpy(text, <const char *>composed, len(composed))
    return len(composed)


cdef inline uint64_t packed(const uint8_t *text, int64_t size) noexcept nogil:
    """Return a few characters as one integer with the first lowest, or 0 if they do not fit."""
    cdef uint64_t result = 0
    cdef uint32_t code
    cdef int64_t at = 0
    cdef int i
    for i in range(<int>MOST_PACKED):
        at += next_character(text + at, size - at, &code)
        result |= <uint64_t>code << (CODE_BITS * i)
        if at == size:
            return result
    return 0


cdef int64_t compose(uint8_t *text, int64_t size) except -1 nogil:
    """Replace a character and those that combine with it by their NFC, and return its length."""
    cdef uint64_t key = packed(text, size)
    cdef uint64_t *slot = COMPOSED[key * 0x9E3779B97F4A7C15ULL >> (64 - CACHE_BITS)]
    cdef uint64_t composed = load64(&slot[0])
    cdef int64_t written = 0
    if key and composed and load64(&slot[1]) ^ composed == key:
        while composed:
            written += encode(composed & ((1 << CODE_BITS) - 1), text + written)
            composed >>= CODE_BITS
        return written
    written = compose_slowly(text, size)
    composed = packed(text, written)
    store64(&slot[0], composed)
    store64(&slot[1], composed ^ key)
    return written


cdef inline bint needs_joiners(uint32_t code) noexcept nogil:
    """Tell the Arabic, Brahmic and Mongolian scripts, in which a joiner is part of the spelling."""
    return (
        0x600 <= code < 0x1C80 or 0xA800 <= code < 0xAC00 or 0xFB50 <= code < 0xFF00
        or 0x10A00 <= code < 0x12000
    )


cdef inline bint word_goes_on(const uint8_t *text, int64_t left, bint digits) except -1 nogil:
    """Tell whether the next character that can be seen belongs to a word."""
    cdef uint32_t code, role = INVISIBLE
    cdef int64_t at = 0
    while at < left and role == INVISIBLE:
        at += next_character(text + at, left - at, &code)
        role = traits_of(code) >> ROLE_SHIFT
    return role == LETTER or role == MARK or (digits and role == DIGIT)


# KEPT[digits][code] is what an ASCII character becomes, or 0 if that depends on its neighbours.
cdef uint8_t KEPT[2][128]
for _code in range(128):
    _role = TRAITS[<int>_code] >> ROLE_SHIFT
    KEPT[0][<int>_code] = _code if _role == LETTER or _code == 10 else 32
    KEPT[1][<int>_code] = _code if _role == DIGIT else KEPT[0][<int>_code]
KEPT[0][39] = KEPT[1][39] = 0


def keep_words(bytes data not None, *, bint digits=True, bint apostrophes=True, bint rest=False):
    """Return UTF-8 with its words in NFC, and a space for each other character but LF.

    A word is a run of letters, digits and underscores, with their combining marks and any single
    apostrophes between them. Invisible characters in it, such as soft hyphens, are dropped. So are
    zero-width joiners and non-joiners, except where they spell the word, as in Persian or Sinhala.

    Args:
        data: The text.
        digits: Whether digits belong to words.
        apostrophes: Whether apostrophes do.
        rest: Keep the characters between words, in place of spaces.
    """
    cdef const uint8_t *text = data
    cdef const uint8_t *kept = KEPT[digits]
    cdef int64_t size = len(data), at = 0, written = 0, start, pending = -1
    cdef uint32_t code, traits, role
    cdef uint32_t last = 0  # This is the current word's latest character, or 0 outside a word.
    cdef int width, last_width = 0
    cdef bint keep
    # NFC makes UTF-8 at most three times as long.
    cdef bytes result = PyBytes_FromStringAndSize(NULL, 3 * size)
    cdef uint8_t *target = result
    with nogil:
        while at < size:
            start = at
            if pending < 0 and not rest:
                while at < size and text[at] < 0x80 and kept[text[at]]:
                    target[written] = kept[text[at]]
                    written += 1
                    at += 1
            if at > start:
                last, last_width = target[written - 1] if target[written - 1] > 32 else 0, 1
                continue
            width = next_character(text + at, size - at, &code)
            at += width
            traits = traits_of(code)
            role = traits >> ROLE_SHIFT
            keep = role == LETTER or (role == DIGIT and digits) or (role == MARK and last)
            if last and not keep:
                if role == APOSTROPHE:
                    keep = apostrophes and word_goes_on(text + at, size - at, digits)
                elif role == JOINER and needs_joiners(last):
                    # Malayalam and Marathi also end words with a virama and a joiner.
                    keep = word_goes_on(text + at, size - at, digits) or (
                        code == ZERO_WIDTH_JOINER and traits_of(last) & VIRAMA != 0
                    )
                if not keep and (role == JOINER or role == INVISIBLE):
                    continue

            # `pending` is where the written characters start that are yet to be put in NFC.
            if keep and last and traits & COMBINES:
                pending = written - last_width if pending < 0 else pending
            else:
                if pending >= 0:
                    written = pending + compose(target + pending, written - pending)
                pending = written if keep and traits & (UNSTABLE | COMBINES) else -1
            last, last_width = code if keep else 0, width
            if keep or rest or code == 10:
                while start < at:
                    target[written] = text[start]
                    written += 1
                    start += 1
            else:
                target[written] = 32
                written += 1
        if pending >= 0:
            written = pending + compose(target + pending, written - pending)
    return result[:written]


def words_only(text, *, digits, rest=False):
    """Return `keep_words` of a string, except that apostrophes end words, as they do in gensim."""
    data = text.encode("utf-8", "surrogatepass")
    kept = keep_words(data, digits=digits, apostrophes=False, rest=rest)
    return kept.decode("utf-8", "surrogatepass")

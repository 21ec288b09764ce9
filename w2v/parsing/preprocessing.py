"""Filters that clean raw text, and `preprocess_string`, which chains them.

Each takes a string or UTF-8 bytes.
"""

import glob
import os
import re
import string
from collections.abc import Callable, Container, Iterable

from w2v._io.opening import open_binary
from w2v.corpus._text._unicode import words_only
from w2v.parsing._stopwords import STOPWORDS
from w2v.parsing.porter import PorterStemmer
from w2v.utils import to_unicode

RE_PUNCT = re.compile(f"[{re.escape(string.punctuation)}]+")
RE_TAGS = re.compile(r"<[^>]+>")
RE_NUMERIC = re.compile(r"[0-9]+")
RE_NONALPHA = re.compile(r"\W")
RE_AL_NUM = re.compile(r"([a-z])([0-9])")
RE_NUM_AL = re.compile(r"([0-9])([a-z])")
RE_WHITESPACE = re.compile(r"\s+")


def _normalized(s: str | bytes) -> str:
    """Return `s` with each word spelled as `tokenize` spells it, and the rest unchanged."""
    text = to_unicode(s)
    return text if text.isascii() else words_only(text, digits=True, rest=True)


def remove_stopwords(s: str | bytes, stopwords: Container[str] | None = None) -> str:
    """Return `s` without the words in `stopwords`: by default the lower-case `STOPWORDS`."""
    return " ".join(remove_stopword_tokens(to_unicode(s).split(), stopwords))


def remove_stopword_tokens(
    tokens: Iterable[str], stopwords: Container[str] | None = None
) -> list[str]:
    """Return the `tokens` that are not in `stopwords`: by default `STOPWORDS`."""
    unwanted = STOPWORDS if stopwords is None else stopwords
    return [token for token in tokens if token not in unwanted]


def strip_punctuation(s: str | bytes) -> str:
    """Return `s` with a space for each run of ASCII punctuation."""
    return RE_PUNCT.sub(" ", to_unicode(s))


def strip_tags(s: str | bytes) -> str:
    """Return `s` without whatever stands between `<` and `>`, brackets included."""
    text = to_unicode(s)
    # Searching past the last ">" would take quadratic time in a text full of "<".
    end = text.rfind(">") + 1
    return RE_TAGS.sub("", text[:end]) + text[end:]


def strip_short(s: str | bytes, minsize: int = 3) -> str:
    """Return `s` without its words of fewer than `minsize` characters."""
    return " ".join(remove_short_tokens(_normalized(s).split(), minsize))


def remove_short_tokens(tokens: Iterable[str], minsize: int = 3) -> list[str]:
    """Return the `tokens` of at least `minsize` characters."""
    return [token for token in tokens if len(token) >= minsize]


def strip_numeric(s: str | bytes) -> str:
    """Return `s` without the digits 0 to 9."""
    return RE_NUMERIC.sub("", to_unicode(s))


def strip_non_alphanum(s: str | bytes) -> str:
    """Return `s` with a space for each character but letters, their marks, digits and _."""
    return words_only(to_unicode(s), digits=True).replace("\n", " ")


def strip_multiple_whitespaces(s: str | bytes) -> str:
    """Return `s` with one space for each run of white space."""
    return RE_WHITESPACE.sub(" ", to_unicode(s))


def split_alphanum(s: str | bytes) -> str:
    """Return `s` with a space wherever a digit meets a letter from a to z."""
    return RE_NUM_AL.sub(r"\1 \2", RE_AL_NUM.sub(r"\1 \2", _normalized(s)))


def stem_text(text: str | bytes) -> str:
    """Return `text` with each word as its `PorterStemmer.stem`, which needs NLTK."""
    return PorterStemmer().stem_sentence(_normalized(text))


stem = stem_text


def lower_to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return `text` as a lower-case string: bytes are decoded by `encoding` and `errors`."""
    return to_unicode(text, encoding, errors).lower()


def split_on_space(s: str | bytes) -> list[str]:
    """Return the tokens of `s`, trimmed and split at spaces only, so that tabs stay inside."""
    return [token for token in to_unicode(s).strip().split(" ") if token]


DEFAULT_FILTERS: list[Callable[[str], str]] = [
    lower_to_unicode,
    strip_tags,
    strip_punctuation,
    strip_multiple_whitespaces,
    strip_numeric,
    remove_stopwords,
    strip_short,
    stem_text,
]


def preprocess_string(
    s: str | bytes, filters: Iterable[Callable[[str], str]] = DEFAULT_FILTERS
) -> list[str]:
    """Return the tokens of a text after cleaning it.

    Args:
        s: The text.
        filters: Functions from text to text, applied in turn. The default ones need NLTK.

    Examples:
        >>> preprocess_string("<b>The</b> 3 cats!", [strip_tags, strip_punctuation, strip_numeric])
        ['The', 'cats']
    """
    text = _normalized(s)
    for clean in filters:
        text = clean(text)
    return text.split()


def preprocess_documents(docs: Iterable[str | bytes]) -> list[list[str]]:
    """Return `preprocess_string`, with its default filters, of each of `docs`."""
    return [preprocess_string(document) for document in docs]


def read_file(path: str | os.PathLike) -> bytes:
    """Return the bytes of the file or URL `path`, decompressed if need be."""
    with open_binary(path) as file:
        return file.read()


def read_files(pattern: str) -> list[bytes]:
    """Return the bytes of each file that matches the glob `pattern`, in order of name."""
    return [read_file(path) for path in sorted(glob.glob(pattern))]

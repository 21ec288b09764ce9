"""The small helpers that programs import from gensim's module of this name."""

import heapq
import itertools
import numbers
import re
import sys
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, MutableMapping
from contextlib import contextmanager, nullcontext
from typing import IO, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from w2v._formats.saveload import SaveLoad
from w2v._io.atomic import atomic_write
from w2v._io.opening import File, is_path, is_url, name_of
from w2v._io.urls import secrets_hidden
from w2v._system.cpu_budget import cpu_budget
from w2v._vocab._encoder import token_list
from w2v._vocab.counts import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP, TrimRule
from w2v.corpus._text._unicode import words_only

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "ClippedCorpus",
    "RepeatCorpus",
    "RepeatCorpusNTimes",
    "SaveLoad",
    "any2unicode",
    "any2utf8",
    "call_on_class_only",
    "chunkize",
    "chunkize_serial",
    "deaccent",
    "decode_htmlentities",
    "effective_n_jobs",
    "file_or_filename",
    "get_random_state",
    "grouper",
    "keep_vocab_item",
    "merge_counts",
    "open",
    "open_file",
    "prune_vocab",
    "save_as_line_sentence",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
    "trim_vocab_by_freq",
]

Counts = MutableMapping[Any, int]

# The marks of other scripts, such as Devanagari, Thai and kana, are vowels or make new letters.
_ACCENT = re.compile(r"[\0-\u077f\u0800-\u08ff\u1ab0-\u1aff\u1dc0-\u2dff\ufb1e-\ufe2f]")
# These scripts put no spaces between words, so a run of their letters may be a whole clause.
_UNSPACED = re.compile(
    r"[\u0e00-\u109f\u1780-\u17ff\u1950-\u1aaf\u1b00-\u1b7f"  # Thai, Myanmar, Khmer and their kin
    r"\u3005-\u312f\u31f0-\ua4cf\ua980-\ua9ff\uf900-\ufaff\uff66-\uff9f"  # Han, kana, Yi, Javanese
    r"\U00020000-\U0003ffff]"
)
_ENTITY = re.compile(r"&(?:#[xX]([0-9a-fA-F]{1,8})|#([0-9]{1,8})|(\w{1,8}));")


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return `text` as a string: bytes are decoded by `encoding` and `errors`."""
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Return `text` as UTF-8 bytes. Bytes are first decoded by `encoding` and `errors`."""
    return to_unicode(text, encoding, errors).encode("utf8")


any2unicode, any2utf8 = to_unicode, to_utf8


def deaccent(text: str | bytes) -> str:
    """Return `text` without its accents: "café" gives "cafe". Hindi keeps its vowels."""
    text = to_unicode(text)
    if text.isascii():
        return text
    apart = unicodedata.normalize("NFD", text)
    marks = [char for char in set(apart) if unicodedata.category(char) == "Mn"]
    accents = {ord(mark): None for mark in marks if _ACCENT.match(mark)}
    return unicodedata.normalize("NFC", apart.translate(accents))


def decode_htmlentities(text: str) -> str:
    """Return `text` with HTML 4's entities, such as "&amp;" and "&#233;", as characters."""
    from html.entities import name2codepoint

    def character(match: re.Match[str]) -> str:
        hexadecimal, decimal, name = match.groups()
        if name:
            code = name2codepoint.get(name)
        else:
            code = int(decimal) if decimal else int(hexadecimal, 16)
        return match[0] if code is None or code > sys.maxunicode else chr(code)

    return _ENTITY.sub(character, text)


def simple_tokenize(text: str) -> Iterator[str]:
    """Yield each run of letters and underscores in `text`, with its combining marks."""
    yield from words_only(text, digits=False).split()


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Yield each run of letters and underscores, with its combining marks, in composed form.

    Words are those of `LineSentence(tokenize=True)`, except that digits and apostrophes end them.

    Args:
        text: A string, or bytes.
        lowercase: Lower the case first.
        deacc: Remove accents first.
        encoding: The encoding of bytes.
        errors: What to do with bytes that are not valid in it, as in `bytes.decode`.
        to_lower: Another name for `lowercase`.
        lower: Another name for `lowercase`.
    """
    text = to_unicode(text, encoding, errors)
    if lowercase or to_lower or lower:
        text = text.lower()
    return simple_tokenize(deaccent(text) if deacc else text)


def simple_preprocess(
    doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15
) -> list[str]:
    """Return the lower-case words of a text, without digits, punctuation or any starting with _.

    Args:
        doc: A string, or UTF-8 bytes.
        deacc: Remove accents.
        min_len: Drop shorter words.
        max_len: Drop longer words, not counting their combining marks. A run of a script without
            spaces, such as Chinese or Thai, is kept at any length.

    Raises:
        UnicodeDecodeError: The bytes are not UTF-8.

    Examples:
        >>> simple_preprocess("A Café, 2 cats!", deacc=True)
        ['cafe', 'cats']
    """
    return [
        word
        for word in tokenize(doc, lower=True, deacc=deacc)
        if min_len <= len(word)
        and word[0] != "_"
        and (len(word) <= max_len or not _is_too_long(word, max_len))
    ]


def _is_too_long(word: str, max_len: int) -> bool:
    letters = sum(char.isalnum() or char == "_" for char in word)
    return letters > max_len and not _UNSPACED.search(word)


def keep_vocab_item(
    word: Hashable, count: int, min_count: int, trim_rule: TrimRule | None = None
) -> bool:
    """Tell whether `word` stays: by `trim_rule`, or else if its `count` reaches `min_count`."""
    verdict = RULE_DEFAULT if trim_rule is None else trim_rule(word, count, min_count)
    return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count)


def prune_vocab(vocab: Counts, min_reduce: int, trim_rule: TrimRule | None = None) -> int:
    """Delete from `vocab` what `min_reduce` and `trim_rule` reject, and return its total count."""
    rare = [
        word for word, n in vocab.items() if not keep_vocab_item(word, n, min_reduce, trim_rule)
    ]
    return sum(map(vocab.pop, rare))


def trim_vocab_by_freq(vocab: Counts, topk: int, trim_rule: TrimRule | None = None) -> None:
    """Keep in `vocab` its `topk` commonest words and their ties, unless `trim_rule` overrules.

    Raises:
        ValueError: `topk` is less than 1.
    """
    if topk < 1:
        raise ValueError(f"topk must be at least 1, not {topk}")
    if topk < len(vocab):
        prune_vocab(vocab, heapq.nlargest(topk, vocab.values())[-1], trim_rule)


def merge_counts(dict1: Counts, dict2: Counts) -> Counts:
    """Add the counts of `dict2` to `dict1`, and return `dict1`."""
    for word, count in dict2.items():
        dict1[word] = dict1.get(word, 0) + count
    return dict1


def open(uri: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO:
    """Return `smart_open.open(uri, mode, ...)`: a path or a URL, compressed or not, as a file."""
    import smart_open

    has_secrets = is_url(uri) and name_of(uri) != uri
    with secrets_hidden(str(uri)) if has_secrets else nullcontext():
        return smart_open.open(uri, mode, *args, **kwargs)


def file_or_filename(input: File) -> IO:
    """Return `input` as a binary file: a name is opened, and an open file is rewound."""
    if is_path(input):
        return open(input, "rb")
    input.seek(0)
    return input


@contextmanager
def open_file(input: File) -> Iterator[IO]:
    """Yield `file_or_filename(input)` to a `with` block, and close it only if it was a name."""
    file = file_or_filename(input)
    try:
        yield file
    finally:
        if file is not input:
            file.close()


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: File) -> None:
    """Write each sentence of `corpus` to a line of `filename`, as `corpus_file` takes them.

    Raises:
        TypeError: A sentence is a string, not a list of tokens.
        ValueError: A token holds a line break, which would shift every later document's tag.
    """
    with atomic_write(filename) as file:
        for number, sentence in enumerate(corpus):
            line = " ".join(token_list(sentence))
            if "\n" in line:
                raise ValueError(f"a token of sentence {number} holds a line break: strip it first")
            file.write(f"{line}\n".encode())


def grouper(
    iterable: Iterable[Any], chunksize: int, as_numpy: bool = False, dtype: DTypeLike = np.float32
) -> Iterator[list[Any]]:
    """Yield the items of `iterable` in lists of `chunksize`, the last perhaps shorter.

    With `as_numpy`, each item becomes an array of `dtype`.
    """
    items = iter(iterable)
    while chunk := list(itertools.islice(items, int(chunksize))):
        yield [np.array(item, dtype) for item in chunk] if as_numpy else chunk


chunkize_serial = grouper


def chunkize(
    corpus: Iterable[Any], chunksize: int, maxsize: int = 0, as_numpy: bool = False
) -> Iterator[list[Any]]:
    """Yield `grouper(corpus, chunksize, as_numpy)`. Nothing is read ahead, whatever `maxsize`."""
    return grouper(corpus, chunksize, as_numpy)


class RepeatCorpus(SaveLoad):
    """The first `reps` documents of a `corpus` that starts again whenever it ends."""

    def __init__(self, corpus: Iterable[Any], reps: int) -> None:
        self.corpus = corpus
        self.reps = reps

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(itertools.cycle(self.corpus), self.reps)


class RepeatCorpusNTimes(SaveLoad):
    """A `corpus` read `n` times over."""

    def __init__(self, corpus: Iterable[Any], n: int) -> None:
        self.corpus = corpus
        self.n = n

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(itertools.repeat(self.corpus, self.n))


class ClippedCorpus(SaveLoad):
    """The first `max_docs` documents of a `corpus`, or all of them if that is None."""

    def __init__(self, corpus: Any, max_docs: int | None = None) -> None:
        self.corpus = corpus
        self.max_docs = max_docs

    def __iter__(self) -> Iterator[Any]:
        return itertools.islice(self.corpus, self.max_docs)

    def __len__(self) -> int:
        return len(range(len(self.corpus))[: self.max_docs])


def get_random_state(seed: object) -> np.random.RandomState:
    """Return a RandomState for `seed`: NumPy's global one for None, a new one for an integer.

    Raises:
        ValueError: `seed` is neither of those, nor a RandomState.
    """
    if seed is None or seed is np.random:
        return np.random.mtrand._rand
    if isinstance(seed, np.random.RandomState):
        return seed
    if isinstance(seed, numbers.Integral):
        return np.random.RandomState(int(seed))
    raise ValueError(f"a seed must be None, an integer or a RandomState, not {seed!r}")


def effective_n_jobs(n_jobs: int | None) -> int:
    """Return `n_jobs` as a count: 1 for None, the CPU budget for -1, one fewer for -2, and so on.

    Raises:
        ValueError: `n_jobs` is 0.
    """
    if n_jobs is None:
        return 1
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0: pass a count, or -1 for the whole CPU budget")
    return n_jobs if n_jobs > 0 else max(1, cpu_budget()[0] + 1 + n_jobs)


def call_on_class_only(*args: object, **kwargs: object) -> NoReturn:
    """Raise AttributeError. It hides `load` on a model, where the result would be thrown away."""
    raise AttributeError("load() returns a new model: call it on the class, not on a model")

"""What the user says of a corpus of text: which files, and the rules by which they become texts."""

import codecs
import errno
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from w2v._io.archives import is_hidden
from w2v._io.decoding import to_text, to_utf8
from w2v._io.opening import File, is_path, is_url, local_path
from w2v._system.checks import check_tokenizer
from w2v._system.messages import Message
from w2v._vocab._word_table import WordTable
from w2v.corpus._text import _unicode
from w2v.corpus._text.chunks import Chunk

Tokenizer: TypeAlias = bool | Callable[[str], Iterable[str]]
"""False splits at white space, True keeps only words, and a function gives a line's tokens."""

Files: TypeAlias = File | Sequence[File]
"""What `corpus_file` takes."""
_F = TypeVar("_F")

MAX_WORDS_IN_BATCH = 10_000
_NO_READER = "Lists of tokens need no reader: pass them to the model as its first argument."


class MissingCorpusError(FileNotFoundError, TypeError):
    """No such corpus_file. gensim raises one of these types in Word2Vec, the other in Doc2Vec."""


@dataclass(frozen=True)
class TextRules:
    """How characters become texts."""

    keep_blank: bool = False
    """Every line is one text, blank or not."""
    ignore_lines: bool = False
    """A line end is white space like any other."""
    cut_at: int = sys.maxsize
    """A longer line is several texts."""
    count_at: int = MAX_WORDS_IN_BATCH
    """A longer line is counted as several texts, as gensim's corpus_count does."""
    lower: bool = False
    tokenize: Tokenizer = False
    few_spaces: bool = False
    """Only space, tab and LF end a word, and CR is dropped, as in word2vec.c."""

    def __post_init__(self) -> None:
        check_tokenizer("tokenize", self.tokenize)

    @property
    def preparation(self) -> dict[str, Tokenizer]:
        """The settings `lower` and `tokenize`, which a model remembers."""
        return {"lower": self.lower, "tokenize": self.tokenize}

    def adding(self, lower: bool, tokenize: Tokenizer) -> "TextRules":
        """Return these rules with a model's settings too. A function overrules True."""
        own = callable(self.tokenize) or (self.tokenize and not callable(tokenize))
        return replace(self, lower=self.lower or lower, tokenize=self.tokenize if own else tokenize)

    def words(self, text: str) -> list[str]:
        """Return the words of one text, in which a line break is a space."""
        return next(self.lines(Chunk(to_utf8(text.replace("\n", " ")), True)))

    def lines(self, chunk: Chunk) -> Iterator[list[str]]:
        """Yield the words before each LF, and last those after them all."""
        lines = to_text(self._prepare(chunk)).split("\n")
        if callable(self.tokenize):
            return (_call_tokenizer(self.tokenize, line.removesuffix("\r")) for line in lines)
        return map(re.compile(r"[^\t ]+").findall if self.few_spaces else str.split, lines)

    def texts(self, chunks: Iterable[Chunk]) -> Iterator[list[str]]:
        """Yield the texts of one file as lists of strings."""
        longest = self.cut_at
        words: list[str] = []
        within_line = False
        for chunk in chunks:
            for index, line in enumerate(self.lines(chunk)):
                if index and not self.ignore_lines and (words or self.keep_blank):
                    yield words
                    words = []
                words += line
                if len(words) >= longest:
                    whole = len(words) - len(words) % longest
                    yield from (words[at : at + longest] for at in range(0, whole, longest))
                    words = words[whole:]
            within_line = not self.ends_line(chunk)
        if words or (within_line and self.keep_blank):
            yield words

    def encode(
        self, table: WordTable, task: int, chunk: Chunk
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Return the ids of the words, and the count of words before each LF."""
        if not callable(self.tokenize):
            return table.encode_text(self._prepare(chunk), task, self.few_spaces)
        lines = list(self.lines(chunk))
        tokens = list(map(to_utf8, chain.from_iterable(lines)))
        offsets = np.cumsum([0, *map(len, tokens)], dtype=np.int64)
        ids = table.encode_strings(np.frombuffer(b"".join(tokens), np.uint8), offsets, task)
        return ids, np.cumsum(list(map(len, lines)), dtype=np.int32)[:-1]

    def ends_line(self, chunk: Chunk) -> bool:
        """Tell whether a chunk ends with a line end, followed only by bytes that are dropped."""
        last = chunk.data[chunk.data.rfind(b"\n") + 1 :]
        at_start = chunk.opens_line or len(last) < len(chunk.data)
        return at_start and not self._prepare(Chunk(last[:16], True))

    def _prepare(self, chunk: Chunk) -> bytes:
        data = chunk.data
        if b"\xef" in data:  # Files that were joined keep their byte-order marks at line starts.
            data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")
            data = data.removeprefix(codecs.BOM_UTF8) if chunk.opens_line else data
        data = data.replace(b"\r", b"") if self.few_spaces else data
        data = _unicode.lower(data) if self.lower else data
        return data if callable(self.tokenize) or not self.tokenize else _unicode.keep_words(data)


def _call_tokenizer(function: Callable[[str], Iterable[str]], line: str) -> list[str]:
    """Return the tokens that a user's function finds in a line, without blank ones."""
    if not line.strip():
        return []
    try:
        result = function(line)
        if isinstance(result, str):  # MeCab, for one, returns the line with spaces put in.
            return result.split()
        is_sequence = isinstance(result, Iterable) and not isinstance(result, Mapping)
        tokens: list[Any] = list(result) if is_sequence else [result]
        for token in tokens:
            if not isinstance(token, str):
                raise TypeError(
                    f"The tokenize function must return strings, but gave {token!r:.60} "
                    f"({type(token).__name__}). Have it return a list of the tokens' texts."
                )
    except Exception as error:
        if sys.version_info >= (3, 11):
            error.add_note(f"The tokenize function was given the line {line!r:.80}")
        raise
    return [token for token in tokens if token.strip()]


def files_in(source: _F, above: frozenset[str] = frozenset()) -> list[_F | str]:
    """List a folder's files at any depth, by name, hidden ones aside. Anything else is itself."""
    if not is_path(source) or is_url(source) or not os.path.isdir(folder := local_path(source)):
        return [source]
    if (real := os.path.realpath(folder)) in above:  # A link to a parent folder would loop.
        return []
    names = sorted(name for name in os.listdir(folder) if not is_hidden(name))
    return [path for name in names for path in files_in(os.path.join(folder, name), above | {real})]


def as_list(files: Files, must_exist: bool = False) -> list[File]:
    """Return one file, or a list or tuple of them, as a list. Refuse what is evidently no file."""
    listed: list = list(files) if isinstance(files, list | tuple) else [files]
    for file in listed:
        if not is_path(file) and not hasattr(file, "read"):
            raise TypeError(f"Expected paths, URLs or open files, not {file!r:.60}. {_NO_READER}")
        if not is_path(file) or is_url(file) or os.path.exists(local_path(file)):
            continue
        if isinstance(file, str) and len(file.split()) > 2:
            cause = f"No such file. If this is a text rather than a path, split it. {_NO_READER}"
            raise MissingCorpusError(errno.ENOENT, Message("", cause, shell="No such file"), file)
        if must_exist:
            raise MissingCorpusError(errno.ENOENT, os.strerror(errno.ENOENT), local_path(file))
    return listed

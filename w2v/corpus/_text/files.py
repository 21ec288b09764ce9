"""A corpus that is text: which files, how their words are prepared, and what counts as a text."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from w2v._io.archives import is_hidden
from w2v._io.decoding import SAMPLE_BYTES, check_codec, to_text, to_utf8
from w2v._io.opening import File, is_path, is_url, local_path
from w2v._io.spill import SpillFile
from w2v._system.checks import check_tokenizer
from w2v._vocab._word_table import WordTable
from w2v.corpus._text import _unicode
from w2v.corpus._text.chunks import FEW_SPACES, SPACE, Chunk, PlainFile, TextFile
from w2v.corpus._text.records import refuse_records

Tokenizer: TypeAlias = bool | Callable[[str], Iterable[str]]
"""False splits at white space, True keeps only words, and a function gives a line's tokens."""

Files: TypeAlias = File | Sequence[File]
"""What `corpus_file` takes."""
_F = TypeVar("_F")

MAX_WORDS_IN_BATCH = 10_000
UNCUT = sys.maxsize


@dataclass(frozen=True)
class TextRules:
    """How characters become texts."""

    keep_blank: bool = False
    """Every line is one text, blank or not."""
    ignore_lines: bool = False
    """A line end is white space like any other."""
    cut_at: int = UNCUT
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

    def threads(self, workers: int) -> int:
        """Return how many threads may read. Few segmenters are safe to call from several."""
        return 1 if callable(self.tokenize) else workers

    def words(self, text: str) -> list[str]:
        """Return the words of one text, in which a line break is a space."""
        return next(self.lines(Chunk(to_utf8(text.replace("\n", " ")), True)))

    def lines(self, chunk: Chunk) -> Iterator[list[str]]:
        """Yield the words before each LF, and last those after them all."""
        lines = to_text(self._prepare(chunk)).split("\n")
        if callable(self.tokenize):
            return (_call_tokenizer(self.tokenize, line.removesuffix("\r")) for line in lines)
        return map(re.compile(r"[^\t ]+").findall if self.few_spaces else str.split, lines)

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


@dataclass(frozen=True)
class TextFiles:
    """Files that are read one after another. The end of each ends a line."""

    files: list[TextFile] | list[PlainFile]
    rules: TextRules

    @property
    def rereadable(self) -> bool:
        """Whether a second pass gives the text again."""
        return all(isinstance(file, PlainFile) or file.rereadable for file in self.files)

    @property
    def remote(self) -> bool:
        """Whether a second pass would download something again."""
        return any(isinstance(file, TextFile) and is_url(file.source) for file in self.files)

    def is_within(self, size: int) -> bool:
        """Whether these are local files of at most `size` bytes in all."""
        paths = [file.source for file in self.files if isinstance(file, TextFile) and file.on_disk]
        sizes = (os.path.getsize(local_path(path)) for path in paths)
        return len(paths) == len(self.files) and sum(sizes) <= size

    def tasks(self) -> Generator[Iterable[Chunk], None, None]:
        """Divide the text into tasks, in order, which any thread may then read.

        Whatever could block is read here, so that Ctrl-C can interrupt it.
        """
        for file in self.files:
            if callable(self.rules.tokenize):
                yield from ([chunk] for chunk in self._chunks(file))
            elif plain := self._as_plain(file):
                yield from (plain.chunks([offsets]) for offsets in plain.ranges())
            elif isinstance(file, TextFile) and file.on_disk and len(self.files) > 1:
                yield self._chunks(file)
            else:
                yield from ([chunk] for chunk in self._chunks(file))

    def token_lists(self) -> Iterator[list[str]]:
        """Yield each text as a list of strings."""
        for file in self.files:
            yield from _texts(self._chunks(file), self.rules)

    def _chunks(self, file: TextFile | PlainFile) -> Iterator[Chunk]:
        """Read one file in order, in whole lines if a function is to be given them."""
        if isinstance(file, PlainFile):
            chunks = file.chunks(file.ranges())
        else:
            chunks = file.chunks(self._check)
        yield from _whole_lines(chunks) if callable(self.rules.tokenize) else chunks

    def _as_plain(self, file: TextFile | PlainFile) -> PlainFile | None:
        return file if isinstance(file, PlainFile) else file.as_plain(self._check)

    def _check(self, head: bytes, name: str) -> None:
        refuse_records(head[:SAMPLE_BYTES], name, tokenized=bool(self.rules.tokenize))

    def with_rules(self, **changes: Any) -> "TextFiles":
        """Return the same files, to be read in another way."""
        return replace(self, rules=replace(self.rules, **changes))

    def as_plain(self) -> "TextFiles":
        """Return the same text as plain files, unpacking the others to a temporary file."""
        return replace(self, files=self._plain_files())

    @property
    def length(self) -> int:
        """The bytes of text in all the files, which are unpacked if they are not plain."""
        return sum(len(file.text) for file in self._plain_files())

    def part(self, span: slice) -> "TextFiles":
        """Return the texts that begin within a span of those bytes."""
        files, start, stop = self._plain_files(), span.start, span.stop
        whole_lines = self.rules.keep_blank or callable(self.rules.tokenize)
        parts = []
        for file in files:
            parts.append(file.part(start, stop, whole_lines))
            start, stop = start - len(file.text), stop - len(file.text)
        return replace(self, files=parts)

    def _plain_files(self) -> list[PlainFile]:
        spill = None
        files = []
        for file in self.files:
            if not (plain := self._as_plain(file)):
                assert isinstance(file, TextFile)
                plain = file.copy(spill := spill or SpillFile(), self._check)
            files.append(plain)
        return files


def text_files(
    sources: Iterable[File],
    rules: TextRules,
    encoding: str,
    errors: str,
    *,
    line_limit: int | None = None,
) -> TextFiles:
    """Describe files and folders, reading none."""
    check_codec(encoding, errors)
    paths = [path for source in sources for path in files_in(source)]
    space = FEW_SPACES if rules.few_spaces else SPACE
    return TextFiles([TextFile(p, encoding, errors, line_limit, space) for p in paths], rules)


def files_in(source: _F, above: frozenset[str] = frozenset()) -> list[_F | str]:
    """List a folder's files at any depth, by name, hidden ones aside. Anything else is itself."""
    if not is_path(source) or is_url(source) or not os.path.isdir(folder := local_path(source)):
        return [source]
    if (real := os.path.realpath(folder)) in above:  # A link back up would never end.
        return []
    names = sorted(name for name in os.listdir(folder) if not is_hidden(name))
    return [path for name in names for path in files_in(os.path.join(folder, name), above | {real})]


def _whole_lines(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    unfinished: list[bytes] = []
    for chunk in chunks:
        lines, feed, rest = chunk.data.rpartition(b"\n")
        if feed:
            yield Chunk(b"".join([*unfinished, lines, feed]), True)
            unfinished.clear()
        unfinished.append(rest)
    if last := b"".join(unfinished):
        yield Chunk(last, True)


def _texts(chunks: Iterable[Chunk], rules: TextRules) -> Iterator[list[str]]:
    longest = rules.cut_at
    words: list[str] = []
    within_line = False
    for chunk in chunks:
        for index, line in enumerate(rules.lines(chunk)):
            if index and not rules.ignore_lines and (words or rules.keep_blank):
                yield words
                words = []
            words += line
            if len(words) >= longest:
                whole = len(words) - len(words) % longest
                yield from (words[at : at + longest] for at in range(0, whole, longest))
                words = words[whole:]
        within_line = not rules.ends_line(chunk)
    if words or (within_line and rules.keep_blank):
        yield words

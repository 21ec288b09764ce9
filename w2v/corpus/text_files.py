"""A corpus that is text: which files, how their words are prepared, and what counts as a text."""

import codecs
import os
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from w2v._io.archives import is_hidden
from w2v._io.decoding import check_codec, split_lines, to_text
from w2v._io.opening import is_path, is_url, local_path
from w2v._io.spill import SpillFile
from w2v.corpus import _unicode
from w2v.corpus.chunks import FEW_SPACES, SPACE, Chunk, PlainFile, TextFile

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
    tokenize: bool = False
    few_spaces: bool = False
    """Only space, tab and LF end a word, and CR is dropped, as in word2vec.c."""

    def prepare(self, chunk: Chunk) -> bytes:
        """Return the bytes to be split at white space."""
        data = chunk.data
        if b"\xef" in data:  # Files that were joined keep their byte-order marks at line starts.
            data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n")
            data = data.removeprefix(codecs.BOM_UTF8) if chunk.opens_line else data
        data = data.replace(b"\r", b"") if self.few_spaces else data
        data = _unicode.lower(data) if self.lower else data
        return _unicode.keep_words(data) if self.tokenize else data

    def split(self, line: str) -> list[str]:
        """Return the words of a prepared line."""
        return re.findall(r"[^\t\n ]+", line) if self.few_spaces else line.split()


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
            if plain := _as_plain(file):
                yield from (plain.chunks([offsets]) for offsets in plain.ranges())
                continue
            assert isinstance(file, TextFile)
            if file.on_disk and len(self.files) > 1:
                yield file.chunks()
            else:
                yield from ([chunk] for chunk in file.chunks())

    def token_lists(self) -> Iterator[list[str]]:
        """Yield each text as a list of strings."""
        for file in self.files:
            chunks = file.chunks(file.ranges()) if isinstance(file, PlainFile) else file.chunks()
            prepared = map(self.rules.prepare, chunks)
            if self.rules.keep_blank:
                yield from map(self.rules.split, split_lines(prepared))
            else:
                yield from _sentences(prepared, self.rules)

    def with_rules(self, **changes: Any) -> "TextFiles":
        """Return the same files, to be read in another way."""
        return replace(self, rules=replace(self.rules, **changes))

    def as_plain(self) -> "TextFiles":
        """Return the same text as plain files, unpacking the others to a temporary file."""
        return replace(self, files=self._plain_files())

    def share(self, rank: int, ranks: int) -> "TextFiles":
        """Return one of `ranks` consecutive parts of the text, of about equal size."""
        files = self._plain_files()
        total = sum(len(file.text) for file in files)
        start, stop = total * rank // ranks, total * (rank + 1) // ranks
        parts = []
        for file in files:
            parts.append(file.part(start, stop, self.rules.keep_blank))
            start, stop = start - len(file.text), stop - len(file.text)
        return replace(self, files=parts)

    def _plain_files(self) -> list[PlainFile]:
        spill = None
        files = []
        for file in self.files:
            if not (plain := _as_plain(file)):
                assert isinstance(file, TextFile)
                plain = file.copy(spill := spill or SpillFile())
            files.append(plain)
        return files


def text_files(
    sources: Iterable[Any],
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


def files_in(source: Any, above: frozenset[str] = frozenset()) -> list[Any]:
    """List a folder's files at any depth, by name, hidden ones aside. Anything else is itself."""
    if not is_path(source) or is_url(source) or not os.path.isdir(folder := local_path(source)):
        return [source]
    if (real := os.path.realpath(folder)) in above:  # A link back up would never end.
        return []
    names = sorted(name for name in os.listdir(folder) if not is_hidden(name))
    return [path for name in names for path in files_in(os.path.join(folder, name), above | {real})]


def _as_plain(file: TextFile | PlainFile) -> PlainFile | None:
    return file if isinstance(file, PlainFile) else file.as_plain()


def _sentences(chunks: Iterable[bytes], rules: TextRules) -> Iterator[list[str]]:
    longest = rules.cut_at
    words: list[str] = []
    for data in chunks:
        text = to_text(data)
        for index, line in enumerate([text] if rules.ignore_lines else text.split("\n")):
            if index and words:
                yield words
                words = []
            words += rules.split(line)
            if len(words) >= longest:
                whole = len(words) - len(words) % longest
                yield from (words[at : at + longest] for at in range(0, whole, longest))
                words = words[whole:]
    if words:
        yield words

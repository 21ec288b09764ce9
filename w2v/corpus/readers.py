"""Corpus readers with gensim's names. Models read the line-based ones natively, in parallel."""

import operator
import os
from collections.abc import Iterator
from typing import Any

from w2v._io.decoding import text_lines
from w2v._io.opening import local_path
from w2v.corpus.sources.base import Reader, Source
from w2v.corpus.sources.objects import IterableSource
from w2v.corpus.sources.text import TextSource, as_list
from w2v.corpus.tags import TaggedDocument
from w2v.corpus.text_files import MAX_WORDS_IN_BATCH, TextRules, files_in, text_files


class LineReader(Reader):
    """What the readers of plain text have in common."""

    encoding = "utf-8"
    errors = "strict"
    lower = False
    tokenize = False

    def _read(self, files: Any, tagged: bool, limit: int | None = None, **rules: Any) -> Source:
        if limit is not None and operator.index(limit) < 0:
            raise ValueError(f"limit must be None or at least 0, not {limit}.")
        how = TextRules(lower=self.lower, tokenize=self.tokenize, **rules)
        described = text_files(as_list(files), how, self.encoding, self.errors, line_limit=limit)
        return TextSource(described, tagged, type(self).__name__)


def _cutting(max_sentence_length: int) -> dict[str, int]:
    if max_sentence_length < 1:
        raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}.")
    length = int(min(max_sentence_length, 1 << 62))
    return {"cut_at": length, "count_at": length}


class LineSentence(LineReader):
    """One sentence a line, with white space between words. Blank lines are skipped.

    Args:
        source: A path, URL or open file, compressed or not. A file is rewound for each pass.
        max_sentence_length: A longer line becomes several sentences.
        limit: Read only this many lines, blank ones included.
        encoding: As for `open`. A byte-order mark overrules it.
        errors: As for `open`.
        lower: Lower the case, as `str.lower` does.
        tokenize: Drop punctuation. A word is a run of letters, digits, combining marks and
            underscores, which may have apostrophes inside it.
    """

    def __init__(
        self,
        source: Any,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
        lower: bool = False,
        tokenize: bool = False,
    ) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit
        self.encoding, self.errors, self.lower, self.tokenize = encoding, errors, lower, tokenize

    def _source(self, tagged: bool) -> Source:
        return self._read(self.source, tagged, self.limit, **_cutting(self.max_sentence_length))


class PathLineSentences(LineReader):
    """`LineSentence` over every file in a folder and its subfolders, in order of name.

    The arguments are `LineSentence`'s, and `limit` applies to each file. Hidden files are skipped.
    `input_files` lists the files, as found when the reader was made.
    """

    def __init__(
        self,
        source: Any,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        limit: int | None = None,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
        lower: bool = False,
        tokenize: bool = False,
    ) -> None:
        path = local_path(source)
        if not os.path.exists(path):
            raise ValueError(f"{path} is neither a file nor a folder.")
        self.source = os.path.join(path, "") if os.path.isdir(path) else source
        self.input_files = files_in(path)
        self.max_sentence_length, self.limit = max_sentence_length, limit
        self.encoding, self.errors, self.lower, self.tokenize = encoding, errors, lower, tokenize

    def _source(self, tagged: bool) -> Source:
        return self._read(
            self.input_files, tagged, self.limit, **_cutting(self.max_sentence_length)
        )


class Text8Corpus(LineReader):
    """A file as sentences of `max_sentence_length` words each, whatever its line ends.

    `fname` is a `source`, and the other arguments are `LineSentence`'s.
    """

    def __init__(
        self,
        fname: Any,
        max_sentence_length: int = MAX_WORDS_IN_BATCH,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
        lower: bool = False,
        tokenize: bool = False,
    ) -> None:
        self.fname, self.max_sentence_length = fname, max_sentence_length
        self.encoding, self.errors, self.lower, self.tokenize = encoding, errors, lower, tokenize

    def _source(self, tagged: bool) -> Source:
        cutting = _cutting(self.max_sentence_length)
        return self._read(self.fname, tagged, ignore_lines=True, **cutting)


class TaggedLineDocument(LineReader):
    """One `TaggedDocument` a line, tagged with the line's number from 0, blank lines included.

    The arguments are `LineSentence`'s.
    """

    _tagged = True

    def __init__(
        self,
        source: Any,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
        lower: bool = False,
        tokenize: bool = False,
    ) -> None:
        self.source = source
        self.encoding, self.errors, self.lower, self.tokenize = encoding, errors, lower, tokenize

    def _source(self, tagged: bool) -> Source:
        return self._read(self.source, tagged, keep_blank=True)


class BrownCorpus(Reader):
    """The Brown corpus as NLTK ships it. Tokens are like "jury/nn", and punctuation is dropped.

    Args:
        dirname: The folder of its files.
        encoding: As for `open`.
        errors: As for `open`.
    """

    def __init__(self, dirname: Any, *, encoding: str = "utf-8", errors: str = "strict") -> None:
        self.dirname, self.encoding, self.errors = dirname, encoding, errors

    def _source(self, tagged: bool) -> Source:
        return IterableSource(self._sentences, tagged)

    def _sentences(self) -> Iterator[Any]:
        folder = local_path(self.dirname)
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            if name.startswith(".") or not os.path.isfile(path):
                continue
            lines = text_lines(path, encoding=self.encoding, errors=self.errors)
            for number, line in enumerate(lines):
                pairs = (token.split("/") for token in line.split() if token.count("/") == 1)
                words = [f"{word.lower()}/{tag[:2]}" for word, tag in pairs if tag[:2].isalpha()]
                if words:
                    tags = [f"{path}_SENT_{number}"]
                    yield TaggedDocument(words, tags) if self._tagged else words


class TaggedBrownCorpus(BrownCorpus):
    """`BrownCorpus`, with its arguments, as documents tagged "<path>_SENT_<line number>"."""

    _tagged = True

"""Corpus readers with gensim's names. Models read the line-based ones natively, in parallel."""

import operator
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from w2v._io.decoding import text_lines
from w2v._io.opening import local_path
from w2v.corpus.text_files import MAX_WORDS_IN_BATCH, TextFiles, TextRules, files_in, text_files


class TaggedDocument(NamedTuple):
    """A document for Doc2Vec: a list of tokens, and a list of tags (strings or integers)."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TextReader:
    """What the readers of plain text have in common."""

    encoding = "utf-8"
    errors = "strict"
    lower = False
    tokenize = False

    def __iter__(self) -> Iterator[Any]:
        return self._text_files().token_lists()

    def _text_files(self) -> TextFiles:
        raise NotImplementedError

    def _describe(self, sources: list[Any], limit: int | None = None, **rules: Any) -> TextFiles:
        if limit is not None and operator.index(limit) < 0:
            raise ValueError(f"limit must be None or at least 0, not {limit}.")
        how = TextRules(lower=self.lower, tokenize=self.tokenize, **rules)
        return text_files(sources, how, self.encoding, self.errors, line_limit=limit)


def _cutting(max_sentence_length: int) -> dict[str, int]:
    if max_sentence_length < 1:
        raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}.")
    length = int(min(max_sentence_length, 1 << 62))
    return {"cut_at": length, "count_at": length}


class LineSentence(TextReader):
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

    def _text_files(self) -> TextFiles:
        sources = as_sources(self.source)
        return self._describe(sources, self.limit, **_cutting(self.max_sentence_length))


class PathLineSentences(TextReader):
    """`LineSentence` over every file in a folder and its subfolders, in order of name.

    Hidden files are skipped, and `limit` applies to each file. `input_files` lists the files, as
    found when the reader was made.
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

    def _text_files(self) -> TextFiles:
        return self._describe(self.input_files, self.limit, **_cutting(self.max_sentence_length))


class Text8Corpus(TextReader):
    """A file as sentences of `max_sentence_length` words each, whatever its line ends.

    The other arguments are `LineSentence`'s.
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

    def _text_files(self) -> TextFiles:
        cutting = _cutting(self.max_sentence_length)
        return self._describe(as_sources(self.fname), ignore_lines=True, **cutting)


class TaggedLineDocument(TextReader):
    """One `TaggedDocument` a line, tagged with the line's number from 0, blank lines included.

    The arguments are `LineSentence`'s.
    """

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

    def __iter__(self) -> Iterator[TaggedDocument]:
        return numbered(super().__iter__())

    def _text_files(self) -> TextFiles:
        return self._describe(as_sources(self.source), keep_blank=True)


class BrownReader:
    """What the readers of the Brown corpus have in common."""

    def __init__(self, dirname: Any, *, encoding: str = "utf-8", errors: str = "strict") -> None:
        self.dirname, self.encoding, self.errors = dirname, encoding, errors

    def _sentences(self) -> Iterator[tuple[str, list[str]]]:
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
                    yield f"{path}_SENT_{number}", words


class BrownCorpus(BrownReader):
    """The Brown corpus as NLTK ships it. Tokens are like "jury/nn", and punctuation is dropped."""

    def __iter__(self) -> Iterator[list[str]]:
        return (words for _, words in self._sentences())


class TaggedBrownCorpus(BrownReader):
    """`BrownCorpus` as documents, each tagged "<path>_SENT_<line number>"."""

    def __iter__(self) -> Iterator[TaggedDocument]:
        return (TaggedDocument(words, [tag]) for tag, words in self._sentences())


def as_sources(source: Any) -> list[Any]:
    """Return one file, or a list or tuple of them, as a list."""
    return list(source) if isinstance(source, list | tuple) else [source]


def numbered(texts: Iterator[list[str]], first: int = 0) -> Iterator[TaggedDocument]:
    """Tag each text with its position."""
    return (TaggedDocument(words, [number]) for number, words in enumerate(texts, first))

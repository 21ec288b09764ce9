"""Corpus readers with gensim's names. Models read the line-based ones natively, in parallel."""

import operator
import os
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

from w2v._io.decoding import text_lines
from w2v._io.opening import StrPath, local_path, name_of
from w2v._vocab.tags import TaggedDocument
from w2v.corpus._source import Reader, Source, Text
from w2v.corpus._text.files import (
    MAX_WORDS_IN_BATCH,
    Files,
    TextRules,
    Tokenizer,
    as_list,
    files_in,
)
from w2v.corpus._text_source import TextSource


@dataclass(eq=False, repr=False)
class LineReader(Reader):
    """What the readers of plain text have in common."""

    _: KW_ONLY
    encoding: str = "utf-8"
    errors: str = "strict"
    lower: bool = False
    tokenize: Tokenizer = False

    def _read(self, files: Files, tagged: bool, limit: int | None = None, **rules: Any) -> Source:
        if limit is not None and operator.index(limit) < 0:
            raise ValueError(f"limit must be None or at least 0, not {limit}.")
        how = TextRules(lower=self.lower, tokenize=self.tokenize, **rules)
        name = type(self).__name__
        return TextSource(as_list(files), how, tagged, self.encoding, self.errors, limit, name)


def _cutting(max_sentence_length: int) -> dict[str, int]:
    if max_sentence_length < 1:
        raise ValueError(f"max_sentence_length must be at least 1, not {max_sentence_length}.")
    length = int(min(max_sentence_length, 1 << 62))
    return {"cut_at": length, "count_at": length}


@dataclass(eq=False, repr=False)
class LineSentence(LineReader):
    """One sentence a line, with white space between words. Blank lines are skipped.

    Args:
        source: A path, URL or open file, compressed or not. A file is rewound for each pass.
        max_sentence_length: A longer line becomes several sentences.
        limit: Read only this many lines, blank ones included.
        encoding: As for `open`. A byte-order mark overrules it.
        errors: As for `open`.
        lower: Lower the case, as `str.lower` does.
        tokenize: True drops punctuation: a word is a run of letters, digits and underscores, with
            its combining marks and inner apostrophes, in composed form (NFC). A function is given
            each line, after `lower`, and returns its tokens or a string with spaces between them.
    """

    source: Files
    max_sentence_length: int = MAX_WORDS_IN_BATCH
    limit: int | None = None

    def _source(self, tagged: bool) -> Source:
        return self._read(self.source, tagged, self.limit, **_cutting(self.max_sentence_length))


@dataclass(eq=False, repr=False)
class Word2VecCText(LineReader):
    """Lines split into words as word2vec.c splits them, for the command under its flags."""

    source: Files

    def _source(self, tagged: bool) -> Source:
        return self._read(self.source, tagged, keep_blank=tagged, few_spaces=True)


@dataclass(eq=False, repr=False)
class PathLineSentences(LineReader):
    """`LineSentence` over every file in the folder `source` and its subfolders, in order of name.

    The arguments are `LineSentence`'s, and `limit` applies to each file. Hidden files are skipped.
    `input_files` lists the files, as found when the reader was made.

    Raises:
        ValueError: There is no such file or folder.
    """

    source: StrPath
    max_sentence_length: int = MAX_WORDS_IN_BATCH
    limit: int | None = None

    def __post_init__(self) -> None:
        if not os.path.exists(path := local_path(self.source)):
            raise ValueError(f"{name_of(path)} is neither a file nor a folder.")
        self.source = os.path.join(path, "") if os.path.isdir(path) else self.source
        self.input_files = files_in(path)

    def _source(self, tagged: bool) -> Source:
        cutting = _cutting(self.max_sentence_length)
        return self._read(self.input_files, tagged, self.limit, **cutting)


@dataclass(eq=False, repr=False)
class Text8Corpus(LineReader):
    """The file `fname` as sentences of `max_sentence_length` words each, whatever its line ends.

    The other arguments are `LineSentence`'s.
    """

    fname: Files
    max_sentence_length: int = MAX_WORDS_IN_BATCH
    _input = "fname"

    def _source(self, tagged: bool) -> Source:
        cutting = _cutting(self.max_sentence_length)
        return self._read(self.fname, tagged, ignore_lines=True, **cutting)


@dataclass(eq=False, repr=False)
class TaggedLineDocument(LineReader):
    """One `TaggedDocument` a line, tagged with the line's number from 0, blank lines included.

    The arguments are `LineSentence`'s.
    """

    source: Files
    _tagged = True

    def _source(self, tagged: bool) -> Source:
        return self._read(self.source, tagged, keep_blank=True)


@dataclass(eq=False, repr=False)
class BrownCorpus(Reader):
    """The Brown corpus as NLTK ships it. Tokens are like "jury/nn", and punctuation is dropped.

    `dirname` is the folder of its files, and `encoding` and `errors` are as for `open`.
    """

    dirname: StrPath
    _: KW_ONLY
    encoding: str = "utf-8"
    errors: str = "strict"
    _input = "dirname"

    def _texts(self) -> Iterator[Text]:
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

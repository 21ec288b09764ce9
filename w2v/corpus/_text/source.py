"""Files of text, which are split into words natively and in parallel."""

import errno
import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from w2v._io.opening import File, StrPath, is_path, is_url, local_path
from w2v._io.spill import ArrayStore
from w2v._system.messages import Message
from w2v._vocab._word_table import WordTable, translate
from w2v._vocab.seen_words import frozen_table
from w2v._vocab.tags import TaggedDocument, TagSummary
from w2v.corpus._blocks import Block, BlockSequence, block_of_lines
from w2v.corpus._reading import Progress, Reading, read_natively
from w2v.corpus._source import Passes, Source, Text
from w2v.corpus._text.chunks import Chunk
from w2v.corpus._text.files import Files, TextFiles, TextRules, Tokenizer

_NO_READER = "Lists of tokens need no reader: pass them to the model as its first argument."


class MissingCorpusError(FileNotFoundError, TypeError):
    """No such corpus_file. gensim raises one of these types in Word2Vec, the other in Doc2Vec."""


class TextSource(Source):
    """Files of text, whose tags are line numbers. `reader` names the user's class, for errors."""

    numbered = True

    def __init__(self, files: TextFiles, tagged: bool, reader: str = "") -> None:
        super().__init__(tagged)
        self.passes = Passes.FIXED if files.rereadable else Passes.ONE_SHOT
        self.preparation = files.rules.preparation
        self.files, self.reader = files, reader

    def texts(self) -> Iterator[Text]:
        texts = self._open_for_training().token_lists()
        if not self.tagged:
            return texts
        return (TaggedDocument(words, [number]) for number, words in enumerate(texts))

    def prepare(self, lower: bool, tokenize: Tokenizer) -> Source:
        self.preparation = self.files.rules.adding(lower, tokenize).preparation
        self.files = self.files.with_rules(**self.preparation)
        return self

    def read(
        self,
        key_to_index: Mapping[Hashable, int] | None,
        workers: int,
        store: ArrayStore | None,
        progress: Progress | None = None,
    ) -> Reading:
        files = self._open_for_training()
        encode, workers = partial(encode_chunks, files.rules), files.rules.threads(workers)
        if key_to_index is not None and files.is_within(8 * len(key_to_index)):
            key_to_index = None  # A table of the whole vocabulary would take longer than the text.
        reading = read_natively(
            files.tasks(), encode, files.rules, key_to_index, workers, store, progress
        )
        if self.tagged:
            reading.counts.tags = TagSummary.of_lines(reading.counts.text_count)
        return reading

    def counted_texts(self) -> Iterator[Text]:
        if self.tagged:
            return self.texts()
        files = self._open_for_training()
        return files.with_rules(cut_at=files.rules.count_at).token_lists()

    def whole_texts(
        self, key_to_index: Mapping[Hashable, int], size: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        files = self._open() if self.reader else self._open().with_rules(keep_blank=True)
        return _regrouped(_blocks_of(files, key_to_index))

    def replayable(self) -> "TextSource":
        if self.files.rereadable and not self.files.remote:
            return self
        return TextSource(self._open().as_plain(), self.tagged, self.reader)

    def _open(self) -> TextFiles:
        self._begin_pass()
        return self.files

    def _open_for_training(self) -> TextFiles:
        if self.tagged != self.files.rules.keep_blank:
            wanted = "TaggedLineDocument" if self.tagged else "LineSentence"
            model = "Doc2Vec" if self.tagged else "Word2Vec"
            raise TypeError(f"{model} cannot train on a {self.reader}. Use {wanted}.")
        return self._open()


def as_list(files: Files) -> list[File]:
    """Return one file, or a list or tuple of them, as a list."""
    listed: list = list(files) if isinstance(files, list | tuple) else [files]
    for file in listed:
        if not is_path(file) and not hasattr(file, "read"):
            raise TypeError(f"Expected paths, URLs or open files, not {file!r:.60}. {_NO_READER}")
        if isinstance(file, str) and len(file.split()) > 2 and not _exists(file):
            cause = f"No such file. If this is a text rather than a path, split it. {_NO_READER}"
            raise MissingCorpusError(errno.ENOENT, Message("", cause, shell="No such file"), file)
    return listed


def existing_files(corpus_file: Files) -> list[File]:
    """List what was given as `corpus_file`, refusing at once what cannot be read."""
    for file in as_list(corpus_file):
        if is_path(file) and not _exists(file):
            raise MissingCorpusError(errno.ENOENT, os.strerror(errno.ENOENT), local_path(file))
    return as_list(corpus_file)


def _exists(path: StrPath) -> bool:
    return is_url(path) or os.path.exists(local_path(path))


def encode_chunks(
    rules: TextRules, table: WordTable, task: int, chunks: Iterable[Chunk]
) -> Iterator[Block]:
    """Yield a block for each chunk of text."""
    for chunk in chunks:
        ids, line_ends = rules.encode(table, task, chunk)
        ends_line = rules.ends_line(chunk)
        if len(line_ends) or not ends_line:
            yield block_of_lines(ids, line_ends, chunk.opens_line, ends_line, rules)


def _blocks_of(files: TextFiles, key_to_index: Mapping[Hashable, int]) -> Iterator[Block]:
    table, rows = frozen_table(key_to_index)
    sequence = BlockSequence(files.rules)
    with closing(files.tasks()) as tasks:
        for chunks in tasks:
            for block in encode_chunks(files.rules, table, 0, chunks):
                block.ids = translate(block.ids, rows)
                yield sequence.append(block)


def _regrouped(found: Iterable[Block]) -> Iterator[tuple[NDArray, NDArray]]:
    """Regroup blocks as ids and text starts, so that no text runs on from one to the next."""
    unfinished: list[NDArray] = []
    for block in found:
        starts = block.text_starts()
        if not len(starts):
            unfinished += [block.ids] if unfinished else []
            continue
        ids = np.concatenate([*unfinished, block.ids[: starts[-1]]])
        finished = starts[:-1] + (len(ids) - starts[-1])
        yield ids, np.concatenate([[0], finished]) if unfinished else finished
        unfinished = [block.ids[starts[-1] :]]
    if unfinished:
        yield np.concatenate(unfinished), np.zeros(1, np.int64)

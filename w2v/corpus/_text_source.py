"""Files of text, which are split into words natively and in parallel."""

import copy
import os
from collections.abc import Generator, Hashable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from w2v._io.decoding import check_codec, whole_lines
from w2v._io.opening import File, is_rereadable, is_url, local_path
from w2v._io.spill import SpillFile
from w2v._vocab._word_table import WordTable, translate
from w2v._vocab.counts import frozen_table
from w2v._vocab.tags import TaggedDocument, TagSummary
from w2v.corpus._blocks import Block, BlockSequence, block_of_lines
from w2v.corpus._reading import Reading, Request, read_natively
from w2v.corpus._source import Passes, Source, Text
from w2v.corpus._text.chunks import FEW_SPACES, SPACE, Chunk, PlainFile, TextFile
from w2v.corpus._text.files import TextRules, Tokenizer, files_in


class TextSource(Source):
    """Files and folders that are read one after another. The end of each file ends a line.

    Tags are line numbers. `limit` is the most lines to read of each file, and `reader` names the
    user's class, if there is one.
    """

    numbered = True
    share: tuple[int, int] | None = None
    """This rank and the number of ranks, until the first pass has found its part of the bytes."""

    def __init__(
        self,
        files: Iterable[File],
        rules: TextRules,
        tagged: bool,
        encoding: str,
        errors: str,
        limit: int | None = None,
        reader: str = "",
    ) -> None:
        super().__init__(tagged)
        check_codec(encoding, errors)
        paths = [path for file in files for path in files_in(file)]
        space = FEW_SPACES if rules.few_spaces else SPACE
        self.passes = Passes.FIXED if all(map(is_rereadable, paths)) else Passes.ONE_SHOT
        self.preparation, self._rules, self._reader = rules.preparation, rules, reader
        self._files: list[TextFile | PlainFile] = [
            TextFile(path, encoding, errors, limit, space) for path in paths
        ]

    def prepare(self, lower: bool, tokenize: Tokenizer) -> Source:
        self._rules = self._rules.adding(lower, tokenize)
        self.preparation = self._rules.preparation
        return self

    def texts(self) -> Iterator[Text]:
        return self._texts(self._rules)

    def counted_texts(self) -> Iterator[Text]:
        rules = self._rules
        return self._texts(rules if self.tagged else replace(rules, cut_at=rules.count_at))

    def _texts(self, rules: TextRules) -> Iterator[Text]:
        self._check_reader()
        self._begin_pass()
        texts = (text for file in self._files for text in rules.texts(self._chunks(file)))
        if not self.tagged:
            return texts
        return (TaggedDocument(words, [number]) for number, words in enumerate(texts))

    def read(self, request: Request) -> Reading:
        self._check_reader()
        self._begin_pass()
        if request.key_to_index is not None and self._is_within(8 * len(request.key_to_index)):
            # A table of the whole vocabulary would take longer than the text.
            request = request._replace(key_to_index=None)
        reading = read_natively(self._tasks(), partial(_encode, self._rules), self._rules, request)
        if self.tagged:
            reading.counts.tags = TagSummary.of_lines(reading.counts.text_count)
        return reading

    def whole_texts(
        self, key_to_index: Mapping[Hashable, int], size: int
    ) -> Iterator[tuple[NDArray, NDArray]]:
        self._begin_pass()
        rules = self._rules if self._reader else replace(self._rules, keep_blank=True)
        return _regrouped(self._blocks(rules, key_to_index))

    def replayable(self) -> Source:
        is_remote = any(isinstance(file, TextFile) and is_url(file.source) for file in self._files)
        if self.passes is Passes.FIXED and not is_remote:
            return self
        self._begin_pass()
        copied = copy.copy(self)
        copied.passes, copied._files = Passes.FIXED, list(self._plain_files())
        return copied

    def _check_reader(self) -> None:
        if self.tagged != self._rules.keep_blank:
            wanted = "TaggedLineDocument" if self.tagged else "LineSentence"
            model = "Doc2Vec" if self.tagged else "Word2Vec"
            raise TypeError(f"{model} cannot train on a {self._reader}. Use {wanted}.")

    def _begin_pass(self) -> None:
        """Narrow the files to this rank's share. That waits for a pass, as it may unpack them."""
        super()._begin_pass()
        if self.share is None:
            return
        (rank, ranks), files = self.share, self._plain_files()
        length = sum(len(file.text) for file in files)
        start, stop = length * rank // ranks, length * (rank + 1) // ranks
        keeps_lines = self._rules.keep_blank or callable(self._rules.tokenize)
        parts: list[TextFile | PlainFile] = []
        for file in files:
            parts.append(file.part(start, stop, keeps_lines))
            start, stop = start - len(file.text), stop - len(file.text)
        self._files, self.share = parts, None

    def _is_within(self, size: int) -> bool:
        """Tell whether these are local files of at most `size` bytes in all."""
        paths = [file.source for file in self._files if isinstance(file, TextFile) and file.on_disk]
        sizes = (os.path.getsize(local_path(path)) for path in paths)
        return len(paths) == len(self._files) and sum(sizes) <= size

    def _tasks(self) -> Generator[Iterable[Chunk], None, None]:
        """Divide the text into tasks, in order, which any thread may then read.

        Whatever could block is read here, so that Ctrl-C can interrupt it.
        """
        is_native = not callable(self._rules.tokenize)
        for file in self._files:
            if is_native and (plain := self._as_plain(file)):
                yield from (plain.chunks([offsets]) for offsets in plain.ranges())
            elif is_native and isinstance(file, TextFile) and file.on_disk and len(self._files) > 1:
                yield self._chunks(file)
            else:
                yield from ([chunk] for chunk in self._chunks(file))

    def _chunks(self, file: TextFile | PlainFile) -> Iterator[Chunk]:
        """Read one file in order, in whole lines if a function is to be given them."""
        if isinstance(file, PlainFile):
            chunks = file.chunks(file.ranges())
        else:
            chunks = file.chunks(bool(self._rules.tokenize))
        if callable(self._rules.tokenize):
            chunks = (Chunk(data, True) for data in whole_lines(chunk.data for chunk in chunks))
        yield from chunks

    def _as_plain(self, file: TextFile | PlainFile) -> PlainFile | None:
        return file if isinstance(file, PlainFile) else file.as_plain(bool(self._rules.tokenize))

    def _plain_files(self) -> list[PlainFile]:
        """Return the same text as plain files, unpacking the others to a temporary file."""
        spill = None
        files = []
        for file in self._files:
            if not (plain := self._as_plain(file)):
                assert isinstance(file, TextFile)
                plain = file.copy(spill := spill or SpillFile(), bool(self._rules.tokenize))
            files.append(plain)
        return files

    def _blocks(self, rules: TextRules, key_to_index: Mapping[Hashable, int]) -> Iterator[Block]:
        table, rows = frozen_table(key_to_index)
        sequence = BlockSequence(rules)
        with closing(self._tasks()) as tasks:
            for chunks in tasks:
                for block in _encode(rules, table, 0, chunks):
                    block.ids = translate(block.ids, rows)
                    yield sequence.append(block)


def _encode(
    rules: TextRules, table: WordTable, task: int, chunks: Iterable[Chunk]
) -> Iterator[Block]:
    for chunk in chunks:
        ids, line_ends = rules.encode(table, task, chunk)
        ends_line = rules.ends_line(chunk)
        if len(line_ends) or not ends_line:
            yield block_of_lines(ids, line_ends, chunk.opens_line, ends_line, rules)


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

"""Handing a corpus on from `build_vocab` to `train`, so that it is opened and read only once.

Both are public, and programs override them, so each receives what the user gave and not a `Corpus`.
"""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from w2v._io.opening import is_path
from w2v._vocab.counts import Counts, TrimRule
from w2v.corpus._corpus import Corpus, ReadOptions
from w2v.corpus._objects import IteratorSource
from w2v.corpus._open import corpus_of, open_corpus
from w2v.corpus._reading import Progress
from w2v.corpus._source import Passes, Texts
from w2v.corpus._text.files import Files


class Input(NamedTuple):
    """A corpus as the user gave it, which is one of these two."""

    iterable: Texts | None
    corpus_file: Files | None

    @property
    def either(self) -> Texts | Files | None:
        """The one that was given."""
        return self.corpus_file if self.iterable is None else self.iterable

    def is_same(self, other: "Input") -> bool:
        """Tell whether both are the same object, or the same path."""
        if is_path(self.corpus_file) and is_path(other.corpus_file):
            return self.iterable is other.iterable and self.corpus_file == other.corpus_file
        return self.iterable is other.iterable and self.corpus_file is other.corpus_file


class _Measured(NamedTuple):
    """What counting found out about an iterable that was not kept."""

    iterable: weakref.ref
    size: tuple[int, int] | None
    digests: Sequence[int]


class CorpusCache:
    """Opens a model's corpora, and keeps the last if it cannot, or need not, be read again."""

    def __init__(self) -> None:
        self.holding = False
        self._kept: tuple[Input, Corpus] | None = None
        self._measured: _Measured | None = None

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Keep any corpus for now, because training follows counting at once."""
        self.holding = True
        try:
            yield
        finally:
            if self._kept:
                self._kept[1].close()
            self.holding, self._kept = False, None

    def open_to_count(self, given: Input, options: ReadOptions) -> Corpus:
        """Open a corpus for a new vocabulary, which ids that were kept would not serve."""
        return open_corpus(given.iterable, given.corpus_file, options)

    def count(
        self,
        given: Input,
        corpus: Corpus,
        max_vocab_size: int | None,
        trim_rule: TrimRule | None,
        progress: Progress,
    ) -> Counts:
        """Count what `open_to_count` returned, and remember what training will need of it."""
        self._kept = self._measured = None
        keep = self.holding or _outlives_call(corpus)
        counts = corpus.count(keep, max_vocab_size, trim_rule, progress)
        if keep:
            self._kept = given, corpus
        # A list has no weak references, but its size is quick to find.
        with suppress(TypeError):
            reference = weakref.ref(given.iterable)
            self._measured = _Measured(reference, corpus.known_size, corpus.digests)
        return counts

    def open_to_train(self, given: Input, options: ReadOptions) -> Corpus:
        """Return the corpus that was kept if `given` is its input, and otherwise open `given`."""
        if self._kept and given.is_same(self._kept[0]):
            self._kept[1].options = options
            return self._kept[1]
        return open_corpus(given.iterable, given.corpus_file, options)

    @contextmanager
    def training(self, given: Input, corpus: Corpus, epochs: int) -> Iterator[Corpus]:
        """Make what `open_to_train` returned ready for a run, and afterwards keep or close it."""
        if _outlives_call(corpus):
            self._kept = given, corpus
        if not corpus.options.cache:
            corpus = self._restarted(corpus, epochs)
        measured = self._measured
        if measured and given.iterable is not None and measured.iterable() is given.iterable:
            corpus.known_size, corpus.digests = measured.size, measured.digests
        try:
            yield corpus
        finally:
            if not (self._kept and self._kept[1] is corpus):
                corpus.close()

    def _restarted(self, corpus: Corpus, epochs: int) -> Corpus:
        """Return a corpus that is read for every epoch, if this is an iterator that rewinds."""
        source = corpus.source
        if not isinstance(source, IteratorSource):
            return corpus
        # Only a second pass shows whether an iterator rewinds.
        if epochs > 1 and source.may_rewind and not source.was_read:
            corpus.count(keep=True)
        if corpus.source is not source or (again := source.restarted()) is None:
            return corpus
        corpus.close()
        self._kept = None
        restarted = corpus_of(again, replace(corpus.options, cache=False))
        restarted.known_size = corpus.known_size
        return restarted

    def forget(self) -> None:
        """Drop a corpus that can be read again, since it may lack the words of a new vocabulary."""
        if self._kept and not self._kept[1].one_shot:
            self._kept = None


class SharedCorpusCache(CorpusCache):
    """Reads one corpus once, for any number of models that read it alike. Use it within `hold`."""

    _counts: Counts | None = None

    def open_to_count(self, given: Input, options: ReadOptions) -> Corpus:
        if self._kept:
            return self._kept[1]
        return super().open_to_count(given, replace(options, cache=True))

    def count(
        self,
        given: Input,
        corpus: Corpus,
        max_vocab_size: int | None,
        trim_rule: TrimRule | None,
        progress: Progress,
    ) -> Counts:
        if self._counts is None:
            self._counts = super().count(given, corpus, max_vocab_size, trim_rule, progress)
        return self._counts

    def _restarted(self, corpus: Corpus, epochs: int) -> Corpus:
        return corpus


def _outlives_call(corpus: Corpus) -> bool:
    """Tell whether to keep a corpus. A file or a list may change, so it is read again instead."""
    is_cached = bool(corpus.options.cache) and corpus.source.passes is Passes.VARYING
    return corpus.one_shot or is_cached

"""What is kept of a corpus from one call to the next."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from w2v._io.opening import is_path
from w2v._vocab.counts import Counts
from w2v.corpus._corpus import Corpus, Length, ReadOptions
from w2v.corpus._open import corpus_of, open_corpus


class CorpusCache:
    """Opens a model's corpora, and keeps the last if it cannot, or need not, be read again."""

    def __init__(self) -> None:
        self.holding = False
        self._kept: tuple[Any, Corpus] | None = None
        self._sized: tuple[weakref.ref, tuple[int, int] | None, Sequence[int]] | None = None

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

    def count(
        self, iterable: Any, corpus_file: Any, options: ReadOptions, *how: Any
    ) -> tuple[Corpus, Counts]:
        """Open a corpus for a new vocabulary, and count it with the arguments of `Corpus.count`."""
        self._kept = self._sized = None
        corpus = open_corpus(iterable, corpus_file, options)
        keep = self.holding or _outlives_call(corpus)
        counts = corpus.count(keep, *how)
        if keep:
            self._kept = corpus_file if iterable is None else iterable, corpus
        with suppress(TypeError):  # What has no weak references is measured in another way.
            self._sized = weakref.ref(iterable), corpus.known_size, corpus.digests
        return corpus, counts

    @contextmanager
    def training(
        self, iterable: Any, corpus_file: Any, options: ReadOptions, length: Length
    ) -> Iterator[Corpus]:
        """Open a corpus for training, unless it is the one that was kept."""
        given = corpus_file if iterable is None else iterable
        corpus = open_corpus(iterable, corpus_file, options)
        if self._kept and _is_same(given, self._kept[0]):
            corpus = self._kept[1]
            corpus.options = options
        elif _outlives_call(corpus):
            self._kept = given, corpus
        if not (corpus.repeatable or options.cache):
            corpus = self._restarted(corpus, length.epochs)
        if self._sized and self._sized[0]() is given:
            corpus.known_size, corpus.digests = self._sized[1:]
        try:
            yield corpus
        finally:
            if not (self._kept and self._kept[1] is corpus):
                corpus.close()

    def _restarted(self, corpus: Corpus, epochs: int) -> Corpus:
        """Only a second pass can tell an iterator that rewinds, and so is read for every epoch."""
        if epochs > 1 and corpus.source.may_rewind:
            corpus.count(keep=True)
        if (source := corpus.source.restarted()) is None:
            return corpus
        corpus.close()
        self._kept, restarted = None, corpus_of(source, replace(corpus.options, cache=False))
        restarted.known_size = corpus.known_size
        return restarted

    def forget(self) -> None:
        """Drop a corpus that can be read again, since it may lack the words of a new vocabulary."""
        if self._kept and self._kept[1].repeatable:
            self._kept = None


class SharedCorpusCache(CorpusCache):
    """Reads one corpus once, for any number of models that read it alike. Use it within `hold`."""

    _counted: tuple[Corpus, Counts] | None = None

    def count(
        self, iterable: Any, corpus_file: Any, options: ReadOptions, *how: Any
    ) -> tuple[Corpus, Counts]:
        options = replace(options, cache=True)
        self._counted = self._counted or super().count(iterable, corpus_file, options, *how)
        return self._counted

    def _restarted(self, corpus: Corpus, epochs: int) -> Corpus:
        return corpus


def _outlives_call(corpus: Corpus) -> bool:
    """A file or a list may have changed by the next call, so it is read again."""
    return not corpus.repeatable or bool(corpus.options.cache and corpus.source.varies)


def _is_same(given: Any, kept: Any) -> bool:
    return given == kept if is_path(given) and is_path(kept) else given is kept

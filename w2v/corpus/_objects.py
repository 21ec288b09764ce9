"""Texts that are Python objects already: lists, iterators and users' own iterables."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import numpy as np

from w2v._io.opening import is_path
from w2v._io.spill import SpillFile
from w2v._vocab._encoder import as_list
from w2v._vocab.tags import TaggedDocument
from w2v.corpus._source import Source


class IterableSource(Source):
    """Texts that a function yields anew for each pass."""

    def __init__(
        self, start: Callable[[], Iterable[Any]], tagged: bool, varies: bool = False
    ) -> None:
        super().__init__(tagged)
        self.start, self.varies = start, varies

    def texts(self) -> Iterator[Any]:
        self._begin_pass()
        return islice(self.start(), None)  # whose own __iter__, unlike a user's, never rewinds


class IteratorSource(IterableSource):
    """An iterator. Most can be read only once, but a user's class may rewind itself."""

    rereadable = False

    def replayable(self) -> Source:
        return IterableSource(_Recording(self.texts(), self.tagged).__iter__, self.tagged)

    def restarted(self) -> Source | None:
        if not self._read:
            return None
        start = self.start
        try:
            texts = islice(start(), None)
            passes = [chain([next(texts)], texts)]  # The text that was looked at is not lost.
        except (StopIteration, OSError, ValueError):  # or it closed its file at the end
            return None
        return IterableSource(lambda: passes.pop() if passes else start(), self.tagged, varies=True)


class SequenceSource(Source):
    """A list, a tuple or an array of texts."""

    def __init__(self, items: Any, tagged: bool) -> None:
        super().__init__(tagged)
        self.items = items
        self.rereadable = self.editable = not _holds_iterators(items, tagged)

    def texts(self) -> Iterator[Any]:
        self._begin_pass()
        if isinstance(self.items, np.ndarray) and self.items.ndim == 2:
            return map(as_list, self.items)
        return iter(self.items)

    def size(self) -> tuple[int, int] | None:
        texts = map(attrgetter("words"), self.items) if self.tagged else self.items
        try:
            return len(self.items), sum(map(len, texts))
        except (TypeError, AttributeError):  # Reading will say what is wrong, if anything is.
            return None

    def replayable(self) -> Source:
        return self if self.rereadable else IteratorSource(self.texts, self.tagged).replayable()


def _holds_iterators(items: Any, tagged: bool) -> bool:
    """Whether reading the texts uses them up, as in `[map(str, walk) for walk in walks]`."""
    if isinstance(items, np.ndarray) and items.dtype != object:
        return False
    parts = [map(attrgetter(name), items) for name in ("words", "tags")] if tagged else [items]
    with suppress(AttributeError, TypeError):  # Reading will say what is wrong.
        return any(issubclass(kind, Iterator) for kind in set(map(type, chain(*parts))))
    return False


class _Recording:
    """The texts of a one-shot iterator, kept in a temporary file."""

    def __init__(self, texts: Iterator[Any], tagged: bool) -> None:
        self._file = SpillFile()
        self._batches: list[tuple[int, int] | list[Any]] = []
        copies = (_copy_document(text) if tagged else _copy(text) for text in texts)
        while batch := list(islice(copies, 256)):
            self._batches.append(self._store(batch))

    def _store(self, batch: list[Any]) -> tuple[int, int] | list[Any]:
        try:
            data = pickle.dumps(batch)
        except (pickle.PicklingError, TypeError, AttributeError):
            return batch
        # Tokens that are compared by identity would come back as other words.
        return (self._file.append(data), len(data)) if pickle.loads(data) == batch else batch

    def __iter__(self) -> Iterator[Any]:
        for batch in self._batches:
            yield from batch if isinstance(batch, list) else pickle.loads(self._file.read(*batch))


def _copy(items: Any) -> Any:
    """Copy what the iterator may reuse. Anything amiss is left for the encoder to report."""
    is_list = isinstance(items, Iterable) and not (is_path(items) or isinstance(items, Mapping))
    return as_list(items) if is_list else items


def _copy_document(text: Any) -> Any:
    if hasattr(text, "words") and hasattr(text, "tags"):
        return TaggedDocument(_copy(text.words), _copy(text.tags))
    return text

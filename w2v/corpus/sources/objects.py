"""Texts that are Python objects already: lists, iterators and users' own iterables."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np

from w2v._io.opening import is_path
from w2v._io.spill import SpillFile
from w2v.corpus.sources.base import Source
from w2v.corpus.tags import TaggedDocument


class IterableSource(Source):
    """Texts that a function yields anew for each pass."""

    def __init__(
        self, start: Callable[[], Iterable[Any]], tagged: bool, varies: bool = False
    ) -> None:
        super().__init__(tagged)
        self._start, self.varies = start, varies

    def texts(self) -> Iterator[Any]:
        self._begin_pass()
        return iter(self._start())

    def share(self, rank: int, ranks: int) -> Source:
        start = self._start
        self._start = lambda: islice(start(), rank, None, ranks)
        return self


class IteratorSource(IterableSource):
    """Texts that can be read only once."""

    rereadable = False

    def replayable(self) -> Source:
        return IterableSource(_Recording(self.texts(), self.tagged).__iter__, self.tagged)


class SequenceSource(Source):
    """A list, a tuple or an array of texts."""

    editable = True

    def __init__(self, items: Any, tagged: bool) -> None:
        super().__init__(tagged)
        self._items = items

    def texts(self) -> Iterator[Any]:
        if isinstance(self._items, np.ndarray) and self._items.ndim == 2:
            return (row.tolist() for row in self._items)
        return iter(self._items)

    def share(self, rank: int, ranks: int) -> Source:
        count = len(self._items)
        self._items = self._items[count * rank // ranks : count * (rank + 1) // ranks]
        return self

    def size(self) -> tuple[int, int] | None:
        texts = map(attrgetter("words"), self._items) if self.tagged else self._items
        try:
            return len(self._items), sum(map(len, texts))
        except (TypeError, AttributeError):  # Reading will say what is wrong, if anything is.
            return None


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
    if isinstance(items, np.ndarray):
        return items.tolist()
    return list(items) if isinstance(items, Iterable) and not is_path(items) else items


def _copy_document(text: Any) -> Any:
    if hasattr(text, "words") and hasattr(text, "tags"):
        return TaggedDocument(_copy(text.words), _copy(text.tags))
    return text

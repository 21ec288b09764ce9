"""Texts that are Python objects already: lists, iterators and users' own iterables."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from operator import attrgetter
from types import FunctionType
from typing import Any

import numpy as np

from w2v._io.opening import is_path
from w2v._io.spill import SpillFile
from w2v._vocab._encoder import as_list
from w2v._vocab.tags import TaggedDocument
from w2v.corpus._source import IterableSource, Passes, Source, Text


class IteratorSource(IterableSource):
    """An iterator. Most can be read only once, but a user's class may rewind itself."""

    def __init__(self, texts: Iterator[Text], tagged: bool) -> None:
        super().__init__(lambda: texts, tagged, Passes.ONE_SHOT)
        # An iterator that is not written in Python never rewinds.
        self.may_rewind = isinstance(type(texts).__iter__, FunctionType)

    def replayable(self) -> Source:
        return IterableSource(_Recording(self.texts(), self.tagged).__iter__, self.tagged)

    def restarted(self) -> Source | None:
        """After a pass, return a source of the iterator's texts if it turns out to have more."""
        if not self.was_read:
            return None
        start = self.start
        try:
            texts = islice(start(), None)
            begun = [chain([next(texts)], texts)]
        except (StopIteration, OSError, ValueError):  # The iterator may have closed its file.
            return None
        # The first pass continues the one just begun, so that its first text is not lost.
        return IterableSource(
            lambda: begun.pop() if begun else start(), self.tagged, Passes.VARYING
        )


class SequenceSource(Source):
    """A list, a tuple or an array of texts."""

    def __init__(self, items: Sequence[Text] | np.ndarray, tagged: bool) -> None:
        super().__init__(tagged)
        self.items = items
        self.passes = Passes.ONE_SHOT if _holds_iterators(items, tagged) else Passes.EDITABLE

    def texts(self) -> Iterator[Text]:
        self._begin_pass()
        if isinstance(self.items, np.ndarray) and self.items.ndim == 2:
            return map(as_list, self.items)
        return iter(self.items)

    def size(self) -> tuple[int, int] | None:
        """Return the number of texts and of tokens, if the texts have lengths."""
        texts: Iterable = map(attrgetter("words"), self.items) if self.tagged else self.items
        try:
            return len(self.items), sum(map(len, texts))
        except (TypeError, AttributeError):  # Reading will say what is wrong, if anything is.
            return None

    def replayable(self) -> Source:
        if self.passes is Passes.ONE_SHOT:
            return IteratorSource(self.texts(), self.tagged).replayable()
        return self


def _holds_iterators(items: Sequence[Text] | np.ndarray, tagged: bool) -> bool:
    """Tell whether reading the texts uses them up, as in `[map(str, walk) for walk in walks]`."""
    if isinstance(items, np.ndarray) and items.dtype != object:
        return False
    parts = [map(attrgetter(name), items) for name in ("words", "tags")] if tagged else [items]
    with suppress(AttributeError, TypeError):  # Reading will say what is wrong.
        return any(issubclass(kind, Iterator) for kind in set(map(type, chain(*parts))))
    return False


class _Recording:
    """The texts of a one-shot iterator, kept in a temporary file."""

    def __init__(self, texts: Iterator[Text], tagged: bool) -> None:
        self._file = SpillFile()
        self._batches: list[tuple[int, int] | list[Text]] = []
        copies = (_copy_document(text) if tagged else _copy(text) for text in texts)
        while batch := list(islice(copies, 256)):
            self._batches.append(self._store(batch))

    def _store(self, batch: list[Text]) -> tuple[int, int] | list[Text]:
        """Return the offset and size of a batch in the file, or the batch if it must stay."""
        try:
            data = pickle.dumps(batch)
        except (pickle.PicklingError, TypeError, AttributeError):
            return batch
        # Tokens that are compared by identity would come back as other words.
        return (self._file.append(data), len(data)) if pickle.loads(data) == batch else batch

    def __iter__(self) -> Iterator[Text]:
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

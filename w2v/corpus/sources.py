"""Tell what kind of corpus the caller gave, without reading it."""

import errno
import os
import pickle
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal

import numpy as np

from w2v._io.opening import is_path, is_url, local_path
from w2v._io.spill import SpillFile
from w2v.corpus import readers
from w2v.corpus.text_files import TextFiles, TextRules, text_files

Kind = Literal["text", "memory", "iterable", "once"]
Share = tuple[int, int]


class MissingCorpusError(FileNotFoundError, TypeError):
    """No such corpus_file. gensim raises one of these types in Word2Vec, the other in Doc2Vec."""


class Source:
    """A corpus of any kind."""

    def __init__(self, kind: Kind, tagged: bool, rereadable: bool) -> None:
        self.kind, self.tagged, self.rereadable = kind, tagged, rereadable
        self._read = False

    def texts(self) -> Iterator[Any]:
        """Make one pass, yielding token lists or tagged documents."""
        raise NotImplementedError

    def replayable(self) -> "Source":
        """Return a rereadable source of the same texts, copying them to disk if need be."""
        raise NotImplementedError

    def _begin_pass(self) -> None:
        if self._read and not self.rereadable:
            raise ValueError(
                "The corpus is a pipe or a one-shot iterator, and has already been read. "
                "Pass a file, a list, or an object whose __iter__ starts again."
            )
        self._read = True


class TextSource(Source):
    """Files of text, which are split natively. Tags are line numbers."""

    def __init__(
        self, files: TextFiles, tagged: bool, *, reader: str = "", share: Share | None = None
    ) -> None:
        super().__init__("text", tagged, files.rereadable)
        self.reader = reader
        """The name of the reader that was given; empty for a corpus_file."""
        self.first_tag = 0
        """The tag that `texts` gives the first line."""
        self._files, self._share = files, share

    def open(self) -> TextFiles:
        """Begin a pass over the files."""
        self._begin_pass()
        if self._share:
            self._files, self._share = self._files.share(*self._share), None
        return self._files

    def open_for_training(self) -> TextFiles:
        """Begin a pass, refusing a reader that does not suit the model."""
        if self.tagged != self._files.rules.keep_blank:
            wanted = "TaggedLineDocument" if self.tagged else "LineSentence"
            model = "Doc2Vec" if self.tagged else "Word2Vec"
            raise TypeError(f"{model} cannot train on a {self.reader}. Use {wanted}.")
        return self.open()

    def texts(self) -> Iterator[Any]:
        """Make one pass, yielding token lists or tagged documents."""
        texts = self.open_for_training().token_lists()
        return readers.numbered(texts, self.first_tag) if self.tagged else texts

    def replayable(self) -> "TextSource":
        """Return a rereadable source of the same texts, copying them to disk if need be."""
        if self.rereadable and not self._files.remote:
            return self
        return TextSource(self.open().as_plain(), self.tagged, reader=self.reader)


class ObjectSource(Source):
    """Texts that are Python objects already."""

    def __init__(self, items: Any, kind: Kind, tagged: bool) -> None:
        super().__init__(kind, tagged, kind != "once")
        self.items = items

    @property
    def is_integer_matrix(self) -> bool:
        """Whether the texts are the rows of an integer array, which is encoded natively."""
        items = self.items
        if self.tagged or not isinstance(items, np.ndarray) or items.ndim != 2 or not items.size:
            return False
        return items.dtype.kind in "iu" and (items.dtype != np.uint64 or items.max() < 1 << 63)

    def texts(self) -> Iterator[Any]:
        """Make one pass, yielding token lists or tagged documents."""
        self._begin_pass()
        if isinstance(self.items, np.ndarray) and self.items.ndim == 2:
            return (row.tolist() for row in self.items)
        return iter(self.items)

    def replayable(self) -> "ObjectSource":
        """Return a rereadable source of the same texts, copying them to disk if need be."""
        if self.rereadable:
            return self
        return ObjectSource(_Recording(self.texts(), self.tagged), "iterable", self.tagged)


def open_source(
    iterable: Any,
    corpus_file: Any,
    *,
    tagged: bool,
    encoding: str = "utf-8",
    errors: str = "strict",
    share: Share | None = None,
) -> Source:
    """Describe the corpus that is given as exactly one of `iterable` and `corpus_file`.

    With `share=(rank, ranks)`, it is only that rank's part: a consecutive one of files and lists,
    and every ranks-th text of other iterables.
    """
    if (iterable is None) == (corpus_file is None):
        both = "" if iterable is None else ", not both"
        raise TypeError(f"Pass the corpus as an iterable of texts or as corpus_file{both}.")
    share = None if share == (0, 1) else share
    if corpus_file is not None:
        rules = TextRules(keep_blank=tagged)
        files = text_files(_checked(corpus_file), rules, encoding, errors)
        return _text_source(files, tagged, "", share)
    if is_path(iterable):
        raise TypeError(
            f"The corpus must be an iterable of token lists, not {iterable!r:.60}. "
            "To read a file, pass its path as corpus_file."
        )
    iterate = getattr(type(iterable), "__iter__", None)
    if iterate in (readers.TextReader.__iter__, readers.TaggedLineDocument.__iter__):
        return _text_source(iterable._text_files(), tagged, type(iterable).__name__, share)
    kind = _kind_of(iterable, iterate)
    return ObjectSource(_share_of(iterable, kind, *share) if share else iterable, kind, tagged)


def _kind_of(iterable: Any, iterate: Any) -> Kind:
    if iterate is None and not hasattr(iterable, "__getitem__"):
        raise TypeError(f"The corpus must be an iterable of token lists, not {iterable!r:.60}.")
    if iterate in (list.__iter__, tuple.__iter__, np.ndarray.__iter__):
        return "memory"
    if iterate in (readers.BrownCorpus.__iter__, readers.TaggedBrownCorpus.__iter__):
        return "text"
    return "once" if isinstance(iterable, Iterator) else "iterable"


def _checked(corpus_file: Any) -> list[Any]:
    sources = readers.as_sources(corpus_file)
    for source in sources:
        if not is_path(source) and not hasattr(source, "read"):
            raise TypeError(
                f"corpus_file takes paths, URLs and open files, not {source!r:.60}. "
                "Pass lists of tokens as the first argument instead."
            )
        if is_path(source) and not is_url(source) and not os.path.exists(local_path(source)):
            raise MissingCorpusError(errno.ENOENT, "No such corpus_file", local_path(source))
    return sources


def _text_source(files: TextFiles, tagged: bool, reader: str, share: Share | None) -> TextSource:
    if share and not files.rereadable:
        raise ValueError("Several ranks cannot share a pipe. Write the corpus to a file first.")
    return TextSource(files, tagged, reader=reader, share=share)


def _share_of(items: Any, kind: Kind, rank: int, ranks: int) -> Iterable[Any]:
    if kind == "memory":
        return items[len(items) * rank // ranks : len(items) * (rank + 1) // ranks]
    return _Stride(items, rank, ranks)


class _Stride:
    def __init__(self, items: Iterable[Any], start: int, step: int) -> None:
        self._items, self._start, self._step = items, start, step

    def __iter__(self) -> Iterator[Any]:
        return islice(self._items, self._start, None, self._step)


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
        return readers.TaggedDocument(_copy(text.words), _copy(text.tags))
    return text

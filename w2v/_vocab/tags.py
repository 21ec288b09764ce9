"""Document tags: counting them, and finding their rows.

A tag is stored as a code: itself if it is a non-negative integer, and otherwise ~i for the i-th
such name. A million numbered documents therefore need no dictionary. The ids in a table's column
are names even if they are integers, since they may be large or far apart.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_DENSE_TAGS = 1 << 28  # Integer tags below this are noted at a byte each, the rest in a set.


class TaggedDocument(NamedTuple):
    """A document for Doc2Vec: a list of `words`, and a list of `tags` (strings or integers)."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


TaggedDocument.__module__ = "w2v.corpus.readers"  # Pickles name it there.


class TagRows(NamedTuple):
    """Where tags are: an integer below `int_limit` is its own row, and others are in `names`."""

    names: dict[Hashable, int]
    int_limit: int

    def rows(self, codes: NDArray[np.int64], named: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the row of each code. `named` is `rows_of_names` of the codes' names."""
        rows = codes.copy()
        if len(named):
            is_name = codes < 0
            rows[is_name] = named[~codes[is_name]]
        beyond = codes >= self.int_limit
        if beyond.any():
            rows[beyond] = self.rows_of_names(codes[beyond].tolist())
        return rows

    def rows_of_names(self, names: Iterable[Hashable]) -> NDArray[np.int64]:
        """Look each of these tags up in `names`, unless it is its own row."""
        row_of, limit = self.names, self.int_limit
        rows = (name if is_own_row(name, limit) else row_of[name] for name in names)
        try:
            return np.fromiter(rows, np.int64)
        except KeyError as error:
            raise ValueError(
                f"The tag {error.args[0]!r:.60} has no vector to train. Add the new documents "
                "with build_vocab(documents, update=True) first, or use infer_vectors."
            ) from None


def is_own_row(tag: Hashable, int_limit: float) -> bool:
    """Tell whether a tag is one of the first `int_limit` rows."""
    return type(tag) is int and 0 <= tag < int_limit


def no_counts() -> NDArray[np.int64]:
    """Return an empty array of counts."""
    return np.zeros(0, np.int64)


@dataclass
class TagSummary:
    """The tags that a vocabulary pass met."""

    max_int: int = -1
    distinct_ints: int = 0
    tags_per_text: tuple[int, int] = (0, 0)
    """The fewest and the most tags that one text has."""
    names: list[Hashable] = field(default_factory=list)
    """The tags that are not non-negative integers, in first-seen order."""
    doc_counts: NDArray[np.int64] = field(default_factory=no_counts)
    word_counts: NDArray[np.int64] = field(default_factory=no_counts)

    @classmethod
    def of_lines(cls, count: int) -> "TagSummary":
        """Summarise `count` texts that are tagged with their line numbers."""
        return cls(count - 1, count, (1, 1) if count else (0, 0))

    @classmethod
    def joined(cls, parts: list["TagSummary"]) -> "TagSummary":
        """Summarise the tags of several parts of a corpus."""
        documents: Counter[Hashable] = Counter()
        words: Counter[Hashable] = Counter()
        for part in parts:
            documents.update(dict(zip(part.names, part.doc_counts.tolist(), strict=True)))
            words.update(dict(zip(part.names, part.word_counts.tolist(), strict=True)))
        max_int = max(part.max_int for part in parts)
        extremes = [n for part in parts if any(part.tags_per_text) for n in part.tags_per_text]
        distinct = min(max_int + 1, sum(part.distinct_ints for part in parts))
        per_text = min(extremes, default=0), max(extremes, default=0)
        counts = (np.array(list(column.values()), np.int64) for column in (documents, words))
        return cls(max_int, distinct, per_text, list(documents), *counts)


class TagCounter:
    """Builds a `TagSummary` a batch of texts at a time."""

    def __init__(self) -> None:
        self._max_int = -1
        self._extremes: set[int] = set()
        self._dense = np.zeros(0, np.bool_)
        self._sparse: set[int] = set()
        self._doc_counts, self._word_counts = no_counts(), no_counts()

    def add(self, codes: NDArray, tag_offsets: NDArray, text_lengths: NDArray) -> None:
        """Count the tags of some texts."""
        per_text = np.diff(tag_offsets)
        self._extremes |= {int(per_text.min()), int(per_text.max())}
        is_name = codes < 0
        integers, names = codes[~is_name], ~codes[is_name]
        self._max_int = int(integers.max(initial=self._max_int))
        small = integers[integers < _DENSE_TAGS]
        self._dense = _with_room(self._dense, small)
        self._dense[small] = True
        self._sparse.update(integers[integers >= _DENSE_TAGS].tolist())
        self._doc_counts = _with_room(self._doc_counts, names)
        self._word_counts = _with_room(self._word_counts, names)
        np.add.at(self._doc_counts, names, 1)
        np.add.at(self._word_counts, names, np.repeat(text_lengths, per_text)[is_name])

    def summary(self, names: list[Hashable]) -> TagSummary:
        """Return what was counted, given the names that the codes stand for."""
        distinct = int(np.count_nonzero(self._dense)) + len(self._sparse)
        per_text = min(self._extremes, default=0), max(self._extremes, default=0)
        counts = (column[: len(names)].copy() for column in (self._doc_counts, self._word_counts))
        return TagSummary(self._max_int, distinct, per_text, names, *counts)


def _with_room(array: NDArray, indices: NDArray) -> NDArray:
    needed = int(indices.max(initial=-1)) + 1
    if needed <= len(array):
        return array
    larger = np.zeros(2 * needed, array.dtype)
    larger[: len(array)] = array
    return larger

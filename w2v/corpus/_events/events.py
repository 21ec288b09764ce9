"""A log of events or a file of baskets, as a text of items for each user, session or basket."""

import copy
import sys
from collections.abc import Generator, Hashable, Iterator
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from functools import cached_property
from itertools import chain, pairwise
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow
from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import File, name_of
from w2v._io.tables import Table, listed, position_of
from w2v._system.checks import whole_number
from w2v._system.messages import Message
from w2v._vocab.tags import TaggedDocument
from w2v.corpus import _blocks as blocks
from w2v.corpus._events.grouping import Groups, group
from w2v.corpus._shuffle import shuffle_rows
from w2v.corpus._source import IterableSource, Reader, Source, Text
from w2v.corpus._tables.rows import RowBatch, RowSource


@dataclass(eq=False, repr=False)
class Events(Reader):
    """A text of items for each value of `by` in a log. It needs the extra `tables`.

    The log is read and grouped on first use, and then kept. Texts come in order of `by`, which is
    also their tag for `Doc2Vec`. Items keep their type, so those of a CSV file are strings. An
    event with a missing value is left out, and one warning counts them.

    Args:
        source: A table with a row for each event, in any order, as for `TextColumn`.
        by: The column, or a list of columns, that says whose event it is. Any column may be
            given by its position from 0.
        item: The column whose values get vectors.
        order: The column of numbers or times that orders a text. Ties keep the log's order.
            Without it a text is a basket, which each epoch shuffles anew.
        gap: Start a new text after a longer pause than this: a number in the unit of `order` or,
            for times, seconds or a `timedelta`.
        delimiter: As for `TextColumn`.
        header: As for `TextColumn`.
        encoding: As for `TextColumn`.
        errors: As for `TextColumn`.

    Raises:
        ImportError: pyarrow is not installed.
        ValueError: There is a `gap` but no `order` or, on reading, a column is missing, a file is
            malformed, or `order` holds neither numbers nor dates.

    Examples:
        >>> import io
        >>> log = io.StringIO("user,item,day\\nann,tea,2\\nbob,jam,1\\nann,pot,1\\nann,cup,9")
        >>> events = Events(log, by="user", item="item", order="day", gap=5)
        >>> list(events), events.owners()
        ([['pot', 'tea'], ['cup'], ['jam']], ['ann', 'ann', 'bob'])
        >>> list(events.without_last())
        [['pot']]
    """

    source: Any
    _: KW_ONLY
    by: Hashable | list[Hashable]
    item: Hashable
    order: Hashable = None
    gap: float | timedelta | None = None
    delimiter: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        if self.by is None or not listed(self.by):
            raise ValueError(Message("must name at least one column.", setting="by"))
        if self.gap is not None:
            _check_gap(self.gap, self.order)
        self._table = Table(self.source, self.delimiter, self.encoding, self.errors, self.header)
        self._passes = 0

    @cached_property
    def _groups(self) -> Groups:
        return group(self._table, listed(self.by), self.item, self.order, self.gap)

    def __len__(self) -> int:
        return len(self._groups.offsets) - 1

    def histories(self) -> list[list[Any]]:
        """Return the texts. Unlike iterating, this always leaves baskets in the log's order."""
        return cast(list, list(self._source(False).counted_texts()))

    def owners(self) -> list[Any]:
        """Return each text's value of `by`, or a tuple of them if `by` has several columns."""
        columns = [column.to_pylist() for column in self._groups.owners]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    def without_last(self, count: int = 1) -> "Events":
        """Hold out the end of each text: train on the result, and test on `histories`.

        Args:
            count: How many items to leave out. A text that has no more is left out whole.

        Returns:
            The shortened texts. The log is not read again.

        Raises:
            ValueError: `count` is negative.
        """
        return self._with(self._groups.without_last(whole_number("count", count, 0)))

    def before(self, time: Any) -> "Events":
        """Keep only the events that are earlier than `time`.

        Args:
            time: A number if `order` holds numbers. If it holds dates, a `datetime` or a string
                such as "2024-12-31", which unless it names a time zone is in the column's.

        Returns:
            The shortened texts, less those that begin later. The log is not read again.

        Raises:
            ValueError: There is no `order`, or `time` is not of its kind.
        """
        if self.order is None or (times := self._groups.times) is None:
            raise ValueError(Message("A split at a time needs the events' times.", "Name {order}."))
        return self._with(self._groups.keeping(times.are_before(time, self.order)))

    def _with(self, groups: Groups) -> "Events":
        shorter = copy.copy(self)
        shorter._groups = groups
        return shorter

    def _source(self, tagged: bool) -> Source:
        return EventSource(self, tagged)


def _check_gap(gap: Any, order: Hashable) -> None:
    is_amount = isinstance(gap, Real | timedelta | np.timedelta64)
    if not is_amount:
        raise TypeError(Message(f"must be a number or a timedelta, not {gap!r}.", setting="gap"))
    if not (gap >= gap * 0 or gap == np.inf):  # `gap * 0` is zero in the gap's type, or NaN.
        raise ValueError(Message(f"must be at least 0, not {gap!r}.", setting="gap"))
    if order is None:
        raise ValueError(Message("needs the events' times.", "Name {order}.", setting="gap"))


def numbered_items(events: Events) -> tuple[NDArray[np.int32], NDArray[np.int64], list[Hashable]]:
    """Return a number for each event's item, the texts' offsets, and the items by number."""
    groups = events._groups
    return groups.items, groups.offsets, groups.catalogue.to_pylist()


class EventSource(RowSource):
    """The texts of a log, which is grouped on first use."""

    def __init__(self, events: Events, tagged: bool) -> None:
        super().__init__(tagged)
        self._events, self.shuffled = events, events.order is None

    @cached_property
    def positions(self) -> range:
        """The positions of the grouped events at which this source's texts may begin."""
        return range(len(self._events._groups.items))

    def _spans(self) -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64], list[tuple]]]:
        """Yield the items, the offsets and the tags of some texts at a time."""
        items, _, offsets, owners, _ = self._events._groups
        marks = [*self.positions[:: 2 * blocks.BLOCK_TOKENS], self.positions.stop]
        for first, last in pairwise(np.unique(offsets.searchsorted(marks)).tolist()):
            edges = offsets[first : last + 1]
            columns = [column[first:last].to_pylist() for column in owners if self.tagged]
            yield items[edges[0] : edges[-1]], edges - edges[0], list(zip(*columns, strict=True))

    def batches(self) -> Generator[RowBatch, None, None]:
        groups = self._events._groups
        for items, edges, tags in self._spans():
            cells = arrow().LargeListArray.from_arrays(edges, groups.catalogue.take(items))
            tag_offsets = np.arange(len(edges), dtype=np.int64) * len(groups.owners)
            yield RowBatch(cells, list(chain(*tags)), tag_offsets)

    def texts(self) -> Iterator[Text]:
        """Yield baskets in the log's order on the first pass, and shuffled on each later one."""
        events = self._events
        events._passes += 1
        return self._texts(events._passes - 1 if self.shuffled else 0)

    def counted_texts(self) -> Iterator[Text]:
        return self._texts(shuffling=0)

    def _texts(self, shuffling: int) -> Iterator[Text]:
        """Yield the texts, in the log's order if `shuffling` is 0, and else shuffled by it."""
        # Texts share one object for each item, which saves both time and memory.
        keys = np.array(self._events._groups.catalogue.to_pylist(), object)
        for number, (items, edges, tags) in enumerate(self._spans()):
            if shuffling:
                items = items.copy()
                shuffle_rows(items, edges, (shuffling << 44) + (number << 24))
            flat = keys.take(items)
            texts = (flat[start:stop].tolist() for start, stop in pairwise(edges.tolist()))
            yield from map(TaggedDocument, texts, map(list, tags)) if self.tagged else texts


class Baskets(Reader):
    """Files with a basket on each line, whose items are separated by a delimiter.

    They are read on first use and then kept, as `Events` are.
    """

    tags = None
    _input = "files"

    def __init__(self, files: list[File], delimiter: str, header: bool | None, **decoding: str):
        self.files, self.delimiter, self.header, self.decoding = files, delimiter, header, decoding

    def histories(self) -> list[list[str]]:
        """Return the baskets, with their items in the files' order."""
        return self._baskets

    @cached_property
    def _baskets(self) -> list[list[str]]:
        found = []
        for file in self.files:
            name, chunks = name_of(file), utf8_chunks(file, **self.decoding)
            text = Delimited(chunks, name, self.delimiter, bool(self.header))
            if self.header is None and text.looks_like_table():
                position_of(name, None, text.sample[0])  # This raises an error naming columns.
            found += [[sys.intern(item) for item in row if item] for _, row in text.rows()]
        return found

    def _source(self, tagged: bool) -> Source:
        def documents() -> Iterator[TaggedDocument]:
            return (TaggedDocument(items, [n]) for n, items in enumerate(self.histories()))

        return _BasketSource(documents if tagged else self.histories, tagged)


class _BasketSource(IterableSource):
    shuffled = numbered = True

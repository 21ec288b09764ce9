"""Blocks: the corpus as ids, in the pieces in which it was read, and the jobs cut from them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.spill import ArrayStore
from w2v._vocab._word_table import translate
from w2v.corpus._job import Job
from w2v.corpus._text.files import TextRules

BLOCK_TOKENS = 1 << 16
_position = attrgetter("position")


@dataclass(slots=True)
class Block:
    """A run of tokens. Its arrays may be on disk, so slice them before use.

    A text of a file may run on over many blocks. A text with tags of its own never does.
    """

    ids: Any
    """Each token's id in word table number `table`, or -1. Each reading thread may have a table."""
    starts: Any
    """Where texts begin, counted from the block's first token."""
    tags: Any = None
    tag_offsets: Any = None
    table: int = 0
    size: int = 0

    # A long line is cut into texts. If it began in an earlier block, the cuts depend on its length
    # so far, which is not known until the blocks are put in order. These fields allow for that.
    opens_line: bool = True
    head: int = 0
    """The tokens before the first line end, whose texts are in `head_starts`."""
    tail: int | None = 0
    """The tokens after the last line end; None if there is no line end."""
    counted: int = 0
    """How many texts those in `starts` add to gensim's `corpus_count`."""

    # `BlockSequence.append` sets these.
    head_starts: range = range(0)
    position: int = 0
    first_text: int = 0

    def __post_init__(self) -> None:
        self.size, self.counted = len(self.ids), len(self.starts)

    def text_starts(self) -> NDArray:
        """Return where every text that begins in this block does so."""
        head = self.head_starts
        if not head:
            return self.starts[:]
        head_starts = np.arange(head.start, head.stop, head.step, dtype=np.int64)
        return np.concatenate([head_starts, self.starts[:]])

    def move_to(self, store: ArrayStore | None) -> None:
        """Hand the arrays to a store, or with None drop all that counting does not need."""
        for name in ("ids", "starts", "tags", "tag_offsets"):
            if (array := getattr(self, name)) is not None:
                setattr(self, name, store.keep(_narrowed(array)) if store else range(len(array)))


def _narrowed(array: NDArray) -> NDArray:
    """Return 32-bit values if they fit, since the offsets of short texts rival the ids in size."""
    narrow = array.astype(np.int32, copy=False)
    return narrow if narrow is array or np.array_equal(narrow, array) else array


def block_of_lines(
    ids: NDArray[np.int32], line_ends: NDArray, opens_line: bool, ends_line: bool, rules: TextRules
) -> Block:
    """Find the texts in a chunk, given the count of its tokens before each line end."""
    ends = line_ends.astype(np.int64)
    if rules.keep_blank:
        starts = ends[:-1] if ends_line else ends
        return Block(ids, np.concatenate([[0], starts]) if opens_line else starts)
    if rules.ignore_lines or not len(ends):
        opens_line = opens_line and not rules.ignore_lines
        return Block(ids, ends[:0].copy(), opens_line=opens_line, head=len(ids), tail=None)
    lengths = np.diff(ends, append=len(ids))
    starts = ends[lengths > 0]
    counted = len(starts)
    if lengths.max() > min(rules.cut_at, rules.count_at):
        lengths = lengths[lengths > 0]
        counted += int(((lengths - 1) // rules.count_at).sum())
        starts = _cut(starts, lengths, rules.cut_at)
    block = Block(
        ids, starts, opens_line=opens_line, head=int(ends[0]), tail=len(ids) - int(ends[-1])
    )
    block.counted = counted
    return block


def _cut(starts: NDArray, lengths: NDArray, longest: int) -> NDArray:
    pieces = (lengths - 1) // longest + 1
    index_in_line = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    return np.repeat(starts, pieces) + index_in_line * longest


class BlockSequence:
    """Takes blocks in corpus order, and counts the tokens and texts that come before each."""

    def __init__(self, rules: TextRules | None = None) -> None:
        self.total_words = 0
        self.text_count = 0
        self._rules = rules or TextRules()
        self._texts = 0
        self._line_so_far = 0

    def append(self, block: Block) -> Block:
        """Fill in the next block's position, and return the block."""
        so_far = 0 if block.opens_line else self._line_so_far
        cut_at, count_at = self._rules.cut_at, self._rules.count_at
        block.head_starts = range(-so_far % cut_at, block.head, min(cut_at, block.head + 1))
        block.position, block.first_text = self.total_words, self._texts
        self.total_words += block.size
        self._texts += len(block.head_starts) + len(block.starts)
        self.text_count += len(range(-so_far % count_at, block.head, count_at)) + block.counted
        self._line_so_far = so_far + block.head if block.tail is None else block.tail
        return block


def cut_job(
    blocks: Sequence[Block],
    start: int,
    stop: int,
    margin: int,
    rows: Sequence[NDArray[np.int32]] | None = None,
    tag_rows: Callable[[NDArray[np.int64]], NDArray[np.int64]] | None = None,
) -> Job:
    """Cut out the job for tokens `start` to `stop`, of which there must be at least one.

    `rows[block.table]` translates ids, and `tag_rows` tag codes; without them both are copied.
    """
    low, high = max(start - margin, 0), min(stop + margin, blocks[-1].position + blocks[-1].size)
    first = bisect_right(blocks, low, key=_position) - 1
    ids, offsets, tags, tag_counts = [], [np.zeros(1, np.int64)], [], []
    first_text = 0
    for index in range(first, bisect_left(blocks, high, first, key=_position)):
        block = blocks[index]
        begin, end = low - block.position, high - block.position
        part = block.ids[max(begin, 0) : end]
        ids.append(part if rows is None else translate(part, rows[block.table]))
        starts = block.text_starts()
        after, before = bisect_right(starts, begin), bisect_left(starts, end)
        offsets.append(starts[after:before].astype(np.int64) - begin)
        if index == first:
            first_text = block.first_text + after - 1
        if block.tags is not None:
            edges = block.tag_offsets[max(after - 1, 0) : before + 1]
            tags.append(block.tags[int(edges[0]) : int(edges[-1])])
            tag_counts.append(edges[1:] - edges[:-1])
    offsets.append(np.array([high - low], np.int64))
    is_own = len(ids) == 1 and ids[0].base is None  # A view of a block must be copied.
    joined = ids[0] if is_own else np.concatenate(ids)
    job = Job(joined, np.concatenate(offsets), start - low, stop - low, low, first_text)
    if not tags:
        return job
    codes = np.concatenate(tags, dtype=np.int64)
    tag_offsets = np.concatenate([offsets[0], *tag_counts]).cumsum(dtype=np.int64)
    return job._replace(tags=tag_rows(codes) if tag_rows else codes, tag_offsets=tag_offsets)

"""A model as training sees it: arrays, tables and an architecture."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._training.architecture import Architecture
from w2v._training.weights import Weights
from w2v._vocab._ngrams import share_changes
from w2v._vocab.tables import VocabTables

# The names of the matrices.
WORDS, DOCUMENTS, NODES, TARGETS = "words", "documents", "nodes", "targets"
SUBWORDS = "subwords"  # reaches a worker through the words

_REUSE = 5  # tiles that each negative serves
_SPACING = 11  # tiles between them: far enough for the windows to have no word in common
_LANES = 10  # documents that are trained side by side, and share their negatives
# Inputs that share their outputs all move them at once, which overshoots if the rate is high.
_MOST_JOINT_RATE = 0.25
# In a tiny vocabulary a negative is often a true neighbour, and sharing it multiplies the harm.
_WORDS_PER_SHARING_INPUT = 25
# Lanes save cache misses, of which a small vocabulary has few, and they make its rows noisier.
_WORDS_PER_SHARING_PAIR = 250
# A draw adds noise to its row with the square of its gradient, and more for each input that shares
# it. These bound the noise in a tile and in all, and bind where common words are seldom drawn.
_MOST_TILE_NOISE, _MOST_DRAW_NOISE = 0.8, 2.2
# How far to its optimum one pair takes an input, for each unit of the learning rate.
_WAY_PER_PAIR = 0.25
# Steps shrink as the input nears it. To assume more would cancel what like words learn together.
_MOST_WAY = 0.25


class RowPlan(NamedTuple):
    """What a worker needs to count and merge the rows of one matrix. `merging.py` makes it."""

    local: range
    """The rows that the worker keeps a copy of."""
    counted: range
    uses: NDArray[np.uint32]
    """The counts of all workers that train one replica of the matrix."""
    least_uses: float
    """The uses by all workers at which a local row is merged."""
    is_output: bool
    pairs: float
    """How many pairs of an input and an output one use of a row is part of."""
    share: float
    """How much of an input one row is, on average."""
    uncounted: NDArray[np.float32] | None
    """Each row's uses for each trained word that do not depend on the text."""
    first_watched: int
    """The first of the busiest rows, which would be the first to oscillate."""


@dataclass
class Parameters:
    """Everything that a worker is made from."""

    architecture: Architecture
    vocab: VocabTables
    weights: dict[str, Weights]
    locks: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    padding: int = 0
    """The row of the null word, for concatenation."""
    tag_rates: NDArray[np.float64] | None = None
    """How often each tag that many documents share is trained, for each raw token."""
    bags: tuple[NDArray[np.int64], NDArray[np.int32]] | None = None
    """With SUBWORDS, (offsets, rows): word i has its `rows[offsets[i]:offsets[i + 1]]`."""

    @property
    def subword_rates(self) -> NDArray[np.float64]:
        """How often each row of SUBWORDS is trained, for each raw token."""
        assert self.bags is not None
        offsets, rows = self.bags
        uses = self.vocab.word_rates.repeat(np.diff(offsets))
        return np.asarray(np.bincount(rows, uses, len(self.weights[SUBWORDS])), np.float64)

    @cached_property
    def shares(self) -> NDArray[np.float32]:
        """The factors by which each word's change is given to its own row and to its bag.

        The words of a window all correct the error of a row that they have in common, such as a
        prefix of every key. That row would swing about, and drown the rows that tell them apart.
        """
        assert self.bags is not None
        at_a_time = 2 * self.architecture.neighbours  # about the widest window
        kept = max(self.vocab.word_rates.sum(), 1e-30)
        return share_changes(*self.bags, self.subword_rates * (at_a_time / kept))

    @property
    def trained(self) -> list[str]:
        """The matrices that training changes."""
        return [name for name in self.weights if name != WORDS or self.architecture.window]

    @property
    def outputs(self) -> float:
        """How many output rows an input meets in one prediction, on average."""
        negative = self.architecture.negative
        return max(1.0, (negative and negative + 1) + self.vocab.mean_depth)

    @property
    def operations_per_word(self) -> float:
        """Floating-point operations for each trained word: a dot product and two updates a pair."""
        width = max(weights.shape[1] for weights in self.weights.values())
        architecture = self.architecture
        mixing = 0 if architecture.combine == _inner.Combine.EACH else architecture.neighbours
        return 6 * width * architecture.inputs * self.outputs + 2 * mixing * self.size

    @property
    def size(self) -> int:
        """The length of a word's vector."""
        return self.weights[WORDS].shape[1]

    def group(self, rate: float) -> int:
        """How many inputs may share their outputs at this learning rate."""
        if self.architecture.negative and not self.architecture.shared_negatives:
            return 1
        most = min(_inner.MOST_SHARING_INPUTS, _MOST_JOINT_RATE / max(rate, 1e-9))
        if self.architecture.negative:
            most = min(most, len(self.vocab.keep) / _WORDS_PER_SHARING_INPUT)
            most = min(most, _MOST_TILE_NOISE / self.vocab.push(self.architecture.negative) ** 2)
        return max(1, int(most))

    def sharing(self, rate: float) -> tuple[int, int]:
        """How many lanes share a negative at once, and how many tiles of one lane do in turn.

        A document that met each negative several times would learn the noise, so documents share
        only with other documents. Plain text needs no lanes, and is faster without them.
        """
        architecture = self.architecture
        if not (architecture.negative and architecture.shared_negatives):
            return 1, 1
        pairs = len(self.vocab.keep) / _WORDS_PER_SHARING_PAIR
        pairs = min(pairs, _MOST_DRAW_NOISE / self.vocab.push(architecture.negative) ** 2)
        tiles = max(1, int(pairs / min(architecture.inputs, self.group(rate))))
        if DOCUMENTS not in self.weights:
            return 1, min(_REUSE, tiles)
        most = _LANES if architecture.inputs == 1 else _REUSE
        return min(most, tiles, self.group(rate)), 1

    def views(
        self,
        plans: Mapping[str, RowPlan] | None = None,
        instead: Mapping[str, Weights] | None = None,
        inferring: bool = False,
    ) -> dict[str, _inner.Rows]:
        """Return the matrices, or some `instead` of them, as one worker sees them."""
        weights, views = {**self.weights, **(instead or {})}, dict[str, _inner.Rows]()
        for name in sorted(weights, key=WORDS.__eq__):
            plan, frozen = (plans or {}).get(name), inferring and name != DOCUMENTS
            bags = None
            if name == WORDS and self.bags:
                bags = *self.bags, self.shares, views[SUBWORDS]
            views[name] = _inner.Rows(weights[name], self.locks.get(name), plan, frozen, bags)
        return views

    def worker(
        self,
        rate: float,
        views: Mapping[str, _inner.Rows],
        *,
        exact_loss: bool = False,
        inferring: bool = False,
    ) -> _inner.Worker:
        """Make a worker for rates up to `rate`. One that is inferring shares no negatives."""
        architecture = self.architecture
        lanes, reuse = (1, 1) if inferring else self.sharing(rate)
        way = _WAY_PER_PAIR * architecture.inputs * self.outputs
        return _inner.Worker(
            self.vocab.native,
            views[WORDS],
            views.get(DOCUMENTS),
            views.get(NODES),
            views.get(TARGETS),
            combine=architecture.combine,
            window=architecture.window,
            shrink_windows=architecture.shrink_windows,
            negative=architecture.negative,
            group=self.group(rate),
            lanes=lanes,
            reuse=reuse,
            spacing=_SPACING,
            way=min(way, _MOST_WAY / max(rate, 1e-9)),
            exact_loss=exact_loss,
            tag_slots=architecture.tag_slots,
            padding=self.padding,
        )

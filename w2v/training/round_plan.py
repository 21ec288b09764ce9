"""How long a synchronous round is, and which rows merge after it.

Copies of a row all move towards the same optimum, so the sum of their changes overshoots once they
have gone far, and their mean undertrains. So changes are summed, and a row merges as soon as the
work pending on it, over all shards, reaches a limit. That work is counted from the words that the
shards are about to train: in a chapter or a burst, the rates of the whole corpus say nothing.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v.training.config import Schedule
from w2v.training.network import DOCUMENTS, NODES, SUBWORDS, TARGETS, WORDS, Network

# Uses of a row that the other shards may have pending, at the default window, negatives and rate.
_BUDGETS = {WORDS: 16, SUBWORDS: 32, DOCUMENTS: 16, NODES: 32, TARGETS: 64}
# A word moves its own output row this many times as far as it moves a negative's.
_TRUE_TARGET = 3
# Copies that have all reached the optimum may together go this far past it: under 2, it dies out.
_MOST_OVERSHOOT = 1.8
_DUE = 2 / 3  # of its budget, so that a row seldom passes the whole before the round ends
# Uses in a whole run after which a row can spare training, and so be averaged.
_ENOUGH_USES = {
    WORDS: 120_000,
    SUBWORDS: 240_000,
    DOCUMENTS: 300_000,
    NODES: 60_000,
    TARGETS: 600_000,
}
# So can, however short the run, one with this share of all uses and this many times a busy row's.
_OUTSTANDING_SHARE, _OUTSTANDING = 0.01, 2
# Any lag slows the first steps, in which rows learn from each other, and a short run never makes
# that up. They are this share of enough uses.
_FIRST_STEPS = 0.02
_SAMPLES_PER_MERGE = 4  # of a row's uses that are counted, where it is not all
_MOST_OTHERS = 3  # beyond which nearly all of a row's training is done elsewhere anyway
_SHORTEST_ROUND = 128  # words, over all shards
_LONGEST_ROUND = 1 << 24  # so that counts fit 32 bits
_LONGEST_STRIDE = 16
_MOST_STRAIN = 2  # above which a round is counted again, shorter
_WORDS_PER_FULL_MERGE = 64  # for each row and shard, at which it costs little
_FULL_MERGES_PER_RUN = 5

Uses = dict[str, NDArray[np.int32]]
"""For WORDS and DOCUMENTS, a line of (word or tag, shard, count) for each that a round trains."""
Due = dict[str, tuple[NDArray[np.int64], NDArray[np.float32]]]
"""For each matrix, the rows to merge and the weights of their summed changes."""


class _Lag(NamedTuple):
    """How far shards may drift apart."""

    round_share: float
    """The share of its row's budget that the average use may find spent within its round."""
    rounds: int
    """The fewest rounds over which a row's uses in the run are spread."""
    merges: int
    """The fewest merges of a busy row in a run."""


# Two copies overshoot by a factor of two at worst, which does not grow.
_TWO_SHARDS, _MORE_SHARDS = _Lag(1.0, 250, 600), _Lag(0.3, 2000, 1800)


class Round(NamedTuple):
    """The verdict on a proposed round."""

    due: Due | None
    """What to merge after it, or None if it is too long to train."""
    next_length: int


@dataclass(frozen=True)
class Traffic:
    """How training uses the rows of one matrix. Rates are for each trained word."""

    heft: float
    """The gradient terms in a use, as a multiple of their number at the default settings."""
    counted: NDArray[np.float64]
    """Each row's rate of the uses that will be counted, as the whole corpus has it."""
    steady: NDArray[np.float64] | float = 0.0
    """Its rate of the uses that do not depend on the text, and so need no counting."""
    per_count: float = 1.0
    bags: tuple[NDArray[np.int64], NDArray[np.int32]] | None = None
    """The (offsets, rows) of each word, unless a word has just the row of its own number."""

    @cached_property
    def rates(self) -> NDArray[np.float64]:
        """Both together."""
        return self.counted + self.steady


def traffic_of(network: Network, name: str, alpha: float) -> Traffic:
    """Describe the use of a matrix, for learning rates up to `alpha`."""
    architecture, vocab = network.architecture, network.vocab
    kept = max(vocab.word_rates.sum(), 1e-12)
    shares = vocab.word_rates / kept
    input_heft = max(1, architecture.neighbours) * network.outputs / 36
    if name == DOCUMENTS:
        heft = network.outputs / 36 if architecture.inputs > 1 else input_heft
        even = np.full(len(network.weights[name]), 1 / len(network.weights[name]))
        return Traffic(heft, even if network.tag_rates is None else even.clip(network.tag_rates))
    if name == SUBWORDS:
        return Traffic(input_heft, network.subword_rates / kept, bags=network.bags)
    if name == WORDS:
        padding = np.zeros_like(shares)
        if architecture.combine == _inner.Combine.CONCATENATE:
            texts = 1 / max(1, kept * architecture.text_length)
            padding[network.padding] = min(1, texts * (architecture.window + 1) / 2)
        return Traffic(input_heft, shares, padding)
    group = min(architecture.inputs, network.group(alpha))
    tiles = architecture.inputs / group
    heft = max(1.0, (group if architecture.inputs > 1 else architecture.neighbours) / 6)
    if name == NODES:
        assert vocab.paths is not None
        paths = vocab.paths[0], (vocab.paths[1] // 2).astype(np.int32)
        return Traffic(heft, tiles * vocab.node_rates / kept, per_count=tiles, bags=paths)
    assert name == TARGETS and vocab.noise is not None
    draws = tiles * architecture.negative * vocab.noise / vocab.noise.sum()
    return Traffic(heft, tiles * _TRUE_TARGET * shares, draws, tiles * _TRUE_TARGET)


def _busy(uses: NDArray[np.float64]) -> float:
    """The fewest uses among the busiest rows that together take a quarter of them all."""
    ordered = np.sort(uses)
    return float(ordered[np.searchsorted(ordered.cumsum(), 0.75 * uses.sum())])


def tallies(network: Network, names: list[str]) -> dict[str, _inner.Tally]:
    """Counters of what decides the use of the named matrices: words, and tags if need be."""
    sizes = {WORDS: len(network.vocab.keep)}
    if DOCUMENTS in names:
        sizes[DOCUMENTS] = len(network.weights[DOCUMENTS])
    return {name: _inner.Tally(size, of_tags=name == DOCUMENTS) for name, size in sizes.items()}


class Pace(NamedTuple):
    """What holds for all rounds. Lengths are in the trained words of one shard."""

    longest: int
    """The longest round."""
    cycle: int
    """The least between two full merges."""
    stride: int
    """It is enough to count one word in so many."""


class Planner:
    """Keeps the accounts of all shards for the named matrices.

    Its plans follow from the uses that it has been shown since the last full merge, and from
    nothing else, so a run that resumes there is planned as the unbroken one was.
    """

    def __init__(
        self, network: Network, schedule: Schedule, names: list[str], shards: int, epoch_words: int
    ) -> None:
        architecture = network.architecture
        self._shards, self._others, self._clock = shards, max(1, shards - 1), 0
        self._run_words = network.vocab.word_rates.sum() * epoch_words * schedule.epochs
        self._lag = _TWO_SHARDS if shards == 2 else _MORE_SHARDS
        # A mixture moves its rows more gently than separate inputs do.
        slack = 3 if architecture.mixes and not architecture.hs else 2 if shards == 2 else 1
        self._pressure = max(schedule.alpha, 1e-6) / 0.025 / slack
        self._shortest = -(-_SHORTEST_ROUND // shards)
        self._tallies = tallies(network, names)
        self._tolerances: dict[str, NDArray[np.float32]] = {}
        self._ledgers: dict[str, _inner.Ledger] = {}
        self._watched: dict[str, tuple[NDArray[np.int64], NDArray[np.int64]]] = {}
        longest, stride = _LONGEST_ROUND, _LONGEST_STRIDE
        for name in dict.fromkeys([WORDS, *names]):
            traffic = traffic_of(network, name, schedule.alpha)
            tolerances, limits = self.allowances(name, traffic)
            if name in self._tallies:
                self._tolerances[name] = tolerances.astype(np.float32)
            if name in names:
                self._open_ledger(name, traffic, limits, len(network.weights[name]))
            if name in names and name != DOCUMENTS:
                # The strain of a round of one word, if the corpus were shuffled.
                strain = self._others * (traffic.rates**2 / tolerances).sum()
                longest = min(longest, traffic.rates.sum() / max(strain, 1e-30))
                stride = min(stride, limits.min() / (traffic.per_count * _SAMPLES_PER_MERGE))
        in_time = self._run_words / (shards * _FULL_MERGES_PER_RUN)
        cycle = min(_WORDS_PER_FULL_MERGE * len(network.vocab.keep), in_time)
        self.pace = Pace(max(self._shortest, int(longest)), int(cycle), max(1, int(stride)))

    def _budget(self, name: str, traffic: Traffic) -> float:
        """The uses of a row, over all shards, whose changes may simply be summed."""
        return _BUDGETS[name] / (traffic.heft * self._pressure) * self._shards / self._others

    def allowances(self, name: str, traffic: Traffic) -> tuple[NDArray, NDArray]:
        """Each row's uses by other shards within a round, and by all shards between merges."""
        uses, budget = traffic.rates * self._run_words, self._budget(name, traffic)
        busy = _busy(uses)
        outstanding = max(_OUTSTANDING_SHARE * uses.sum(), _OUTSTANDING * busy, 1)
        spare = (uses / min(_ENOUGH_USES[name], outstanding)).clip(1)
        stable = self._lag.round_share * spare * budget * self._others / self._shards
        tolerances = np.minimum(stable, (uses / self._lag.rounds).clip(1))
        # Rare rows may lag as much as the busy ones from which they learn.
        later = uses.clip(busy) - _FIRST_STEPS * _ENOUGH_USES[name]
        one_word = traffic.per_count + np.sum(traffic.steady)
        timely = (later / self._lag.merges).clip(one_word)
        return tolerances, np.minimum(_DUE * budget, timely)

    def _open_ledger(self, name: str, traffic: Traffic, limits: NDArray, size: int) -> None:
        work = _MOST_OVERSHOOT / self._budget(name, traffic)  # of one use
        # A user's matrix may have rows beyond the vocabulary, which are never trained.
        steady = np.pad(np.broadcast_to(traffic.steady, limits.shape), (0, size - len(limits)))
        limits = np.pad(limits, (0, size - len(limits)), "edge")
        self._ledgers[name] = _inner.Ledger(
            limits * work,
            steady * work,
            self._shards,
            traffic.per_count * work,
            _MOST_OVERSHOOT,
            traffic.bags,
        )
        # rows[:ends[k]] are looked at every 2**k words: twice or more before they can fall due.
        rows = np.flatnonzero(steady).astype(np.int64)
        tiers = np.log2((limits[rows] / steady[rows] / 2).clip(1, 2.0**62)).astype(np.uint8)
        ends = np.bincount(tiers, minlength=64).cumsum()
        self._watched[name] = rows[np.argsort(tiers, kind="stable")], ends

    def plan(self, length: int, shards: list[Uses]) -> Round:
        """Judge a round of `length` words a shard by its uses, and enter them if it may run."""
        uses = {name: np.concatenate([own[name] for own in shards]) for name in self._tallies}
        strain = max(self._tallies[n].strain(uses[n], self._tolerances[n]) for n in uses)
        next_length = max(self._shortest, min(self.pace.longest, int(length / max(0.5, strain))))
        if strain > _MOST_STRAIN and next_length < length:
            return Round(None, next_length)
        before, self._clock = self._clock, self._clock + length * self._shards
        tier, due = (before ^ self._clock).bit_length() - 1, {}
        for name, ledger in self._ledgers.items():
            rows, ends = self._watched[name]
            due[name] = ledger.settle(uses.get(name, uses[WORDS]), rows[: ends[tier]], self._clock)
        return Round(due, next_length)

    def plan_full_merge(self) -> Due:
        """Return every row, and forget all that was pending."""
        clock, self._clock = self._clock, 0
        return {name: ledger.settle_all(clock) for name, ledger in self._ledgers.items()}

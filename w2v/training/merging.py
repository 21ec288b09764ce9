"""How long a row may be trained apart, and how its copies are put together again.

Copies of a row all move towards the same optimum, so adding up their changes overshoots once
they have gone far, and training diverges. Averaging is always stable, but divides the row's
learning rate by the number of copies. So changes are added, and merged before the work pending on
a row, over all copies, passes a budget. Only rows that are used so often that they can spare the
training are weighted towards the average, which lets them stay apart for longer.
"""

import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from w2v.training.config import Schedule
from w2v.training.network import DOCUMENTS, NODES, SUBWORDS, TARGETS, WORDS, HotRows, Network

# Uses of a row that the other copies may have pending, at the default window, negatives and rate.
_BUDGETS = {WORDS: 16, SUBWORDS: 64, DOCUMENTS: 16, NODES: 32, TARGETS: 64}
# Uses in a whole run after which a row gains nothing from more.
_ENOUGH_USES = {
    WORDS: 120_000,
    SUBWORDS: 480_000,
    DOCUMENTS: 30_000,
    NODES: 60_000,
    TARGETS: 600_000,
}
# Uses between merges. A merge costs about one use, so longer periods gain little and shorter
# ones nothing. A negative comes with five uses at once.
_GOOD_PERIODS = {WORDS: 48, SUBWORDS: 48, DOCUMENTS: 48, NODES: 48, TARGETS: 192}
_LEAST_PERIODS = {WORDS: 3, SUBWORDS: 3, DOCUMENTS: 3, NODES: 3, TARGETS: 16}
# A rare row's copy is out of cache whenever it merges, so it must serve more uses to pay. Most of a
# subword's uses reach it in bulk, from the copies of words.
_LEAST_RARE_PERIODS = {WORDS: 16, SUBWORDS: 320, DOCUMENTS: 16, NODES: 16, TARGETS: 64}
# Rare rows may lag because they learn from busy ones that do not. Where all rows are alike, as
# on a graph, none may.
_BUSY_MERGES_PER_RUN = 400
_PRIVATE_MERGES_PER_EPOCH = 4
# A composed word also misses what other words teach its subwords, which matters less in a mixture.
_COMPOSED_MERGES_PER_EPOCH, _MIXED_MERGES_PER_EPOCH = 24, 8
# Copies that have all reached the optimum may together go this far past it: under 2, it dies out.
_MOST_OVERSHOOT = 1.8
_NEGATIVE_STAY = 15
# Copies of a row that other workers have out at a time. Too many would keep it stale.
_CLASHES_WORTH_A_COPY, _MOST_CLASHES = 0.005, {WORDS: 1.5, TARGETS: 32}

PRIVATE_BYTES = 32 << 20
"""The most that one worker spends on private rows."""


@dataclass(frozen=True)
class Usage:
    """How the rows of one matrix are used."""

    rates: NDArray[np.float64]
    """Uses of each row for each raw token."""
    allowance: float
    """Uses that each copy may have pending if changes are simply added."""


def usage(network: Network, schedule: Schedule, copies: int, epoch_words: int) -> dict[str, Usage]:
    """Describe the use of the word and output matrices by `copies` streams of training."""
    architecture, vocab, rate = network.architecture, network.vocab, schedule.alpha
    group = min(architecture.inputs, network.group(rate))
    tiles = architecture.inputs / group
    # A use weighs more when it holds more gradient terms than it does by default.
    input_terms = max(1, architecture.neighbours) * network.outputs / 36
    output_terms = max(1.0, (group if architecture.inputs > 1 else architecture.neighbours) / 6)
    rates = {WORDS: (vocab.word_rates, input_terms)}
    if network.bags is not None:
        rates[SUBWORDS] = network.subword_rates, input_terms
    if architecture.hs:
        rates[NODES] = vocab.node_rates * tiles, output_terms
    if vocab.noise is not None:
        draws = architecture.negative * vocab.word_rates.sum() / vocab.noise.sum()
        rates[TARGETS] = (vocab.word_rates + draws * vocab.noise) * tiles, output_terms
    pressure = max(rate, 1e-6) / 0.025 * (copies - 1)
    usages = {}
    for name in set(rates) & set(network.trained):
        row_rates, terms = rates[name]
        # A mixture moves its rows more gently than separate inputs do, and two copies overshoot
        # by a factor of two at worst, which does not grow.
        slack = 3 if architecture.mixes and not architecture.hs else 2 if copies == 2 else 1
        stable = slack * _BUDGETS[name] / (terms * pressure)
        busy_uses = _busy_rate(row_rates) * epoch_words * schedule.epochs
        usages[name] = Usage(row_rates, min(stable, busy_uses / (copies * _BUSY_MERGES_PER_RUN)))
    return dict(sorted(usages.items()))


def _busy_rate(rates: NDArray[np.float64]) -> float:
    """The least rate among the busiest rows that together take a quarter of all uses."""
    ordered = -np.sort(-rates)
    return float(ordered[np.searchsorted(ordered.cumsum(), rates.sum() / 4)]) or 1e-12


def plan_hot_rows(
    network: Network,
    schedule: Schedule,
    workers: int,
    epoch_words: int,
) -> dict[str, HotRows]:
    """Choose the rows that each of several unsynchronised workers keeps a private copy of."""
    if workers < 2 or os.environ.get("W2V_PRIVATE_ROWS") == "0":
        return {}
    usages = usage(network, schedule, workers, epoch_words)
    if network.tag_rates is not None:
        usages[DOCUMENTS] = Usage(network.tag_rates, _BUDGETS[DOCUMENTS] / (workers - 1))
    plans, rates, run_words = {}, {}, epoch_words * schedule.epochs
    mixes = network.architecture.mixes
    composed_merges = _MIXED_MERGES_PER_EPOCH if mixes else _COMPOSED_MERGES_PER_EPOCH
    for name, used in usages.items():
        # Composing a word from its subwords costs as much as a merge, so any copy of it pays.
        composed = name == WORDS and network.bags is not None
        merges = composed_merges if composed else _PRIVATE_MERGES_PER_EPOCH
        longest = used.rates * epoch_words / (workers * merges)
        if name == NODES:  # A tree's top is always busy, so the words say whether the rest may lag.
            pace = np.maximum(used.rates, _busy_rate(network.vocab.word_rates))
            longest = np.minimum(longest, pace * run_words / (workers * _BUSY_MERGES_PER_RUN))
        # The very hottest rows would be in transit all the time even at the usual period.
        wanted = np.minimum(np.maximum(_GOOD_PERIODS[name], 16 * workers * used.rates), longest)
        affordable = _ENOUGH_USES[name] / np.maximum(1, used.rates * run_words)
        weights = np.minimum(1, np.maximum(used.allowance / np.maximum(1, wanted), affordable))
        periods = np.minimum(wanted, used.allowance / weights)
        weights = np.maximum(weights, _MOST_OVERSHOOT / workers)
        plans[name] = periods.astype(np.int32), weights.astype(np.float32)
        rare = 0 if composed else _LEAST_RARE_PERIODS[name]
        pays = (periods >= _LEAST_PERIODS[name]) & (longest >= rare)
        rates[name] = used.rates[pays]
    least_rate = _rate_that_fits(network, rates)
    hot = {}
    for name, (periods, weights) in plans.items():
        if count := int((rates[name] > least_rate).sum()):
            # Words and Huffman nodes are usually in order of frequency, which makes this exact.
            running = np.concatenate([[0], usages[name].rates.cumsum()])
            first = int((running[count:] - running[:-count]).argmax())
            hot[name] = HotRows(first, periods[first:][:count], weights[first:][:count])
    return hot


def plan_held_rows(
    network: Network, schedule: Schedule, workers: int, epoch_words: int, hot: dict[str, HotRows]
) -> dict[str, range]:
    """Choose the rows, beyond the hot ones, that another worker may write while one uses them."""
    if workers < 2:
        return {}
    usages = usage(network, schedule, workers, epoch_words)
    kept = max(network.vocab.word_rates.sum(), 1e-12)
    held = {}
    for name, stay in {WORDS: 2 * network.architecture.window + 1, TARGETS: _NEGATIVE_STAY}.items():
        if name in usages:
            clashes = usages[name].rates / kept * stay * (workers - 1)
            first = int((clashes > _MOST_CLASHES[name]).sum())
            if name in hot and hot[name].first <= first:
                first = max(first, hot[name].first + len(hot[name].periods))
            held[name] = range(first, int((clashes > _CLASHES_WORTH_A_COPY).sum()))
    return held


def _rate_that_fits(network: Network, rates: dict[str, NDArray[np.float64]]) -> float:
    """The rate above which the rows of all matrices together fit a worker's private memory."""
    row_bytes = [2 * 64 * (network.weights[name].shape[1] // 16 + 1) for name in rates]
    costs = np.repeat(row_bytes, [len(column) for column in rates.values()])
    every_rate = np.concatenate(list(rates.values()))
    order = np.argsort(-every_rate)
    fitting = np.searchsorted(costs[order].cumsum(), PRIVATE_BYTES, side="right")
    return float(every_rate[order[fitting]]) if fitting < len(order) else 0.0

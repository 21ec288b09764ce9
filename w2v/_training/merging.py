"""Which rows workers copy, and how often they merge them. `_core/merging.pxi` explains the rule.

A run is divided into intervals. At the end of each, the copies of a row are merged if the row has
been used enough, where a "use" is one trained token that updates it. Merging often costs time, and
merging seldom leaves the copies stale, which slows learning. The fitted numbers below balance the
two. `hogwild.py` and `rounds.py` both follow this plan.
"""

import math
import os
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._training.config import Schedule
from w2v._training.parameters import DOCUMENTS, NODES, SUBWORDS, TARGETS, WORDS, Parameters

# This group of numbers decides how often to merge.
# Staleness slows the first steps of learning, and a short run never makes that up. So a run has
# this many merges, divided by the square root of a frequent word's uses. That gives 360 merges for
# five epochs of four million words.
_MERGES_SCALE = 6e4
_MIN_MERGES, _MAX_MERGES = 100, 2000
# Merging over a network is costly, so MPI ranks make do with this fraction of the merges.
_RANK_MERGES = 0.6
# After so many tokens a merge costs next to nothing, in memory and over a network respectively.
_MAX_INTERVAL, _MAX_RANK_INTERVAL = 1 << 19, 1 << 23
# Replicas copy rare rows too, which would stay stale for long. They merge after this many uses.
_MAX_REPLICA_USES = 24
# Replicas merge every row this many times in a run, and also at the end of each epoch.
FULL_MERGES = 10

# This group scales the curvature that the merge rule assumes, and with it the damping.
# Replicas merge at the same moment, so they are stable with less damping than local rows need.
_REPLICA_DAMPING = 0.5
# Damping undertrains CBOW, and with two workers CBOW is stable almost without it.
_TWO_WORKER_CBOW_DAMPING = 0.02

# This group decides which rows are local.
# A local row repays the cost of a merge after about this many uses by one worker.
_USES_PER_MERGE = 16
# A copy of a target or a subword saves less for each use, so it needs this many times the uses.
_BULK_ROW_USES = 4
# A word with subwords costs more to compose than to merge, so it needs this fraction of the uses.
_COMPOSED_ROW_USES = 0.375
# A row that would be merged fewer times in a run would be too stale, so it stays shared.
_MIN_ROW_MERGES = 20
# In skip-gram a word with subwords needs this many times the merges, as other words move its parts.
_COMPOSED_ROW_MERGES = 3
# One worker spends at most this much memory on local rows.
LOCAL_BYTES = 32 << 20


class MatrixPlan(NamedTuple):
    """What a worker needs to count the uses of one matrix's rows, and to merge them.

    Attributes:
        local: The rows of which each worker keeps a copy.
        counted: The rows whose uses are counted.
        uses: The shared counts of all workers that train one replica. A row has its begun and its
            merged uses, and an extra last row counts the trained tokens.
        min_uses: The uses by all workers after which a row is due for a merge.
        is_output: Whether the matrix holds output rows.
        pairs_per_use: The pairs of an input and an output that one use of a row takes part in,
            times the factor by which this plan scales the damping.
        input_fraction: The mean weight of one row in an input that combines several.
        expected_uses: For each trained token, each row's uses that are estimated and not counted.
        first_monitored: The first of the most used rows, which would be the first to oscillate.
    """

    local: range
    counted: range
    uses: NDArray[np.uint32]
    min_uses: float = 0
    is_output: bool = False
    pairs_per_use: float = 1
    input_fraction: float = 1
    expected_uses: NDArray[np.float32] | None = None
    first_monitored: int = 0


class MergePlan:
    """The plan for `workers`, on all `ranks`, that together see `epoch_words` raw tokens an epoch.

    Attributes:
        progress_per_word: The fraction of the run that passes while one worker trains a token.
        longest_interval: The tokens that a worker trains between two merges at the end of the run.
            Earlier intervals are shorter, and on average they are half as long.
    """

    def __init__(
        self,
        parameters: Parameters,
        schedule: Schedule,
        workers: int,
        epoch_words: int,
        ranks: int = 1,
    ) -> None:
        self._parameters, self._workers = parameters, workers
        self._kept_fraction = max(float(parameters.vocab.word_rates.sum()), 1e-12)
        run_words = max(1.0, self._kept_fraction * epoch_words * schedule.epochs)
        self.progress_per_word = workers / run_words
        # Tests set W2V_PLAN_WORKERS to make a few real workers follow the plan of many.
        self._worker_words = run_words / int(os.environ.get("W2V_PLAN_WORKERS", workers))

        # A word is "frequent" if it and the more frequent words make up a quarter of the text.
        rates = np.sort(parameters.vocab.word_rates / self._kept_fraction)
        frequent_rate = float(rates.take(rates.cumsum().searchsorted(0.75), mode="clip"))
        merges = _MERGES_SCALE / math.sqrt(max(1, frequent_rate * run_words))
        merges, limit = min(max(merges, _MIN_MERGES), _MAX_MERGES), _MAX_INTERVAL
        if ranks > 1:
            merges, limit = _RANK_MERGES * merges, _MAX_RANK_INTERVAL
        self.longest_interval = min(2 * self._worker_words / merges, limit)
        self._frequent_uses_per_interval = frequent_rate * self.longest_interval / 2

    def matrices(self, workers: int, replicated: Collection[str] = ()) -> dict[str, MatrixPlan]:
        """Return the plans for `workers` that share one set of weights.

        A matrix has a plan if it has local rows, or if `replicated` names it as a replica.
        """
        local = self._local_rows if workers > 1 else {}
        min_uses = self._workers * min(self._frequent_uses_per_interval, 2 * _USES_PER_MERGE)
        if replicated:
            min_uses, damping = min(min_uses, _MAX_REPLICA_USES), _REPLICA_DAMPING
        elif self._workers == 2 and self._parameters.architecture.sums_inputs:
            damping = _TWO_WORKER_CBOW_DAMPING
        else:
            # The sum of a few copies cannot overshoot far, so they need less damping than many.
            damping = (1 - 1 / self._workers) ** 3

        plans = {}
        for name in dict.fromkeys([*local, *replicated]):
            rows = len(self._parameters.weights[name])
            monitored = _most_used(self.rates.get(name, np.zeros(1)), _inner.MONITORED_ROW_COUNT)
            plans[name] = MatrixPlan(
                local=local.get(name, range(0)),
                counted=range(rows) if name in replicated else local[name],
                uses=np.zeros((rows + 1, 2), np.uint32),
                min_uses=min_uses * self._relative_uses(name, name in local),
                is_output=name in (NODES, TARGETS),
                pairs_per_use=self._pairs_per_use(name) * damping,
                input_fraction=self._input_fraction(name, name in local),
                expected_uses=self._expected_uses(name),
                first_monitored=monitored.start,
            )
        return plans

    @cached_property
    def rates(self) -> dict[str, NDArray[np.float64]]:
        """Each row's uses for each trained token, on average over the corpus."""
        parameters, vocab = self._parameters, self._parameters.vocab
        raw = {WORDS: vocab.word_rates, TARGETS: vocab.word_rates}
        if parameters.subword_lists is not None:
            raw[SUBWORDS] = parameters.subword_rates
        if parameters.architecture.hs:
            raw[NODES] = vocab.node_rates
        if parameters.tag_rates is not None:
            raw[DOCUMENTS] = parameters.tag_rates
        rates = {
            name: raw[name] / self._kept_fraction for name in parameters.trained if name in raw
        }
        for name, row_rates in rates.items():
            if (expected := self._expected_uses(name)) is not None:
                row_rates += expected[: len(row_rates)]
        return rates

    @cached_property
    def _local_rows(self) -> dict[str, range]:
        """The rows that a worker uses often enough to repay a copy."""
        parameters = self._parameters
        has_subwords = parameters.subword_lists is not None
        rates = {name: each / self._relative_uses(name) for name, each in self.rates.items()}
        min_rate = _USES_PER_MERGE / self.longest_interval
        # Rare rows may wait several intervals for a merge, but only if the frequent rows that they
        # learn from are merged in every interval.
        if 2 * self._frequent_uses_per_interval >= _USES_PER_MERGE:
            min_rate = min(min_rate, _USES_PER_MERGE * _MIN_ROW_MERGES / self._worker_words)
            if has_subwords and not parameters.architecture.sums_inputs:
                rates[WORDS] /= _COMPOSED_ROW_MERGES
        if has_subwords:
            # Only the words that are not local use their subwords between merges.
            rates[SUBWORDS] *= self.rates[WORDS][rates[WORDS] < min_rate].sum()
        # A local row takes two rows of floats, and some room for alignment and counts.
        row_bytes = {name: 8 * (parameters.weights[name].shape[1] + 24) for name in rates}
        while True:
            counts = {name: int((each >= min_rate).sum()) for name, each in rates.items()}
            if sum(counts[name] * row_bytes[name] for name in rates) <= LOCAL_BYTES:
                return {name: _most_used(rates[name], n) for name, n in counts.items() if n}
            min_rate *= 1.25

    def _relative_uses(self, name: str, is_local: bool = True) -> float:
        """Return how many uses a row of the matrix needs to repay a merge, relative to a word."""
        if name == WORDS and is_local and self._parameters.subword_lists is not None:
            return _COMPOSED_ROW_USES
        return _BULK_ROW_USES if name in (TARGETS, SUBWORDS) else 1

    def _pairs_per_use(self, name: str) -> float:
        architecture = self._parameters.architecture
        if name in (NODES, TARGETS):
            return architecture.predictions_per_word
        # A word is an input for each of its neighbours, and a tag only for the token itself.
        predictions = 1 if name == DOCUMENTS else max(1, architecture.neighbours)
        return self._parameters.outputs_per_prediction * predictions

    def _input_fraction(self, name: str, is_local: bool) -> float:
        architecture, fraction = self._parameters.architecture, 1.0
        if architecture.sums_inputs and name not in (NODES, TARGETS):
            fraction /= max(1, architecture.neighbours + architecture.tag_slots)
        # The copy of a local word is the whole word. Any other row is one of the word's parts.
        is_part = name == SUBWORDS or (name == WORDS and not is_local)
        if is_part and self._parameters.subword_lists is not None:
            fraction /= 1 + self.rates[SUBWORDS].sum()
        return fraction

    def _expected_uses(self, name: str) -> NDArray[np.float32] | None:
        """Return each row's uses as a negative or as padding, for each trained token."""
        parameters, architecture = self._parameters, self._parameters.architecture
        rates = np.zeros(len(parameters.weights[name]), np.float32)
        if name == TARGETS and (noise := parameters.vocab.noise) is not None:
            rates[: len(noise)] = architecture.negative * noise / noise.sum()
        elif name == WORDS and architecture.combine == _inner.Combine.CONCATENATE:
            texts_per_word = 1 / max(1, self._kept_fraction * architecture.text_length)
            rates[parameters.padding] = min(1, texts_per_word * (architecture.window + 1) / 2)
        else:
            return None
        return rates


def _most_used(rates: NDArray[np.float64], count: int) -> range:
    """Return the `count` adjacent rows with the most uses. Most matrices are sorted by use."""
    running, count = np.append(0, rates.cumsum()), min(count, len(rates))
    first = int((running[count:] - running[:-count]).argmax())
    return range(first, first + count)

"""Which rows workers copy, and how often they merge them. `_core/merging.pxi` explains the rule."""

import math
import os
from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from w2v import _inner
from w2v._training.config import Schedule
from w2v._training.parameters import DOCUMENTS, NODES, SUBWORDS, TARGETS, WORDS, Parameters, RowPlan

# Lag slows the first steps of learning, and a short run never makes that up. So a run has this many
# merges over the square root of a frequent word's uses: 360 for four million words, five times.
_MERGES_SCALE = 6e4
_FEWEST_MERGES, _MOST_MERGES = 100, 2000
_RANK_MERGES = 0.6  # A network makes merges dear, so ranks make do with this share of them.
# After so many words a merge costs nothing, in memory or over a network, so waiting gains nothing.
_LONGEST_INTERVAL, _LONGEST_RANK_INTERVAL = 1 << 19, 1 << 23
FULL_MERGES = 10
"""How many times in a run replicas merge every row, besides at the end of each epoch."""
_MOST_PENDING_USES = 24  # A row of replicas is merged by then, since rare rows have copies too.
_ROUND_DAMPING = 0.5  # Copies that merge at the same moment are stable with less damping.
_PAIR_DAMPING = 0.02  # Damping undertrains CBOW, whose two copies are stable almost without it.

_USES_PER_MERGE = 16  # A local row repays its merge after about so many uses by one worker.
_OUTPUT_USES = 4  # Negatives and subwords come in bulk, so it takes this many times more of them.
_FEWEST_RARE_MERGES = 20  # A row that would be merged less often in a run stays shared.
_COMPOSED_USES = 0.375  # A word with subwords costs more to compose than to merge.

LOCAL_BYTES = 32 << 20
"""The most that one worker spends on local rows."""


class MergePlan:
    """The plan for `workers` that train `epoch_words` raw tokens between them in each epoch."""

    def __init__(
        self,
        parameters: Parameters,
        schedule: Schedule,
        workers: int,
        epoch_words: int,
        ranks: int = 1,
    ) -> None:
        self._parameters, self._alpha, self._workers = parameters, schedule.alpha, workers
        self._kept = max(float(parameters.vocab.word_rates.sum()), 1e-12)
        run_words = max(1.0, self._kept * epoch_words * schedule.epochs)
        self.progress_per_word = workers / run_words
        """The share of the run that passes while one worker trains a word."""
        self._own_words = run_words / int(os.environ.get("W2V_PLAN_WORKERS", workers))
        # The words that are at least as frequent as this make up a quarter of the text.
        rates = np.sort(parameters.vocab.word_rates / self._kept)
        frequent = float(rates.take(rates.cumsum().searchsorted(0.75), mode="clip"))
        merges = _MERGES_SCALE / math.sqrt(max(1, frequent * run_words))
        merges, longest = min(max(merges, _FEWEST_MERGES), _MOST_MERGES), _LONGEST_INTERVAL
        if ranks > 1:
            merges, longest = _RANK_MERGES * merges, _LONGEST_RANK_INTERVAL
        self.longest_interval = min(2 * self._own_words / merges, longest)
        """The words that a worker trains between two merges, at the end of the run."""
        self._frequent_uses = frequent * self.longest_interval / 2

    def for_rows(self, workers: int, replicated: Collection[str] = ()) -> dict[str, RowPlan]:
        """Plan for so many `workers` on one set of weights, of which some matrices are replicas."""
        parameters, architecture = self._parameters, self._parameters.architecture
        local, plans = self._local_rows if workers > 1 else {}, {}
        uses = self._workers * min(self._frequent_uses, 2 * _USES_PER_MERGE)
        uses = min(uses, _MOST_PENDING_USES) if replicated else uses
        # The sum of a few copies cannot overshoot far, so they need less damping than many.
        damping = (1 - 1 / self._workers) ** 3
        damping = _PAIR_DAMPING if self._workers == 2 and architecture.mixes else damping
        damping = _ROUND_DAMPING if replicated else damping
        for name in dict.fromkeys([*local, *replicated]):
            rows, is_output = len(parameters.weights[name]), name in (NODES, TARGETS)
            pairs = architecture.inputs if is_output else parameters.outputs
            pairs *= max(1, architecture.neighbours) if name in (WORDS, SUBWORDS) else 1
            share = 1.0
            if architecture.mixes and not is_output:
                share /= max(1, architecture.neighbours + architecture.tag_slots)
            if (
                parameters.bags
                and name in (WORDS, SUBWORDS)
                and not (name == WORDS and name in local)
            ):
                share /= 1 + self._rates[SUBWORDS].sum()
            busiest = _busiest(self._rates.get(name, np.zeros(1)), _inner.WATCHED_ROW_COUNT)
            plans[name] = RowPlan(
                local=local.get(name, range(0)),
                counted=range(rows) if name in replicated else local[name],
                uses=np.zeros((rows + 1, 2), np.uint32),
                least_uses=uses * self._relative_uses(name, name in local),
                is_output=is_output,
                pairs=pairs * damping,
                share=share,
                uncounted=self._uncounted(name),
                first_watched=busiest.start,
            )
        return plans

    def worker(self, views: Mapping[str, _inner.Rows], exact_loss: bool) -> _inner.Worker:
        """Make a worker that counts what the plans of its `views` ask for."""
        parameters = self._parameters
        worker = parameters.worker(self._alpha, views, exact_loss=exact_loss)
        worker.count_uses(parameters.architecture.inputs * parameters.outputs)
        return worker

    def _relative_uses(self, name: str, is_local: bool = True) -> float:
        """Return how many uses of a matrix's row save as much as one use of a word's row does."""
        if name == WORDS and is_local and self._parameters.bags is not None:
            return _COMPOSED_USES
        return _OUTPUT_USES if name in (TARGETS, SUBWORDS) else 1

    def _uncounted(self, name: str) -> NDArray[np.float32] | None:
        """Return each row's uses as a negative or as padding, for each trained word."""
        parameters, architecture = self._parameters, self._parameters.architecture
        rates = np.zeros(len(parameters.weights[name]), np.float32)
        if name == TARGETS and (noise := parameters.vocab.noise) is not None:
            rates[: len(noise)] = architecture.negative * noise / noise.sum()
        elif name == WORDS and architecture.combine == _inner.Combine.CONCATENATE:
            texts = 1 / max(1, self._kept * architecture.text_length)
            rates[parameters.padding] = min(1, texts * (architecture.window + 1) / 2)
        else:
            return None
        return rates

    @cached_property
    def _rates(self) -> dict[str, NDArray[np.float64]]:
        """The uses of each row for each trained word, as the whole corpus has them."""
        parameters, vocab = self._parameters, self._parameters.vocab
        rates = {WORDS: vocab.word_rates, TARGETS: vocab.word_rates}
        if parameters.bags is not None:
            rates[SUBWORDS] = parameters.subword_rates
        if parameters.architecture.hs:
            rates[NODES] = vocab.node_rates
        if parameters.tag_rates is not None:
            rates[DOCUMENTS] = parameters.tag_rates
        rates = {name: rates[name] / self._kept for name in parameters.trained if name in rates}
        for name, counted in rates.items():
            if (uncounted := self._uncounted(name)) is not None:
                counted += uncounted[: len(counted)]
        return rates

    @cached_property
    def _local_rows(self) -> dict[str, range]:
        """Choose the rows that a worker uses often enough to repay a copy."""
        parameters, least = self._parameters, _USES_PER_MERGE / self.longest_interval
        rates = {name: each / self._relative_uses(name) for name, each in self._rates.items()}
        # Rare rows may wait for several intervals, but only if they learn from frequent ones that
        # do not. A rare word with subwords waits less, since other words train those meanwhile,
        # unless it is only one part of a mixture.
        if 2 * self._frequent_uses >= _USES_PER_MERGE:
            least = min(least, _USES_PER_MERGE * _FEWEST_RARE_MERGES / self._own_words)
            if parameters.bags is not None and not parameters.architecture.mixes:
                rates[WORDS] /= 3
        if parameters.bags is not None:  # A local word reaches its subwords only when it is merged.
            rates[SUBWORDS] *= self._rates[WORDS][rates[WORDS] < least].sum()
        # A local row has a copy, its base and its counts.
        row_bytes = {name: 8 * (parameters.weights[name].shape[1] + 24) for name in rates}
        while True:
            counts = {name: int((each >= least).sum()) for name, each in rates.items()}
            if sum(counts[name] * row_bytes[name] for name in rates) <= LOCAL_BYTES:
                return {name: _busiest(rates[name], n) for name, n in counts.items() if n}
            least *= 1.25


def _busiest(rates: NDArray[np.float64], count: int) -> range:
    """Return the run of rows with the most uses. Most matrices are in order of frequency."""
    running, count = np.append(0, rates.cumsum()), min(count, len(rates))
    first = int((running[count:] - running[:-count]).argmax())
    return range(first, first + count)

"""Predicting the next item of a history, and scoring that beside simple baselines."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from w2v.vectors._cooccurrence import Cooccurrence, latest
from w2v.vectors._cosine import unit_rows
from w2v.vectors._histories import Histories, History
from w2v.vectors._keys import Key
from w2v.vectors._row_filter import RowFilter
from w2v.vectors._search import Neighbours, Ranking, Scores, top_k

Predictor = Callable[[Sequence[History]], NDArray[np.float32]]
"""Gives each history of known items a score for every item. NaN is never an answer."""

_RECENCY = 0.5  # Each item of a history has this share of the weight of the next item.
_COMMON_REPEATS = 0.1  # If a log has a smaller share of repeats, they are marked down to match.
_SCORES_AT_ONCE = 2**23
_CBOW_WEIGHT = 0.1  # CBOW fits whole contexts, so its products say little of single pairs.
_LEAST_PROBABILITY = float(np.finfo(np.float32).tiny)


@dataclass(frozen=True)
class Recommender:
    """Scores items by what negative sampling learned of them, and by a log's weighted counts.

    Training fits an item's input times another's output to how much likelier the two are to meet
    than noise would make them. That product, taken both ways, and the item's popularity give a
    probability. It is averaged with the probability that `cooccurrence` gives, if there is one.
    """

    keys: Sequence[Key]
    key_to_index: dict[Key, int]
    inputs: np.ndarray
    outputs: np.ndarray
    counts: NDArray[np.int64]
    noise_exponent: float
    skip_gram: bool
    cooccurrence: Cooccurrence | None

    def recommend(
        self, histories: list[History], topn: int, row_filter: RowFilter, exclude_seen: bool
    ) -> list[Neighbours]:
        """Return the likeliest keys for each history, or none if it has no known item."""
        size = len(self.keys)
        rankings = _rank(self.probabilities, histories, size, topn, exclude_seen, row_filter)
        return [
            [(self.keys[row], math.log(max(chance, _LEAST_PROBABILITY))) for row, chance in ranking]
            for ranking in rankings
        ]

    def probabilities(self, histories: Sequence[History]) -> NDArray[np.float32]:
        """Return the chance of every item to come next."""
        ordered = self.cooccurrence is None or self.cooccurrence.ordered
        recent = [latest(history, _RECENCY, ordered) for history in histories]
        scores = np.zeros((len(histories), len(self.keys)), np.float32) + self._log_prior
        for one, other in (self.inputs, self.outputs), (self.outputs, self.inputs):
            means = np.array([weights @ one[rows] / weights.sum() for rows, weights in recent])
            scores += means / 2 @ other.T
        scores -= scores.max(axis=1, keepdims=True)
        _scale_rows(np.exp(scores, out=scores), 1 if self.skip_gram else _CBOW_WEIGHT)
        if self.cooccurrence is not None:
            scores += _scale_rows(self.cooccurrence.scores(histories), 1)
            for own, history in zip(scores, histories, strict=True):
                own[history] *= self._repeat_weight
        _scale_rows(scores, 1)[:, np.isinf(self._log_prior)] = np.nan
        return scores

    def cosines(self, histories: Sequence[History]) -> NDArray[np.float32]:
        """Return the cosine of every item to each history's latest."""
        return self._units[[history[-1] for history in histories]] @ self._units.T

    def popularity(self, histories: Sequence[History]) -> NDArray[np.float32]:
        """Return every item's count, whatever the history."""
        return np.tile(self.counts.astype(np.float32), (len(histories), 1))

    @cached_property
    def _repeat_weight(self) -> float:
        assert self.cooccurrence is not None
        share = (self.cooccurrence.repeats + 1) / (int(self.cooccurrence.counts.sum()) + 1)
        return min(1, share / _COMMON_REPEATS)

    @cached_property
    def _units(self) -> np.ndarray:
        return unit_rows(self.inputs)

    @cached_property
    def _log_prior(self) -> NDArray[np.float32]:
        prior = self.noise_exponent / 2 * np.log(np.maximum(self.counts, 1, dtype=np.float32))
        # A warm start's item that was never predicted has nothing to be scored by.
        absent = np.flatnonzero(self.counts == 0)
        prior[absent[~self.outputs[absent].any(axis=1)]] = -np.inf
        return prior.astype(np.float32)

    def encode(self, histories: Histories) -> list[History]:
        """Return the rows of each history's items."""
        return histories.split(histories.rows(self.key_to_index, self.keys))

    def encode_test(self, histories: Histories) -> list[History]:
        """Encode histories of two items or more, and raise an error if none can be predicted."""
        encoded = self.encode(histories)
        if not any(history[-1] >= 0 and history[:-1].max() >= 0 for history in encoded):
            raise ValueError(
                "None of the histories ends in a known item after another. Each needs two items "
                "or more, named as the model's keys are."
            )
        return encoded


def evaluate(
    recommender: Recommender, given: Histories, test: Histories, topn: int, exclude_seen: bool
) -> dict[str, dict[str, float]]:
    """Measure the recommender and each baseline on the `test` part of the `given` histories."""
    encoded, size = recommender.encode_test(test), len(recommender.keys)
    methods = {
        "model": recommender.probabilities,
        "cosine": recommender.cosines,
        "popular": recommender.popularity,
    }
    results = {name: measure(f, encoded, size, topn, exclude_seen) for name, f in methods.items()}
    # The model's own counts lack rare items, so the training log is counted anew if it is at hand.
    counted, earlier = recommender.cooccurrence, given.take(np.arange(len(given)), cut=1)
    known_events = (earlier.rows(recommender.key_to_index, recommender.keys) >= 0).sum()
    if counted is None or counted.counts.sum() == known_events:
        size, encoded = len(given.items), test.split(test.ids)
        counted = Cooccurrence.of(earlier.ids, earlier.offsets, size, given.ordered)

    def counts_or_nan(histories: Sequence[History]) -> NDArray[np.float32]:
        scores = counted.scores(histories)
        return np.where(scores > 0, scores, np.float32("nan"))

    return results | {"cooccurrence": measure(counts_or_nan, encoded, size, topn, exclude_seen)}


def measure(
    predict: Predictor, histories: list[History], size: int, topn: int, exclude_seen: bool = True
) -> dict[str, float]:
    """Predict each history's last item from the rest, among `size` items."""
    earlier = [history[:-1] for history in histories]
    rankings = _rank(predict, earlier, size, topn, exclude_seen, RowFilter(range(size)))
    answers = [[row for row, _ in ranking] for ranking in rankings]
    pairs = zip(answers, (int(history[-1]) for history in histories), strict=True)
    ranks = np.array([found.index(last) for found, last in pairs if last in found])
    return {
        "hit_rate": len(ranks) / len(histories),
        "ndcg": float((1 / np.log2(ranks + 2)).sum()) / len(histories),
        "coverage": len({row for found in answers for row in found}) / size,
    }


def _rank(
    predict: Predictor,
    histories: list[History],
    size: int,
    topn: int,
    exclude_seen: bool,
    row_filter: RowFilter,
) -> Iterator[Ranking]:
    """Yield the best of `size` items for each history, or none if it has no known item."""
    step = max(1, _SCORES_AT_ONCE // size)
    for start in range(0, len(histories), step):
        batch = [history[history >= 0] for history in histories[start : start + step]]
        asked = [history for history in batch if len(history)]
        scores = predict(asked) if asked else np.empty((0, size), np.float32)
        if exclude_seen:
            for own_scores, history in zip(scores, asked, strict=True):
                own_scores[history] = np.nan
        rankings = iter(top_k(Scores(scores), topn, row_filter))
        yield from (next(rankings) if len(history) else [] for history in batch)


def _scale_rows(scores: NDArray[np.float32], total: float) -> NDArray[np.float32]:
    sums = scores.sum(axis=1, keepdims=True)
    scores *= total / np.where(sums > 0, sums, 1)
    return scores

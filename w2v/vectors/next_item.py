"""Predicting the next item of a history, and scoring that beside simple baselines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v.vectors.histories import History
from w2v.vectors.scope import Scope
from w2v.vectors.search import Neighbours, batch_neighbours, best_rows

_NEAR = 3  # places within which the baseline counts two items as coming together


@dataclass(frozen=True)
class Recommender:
    """Scores items by what negative sampling learned of them.

    Training fits an item's input times another's output to how much likelier the second is near
    the first than as noise. Adding the log of its weight as noise leaves a log-likelihood.
    """

    inputs: np.ndarray
    outputs: np.ndarray
    counts: NDArray[np.int64]
    noise_exponent: float
    window: int
    favour_recent: bool

    def recommend(
        self,
        keys: Sequence[Any],
        histories: Iterable[History],
        topn: int,
        scope: Scope,
        exclude_seen: bool = True,
    ) -> list[Neighbours]:
        """Return the likeliest keys for each history, or none if it has no known item."""
        known = [history[history >= 0] for history in histories]
        queries = ((self._context(h), set(h.tolist() if exclude_seen else ())) for h in known)
        prior = (self.noise_exponent * np.log(np.maximum(self.counts, 1))).astype(np.float32)
        # A warm start's item that was never predicted would score 0, above many that were.
        absent = np.flatnonzero(self.counts == 0)
        prior[absent[~self.outputs[absent].any(axis=1)]] = np.nan  # which is never an answer
        answers = batch_neighbours(keys, self.outputs, scope, queries, topn, prior)
        return [answer if len(h) else [] for answer, h in zip(answers, known, strict=True)]

    def _context(self, rows: History) -> np.ndarray:
        """The mean of the latest items, each weighted by how often a window would reach it."""
        rows = rows[-self.window :]
        weights = np.arange(self.window - len(rows), self.window, dtype=np.float32) + 1
        weights = weights if self.favour_recent else np.ones_like(weights)
        return weights @ self.inputs[rows] / max(1, weights.sum())


def hit_rate(recommender: Recommender, histories: list[History], topn: int, method: str) -> float:
    """Return the share of last items among the `topn` guesses of "model" or of "cosine"."""
    earlier, last = split_last(histories)
    guess = {"model": _recommended, "cosine": _nearest}[method]
    return _measures(guess(recommender, earlier, topn), last, 1)["hit_rate"]


def evaluate(
    recommender: Recommender, histories: list[History], topn: int
) -> dict[str, dict[str, float]]:
    """Measure the recommender and each baseline on predicting the last items from the rest."""
    earlier, last = split_last(histories)
    rows = range(len(recommender.inputs))
    answers = {
        "model": _recommended(recommender, earlier, topn),
        "cosine": _nearest(recommender, earlier, topn),
        "popular": list(_most_popular(recommender.counts, earlier, topn)),
        "cooccurrence": list(_most_together(len(rows), earlier, topn)),
    }
    return {name: _measures(found, last, len(rows)) for name, found in answers.items()}


def split_last(histories: list[History]) -> tuple[list[History], list[int]]:
    """Return the known items before the last, and the last, of histories that have two or more."""
    usable = [history for history in histories if len(history) > 1]
    if not any(history[-1] >= 0 and history[:-1].max() >= 0 for history in usable):
        raise ValueError(
            f"None of the {len(histories):,} histories ends in a known item after another. Each "
            f"needs two items or more, named as the model's keys are."
        )
    return [h[:-1][h[:-1] >= 0] for h in usable], [int(history[-1]) for history in usable]


def _recommended(recommender: Recommender, earlier: list[History], topn: int) -> list[list[int]]:
    rows = range(len(recommender.inputs))
    answers = recommender.recommend(rows, earlier, topn, Scope(rows))
    return [[row for row, _ in answer] for answer in answers]


def _nearest(recommender: Recommender, earlier: list[History], topn: int) -> list[list[int]]:
    rows = range(len(recommender.inputs))
    # A history with no known item sums to zeros, and its answers are dropped.
    latest = ((recommender.inputs[h[-1:]].sum(axis=0), set(h.tolist())) for h in earlier)
    answers = batch_neighbours(rows, recommender.inputs, Scope(rows), latest, topn)
    return [[row for row, _ in a if len(h)] for a, h in zip(answers, earlier, strict=True)]


def _most_popular(counts: np.ndarray, earlier: list[History], topn: int) -> Iterator[list[int]]:
    order = np.argsort(-counts, kind="stable")
    for history in earlier:
        candidates = order[: topn + len(history)]
        yield candidates[~np.isin(candidates, history)][:topn].tolist()


def _most_together(items: int, earlier: list[History], topn: int) -> Iterator[list[int]]:
    """Yield the items that most often come near each history's latest, in these histories."""
    from scipy.sparse import csr_array

    flat = np.concatenate(earlier)
    owner = np.repeat(np.arange(len(earlier)), list(map(len, earlier)))
    pairs = [
        np.stack([flat[:-gap], flat[gap:]])[:, owner[:-gap] == owner[gap:]]
        for gap in range(1, _NEAR + 1)
    ]
    first, second = np.hstack(pairs)
    together = csr_array((np.ones(len(first), np.float32), (first, second)), (items, items))
    together = (together + together.T).tocsr().sorted_indices()
    for history in earlier:
        span = slice(*together.indptr[history[-1] :][:2]) if len(history) else slice(0)
        unseen = ~np.isin(together.indices[span], history)
        yield together.indices[span][unseen][best_rows(together.data[span][unseen], topn)].tolist()


def _measures(answers: list[list[int]], last: list[int], items: int) -> dict[str, float]:
    pairs = zip(answers, last, strict=True)
    places = np.array([found.index(row) for found, row in pairs if row in found])
    return {
        "hit_rate": len(places) / len(last),
        "ndcg": float((1 / np.log2(places + 2)).sum()) / len(last),
        "coverage": len({row for found in answers for row in found}) / items,
    }

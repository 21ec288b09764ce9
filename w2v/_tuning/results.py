"""The records of a search, and the test that its winner must pass."""

import math
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from w2v._tuning.space import Settings
from w2v.models.word2vec import Word2Vec

_STANDARD_ERRORS = 2  # A winner must beat the first trial by this many standard errors.


@dataclass
class Trial:
    """One run of the search.

    Attributes:
        settings: The settings that were not fixed.
        state: "complete"; "pruned" as hopeless; "failed" by diverging; or "stopped" for time.
        score: The last score on the part of the validation that the search goes by.
        held_out_score: The score on the other part, if this trial was the first or ever the best.
        seconds: How long the trial took.
    """

    settings: Settings
    state: str = "stopped"
    score: float | None = None
    held_out_score: float | None = None
    seconds: float = 0.0

    def __str__(self) -> str:
        score = "no score" if self.score is None else f"{self.score:.4f}"
        settings = " ".join(f"{name}={value}" for name, value in self.settings.items())
        return f"{score}, {self.state} in {self.seconds:.1f} s: {settings}"


@dataclass
class Tuned:
    """What `tune` found.

    Attributes:
        model: The best trial's model, if that beats the first trial's on the held-out items by
            more than their noise. Otherwise, the first trial's model.
        settings: The model's settings. Together with the fixed ones, they train it again.
        score: The model's score on the part of the validation that the search went by.
        held_out_score: The model's score on a part that the search never saw, or None.
        trials: Every trial, in order. The first has the settings that `w2v.train` chooses.
        best: The trial with the highest score, whether or not its model is the one returned.
    """

    model: Word2Vec = field(repr=False)
    settings: Settings
    score: float | None
    held_out_score: float | None
    trials: list[Trial] = field(repr=False)
    best: Trial = field(repr=False)


class Finished(NamedTuple):
    """A trial whose model is kept, with its score on each fold of the held-out items."""

    trial: Trial
    model: Word2Vec
    fold_scores: list[float]

    def beats(self, other: "Finished") -> bool:
        """Tell whether this trial is better on the held-out items by more than their noise."""
        own, others = self.trial.held_out_score, other.trial.held_out_score
        if own is None or others is None:  # The user's function is then the only judge.
            return True
        pairs = zip(self.fold_scores, other.fold_scores, strict=True)
        gains = [a - b for a, b in pairs if math.isfinite(a - b)]
        if len(gains) < 2:
            return own > others and not self.fold_scores  # A function has no items to be noisy.
        return own > others and fmean(gains) > _STANDARD_ERRORS * stdev(gains) / len(gains) ** 0.5

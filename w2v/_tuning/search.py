"""The search for settings: one trial after another, until the time is up.

The first trial has the settings that `w2v.train` chooses. Optuna's tree-structured Parzen estimator
(Bergstra et al., "Algorithms for Hyper-Parameter Optimization", 2011) chooses the later ones, and a
trial that falls below the median of the others is pruned. The best of many scores flatters its
trial, so the winner must also beat the first trial on items that the search never saw.
"""

from __future__ import annotations

import logging
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean, stdev
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from w2v._system.checks import needs_extra, real_number
from w2v._system.messages import Message, warn
from w2v._tuning.space import Settings, Space
from w2v._tuning.trainer import Trainer
from w2v.models._validation import Validation, as_validation
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.doc2vec import Doc2Vec
from w2v.models.word2vec import Word2Vec

if TYPE_CHECKING:
    import optuna

logger = logging.getLogger("w2v.tune")

_LEAST_TRIALS = 6  # Epochs are limited so that the time should suffice for this many trials.
_RANDOM_TRIALS = 4  # After this many trials, Optuna chooses by the scores so far.
_STANDARD_ERRORS = 2  # A winner must beat the first trial by this many standard errors.
_ONE_RUN_ONLY = ("checkpoint", "resume", "comm", "patience", "callbacks", "dv", "dv_mapfile")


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

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "best" not in state:  # Release 0.1 always returned the best trial's model.
            self.best = next(t for t in state["trials"] if t.settings == state["settings"])
        vars(self).update(state)


def tune(
    model_class: type[Word2Vec],
    corpus: object = None,
    *,
    validation: object,
    seconds: float,
    test: object = None,
    progress: bool = False,
    defaults: str = "auto",
    **fixed: Any,
) -> Tuned:
    """Search for better settings than those that `w2v.train` chooses. Needs the extra `tune`.

    It searches the architecture, `alpha`, `window`, `sample`, `negative`, `ns_exponent`, `epochs`
    and, for a graph that is not `Walks` yet, `p` and `q`. Ctrl-C ends it with the best so far.

    Args:
        model_class: `Word2Vec`, `Doc2Vec`, `FastText` or `Node2Vec`.
        corpus: What that class trains on, or a path. It is read once.
        validation: As for `Word2Vec`. A quarter of a file or of histories is held out. Histories
            are scored by the mean of two hit rates: that of `recommend`, and that of cosine.
        seconds: The time for the whole call.
        test: What to report `held_out_score` on instead, in the same forms. A function cannot be
            split, so it has a held-out score only by this.
        progress: Write a line for each trial on standard error.
        defaults: "gensim" starts from the class's own defaults instead.
        **fixed: Arguments for every trial. These are not searched.

    Returns:
        A `model`, its `settings` and scores, and all `trials`. The first trial's model stays
        unless the best one's is better on the held-out items by more than their noise.

    Raises:
        ImportError: Optuna is not installed.
        ValueError: A setting cannot serve many runs, or the validation has no known words.
        TimeoutError: The time ran out before the corpus was read.
        FloatingPointError: Every trial diverged.

    Examples:
        >>> baskets = [["tea", "milk"], ["nails", "hammer"]] * 200
        >>> result = tune(Word2Vec, baskets, validation=baskets[:40], seconds=9)  # doctest: +SKIP
        >>> result.held_out_score  # doctest: +SKIP
        1.0
    """
    deadline = monotonic() + real_number("seconds", seconds, 0)
    if not (isinstance(model_class, type) and issubclass(model_class, Word2Vec)):
        raise TypeError(f"tune needs a class such as Word2Vec first, not {model_class!r:.60}.")
    for name in _ONE_RUN_ONLY:
        if fixed.get(name) not in (None, False, (), []):
            raise ValueError(Message("is for a single run.", "Leave it out of a search.", name))
    if validation is None:
        shell = "Pass --validation FILE or, for a log, --hold-out 1."
        raise TypeError(Message("is needed, to choose by.", setting="validation", shell=shell))
    with _new_study() as study:
        trainer = Trainer(model_class, corpus, fixed)
        search = _Search(trainer, validation, test, deadline)
        try:
            with trainer.cache.hold():
                for trial in search.run(study, defaults):
                    logger.info(line := f"trial {len(search.trials)}: {trial}")
                    if progress:
                        print(line, file=sys.stderr, flush=True)
        except KeyboardInterrupt:
            if search.best is None:
                raise
            logger.warning("the search was interrupted, so this is the best so far")
    return search.result()


@contextmanager
def _new_study() -> Iterator[optuna.Study]:
    """Give a study for a `with` block, during which Optuna does not log each trial."""
    with needs_extra("tune", "Tuning"):
        import optuna
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=1),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=2),
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


class _Finished(NamedTuple):
    """A trial whose model is kept, with its score on each fold of the held-out items."""

    trial: Trial
    model: Word2Vec
    fold_scores: list[float]

    def beats(self, other: _Finished) -> bool:
        """Tell whether this trial is better on the held-out items by more than their noise."""
        own, others = self.trial.held_out_score, other.trial.held_out_score
        if own is None or others is None:  # The user's function is then the only judge.
            return True
        pairs = zip(self.fold_scores, other.fold_scores, strict=True)
        gains = [a - b for a, b in pairs if math.isfinite(a - b)]
        if len(gains) < 2:
            return own > others and not self.fold_scores  # A function has no items to be noisy.
        return own > others and fmean(gains) > _STANDARD_ERRORS * stdev(gains) / len(gains) ** 0.5


class _Search:
    """Runs the trials, and keeps the models of the first and the best."""

    def __init__(self, trainer: Trainer, validation: object, test: object, deadline: float) -> None:
        self._trainer, self._deadline = trainer, deadline
        template = trainer.template
        whole = as_validation(validation, template.encoding, template.errors)
        other = as_validation(test, template.encoding, template.errors)
        assert whole is not None
        self._given = [whole, other] if other else [whole]
        parts = (whole.for_search(), other.for_search()) if other else whole.for_search().split()
        self._validation, self._test = parts
        # PV-DBOW trains the words that a validation may score only if it has dbow_words=1.
        scores_words = any(given.needs_words for given in self._given)
        self._dbow_needs_words = scores_words and isinstance(template, Doc2Vec)
        if self._dbow_needs_words and not trainer.fixed.get("dbow_words", 1):
            trainer.fixed.setdefault("dm", 1)
        self._epochs_trained, self._seconds_trained = 0, 0.0
        self.trials: list[Trial] = []
        self.first: _Finished | None = None
        self.best: _Finished | None = None

    def run(self, study: optuna.Study, defaults: str) -> Iterator[Trial]:
        """Yield each trial when it is over."""
        started = monotonic()
        trial_seconds = (self._deadline - started) / _LEAST_TRIALS
        model = self._trainer.build({}, defaults)
        if len(model.wv):  # Otherwise training says why the vocabulary is empty.
            self._check_validation(model)
        if monotonic() >= self._deadline:
            cause = "is too few: reading the corpus took them all."
            raise TimeoutError(Message(cause, setting="seconds"))
        self._folds = self._test.folds(model) if self._test else []
        chosen, space = dict(model.chosen_settings), Space(model, self._trainer.fixed)
        yield self._try(model, chosen | space.start, study.ask(), started)
        del model  # A model that is not kept must be freed before the next is built.

        while space.start and (started := monotonic()) < self._deadline:
            asked = study.ask()
            seconds = min(trial_seconds, self._deadline - started)
            most_epochs = math.inf
            if self._seconds_trained:
                most_epochs = seconds * self._epochs_trained / self._seconds_trained
            settings = chosen | space.suggest(asked, most_epochs)
            self._choose_dbow_words(settings)
            yield self._try(self._trainer.build(settings), settings, asked, started)

    def _check_validation(self, model: Word2Vec) -> None:
        for given in self._given:
            given.check(model)
        try:
            for part in filter(None, (self._validation, self._test)):
                part.check(model)
        except ValueError:
            cause = "has too few items that the corpus knows to hold a quarter of them out."
            raise ValueError(Message(cause, "Give it more.", "validation")) from None

    def _choose_dbow_words(self, settings: Settings) -> None:
        template = self._trainer.template
        if isinstance(template, Doc2Vec) and "dbow_words" not in self._trainer.fixed:
            if settings.get("dm", template.dm):
                settings.pop("dbow_words", None)
            elif self._dbow_needs_words:
                settings["dbow_words"] = 1

    def _try(
        self, model: Word2Vec, settings: Settings, asked: optuna.Trial, started: float
    ) -> Trial:
        """Train and score a model, and tell Optuna how it did."""
        from optuna.trial import TrialState

        trial = Trial(settings)
        self.trials.append(trial)
        judge = _Judge(self._validation, asked, trial, self._deadline)
        try:
            built = monotonic()
            self._trainer.train(model, judge, self._deadline - built)
            self._epochs_trained += judge.epochs
            self._seconds_trained += monotonic() - built
            self._score(trial, model)
        except FloatingPointError:
            trial.state, trial.score = "failed", None
        finally:
            trial.seconds = monotonic() - started
        if trial.state == "complete":
            asked.study.tell(asked, trial.score)
        else:
            state = TrialState.PRUNED if trial.state == "pruned" else TrialState.FAIL
            asked.study.tell(asked, state=state)
        return trial

    def _score(self, trial: Trial, model: Word2Vec) -> None:
        """Score a trial, and keep its model if it is the best so far.

        A trial that ran out of time counts only if there is no other.
        """
        if model.stopped_early and (self.best or trial.state == "pruned"):
            return
        trial.score = self._validation(model)
        if not model.stopped_early:
            trial.state = "complete" if math.isfinite(trial.score) else "failed"
        if trial.state == "failed" or (self.best and trial.score <= (self.best.trial.score or 0)):
            return
        trial.held_out_score = self._test(model) if self._test else None
        # SciPy warns of a fold whose ratings are all equal. Its score is NaN, and is left out.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "An input array is constant")
            self.best = _Finished(trial, model, [fold(model) for fold in self._folds])
        if trial is self.trials[0]:
            self.first = self.best

    def result(self) -> Tuned:
        """Return the best trial's model if it clearly beats the first's, or else the first's."""
        if self.best is None:
            cause = f"All {len(self.trials)} trials diverged, or scored NaN."
            raise FloatingPointError(Message(cause, "Leave {alpha} to the search, or lower it."))
        trial, model, _ = self.best
        if self.first and not self.best.beats(self.first):
            trial, model, _ = self.first
        if trial.state != "complete":
            warn(Message("were too few for one whole run, so it is cut short.", setting="seconds"))
        return Tuned(
            model=model,
            settings=dict(trial.settings),
            score=trial.score,
            held_out_score=trial.held_out_score,
            trials=self.trials,
            best=self.best.trial,
        )


class _Judge(CallbackAny2Vec):
    """Stops a trial that is out of time, or is hopeless half or three quarters through."""

    def __init__(
        self, validation: Validation, asked: optuna.Trial, trial: Trial, deadline: float
    ) -> None:
        self._validation, self._asked = validation, asked
        self._trial, self._deadline = trial, deadline
        self._quarters = 1  # Scores in the first half say little, so they are skipped.
        self.epochs = 0

    def on_train_begin(self, model: Word2Vec) -> None:
        self._validation.check(model)  # Only now does the model know the log that it trains on.

    def on_epoch_begin(self, model: Word2Vec) -> None:
        if monotonic() >= self._deadline:  # `train` forgets a request made before it began.
            model.stop_training()

    def on_epoch_end(self, model: Word2Vec) -> None:
        self.epochs += 1
        quarters = 4 * self.epochs // model.epochs
        if self._quarters < quarters < 4:
            self._quarters = quarters
            self._trial.score = self._validation(model)
            self._asked.report(self._trial.score, quarters)
            if self._asked.should_prune():
                self._trial.state = "pruned"
                model.stop_training()

"""Trying settings one after another, within a time limit."""

import logging
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean, stdev
from time import monotonic
from typing import Any, NamedTuple

from w2v._system.checks import real_number
from w2v._system.messages import Message, warn
from w2v._tuning.space import Settings, Space
from w2v.corpus._cache import SharedCorpusCache
from w2v.corpus._graphs.walks import Walks
from w2v.models._validation import Validation, as_validation
from w2v.models.automatic import are_files, with_defaults
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.node2vec import Node2Vec
from w2v.models.word2vec import Word2Vec

logger = logging.getLogger("w2v.tune")

_LEAST_TRIALS = 6  # No trial is planned to take more than such a share of the time.
_RANDOM_TRIALS = 4  # After these, Optuna chooses by the scores so far.
_STANDARD_ERRORS = 2  # A winner must be better by this many.
_CHECKS = 4  # A trial is compared with the others at each quarter of its run.
_ONE_RUN_ONLY = ("checkpoint", "resume", "comm", "patience", "callbacks", "dv", "dv_mapfile")


@dataclass
class Trial:
    """One run of the search.

    Attributes:
        settings: Its settings, apart from the fixed ones.
        state: "complete"; "pruned" as hopeless; "failed" by diverging; or "stopped" for time.
        score: Its last score on the part of the validation that the search goes by.
        held_out_score: Its score on the other part, if it was the first or ever the best.
        seconds: How long it took.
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
            more than their noise. Otherwise it is the first trial's.
        settings: Its settings. With the fixed ones, they train it again.
        score: Its score on the part of the validation that the search went by.
        held_out_score: Its score on a part that the search never saw; None if there is no such.
        trials: Every trial, in order. The first has the settings that `w2v.train` chooses.
        best: The trial with the highest score, whether or not its model is the one returned.
    """

    model: Any = field(repr=False)
    settings: Settings
    score: float | None
    held_out_score: float | None
    trials: list[Trial] = field(repr=False)
    best: Trial = field(repr=False)


def tune(
    model_class: type[Word2Vec],
    corpus: Any = None,
    *,
    validation: Any,
    seconds: float,
    test: Any = None,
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
    with _optuna() as optuna:
        search = _Search(model_class, fixed, seconds, deadline)
        search.validate_by(validation, test)
        search.open(corpus, defaults)
        try:
            for trial in search.run(optuna):
                logger.info(line := f"trial {len(search.trials)}: {trial}")
                if progress:
                    print(line, file=sys.stderr, flush=True)
        except KeyboardInterrupt:
            if search.best is None:
                raise
            logger.warning("the search was interrupted, so this is the best so far")
    return search.result()


@contextmanager
def _optuna() -> Iterator[Any]:
    """Import Optuna, and silence its line for each trial meanwhile."""
    try:
        import optuna
    except ImportError as error:
        raise ImportError("Tuning needs w2v's extra `tune`: pip install optuna") from error
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(verbosity)


class _Finished(NamedTuple):
    """A trial whose model is kept, with its score on each fold of the held-out items."""

    trial: Trial
    model: Word2Vec
    fold_scores: list[float]

    def beats(self, other: "_Finished") -> bool:
        """Tell whether it is better on the held-out items by more than their noise."""
        own, others = self.trial.held_out_score, other.trial.held_out_score
        if own is None or others is None:  # The user's function is then the only judge.
            return True
        pairs = zip(self.fold_scores, other.fold_scores, strict=True)
        gains = [a - b for a, b in pairs if math.isfinite(a - b)]
        if len(gains) < 2:
            return own > others and not self.fold_scores  # A function has no items to be noisy.
        return own > others and fmean(gains) > _STANDARD_ERRORS * stdev(gains) / len(gains) ** 0.5


class _Search:
    def __init__(
        self, kind: type[Word2Vec], fixed: Settings, seconds: float, deadline: float
    ) -> None:
        self._corpus_file = fixed.pop("corpus_file", None)
        self._trim_rule = fixed.pop("trim_rule", None)
        self._kind, self._fixed, self._seconds, self._deadline = kind, fixed, seconds, deadline
        self._template = kind(**fixed)
        if pretrained := self._template._pretrained():
            fixed["init"] = pretrained
        self._corpora = SharedCorpusCache()
        self._counts: Any = None
        self._pace = 0.0  # seconds for each unit of `Space.work`
        self.trials: list[Trial] = []
        self.first: _Finished | None = None
        self.best: _Finished | None = None

    def validate_by(self, validation: Any, test: Any) -> None:
        reading = self._template.encoding, self._template.errors
        if (whole := as_validation(validation, *reading)) is None:
            raise TypeError(Message("is needed, to choose by.", setting="validation"))
        other = as_validation(test, *reading)
        self._given = whole, other
        whole = whole.for_search()
        parts = whole.split() if other is None else (whole, other.for_search())
        self._validation, self._test = parts
        self._needs_words = any(part.needs_words for part in parts if part)
        if self._template._tagged and self._needs_words and not self._fixed.get("dbow_words", 1):
            self._fixed.setdefault("dm", 1)  # PV-DBOW alone would leave nothing to score.

    def open(self, corpus: Any, defaults: str) -> None:
        """Read a graph now, and anything else in the first trial."""
        if isinstance(template := self._template, Node2Vec):
            if isinstance(corpus, Walks):
                template._take_settings(corpus)
                self._fixed |= template._walk_settings()
            corpus = template._walks(corpus)
        elif are_files(corpus) and self._corpus_file is None:
            corpus, self._corpus_file = None, corpus
        self._corpus = corpus
        self._first_keywords = with_defaults(self._kind, corpus, self._fixed, defaults)

    def run(self, optuna: Any) -> Iterator[Trial]:
        """Yield each trial when it is over."""
        study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=1),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=2),
        )
        states = optuna.trial.TrialState
        told = {"complete": states.COMPLETE, "pruned": states.PRUNED}
        with self._corpora.hold():
            while not self.trials or (monotonic() < self._deadline and self._space.start):
                started, asked = monotonic(), study.ask()
                if not self.trials:
                    model, settings = self._first_model()
                elif (chosen := self._choose(asked)) is not None:
                    model, settings = self._new_model(self._fixed | chosen), chosen
                else:
                    study.tell(asked, state=states.FAIL)
                    if len(study.trials) > 2 * len(self.trials) + 10:
                        return  # Too little time is left for nearly any choice.
                    continue
                self.trials.append(trial := Trial(settings))
                try:
                    self._train(trial, model, asked)
                finally:
                    vars(model).pop("_corpora", None)
                    del model  # Otherwise it would hold its memory while the next is made.
                    trial.seconds = monotonic() - started
                score = trial.score if trial.state == "complete" else None
                study.tell(asked, score, told.get(trial.state, states.FAIL))
                yield trial

    def _new_model(self, keywords: Settings) -> Word2Vec:
        """Return a model with its vocabulary."""
        model = self._kind(**keywords)
        if not isinstance(model, Node2Vec):
            vars(model)["_corpora"] = self._corpora
        model.build_vocab(**self._data_for(model), trim_rule=self._trim_rule)
        return model

    def _data_for(self, model: Word2Vec) -> dict[str, Any]:
        if isinstance(model, Node2Vec) and self._corpus is not None:
            return {"corpus_iterable": model._walks_like(self._corpus)}
        return {"corpus_iterable": self._corpus, "corpus_file": self._corpus_file}

    def _first_model(self) -> tuple[Word2Vec, Settings]:
        """Read the corpus, and return the model that the search starts from, and its settings."""
        model = self._new_model(self._first_keywords)
        model._check_vocabulary()
        for given in filter(None, self._given):
            given.check(model)
        try:
            for part in filter(None, (self._validation, self._test)):
                part.check(model)
        except ValueError:
            cause = "has too few items that the corpus knows to hold a quarter of them out."
            raise ValueError(Message(cause, "Give it more.", "validation")) from None
        if monotonic() >= self._deadline:
            cause = f"is too few: reading the corpus took all {self._seconds:g} of them."
            raise TimeoutError(Message(cause, setting="seconds"))
        self._folds = self._test.folds(model) if self._test else []
        self._counts, self._chosen = model.wv.expandos["count"], dict(model.chosen_settings)
        self._space = Space(model, self._fixed)
        return model, self._chosen | self._space.start

    def _choose(self, asked: Any) -> Settings | None:
        """Return the next settings, with as many epochs as there is time for, or else None."""
        settings = self._chosen | self._space.suggest(asked)
        least, most = self._space.epochs
        if self._pace:
            epoch_seconds = self._pace * self._space.work(settings, self._counts)
            left = self._deadline - monotonic()
            if least * epoch_seconds > left:
                return None
            affordable = int(min(0.9 * left, self._seconds / _LEAST_TRIALS) / epoch_seconds)
            most = max(least, min(affordable, most))
        if "epochs" in self._space.start:
            settings["epochs"] = asked.suggest_int("epochs", least, most, log=True)
        if self._template._tagged and "dbow_words" not in self._fixed:
            if settings.get("dm", self._template.dm):
                settings.pop("dbow_words", None)
            elif self._needs_words:
                settings["dbow_words"] = 1
        return settings

    def _train(self, trial: Trial, model: Word2Vec, asked: Any) -> None:
        judge = _Judge(self._validation, asked, trial, self._deadline)
        started = monotonic()
        try:
            with judge.timer(model):
                length = {"total_examples": model.corpus_count, "epochs": model.epochs}
                model.train(**self._data_for(model), callbacks=[judge], **length)
        except FloatingPointError:
            trial.state, trial.score = "failed", None
            return
        if judge.epochs:
            work = judge.epochs * self._space.work(trial.settings, self._counts)
            self._pace = (monotonic() - started) / work
        self._finish(trial, model)

    def _finish(self, trial: Trial, model: Word2Vec) -> None:
        """Score a trial that ran to its end. One cut short serves if there is no other."""
        if model.stopped_early and (self.best or trial.state == "pruned"):
            return
        trial.score = self._validation(model)
        if not model.stopped_early:
            trial.state = "complete" if math.isfinite(trial.score) else "failed"
        if trial.state == "failed" or (self.best and trial.score <= (self.best.trial.score or 0)):
            return
        trial.held_out_score = self._test(model) if self._test else None
        self.best = _Finished(trial, model, [fold(model) for fold in self._folds])
        if trial is self.trials[0]:
            self.first = self.best

    def result(self) -> Tuned:
        if self.best is None:
            cause = f"All {len(self.trials)} trials diverged, or scored NaN."
            raise FloatingPointError(Message(cause, "Leave {alpha} to the search, or lower it."))
        trial, model, _ = self.best
        if self.first and not self.best.beats(self.first):
            trial, model, _ = self.first
        if trial.state != "complete":
            warn(Message("were too few for one whole run, so it is cut short.", "", "seconds"))
        scores = trial.score, trial.held_out_score
        return Tuned(model, dict(trial.settings), *scores, self.trials, self.best.trial)


class _Judge(CallbackAny2Vec):
    """Stops a trial that is hopeless, or that runs out of time."""

    def __init__(self, validation: Validation, asked: Any, trial: Trial, deadline: float) -> None:
        self._validation, self._asked = validation, asked
        self._trial, self._deadline = trial, deadline
        self.epochs = self._checks = 0

    @contextmanager
    def timer(self, model: Word2Vec) -> Iterator[None]:
        left = min(self._deadline - monotonic(), threading.TIMEOUT_MAX)
        timer = threading.Timer(left, model.stop_training)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def on_train_begin(self, model: Word2Vec) -> None:
        self._validation.check(model)  # Only now does the model know the log that it trains on.

    def on_epoch_begin(self, model: Word2Vec) -> None:
        if monotonic() >= self._deadline:  # `train` forgets a request made before it began.
            model.stop_training()

    def on_epoch_end(self, model: Word2Vec) -> None:
        self.epochs += 1
        checks = _CHECKS * self.epochs // model.epochs
        if max(self._checks, 1) < checks < _CHECKS:  # Early scores say little.
            self._checks, self._trial.score = checks, self._validation(model)
            self._asked.report(self._trial.score, checks)
            if self._asked.should_prune():
                self._trial.state = "pruned"
                model.stop_training()

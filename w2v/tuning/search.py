"""Trying settings one after another, within a time limit."""

import logging
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from w2v._io.opening import exists, is_path
from w2v._system.checks import real_number
from w2v._system.messages import Advice, warn
from w2v.corpus.cache import SharedCorpusCache
from w2v.corpus.graphs.walks import Walks
from w2v.models._validation import Validation, as_validation
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.node2vec import Node2Vec
from w2v.models.word2vec import Word2Vec
from w2v.tuning.space import MOST_EPOCHS, Settings, Space

logger = logging.getLogger("w2v.tune")

_LEAST_TRIALS = 6  # No trial is planned to take more than such a share of the time.
_CHECKS = 4  # A trial is compared with the others at each quarter of its run.
_ONE_RUN_ONLY = ("checkpoint", "resume", "comm", "patience", "callbacks", "dv", "dv_mapfile")


@dataclass
class Trial:
    """One run of the search.

    Attributes:
        settings: The searched settings that it had.
        state: "complete"; "pruned" as hopeless; "failed" by diverging; or "stopped" for time.
        score: Its last score on the part of the validation that the search goes by.
        held_out_score: Its score on the other part, if it was ever the best.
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
        model: The best trial's model.
        settings: The searched settings that gave it. With the fixed ones, they train it again.
        score: Its score on the part of the validation that chose it, which flatters it.
        held_out_score: Its score on a part that the search never saw; None if there is no such.
        trials: Every trial, in order. The first has the default settings.
    """

    model: Any = field(repr=False)
    settings: Settings
    score: float | None
    held_out_score: float | None
    trials: list[Trial] = field(repr=False)


def tune(
    model_class: type[Word2Vec],
    corpus: Any = None,
    *,
    validation: Any,
    seconds: float,
    test: Any = None,
    progress: bool = False,
    **fixed: Any,
) -> Tuned:
    """Search for the settings that score best, starting from the defaults. Needs the extra `tune`.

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
        **fixed: Arguments for every trial. These are not searched.

    Returns:
        The best `model`, its `settings` and scores, and all `trials`.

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
            raise ValueError(Advice("is for a single run.", "Leave it out of a search.", name))
    with _optuna() as optuna:
        search = _Search(model_class, fixed, seconds, deadline)
        search.validate_by(validation, test)
        search.open(corpus)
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
        self.best: tuple[Trial, Word2Vec] | None = None

    def validate_by(self, validation: Any, test: Any) -> None:
        reading = self._template.encoding, self._template.errors
        if (whole := as_validation(validation, *reading)) is None:
            raise TypeError(Advice("is needed, to choose by.", setting="validation"))
        other = as_validation(test, *reading)
        self._given = whole, other
        whole = whole.for_search()
        parts = whole.split() if other is None else (whole, other.for_search())
        self._validation, self._test = parts
        self._needs_words = any(part.needs_words for part in parts if part)
        if self._template._tagged and self._needs_words and not self._fixed.get("dbow_words", 1):
            self._fixed.setdefault("dm", 1)  # PV-DBOW alone would leave nothing to score.

    def open(self, corpus: Any) -> None:
        """Read a graph now, and anything else in the first trial."""
        if isinstance(template := self._template, Node2Vec):
            if isinstance(corpus, Walks):
                template._take_settings(corpus)
                self._fixed |= template._walk_settings()
            corpus = template._walks(corpus)
        elif _are_files(corpus) and self._corpus_file is None:
            corpus, self._corpus_file = None, corpus
        self._corpus, self._space = corpus, Space(template, self._fixed)

    def run(self, optuna: Any) -> Iterator[Trial]:
        """Yield each trial when it is over."""
        starts = self._space.starts()
        study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(n_startup_trials=len(starts) + 1, seed=1),
            pruner=optuna.pruners.MedianPruner(n_startup_trials=len(starts), n_warmup_steps=2),
        )
        for start in starts:
            study.enqueue_trial({name: start[name] for name in start.keys() - {"epochs"}})
        states = optuna.trial.TrialState
        told = {"complete": states.COMPLETE, "pruned": states.PRUNED}
        with self._corpora.hold():
            while not self.trials or (monotonic() < self._deadline and self._space.defaults):
                asked = study.ask()
                wanted = starts[asked.number].get("epochs") if asked.number < len(starts) else None
                if (settings := self._choose(asked, wanted)) is None:
                    study.tell(asked, state=states.FAIL)
                    if len(study.trials) > 2 * len(self.trials) + 10:
                        return  # Too little time is left for nearly any choice.
                    continue
                trial = self._try(settings, asked)
                score = trial.score if trial.state == "complete" else None
                study.tell(asked, score, told.get(trial.state, states.FAIL))
                yield trial

    def _choose(self, asked: Any, epochs: int | None) -> Settings | None:
        """Return the next settings, with as many epochs as there is time for, or else None."""
        settings, least = self._space.suggest(asked), self._template.epochs
        most = least if epochs is None else epochs
        if self._pace:
            epoch_seconds = self._pace * self._space.work(settings, self._counts)
            left = self._deadline - monotonic()
            if least * epoch_seconds > left:
                return None
            affordable = int(min(0.9 * left, self._seconds / _LEAST_TRIALS) / epoch_seconds)
            most = max(least, min(affordable, epochs or MOST_EPOCHS))
        if "epochs" in self._space.defaults:
            settings["epochs"] = asked.suggest_int(
                "epochs", most if epochs else least, most, log=True
            )
        is_dbow = self._template._tagged and not settings.get("dm", self._template.dm)
        if is_dbow and self._needs_words and "dbow_words" not in self._fixed:
            settings["dbow_words"] = 1
        return settings

    def _try(self, settings: Settings, asked: Any) -> Trial:
        self.trials.append(trial := Trial(settings))
        started, model = monotonic(), self._kind(**self._fixed, **settings)
        if isinstance(model, Node2Vec) and self._corpus is not None:
            corpus = model._walks_like(self._corpus)
        else:
            corpus, vars(model)["_corpora"] = self._corpus, self._corpora
        model.build_vocab(corpus, corpus_file=self._corpus_file, trim_rule=self._trim_rule)
        if len(self.trials) == 1:
            self._check_first(model)
        judge = _Judge(self._validation, asked, trial, self._deadline)
        training = monotonic()
        try:
            with judge.timer(model):
                length = {"total_examples": model.corpus_count, "epochs": model.epochs}
                model.train(corpus, corpus_file=self._corpus_file, callbacks=[judge], **length)
        except FloatingPointError:
            trial.state, trial.score = "failed", None
        else:
            if judge.epochs:
                work = judge.epochs * self._space.work(settings, self._counts)
                self._pace = (monotonic() - training) / work
            self._finish(trial, model)
        finally:
            del model._corpora
            trial.seconds = monotonic() - started
        return trial

    def _check_first(self, model: Word2Vec) -> None:
        model._check_vocabulary()
        for given in filter(None, self._given):
            given.check(model)
        try:
            for part in filter(None, (self._validation, self._test)):
                part.check(model)
        except ValueError:
            cause = "has too few items that the corpus knows to hold a quarter of them out."
            raise ValueError(Advice(cause, "Give it more.", "validation")) from None
        self._counts = model.wv.expandos["count"]
        if monotonic() >= self._deadline:
            cause = f"is too few: reading the corpus took all {self._seconds:g} of them."
            raise TimeoutError(Advice(cause, setting="seconds"))

    def _finish(self, trial: Trial, model: Word2Vec) -> None:
        """Score a trial that ran to its end. One cut short serves if there is no other."""
        if model.stopped_early and (self.best or trial.state == "pruned"):
            return
        trial.score = self._validation(model)
        if not model.stopped_early:
            trial.state = "complete" if math.isfinite(trial.score) else "failed"
        if trial.state != "failed" and (not self.best or trial.score > (self.best[0].score or 0)):
            trial.held_out_score = self._test(model) if self._test else None
            self.best = trial, model

    def result(self) -> Tuned:
        if self.best is None:
            cause = f"All {len(self.trials)} trials diverged, or scored NaN."
            raise FloatingPointError(Advice(cause, "Leave {alpha} to the search, or lower it."))
        trial, model = self.best
        if trial.state != "complete":
            warn(Advice("were too few for one whole run, so it is cut short.", "", "seconds"))
        return Tuned(model, dict(trial.settings), trial.score, trial.held_out_score, self.trials)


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


def _are_files(corpus: Any) -> bool:
    first = corpus[0] if isinstance(corpus, list | tuple) and corpus else None
    return is_path(corpus) or (is_path(first) and exists(first))

"""Scoring a model: the kinds of `validation`, and the report of `w2v evaluate`."""

from __future__ import annotations

import hashlib
import numbers
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v._io.opening import File, is_path
from w2v._system.messages import Message
from w2v.models._logs import recommender_of, trained_histories
from w2v.vectors._histories import Histories, History
from w2v.vectors._recommend import Recommender, measure
from w2v.vectors._word_tests import Evaluator, SectionResult, WordTest

if TYPE_CHECKING:
    from w2v.models.keyedvectors import KeyedVectors

Model = Any
"""A `Word2Vec` or a subclass. Its module imports this one, so the class cannot be named here."""

_TOPN = 10
_FOLDS = 10


class Validation:
    """Scores a model. Higher is better."""

    needs_words = True
    """Whether scoring is sure to read the word vectors."""

    def __call__(self, model: Model) -> float:
        raise NotImplementedError

    def check(self, model: Model) -> None:
        """Raise now, with the vocabulary built, any error that scoring would after an epoch."""

    def digest(self) -> str:
        """Return a digest of the test, so that a resumed run can tell that it has the same one."""
        return hashlib.sha256(repr(self._contents()).encode(errors="surrogatepass")).hexdigest()

    def for_search(self) -> Validation:
        """Return the validation by which tuning compares runs with different settings."""
        return self

    def split(self) -> tuple[Validation, Validation | None]:
        """Return a part to choose settings by and, if there are items, one to judge the choice."""
        held_out = self._part(lambda count: np.flatnonzero(_is_held_out(count)))
        searched = self._part(lambda count: np.flatnonzero(~_is_held_out(count)))
        return searched or self, held_out

    def folds(self, model: Model) -> list[Validation]:
        """Return parts that the model can be scored on, whose spread shows the score's noise."""
        usable = []
        for number in range(_FOLDS):
            if (fold := self._part(partial(np.arange, number, step=_FOLDS))) is None:
                return []
            with suppress(ValueError):
                fold.check(model)
                usable.append(fold)
        return usable or [self]

    def _contents(self) -> object:
        raise NotImplementedError

    def _part(self, choose: Callable[[int], np.ndarray]) -> Validation | None:
        """Return the validation on the positions `choose(number of items)`, if there are items."""
        return None


@dataclass
class _Function(Validation):
    function: Callable[[Model], object]
    needs_words = False

    def __call__(self, model: Model) -> float:
        if not isinstance(score := self.function(model), numbers.Real):
            raise TypeError(Message(f"must return a number, not {score!r:.60}.", "", "validation"))
        return float(score)

    def _contents(self) -> object:
        return getattr(self.function, "__name__", type(self.function).__name__)


@dataclass
class _WordTests(Validation):
    tests: list[WordTest]

    def __call__(self, model: Model) -> float:
        return fmean(test.score(model.wv.index_to_key, model.wv.vectors) for test in self.tests)

    def check(self, model: Model) -> None:
        if not (getattr(model, "dm", True) or model.dbow_words):
            cause = "scores word vectors, which plain PV-DBOW does not train."
            raise ValueError(Message(cause, "Pass {dbow_words=1}.", "validation"))
        evaluator = Evaluator(model.wv.index_to_key, np.empty(0))  # No vector is read yet.
        for test in self.tests:
            if sum(map(evaluator.knows, test.words())) < 2:
                raise ValueError(
                    f"Of the {len(test.items):,} items of {test.name}, fewer than two have only "
                    f"words of the vocabulary. Validate on words that the corpus has."
                )

    def _contents(self) -> object:
        return [test.items for test in self.tests]

    def _part(self, choose: Callable[[int], np.ndarray]) -> Validation:
        return _WordTests(
            [WordTest(t.name, [t.items[at] for at in choose(len(t.items))]) for t in self.tests]
        )


@dataclass
class _Histories(Validation):
    histories: Histories
    with_cosine: bool = False

    def __call__(self, model: Model) -> float:
        recommender, test = self._prepare(model)
        methods = [recommender.probabilities]
        if self.with_cosine:
            methods.append(recommender.cosines)
        size = len(recommender.keys)
        return fmean(measure(method, test, size, _TOPN)["hit_rate"] for method in methods)

    def check(self, model: Model) -> None:
        # A request with no history raises the errors of a model that cannot recommend.
        model.recommend([])
        self._prepare(model)

    def for_search(self) -> Validation:
        # Settings that recommend equally well can differ twofold in the quality of similar items.
        return replace(self, with_cosine=True)

    def _prepare(self, model: Model) -> tuple[Recommender, list[History]]:
        recommender = recommender_of(model)
        held_out = self.histories.held_out(trained_histories(model))
        return recommender, recommender.encode_test(held_out)

    def _contents(self) -> object:
        return self.histories.hashes().tolist()

    def _part(self, choose: Callable[[int], np.ndarray]) -> Validation:
        return replace(self, histories=self.histories.take(choose(len(self.histories))))


def as_validation(
    given: object, encoding: str = "utf-8", errors: str = "strict"
) -> Validation | None:
    """Read what the user gave, so that a mistake in it shows before any training."""
    if given is None or isinstance(given, Validation):
        return given
    if callable(given):
        return _Function(given)
    if _is_file(given):
        given = [given]
    if not isinstance(given, Iterable):
        cause = f"must be a test file, histories or a function of the model, not {given!r:.60}."
        raise TypeError(Message(cause, setting="validation"))
    items: Any = given if hasattr(given, "histories") else list(given)
    if not len(items):
        raise ValueError(Message("is empty.", setting="validation"))
    if isinstance(items, list) and all(map(_is_file, items)):
        return _WordTests([_read_test(file, encoding, errors) for file in items])
    return _Histories(Histories.of(items))


def _is_file(value: object) -> bool:
    return is_path(value) or hasattr(value, "read")


def _read_test(file: File, encoding: str, errors: str) -> WordTest:
    try:
        return WordTest.read(file, encoding, errors)
    except ValueError as error:
        if isinstance(error, UnicodeError) or not isinstance(message := error.args[0], Message):
            raise
        # The reader's remedy names arguments that only the evaluate_ methods have.
        forms = "To validate, give lines of two words and one rating, or of four words"
        remedy = f"{forms}; or histories, as lists or as Events(file, by=..., item=...)."
        shell = f"{forms}; or add --next-item for histories, or --by for a log."
        raise ValueError(Message(message.cause, remedy, shell=shell)) from None


def _is_held_out(count: int) -> np.ndarray:
    """Hold out one item in four. Shuffle, with a fixed seed, since test files are often sorted."""
    return np.random.default_rng(0).permutation(count) % 4 == 3


def report(
    wv: KeyedVectors,
    test: WordTest,
    restrict_vocab: int | None,
    case_insensitive: bool,
    dummy4unknown: bool,
) -> dict[str, Any]:
    """Return the scores on a test as plain data. FastText makes vectors for its unknown words."""
    if getattr(wv, "bucket", 0):
        fold = str.lower if case_insensitive else str
        frequent = wv.index_to_key[:restrict_vocab]
        known = {fold(str(key)) for key in frequent}
        words = (fold(word) for item in test.words() for word in item)
        wv = wv.vectors_for_all([*frequent, *(word for word in words if word not in known)])
        restrict_vocab = None
    keys, vectors = wv.index_to_key, wv.vectors
    evaluator = Evaluator(keys, vectors, restrict_vocab, case_insensitive, dummy4unknown)
    if not test.is_analogies:
        pearson, spearman, unknown = evaluator.pairs(test)
        return {"spearman": spearman[0], "pearson": pearson[0], "coverage": 1 - unknown / 100}
    *sections, total = evaluator.analogies(test)
    counts = _counts(total)
    return counts | {
        "coverage": counts["asked"] / len(test.items),
        "sections": [{"section": part["section"]} | _counts(part) for part in sections],
    }


def _counts(result: SectionResult) -> dict[str, Any]:
    correct = len(result["correct"])
    asked = correct + len(result["incorrect"])
    return {"accuracy": correct / asked if asked else None, "correct": correct, "asked": asked}

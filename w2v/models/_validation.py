"""The kinds of `validation`, each as a function from a model to a score."""

import hashlib
import numbers
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from w2v._io.opening import is_path
from w2v._system.messages import Message
from w2v.vectors import _recommend as next_item
from w2v.vectors._histories import Histories
from w2v.vectors._word_tests import WordTest

_TOPN = 10
_HELD_OUT = 4  # one item in so many
_FOLDS = 10


class Validation:
    """Scores a model. Higher is better."""

    needs_words = True
    """Whether it surely reads the word vectors."""

    def __call__(self, model: Any) -> float:
        raise NotImplementedError

    def check(self, model: Any) -> None:
        """Raise now, with the vocabulary built, any error that scoring would after an epoch."""

    def digest(self) -> str:
        """Digest what it scores, so that a resumed run can tell that it is the same."""
        return hashlib.sha256(repr(self._contents()).encode(errors="surrogatepass")).hexdigest()

    def _contents(self) -> object:
        raise NotImplementedError

    def for_search(self) -> "Validation":
        """Return the form of it that compares whole runs with different settings."""
        return self

    def split(self) -> tuple["Validation", "Validation | None"]:
        """Return a part to choose settings by, and a part to judge the choice, if it has parts."""
        return self, None

    def folds(self, model: Any) -> list["Validation"]:
        """Return parts that the model can be scored on, whose spread shows the score's noise."""
        usable = []
        for fold in map(self._fold, range(_FOLDS)):
            if fold is not None:
                with suppress(ValueError):
                    fold.check(model)
                    usable.append(fold)
        return usable or ([self] if self._fold(0) else [])

    def _fold(self, number: int) -> "Validation | None":
        return None


@dataclass
class _Function(Validation):
    function: Callable[[Any], Any]
    needs_words = False

    def __call__(self, model: Any) -> float:
        if not isinstance(score := self.function(model), numbers.Real):
            raise TypeError(Message(f"must return a number, not {score!r:.60}.", "", "validation"))
        return float(score)

    def _contents(self) -> object:
        return getattr(self.function, "__name__", type(self.function).__name__)


@dataclass
class _WordTests(Validation):
    tests: list[WordTest]

    def __call__(self, model: Any) -> float:
        return fmean(test.score(model.wv.index_to_key, model.wv.vectors) for test in self.tests)

    def _contents(self) -> object:
        return [test.items for test in self.tests]

    def check(self, model: Any) -> None:
        if not model._trains_words:
            cause = "scores word vectors, which plain PV-DBOW does not train."
            raise ValueError(Message(cause, "Pass {dbow_words=1}.", "validation"))
        for test in self.tests:
            test.check(model.wv.index_to_key)

    def split(self) -> tuple[Validation, Validation]:
        halves = [[replace(test, items=part) for part in _parts(test.items)] for test in self.tests]
        return _WordTests([half[0] for half in halves]), _WordTests([half[1] for half in halves])

    def _fold(self, number: int) -> Validation:
        return _WordTests([replace(test, items=test.items[number::_FOLDS]) for test in self.tests])


@dataclass
class _Histories(Validation):
    histories: Histories
    with_cosine: bool = False

    def __call__(self, model: Any) -> float:
        recommender = model._recommender()
        encoded = recommender.encode_test(self.histories.held_out(model._trained_histories))
        scorers = [recommender.probabilities, *[recommender.cosines] * self.with_cosine]
        size = len(recommender.keys)
        return fmean(next_item.measure(f, encoded, size, _TOPN)["hit_rate"] for f in scorers)

    def _contents(self) -> object:
        return self.histories.hashes().tolist()

    def for_search(self) -> Validation:
        # Settings that recommend equally well can differ twofold in the quality of similar items.
        return replace(self, with_cosine=True)

    def check(self, model: Any) -> None:
        model._recommender().encode_test(self.histories.held_out(model._trained_histories))

    def split(self) -> tuple[Validation, Validation]:
        searched, held_out = _parts(list(range(len(self.histories))))
        return self._of(searched), self._of(held_out)

    def _fold(self, number: int) -> Validation:
        return self._of(range(number, len(self.histories), _FOLDS))

    def _of(self, chosen: Iterable[int]) -> Validation:
        return replace(self, histories=self.histories.take(np.fromiter(chosen, np.intp)))


def as_validation(given: Any, encoding: str = "utf-8", errors: str = "strict") -> Validation | None:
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
        return _WordTests([WordTest.read(file, encoding, errors) for file in items])
    return _Histories(Histories.of(items))


def _is_file(value: Any) -> bool:
    return is_path(value) or hasattr(value, "read")


def _parts(items: list[Any]) -> tuple[list[Any], list[Any]]:
    """Always the same two, and at random, since test files are often sorted."""
    held = np.random.default_rng(0).permutation(len(items)) % _HELD_OUT == _HELD_OUT - 1
    return [items[i] for i in np.flatnonzero(~held)], [items[i] for i in np.flatnonzero(held)]

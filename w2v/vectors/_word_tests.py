"""Score vectors on analogies and on rated word pairs.

The `evaluate_` methods, validation and the command all read a `WordTest`, and give it to an
`Evaluator`.
"""

import io
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from w2v._io.decoding import text_lines
from w2v._io.opening import File, name_of
from w2v.vectors import _evaluation_files as files
from w2v.vectors._cosine import Floats, unit_rows
from w2v.vectors._evaluation_files import Question
from w2v.vectors._keys import Key
from w2v.vectors._row_filter import RowFilter
from w2v.vectors._search import Analogies, top_k

logger = logging.getLogger("w2v.models.keyedvectors")

RESTRICT_VOCAB = 300_000
_FIRST_CANDIDATES = 5

Correlation = tuple[float, float]
"""SciPy's result of a correlation: the coefficient and the p-value."""
Solver = Callable[[NDArray[np.int64], int], list[list[int]]]
"""Takes questions, as the rows of their words a, b and c, and a count of best rows to find."""


class SectionResult(TypedDict):
    """The questions of one section, by how they were answered."""

    section: str
    correct: list[Question]
    incorrect: list[Question]


class PairsResult(NamedTuple):
    """How well cosines agree with ratings, and the percentage of pairs with an unknown word."""

    pearson: Correlation
    spearman: Correlation
    unknown: float


@dataclass(frozen=True)
class WordTest:
    """A test set. Its items are all (word, word, rating), or all questions of four words."""

    name: str
    items: list[tuple[Any, ...]]
    sections: Sequence[files.Section] = ()

    @classmethod
    def of_analogies(cls, source: File, encoding: str, errors: str) -> "WordTest":
        """Read a file of analogies."""
        sections = files.read_analogies(source, encoding, errors)
        return cls(name_of(source), [item for _, items in sections for item in items], sections)

    @classmethod
    def read(
        cls,
        source: File,
        encoding: str,
        errors: str,
        delimiter: str = "\t",
        column: int | str | None = None,
    ) -> "WordTest":
        """Read a file of either kind. `delimiter` and `column` apply to rated pairs."""
        files.check_is_text(source)
        name, lines = name_of(source), list(text_lines(source, encoding=encoding, errors=errors))
        copy = io.StringIO("\n".join(lines))  # The source may be a pipe, which is read only once.
        copy.name = name  # type: ignore[misc]
        if files.holds_analogies(name, lines):
            return cls.of_analogies(copy, encoding, errors)
        return cls(name, files.read_pairs(copy, delimiter, encoding, errors, column))

    @property
    def is_analogies(self) -> bool:
        """Whether the items are questions, and not rated pairs."""
        return len(self.items[0]) == 4

    def words(self) -> list[tuple[str, ...]]:
        """Return the words of each item."""
        return [item if len(item) == 4 else item[:2] for item in self.items]

    def score(self, keys: Sequence[Key], vectors: Floats) -> float:
        """Return the accuracy or Spearman's correlation, over the items whose words are known."""
        evaluator = Evaluator(keys, vectors)
        if self.is_analogies:
            return accuracy(evaluator.analogies(self)[-1])
        return evaluator.pairs(self).spearman[0]


class Evaluator:
    """Scores the first keys of a table. The arguments are those of the `evaluate_` methods."""

    def __init__(
        self,
        keys: Sequence[Key],
        vectors: Floats,
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> None:
        self._fold: Callable[[str], str] = str.upper if case_insensitive else str
        self.words = [None if k is None else self._fold(str(k)) for k in keys[:restrict_vocab]]
        # Going backwards lets the earliest spelling of a word overwrite the later ones.
        self._rows = dict(zip(reversed(self.words), reversed(range(len(self.words))), strict=True))
        self._vectors = vectors[: len(self.words)]
        self._dummy4unknown = dummy4unknown

    def knows(self, words: Sequence[str]) -> bool:
        """Tell whether all the words have vectors."""
        return all(self._fold(word) in self._rows for word in words)

    def analogies(
        self, test: WordTest, multiply: bool = False, solver: Solver | None = None
    ) -> list[SectionResult]:
        """Return the result of each section, and then of all the questions.

        Answers come from a user's `solver`, or else from 3CosMul if `multiply`, or from 3CosAdd.
        """
        folded = {question: tuple(map(self._fold, question)) for question in test.items}
        asked = [folded[question] for question in test.items]
        answerable = [words for words in asked if all(map(self._rows.__contains__, words))]
        answers = self._answers(list(dict.fromkeys(answerable)), multiply, solver)
        level = logging.INFO if answerable else logging.WARNING
        text = "%d of the %d questions in %s have an unknown word"
        logger.log(level, text, len(asked) - len(answerable), len(asked), test.name)
        results = []
        for title, questions in [*test.sections, ("Total accuracy", test.items)]:
            result = SectionResult(section=title, correct=[], incorrect=[])
            for question in map(folded.__getitem__, questions):
                if answers.get(question) == question[3]:
                    result["correct"].append(question)
                elif self._dummy4unknown or question in answers:
                    result["incorrect"].append(question)
            log_accuracy(result)
            results.append(result)
        return results

    def _answers(
        self, questions: list[Question], multiply: bool, solver: Solver | None
    ) -> dict[Question, str | None]:
        """Find for each question the best word that is no spelling of its first three."""
        answers = {}
        count, all_rows = _FIRST_CANDIDATES, RowFilter(range(len(self._vectors)))
        while questions:
            rows = np.array([[self._rows[word] for word in words[:3]] for words in questions])
            if solver is None:
                rankings = top_k(Analogies(self._vectors, rows, multiply), count, all_rows)
                found = [[row for row, _ in ranking] for ranking in rankings]
            else:
                found = solver(rows, count)
            for question, best in zip(questions, found, strict=True):
                words = (self.words[row] for row in best if row < len(self.words))
                answers[question] = next((w for w in words if w not in (None, *question[:3])), None)
            if count >= len(self.words):
                break
            questions = [question for question in questions if answers[question] is None]
            count *= 4
        return answers

    def pairs(self, test: WordTest) -> PairsResult:
        """Correlate the cosines of the pairs with their ratings."""
        from scipy import stats

        rows = np.array([[self._rows.get(self._fold(w), -1) for w in ws] for ws in test.words()])
        known = (rows >= 0).all(axis=1)
        ratings = np.array([rating for _, _, rating in test.items])
        cosines = np.zeros(len(rows))
        first, second = (unit_rows(self._vectors[side]) for side in rows[known].T)
        cosines[known] = np.einsum("ij,ij->i", first, second)
        if not self._dummy4unknown:
            ratings, cosines = ratings[known], cosines[known]
        if len(ratings) < 2:
            raise ValueError(
                f"a correlation needs two pairs of known words, and {test.name} has "
                f"{known.sum()} among its {len(rows)} pairs"
            )
        unknown = 100 * int((~known).sum()) / len(rows)
        pearson, spearman = stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines)
        return PairsResult(pearson, spearman, unknown)


def accuracy(result: SectionResult) -> float:
    """Return the share of a section's questions that were answered rightly, or 0 if it has none."""
    return len(result["correct"]) / max(1, len(result["correct"]) + len(result["incorrect"]))


def log_accuracy(result: SectionResult) -> None:
    """Log a section's accuracy, if it has questions."""
    right = len(result["correct"])
    if asked := right + len(result["incorrect"]):
        logger.info("%r: %.1f%% (%d/%d)", result["section"], 100 * right / asked, right, asked)

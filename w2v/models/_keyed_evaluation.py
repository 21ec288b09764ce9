"""The part of KeyedVectors that scores the vectors on analogies and on rated word pairs."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from w2v._io.opening import name_of
from w2v.models._keyed_queries import KeyedQueries
from w2v.vectors import search
from w2v.vectors.cosine import unit_rows
from w2v.vectors.evaluation_files import Question, read_analogies, read_pairs

logger = logging.getLogger("w2v.models.keyedvectors")

METHOD_NAMES = {"3cosadd": "most_similar", "3cosmul": "most_similar_cosmul"}
FIRST_CANDIDATES = 5


class Spellings:
    """The first keys of a table as a test set spells them. The earliest spelling is the word."""

    def __init__(self, keys: list[Any], case_insensitive: bool) -> None:
        self.fold: Callable[[str], str] = str.upper if case_insensitive else str
        self.words = list(map(self.fold, map(str, keys)))
        self.rows = dict(zip(reversed(self.words), range(len(keys) - 1, -1, -1), strict=True))


class KeyedEvaluation(KeyedQueries):
    """Scores on the usual test sets."""

    def evaluate_word_analogies(
        self,
        analogies: Any,
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str | Callable[..., Any] = "most_similar",
        *,
        encoding: str = "utf8",
        errors: str = "strict",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Return the share of analogies answered rightly, and the results of each section.

        The file has headings (": name") and lines of four words: a is to b as c is to d. Each
        result has "section", "correct" and "incorrect", and the last is the total.

        Only the first `restrict_vocab` keys take part. A question with another word is left out,
        or counts as wrong with `dummy4unknown`. `similarity_function` is "most_similar",
        "most_similar_cosmul", or another method's name or a function with their arguments.
        """
        method = self._analogy_method(similarity_function)
        known = self._spellings(restrict_vocab, case_insensitive)
        sections = [
            (name, [tuple(map(known.fold, question)) for question in questions])
            for name, questions in read_analogies(analogies, encoding, errors)
        ]
        asked = [question for _, questions in sections for question in questions]
        answerable = [words for words in asked if all(map(known.rows.__contains__, words))]
        answers = self._answer(list(dict.fromkeys(answerable)), known, method)

        total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
        results = []
        for name, questions in sections:
            result: dict[str, Any] = {"section": name, "correct": [], "incorrect": []}
            for question in questions:
                if dummy4unknown or question in answers:
                    verdict = "correct" if answers.get(question) == question[3] else "incorrect"
                    result[verdict].append(question)
                    total[verdict].append(question)
            self.log_accuracy(result)
            results.append(result)
        logger.log(
            logging.INFO if answerable else logging.WARNING,
            "%d of the %d questions in %s have an unknown word",
            *(len(asked) - len(answerable), len(asked), name_of(analogies)),
        )
        return self._log_evaluate_word_analogies(total), [*results, total]

    def _spellings(self, restrict_vocab: int | None, case_insensitive: bool) -> Spellings:
        keys = self.index_to_key[:restrict_vocab]
        del keys[self._rows_in_use() :]
        return Spellings(keys, case_insensitive)

    def _analogy_method(self, choice: str | Callable[..., Any]) -> Callable[..., Any]:
        if isinstance(choice, str):
            method = getattr(self, METHOD_NAMES.get(choice.lower(), choice), None)
        else:
            method = choice
        if not callable(method):
            raise ValueError(
                f"similarity_function={choice!r} is not a method: "
                "use 'most_similar' or 'most_similar_cosmul'"
            )
        return method

    def _answer(
        self, questions: list[Question], known: Spellings, method: Callable[..., Any]
    ) -> dict[Question, str | None]:
        """Find for each question the best word that is no spelling of its first three."""
        answers: dict[Question, str | None] = {}
        count = FIRST_CANDIDATES
        while questions:
            rows = np.array([[known.rows[word] for word in question[:3]] for question in questions])
            candidates = self._candidates(rows, len(known.words), count, method)
            for question, found in zip(questions, candidates, strict=True):
                words = (known.words[row] for row in found if 0 <= row < len(known.words))
                answers[question] = next((w for w in words if w not in question[:3]), None)
            if count >= len(known.words):
                break
            questions = [question for question in questions if answers[question] is None]
            count *= 4
        return answers

    def _candidates(
        self, questions: np.ndarray, searched: int, count: int, method: Callable[..., Any]
    ) -> list[list[int]]:
        """Return the `count` best of the first `searched` rows for each three rows a, b, c."""
        function = method.__func__ if getattr(method, "__self__", None) is self else None  # type: ignore[attr-defined]
        if function in (KeyedQueries.most_similar, KeyedQueries.most_similar_cosmul):
            multiply = function is KeyedQueries.most_similar_cosmul
            vectors = self.vectors[:searched]
            return search.solve_analogies(vectors, questions, count, multiply).tolist()
        candidates = []
        for rows in questions:
            a, b, c = (self.index_to_key[row] for row in rows)
            found = method(positive=[b, c], negative=[a], topn=count, restrict_vocab=searched)
            candidates.append([self.get_index(key) for key, _ in found])
        return candidates

    @staticmethod
    def _log_evaluate_word_analogies(section: dict[str, Any]) -> float:
        right = len(section["correct"])
        asked = right + len(section["incorrect"])
        if not asked:
            return 0.0
        logger.info("%s: %.1f%% (%d/%d)", section["section"], 100 * right / asked, right, asked)
        return right / asked

    @staticmethod
    def log_accuracy(section: dict[str, Any]) -> None:
        """Log the share of right answers in one result of `evaluate_word_analogies`."""
        KeyedEvaluation._log_evaluate_word_analogies(section)

    def evaluate_word_pairs(
        self,
        pairs: Any,
        delimiter: str | None = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = 300000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        *,
        errors: str = "strict",
    ) -> tuple[Any, Any, float]:
        """Correlate cosines with the ratings in a file whose lines are two words and a number.

        Returns Pearson's and Spearman's results, each a coefficient and a p-value, and the
        percentage of pairs with a word outside the first `restrict_vocab` keys. Those pairs are
        left out, or given similarity 0 with `dummy4unknown`.
        """
        from scipy import stats

        known = self._spellings(restrict_vocab, case_insensitive)
        rated = read_pairs(pairs, delimiter, encoding, errors)
        rows = np.array([[known.rows.get(known.fold(w), -1) for w in pair[:2]] for pair in rated])
        found = (rows >= 0).all(axis=1)
        ratings = np.array([rating for _, _, rating in rated])
        cosines = np.zeros(len(rated))
        first, second = (unit_rows(self.vectors[side]) for side in rows[found].T)
        cosines[found] = np.einsum("ij,ij->i", first, second)
        if not dummy4unknown:
            ratings, cosines = ratings[found], cosines[found]
        if len(ratings) < 2:
            raise ValueError(
                f"a correlation needs two pairs of known words, and {name_of(pairs)} has "
                f"{found.sum()} among its {len(rated)} pairs"
            )
        pearson, spearman = stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines)
        unknown = 100 * int((~found).sum()) / len(rated)
        self.log_evaluate_word_pairs(pearson, spearman, unknown, name_of(pairs))
        return pearson, spearman, unknown

    @staticmethod
    def log_evaluate_word_pairs(pearson: Any, spearman: Any, oov: float, pairs: Any) -> None:
        """Log the result of `evaluate_word_pairs`."""
        logger.info(
            "%s: Pearson %.4f, Spearman %.4f; %.1f%% of pairs have an unknown word",
            *(pairs, pearson[0], spearman[0], oov),
        )

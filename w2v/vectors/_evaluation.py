"""Score vectors on analogies and on rated word pairs."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from w2v.vectors._cosine import unit_rows
from w2v.vectors._evaluation_files import Question, RatedPair, Section

logger = logging.getLogger("w2v.models.keyedvectors")

FIRST_CANDIDATES = 5
Solver = Callable[[np.ndarray, int], Any]
"""Gives so many of the best rows for each question, which is the rows of its words a, b and c."""


class Spellings:
    """The first keys of a table as a test set spells them. The earliest spelling is the word."""

    def __init__(self, keys: Sequence[Any], case_insensitive: bool) -> None:
        self.fold: Callable[[str], str] = str.upper if case_insensitive else str
        self.words = [None if key is None else self.fold(str(key)) for key in keys]
        self.rows = dict(zip(reversed(self.words), range(len(keys) - 1, -1, -1), strict=True))


def score_analogies(
    name: str, sections: list[Section], known: Spellings, solve: Solver, dummy4unknown: bool
) -> list[dict[str, Any]]:
    """Return the "correct" and "incorrect" questions of each section, and then of all."""
    sections = [(title, [tuple(map(known.fold, q)) for q in part]) for title, part in sections]
    asked = [question for _, questions in sections for question in questions]
    answerable = [words for words in asked if all(map(known.rows.__contains__, words))]
    answers = _answers(list(dict.fromkeys(answerable)), known, solve)
    logger.log(
        logging.INFO if answerable else logging.WARNING,
        "%d of the %d questions in %s have an unknown word",
        *(len(asked) - len(answerable), len(asked), name),
    )
    results = []
    for title, questions in [*sections, ("Total accuracy", asked)]:
        result: dict[str, Any] = {"section": title, "correct": [], "incorrect": []}
        for question in questions:
            if dummy4unknown or question in answers:
                verdict = "correct" if answers.get(question) == question[3] else "incorrect"
                result[verdict].append(question)
        results.append(result)
    return results


def _answers(questions: list[Question], known: Spellings, solve: Solver) -> dict[Question, Any]:
    """Find for each question the best word that is no spelling of its first three."""
    answers = {}
    count = FIRST_CANDIDATES
    while questions:
        rows = np.array([[known.rows[word] for word in question[:3]] for question in questions])
        for question, found in zip(questions, solve(rows, count), strict=True):
            words = (known.words[row] for row in found if 0 <= row < len(known.words))
            answers[question] = next((w for w in words if w not in (None, *question[:3])), None)
        if count >= len(known.words):
            break
        questions = [question for question in questions if answers[question] is None]
        count *= 4
    return answers


def log_accuracy(section: dict[str, Any]) -> float:
    """Log and return the share of a section's questions that were answered rightly."""
    right = len(section["correct"])
    asked = right + len(section["incorrect"])
    if not asked:
        return 0.0
    logger.info("%r: %.1f%% (%d/%d)", section["section"], 100 * right / asked, right, asked)
    return right / asked


def score_pairs(
    name: str, pairs: list[RatedPair], known: Spellings, vectors: np.ndarray, dummy4unknown: bool
) -> tuple[Any, Any, float]:
    """Return Pearson's and Spearman's correlations, and the percentage of unknown pairs."""
    from scipy import stats

    rows = np.array([[known.rows.get(known.fold(w), -1) for w in pair[:2]] for pair in pairs])
    found = (rows >= 0).all(axis=1)
    ratings = np.array([rating for _, _, rating in pairs])
    cosines = np.zeros(len(pairs))
    first, second = (unit_rows(vectors[side]) for side in rows[found].T)
    cosines[found] = np.einsum("ij,ij->i", first, second)
    if not dummy4unknown:
        ratings, cosines = ratings[found], cosines[found]
    if len(ratings) < 2:
        raise ValueError(
            f"a correlation needs two pairs of known words, and {name} has "
            f"{found.sum()} among its {len(pairs)} pairs"
        )
    unknown = 100 * int((~found).sum()) / len(pairs)
    return stats.pearsonr(ratings, cosines), stats.spearmanr(ratings, cosines), unknown

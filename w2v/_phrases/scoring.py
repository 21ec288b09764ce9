"""Score the keys of a phrase model's counts, which do not record where their words meet."""

import math
from collections.abc import Callable, Collection, Container, Iterable, Iterator

Candidate = tuple[str, float] | tuple[None, None]
"""A phrase and its score, or `(None, None)` for words that are not a phrase."""
ScoreCandidate = Callable[[str, str, list[str]], Candidate]
"""Scores a first word and a last word, with the connector words between them."""


def phrase_scores(
    keys: Iterable[str], delimiter: str, connector_words: Collection[str], score: ScoreCandidate
) -> dict[str, float]:
    """Return the score of each key that is a phrase: the best, if it can be read several ways."""
    best: dict[str, float] = {}
    for key in (key for key in keys if delimiter in key):
        for reading in readings(key, delimiter, connector_words):
            phrase, value = score(*reading)
            if phrase is not None and value is not None:
                best[phrase] = max(value, best.get(phrase, value))
    return best


def lower_scores(
    best: dict[str, float],
    words: Container[str],
    delimiter: str,
    connector_words: Collection[str],
    score: ScoreCandidate,
) -> dict[tuple[str, str, str], float]:
    """Return the score of each (phrase, first word, last word) that is not the phrase's best.

    "new_york" + "times" may be a phrase where "new" + "york_times" is not.
    """
    lower = {}
    for phrase in (phrase for phrase in best if phrase.find(delimiter) != phrase.rfind(delimiter)):
        for first, last, between in readings(phrase, delimiter, connector_words):
            if first in words and last in words:
                value = score(first, last, between)[1]
                if value != best[phrase]:
                    lower[phrase, first, last] = -math.inf if value is None else value
    return lower


def readings(
    phrase: str, delimiter: str, connector_words: Collection[str]
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each first word, last word and connectors between that are spelled as `phrase`.

    A phrase can have several readings, because a word may itself hold the delimiter.
    """
    cut = phrase.find(delimiter)
    while cut >= 0:
        pending: list[tuple[str, list[str]]] = [(phrase[cut + len(delimiter) :], [])]
        while pending:
            rest, between = pending.pop()
            if phrase[:cut] not in connector_words and rest not in connector_words:
                yield phrase[:cut], rest, between
            if delimiter in rest:
                pending += [
                    (rest[len(word + delimiter) :], [*between, word])
                    for word in connector_words
                    if word + delimiter and rest.startswith(word + delimiter)
                ]
        cut = phrase.find(delimiter, cut + 1)

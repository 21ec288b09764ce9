"""A phrase model's counts: making them, forgetting the rarest, and finding the phrases in them.

Words and pairs share one dictionary, in which a pair's key is its words joined by the delimiter.
A key does not record where its words meet, so scoring it tries each way to cut it.
"""

import logging
import math
from collections.abc import Callable, Collection, Container, Iterable, Iterator

import numpy as np

from w2v._phrases._counter import PairCounter
from w2v._phrases.table import PhraseTable
from w2v._vocab._encoder import check_characters

logger = logging.getLogger("w2v.models.phrases")

Candidate = tuple[str, float] | tuple[None, None]
"""A phrase and its score, or `(None, None)` for words that are not a phrase."""
ScoreCandidate = Callable[[str, str, list[str]], Candidate]
"""Scores a first word and a last word, with the connector words between them."""


def check_sentence(sentence: object, name: str = "a sentence") -> None:
    """Raise TypeError for what cannot hold tokens, such as a data frame's missing value."""
    if not np.iterable(sentence):
        raise TypeError(
            f"{name} is {sentence!r:.60}, not a list of tokens. "
            "Drop missing values, as dropna() does, or put [] in their place"
        )


def count_pairs(
    sentences: Iterable[Iterable[str]],
    delimiter: str,
    connector_words: Collection[str],
    max_size: int,
    progress_per: int,
) -> tuple[dict[str, int], int, int]:
    """Return the counts, the number of words read, and the next `floor` for `prune`."""
    counts: dict[str, int] = PhraseTable()
    counter = PairCounter(delimiter, connector_words)
    words, floor, room, warned = 0, 1, max_size, False
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, str):
            check_characters(sentence, f"Sentence {number - 1}", warned)
            warned = True
        try:
            words += counter.add(sentence)
        except TypeError:
            check_sentence(sentence, f"sentence {number - 1} (counting from 0)")
            raise
        if len(counter) > room:
            counter.move_to(counts)
            floor = prune(counts, max_size, floor)
            room = max_size - len(counts)
        if number % progress_per == 0:
            logger.info("counted phrases in %d sentences, %d words", number, words)
    counter.move_to(counts)
    logger.info("found %d distinct words and pairs in %d words", len(counts), words)
    return counts, words, floor


def prune(counts: dict[str, int], max_size: int, floor: int) -> int:
    """If there are too many counts, forget those under `floor`. Return the next floor."""
    if len(counts) <= max_size:
        return floor
    rare = [key for key, count in counts.items() if count < floor]
    for key in rare:
        del counts[key]
    logger.info("too many words and pairs: forgot %d counted under %d", len(rare), floor)
    return floor + 1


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

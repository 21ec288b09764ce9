"""The dictionary behind a phrase model, which notices when it is edited."""

import math
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import Any

from w2v._phrases._joiner import Sieve

ScoreCandidate = Callable[[str, str, list[str]], Any]


def _forgetting(edit: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: "PhraseTable", *arguments: Any, **keywords: Any) -> Any:
        self.settings = None
        return edit(self, *arguments, **keywords)

    return method


class PhraseTable(dict[str, Any]):
    """A dict that carries a sieve made from its contents, valid until it is edited."""

    #: The model's settings that the next two belong to. None marks them as stale.
    settings: tuple[Any, ...] | None = None
    sieve: Sieve | None = None
    tokens_joined = 0

    __setitem__ = _forgetting(dict.__setitem__)
    __delitem__ = _forgetting(dict.__delitem__)
    __ior__ = _forgetting(dict.__ior__)
    clear = _forgetting(dict.clear)
    pop = _forgetting(dict.pop)
    popitem = _forgetting(dict.popitem)
    setdefault = _forgetting(dict.setdefault)
    update = _forgetting(dict.update)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())

    def sieve_for(self, settings: tuple[Any, ...], make: Callable[[], Sieve]) -> Sieve | None:
        """Return the sieve for a model with these settings, once it is worth making."""
        if self.settings != settings:
            self.sieve, self.tokens_joined, self.settings = None, 0, settings
        # Making a sieve costs about what this much text does without one. Waiting until then
        # spares a model that is edited, or learns more, between short texts.
        if self.sieve is None and self.tokens_joined > len(self) // 8:
            self.sieve = make()
        return self.sieve


def phrase_sieve(
    keys: Iterable[str], delimiter: str, connector_words: Collection[str], score: ScoreCandidate
) -> Sieve:
    """Return a sieve that passes the first and last words of each key that is a phrase."""
    return Sieve(
        [
            (first, last)
            for key in keys
            if isinstance(key, str)
            for first, last, between in readings(key, delimiter, connector_words)
            if score(first, last, between)[1] is not None
        ]
    )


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

    There can be several, because a word may itself hold the delimiter.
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

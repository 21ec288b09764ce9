"""The dictionary behind a phrase model, which notices when it is edited."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from w2v.phrases._joiner import Sieve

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


def phrase_scores(keys: Iterable[str], delimiter: str, score: ScoreCandidate) -> dict[str, float]:
    """Return the score of each key that is a phrase."""
    split = (key.split(delimiter) for key in keys if delimiter in key)
    scored = (score(words[0], words[-1], words[1:-1]) for words in split)
    return {phrase: value for phrase, value in scored if phrase is not None and value is not None}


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
            yield phrase[:cut], rest, between
            if delimiter in rest:
                pending += [
                    (rest[len(word + delimiter) :], [*between, word])
                    for word in connector_words
                    if word + delimiter and rest.startswith(word + delimiter)
                ]
        cut = phrase.find(delimiter, cut + 1)

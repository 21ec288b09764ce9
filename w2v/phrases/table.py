"""The dictionary behind a phrase model, which notices when it is edited."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from w2v.phrases._joiner import Sieve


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
    unsieved_tokens = 0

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

"""The dictionary behind a phrase model, which notices when it is edited.

Joining phrases is several times faster with a filter that rules out most pairs of words by their
hashes. Programs edit a model's dictionary directly, and a stale filter would silently lose their
phrases, so every edit drops it.
"""

from collections.abc import Callable
from typing import Any

from w2v._phrases._joiner import PairFilter


def _dropping_filter(edit: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: "PhraseTable", *arguments: object, **keywords: object) -> Any:
        self._cached = (None, None)
        return edit(self, *arguments, **keywords)

    return method


class PhraseTable(dict[str, Any]):
    """A dict that keeps a filter made from its contents, until it is edited."""

    _cached: tuple[tuple | None, PairFilter | None] = (None, None)
    """The model's settings when the table was last used, and the filter for those settings."""
    tokens_joined = 0
    """About how much text has been joined since the table or the settings changed."""

    __setitem__ = _dropping_filter(dict.__setitem__)
    __delitem__ = _dropping_filter(dict.__delitem__)
    __ior__ = _dropping_filter(dict.__ior__)
    clear = _dropping_filter(dict.clear)
    pop = _dropping_filter(dict.pop)
    popitem = _dropping_filter(dict.popitem)
    setdefault = _dropping_filter(dict.setdefault)
    update = _dropping_filter(dict.update)

    def __reduce__(self) -> tuple:
        return dict, (), None, None, iter(self.items())

    def filter_for(self, settings: tuple, make: Callable[[], PairFilter]) -> PairFilter | None:
        """Return the filter for a model with these settings, once it is worth making."""
        cached_settings, pair_filter = self._cached
        if cached_settings != settings:
            pair_filter, self.tokens_joined = None, 0
            self._cached = settings, None
        # Making a filter costs about what this much text does without one. Waiting until then
        # spares a model that is edited, or learns more, between short texts.
        if pair_filter is None and self.tokens_joined > len(self) // 8:
            pair_filter = make()
            self._cached = settings, pair_filter
        return pair_filter

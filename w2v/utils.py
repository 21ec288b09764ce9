"""gensim's small public helpers."""

from collections.abc import Callable
from typing import Any

from w2v.storage.saveload import SaveLoad

__all__ = ["RULE_DEFAULT", "RULE_DISCARD", "RULE_KEEP", "SaveLoad", "keep_vocab_item"]

#: What a `trim_rule` returns: leave the word to `min_count`, drop it, or keep it.
RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2

TrimRule = Callable[[Any, int, int], int | None]


def keep_vocab_item(
    word: Any, count: int, min_count: int, trim_rule: TrimRule | None = None
) -> bool:
    """Tell whether a word stays in the vocabulary: by `trim_rule`, or failing that its count."""
    verdict = RULE_DEFAULT if trim_rule is None else trim_rule(word, count, min_count)
    return verdict == RULE_KEEP or (verdict != RULE_DISCARD and count >= min_count)


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Return `text` as a string, decoding it if it is bytes."""
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Return `text`, a string or bytes in `encoding`, as UTF-8 bytes."""
    return to_unicode(text, encoding, errors).encode("utf8")

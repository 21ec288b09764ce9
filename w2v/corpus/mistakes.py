"""Corpora that can be trained on, but are probably not what the user meant."""

from typing import Any

import numpy as np

from w2v._system.messages import warn

_LONGEST_WORD = 12  # in scripts without spaces, a longer one is a sentence
_MISSING = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_SPELT_MISSING = ("", "nan", "None", "<NA>")


def check_texts(first: tuple | None, longest: int, words: list[Any], counts: np.ndarray) -> None:
    """Warn of unsplit sentences and of padding, given the `first` text and the distinct words."""
    if first and longest == 1 and _is_sentence(first[0]):
        warn(
            f"Every text is a single token, such as {list(first)!r:.100}, so no word has a "
            f"neighbour to learn from. Split each text into words, as in text.split()."
        )
    others = [] if set(map(type, words)) == {str} else [w for w in words if type(w) is not str]
    negative = [word for word in others if isinstance(word, int | float | np.number) and word < 0]
    padding = [word for word in others if type(word).__name__ in _MISSING or word != word]
    padding += negative if negative == [-1] else []
    if len(counts) and type(commonest := words[counts.argmax()]) is str:
        padding += [commonest] if commonest in _SPELT_MISSING else []
    if padding:
        warn_of_padding(padding[0])


def warn_of_padding(token: Any) -> None:
    """Say that what seems to be padding is being trained as a word."""
    warn(
        f"The texts hold the token {token!r}, which is trained like any word. If it is padding or "
        f"a missing value, leave it out of the texts, or mask it with numpy.ma."
    )


def _is_sentence(token: Any) -> bool:
    if not isinstance(token, str | bytes):
        return False
    return len(token.split()) > 1 or (len(token) > _LONGEST_WORD and not token.isascii())

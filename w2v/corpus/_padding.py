"""Missing values and padding among the tokens, which are passed over as rare words are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from w2v._system.messages import warn
from w2v._vocab.counts import Counts

_MISSING = ("NoneType", "NAType", "NaTType", "MaskedConstant")
_LEAST_SHARE = 0.01  # A rarer word may come only at the ends of texts by chance.


def drop_padding(counts: Counts, trailing: Mapping[str, int]) -> None:
    """Take missing values and padding out of the counts, so that they get no vectors.

    A string such as "nan" is also a word, so it is padding only if all its uses are `trailing`.
    The number -1 is padding unless other tokens are negative too.
    """
    words = counts.words()
    if not trailing and set(map(type, words)) <= {str}:
        return
    negative = [word for word in words if isinstance(word, int | float | np.number) and word < 0]

    def is_padding(word: Any, count: int) -> bool:
        if isinstance(word, str):
            return trailing.get(word) == count >= _LEAST_SHARE * counts.total_words
        if type(word).__name__ in _MISSING or word != word:
            return True
        return negative == [-1] and word is negative[0]

    padding = np.fromiter(map(is_padding, words, counts.counts.tolist()), bool, len(words))
    if padding.any():
        example, tokens = words[padding.argmax()], counts.counts[padding].sum()
        warn(f"Skipped {tokens:,} tokens that are missing values or padding, such as {example!r}.")
        kept = np.flatnonzero(~padding)
        counts.order = kept if counts.order is None else counts.order[kept]
        counts.counts = counts.counts[kept]

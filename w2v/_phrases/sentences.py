"""Check the sentences that users give, and see a corpus through a phrase model."""

from collections.abc import Callable, Iterator

import numpy as np

_END = object()


def check_sentence(sentence: object, name: str = "a sentence") -> None:
    """Raise TypeError for what cannot hold tokens, such as a data frame's missing value."""
    if not np.iterable(sentence):
        raise TypeError(
            f"{name} is {sentence!r:.60}, not a list of tokens. "
            "Drop missing values, as dropna() does, or put [] in their place"
        )


class PhrasedIterator:
    """A transformed iterator, which starts again only if its source's `__iter__` rewinds.

    `head` is the sentence that was taken from `source` to see what it holds.
    """

    def __init__(self, transform: Callable[..., list[str]], head: object, source: Iterator) -> None:
        self._transform, self._source = transform, source
        self._unread = _resumed(head, source)
        self._has_begun = False

    def __iter__(self) -> Iterator[list[str]]:
        if self._has_begun:
            self._unread = iter(self._source)
        return self

    def __next__(self) -> list[str]:
        self._has_begun = True
        return self._transform(next(self._unread))


def _resumed(head: object, source: Iterator) -> Iterator:
    """Yield `head` and the rest of `source`, without a loop over it, which would rewind it."""
    yield head
    if (sentence := next(source, _END)) is not _END:
        yield sentence
    else:  # Another reader may have exhausted `source` since `head` was taken, so rewind it.
        next(iter(source), None)
    while (sentence := next(source, _END)) is not _END:
        yield sentence

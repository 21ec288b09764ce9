"""Histories of items: finding their rows, and telling whether a model was trained on them.

A model keeps a hash of each history that it was trained on. That shows which histories of a test
it has already seen to their ends, in whatever file, order or part they come.
"""

import hashlib
import sys
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._system.messages import Message
from w2v._vocab._encoder import TextEncoder
from w2v.corpus._events.baskets import Baskets
from w2v.corpus._events.events import Events, numbered_items
from w2v.vectors._keys import Key, KeyIndex

History = NDArray[np.int32]
"""The row of each item, oldest first, or -1 for an unknown one."""
Hashes = NDArray[np.uint64]

_FEWEST_JUDGED = 10  # Fewer histories than this cannot show whether a log was trained on.


@dataclass(frozen=True)
class Histories:
    """History i is `ids[offsets[i]:offsets[i + 1]]`, and an id is a position in `items`."""

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    items: list[Key]
    owners: NDArray[np.uint64] | None = None
    """A hash of each history's user, if they come from a log."""
    ordered: bool = True

    @classmethod
    def of(cls, given: Any) -> "Histories":
        """Take lists of items, baskets or an event log."""
        if isinstance(given, Histories):
            return given
        if isinstance(given, Baskets):
            return replace(cls.of(given.histories()), ordered=False)
        if isinstance(given, Events):
            names = (str(owner).encode(errors="surrogatepass") for owner in given.owners())
            owners = np.fromiter(map(zlib.crc32, names), np.uint64)
            ids, offsets, items = numbered_items(given)
            return cls(ids, offsets, items, owners, given.order is not None)
        encoder = TextEncoder(map(_checked, given), None, documents=True)
        ids, starts, *_ = encoder.read(sys.maxsize) or (np.zeros(0, np.int32), np.zeros(0, int))
        return cls(ids, np.append(starts, len(ids)), encoder.vocabulary()[0])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, chosen: NDArray[np.intp], cut: int = 0) -> "Histories":
        """Return the chosen histories, each without its last `cut` items."""
        lengths = np.maximum(np.diff(self.offsets)[chosen] - cut, 0)
        offsets = np.append(0, lengths.cumsum())
        events = np.arange(offsets[-1]) + (self.offsets[chosen] - offsets[:-1]).repeat(lengths)
        owners = None if self.owners is None else self.owners[chosen]
        return Histories(self.ids[events], offsets, self.items, owners, self.ordered)

    def rows(self, key_to_index: dict[Key, int], index_to_key: Sequence[Key]) -> History:
        """Return the row of every event's item, or -1."""
        return KeyIndex(key_to_index, index_to_key).rows(self.items)[self.ids]

    def split(self, events: NDArray[np.int32]) -> list[History]:
        """Cut an array that has a value for every event into histories."""
        return np.split(events, self.offsets[1:-1]) if len(self) else []

    def hashes(self) -> Hashes:
        """Hash each history's items, in their order."""
        spellings = (str(item).encode(errors="surrogatepass") for item in self.items)
        digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in spellings)
        lengths = np.diff(self.offsets)
        # Each item is multiplied by an odd number that stands for its position.
        factors = np.full(lengths.max(initial=0), 0x9E3779B97F4A7C15, np.uint64).cumprod()
        terms = np.frombuffer(digests, "<u8")[self.ids]
        terms *= factors[np.arange(len(self.ids)) - self.offsets[:-1].repeat(lengths)]
        sums = np.append(np.uint64(0), terms.cumsum(out=terms))
        return np.diff(sums[self.offsets])

    def recorded(self, earlier: Hashes | None) -> Hashes:
        """Return the `earlier` hashes, and these histories' with and without their users."""
        hashes = self.hashes()
        found = [hashes, hashes if self.owners is None else hashes + self.owners]
        return np.unique(np.concatenate(found if earlier is None else [*found, earlier]))

    def held_out(self, trained: Hashes | None) -> "Histories":
        """Return the histories whose last items were not trained on. Too few are an error."""
        usable = self.take(np.flatnonzero(np.diff(self.offsets) > 1))
        if trained is None:
            return usable
        fresh, enough = usable, 0
        if usable.owners is not None:
            fresh = usable.take(np.flatnonzero(~np.isin(usable.hashes() + usable.owners, trained)))
            enough = min(len(usable), _FEWEST_JUDGED)
        if len(fresh) < enough or fresh._are_mostly_in(trained):
            cause = (
                "The model was trained on these histories, last items included, so a score would "
                "only measure its memory."
            )
            remedy = "Train on events.without_last() or events.before(time), or score other events."
            shell = "Train with --hold-out 1 or --before TIME, or score a later log."
            raise ValueError(Message(cause, remedy, shell=shell))
        return fresh

    def _are_mostly_in(self, trained: Hashes) -> bool:
        """Tell whether most histories were trained on whole, and not merely up to their last items.

        One history may match a training log by chance, so only a majority counts.
        """
        hashes = self.hashes()
        _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
        judged = first[counts == 1]
        seen = np.isin(hashes[judged], trained)
        seen_shortened = np.isin(self.take(judged, cut=1).hashes(), trained)
        return len(judged) >= _FEWEST_JUDGED and seen.mean() > 0.5 >= seen_shortened.mean()


def _checked(history: Iterable[Key]) -> Iterable[Key]:
    if isinstance(history, str | bytes) or not isinstance(history, Iterable):
        raise TypeError(
            f"histories must be lists of items, but one is {history!r:.60}. "
            f"For a single history, pass [history]."
        )
    return list(history) if iter(history) is history else history

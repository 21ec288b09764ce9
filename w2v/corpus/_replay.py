"""Training later epochs from an encoded copy, once an iterable has shown that it repeats itself.

A user's own class may spend far longer on its texts than training does. But it may also shuffle,
sample or change them, so it must give the same tokens on two whole passes. Each later pass is still
begun, and is read to its end if its first texts differ.
"""

import copy
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from w2v._io.spill import ArrayStore
from w2v.corpus._blocks import Block


class Replay:
    """Stands between the passes of a run of `epochs` and training.

    `earlier` are the digests of the last whole pass before the run, if there was one.
    """

    def __init__(self, earlier: Sequence[int], epochs: int, memory_budget: float) -> None:
        self._earlier, self._epochs_left = list(earlier), epochs
        self._store: ArrayStore | None = ArrayStore(memory_budget)
        self._copy: list[Block] = []
        self._was_left = self._restarts = False

    def of(self, found: Iterator[Block], digests: list[int]) -> Iterator[Block]:
        """Yield the blocks of an epoch. Reading `found` fills `digests`."""
        self._epochs_left -= 1
        first = list(islice(found, 1))
        opens_alike = digests[:1] == self._earlier[:1]
        was_left, self._was_left = self._was_left, False
        self._restarts |= was_left and opens_alike
        # A pass that is left unfinished may be taken up where it stopped, as a shared file is. So
        # the last one is left only if the iterable has shown that it starts again.
        if self._copy and opens_alike and (self._restarts or self._epochs_left):
            self._was_left = True
            yield from self._copy
        elif was_left and not opens_alike and digests[:1] == self._earlier[1:2]:
            deque(found, maxlen=0)
            yield from self._copy
            self.close()
        elif self._copy or (self._earlier and not opens_alike) or self._epochs_left < 2:
            self.close()
            yield from chain(first, found)
        else:
            yield from self._recording(chain(first, found), digests)

    def _recording(self, found: Iterator[Block], digests: list[int]) -> Iterator[Block]:
        kept = []
        for block in found:
            if self._store and self._earlier:
                try:
                    kept.append(copy.copy(block))
                    kept[-1].move_to(self._store)
                except OSError:  # The disk is full, and reading needs none.
                    self.close()
            yield block
        if not self._earlier:
            self._earlier = digests
        elif self._store and digests == self._earlier:
            self._copy = kept
        else:
            self.close()

    def close(self) -> None:
        """Give back the copy's memory and disk, and read every later pass."""
        if self._store:
            self._store.close()
        self._store, self._copy = None, []

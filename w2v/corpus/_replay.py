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
    """Gives training each epoch's blocks, from the iterable or from a copy.

    Args:
        earlier: The digests of the last whole pass before the run, if there was one.
        epochs: The passes that the run will make.
        memory_budget: The bytes of the copy to keep in memory.
    """

    def __init__(self, earlier: Sequence[int], epochs: int, memory_budget: float) -> None:
        self._earlier, self._epochs_left = list(earlier), epochs
        self._store: ArrayStore | None = ArrayStore(memory_budget)
        self._copy: list[Block] = []
        self._abandoned = False
        """Whether the latest pass was left after its first block."""
        self._restarts = False
        """Whether the iterable has started from the beginning after an abandoned pass."""

    def epoch(self, blocks: Iterator[Block], digests: list[int]) -> Iterator[Block]:
        """Yield the blocks of an epoch. `blocks` is a new pass, and reading it fills `digests`."""
        self._epochs_left -= 1
        first = list(islice(blocks, 1))
        starts_alike = digests[:1] == self._earlier[:1]
        was_abandoned, self._abandoned = self._abandoned, False
        self._restarts |= was_abandoned and starts_alike
        # An iterable over a shared open file continues an abandoned pass. The last pass is
        # therefore abandoned only if the iterable has shown that it starts again.
        if self._copy and starts_alike and (self._restarts or self._epochs_left):
            self._abandoned = True
            yield from self._copy
        elif was_abandoned and not starts_alike and digests[:1] == self._earlier[1:2]:
            # The iterable has continued with its second block, so its pass is finished for it.
            deque(blocks, maxlen=0)
            yield from self._copy
            self.close()
        elif self._copy or (self._earlier and not starts_alike) or self._epochs_left < 2:
            self.close()
            yield from chain(first, blocks)
        else:
            yield from self._recording(chain(first, blocks), digests)

    def _recording(self, blocks: Iterator[Block], digests: list[int]) -> Iterator[Block]:
        """Yield a pass, and keep a copy of it if it turns out to equal the earlier one."""
        kept = []
        for block in blocks:
            if self._store and self._earlier:
                try:
                    kept.append(copy.copy(block))
                    kept[-1].move_to(self._store)
                except OSError:  # The disk is full, and training can go on without a copy.
                    self.close()
            yield block
        if not self._earlier:
            self._earlier = digests
        elif self._store and digests == self._earlier:
            self._copy = kept
        else:
            self.close()

    def close(self) -> None:
        """Release the copy's memory and disk, and read every later pass."""
        if self._store:
            self._store.close()
        self._store, self._copy = None, []

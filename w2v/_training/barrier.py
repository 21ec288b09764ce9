"""Fork-join parallelism for rounds: threads take one short step each, and meet at a barrier."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Generic, TypeVar

from w2v import _inner
from w2v._system.threads import run_threads

T = TypeVar("T")

Step = Callable[[int], object]
"""A step is called on every thread, with the thread's number."""
InParallel = Callable[[Step], None]
"""A function that runs a step, and returns when every thread has finished it."""

# A thread spins for this long before it sleeps. A virtual core that sleeps may wake with a cold
# cache, or on the same physical core as the thread that woke it.
_SPIN_SECONDS = 0.02


class _SpinQueue(Generic[T]):
    """A queue with one reader, which spins through a short wait."""

    def __init__(self) -> None:
        self._items: SimpleQueue[T] = SimpleQueue()
        self._has_item = _inner.SpinFlag()

    def put(self, item: T) -> None:
        self._items.put(item)
        self._has_item.set()

    def get(self) -> T:
        self._has_item.clear()
        if self._items.empty():
            self._has_item.spin_wait(_SPIN_SECONDS)
        return self._items.get()


def run_with_barrier(count: int, main: Callable[[InParallel], object]) -> None:
    """Call `main(in_parallel)` on this thread, while `count - 1` more wait for its steps."""
    steps: list[_SpinQueue[Step | None]] = [_SpinQueue() for _ in range(count - 1)]
    successes: _SpinQueue[bool] = _SpinQueue()

    def in_parallel(step: Step) -> None:
        for queue in steps:
            queue.put(step)
        step(0)
        if not all(successes.get() for _ in steps):
            # `run_threads` raises the other thread's error instead, since that came first.
            raise threading.BrokenBarrierError

    def release_all() -> None:
        successes.put(False)
        for queue in steps:
            queue.put(None)

    def work(thread: int) -> None:
        if thread == 0:
            main(in_parallel)
            release_all()
        else:
            while step := steps[thread - 1].get():
                step(thread)
                successes.put(True)

    run_threads(count, work, cancel=release_all)

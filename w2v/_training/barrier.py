"""Threads that take short steps together."""

import threading
from array import array
from collections.abc import Callable
from queue import SimpleQueue
from typing import Generic, TypeVar

from w2v import _inner
from w2v._system.threads import run_threads

Together = Callable[[Callable[[int], object]], None]
"""Calls a function on every thread, with the thread's number, and waits for them all."""

# A virtual core that sleeps may wake on a cold cache, or beside its waker on the same real core.
_AWAKE_SECONDS = 0.02

Item = TypeVar("Item")


class _Inbox(Generic[Item]):
    """A queue with one reader, who stays awake through a short wait."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Item] = SimpleQueue()
        self._waiting = array("q", [0])  # only a hint: the queue decides

    def put(self, item: Item) -> None:
        self._queue.put(item)
        self._waiting[0] = 1

    def get(self) -> Item:
        self._waiting[0] = 0
        if self._queue.empty():
            _inner.linger(self._waiting, _AWAKE_SECONDS)
        return self._queue.get()


def lead_threads(count: int, lead: Callable[[Together], object]) -> None:
    """Call `lead(together)` here, with `count - 1` more threads standing by for short steps."""
    orders: list[_Inbox[Callable[[int], object] | None]] = [_Inbox() for _ in range(count - 1)]
    successes: _Inbox[bool] = _Inbox()

    def together(step: Callable[[int], object]) -> None:
        for queue in orders:
            queue.put(step)
        step(0)
        if not all(successes.get() for _ in orders):
            raise threading.BrokenBarrierError  # the other thread's error came first, and is raised

    def dismiss() -> None:
        successes.put(False)
        for queue in orders:
            queue.put(None)

    def work(thread: int) -> None:
        if thread == 0:
            lead(together)
            dismiss()
        else:
            while step := orders[thread - 1].get():
                step(thread)
                successes.put(True)

    run_threads(count, work, dismiss)

"""Feeds hand out the tasks of one epoch, in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from w2v._inner import Worker

T = TypeVar("T")


class Task(NamedTuple):
    """One job and its place in the schedule."""

    words: int
    """The raw tokens that it offers."""
    rate: float
    """The learning rate at its end."""
    progress: float
    """The share of the run that comes before it."""
    load: Callable[[Worker, int], object]
    """Gives the job to a worker, which trains up to so many words of it at once."""


class Feed(Generic[T]):
    """Tasks that cost nothing to list, as those of an encoded corpus do."""

    def __init__(self, tasks: Iterator[T], skip: int = 0) -> None:
        self._tasks = islice(tasks, skip, None)
        self._turn = threading.Condition(threading.Lock())
        self.taken = skip
        self.last: T | None = None
        self.paused = False
        self.exhausted = False

    def take(self, thread: int) -> T | None:
        """Return the next task, or None at the end of the epoch and during a pause."""
        with self._turn:
            return None if self.paused else self._hand_out(next(self._tasks, None))

    @property
    def open(self) -> bool:
        """Whether it is worth asking for a task."""
        return not (self.paused or self.exhausted)

    def pause(self) -> None:
        """Hand out nothing until `paused` is cleared."""
        with self._turn:
            self.paused = True
            self._turn.notify_all()

    def _hand_out(self, task: T | None) -> T | None:
        if task is None:
            self.exhausted = True
        else:
            self.taken += 1
            self.last = task
        return task


class QueuedFeed(Feed[T]):
    """Tasks that come from the user's iterator, which only the calling thread touches.

    That thread fills a queue before it takes a task itself. So it reads as much as the others
    need and trains the rest of the time, and reading takes no core beyond the budget.
    """

    def __init__(self, tasks: Iterator[T], skip: int, depth: int) -> None:
        super().__init__(tasks, skip)
        self._queue: deque[T] = deque()
        self._depth = depth
        self._read_all = False

    def take(self, thread: int) -> T | None:
        """Return the next task, or None at the end of the epoch and during a pause.

        The calling thread, which is number 0, also gets None when it has read input instead.
        """
        if thread == 0 and not (self.paused or self._read_all):
            with self._turn:
                if len(self._queue) > self._depth:
                    return self._hand_out(self._queue.popleft())
            self._read()
            return None
        with self._turn:
            self._turn.wait_for(lambda: self._queue or self._read_all or self.paused)
            if self.paused:
                return None
            return self._hand_out(self._queue.popleft() if self._queue else None)

    def _read(self) -> None:
        task = next(self._tasks, None)
        with self._turn:
            if task is None:
                self._read_all = True
                self._turn.notify_all()
            else:
                self._queue.append(task)
                self._turn.notify()

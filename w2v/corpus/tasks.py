"""Share out a stream of tasks among threads, the caller's included."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

from w2v._system.threads import run_threads

Task = TypeVar("Task")
Result = TypeVar("Result")


def map_tasks(
    work: Callable[[int, int, Task], Iterable[Result]], tasks: Iterator[Task], workers: int
) -> list[Result]:
    """Return all that `work(worker, task number, task)` yields, in the order of the tasks.

    Only the calling thread draws on `tasks`, and each worker takes its tasks in rising order.
    Of several failures the earliest in the corpus is raised, so errors do not depend on timing.
    """
    pool = _Pool(work)
    numbered = pool.numbered(tasks)
    first = list(islice(numbered, workers))
    threads = max(len(first), 1)
    remaining = chain(iter(first), numbered)
    del first
    run_threads(
        threads,
        lambda worker: pool.serve(worker) if worker else pool.feed(remaining, 2 * (threads - 1)),
        pool.cancel,
    )
    if pool.failures:
        raise pool.failures[min(pool.failures)]
    return [result for number in sorted(pool.results) for result in pool.results[number]]


class _Pool(Generic[Task, Result]):
    def __init__(self, work: Callable[[int, int, Task], Iterable[Result]]) -> None:
        self.results: dict[int, list[Result]] = {}
        self.failures: dict[int, Exception] = {}
        self._work = work
        self._waiting: deque[tuple[int, Task]] = deque()
        self._changed = threading.Condition()
        self._fed = False
        self._wanted_below = float("inf")

    def numbered(self, tasks: Iterator[Task]) -> Iterator[tuple[int, Task]]:
        count = 0
        try:
            for task in tasks:
                yield count, task
                count += 1
                if count >= self._wanted_below:
                    return
        except Exception as error:
            self._fail(count, error)

    def feed(self, tasks: Iterator[tuple[int, Task]], backlog: int) -> None:
        """Queue tasks, and work whenever the others have enough waiting."""
        for task in tasks:
            with self._changed:
                self._waiting.append(task)
                self._changed.notify()
                own = self._waiting.popleft() if len(self._waiting) > backlog else None
            if own:
                self._run(0, *own)
        self._stop_feeding()
        self.serve(0)

    def serve(self, worker: int) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._fed)
                if not self._waiting:
                    return
                number, task = self._waiting.popleft()
            self._run(worker, number, task)

    def cancel(self) -> None:
        with self._changed:
            self._wanted_below = 0
        self._stop_feeding()

    def _stop_feeding(self) -> None:
        with self._changed:
            self._fed = True
            self._changed.notify_all()

    def _run(self, worker: int, number: int, task: Task) -> None:
        if number >= self._wanted_below:
            return
        results = self.results[number] = []
        try:
            for result in self._work(worker, number, task):
                results.append(result)
                if number >= self._wanted_below:
                    return
        except Exception as error:
            self._fail(number, error)

    def _fail(self, number: int, error: Exception) -> None:
        with self._changed:
            self.failures[number] = error
            self._wanted_below = min(self._wanted_below, number)

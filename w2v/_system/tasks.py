"""The one queue through which threads share work, and an ordered parallel map over it."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Generic, TypeVar

from w2v._system.threads import run_threads

T = TypeVar("T")
R = TypeVar("R")


class JobQueue(Generic[T]):
    """Hands out an iterator's jobs, in order, to the threads of `run_threads`.

    Args:
        jobs: The jobs, none of which may be None.
        read_ahead: If this is None, any thread may advance `jobs`, which must then be quick.
            Otherwise only the calling thread does, as a user's iterator may require. It keeps this
            many jobs waiting and works the rest of the time, so reading needs no extra core.

    Attributes:
        taken: The number of jobs that have been handed out.
        latest: The last of those jobs.
        exhausted: Whether a thread has found that no job is left.
    """

    def __init__(self, jobs: Iterator[T], read_ahead: int | None = None) -> None:
        self._jobs, self._read_ahead = jobs, read_ahead
        self._waiting: deque[T] = deque()
        self._changed = threading.Condition(threading.Lock())
        self._read_all = self._paused = False
        self.taken = 0
        self.latest: T | None = None
        self.exhausted = False

    @property
    def open(self) -> bool:
        """Whether `take` may still return a job."""
        return not (self._paused or self.exhausted)

    def take(self, thread: int) -> T | None:
        """Return the next job, or None at the end and during a pause.

        The calling thread, which is number 0, also gets None when it has read a job for the queue
        instead. That lets it attend to other things, so it should ask again while `open` is true.
        """
        with self._changed:
            if self._paused:
                return None
            if self._read_ahead is None:
                return self._hand_out(next(self._jobs, None))
            if thread != 0 or self._read_all or len(self._waiting) > self._read_ahead:
                self._changed.wait_for(lambda: self._waiting or self._read_all or self._paused)
                if self._paused:
                    return None
                return self._hand_out(self._waiting.popleft() if self._waiting else None)
        self._read_one()
        return None

    def pause(self) -> None:
        """Hand out no job until `resume`, and wake the threads that wait for one."""
        with self._changed:
            self._paused = True
            self._changed.notify_all()

    def resume(self) -> None:
        """End a pause."""
        with self._changed:
            self._paused = False

    def _hand_out(self, job: T | None) -> T | None:
        if job is None:
            self.exhausted = True
        else:
            self.taken += 1
            self.latest = job
        return job

    def _read_one(self) -> None:
        # Reading may be slow, so it does not hold the lock.
        job = next(self._jobs, None)
        with self._changed:
            if job is None:
                self._read_all = True
                self._changed.notify_all()
            else:
                self._waiting.append(job)
                self._changed.notify()


def map_tasks(
    work: Callable[[int, int, T], Iterable[R]], tasks: Iterator[T], workers: int
) -> list[R]:
    """Return all that `work(worker, task number, task)` yields, in the order of the tasks.

    Only the calling thread draws on `tasks`, and each worker takes its tasks in rising order.
    Of several failures the earliest in the corpus is raised, so errors do not depend on timing.
    """
    results: list[list[R]] = []
    failures: list[tuple[int, Exception]] = []

    def numbered() -> Iterator[tuple[int, T, list[R]]]:
        try:
            for number, task in enumerate(tasks):
                results.append([])
                yield number, task, results[number]
        except Exception as error:
            # The tasks before this one still run, since one of them may fail too.
            failures.append((len(results), error))

    def fail(number: int, error: Exception) -> None:
        failures.append((number, error))
        queue.pause()

    def run(worker: int, number: int, task: T, found: list[R]) -> None:
        try:
            for result in work(worker, number, task):
                found.append(result)
                if any(failed < number for failed, _ in failures):
                    return
        except Exception as error:
            fail(number, error)

    def serve(worker: int) -> None:
        while queue.open:
            if job := queue.take(worker):
                run(worker, *job)

    # No more threads are started than there are tasks.
    later = numbered()
    first = list(islice(later, workers))
    threads = max(len(first), 1)
    queue = JobQueue(chain(iter(first), later), read_ahead=2 * (threads - 1))
    del first  # This name would keep the first tasks' data alive to the end.
    run_threads(threads, serve, cancel=lambda: fail(-1, InterruptedError()))
    if failures:
        raise min(failures, key=lambda failure: failure[0])[1]
    return list(chain.from_iterable(results))

"""Share out a stream of tasks among threads, the caller's included."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import Any

from w2v._system.threads import run_threads


def map_tasks(
    work: Callable[[int, int, Any], Iterable[Any]], tasks: Iterator[Any], workers: int
) -> list[Any]:
    """Return all that `work(worker, task number, task)` yields, in the order of the tasks.

    Only the calling thread draws on `tasks`, and each worker takes its tasks in rising order.
    Of several failures the earliest in the corpus is raised, so errors do not depend on timing.
    """
    waiting: SimpleQueue[tuple[int, Any] | None] = SimpleQueue()  # None ends the work.
    results: list[list[Any]] = []
    failures: dict[int, Exception] = {}

    def numbered() -> Iterator[tuple[int, Any]]:
        try:
            for item in enumerate(tasks):
                results.append([])
                yield item
                if failures:
                    return
        except Exception as error:
            failures[len(results)] = error

    def run(worker: int, number: int, task: Any) -> None:
        try:
            for result in work(worker, number, task):
                results[number].append(result)
                if failures and min(failures) < number:
                    return
        except Exception as error:
            failures[number] = error

    def serve(worker: int) -> None:
        if worker == 0:  # The caller fills the queue, and works whenever it is long enough.
            for item in remaining:
                waiting.put(item)
                with suppress(Empty):
                    if waiting.qsize() > 2 * (threads - 1) and (own := waiting.get_nowait()):
                        run(0, *own)
            waiting.put(None)
        while own := waiting.get():
            if not failures or own[0] < min(failures):
                run(worker, *own)
        waiting.put(None)

    def cancel() -> None:
        failures[-1] = InterruptedError()
        waiting.put(None)

    later = numbered()
    first = list(islice(later, workers))
    threads, remaining = max(len(first), 1), chain(iter(first), later)
    del first  # Each task's text is freed once it is done.
    run_threads(threads, serve, cancel)
    if failures:
        raise failures[min(failures)]
    return list(chain.from_iterable(results))

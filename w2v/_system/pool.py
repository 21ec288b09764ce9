"""Threads that stay for a moment after a search, which can take less time than starting one."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from queue import Empty, SimpleQueue

from w2v._system.cpu_budget import cpu_budget

IDLE_SECONDS = 1.0

_tasks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
_threads: list[threading.Thread] = []


def thread_limit() -> int:
    """Return the CPU budget, which is kept for a second since finding it would slow a search."""
    return _budget(int(time.monotonic()), os.environ.get("W2V_NUM_THREADS"))


@lru_cache(maxsize=1)
def _budget(second: int, variable: str | None) -> int:
    return cpu_budget().count


def run_in_pool(count: int, work: Callable[[int], object]) -> None:
    """Call `work(0)` to `work(count - 1)`, each on whichever thread is free first.

    The calling thread takes part, so all the work is done even if no other thread can start.
    """
    if count == 1:
        work(0)
        return
    indices: SimpleQueue[int] = SimpleQueue()
    outcomes: SimpleQueue[Exception | None] = SimpleQueue()
    for index in range(count):
        indices.put(index)

    def work_until_done() -> None:
        with suppress(Empty):
            while True:
                index = indices.get_nowait()
                try:
                    work(index)
                except Exception as error:
                    outcomes.put(error)
                else:
                    outcomes.put(None)

    _offer(work_until_done, count - 1)
    work_until_done()
    for error in filter(None, [outcomes.get() for _ in range(count)]):
        raise error


def _offer(task: Callable[[], object], helpers: int) -> None:
    _threads[:] = filter(threading.Thread.is_alive, _threads)
    with suppress(RuntimeError):  # The system has no thread to give, or Python is exiting.
        while len(_threads) < helpers:
            thread = threading.Thread(target=_serve, name="w2v-pool", daemon=True)
            thread.start()
            _threads.append(thread)
    for _ in range(min(helpers, len(_threads) - _tasks.qsize())):
        _tasks.put(task)


def _serve() -> None:
    with suppress(Empty):
        while task := _tasks.get(timeout=IDLE_SECONDS):
            task()
            del task  # The task may refer to a large matrix.


def _stop_threads() -> None:
    """End the threads before a fork, which is safe only without them."""
    threads = list(filter(threading.Thread.is_alive, _threads))
    for _ in threads:
        _tasks.put(None)
    for thread in threads:
        thread.join(IDLE_SECONDS)


def _reset() -> None:
    global _tasks
    _tasks = SimpleQueue()
    _threads.clear()
    _budget.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_stop_threads, after_in_child=_reset)

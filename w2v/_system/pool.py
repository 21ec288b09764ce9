"""Threads that stay for a moment after a task, for tasks shorter than the start of a thread."""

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
    """Return the CPU budget of this second. Working it out takes as long as a short task."""
    return _budget(int(time.monotonic()), os.environ.get("W2V_NUM_THREADS"))


@lru_cache(maxsize=1)
def _budget(second: int, variable: str | None) -> int:
    return cpu_budget().count


def ask_for_help(task: Callable[[], object], helpers: int) -> None:
    """Have up to `helpers` other threads call `task`, and return at once.

    They may come late or never, so the caller must be able to do all the work alone.
    """
    _threads[:] = filter(threading.Thread.is_alive, _threads)
    with suppress(RuntimeError):  # The system has no thread to give, or Python is shutting down.
        while len(_threads) < helpers:
            thread = threading.Thread(target=_serve, name="w2v-helper", daemon=True)
            thread.start()
            _threads.append(thread)
    for _ in range(min(helpers, len(_threads) - _tasks.qsize())):
        _tasks.put(task)


def _serve() -> None:
    with suppress(Empty):
        while task := _tasks.get(timeout=IDLE_SECONDS):
            task()
            del task  # It may hold a large matrix.


def _dismiss() -> None:
    """End the threads before a fork, which is safe only without them."""
    threads = list(filter(threading.Thread.is_alive, _threads))
    for _ in threads:
        _tasks.put(None)
    for thread in threads:
        thread.join(IDLE_SECONDS)


def _forget() -> None:
    global _tasks
    _tasks = SimpleQueue()
    _threads.clear()
    _budget.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_dismiss, after_in_child=_forget)

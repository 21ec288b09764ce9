"""Run one function on several threads and leave none behind."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

Together = Callable[[Callable[[int], object]], None]
"""Calls a function on every thread, with the thread's number, and waits for them all."""


def run_threads(
    count: int, work: Callable[[int], object], cancel: Callable[[], object] = lambda: None
) -> None:
    """Call `work(0)` here and `work(1)` to `work(count - 1)` on new threads, and join them all.

    The first failure, Ctrl-C included, calls `cancel`, which must make the other calls return
    soon, and is raised once they have.
    """
    errors: list[BaseException] = []

    def fail(error: BaseException) -> None:
        errors.append(error)
        cancel()

    def guarded(index: int, finished: threading.Event) -> None:
        try:
            work(index)
        except BaseException as error:
            fail(error)
        finally:
            finished.set()

    started = []
    try:
        for index in range(1, count):
            finished = threading.Event()
            thread = threading.Thread(target=guarded, args=(index, finished), name=f"w2v-{index}")
            thread.start()
            started.append((thread, finished))
        work(0)
    except BaseException as error:
        fail(error)
    for thread, finished in started:
        # An interrupted join() can mark a live thread as ended, so wait on the event first.
        while not finished.is_set():
            try:
                finished.wait(0.1)
            except BaseException as error:
                fail(error)
        thread.join()
    if errors:
        raise errors[0]


def lead_threads(count: int, lead: Callable[[Together], object]) -> None:
    """Call `lead(together)` here, with `count - 1` more threads standing by for short steps."""
    orders: list[SimpleQueue[Callable[[int], object] | None]] = [
        SimpleQueue() for _ in range(count - 1)
    ]
    successes: SimpleQueue[bool] = SimpleQueue()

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

"""Run one function on several threads and leave none behind."""

import threading
from collections.abc import Callable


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

"""The queue through which training, inference and reading share their work."""

import threading

import pytest

from w2v._system.tasks import JobQueue, map_tasks
from w2v._system.threads import run_threads


@pytest.mark.parametrize("read_ahead", [None, 0, 6])
def test_every_job_is_handed_out_once_across_pauses(read_ahead):
    queue, taken = JobQueue(iter(range(500)), read_ahead), [[] for _ in range(4)]

    def work(thread):
        while queue.open:
            if (job := queue.take(thread)) is not None:
                taken[thread].append(job)
                if job % 100 == 50:
                    queue.pause()

    while not queue.exhausted:
        queue.resume()
        run_threads(4, work, queue.pause)
        assert sorted(job for jobs in taken for job in jobs) == list(range(queue.taken))
    assert queue.taken == 500
    assert all(jobs == sorted(jobs) for jobs in taken)


def test_only_the_calling_thread_reads_the_tasks():
    readers = (threading.get_ident() for _ in range(200))
    found = map_tasks(lambda worker, number, reader: [(number, reader)], readers, 4)
    assert found == [(number, threading.get_ident()) for number in range(200)]


def test_the_earliest_failure_is_raised_even_if_it_comes_last():
    later_failed = threading.Event()

    def work(worker, number, task):
        if number == 0:
            later_failed.wait(30)
            raise KeyError(task)
        later_failed.set()
        raise IndexError(task)

    with pytest.raises(KeyError):
        map_tasks(work, iter("abcdefgh"), 2)

"""Asynchronous training, in which no worker waits for another.

Workers take jobs from one queue and update the shared weights without locks (Niu, Recht, Ré and
Wright 2011, "Hogwild!: A Lock-Free Approach to Parallelizing Stochastic Gradient Descent"). Each
also trains its own copies of the most used rows, and merges them as `merging.py` plans.
"""

import math
import threading
from collections.abc import Callable

from w2v import _inner
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.threads import run_threads
from w2v._training.config import Config
from w2v._training.jobs import (
    JOBS_PER_WORKER,
    MAX_JOB_WORDS,
    MIN_JOB_WORDS,
    Epoch,
    uninterrupted_words,
)
from w2v._training.merging import MergePlan
from w2v._training.parameters import Parameters
from w2v._training.workers import check_divergence, make_views, make_worker, running_workers
from w2v.corpus._corpus import Corpus
from w2v.corpus._streamed import BatchedCorpus

# Workers that share a thread, as they do only in tests, take turns of this many tokens.
_INTERLEAVED_WORDS = 16


class Hogwild:
    """Trains the parameters with up to `workers` workers in one process.

    Attributes:
        workers: The workers, of which a small corpus gets fewer than were asked for.
        job_words: The best number of raw tokens for a job.
    """

    def __init__(
        self, parameters: Parameters, corpus: Corpus, config: Config, workers: int
    ) -> None:
        self._alpha = config.alpha
        self._max_words = uninterrupted_words(parameters)
        workers, self.job_words = self._divide(corpus, int(config.batch_words), workers)
        self._threads = min(workers, cpu_ceiling())
        self._plan = MergePlan(parameters, config.schedule, workers, corpus.words)
        self._matrices = self._plan.matrices(workers)
        views = [make_views(parameters, self._matrices) for _ in range(workers)]
        self.workers = [
            make_worker(parameters, own, config.alpha, exact_loss=config.compute_loss)
            for own in views
        ]

    def _divide(self, corpus: Corpus, batch_words: int, workers: int) -> tuple[int, int]:
        """Return the number of workers to run, and the raw tokens in a job."""
        workers = running_workers(workers)
        if isinstance(corpus, BatchedCorpus):
            # A subclass may multiply the tokens of a batch, so the work cannot be foreseen.
            return workers, batch_words
        batches = math.ceil(corpus.words / min(self._max_words, batch_words))
        workers = min(workers, max(1, batches))
        # Jobs that run at once each have the learning rate of their own position in the corpus.
        # Together they must be a small part of it, or the rate would never come down.
        shortest = batch_words if workers == 1 else min(batch_words, MIN_JOB_WORDS)
        even_share = min(MAX_JOB_WORDS, corpus.words // (workers * JOBS_PER_WORKER))
        return workers, min(self._max_words, max(shortest, even_share))

    def train(self, epoch: Epoch, progress: float, should_pause: Callable[[], bool]) -> None:
        """Train until the epoch ends or `should_pause` says so, and then merge every row.

        `progress` is the fraction of the run that is done. `should_pause` is called often, and
        only on the calling thread.
        """
        plan, cancelled = self._plan, threading.Event()

        def cancel() -> None:
            cancelled.set()
            epoch.queue.pause()

        def work(thread: int) -> None:
            workers = active = self.workers[thread :: self._threads]
            turn = self._max_words if len(workers) == 1 else _INTERLEAVED_WORDS
            turns = max(1, self._max_words // (turn * len(workers)))
            try:
                while active and not cancelled.is_set():
                    if thread == 0 and should_pause():
                        epoch.queue.pause()
                    idle = next((worker for worker in active if worker.idle), None)
                    if idle is None:
                        _inner.advance(active, turn, turns)
                    elif job := epoch.queue.take(thread):
                        epoch.load(idle, job, words_now=turn)
                    elif not epoch.queue.open:
                        active = [worker for worker in active if worker is not idle]
                    check_divergence(active, self._alpha)
            finally:
                for worker in workers:
                    worker.merge()

        for matrix in self._matrices.values():
            # Only the counts that are in use are cleared, so that the rest take no memory.
            matrix.uses[matrix.counted.start : matrix.counted.stop] = 0
            matrix.uses[-1] = 0
        for worker in self.workers:
            worker.merge_asynchronously(plan.longest_interval, progress, plan.progress_per_word)
        run_threads(self._threads, work, cancel)

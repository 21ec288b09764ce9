"""Synchronous training in rounds, for repeatable results on many threads and for MPI.

This is local SGD (Stich 2019, "Local SGD Converges Fast and Communicates Little"). A replica is a
copy of the weights. In a round, each worker trains the same number of tokens on its replica. Then
the rows that have been used enough are merged over all replicas in a fixed order, as `merging.py`
plans. For repeatable results every worker has a replica of its own. Otherwise each rank has one,
which its workers share as in `hogwild.py`.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from w2v import _inner
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.memory import check_fits
from w2v._training.barrier import InParallel, run_with_barrier
from w2v._training.config import Config
from w2v._training.exchange import has_shared_tags, merge_ranks, share_sample
from w2v._training.jobs import (
    JOBS_PER_WORKER,
    MAX_JOB_WORDS,
    MIN_JOB_WORDS,
    Epoch,
    uninterrupted_words,
)
from w2v._training.merging import FULL_MERGES, MergePlan
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v._training.weights import Weights
from w2v._training.workers import check_divergence, make_views, make_worker, running_workers
from w2v.corpus._corpus import Corpus, PlannedJob
from w2v.corpus._streamed import BatchedCorpus

# A round with fewer operations is done before another thread could wake, so one thread runs it.
_THREADED_OPERATIONS = 4e6


class Rounds:
    """Trains replicas with `workers` workers on this rank, and merges them into the parameters.

    Attributes:
        workers: This rank's workers.
        job_words: The best number of raw tokens for a job.
    """

    def __init__(
        self, parameters: Parameters, corpus: Corpus, config: Config, workers: int
    ) -> None:
        cluster = corpus.options.cluster
        self._parameters, self._cluster, self._alpha = parameters, cluster, config.alpha
        # An extra merge would change the result, so a run that may be resumed waits for a full one.
        self._pauses_anywhere = not config.deterministic or config.checkpoint is None
        if config.deterministic:
            replicas, workers_per_replica = workers, 1
        else:
            workers = running_workers(workers)
            replicas, workers_per_replica = 1, workers
        self._plan = MergePlan(
            parameters,
            config.schedule,
            workers=sum(cluster.allgather(workers)),
            epoch_words=sum(cluster.allgather(corpus.words)),
            ranks=cluster.size,
        )

        replicated = _matrices_to_replicate(parameters, corpus, replicas)
        self._copies = _allocate_replicas(parameters, replicated, replicas)
        plans = [self._plan.matrices(workers_per_replica, replicated) for _ in range(replicas)]
        self._unreplicated_uses = [
            plan.uses for name, plan in plans[0].items() if name not in replicated
        ]
        views = [
            make_views(parameters, plans[number % replicas], self._copies[number % replicas])
            for number in range(workers)
        ]
        self.workers = [
            make_worker(parameters, own, config.alpha, exact_loss=config.compute_loss)
            for own in views
        ]
        self._replicas = [
            _inner.Replicas(parameters.weights[name], [own[name] for own in views[:replicas]])
            for name in replicated
        ]

        longest_round = _inner.merge_interval(self._plan.longest_interval, 1, 1)
        operations = longest_round * workers * parameters.operations_per_word
        self._threads = 1 if operations < _THREADED_OPERATIONS else min(workers, cpu_ceiling())
        self.job_words = self._choose_job_words(corpus, longest_round)
        self._progress = 0.0
        self._reset_rounds()

    def _choose_job_words(self, corpus: Corpus, longest_round: int) -> int:
        workers, words = len(self.workers), corpus.words
        longest = min(MAX_JOB_WORDS, uninterrupted_words(self._parameters))
        if isinstance(corpus, BatchedCorpus):
            # A subclass may train a whole job while it is being loaded, outside any round.
            longest = min(longest, longest_round)
        jobs = min(JOBS_PER_WORKER, words // (workers * MIN_JOB_WORDS))
        jobs = max(1, jobs, math.ceil(words / (workers * longest)))
        # Every rank takes the same number of jobs, whatever its share of the corpus.
        jobs = max(self._cluster.allgather(jobs))
        return max(1, math.ceil(words / (workers * jobs)))

    def _reset_rounds(self) -> None:
        """Forget all state, as every full merge does, so that a checkpoint need not hold any."""
        self._interval_divisor = 1.0
        self._round_words = self._words_in_round = self._words_since_full_merge = 0

    def train(self, epoch: Epoch, progress: float, should_pause: Callable[[], bool]) -> None:
        """Train until the epoch ends or `should_pause` says so, and then merge every row.

        `progress` is the fraction of the run that is done. `should_pause` is called often, and
        only on the calling thread.
        """
        self._progress = progress
        run_with_barrier(self._threads, partial(self._train_epoch, epoch, should_pause))

    def _train_epoch(
        self, epoch: Epoch, should_pause: Callable[[], bool], in_parallel: InParallel
    ) -> None:
        in_parallel(self._fill_replicas)
        done = False
        while not done:
            self._load_jobs(epoch, in_parallel)
            self._train_jobs(in_parallel)
            unmerged = self._words_since_full_merge * self._plan.progress_per_word
            more, pause, full_merge_due = self._cluster.any(
                not epoch.queue.exhausted, should_pause(), unmerged * FULL_MERGES >= 1
            )
            done = not more or (pause and (full_merge_due or self._pauses_anywhere))
            if full_merge_due or done:
                self._merge(in_parallel, every_row=True)
                self._reset_rounds()

    def _fill_replicas(self, thread: int) -> None:
        for replica in self._copies[thread :: self._threads]:
            for name, copy in replica.items():
                np.copyto(copy, self._parameters.weights[name])

    def _load_jobs(self, epoch: Epoch, in_parallel: InParallel) -> None:
        """Give each worker its next job, as far as there are any."""
        jobs: list[PlannedJob] = []
        while len(jobs) < len(self.workers) and epoch.queue.open:
            if job := epoch.queue.take(0):
                jobs.append(job)

        def load(thread: int) -> None:
            for number in range(thread, len(jobs), self._threads):
                epoch.load(self.workers[number], jobs[number], words_now=0)

        in_parallel(load)
        if jobs:
            self._progress = epoch.progress_at(jobs[0])

    def _train_jobs(self, in_parallel: InParallel) -> None:
        """Finish the workers' jobs. A round may end inside a job, or span several."""
        left = max(self._cluster.allgather(max(worker.words_left for worker in self.workers)))
        self._words_since_full_merge += left
        while left:
            if self._words_in_round == self._round_words:
                self._next_round(in_parallel)
            words = min(left, self._round_words - self._words_in_round)
            in_parallel(partial(self._advance, words))
            check_divergence(self.workers, self._alpha)
            self._progress += words * self._plan.progress_per_word
            self._words_in_round += words
            left -= words

    def _advance(self, words: int, thread: int) -> None:
        _inner.advance(self.workers[thread :: self._threads], words)

    def _next_round(self, in_parallel: InParallel) -> None:
        if self._words_in_round:
            self._merge(in_parallel, every_row=False)
        longest = self._plan.longest_interval
        words = _inner.merge_interval(longest, self._progress, self._interval_divisor)
        # One rank decides for all, since two processors might round differently.
        self._round_words, self._words_in_round = self._cluster.broadcast(words), 0
        for worker in self.workers:
            worker.begin_round(self._round_words)

    def _merge(self, in_parallel: InParallel, every_row: bool) -> None:
        """Merge the local rows into their replicas, and the replicas into the parameters."""
        cluster, threads = self._cluster, self._threads
        # The worker with the largest sample of pairs estimates the curvature for all.
        estimator = max(self.workers, key=lambda worker: worker.sample_count)

        def merge_local_rows(thread: int) -> None:
            for worker in self.workers[thread::threads]:
                worker.merge()

        def merge_replicas(thread: int) -> None:
            for replicas in self._replicas:
                replicas.count_uses(thread, threads)
                if cluster.size == 1:
                    replicas.merge(replicas.due_rows(thread, threads, every_row), estimator)

        if len(self._copies) < len(self.workers):
            in_parallel(merge_local_rows)
        else:
            # No worker has local rows, so this only estimates the curvature.
            estimator.merge()
        for uses in self._unreplicated_uses:
            uses.fill(0)
        in_parallel(merge_replicas)
        if cluster.size > 1:
            share_sample(estimator, cluster)
            for replicas in self._replicas:
                merge_ranks(replicas, estimator, every_row, cluster, threads, in_parallel)
        cosine = min(replicas.end_round(reset=every_row) for replicas in self._replicas)
        self._interval_divisor = _inner.next_interval_divisor(self._interval_divisor, cosine)


def _matrices_to_replicate(parameters: Parameters, corpus: Corpus, replicas: int) -> list[str]:
    """Return the trained matrices, less the documents if each rank can train its own in place."""
    names = parameters.trained
    one_for_each_rank = max(corpus.options.cluster.allgather(replicas)) == 1
    if DOCUMENTS in names and one_for_each_rank and not has_shared_tags(parameters, corpus):
        names.remove(DOCUMENTS)
    return names


def _allocate_replicas(
    parameters: Parameters, names: list[str], count: int
) -> list[dict[str, Weights]]:
    matrices = {name: parameters.weights[name] for name in names}
    in_memory = sum(each.nbytes for each in matrices.values() if not isinstance(each, np.memmap))
    check_fits(
        in_memory + count * sum(each.nbytes for each in matrices.values()),
        f"The weights and {'a copy for each worker' if count > 1 else 'the copy for this rank'}",
        "Lower {workers}, or set {deterministic=False}." if count > 1 else "Lower {vector_size}.",
    )
    return [
        {name: np.empty(each.shape, np.float32) for name, each in matrices.items()}
        for _ in range(count)
    ]

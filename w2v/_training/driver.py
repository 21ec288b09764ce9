"""The one driver: sizes the jobs, picks the team and feeds it, for every model and corpus."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from w2v import _inner
from w2v._training.architecture import Architecture
from w2v._training.config import Config
from w2v._training.hogwild import Hogwild, Team, longest_job, running_workers
from w2v._training.jobs import Feed, QueuedFeed, Task
from w2v._training.parameters import Parameters
from w2v._training.rounds import Rounds
from w2v.corpus._corpus import Corpus, PlannedJob
from w2v.corpus._job import Job
from w2v.corpus._streamed import BatchedCorpus

_JOBS_PER_WORKER = 32  # in an epoch, so that workers finish it together
_SHORTEST_JOB = 256
_LONGEST_JOB = 1 << 18  # long enough for a hundred workers not to queue for the GIL
_LONGEST_MARGIN = 10_000


@dataclass
class BatchTrainer:
    """What a subclass's `_do_train_job` receives as `inits` and hands on to the original."""

    worker: _inner.Worker
    architecture: Architecture
    key: int
    words_now: int

    def train(self, job: Job, rate: float) -> int:
        """Give the worker a job, and return how many of its words are trained."""
        _inner.advance([self.worker], 2**62)  # an override may call the original twice
        self.key = (self.key * 6364136223846793005 + 1) % 2**64
        before = self.worker.trained
        self.worker.load(_checked(job, self.architecture), self.key, rate, rate, self.words_now)
        return self.worker.trained - before


class Driver:
    """Trains the parameters on a corpus. `job_words` is given only to resume within an epoch."""

    def __init__(
        self,
        parameters: Parameters,
        corpus: Corpus,
        config: Config,
        train_batch: Callable[[list[Any], float, BatchTrainer], object],
        job_words: int | None = None,
    ) -> None:
        assert config.asked_workers is not None
        self._corpus, self._config, self._train_batch = corpus, config, train_batch
        self._workers, self._schedule = config.asked_workers, config.schedule
        self._architecture, self._cluster = parameters.architecture, corpus.options.cluster
        self._longest_job = longest_job(parameters)
        # gensim trains a whole batch at the rate of its first word, so its rate trails the line by
        # half a batch. On a small corpus, that is enough more training to show in the vectors.
        batches = corpus.words * self._cluster.size / config.batch_words
        self._trail = 0.0 if isinstance(corpus, BatchedCorpus) else 0.5 / max(1, batches)
        alone = self._workers == 1 or not config.deterministic
        start = self._start_hogwild if alone and self._cluster.size == 1 else self._start_rounds
        self.team, best_job_words = start(parameters)
        self.job_words = job_words or best_job_words

    def _start_hogwild(self, parameters: Parameters) -> tuple[Team, int]:
        config, words = self._config, self._corpus.words
        workers = running_workers(self._workers)
        job_words = int(config.batch_words)
        if not isinstance(self._corpus, BatchedCorpus):  # whose trainer may multiply the tokens
            workers = min(workers, max(1, math.ceil(words / min(self._longest_job, job_words))))
            # Jobs that run at once each follow the learning rate of their own place in the corpus,
            # so together they must be a small part of it, or the rate would never come down.
            shortest = job_words if workers == 1 else min(job_words, _SHORTEST_JOB)
            even_share = min(_LONGEST_JOB, words // (workers * _JOBS_PER_WORKER))
            job_words = min(self._longest_job, max(shortest, even_share))
        return Hogwild(parameters, self._schedule, workers, words, config.compute_loss), job_words

    def _start_rounds(self, parameters: Parameters) -> tuple[Team, int]:
        config, cluster = self._config, self._cluster
        workers = self._workers if config.deterministic else running_workers(self._workers)
        team, words = Rounds(parameters, self._corpus, config, workers), self._corpus.words
        longest = min(_LONGEST_JOB, self._longest_job)
        if isinstance(self._corpus, BatchedCorpus):
            longest = min(longest, team.longest_round)  # the subclass may train words uncounted
        even = min(_JOBS_PER_WORKER, words // (workers * _SHORTEST_JOB))
        # Every rank takes the same number of jobs, whatever its share of the corpus.
        jobs = max(cluster.allgather(max(1, even, math.ceil(words / (workers * longest)))))
        return team, max(1, math.ceil(words / (workers * jobs)))

    def begin_epoch(self, seed: int, number: int, skip: int) -> Feed[Task]:
        """Return the feed of an epoch, less its first `skip` jobs."""
        entropy = [seed, number, self._cluster.rank]
        key = int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
        # Wide enough for a whole window to survive even heavy subsampling.
        margin = min(_LONGEST_MARGIN, 16 * self._architecture.window)
        pieces = self._corpus.jobs(key, self.job_words, margin)
        tasks = map(partial(self._task, number, key), pieces)
        if not self._corpus.read_ahead:
            return Feed(tasks, skip)
        return QueuedFeed(tasks, skip, int(self._config.queue_factor) * len(self.team.members))

    def _task(self, epoch: int, key: int, piece: PlannedJob) -> Task:
        first, last = (
            self._schedule.rate(epoch, at - self._trail) for at in (piece.start, piece.stop)
        )
        # Rounds keep their tasks, so these must not lead back to the driver.
        architecture, corpus, train_batch = self._architecture, self._corpus, self._train_batch

        def load(worker: _inner.Worker, now: int) -> None:
            if piece.first_text is None:
                job = _checked(piece.fetch(), architecture)
                corpus.coverage.note(job)
                worker.load(job, key, first, last, now)
            else:
                trainer = BatchTrainer(worker, architecture, key ^ piece.first_text, now)
                train_batch(piece.fetch(), first, trainer)

        progress = (epoch + piece.start) / self._schedule.epochs
        return Task(piece.words, self._schedule.rate(epoch, piece.stop), progress, load)


def _checked(job: Job, architecture: Architecture) -> Job:
    if job.tag_offsets is not None and len(counts := np.diff(job.tag_offsets)):
        architecture.check_tag_counts(counts.min(), counts.max())
    return job

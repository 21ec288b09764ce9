"""The jobs of an epoch: their sizes, their learning rates, and how a worker is given one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from w2v import _inner
from w2v._system.tasks import JobQueue
from w2v._training.architecture import Architecture
from w2v._training.config import Config
from w2v._training.parameters import Parameters
from w2v.corpus._corpus import Corpus, PlannedJob
from w2v.corpus._job import Job
from w2v.corpus._streamed import BatchedCorpus

# With this many jobs each in an epoch, the workers finish it at nearly the same time.
JOBS_PER_WORKER = 32
# A shorter job would spend most of its time in Python.
MIN_JOB_WORDS = 256
# A job of this length is long enough that a hundred workers do not queue for the GIL.
MAX_JOB_WORDS = 1 << 18
# This is about a tenth of a second's work, after which a thread can notice a failure or Ctrl-C.
_UNINTERRUPTED_OPERATIONS = 4e9
# A job's margins are this many windows wide, so that a whole window survives heavy subsampling.
_MARGIN_WINDOWS = 16
_MAX_MARGIN = 10_000


def uninterrupted_words(parameters: Parameters) -> int:
    """Return the most tokens that a thread should train without returning to Python."""
    return max(1, int(_UNINTERRUPTED_OPERATIONS / parameters.operations_per_word))


@dataclass
class BatchTrainer:
    """What a subclass's `_do_train_job` receives as `inits`, and hands on to the original."""

    worker: _inner.Worker
    architecture: Architecture
    key: int
    words_now: int

    def train(self, job: Job, rate: float) -> int:
        """Give the worker a job, and return how many of its tokens survive subsampling."""
        # A subclass may call the original twice, so any earlier job is finished first.
        _inner.advance([self.worker], 2**62)
        # A step of a linear congruential generator gives each call other random numbers.
        self.key = (self.key * 6364136223846793005 + 1) % 2**64
        _check_tags(job, self.architecture)
        before = self.worker.trained_words
        self.worker.load(job, self.key, rate, rate, self.words_now)
        return self.worker.trained_words - before


TrainBatch = Callable[[list[Any], float, BatchTrainer], object]
"""A function that trains a list of the user's own texts at a rate, as `_do_train_job` does."""


class Epoch:
    """One pass over the corpus, as a queue of jobs.

    Args:
        corpus: This rank's share of the corpus.
        config: The settings.
        architecture: The shape of a prediction.
        seed: The seed of the run.
        number: The number of the epoch, from 0.
        job_words: The raw tokens in a job.
        workers: The number of workers that take the jobs.
        skip: The number of jobs that were done before a checkpoint.
        train_batch: The function that trains the jobs of a `BatchedCorpus`.
    """

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        architecture: Architecture,
        *,
        seed: int,
        number: int,
        job_words: int,
        workers: int,
        skip: int = 0,
        train_batch: TrainBatch = lambda *batch: None,
    ) -> None:
        self._corpus, self._architecture, self._schedule = corpus, architecture, config.schedule
        self._number, self._skip, self._train_batch = number, skip, train_batch
        cluster = corpus.options.cluster
        seeds = np.random.SeedSequence([seed, number, cluster.rank])
        self._key = int(seeds.generate_state(1, np.uint64)[0])
        # gensim trains a whole batch at the rate of its first word, so its rate lags the schedule
        # by half a batch. On a small corpus, that is enough more training to show in the vectors.
        batches = corpus.words * cluster.size / config.batch_words
        self._rate_lag = 0.0 if isinstance(corpus, BatchedCorpus) else 0.5 / max(1, batches)

        margin = min(_MAX_MARGIN, _MARGIN_WINDOWS * architecture.window)
        jobs = islice(corpus.jobs(self._key, job_words, margin), skip, None)
        read_ahead = int(config.queue_factor) * workers if corpus.read_ahead else None
        self.queue: JobQueue[PlannedJob] = JobQueue(jobs, read_ahead)

    @property
    def jobs_taken(self) -> int:
        """The number of jobs that have been skipped or handed out."""
        return self._skip + self.queue.taken

    @property
    def latest_rate(self) -> float | None:
        """The learning rate at the end of the latest job, if there has been one."""
        job = self.queue.latest
        return None if job is None else self._schedule.rate(self._number, job.stop)

    def progress_at(self, job: PlannedJob) -> float:
        """Return the fraction of the run that comes before the job."""
        return (self._number + job.start) / self._schedule.epochs

    def load(self, worker: _inner.Worker, planned: PlannedJob, words_now: int) -> None:
        """Fetch a job and give it to the worker, which trains its first `words_now` tokens."""
        rate = self._schedule.rate(self._number, planned.start - self._rate_lag)
        if planned.first_text is None:
            job = planned.fetch()
            _check_tags(job, self._architecture)
            self._corpus.coverage.note(job)
            final_rate = self._schedule.rate(self._number, planned.stop - self._rate_lag)
            worker.load(job, self._key, rate, final_rate, words_now)
        else:
            key = self._key ^ planned.first_text
            trainer = BatchTrainer(worker, self._architecture, key, words_now)
            self._train_batch(planned.fetch(), rate, trainer)
        worker.raw_words += planned.words


def _check_tags(job: Job, architecture: Architecture) -> None:
    if job.tag_offsets is not None and len(counts := np.diff(job.tag_offsets)):
        architecture.check_tag_counts(counts.min(), counts.max())

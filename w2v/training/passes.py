"""The ways in which a corpus is gone through once an epoch. All of them end in the same jobs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from w2v import _inner
from w2v.corpus.encoded import EncodedCorpus
from w2v.corpus.job import Job
from w2v.corpus.sources import Source
from w2v.training.feeds import Feed, QueuedFeed, Task

Check = Callable[[Job], Job]
"""Returns the job, or raises an error if the model cannot train on it."""


@dataclass(frozen=True)
class Epoch:
    """How one epoch is cut into tasks."""

    key: int
    """The seed of every random draw."""
    rate: Callable[[float], float]
    """The learning rate at a fraction of the epoch."""
    job_words: int
    margin: int
    queue_depth: int

    def task(self, job: Callable[[], Job], words: int, start: float, stop: float) -> Task:
        """The task for the job that covers these fractions. It is made on the worker's thread."""
        rates = self.rate(start), self.rate(stop)
        return Task(words, rates[1], lambda worker, now: worker.load(job(), self.key, *rates, now))


@dataclass
class Passes:
    """A corpus that can be trained on any number of times."""

    words: int
    """This rank's raw tokens in an epoch."""
    texts: int | None
    """If given, progress is measured in texts, because `words` is only a guess."""
    source: Source

    def feed(self, epoch: Epoch, skip: int) -> Feed[Task]:
        """Return the tasks of an epoch, less the first `skip`."""
        raise NotImplementedError

    def measured(self, words: int) -> bool:
        """Take the length of an epoch in place of a guess, and return whether it was news."""
        news = (self.words, self.texts) != (words, None)
        self.words, self.texts = words, None
        return news

    def check_length(self, words: int) -> None:
        """Raise an error if a pass was empty because its source was spent."""
        if not words and (self.source.kind == "iterable" or not self.source.rereadable):
            raise ValueError(
                "The corpus gave no words, so it was probably used up by an earlier pass. Pass a "
                "list, a file, or an object whose __iter__ starts again; or set cache_corpus=True."
            )


class EncodedPasses(Passes):
    """Over a corpus that is already integer ids. Each worker fetches its own jobs."""

    def __init__(
        self, corpus: EncodedCorpus, source: Source, checked: Check = lambda job: job
    ) -> None:
        super().__init__(corpus.total_words, None, source)
        self.corpus, self._checked = corpus, checked

    def feed(self, epoch: Epoch, skip: int) -> Feed[Task]:
        """Return the tasks of an epoch, less the first `skip`."""

        def fetch(start: int, stop: int) -> Job:
            return self._checked(self.corpus.job(start, stop, epoch.margin))

        def task(start: int) -> Task:
            stop = min(start + epoch.job_words, self.words)
            job = partial(fetch, start, stop)
            return epoch.task(job, stop - start, start / self.words, stop / self.words)

        return Feed(map(task, range(0, self.words, epoch.job_words)), skip)


@dataclass
class StreamedPasses(Passes):
    """Over the user's iterable, read anew each epoch since it may shuffle or sample."""

    jobs: Callable[..., Iterator[Job]]
    checked: Check

    def feed(self, epoch: Epoch, skip: int) -> Feed[Task]:
        """Return the tasks of an epoch, less the first `skip`."""

        def task(job: Job) -> Task:
            start, stop = (self._fraction(job, token) for token in (job.start, job.stop))
            return epoch.task(partial(self.checked, job), job.stop - job.start, start, stop)

        jobs = self.jobs(size=epoch.job_words, margin=epoch.margin)
        return QueuedFeed(map(task, jobs), skip, epoch.queue_depth)

    def _fraction(self, job: Job, token: int) -> float:
        if self.texts is None:
            return (job.position + token) / max(1, self.words)
        within = np.interp(token, job.offsets, np.arange(len(job.offsets)))
        return (job.first_text + float(within)) / max(1, self.texts)


@dataclass
class Desk:
    """What a subclass's `_do_train_job` receives as `inits` and hands on to the original."""

    worker: _inner.Worker
    key: int
    words_now: int

    def train(self, job: Job, rate: float) -> int:
        """Give the worker a job, and return how many of its words are trained."""
        _inner.advance([self.worker], 2**62)  # an override may call the original twice
        self.key = (self.key * 6364136223846793005 + 1) % 2**64
        before = self.worker.trained
        self.worker.load(job, self.key, rate, rate, self.words_now)
        return self.worker.trained - before


@dataclass
class DelegatedPasses(Passes):
    """Through a subclass's `_do_train_job`, which gets whole texts as Python objects."""

    train_job: Callable[[list[Any], float, Desk], object]
    count_words: Callable[[list[Any]], int]

    def feed(self, epoch: Epoch, skip: int) -> Feed[Task]:
        """Return the tasks of an epoch, less the first `skip`."""
        return QueuedFeed(self._tasks(epoch), skip, epoch.queue_depth)

    def _tasks(self, epoch: Epoch) -> Iterator[Task]:
        texts = words = 0
        for batch, batch_words in self._batches(epoch.job_words):
            rate = epoch.rate(texts / self.texts if self.texts else words / max(1, self.words))
            key = epoch.key ^ texts
            yield Task(batch_words, rate, partial(self._load, batch, rate, key))
            texts, words = texts + len(batch), words + batch_words

    def _load(
        self, batch: list[Any], rate: float, key: int, worker: _inner.Worker, now: int
    ) -> None:
        self.train_job(batch, rate, Desk(worker, key, now))

    def _batches(self, size: int) -> Iterator[tuple[list[Any], int]]:
        batch: list[Any] = []
        words = 0
        for text in self.source.texts():
            length = self.count_words([text])
            if batch and words + length > size:
                yield batch, words
                batch, words = [], 0
            batch.append(text)
            words += length
        if batch:
            yield batch, words

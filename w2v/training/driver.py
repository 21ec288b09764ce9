"""The one driver: sizes the jobs, picks the team and runs it, for every model and input."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from w2v._system.cluster import Cluster
from w2v.training.feeds import Feed, Task
from w2v.training.merging import round_words
from w2v.training.network import Network
from w2v.training.passes import DelegatedPasses, Epoch, Passes
from w2v.training.rounds import Rounds
from w2v.training.settings import Schedule
from w2v.training.team import Hogwild, Team, longest_job, running_workers

_JOBS_PER_WORKER = 32  # in an epoch, so that workers finish it together
_LONGEST_JOB = 1 << 18  # long enough for a hundred workers not to queue for the GIL
_LONGEST_MARGIN = 10_000


@dataclass(frozen=True)
class Options:
    """How a run uses the machine."""

    workers: int
    batch_words: int
    queue_factor: int
    exact_loss: bool
    deterministic: bool
    resumable: bool
    cluster: Cluster


class Driver:
    """Trains a network on a corpus. `job_words` is given only to resume within an epoch."""

    def __init__(
        self,
        network: Network,
        schedule: Schedule,
        passes: Passes,
        options: Options,
        job_words: int | None = None,
    ) -> None:
        self._schedule, self._passes, self._options = schedule, passes, options
        # Wide enough for a whole window to survive even heavy subsampling.
        self._margin = min(_LONGEST_MARGIN, 16 * network.architecture.window)
        self._longest_job = longest_job(network)
        alone = options.workers == 1 or not options.deterministic
        start = self._start_hogwild if alone and options.cluster.size == 1 else self._start_rounds
        self.team, best_job_words = start(network)
        self.job_words = job_words or best_job_words

    def _start_hogwild(self, network: Network) -> tuple[Team, int]:
        options, words = self._options, self._passes.words
        workers = running_workers(options.workers)
        even_share = min(_LONGEST_JOB, words // (workers * _JOBS_PER_WORKER))
        job_words = min(self._longest_job, max(options.batch_words, even_share))
        if isinstance(self._passes, DelegatedPasses):
            job_words = options.batch_words  # the subclass may turn each token into many
        else:
            workers = min(workers, max(1, math.ceil(words / job_words)))
        return Hogwild(network, self._schedule, workers, words, options.exact_loss), job_words

    def _start_rounds(self, network: Network) -> tuple[Team, int]:
        options, cluster = self._options, self._options.cluster
        workers = options.workers if options.deterministic else running_workers(options.workers)
        shards = sum(cluster.everyone(workers if options.deterministic else 1))
        words = sum(cluster.everyone(self._passes.words))
        longest = self._longest_job * (
            1 if options.deterministic else min(cluster.everyone(workers))
        )
        shard_words = min(longest, round_words(network, self._schedule, shards, words))
        team = Rounds(
            network,
            self._schedule,
            workers,
            words,
            options.exact_loss,
            round_words=shard_words,
            deterministic=options.deterministic,
            resumable=options.resumable,
            cluster=cluster,
        )
        # Every rank takes the same number of rounds, whatever its share of the corpus.
        rounds = max(1, math.ceil(words / (shards * shard_words)))
        return team, max(1, math.ceil(self._passes.words / (rounds * workers)))

    def begin_epoch(self, seed: int, number: int, skip: int) -> Feed[Task]:
        """Return the feed of an epoch, less its first `skip` jobs."""
        entropy = [seed, number, self._options.cluster.rank]
        key = int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])
        depth = self._options.queue_factor * len(self.team.members)
        epoch = Epoch(
            key, partial(self._schedule.rate, number), self.job_words, self._margin, depth
        )
        return self._passes.feed(epoch, skip)

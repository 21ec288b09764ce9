"""Synchronous rounds: repeatable training on many threads, and one model from many machines.

A replica is a copy of the weights. In a round, each worker trains some words of its job on its
replica; then the rows that were used enough are merged over all replicas in a fixed order. For
repeatable results every worker has a replica of its own. Otherwise a rank has one, on which its
workers race as usual.
"""

from functools import partial

import numpy as np

from w2v import _inner
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.memory import check_fits
from w2v._training.barrier import Together, lead_threads
from w2v._training.config import Config
from w2v._training.exchange import has_shared_tags, merge_ranks, pool_samples
from w2v._training.hogwild import MeteredWorker, Team, Watch
from w2v._training.jobs import Feed, Task
from w2v._training.merging import FULL_MERGES, MergePlan
from w2v._training.parameters import DOCUMENTS, Parameters
from w2v.corpus._corpus import Corpus

_THREADED_OPERATIONS = 4e6  # A round with less work is done before another thread could wake.


class Rounds(Team):
    """Replicas that train against a snapshot, which is the model's own weights."""

    def __init__(
        self, parameters: Parameters, corpus: Corpus, config: Config, workers: int
    ) -> None:
        super().__init__(parameters)
        cluster, schedule = corpus.options.cluster, config.schedule
        replicas = workers if config.deterministic else 1
        all_workers, words = sum(cluster.allgather(workers)), sum(cluster.allgather(corpus.words))
        self._parameters, self._cluster = parameters, cluster
        # An extra merge would change the result, so a run that may be resumed waits for a full one.
        self._pauses_anywhere = not config.deterministic or config.checkpoint is None
        names = parameters.trained
        is_alone = max(cluster.allgather(replicas)) == 1
        if DOCUMENTS in names and is_alone and not has_shared_tags(parameters, corpus):
            names.remove(DOCUMENTS)  # each rank trains its own in place
        self._copies = _empty_copies(parameters, names, replicas)
        self._plan = plan = MergePlan(parameters, schedule, all_workers, words, cluster.size)
        rows = [plan.for_rows(workers // replicas, names) for _ in range(replicas)]
        self._other_uses = [each.uses for name, each in rows[0].items() if name not in names]
        own = [*zip(rows, self._copies, strict=True)] * (workers // replicas)
        views = [parameters.views(plans, copies) for plans, copies in own]
        self._workers = [plan.worker(view, config.compute_loss) for view in views]
        self.members = [MeteredWorker(worker, schedule.alpha) for worker in self._workers]
        self._replicas = {
            name: _inner.Replicas(
                parameters.weights[name], [view[name] for view in views[:replicas]]
            )
            for name in names
        }
        self.longest_round = _inner.merge_interval(plan.longest_interval, 1, 1)
        is_short = (
            self.longest_round * workers * parameters.operations_per_word < _THREADED_OPERATIONS
        )
        self._threads = 1 if is_short else min(workers, cpu_ceiling())

    def run(self, feed: Feed[Task], watch: Watch) -> None:
        """Train until the feed ends or `watch` asks for a pause, and leave the weights whole."""
        lead_threads(self._threads, partial(self._lead, feed, watch))

    def _lead(self, feed: Feed[Task], watch: Watch, together: Together) -> None:
        together(self._fill_copies)
        cluster, last, unmerged = self._cluster, False, 0
        while not last:
            if not unmerged:  # A full merge leaves no state, so a checkpoint needs none.
                self._shortening, self._round_words, self._trained = 1.0, 0, 0
            tasks: list[Task] = []
            while len(tasks) < len(self._workers) and feed.open:
                if task := feed.take(0):
                    tasks.append(task)
            together(partial(self._load, tasks))
            if tasks:
                self.progress = tasks[0].progress
            unmerged += self._train_jobs(together)
            is_due = unmerged * self._plan.progress_per_word * FULL_MERGES >= 1
            more, pause, is_due = cluster.any(not feed.exhausted, watch(), is_due)
            last = not more or (pause and (is_due or self._pauses_anywhere))
            if is_due or last:
                self._merge(together, every_row=True)
                unmerged = 0

    def _fill_copies(self, thread: int) -> None:
        for replica in self._copies[thread :: self._threads]:
            for name, copy in replica.items():
                np.copyto(copy, self._parameters.weights[name])

    def _load(self, tasks: list[Task], thread: int) -> None:
        for number in range(thread, len(tasks), self._threads):
            tasks[number].load(self._workers[number], 0)
            self.members[number].raw_words += tasks[number].words

    def _train_jobs(self, together: Together) -> int:
        """Finish the workers' jobs, and return how many words the longest had."""
        left = total = max(self._cluster.allgather(max(each.words_left for each in self._workers)))
        while left:
            if self._trained == self._round_words:
                self._next_round(together)
            words = min(left, self._round_words - self._trained)
            together(partial(self._train, words))
            for member in self.members:
                member.check()
            self.progress += words * self._plan.progress_per_word
            left, self._trained = left - words, self._trained + words
        return total

    def _next_round(self, together: Together) -> None:
        if self._trained:
            self._merge(together, every_row=False)
        # One rank decides for all: two processors might round differently, and never agree.
        words = _inner.merge_interval(self._plan.longest_interval, self.progress, self._shortening)
        self._round_words, self._trained = self._cluster.broadcast(words), 0
        for worker in self._workers:
            worker.begin_round(self._round_words)

    def _train(self, words: int, thread: int) -> None:
        _inner.advance(self._workers[thread :: self._threads], words)

    def _merge_local_rows(self, thread: int) -> None:
        for worker in self._workers[thread :: self._threads]:
            worker.merge()

    def _merge(self, together: Together, every_row: bool) -> None:
        sampled, threads = max(self._workers, key=lambda worker: worker.sampled), self._threads
        if len(self._copies) < len(self._workers):  # They have local rows.
            together(self._merge_local_rows)
        else:
            sampled.merge()
        for uses in self._other_uses:
            uses.fill(0)

        def merge(thread: int) -> None:
            for replicas in self._replicas.values():
                replicas.count(thread, threads)
                if self._cluster.size == 1:
                    replicas.merge(replicas.due(thread, threads, every_row), sampled)

        together(merge)
        if self._cluster.size > 1:
            pool_samples(sampled, self._cluster)
            for replicas in self._replicas.values():
                merge_ranks(replicas, sampled, every_row, self._cluster, threads, together)
        cosine = min(each.end_round(forget=every_row) for each in self._replicas.values())
        self._shortening = _inner.next_shortening(self._shortening, cosine)


def _empty_copies(
    parameters: Parameters, names: list[str], count: int
) -> list[dict[str, np.ndarray]]:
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

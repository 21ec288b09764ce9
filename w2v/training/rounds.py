"""Synchronous rounds: repeatable training on many threads, and one model from many machines.

A shard is a copy of the weights. In a round, each worker trains some words of its job on its shard;
then the rows that are due are merged over all shards in a fixed order. For repeatable results every
worker has a shard of its own. Otherwise a rank is one shard, on which its workers race as usual.
"""

import math
from functools import partial
from itertools import chain

import numpy as np

from w2v import _inner
from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.memory import check_fits
from w2v.corpus.base import Corpus
from w2v.training.config import Config
from w2v.training.feeds import Feed, Task
from w2v.training.lockstep import Together, lead_threads
from w2v.training.merging import plan_held_rows, plan_hot_rows
from w2v.training.network import DOCUMENTS, Network
from w2v.training.round_plan import Due, Pace, Planner, Round, tallies
from w2v.training.team import MeteredWorker, Team, Watch

_MESSAGE_FLOATS = 1 << 18  # exchanged at a time, so that packing and sending stay in cache
# Less work than this is done before another thread could wake.
_THREADED_OPERATIONS = 4e6
_THREADED_FLOATS = 1 << 17
_LEAST_SAMPLE = 256  # of a worker's words in a round


class Rounds(Team):
    """Shards that train against a snapshot, which is the model's own weights."""

    def __init__(self, network: Network, corpus: Corpus, config: Config, workers: int) -> None:
        super().__init__(network)
        cluster, schedule = corpus.options.cluster, config.schedule
        shards = workers if config.deterministic else 1
        all_shards, words = cluster.everyone(shards), sum(cluster.everyone(corpus.words))
        self._network, self._cluster = network, cluster
        self._first_shard = sum(all_shards[: cluster.rank])
        self._threads = min(workers, cpu_ceiling())
        self._threaded_words = _THREADED_OPERATIONS / network.operations_per_word
        # An extra merge would change the result, so a run that may be resumed waits for a full one.
        self._pauses_anywhere = not config.deterministic or config.checkpoint is None
        names = network.trained
        if DOCUMENTS in names and max(all_shards) == 1 and not _share_tags(network, corpus):
            names.remove(DOCUMENTS)  # each rank trains its own in place
        self._copies = _empty_copies(network, names, shards)
        self._replicas = {
            name: _inner.Replicas(network.weights[name], [copy[name] for copy in self._copies])
            for name in names
        }
        crew = network, schedule, workers // shards, words // sum(all_shards)
        hot = plan_hot_rows(*crew)
        held, exact = plan_held_rows(*crew, hot), config.compute_loss
        new = partial(network.worker, schedule.alpha, exact_loss=exact, hot=hot, held=held)
        self._workers = [new(instead=self._copies[number % shards]) for number in range(workers)]
        self._shards = [self._workers[number::shards] for number in range(shards)]
        self.members = [MeteredWorker(worker, schedule.alpha) for worker in self._workers]
        self._tallies = tallies(network, names)
        # One rank plans for all: two processors might round a limit differently, and never agree.
        if cluster.rank == 0:
            self._planner = Planner(network, schedule, names, sum(all_shards), words)
        self.pace: Pace = cluster.broadcast(self._planner.pace if cluster.rank == 0 else None)

    def run(self, feed: Feed[Task], watch: Watch) -> None:
        """Train until the feed ends or `watch` asks for a pause, and leave the weights whole."""
        lead_threads(self._threads, partial(self._lead, feed, watch))

    def _lead(self, feed: Feed[Task], watch: Watch, together: Together) -> None:
        together(self._fill_copies)
        cluster, unmerged, last = self._cluster, 0, False
        while not last:
            tasks: list[Task] = []
            while len(tasks) < len(self._workers) and feed.open:
                if task := feed.take(0):
                    tasks.append(task)
            together(partial(self._load, tasks))
            unmerged += self._train_jobs(together)
            more, pause = cluster.any(not feed.exhausted, watch())
            whole = unmerged >= self.pace.cycle
            last = not more or (pause and (whole or self._pauses_anywhere))
            if whole or last:
                for worker in self._workers:
                    worker.merge_hot_rows()
                due = self._planner.plan_full_merge() if cluster.rank == 0 else None
                self._merge(cluster.broadcast(due), together)
                unmerged = 0

    def _fill_copies(self, thread: int) -> None:
        for shard in self._copies[thread :: self._threads]:
            for name, copy in shard.items():
                np.copyto(copy, self._network.weights[name])

    def _load(self, tasks: list[Task], thread: int) -> None:
        for number in range(thread, len(tasks), self._threads):
            tasks[number].load(self._workers[number], 0)
            self.members[number].raw_words += tasks[number].words

    def _train_jobs(self, together: Together) -> int:
        """Finish the workers' jobs, round by round, and return how long a shard trained."""
        crew = len(self._shards[0])
        total = max(self._cluster.everyone(crew * max(map(_inner.words_left, self._workers))))
        left, length = total, self.pace.longest
        while left:
            length = math.ceil(left / math.ceil(left / length))  # so that no scrap is left over
            each = math.ceil(length / crew)
            due, next_length = self._plan(length, each)
            if due is not None:
                self._train(each, together)
                self._merge(due, together)
                left -= length
            length = next_length
        return total

    def _plan(self, length: int, each: int) -> Round:
        stride = min(self.pace.stride, each // _LEAST_SAMPLE)
        uses = [
            {name: tally.count(crew, each, shard, stride) for name, tally in self._tallies.items()}
            for shard, crew in enumerate(self._shards, self._first_shard)
        ]
        return self._cluster.decide(uses, lambda got: self._planner.plan(length, [*chain(*got)]))

    def _train(self, each: int, together: Together) -> None:
        if each * len(self._workers) < self._threaded_words:
            _inner.advance(self._workers, each)
        else:
            together(lambda thread: _inner.advance(self._workers[thread :: self._threads], each))
        for member in self.members:
            member.check()

    def _merge(self, due: Due, together: Together) -> None:
        def merge(threads: int, thread: int) -> None:
            for name, (rows, weights) in due.items():
                mine = slice(len(rows) * thread // threads, len(rows) * (thread + 1) // threads)
                self._replicas[name].merge(rows[mine], weights[mine])

        count = len(self._copies) * sum(len(rows) for rows, _ in due.values())
        if self._cluster.size > 1:
            for name, (rows, weights) in due.items():
                self._exchange(name, rows, weights)
        elif count * self._network.size < _THREADED_FLOATS:
            merge(1, 0)
        else:
            together(partial(merge, self._threads))

    def _exchange(self, name: str, rows: np.ndarray, weights: np.ndarray) -> None:
        replicas, size = self._replicas[name], self._network.weights[name].shape[1]
        step = max(1, _MESSAGE_FLOATS // size)
        buffer = np.empty((min(step, len(rows)), size), np.float32)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            changes = buffer[: len(rows[some])]
            replicas.collect(rows[some], weights[some], changes)
            replicas.apply(rows[some], self._cluster.add_up(changes))


def _empty_copies(network: Network, names: list[str], count: int) -> list[dict[str, np.ndarray]]:
    matrices = {name: network.weights[name] for name in names}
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


def _share_tags(network: Network, corpus: Corpus) -> bool:
    """Whether any tag is on the texts of several ranks."""
    mine = corpus.tag_uses(len(network.weights[DOCUMENTS])) > 0
    return bool(corpus.options.cluster.add_up(mine.astype(np.int32)).max() > 1)


def gather_documents(vectors: np.ndarray, uses: np.ndarray, cluster: Cluster) -> None:
    """Give every rank the documents' vectors that just one rank trains. Rounds merge the rest."""
    step = max(1, _MESSAGE_FLOATS // vectors.shape[1])
    for start in range(0, len(vectors), step):
        block, mine = vectors[start : start + step], uses[start : start + step, None] > 0
        owners = cluster.add_up(mine.astype(np.int32))
        np.copyto(block, cluster.add_up(block * mine), where=owners == 1)

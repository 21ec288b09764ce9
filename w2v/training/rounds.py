"""Synchronous rounds: repeatable training on many threads, and one model from many machines.

A shard is a copy of the weights. In a round, each worker trains one job on its shard; then the
rows that are due are merged over all shards in a fixed order. For repeatable results every worker
has a shard of its own. Otherwise a rank is one shard, on which its workers race as usual.
"""

import threading

import numpy as np

from w2v import _inner
from w2v._system.cluster import Cluster
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.threads import run_threads
from w2v.training.config import Schedule
from w2v.training.feeds import Feed, Task
from w2v.training.merging import plan_hot_rows, plan_tiers
from w2v.training.network import DOCUMENTS, Network
from w2v.training.team import MeteredWorker, Team, Watch

_MESSAGE_FLOATS = 1 << 18  # exchanged at a time, so that packing and sending stay in cache


class Rounds(Team):
    """Shards that train against a snapshot, which is the model's own weights.

    `round_words` is what one shard trains in a round, and `words` the whole of an epoch.
    """

    def __init__(
        self,
        network: Network,
        schedule: Schedule,
        workers: int,
        words: int,
        exact_loss: bool,
        *,
        round_words: int,
        deterministic: bool,
        resumable: bool,
        cluster: Cluster,
    ) -> None:
        super().__init__(network)
        shards = workers if deterministic else 1
        all_shards = sum(cluster.everyone(shards))
        self._tiers, self._top_tier = plan_tiers(network, schedule, all_shards, round_words, words)
        self._network, self._cluster = network, cluster
        # An extra merge would change the result, so a run that may be resumed waits for a full one.
        self._pauses_anywhere = not (deterministic and resumable)
        self._threads = min(workers, cpu_ceiling())
        copied = [name for name in network.trained if name != DOCUMENTS or shards > 1]
        self._shards = [
            {name: np.empty(network.weights[name].shape, np.float32) for name in copied}
            for _ in range(shards)
        ]
        self._replicas = {
            name: _inner.Replicas(network.weights[name], [shard[name] for shard in self._shards])
            for name in copied
        }
        hot = plan_hot_rows(network, schedule, workers // shards, words // all_shards)
        self.members = [
            MeteredWorker(
                network.worker(
                    schedule.alpha,
                    exact_loss=exact_loss,
                    hot=hot,
                    instead=self._shards[number % shards],
                ),
                schedule.alpha,
            )
            for number in range(workers)
        ]
        self._tasks: list[Task] = []
        self._last_round = False

    def run(self, feed: Feed[Task], watch: Watch) -> None:
        """Train until the feed ends or `watch` asks for a pause, and leave the weights whole."""
        barrier = threading.Barrier(self._threads)

        def cancel() -> None:
            self._cancelled = True
            barrier.abort()

        def work(thread: int) -> None:
            for shard in self._shards[thread :: self._threads]:
                for name, copy in shard.items():
                    np.copyto(copy, self._network.weights[name])
            rounds, last = 0, False
            while not last:
                if thread == 0:
                    self._deal(feed, watch, rounds)
                barrier.wait()
                rounds, last = rounds + 1, self._last_round
                self._train(thread, last)
                barrier.wait()
                trailing_zeros = (rounds & -rounds).bit_length() - 1
                self._merge(thread, self._top_tier if last else min(trailing_zeros, self._top_tier))

        run_threads(self._threads, work, cancel)

    def _deal(self, feed: Feed[Task], watch: Watch, rounds: int) -> None:
        """Give each worker its next task, and agree with the other ranks on when to end."""
        self._tasks = []
        while len(self._tasks) < len(self.members) and feed.open:
            if task := feed.take(0):
                self._tasks.append(task)
        more, pause = self._cluster.any(not feed.exhausted, watch())
        full_merge_next = (rounds + 1) % (1 << self._top_tier) == 0
        self._last_round = not more or (pause and (self._pauses_anywhere or full_merge_next))

    def _train(self, thread: int, last: bool) -> None:
        for number in range(thread, len(self.members), self._threads):
            member = self.members[number]
            if number < len(self._tasks):
                self._tasks[number].load(member.worker, self._step)
                while not (member.worker.idle or self._cancelled):
                    _inner.advance([member.worker], self._step)
                member.raw_words += self._tasks[number].words
                member.check()
            if last:
                member.worker.merge_hot_rows()

    def _merge(self, thread: int, tier: int) -> None:
        for name, tiers in self._tiers.items():
            rows, weights = tiers.rows[: tiers.ends[tier]], tiers.weights[: tiers.ends[tier]]
            if self._cluster.size == 1:
                mine = self._share(thread, len(rows))
                self._replicas[name].merge(rows[mine], weights[mine])
            elif thread == 0:
                self._exchange(name, rows, weights)
        if DOCUMENTS in self._replicas and tier == self._top_tier:
            mine = self._share(thread, len(self._network.weights[DOCUMENTS]))
            self._replicas[DOCUMENTS].merge(np.arange(mine.start, mine.stop, dtype=np.int64), None)

    def _share(self, thread: int, count: int) -> slice:
        return slice(count * thread // self._threads, count * (thread + 1) // self._threads)

    def _exchange(self, name: str, rows: np.ndarray, weights: np.ndarray) -> None:
        replicas, size = self._replicas[name], self._network.weights[name].shape[1]
        step = max(1, _MESSAGE_FLOATS // size)
        buffer = np.empty((min(step, len(rows)), size), np.float32)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            changes = buffer[: len(rows[some])]
            replicas.collect(rows[some], changes)
            replicas.merge(rows[some], weights[some], self._cluster.add_up(changes))


def gather_documents(vectors: np.ndarray, uses: np.ndarray, cluster: Cluster) -> None:
    """Give every rank each document's vector, from the rank or ranks whose texts it tags."""
    step = max(1, _MESSAGE_FLOATS // vectors.shape[1])
    for start in range(0, len(vectors), step):
        block, mine = vectors[start : start + step], uses[start : start + step] > 0
        owners = cluster.add_up(mine.astype(np.float32))[:, None]
        np.divide(cluster.add_up(block * mine[:, None]), owners, out=block, where=owners > 0)

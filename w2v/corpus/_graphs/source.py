"""Random walks as a corpus. Workers make each job's walks from the epoch's key; none is kept."""

import hashlib
import math
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from w2v._system.tasks import map_tasks
from w2v._vocab._encoder import encode_tokens
from w2v._vocab._word_table import translate
from w2v._vocab.counts import Counts, PruningCounter, SeenWords
from w2v._vocab.tags import TagRows
from w2v.corpus._corpus import Corpus, Length, PlannedJob
from w2v.corpus._graphs._walker import Walker
from w2v.corpus._graphs.graph import Graph
from w2v.corpus._job import Job
from w2v.corpus._reading import Progress
from w2v.corpus._source import Source, Text

_BATCH_STEPS = 1 << 17
# At least this many steps are taken to estimate how often each node comes.
_COUNTED_STEPS = 1 << 19


@dataclass(eq=False, repr=False)
class WalkSource(Source):
    """Walks over a graph. `Walks` describes `p`, `q` and `seed`."""

    graph: Graph
    paths: NDArray[np.int32]
    """For each metapath, the type of each node of a walk."""
    origins: NDArray[np.int64]
    """Where walks start. A round of walks has one from each origin."""
    rounds: int
    """How many walks start from each origin in an epoch."""
    p: float
    q: float
    seed: int | None
    next_pass: Callable[[], int]
    """Numbers the passes of `texts`, so that each has new walks."""

    def __post_init__(self) -> None:
        super().__init__(tagged=False)
        self.length = self.paths.shape[1]
        self.walker = Walker(self.graph, self.paths, self.p, self.q)

    def texts(self) -> Iterator[Text]:
        names, key = self.graph.names, self.key(self.next_pass())
        for first, origins in self.batches(key, _BATCH_STEPS // self.length + 1, self.rounds):
            nodes, offsets = self.walker.walk(origins, key, first)
            visited = list(map(names.__getitem__, nodes.tolist()))
            yield from (visited[start:stop] for start, stop in pairwise(offsets.tolist()))

    def key(self, number: int) -> int:
        """Mix the walks' own seed into the number of a pass."""
        seed = None if self.seed is None else int(self.seed)
        return int(np.random.SeedSequence(seed, spawn_key=[number]).generate_state(1, np.uint64)[0])

    def batches(self, key: int, size: int, rounds: int) -> Iterator[tuple[int, NDArray[np.int64]]]:
        """Yield the number of a walk and `size` origins from it on. Each round is shuffled anew."""
        random, first, waiting = np.random.RandomState(divmod(key, 2**32)), 0, self.origins[:0]
        for rounds_left in reversed(range(rounds)):
            waiting = np.concatenate([waiting, random.permutation(self.origins)])
            while len(waiting) >= (size if rounds_left else 1):
                yield first, waiting[:size]
                first, waiting = first + size, waiting[size:]


class WalkCorpus(Corpus):
    """New walks for each epoch. Counts and lengths are estimated from a tenth of an epoch."""

    source: WalkSource

    def _count_own(self, keep: bool, pruning: PruningCounter | None, progress: Progress) -> Counts:
        if pruning:
            return super()._count_own(keep, pruning, progress)
        # Every node gets a vector, even one that no counted walk met.
        counts = np.maximum(self._visits.round().astype(np.int64), 1)
        return Counts(SeenWords(self.source.graph.names), self._steps, self._walks, counts)

    def bind(
        self, key_to_index: Mapping[Hashable, int], tag_rows: TagRows | None, length: Length
    ) -> None:
        self._rows, self.words = encode_tokens(self.source.graph.names, key_to_index), self._steps

    def jobs(self, epoch_key: int, size: int, margin: int) -> Iterator[PlannedJob]:
        source, walks, words = self.source, self._walks, self._steps
        key, per_job = source.key(epoch_key), math.ceil(size * walks / max(words, 1))
        for first, origins in source.batches(key, max(per_job, 1), source.rounds):
            last = first + len(origins)
            share = words * last // walks - words * first // walks
            yield PlannedJob(
                share, first / walks, last / walks, partial(self._job, origins, key, first)
            )

    def _job(self, origins: NDArray[np.int64], key: int, first: int) -> Job:
        nodes, offsets = self.source.walker.walk(origins, key, first)
        position = first * self.source.length
        return Job(translate(nodes, self._rows), offsets, 0, len(nodes), position, first)

    def fingerprint(self) -> str:
        source, graph = self.source, self.source.graph
        digest = hashlib.sha256(repr((source.rounds, source.p, source.q, source.seed)).encode())
        weights = graph.weight_tables[:1] if graph.weight_tables else ()
        edges = graph.starts, graph.targets, *weights
        for part in (*edges, source.paths, source.origins, self._rows):
            digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    @property
    def _walks(self) -> int:
        return len(self.source.origins) * self.source.rounds

    @cached_property
    def _steps(self) -> int:
        return round(self._visits.sum())

    @cached_property
    def _visits(self) -> NDArray[np.floating]:
        """How often an epoch meets each node. That decides negative sampling and subsampling."""
        source, adding = self.source, threading.Lock()
        enough = _COUNTED_STEPS / max(len(source.origins) * source.length, 1)
        rounds = min(source.rounds, math.ceil(max(enough, source.rounds / 10)))
        visits = np.zeros(len(source.graph.names), np.int64)

        def work(worker: int, task: int, batch: tuple[int, NDArray[np.int64]]) -> tuple:
            nodes, _ = source.walker.walk(batch[1], 0, batch[0])
            with adding:
                np.add.at(visits, nodes, 1)
            return ()

        batches = source.batches(0, _BATCH_STEPS // source.length + 1, rounds)
        map_tasks(work, batches, self.options.threads)
        return visits * (source.rounds / rounds)

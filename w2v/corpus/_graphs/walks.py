"""Random walks as a corpus. Workers make each job's walks from the epoch's key; none is kept."""

import hashlib
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.opening import is_path
from w2v._system.checks import real_number, whole_number
from w2v._system.messages import Message, warn
from w2v._system.tasks import map_tasks
from w2v._vocab._encoder import encode_tokens
from w2v._vocab._word_table import translate
from w2v._vocab.counts import Counts, TrimRule
from w2v._vocab.seen_words import SeenWords
from w2v._vocab.tags import TagRows
from w2v.corpus._corpus import Corpus, Length, PlannedJob, ReadOptions
from w2v.corpus._graphs._walker import Walker
from w2v.corpus._graphs.edges import GraphReader
from w2v.corpus._graphs.graph import Graph, some_of
from w2v.corpus._job import Job
from w2v.corpus._reading import Progress
from w2v.corpus._source import Reader, Source

_BATCH_STEPS = 1 << 17
_COUNTED_STEPS = 1 << 19  # at least, to estimate how often each node comes


class Walks(Reader):
    """node2vec's random walks over a graph: a corpus for `Node2Vec` or `Word2Vec`.

    The graph is read at once. Walks are made when needed, and are new in each epoch and on each
    iteration. From v, having come from t, neighbour x has a chance in proportion to its edge's
    weight times 1/p if x is t, 1 if t has an edge to x, and otherwise 1/q. A dead end ends a walk.

    Args:
        graph: An edge-list file, whose names are strings as written; a table or table file; a
            SciPy sparse matrix; a networkx graph; (source, target[, weight]) tuples; or the `graph`
            of other `Walks`, which is then shared.
        walk_length: The nodes in a walk.
        num_walks: The walks from each node in an epoch.
        p: Above 1, a walk seldom turns back.
        q: Above 1, it stays near where it was; below 1, it roams.
        directed: Follow edges only from source to target. None is False for files and tables, and
            takes a matrix or a networkx graph as it is.
        weighted: False ignores weights, True demands them, and None uses any that there are.
        source: The name, or the position from 0, of the column of sources. By default it is the
            one with a usual name such as "source", or the first.
        target: Its column of targets.
        weight: The column, or networkx's edge attribute, of weights if it is not "weight".
        node_types: Each node's type, for `metapath`: a mapping, a sequence by node number, a file
            with a name and a type on each line, or the name of a networkx node attribute.
        metapath: The types that walks go through again and again, such as
            `["author", "paper", "author"]`, or a list of such. Walks start at the first type.
        seed: Decides the walks, together with the seed of a model that trains on them.
        delimiter: What parts the fields of a file, if its first lines do not show that.
        header: Whether a file has a header, if its first lines do not show that.
        encoding: As for `open`.
        errors: As for `open`.

    Raises:
        TypeError: `graph` is none of these.
        ValueError: A setting is out of range, an edge or its weight is bad, or there is no edge.

    Examples:
        >>> walks = Walks([("a", "b"), ("b", "c")], directed=True, num_walks=1)
        >>> sorted(walks)
        [['a', 'b', 'c'], ['b', 'c'], ['c']]
    """

    def __init__(
        self,
        graph: Any,
        *,
        walk_length: int = 80,
        num_walks: int = 10,
        p: float = 1,
        q: float = 1,
        directed: bool | None = None,
        weighted: bool | None = None,
        source: Any = None,
        target: Any = None,
        weight: Any = None,
        node_types: Any = None,
        metapath: Sequence[Any] | None = None,
        seed: int | None = 1,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> None:
        self.walk_length, self.num_walks, self.p, self.q = walk_length, num_walks, p, q
        self.metapath, self.seed, self._passes = metapath, seed, 0
        self._check()
        directed, weighted = (None if x is None else bool(x) for x in (directed, weighted))
        self._reader = reader = GraphReader(
            directed,
            weighted,
            source,
            target,
            weight,
            node_types,
            delimiter,
            header,
            encoding,
            errors,
        )
        if isinstance(graph, Graph) and (node_types is not None or reader != GraphReader()):
            raise ValueError("This graph has been read already, so only its walks can be set.")
        self._file = graph if is_path(graph) else None  # so that no checkpoint overwrites it
        self.graph = graph if isinstance(graph, Graph) else reader.read(graph)
        if len(unmet := np.flatnonzero(~np.isin(self.graph.type_of, self._paths()))):
            warn(
                "Nodes of a type that no metapath has get zero vectors: "
                f"{some_of(self.graph.names, unmet)}."
            )

    def __len__(self) -> int:
        """The walks of an epoch."""
        return len(self._origins()) * int(self.num_walks)

    def _source(self, tagged: bool) -> Source:
        if tagged:
            raise TypeError("Walks have no tags. Train Node2Vec or Word2Vec on them.")
        self._check()
        return WalkSource(self)

    def _settings(self) -> dict[str, Any]:
        return vars(self._reader) | vars(self)

    def _check(self) -> None:
        whole_number("walk_length", self.walk_length, 2, 2**24)
        whole_number("num_walks", self.num_walks, 1, 2**31)
        for name in ("p", "q"):
            if not 1e-100 < real_number(name, value := getattr(self, name)) < 1e100:
                raise ValueError(Message(f"must be a number above 0, not {value!r}.", setting=name))
        if self.seed is not None:
            whole_number("seed", self.seed, 0)

    def _paths(self) -> NDArray[np.int32]:
        """For each metapath, the type of each node of a walk."""
        types, metapaths = self.graph.types, self.metapath
        if (metapaths is None) != (types == [None]):
            cause = "Types of node serve only to steer walks."
            raise ValueError(Message(cause, "Give both {node_types} and {metapath}, or neither."))
        if metapaths is None:
            return np.zeros((1, int(self.walk_length)), np.int32)
        if not (metapaths and all(isinstance(path, list | tuple) for path in metapaths)):
            metapaths = [metapaths]
        for path in metapaths:
            if unknown := [kind for kind in path if kind not in types]:
                cause = f"has {unknown[0]!r}, but the types of node are {types!r:.300}."
                raise ValueError(Message(cause, setting="metapath"))
            if len(path) < 2 or path[0] != path[-1]:
                cause = f"is repeated, so it must end in the type that it begins with: {path!r}."
                raise ValueError(Message(cause, setting="metapath"))
            for pair in pairwise(path):
                if not self.graph.links(*map(types.index, pair)):
                    cause = "goes from {!r} to {!r}, but no edge does.".format(*pair)
                    raise ValueError(Message(cause, setting="metapath"))
        cycles = ([types.index(kind) for kind in path[:-1]] for path in metapaths)
        return np.array([np.resize(cycle, int(self.walk_length)) for cycle in cycles], np.int32)

    def _origins(self) -> NDArray[np.int64]:
        """Where the walks of a round start, as `Walker` numbers them."""
        return np.flatnonzero(self._paths()[:, :1] == self.graph.type_of)


class WalkSource(Source):
    """The walks that start from `origins`."""

    def __init__(self, walks: Walks) -> None:
        super().__init__(tagged=False)
        self.graph, self.paths, self.origins = walks.graph, walks._paths(), walks._origins()
        self.length, self.rounds = int(walks.walk_length), int(walks.num_walks)
        self.settings = self.rounds, float(walks.p), float(walks.q), walks.seed
        self.walker = Walker(self.graph, self.paths, walks.p, walks.q)
        self._walks = walks

    def corpus(self, options: ReadOptions) -> Corpus:
        return WalkCorpus(self, options)

    def texts(self) -> Iterator[Any]:
        self._walks._passes += 1
        names, key = self.graph.names, self.key(self._walks._passes)
        for first, origins in self.batches(key, _BATCH_STEPS // self.length + 1, self.rounds):
            nodes, offsets = self.walker.walk(origins, key, first)
            visited = list(map(names.__getitem__, nodes.tolist()))
            yield from (visited[start:stop] for start, stop in pairwise(offsets.tolist()))

    def key(self, number: int) -> int:
        """Mix the walks' own seed into the number of a pass."""
        seed = None if self._walks.seed is None else int(self._walks.seed)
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
    """Counts are estimated from a tenth of an epoch, as is its length if there are dead ends."""

    source: WalkSource

    def _count_own(
        self, keep: bool, most: int | None, trim_rule: TrimRule | None, progress: Progress | None
    ) -> Counts:
        if most:
            return super()._count_own(keep, most, trim_rule, progress)
        # Every node gets a vector, even one that no counted walk met.
        counts = np.maximum(self._visits.round().astype(np.int64), 1)
        return Counts(SeenWords(self.source.graph.names), self._steps, self._walks, counts)

    def bind(
        self, key_to_index: Mapping[Any, int], tag_rows: TagRows | None, length: Length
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
        digest = hashlib.sha256(repr(source.settings).encode())
        weights = graph.weight_tables[:1] if graph.weight_tables else ()
        for part in (
            graph.starts,
            graph.targets,
            *weights,
            source.paths,
            source.origins,
            self._rows,
        ):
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
        """How often an epoch meets each node. They decide its noise and its subsampling."""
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

"""`Walks`: a graph and the settings of node2vec's random walks over it."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.opening import is_path
from w2v._system.checks import real_number, whole_number
from w2v._system.messages import Message, warn
from w2v.corpus._graphs.edges import GraphReader
from w2v.corpus._graphs.graph import Graph, some_of
from w2v.corpus._graphs.source import WalkSource
from w2v.corpus._source import Reader, Source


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
        delimiter: What separates the fields of a file, if its first lines do not show that.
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
        source: Hashable = None,
        target: Hashable = None,
        weight: Hashable = None,
        node_types: Any = None,
        metapath: Sequence[Any] | None = None,
        seed: int | None = 1,
        delimiter: str | None = None,
        header: bool | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> None:
        self.walk_length, self.num_walks, self.p, self.q = walk_length, num_walks, p, q
        self.metapath, self.seed = metapath, seed
        self._passes = 0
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
        # The guard against overwriting an input finds the file in this attribute.
        self._file = graph if is_path(graph) else None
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
        return WalkSource(
            self.graph,
            self._paths(),
            self._origins(),
            rounds=int(self.num_walks),
            p=float(self.p),
            q=float(self.q),
            seed=self.seed,
            next_pass=self._next_pass,
        )

    def _next_pass(self) -> int:
        self._passes += 1
        return self._passes

    def _check(self) -> None:
        whole_number("walk_length", self.walk_length, 2, 2**24)
        whole_number("num_walks", self.num_walks, 1, 2**31)
        for name in ("p", "q"):
            if not 1e-100 < real_number(name, value := getattr(self, name)) < 1e100:
                raise ValueError(Message(f"must be a number above 0, not {value!r}.", setting=name))
        if self.seed is not None:
            whole_number("seed", self.seed, 0)

    def _paths(self) -> NDArray[np.int32]:
        """Return, for each metapath, the type of each node of a walk."""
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
        """Return where the walks of a round start, as `Walker` numbers metapaths and nodes."""
        return np.flatnonzero(self._paths()[:, :1] == self.graph.type_of)


def settings_of(walks: Walks) -> dict[str, Any]:
    """Return a mapping that holds every argument of `Walks` but the graph."""
    return vars(walks._reader) | vars(walks)

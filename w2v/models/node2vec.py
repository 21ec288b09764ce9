"""Node2Vec: skip-gram on random walks over a graph."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from w2v._io.arrow import as_keys
from w2v._io.tables import Table, is_frame
from w2v._system.messages import Message
from w2v._vocab.counts import TrimRule
from w2v.corpus._cache import Input
from w2v.corpus._graphs.columns import EdgeColumns
from w2v.corpus._graphs.walks import Walks, settings_of
from w2v.models.callbacks import CallbackAny2Vec
from w2v.models.word2vec import Word2Vec

__all__ = ["Node2Vec", "Walks"]

WALK_DEFAULTS = {
    name: parameter.default
    for name, parameter in signature(Walks).parameters.items()
    if name not in ("graph", "seed", "encoding", "errors")  # The model has the last three too.
}
# These are the binary operators of Grover and Leskovec (2016).
_OPERATORS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "hadamard": np.multiply,
    "average": lambda a, b: (a + b) / 2,
    "l1": lambda a, b: np.abs(a - b),
    "l2": lambda a, b: np.square(a - b),
}


class Node2Vec(Word2Vec):
    """Learns a vector for each node of a graph from random walks. The vectors are in `wv`.

    With p = q = 1 this is DeepWalk, and with a `metapath` it is metapath2vec. Look a vector up by
    its node's name: the rows of `wv.vectors` are in order of frequency.

    Args:
        graph: Anything that `Walks` reads, or `Walks`, whose settings the model then takes.
        vector_size: The length of a vector.
        walk_length: The nodes in a walk.
        num_walks: The walks from each node in an epoch.
        window: The farthest node of a walk that predicts another.
        p: Above 1, a walk seldom turns back.
        q: Above 1, it stays near where it was; below 1, it roams.
        directed: Follow edges only from source to target. None is False for files and tables, and
            takes a matrix or a networkx graph as it is.
        epochs: Each has new walks.
        **kwargs: The other keywords of `Walks` and of `Word2Vec`, where `sg` and `min_count` now
            default to 1. The errors are theirs too.

    Examples:
        >>> model = Node2Vec([("a", "b"), ("b", "c"), ("c", "a")], vector_size=8, q=0.5)
        >>> model.wv["a"].shape, model.edge_vectors([("a", "b")]).shape
        ((8,), (1, 8))
    """

    _transient = (*Word2Vec._transient, "node_types")
    node_types: Any = None  # The types belong to the graph, which is not saved.
    header: bool | None = None

    def __init__(
        self,
        graph: Any = None,
        *,
        vector_size: int = 128,
        walk_length: int = 80,
        num_walks: int = 10,
        window: int = 10,
        p: float = 1,
        q: float = 1,
        directed: bool | None = None,
        epochs: int = 1,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"walk_length": walk_length, "num_walks": num_walks, "p": p, "q": q}
        kwargs = {"sg": 1, "min_count": 1, "directed": directed, **kwargs}
        for name, default in WALK_DEFAULTS.items():
            setattr(self, name, kwargs.pop(name, default))
        if isinstance(graph, Walks):
            self._take_settings(graph)
        super().__init__(graph, vector_size=vector_size, window=window, epochs=epochs, **kwargs)

    def build_vocab(self, corpus_iterable: Any = None, *args: Any, **kwargs: Any) -> None:
        """Give each node of a graph its initial vector, or with `update=True` each new node.

        Args:
            corpus_iterable: A graph, as for the constructor.
            *args: As for `Word2Vec.build_vocab`.
            **kwargs: Likewise.
        """
        super().build_vocab(self._walks(corpus_iterable), *args, **kwargs)

    def train(self, corpus_iterable: Any = None, *args: Any, **kwargs: Any) -> tuple[int, int]:
        """Train on new walks over a graph. Nodes that the model lacks are skipped.

        Args:
            corpus_iterable: A graph, as for the constructor. Pass `Walks` to read it only once.
            *args: As for `Word2Vec.train`.
            **kwargs: Likewise, but no length is needed, and `epochs` defaults to the model's.

        Returns:
            How many steps were trained, and how many the walks offered.
        """
        walks = self._walks(corpus_iterable)
        if walks is not None and not args:
            kwargs = {"total_examples": len(walks), "epochs": self.epochs, **kwargs}
        return super().train(walks, *args, **kwargs)

    def edge_vectors(self, edges: Any, operator: str = "hadamard") -> np.ndarray:
        """Describe pairs of nodes, for a classifier that predicts links.

        Args:
            edges: (source, target) pairs, which need not be in the graph, or a data frame, whose
                columns are found as for training. A weight is ignored.
            operator: How their vectors are combined, element by element: "hadamard" (the product),
                "average", "l1" (the absolute difference) or "l2" (its square).

        Returns:
            A row for each pair.

        Raises:
            KeyError: A node is unknown.
            ValueError: The operator is unknown.
        """
        if operator not in _OPERATORS:
            raise ValueError(f"operator must be one of {list(_OPERATORS)}, not {operator!r}.")
        if is_frame(edges) and (hasattr(edges, "columns") or not hasattr(edges, "__iter__")):
            columns = [as_keys(column).to_pylist() for column in Table(edges).read(self._ends)]
            edges = zip(*columns, strict=True)
        row = self.wv.get_index
        rows = np.array([(row(source), row(target)) for source, target, *_ in edges], np.intp)
        sources, targets = rows.reshape(-1, 2).T
        return _OPERATORS[operator](self.wv.vectors[sources], self.wv.vectors[targets])

    def _ends(self, names: list[Any]) -> list[int]:
        own = self._walk_settings()
        ends = [own["source"], own["target"]] if {own["source"], own["target"]} <= {*names} else []
        return EdgeColumns("The table", *ends, weighted=False).choose(names)  # type: ignore[misc]

    def _build_and_train(
        self, given: Input, trim_rule: TrimRule | None, callbacks: list[CallbackAny2Vec]
    ) -> None:
        walks = given._replace(iterable=self._walks(given.iterable))
        super()._build_and_train(walks, trim_rule, callbacks)

    def _walks(self, graph: Any) -> Walks | None:
        if graph is None or isinstance(graph, Walks):
            return graph
        return Walks(graph, **self._walk_settings(), encoding=self.encoding, errors=self.errors)

    def _walk_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in WALK_DEFAULTS}

    def _take_settings(self, walks: Walks) -> None:
        for name, default in WALK_DEFAULTS.items():
            value, own = getattr(self, name), settings_of(walks)[name]
            if value is not own and np.any(value != default) and np.any(value != own):
                cause = "is a setting of the walks, so give it to Walks."
                raise ValueError(Message(cause, setting=name))
            setattr(self, name, own)


def read_graph(model: Node2Vec, graph: object) -> tuple[Walks | None, dict[str, object]]:
    """Return the walks that a model would train on, and the walks' settings if they bring any."""
    if not isinstance(graph, Walks):
        return model._walks(graph), {}
    model._take_settings(graph)
    return graph, model._walk_settings()

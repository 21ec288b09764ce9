"""A graph in the form that is walked. It is read once, and knows nothing of the walks' settings."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._system.messages import Message, warn
from w2v.corpus._graphs._walker import edge_filter, weight_tables


class Edges(NamedTuple):
    """Edges as they were given, some perhaps repeated."""

    names: list[Hashable]
    ends: NDArray[np.int32]
    """A row for each edge: the positions in `names` of its source and its target."""
    weights: NDArray[np.float64] | None
    """Without weights, a repeated edge counts once. With them, its weights add up."""
    directed: bool = False


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Graph:
    """Node v's neighbours of type t are row `v * len(types) + t` of a sparse matrix."""

    names: list[Hashable]
    directed: bool
    types: list[Hashable]
    """The distinct types. A graph without any has the one type None."""
    type_of: NDArray[np.intp]
    starts: NDArray[np.int64]
    targets: NDArray[np.int32]
    """Row r is `targets[starts[r]:starts[r + 1]]`, in rising order."""
    edge_filter: NDArray[np.uint8]
    weight_tables: tuple[NDArray, ...] | None
    """The tables for drawing edges by weight, or None if all edges weigh the same."""

    @classmethod
    def of(cls, edges: Edges, node_types: Mapping[Any, Hashable] | None = None) -> "Graph":
        """Check the edges and index them."""
        names, ends, weights, directed = edges
        del edges  # A large graph's arrays are freed as soon as they are used.
        if weights is not None:
            ends, weights = _positive_edges(names, ends, weights)
        if not len(ends):
            raise ValueError("The graph has no edges, so there is nothing to learn from.")
        _warn_of_isolated(names, ends)
        types, type_of = _types(names, node_types)
        if not directed:
            turned = ends[:, 0] != ends[:, 1]  # A loop is the same edge either way.
            ends = np.concatenate([ends, ends[turned, ::-1]])
            weights = None if weights is None else np.concatenate([weights, weights[turned]])
        # Each edge gets one 64-bit key, which sorts by row and then by target.
        keys = np.multiply(ends[:, 0], len(types), dtype=np.int64)
        keys += type_of[ends[:, 1]] if node_types else 0
        keys *= len(names)
        keys += ends[:, 1]
        del ends
        if weights is not None:
            weights = weights[keys.argsort()]
        keys.sort()
        if not (new := np.append(True, keys[1:] != keys[:-1])).all():
            weights = None if weights is None else np.add.reduceat(weights, np.flatnonzero(new))
            keys = keys[new]
        rows = np.arange(len(names) * len(types) + 1, dtype=np.int64)
        starts = keys.searchsorted(rows * len(names)).astype(np.int64, copy=False)
        targets = np.remainder(keys, len(names), out=keys).astype(np.int32)
        del keys
        tables = weight_tables(starts, weights) if weights is not None and np.ptp(weights) else None
        return cls(
            names, directed, types, type_of, starts, targets, edge_filter(starts, targets), tables
        )

    def links(self, source_type: int, target_type: int) -> bool:
        """Tell whether any edge goes from the one type to the other."""
        degrees = np.diff(self.starts)[target_type :: len(self.types)]
        return bool(degrees[self.type_of == source_type].any())


def bad_weight(source: object, target: object, weight: object, place: str = "") -> Message:
    """Say that an edge has this weight, or with None that it has none."""
    fault = "no weight" if weight is None else f"the weight {weight!r:.60}"
    return Message(
        f"{place}The edge from {source!r:.60} to {target!r:.60} has {fault}.",
        "A weight is a finite number of at least 0, and greater for a closer tie. To ignore "
        "weights, pass {weighted=False}.",
    )


def some_of(names: list[Hashable], nodes: NDArray) -> str:
    """List the first few of these nodes, for a message."""
    listed = ", ".join(f"{names[node]!r:.60}" for node in nodes[:3]) + ", ..." * (len(nodes) > 3)
    return f"{len(nodes):,} of {len(names):,} nodes ({listed})"


def _positive_edges(names: list[Any], ends: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Leave out the edges of weight 0, and scale the others so that no sum of them overflows."""
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        source, target = ends[bad[0]]
        raise ValueError(bad_weight(names[source], names[target], float(weights[bad[0]])))
    if len(zeros := np.flatnonzero(weights == 0)):
        source, target = ends[zeros[0]]
        warn(
            f"Edges of weight 0 are never walked. The graph has {len(zeros):,}, such as the one "
            f"from {names[source]!r:.60} to {names[target]!r:.60}."
        )
        ends, weights = ends[weights > 0], weights[weights > 0]
    if weights.max(initial=0) > 1e290:
        weights = np.maximum(weights / 2.0**64, np.finfo(float).tiny)
    return ends, weights


def _warn_of_isolated(names: list[Hashable], ends: NDArray) -> None:
    linked = np.zeros(len(names), bool)
    linked[ends[ends[:, 0] != ends[:, 1]]] = True
    if not linked.all():
        warn(
            f"Isolated nodes, which have no edge to or from another, get zero vectors: "
            f"{some_of(names, np.flatnonzero(~linked))}."
        )


def _types(
    names: list[Hashable], node_types: Mapping[Any, Hashable] | None
) -> tuple[list[Hashable], NDArray]:
    """Return the distinct types, and each node's position among them."""
    if node_types is None:
        return [None], np.zeros(len(names), np.intp)
    if untyped := [node for node, name in enumerate(names) if node_types.get(name) is None]:
        cause = f"gives no type for {some_of(names, np.array(untyped))}."
        raise ValueError(Message(cause, setting="node_types"))
    types: dict[Hashable, int] = {}
    type_of = [types.setdefault(node_types[name], len(types)) for name in names]
    return list(types), np.array(type_of, np.intp)

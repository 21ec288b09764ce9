"""Read the edges of any kind of graph: a file, a table, a matrix, networkx's, or pairs."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow, as_keys, without_marks
from w2v._io.cells import are_times
from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import NamedBytes, name_of
from w2v._io.table_files import is_collection, open_table
from w2v._io.tables import Table, is_file, is_frame
from w2v._system.messages import Message, warn
from w2v.corpus._graphs.columns import EdgeColumns
from w2v.corpus._graphs.edge_list import EdgeList
from w2v.corpus._graphs.graph import Edges, Graph, bad_weight

if TYPE_CHECKING:
    import networkx
    from pyarrow import Array
    from scipy.sparse import sparray


@dataclass(frozen=True)
class GraphReader:
    """How a graph is read. `Walks` describes the fields."""

    directed: bool | None = None
    weighted: bool | None = None
    source: object = None
    target: object = None
    weight: object = None
    node_types: Any = None
    delimiter: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    def read(self, graph: Any) -> Graph:
        """Read and index whatever the user gave."""
        if (self.source is None) != (self.target is None):
            raise ValueError(Message("An edge has two ends.", "Name both {source} and {target}."))
        types = self._types(graph)
        return Graph.of(self._edges(graph), types)

    def _edges(self, graph: Any) -> Edges:
        if _is_networkx(graph):
            return self._networkx_edges(graph)
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(graph):
            return self._matrix_edges(graph)
        if isinstance(graph, Iterator) and not (is_file(graph) or is_frame(graph)):
            first = next(graph, None)
            graph = chain([] if first is None else [first], graph)
            if is_frame(first):
                return self._table_edges(graph)
        if is_frame(graph) or is_file(graph):
            return self._table_edges(graph)
        if type(graph).__module__.startswith("networkx") and hasattr(graph, "data"):
            graph = graph.data()  # A view of edges is a mapping.
        if isinstance(graph, Mapping) or not isinstance(graph, Iterable):
            raise TypeError(
                "A graph is an edge-list file, a table, a SciPy sparse matrix, a networkx graph "
                f"or a list of (source, target) pairs, not {graph!r:.60}."
            )
        if isinstance(graph, np.ndarray) and graph.shape[1:] == graph.shape[:1]:
            raise TypeError(
                "A square array could be either of two things. Pass an adjacency matrix as "
                "scipy.sparse.csr_array(array), and a list of edges as array.tolist()."
            )
        return self._listed_edges(graph.tolist() if isinstance(graph, np.ndarray) else graph, {})

    def _types(self, graph: Any) -> Mapping[Any, Hashable] | None:
        given = self.node_types
        if isinstance(given, str) and _is_networkx(graph):
            return dict(graph.nodes(data=given))
        if is_file(given):
            chunks = utf8_chunks(given, encoding=self.encoding, errors=self.errors)
            rows = Delimited(chunks, name_of(given), self.delimiter, header=False).rows()
            return {row[0]: row[1] for _, row in rows if len(row) > 1}
        if given is None or hasattr(given, "items"):
            return given if given is None else dict(given.items())
        return dict(enumerate(np.asarray(given).tolist()))

    def _table_edges(self, source: Any) -> Edges:
        name = name_of(source) if is_file(source) else "The table"
        columns = EdgeColumns(name, self.source, self.target, self.weight, self.weighted)
        if not is_file(source) or is_collection(source):
            edges = self._arrow_edges(source, columns)
        else:
            with open_table(source, self.encoding, self.errors) as (kind, contents):
                if kind == "csv":
                    edge_list = EdgeList(contents, columns, self.delimiter, self.header)
                    edges = edge_list.read(bool(self.directed))
                elif kind == "jsonl":
                    text = NamedBytes(b"".join(contents), name)
                    edges = replace(self, encoding="utf-8")._arrow_edges(text, columns)
                else:
                    edges = self._arrow_edges(contents, columns)
        if columns.is_guess and edges.weights is not None and are_times(edges.weights):
            first = edges.weights[0]
            cause = f"{name} has a third field, such as {first:.0f}, that looks like times."
            remedy = "Pass {weighted=False} to ignore it, or {weighted=True} if it holds weights."
            raise ValueError(Message(cause, remedy))
        return edges

    def _arrow_edges(self, source: object, chosen: EdgeColumns) -> Edges:
        table = Table(source, self.delimiter, self.encoding, self.errors, self.header)
        columns = table.read(chosen.choose)
        sides = [without_marks(side.combine_chunks(), None, False) for side in columns[:2]]
        weights = columns[2] if len(columns) > 2 else None
        may_omit_weights = table.kind == "jsonl" and not self.weighted
        if may_omit_weights and weights is not None and weights.null_count:
            warn(f"{weights.null_count:,} of {len(weights):,} edges have no weight, and weigh 1.")
            weights = weights.fill_null(arrow().scalar(1).cast(weights.type))
        names, ends = _numbered_nodes(sides)
        if weights is not None:
            try:
                weights = weights.cast("float64", safe=False).to_numpy()
            except arrow().ArrowException:
                weights = _as_numbers(names, ends, weights.to_pylist())
        return Edges(names, ends, weights, bool(self.directed))

    def _matrix_edges(self, matrix: sparray) -> Edges:
        if matrix.shape[1:] != matrix.shape[:1] or matrix.dtype.kind == "c":
            raise ValueError(
                f"An adjacency matrix is square and real, but this is {matrix.shape} and "
                f"{matrix.dtype}. For two kinds of node, pass "
                "scipy.sparse.bmat([[None, matrix], [matrix.T, None]])."
            )
        entries = matrix.tocoo()
        kept = entries.data != 0
        if self.directed is False and (matrix != matrix.T).nnz == 0:
            kept &= entries.row <= entries.col  # A symmetric matrix holds each edge twice.
        ends = np.stack([entries.row[kept], entries.col[kept]], axis=1, dtype=np.int32)
        is_plain = self.weighted is False or (entries.data[kept] == 1).all()
        weights = None if is_plain else entries.data[kept].astype(float)
        return Edges(list(range(matrix.shape[0])), ends, weights, self.directed is not False)

    def _networkx_edges(self, graph: networkx.Graph) -> Edges:
        ids = {name: node for node, name in enumerate(graph)}
        listed = self._listed_edges(graph.edges(data=True), ids)
        return listed._replace(directed=graph.is_directed() and self.directed is not False)

    def _listed_edges(self, edges: Iterable[object], ids: dict[Hashable, int]) -> Edges:
        """Read pairs and triples, adding their nodes to those that `ids` has numbered."""
        attribute = "weight" if self.weight is None else self.weight
        is_demanded = self.weighted or (self.weighted is None and self.weight is not None)
        nodes, given, defaults = [], [], []
        for edge in edges:
            if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
                raise TypeError(
                    f"An edge is (source, target) or (source, target, weight), not {edge!r:.60}."
                )
            nodes += [ids.setdefault(name, len(ids)) for name in edge[:2]]
            weight = edge[2] if len(edge) == 3 else None
            given.append(weight.get(attribute) if isinstance(weight, dict) else weight)
            # networkx gives the weight 1 to an edge whose attributes have none.
            defaults.append(1 if isinstance(weight, dict) and not is_demanded else None)
        names, ends = list(ids), np.array(nodes, np.int32).reshape(-1, 2)
        if missing := [name for name in names if name is None or name != name]:
            raise ValueError(f"An edge has {missing[0]!r} for an end. Leave out such edges.")
        weights = None
        if is_demanded or (self.weighted is None and any(x is not None for x in given)):
            given = [
                default if x is None else x for x, default in zip(given, defaults, strict=True)
            ]
            weights = _as_numbers(names, ends, given)
        return Edges(names, ends, weights, bool(self.directed))


def _numbered_nodes(sides: list[Array]) -> tuple[list[Hashable], NDArray[np.int32]]:
    """Given the columns of sources and targets, return the nodes' names and the edges' ends."""
    ids: dict[Hashable, int] = {}
    ends = np.empty((len(sides[0]), 2), np.int32)
    for side, column in enumerate(sides):
        if row := arrow("compute").index(column.is_null(nan_is_null=True), True).as_py() + 1:
            raise ValueError(f"Edge {row:,} of the table has no {('source', 'target')[side]}.")
        encoded = as_keys(column).dictionary_encode()
        nodes = [ids.setdefault(name, len(ids)) for name in encoded.dictionary.to_pylist()]
        ends[:, side] = np.array(nodes, np.int32)[encoded.indices.to_numpy()]
    # Nodes are renumbered in order of appearance, so that a table gives a file's walks.
    first_seen = np.full(len(ids), ends.size, np.int64)
    np.minimum.at(first_seen, ends.ravel(), np.arange(ends.size, dtype=np.int64))
    order, names = first_seen.argsort(), list(ids)
    return [names[node] for node in order], order.argsort().astype(np.int32)[ends]


def _as_numbers(names: list[Any], ends: NDArray, weights: list[Any]) -> NDArray[np.float64]:
    numbers = np.empty(len(weights))
    for edge, weight in enumerate(weights):
        try:
            numbers[edge] = float(weight)
        except (TypeError, ValueError, OverflowError):
            source, target = ends[edge]
            raise ValueError(bad_weight(names[source], names[target], weight)) from None
    return numbers


def _is_networkx(graph: object) -> bool:
    return isinstance(graph, getattr(sys.modules.get("networkx"), "Graph", ()))

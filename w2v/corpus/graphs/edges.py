"""The one place that asks what kind of graph the user gave."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import arrow
from w2v._io.decoding import split_lines, utf8_chunks
from w2v._io.opening import is_path, is_url, local_path
from w2v._io.tables import Table, is_frame, table_format
from w2v._system.messages import Advice
from w2v.corpus.graphs.edge_list import EdgeList, named_ends
from w2v.corpus.graphs.graph import Edges, Graph, bad_weight


@dataclass(frozen=True)
class GraphReader:
    """How a graph is read. `Walks` describes the fields."""

    directed: bool | None = None
    weighted: bool | None = None
    source: Any = None
    target: Any = None
    weight: Any = None
    node_types: Any = None
    delimiter: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    def read(self, graph: Any) -> Graph:
        """Read and index whatever the user gave."""
        if (self.source is None) != (self.target is None):
            raise ValueError(Advice("An edge has two ends.", "Name both {source} and {target}."))
        types = self._types(graph)
        return Graph.of(self._edges(graph), types)

    def _edges(self, graph: Any) -> Edges:
        if _is_networkx(graph):
            return self._networkx_edges(graph)
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(graph):
            return self._matrix_edges(graph)
        if is_frame(graph) or (_is_file(graph) and self._is_table(graph)):
            return self._table_edges(graph)
        if _is_file(graph):
            edges = self._edge_list(graph, self.weighted).read()
            return edges._replace(directed=bool(self.directed))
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

    def _edge_list(self, file: Any, weighted: bool | None) -> EdgeList:
        return EdgeList(file, weighted, self.delimiter, self.encoding, self.errors)

    def _types(self, graph: Any) -> Mapping[Any, Any] | None:
        given = self.node_types
        if isinstance(given, str) and _is_networkx(graph):
            return dict(graph.nodes(data=given))
        if _is_file(given):
            names, pairs, *_ = self._edge_list(given, weighted=False).read()
            return {names[node]: names[kind] for node, kind in pairs.tolist()}
        if given is None or hasattr(given, "items"):
            return given if given is None else dict(given.items())
        return dict(enumerate(np.asarray(given).tolist()))

    def _is_table(self, file: Any) -> bool:
        """CSV and TSV are often saved with no header, and are then edge lists."""
        if self.source is not None or self.weight is not None:
            return True
        if table_format(file) not in ("csv", "tsv") or not (is_url(file) or _is_on_disk(file)):
            return table_format(file) in ("jsonl", "parquet")
        with closing(utf8_chunks(file, encoding=self.encoding, errors=self.errors)) as chunks:
            header = next(filter(str.strip, split_lines(chunks)), "")
        return not header.startswith("#") and bool(named_ends(re.split("[\t,;|]", header)))

    def _table_edges(self, source: Any) -> Edges:
        table = Table(source, self.delimiter, self.encoding, self.errors)
        columns = table.read(self._columns)
        sides, weights = columns[:2], columns[2] if len(columns) > 2 else None
        places: dict[Any, int] = {}
        ends = np.empty((len(sides[0]), 2), np.int32)
        for side, column in enumerate(sides):
            if row := arrow("compute").index(column.is_null(nan_is_null=True), True).as_py() + 1:
                raise ValueError(f"Edge {row:,} of the table has no {('source', 'target')[side]}.")
            if _is_file(source) and table_format(source) in ("csv", "tsv"):
                column = arrow("compute").ascii_trim(column, " \t")  # as in an edge list
            encoded = column.combine_chunks().dictionary_encode()
            nodes = [places.setdefault(x, len(places)) for x in encoded.dictionary.to_pylist()]
            ends[:, side] = np.array(nodes)[encoded.indices.to_numpy()]
        # In order of appearance, the same edges give the same walks as they do from a file.
        first_seen = np.full(len(places), ends.size)
        np.minimum.at(first_seen, ends.ravel(), np.arange(ends.size))
        order, seen = first_seen.argsort(), list(places)
        names, ends = [seen[node] for node in order], order.argsort().astype(np.int32)[ends]
        if weights is not None:
            try:
                weights = weights.cast("float64", safe=False).to_numpy()
            except arrow().ArrowException:
                weights = _as_numbers(names, ends, weights.to_pylist())
        return Edges(names, ends, weights, bool(self.directed))

    def _columns(self, names: list[Any]) -> list[Any]:
        weight = self.weight
        if weight is None:
            found = (name for name in names if str(name).lower() == "weight")
            weight = next(found, "weight" if self.weighted else None)
        others = [name for name in names if name != weight]
        ends = (
            [self.source, self.target] if self.source is not None else named_ends(names) or others
        )
        if len(ends) != 2:
            cause = f"The table's columns are: {', '.join(map(repr, names)):.500}."
            remedy = "Name those of the edges with {source} and {target}, and any {weight}."
            remedy = "Say what parts them with {delimiter}." if len(names) == 1 else remedy
            raise ValueError(Advice(cause, remedy))
        return ends if weight is None or self.weighted is False else [*ends, weight]

    def _matrix_edges(self, matrix: Any) -> Edges:
        if matrix.shape[1:] != matrix.shape[:1] or matrix.dtype.kind == "c":
            raise ValueError(
                f"An adjacency matrix is square and real, but this is {matrix.shape} and "
                f"{matrix.dtype}. For two kinds of node, pass "
                "scipy.sparse.bmat([[None, matrix], [matrix.T, None]])."
            )
        entries = matrix.tocoo()
        kept = entries.data != 0
        if self.directed is False and (matrix != matrix.T).nnz == 0:
            kept &= entries.row <= entries.col  # It holds each edge twice.
        ends = np.stack([entries.row[kept], entries.col[kept]], axis=1, dtype=np.int32)
        weights = None if self.weighted is False else entries.data[kept].astype(float)
        return Edges(list(range(matrix.shape[0])), ends, weights, self.directed is not False)

    def _networkx_edges(self, graph: Any) -> Edges:
        attribute = "weight" if self.weight is None else self.weight
        if self.weighted or (self.weighted is None and self.weight is not None):
            edges = graph.edges(data=attribute)
        else:  # networkx's own rule for a missing weight
            edges = graph.edges(data=attribute, default=1)
        listed = self._listed_edges(edges, {name: node for node, name in enumerate(graph)})
        return listed._replace(directed=graph.is_directed() and self.directed is not False)

    def _listed_edges(self, edges: Iterable[Any], places: dict[Any, int]) -> Edges:
        nodes, given = [], []
        for edge in edges:
            if not isinstance(edge, tuple | list) or len(edge) not in (2, 3):
                raise TypeError(
                    f"An edge is (source, target) or (source, target, weight), not {edge!r:.60}."
                )
            nodes += [places.setdefault(name, len(places)) for name in edge[:2]]
            weight = edge[2] if len(edge) == 3 else None
            given.append(weight.get("weight", 1) if isinstance(weight, dict) else weight)
        names, ends = list(places), np.array(nodes, np.int32).reshape(-1, 2)
        if missing := [name for name in names if name is None or name != name]:
            raise ValueError(f"An edge has {missing[0]!r} for an end. Leave out such edges.")
        weighted = any(x is not None for x in given) if self.weighted is None else self.weighted
        named = self.weight is not None and self.weighted is not False
        weights = _as_numbers(names, ends, given) if weighted or named else None
        return Edges(names, ends, weights, bool(self.directed))


def _as_numbers(names: list[Any], ends: NDArray, weights: list[Any]) -> NDArray[np.float64]:
    numbers = np.empty(len(weights))
    for edge, weight in enumerate(weights):
        try:
            numbers[edge] = float(weight)
        except (TypeError, ValueError, OverflowError):
            source, target = ends[edge]
            raise ValueError(bad_weight(names[source], names[target], weight)) from None
    return numbers


def _is_networkx(graph: Any) -> bool:
    return isinstance(graph, getattr(sys.modules.get("networkx"), "Graph", ()))


def _is_file(graph: Any) -> bool:
    return is_path(graph) or (hasattr(graph, "read") and not is_frame(graph))


def _is_on_disk(file: Any) -> bool:
    return is_path(file) and os.path.isfile(local_path(file))

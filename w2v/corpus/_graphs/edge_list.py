"""A delimited file with an edge on each line, with the comments and notes of graph programs."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from w2v._io.cells import MISSING, are_numbered, are_times, as_numbers, is_number
from w2v._io.decoding import whole_lines
from w2v._io.delimited import Delimited
from w2v._system.messages import Message
from w2v._vocab._word_table import WordTable
from w2v.corpus._graphs.columns import EdgeColumns
from w2v.corpus._graphs.graph import Edges, bad_weight

_OTHER_FORMATS = {
    rb"(Creator .*\s+|Version .*\s+)*graph\s*\[": ("GML", "networkx.read_gml(file)"),
    rb"(?s)<.{0,400}\bgexf": ("GEXF", "networkx.read_gexf(file)"),
    rb"<\?xml|<graphml": ("GraphML", "networkx.read_graphml(file)"),
    rb"(?i)(\*network.*\s+)?\*vertices": ("Pajek's format", "networkx.read_pajek(file)"),
    rb"(strict )?(di)?graph\b.*\{": ("Graphviz's DOT", "networkx.nx_pydot.read_dot(file)"),
    rb"\d+: \d+ \d": ("an adjacency list", "networkx.read_adjlist of it without its colons"),
    rb"%+MatrixMarket matrix array": ("a dense matrix", "scipy.sparse.csr_array(mmread(file))"),
}
_CONVERT = "Pass {} as the graph, or write it out as an edge list."
_MATRIX = re.compile(rb"(?i)\s*%+MatrixMarket(.*)\n(?:\s*%.*\n)*\s*(\d+)\s+(\d+)\s+\d+")
_WEIGHT = re.compile(rb"""\{.*?['"]weight['"]: (?:np\.\w+\()?([^,)}]*).*\}""")  # networkx's


class EdgeList:
    """The first lines decide the delimiter, the header and the columns."""

    def __init__(self, chunks: Iterator[bytes], name: str, how: Any) -> None:
        blocks = whole_lines(chunks)
        self._head = head = b"".join(islice(blocks, 2))
        self._name, self._how, self._has_weights = name, how, False
        for opening, (kind, reader) in _OTHER_FORMATS.items():
            if re.match(opening, head[:4096].lstrip()):
                raise ValueError(f"{name} is {kind}, not an edge list. {_CONVERT.format(reader)}")
        self._matrix = matrix = _MATRIX.match(head)
        if re.match(rb"\s*% *bip\b", head) or (matrix and matrix[2] != matrix[3]):
            raise ValueError(
                f"{name} is bipartite: its two sides are numbered apart, so one number names two "
                "nodes. Put a letter before each number of one side, and delete the lines above "
                "the first edge."
            )
        if matrix:  # Its line of sizes is no edge.
            head = b"\n" * matrix[0].count(b"\n") + head[matrix.end() :]
        self._comment, self._has_dictionaries = _comments(head[: 1 << 16]), False
        columns = how.source, how.target, how.weight
        start = re.match(rb"(\s*[#%].*\n)*", head).end()  # type: ignore[union-attr]
        below = self._comment.sub(b"", head[start : 1 << 16])
        if below and not re.search(rb"[\s,;]#\w", below):  # No later name is a hashtag.
            head = b"\n" * head.count(b"\n", 0, start) + head[start:]
        text = map(self._cleaned, chain([head], blocks))
        self._text = Delimited(text, name, how.delimiter, how.header, columns)

    def read(self, columns: EdgeColumns) -> Edges:
        """Read the whole file."""
        text, how = self._text, self._how
        if not text.sample:
            raise ValueError(f"{self._name} has no edges.")
        width = max(at + 1 for row in text.sample for at, cell in enumerate(row) if cell)
        names = text.names if text.has_header else text.names[:width]
        if how.source is None:
            self._check_layout(len(names))
        positions = columns.choose(names, is_list=text.delimiter == " ")
        table, weights = WordTable(), []
        ends: list[np.ndarray] = []
        for cells in text.cells(max(positions) + 1 if how.weighted is False else None):
            pairs = cells.take(positions[:2])
            if not np.diff(pairs.offsets).all():
                cell = sum(map(len, ends)) + pairs.texts().index("")
                raise ValueError(self._no_end(cell, ""))
            ends.append(table.encode_strings(pairs.data, pairs.offsets))
            if len(positions) > 2:
                weights.append((column := cells.take(positions[2:])).numbers())
                for edge in np.flatnonzero(np.isnan(weights[-1]))[:1]:
                    source, target = pairs.texts()[2 * edge : 2 * edge + 2]
                    weight = column.texts()[edge] or None
                    raise ValueError(bad_weight(source, target, weight, f"{self._name}: "))
        nodes = table.words(np.arange(len(table)))
        pairs_of_all = np.concatenate(ends).reshape(-1, 2)
        self._check_nodes(nodes, pairs_of_all, table.counts())
        has_weights = weights and (self._has_weights or not self._has_dictionaries)
        is_directed = how.directed and not (self._matrix and b"symmetric" in self._matrix[1])
        joined = np.concatenate(weights) if has_weights else None
        return Edges(nodes, pairs_of_all, joined, bool(is_directed))

    def _cleaned(self, data: bytes) -> bytes:
        """Blank out comments, and put the weight in place of networkx's dictionary."""
        if b"{" in data and b"}\n" in data:
            self._has_dictionaries = True
            self._has_weights |= len(parts := _WEIGHT.split(data)) > 1
            data = re.sub(rb"""\{(['"].*)?\}\n""", b"1\n", b"".join(parts))
        if end := max(data.rfind(b"#"), data.rfind(b"%")) + 1:
            end = data.index(b"\n", end - 1)
            data = self._comment.sub(b"", data[:end]) + data[end:]
        return data

    def _check_layout(self, width: int) -> None:
        text, how = self._text, self._how
        rows = [[cell for cell in row if cell] for row in text.sample]
        longest, start = max(rows, key=len), f"{self._name} has lines such as"
        widest = text.delimiter.join(longest)[:60]
        is_ragged = len({len(row) for row in rows}) > 2 and all(map(is_number, longest))
        is_open = how.weighted is None and how.weight is None and not text.has_header
        if is_open and width > 3 and not self._head.startswith(b"%"):  # as KONECT's files do
            is_ragged |= not are_times(as_numbers([row[3] for row in rows if len(row) > 3]))
        if is_ragged or (is_open and len(longest) > max(width, 3)) or ".adjlist" in self._name:
            remedy = "If each is a node and its neighbours, it is an adjacency list. "
            remedy += _CONVERT.format("networkx.read_adjlist(file)")
            remedy += " If each is one edge, give the positions {source=0} and {target=1}, and any "
            remedy += "{weight}. Names with spaces need tabs between them."
            raise ValueError(
                Message(f"{start} {widest!r}, with more than an edge's fields.", remedy)
            )
        fields = [text.delimiter.join(row).split() for row in rows]
        is_mixed = width == 2 and all(len(row) == 3 and is_number(row[2]) for row in fields)
        if how.delimiter is None and (width < 2 or (is_mixed and text.delimiter != " ")):
            remedy = "Say what parts the two names with {delimiter}, where ' ' is any white space."
            raise ValueError(Message(f"{start} {widest!r}, whose fields are unclear.", remedy))

    def _no_end(self, cell: Any, mark: str) -> str:
        cause = f"edge {cell // 2 + 1:,} has no {('source', 'target')[cell % 2]}, but {mark!r}"
        return f"{self._name}: {cause}. Leave out such edges."

    def _check_nodes(self, nodes: list[str], ends: np.ndarray, counts: np.ndarray) -> None:
        marks = MISSING.intersection(nodes)
        if marks and are_numbered(nodes[:1000]):
            raise ValueError(self._no_end(np.argmax(ends == nodes.index(min(marks))), min(marks)))
        is_doubtful = self._text.has_header is None and not any(map(is_number, nodes[:2]))
        is_apart = is_doubtful and len(ends) > 4 and counts[:2].sum() == 2
        if is_apart and np.sum(counts[ends].sum(axis=1) == 2) <= 1 + len(ends) // 100:
            cause = f"{self._name} begins with {nodes[:2]!r:.120}, which are in no other edge."
            remedy = "If that line is a header, pass {header=True}, and if not, {header=False}."
            raise ValueError(Message(cause, remedy))


def _comments(head: bytes) -> re.Pattern[bytes]:
    """Among numbers, no node starts like a comment. Among names, #python is one."""
    lines = re.findall(rb"(?m)^[ \t]*[^#%\s].*", head)[1:]
    is_numbered = lines and all(re.match(rb'[\s"]*\d+"?[\s,;|:]+"?\d', line) for line in lines)
    prose = rb"[ \t].*|\w+: .*|\w+ \w+( [A-Za-z][^\s,;]*)+"
    return re.compile(
        rb"(?m)^[ \t]*[#%%]+(%s)?$|[ \t]+#[ \t].*" % (b".*" if is_numbered else prose)
    )

"""Read a delimited file with an edge on each line, as SNAP, KONECT or networkx write it.

Other formats of graphs are refused by name, because many would be read as wrong edges silently.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from w2v._io.cells import (
    MISSING,
    TIME_HEADING,
    Cells,
    are_numbered,
    are_times,
    as_numbers,
    folded,
    is_number,
)
from w2v._io.decoding import whole_lines
from w2v._io.delimited import Delimited
from w2v._io.tables import position_of
from w2v._system.messages import Message
from w2v._vocab._word_table import WordTable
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
_SAMPLE_BYTES = 1 << 16
_CONVERT = "Pass {} as the graph, or write it out as an edge list."
_MATRIX = re.compile(rb"(?i)\s*%+MatrixMarket(.*)\n(?:\s*%.*\n)*\s*(\d+)\s+(\d+)\s+\d+")
# networkx writes each edge's attributes as a dictionary.
_WEIGHT = re.compile(rb"""\{.*?['"]weight['"]: (?:np\.\w+\()?([^,)}]*).*\}""")
_END_NAMES = "source target", "src dst", "from to", "node1 node2", "id1 id2", "fromnodeid tonodeid"
_WEIGHT_HEADING = re.compile(r".*(weight|score|count|rating|strength|value|similarity)s?|w")
_NO_HEADING = re.compile(r"(v|x|c|col|column)?\d+")


@dataclass
class EdgeColumns:
    """The user's choice of columns. `Walks` describes the fields."""

    table: str = "The table"
    source: object = None
    target: object = None
    weight: object = None
    weighted: bool | None = None
    is_guess = False
    """Whether the weights were chosen only for being third."""

    def choose(self, names: Sequence[object], is_list: bool = False) -> list[int]:
        """Return the positions of the source, the target and any weight.

        Columns that the user named come first, and then those with the usual headings. Order
        decides the rest, but only where it is safe: in a table with two columns or no real
        headings, or with three if it `is_list` or the third is headed as a weight or a time.
        """
        headings = list(map(folded, names))
        if self.source is not None:
            ends = [position_of(self.table, end, names) for end in (self.source, self.target)]
        else:
            usual = (pair for pair in map(str.split, _END_NAMES) if set(pair) <= set(headings))
            ends = list(map(headings.index, next(usual, [])))
        weights = [at for at, heading in enumerate(headings) if heading == "weight"][:1]
        if self.weight is not None:
            weights = [position_of(self.table, self.weight, names)]
        others = [at for at, heading in enumerate(headings) if heading and at not in ends + weights]
        last = headings[others[-1]] if others else ""
        is_time, is_weight = TIME_HEADING.fullmatch(last), _WEIGHT_HEADING.fullmatch(last)
        is_bare = all(_NO_HEADING.fullmatch(headings[at]) for at in others)
        is_third = len(ends) + len(others) == 3 and bool(is_list or is_time or is_weight)
        if not ends and (len(others) == 2 or is_bare or is_third):
            ends, others = others[:2], others[2:]
        if len(ends) < 2:
            cause = f"{self.table}'s columns are: {', '.join(map(repr, names)):.500}."
            remedy = "Name those of the edges with {source} and {target}, and any {weight}."
            raise ValueError(Message(cause, remedy))
        wants_weights = self.weighted or (self.source is None and not is_time)
        if others and not weights and wants_weights and (is_bare or is_third):
            weights, self.is_guess = others[:1], not (self.weighted or is_weight)
        if self.weighted and not weights:
            position_of(self.table, "weight", names)  # This raises an error naming the columns.
        return ends if self.weighted is False else ends + weights


class EdgeList:
    """An edge list whose first lines have decided its delimiter and its header.

    Args:
        chunks: The text, as `utf8_chunks` gives it.
        columns: The file's name, and the user's choice of columns.
        delimiter: What separates the fields, if that is known.
        header: Whether there is a header, if that is known.
    """

    def __init__(
        self,
        chunks: Iterator[bytes],
        columns: EdgeColumns,
        delimiter: str | None,
        header: bool | None,
    ) -> None:
        self._name, self._columns, self._given_delimiter = columns.table, columns, delimiter
        self._has_dictionaries = self._has_weights = False
        blocks = whole_lines(chunks)
        head = b"".join(islice(blocks, 2))
        _refuse_other_formats(head, self._name)
        self._is_konect, self._is_symmetric = head.startswith(b"%"), False
        if matrix := _MATRIX.match(head):
            self._is_symmetric = b"symmetric" in matrix[1]
            head = _blanked(head, matrix.end())  # The line of sizes is not an edge.
        self._comment = _comments(head[:_SAMPLE_BYTES])
        if preamble := re.match(rb"(\s*[#%].*\n)+", head):
            below = self._comment.sub(b"", head[preamble.end() : _SAMPLE_BYTES])
            # If later names are hashtags, the first lines may be edges too.
            if below and not re.search(rb"[\s,;]#\w", below):
                head = _blanked(head, preamble.end())
        text = map(self._cleaned, chain([head], blocks))
        named = columns.source, columns.target, columns.weight
        self._text = Delimited(text, self._name, delimiter, header, named)

    def read(self, directed: bool) -> Edges:
        """Read the whole file."""
        text, columns = self._text, self._columns
        if not text.sample:
            raise ValueError(f"{self._name} has no edges.")
        width = max(at + 1 for row in text.sample for at, cell in enumerate(row) if cell)
        names = text.names if text.has_header else text.names[:width]
        if columns.source is None:
            self._check_layout(len(names))
        positions = columns.choose(names, is_list=text.delimiter == " ")
        table, weights = WordTable(), []
        ids: list[NDArray[np.int32]] = []
        for cells in text.cells(max(positions) + 1 if columns.weighted is False else None):
            pairs = cells.take(positions[:2])
            if not np.diff(pairs.offsets).all():
                raise ValueError(self._no_end(sum(map(len, ids)) + pairs.texts().index(""), ""))
            ids.append(table.encode_strings(pairs.data, pairs.offsets))
            if len(positions) > 2:
                weights.append(self._weights(cells.take(positions[2:]), pairs))
        nodes = table.words(np.arange(len(table), dtype=np.int64))
        ends = np.concatenate(ids).reshape(-1, 2)
        self._check_nodes(nodes, ends, table.counts())
        has_weights = weights and (self._has_weights or not self._has_dictionaries)
        joined = np.concatenate(weights) if has_weights else None
        return Edges(nodes, ends, joined, directed and not self._is_symmetric)

    def _weights(self, column: Cells, pairs: Cells) -> NDArray[np.float64]:
        weights = column.numbers()
        if np.isnan(weights).any():
            edge = int(np.isnan(weights).argmax())
            source, target = pairs.texts()[2 * edge : 2 * edge + 2]
            weight = column.texts()[edge] or None
            raise ValueError(bad_weight(source, target, weight, f"{self._name}: "))
        return weights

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
        """Refuse an adjacency list, and lines that leave it unclear which fields are nodes."""
        text, columns = self._text, self._columns
        rows = [[cell for cell in row if cell] for row in text.sample]
        longest, start = max(rows, key=len), f"{self._name} has lines such as"
        widest = text.delimiter.join(longest)[:60]
        is_ragged = len({len(row) for row in rows}) > 2 and all(map(is_number, longest))
        is_unexplained = columns.weighted is None and columns.weight is None and not text.has_header
        # A fourth field is expected in KONECT's files. Elsewhere, it must hold times.
        if is_unexplained and width > 3 and not self._is_konect:
            is_ragged |= not are_times(as_numbers([row[3] for row in rows if len(row) > 3]))
        if (
            is_ragged
            or (is_unexplained and len(longest) > max(width, 3))
            or ".adjlist" in self._name
        ):
            remedy = "If each is a node and its neighbours, it is an adjacency list. "
            remedy += _CONVERT.format("networkx.read_adjlist(file)")
            remedy += " If each is one edge, give the positions {source=0} and {target=1}, and any "
            remedy += "{weight}. Names with spaces need tabs between them."
            raise ValueError(
                Message(f"{start} {widest!r}, with more than an edge's fields.", remedy)
            )
        fields = [text.delimiter.join(row).split() for row in rows]
        is_mixed = width == 2 and all(len(row) == 3 and is_number(row[2]) for row in fields)
        if self._given_delimiter is None and (width < 2 or (is_mixed and text.delimiter != " ")):
            remedy = "Say what parts the two names with {delimiter}, where ' ' is any white space."
            raise ValueError(Message(f"{start} {widest!r}, whose fields are unclear.", remedy))

    def _no_end(self, cell: int, mark: str) -> str:
        """Say that an edge lacks a node. `cell` counts the ends of all edges from 0."""
        cause = f"edge {cell // 2 + 1:,} has no {('source', 'target')[cell % 2]}, but {mark!r}"
        return f"{self._name}: {cause}. Leave out such edges."

    def _check_nodes(self, nodes: list[str], ends: NDArray, counts: NDArray) -> None:
        """Refuse a mark for a missing node, and a first edge that is probably a header."""
        marks = MISSING.intersection(nodes)
        if marks and are_numbered(nodes[:1000]):
            cell = int(np.argmax(ends == nodes.index(min(marks))))
            raise ValueError(self._no_end(cell, min(marks)))
        is_doubtful = self._text.has_header is None and not any(map(is_number, nodes[:2]))
        is_apart = is_doubtful and len(ends) > 4 and counts[:2].sum() == 2
        if is_apart and np.sum(counts[ends].sum(axis=1) == 2) <= 1 + len(ends) // 100:
            cause = f"{self._name} begins with {nodes[:2]!r:.120}, which are in no other edge."
            remedy = "If that line is a header, pass {header=True}, and if not, {header=False}."
            raise ValueError(Message(cause, remedy))


def _refuse_other_formats(head: bytes, name: str) -> None:
    for opening, (kind, reader) in _OTHER_FORMATS.items():
        if re.match(opening, head[:4096].lstrip()):
            raise ValueError(f"{name} is {kind}, not an edge list. {_CONVERT.format(reader)}")
    matrix = _MATRIX.match(head)
    if re.match(rb"\s*% *bip\b", head) or (matrix and matrix[2] != matrix[3]):
        raise ValueError(
            f"{name} is bipartite: its two sides are numbered apart, so one number names two "
            "nodes. Put a letter before each number of one side, and delete the lines above "
            "the first edge."
        )


def _blanked(text: bytes, stop: int) -> bytes:
    """Empty the lines before `stop`, so that later lines keep their numbers."""
    return b"\n" * text.count(b"\n", 0, stop) + text[stop:]


def _comments(head: bytes) -> re.Pattern[bytes]:
    """Return the pattern of comments. Unless nodes are numbers, #python may be a node."""
    lines = re.findall(rb"(?m)^[ \t]*[^#%\s].*", head)[1:]
    is_numbered = lines and all(re.match(rb'[\s"]*\d+"?[\s,;|:]+"?\d', line) for line in lines)
    prose = rb"[ \t].*|\w+: .*|\w+ \w+( [A-Za-z][^\s,;]*)+"
    return re.compile(
        rb"(?m)^[ \t]*[#%%]+(%s)?$|[ \t]+#[ \t].*" % (b".*" if is_numbered else prose)
    )

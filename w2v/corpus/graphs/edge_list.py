"""A text file with an edge on each line: two names, and perhaps a weight."""

import csv
import math
import re
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.decoding import to_text, to_utf8, utf8_chunks
from w2v._io.opening import name_of
from w2v._io.table_files import whole_lines
from w2v._io.tables import table_format
from w2v._system.messages import Advice, warn
from w2v.corpus._words import WordTable
from w2v.corpus.graphs._lines import split_edges
from w2v.corpus.graphs.graph import Edges, bad_weight

_END_NAMES = (
    "source target",
    "src dst",
    "from to",
    "node1 node2",
    "node_1 node_2",
    "id_1 id_2",
    "fromnodeid tonodeid",
)
_COMMAS = re.compile(r"[^\s,]+(, *[^\s,]+)+")
_NETWORKX_WEIGHT = re.compile(r"""['"]weight['"]: (?:np\.\w+\()?([^,)}]*)""")
_HEADER = "If that line is a header, put '# ' before it, or pass {source} and {target}."


def named_ends(columns: Iterable[Any]) -> list[Any]:
    """Return the two columns that have the usual names for an edge's ends, if there are such."""
    plain = {str(column).strip(' "#%').lower(): column for column in columns}
    pairs = map(str.split, _END_NAMES)
    return next(([plain[a], plain[b]] for a, b in pairs if {a, b} <= plain.keys()), [])


@dataclass
class EdgeList:
    """Unless they are given, the first edge decides the delimiter and whether there are weights."""

    file: Any
    weighted: bool | None
    delimiter: str | None
    encoding: str
    errors: str
    _first_line = 0  # that of the first edge
    _marked_line = 0  # that of the first edge to begin as a comment does

    def read(self) -> Edges:
        """Read the whole file."""
        if self.delimiter is not None and len(to_utf8(self.delimiter)) != 1:
            cause = f"must be one character such as ';' or a tab, not {self.delimiter!r}."
            raise ValueError(Advice(cause, setting="delimiter"))
        table, ends, weights, lines = WordTable(), [np.zeros(0, np.int32)], [], 0

        def parse(index: int, line: bytes) -> tuple[bytes, bytes, float] | None:
            edge = self._edge(to_text(line), lines + index + 1)
            return edge and (to_utf8(edge[0]), to_utf8(edge[1]), edge[2])

        with closing(utf8_chunks(self.file, encoding=self.encoding, errors=self.errors)) as chunks:
            for data in whole_lines(chunks):
                if self._first_line or any(map(parse, range(len(data)), data.split(b"\n"))):
                    fields = {None: 2, True: 3, False: 0}[self.weighted]
                    names, offsets, some = split_edges(
                        data, ord(self.delimiter or ""), fields, parse
                    )
                    ends.append(table.encode_strings(names, offsets))
                    weights += [some] if self.weighted else []
                lines += data.count(b"\n")
        if not self._first_line:
            raise ValueError(f"{name_of(self.file)} has no edges.")
        edges = Edges(
            table.words(np.arange(len(table))),
            np.concatenate(ends).reshape(-1, 2),
            np.concatenate(weights) if weights else None,
        )
        self._warn_of_doubts(edges.names, table.counts())
        return edges

    def _edge(self, line: str, number: int) -> tuple[str, str, float] | None:
        """Read any line. `split_edges` does the same for the plain ones, faster."""
        line, first = line.strip(" "), self._first_line in (0, number)
        place = f"{name_of(self.file)}, line {number}: "
        if line.startswith("%%MatrixMarket"):
            raise ValueError(f"{place}This is a matrix. Pass scipy.io.mmread(file) as the graph.")
        if not line.strip(f"\t {self.delimiter or ','}") or re.match(r"\t*[#%]+([ \t]|$)", line):
            return None
        delimiter = self.delimiter or self._delimiter_of(line)
        source, target, rest = _fields(line, delimiter)
        if first and named_ends([source, target]):
            return None
        weight = _weight(rest)
        if line[0] in "#%":  # It is a comment only if it is no edge, for #python is a name.
            any_width = not self._first_line or self.weighted is False
            fits = not isinstance(weight, str) and (any_width or bool(rest) == bool(self.weighted))
            if not target or not (fits or target[0] == line[0]):
                return None
            self._marked_line = self._marked_line or number
        weight = None if self.weighted is False else weight
        if not (source and target):
            remedy = "If something other than spaces, tabs or commas parts them, pass {delimiter}."
            raise ValueError(Advice(f"{place}{line!r:.80} is not two names of nodes.", remedy))
        if not self._first_line:
            self._first_line, self.delimiter = number, delimiter
            self.weighted = True if weight is not None else self.weighted
        if self.weighted is None and weight is not None:
            cause = f"{place}{line!r:.80} has more than two names, unlike line {self._first_line}."
            remedy = "Give every edge a weight, or pass {weighted=False}. "
            raise ValueError(Advice(cause, remedy + _HEADER.replace("that line", "the first")))
        if self.weighted and not (isinstance(weight, float) and 0 <= weight < math.inf):
            remedy = _HEADER if first else "Names with spaces need tabs between them."
            remedy = remedy if isinstance(weight, str) else ""
            raise ValueError(bad_weight(source, target, weight, place, remedy))
        return source, target, weight if isinstance(weight, float) else 1.0

    def _delimiter_of(self, line: str) -> str:
        if "\t" in line:
            return "\t"
        return "," if table_format(self.file) == "csv" or _COMMAS.fullmatch(line) else " "

    def _warn_of_doubts(self, names: list[str], counts: NDArray[np.int64]) -> None:
        """Report a comment or a header that had the form of an edge."""
        file = name_of(self.file)
        if self._marked_line and counts[[name[0] in "#%" for name in names]].max(initial=0) == 1:
            warn(
                f"{file}, line {self._marked_line} is read as an edge. If it is a comment, put a "
                "space after its first mark."
            )
        elif len(names) > 2 and counts[:2].sum() == 2 and not names[0].isdigit():
            numbered = [name[-1].isdigit() for name in names[:4]]
            if table_format(self.file) or (any(numbered[2:]) and not all(numbered[:2])):
                cause = f"{names[0]!r:.60} and {names[1]!r:.60} come in no other edge."
                warn(Advice(f"{file}, line {self._first_line}: {cause}", _HEADER))


def _fields(line: str, delimiter: str) -> list[str]:
    """Split a line into two names and the rest, any of which may be empty."""
    if delimiter == " " or (delimiter == "\t" and "\t" not in line):
        fields = re.split("[ \t]+", line.strip("\t "), maxsplit=2)
    else:
        fields = line.split(delimiter)
        if any(field.lstrip(" ").startswith('"') for field in fields[:3]):
            with suppress(csv.Error):
                fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        fields = [*fields[:2], delimiter.join(fields[2:]).rstrip(delimiter)]
    return [field.strip("\t ") for field in [*fields, "", ""][:3]]


def _weight(rest: str) -> float | str | None:
    """Return the weight that follows the names, or what is there instead, or None if nothing is."""
    rest = re.sub(r"(^|\s+)#.*", "", rest) if rest[:1] != "{" else rest
    if rest.startswith("{"):  # networkx's attributes
        rest = found[1] if (found := _NETWORKX_WEIGHT.search(rest)) else "1"
    try:
        return float(rest)
    except ValueError:
        return rest or None

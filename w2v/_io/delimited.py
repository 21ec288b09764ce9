"""The one reader of delimited text: tables, logs, edge lists, baskets, rated pairs and vectors.

The delimiter is the one under which the columns that the user named exist or, failing that, the
one that gives most rows the same width. Python's csv module parses whatever is quoted. A block of
rows that need no parsing is cut at its delimiters by NumPy, which is twenty times as fast.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import count, takewhile
from typing import Any

import numpy as np

from w2v._io.cells import Cells, Row, is_number, looks_like_header
from w2v._io.decoding import to_text, to_utf8, whole_lines
from w2v._system.messages import Message

_DELIMITERS = "\t", "::", ";", ",", "|", "->", " "  # A space stands for spaces and tabs.
_SAMPLE_ROWS, _TITLE_ROWS = 100, 30
_LONGEST_CELL = 64 << 20
_LINE_FEED, _SPACE, _QUOTE = b'\n "'


def check_delimiter(delimiter: object) -> None:
    """Raise ValueError unless this is None or could separate cells."""
    if delimiter is not None and not re.fullmatch(r'[^\w"\\\r\n]+|_+', str(delimiter)):
        cause = f"must be a mark such as ';', '::' or a tab, not {delimiter!r}."
        raise ValueError(Message(cause, setting="delimiter"))


class Delimited:
    """A file whose first rows have been examined. Either `rows` or `cells` then reads it, once.

    Args:
        chunks: Its text, as `utf8_chunks` gives it.
        name: Its name, for messages.
        delimiter: What separates its cells, if that is known.
        header: Whether it has a header, if that is known.
        columns: The names and positions of the columns that the user asked for.
        is_header: Given a row and those below it, tells whether it is their header.

    Attributes:
        has_header: None if the rows leave that open. The first is then read as any other.
        names: The columns' headings, or else their positions.
        sample: The first rows below the header.
        width: How many cells a row should have, or 0 while any number will do.
    """

    def __init__(
        self,
        chunks: Iterable[bytes],
        name: str,
        delimiter: str | None = None,
        header: bool | None = None,
        columns: Iterable[object] = (),
        is_header: Callable[[Row, list[Row]], bool | None] = looks_like_header,
    ) -> None:
        check_delimiter(delimiter)
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self.name, self.has_header, self._is_header = name, header, is_header
        self._blocks = (data.replace(b"\r", b" ") for data in whole_lines(chunks))
        self._lines: list[str] = []
        self._passed = 0  # This many lines came before `_lines`.
        self._at = 0  # This many of `_lines` have been read.
        self.width = 0
        # Excel may name the delimiter on the first line.
        if hint := re.fullmatch(r'"?sep=(.)"?[\t,;]*', self._line(0) or ""):
            self._lines[0], delimiter = "", delimiter or hint[1]
        self._is_given = delimiter is not None
        samples = {mark: self._sample(mark) for mark in ([delimiter] if delimiter else _DELIMITERS)}
        usual = "\t" if re.search(r"(?i)\.tsv\b", name) else ","
        marks = sorted(samples, key=lambda mark: _fit(samples[mark], mark == usual), reverse=True)
        names = (column for column in columns if isinstance(column, str))
        wanted = {name.lower() for name in names if not re.fullmatch(r"\d\d?", name)}
        self.delimiter, first = self._choose(marks, samples, wanted, usual)
        ends, rows = list(samples[self.delimiter]), list(samples[self.delimiter].values())
        self.sample, self._at = rows[first:], ends[first - 1] if first else 0
        self.width = _usual_width(self.sample)
        self.names: list[Any] = list(range(self.width))
        if self.has_header and rows:
            self._take_header(rows[first - 1])

    def rows(self) -> Iterator[tuple[int, Row]]:
        """Yield each row's line number and cells, whatever its width. A blank row has no cells."""
        self.width = 0
        while (data := self._unread()) is not None:
            yield from self._rows_of(data)

    def cells(self, least: int | None = None) -> Iterator[Cells]:
        """Yield some rows at a time, less the blank ones.

        A row of another width is an error, unless it has the `least` cells that are needed.
        """
        header = to_utf8(self.delimiter.join(self.names)) if self.has_header else b""
        while (data := self._unread()) is not None:
            if not (header and header in data) and (cells := self._plain_cells(data)):
                self._passed += data.count(b"\n")
                yield cells
                continue
            rows = [self._fitted(number, row, least) for number, row in self._rows_of(data) if row]
            # Files that were joined repeat their header.
            if rows := [row for row in rows if row != self.names or self.width == 1]:
                yield Cells.of(rows)

    def looks_like_table(self) -> bool:
        """Tell whether a file that is read as having no header seems to have one, and columns."""
        is_regular = len({len(row) for row in self.sample}) == 1 and len(self.sample) > 1
        return is_regular and bool(self._is_header(self.sample[0], self.sample[1:]))

    def _sample(self, delimiter: str) -> dict[int, Row]:
        """Return the first rows that are not blank, each under the number of its last line."""
        self.delimiter, self._at = delimiter, 0
        rows: dict[int, Row] = {}
        while len(rows) < _SAMPLE_ROWS and self._line(self._at) is not None:
            if row := self._record():
                rows[self._at] = row
        return rows

    def _choose(
        self, marks: list[str], samples: dict[str, dict[int, Row]], wanted: set[str], usual: str
    ) -> tuple[str, int]:
        """Return the delimiter and how many rows precede the data, and set `has_header`.

        `marks` are the delimiters from the best fit down, `wanted` the names that the user gave,
        and `usual` the delimiter that the file's name suggests.
        """
        rows = list(samples[marks[0]].values())
        if self.has_header is False or not rows:
            return marks[0], 0
        for mark in sorted(marks, key=lambda mark: mark == " ") if wanted else []:
            parted = list(samples[mark].values())
            for number, row in enumerate(parted[:_TITLE_ROWS], 1):
                if not wanted <= set(map(str.lower, row)) or (mark == " " and marks[0] != mark):
                    continue
                if number == 1 or self._is_header(row, parted[number:]) is not False:
                    self.has_header = True
                    return mark if len(row) > 1 or self._is_given else usual, number
        if wanted:
            self.has_header = True
        return marks[0], self._rows_before_data(rows)

    def _rows_before_data(self, rows: list[Row]) -> int:
        """Count the titles and the header above the data, and set `has_header` if it is None."""
        width = _usual_width(rows)
        filled = _usual_width([list(filter(None, row)) for row in rows])

        def is_title(row: Row) -> bool:
            # A header may leave out the name of the first column.
            cells = 1 + sum(map(bool, row[1:])) + _has_row_names(row, rows[-1:])
            return cells < filled or any(row[width:])

        def is_header(at: int) -> bool | None:
            extra = _has_row_names(rows[at], rows[at + 1 :])
            return self._is_header(rows[at], [row[extra:] for row in rows[at + 1 :]])

        first = len(list(takewhile(is_title, rows[: min(_TITLE_ROWS, len(rows) - 1)])))
        if self.has_header:
            return first + 1
        self.has_header = is_header(first)
        if first + 2 < len(rows) and rows[first][0].startswith("#") and is_header(first + 1):
            self.has_header, first = True, first + 1
        if self.has_header:
            return first + 1
        # A header that leaves a middle column without a name was counted as a title.
        above = rows[first - 1] if first else []
        if len(above) == width and above[0] and above[-1] and is_header(first - 1):
            self.has_header = True
            return first
        # With no header below it, a row of another width may be data, which must not be lost.
        titles = takewhile(lambda at: rows[at][0][:1] in ("#", "%") or is_header(at), range(first))
        return len(list(titles))

    def _take_header(self, names: Row) -> None:
        """Set `names` and `width` from the header, less its empty columns at the right."""
        while not names[-1] and not any(any(row[len(names) - 1 :]) for row in self.sample):
            names.pop()
        # R writes each row's name under no heading. It quotes them, or separates by white space.
        is_likely = self.delimiter in "\t " or (self._line(self._at) or "").startswith('"')
        self.names = [""] * (is_likely and _has_row_names(names, self.sample)) + names
        if any(any(row[len(self.names) :]) for row in self.sample) or len(self.names) == 1:
            self.width = 0
        self.width = max(self.width, len(self.names))

    def _line(self, at: int) -> str | None:
        """Return a line of `_lines`, reading on if need be, or None past the end of the file."""
        while at >= len(self._lines) and (data := next(self._blocks, None)):
            self._lines += to_text(data).split("\n")[:-1]
        return self._lines[at] if at < len(self._lines) else None

    def _unread(self) -> bytes | None:
        """Take the lines that were looked at but not read, or else the next block."""
        rest, self._passed = self._lines[self._at :], self._passed + self._at
        self._lines, self._at = [], 0
        return to_utf8("\n".join([*rest, ""])) if rest else next(self._blocks, None)

    def _rows_of(self, data: bytes) -> Iterator[tuple[int, Row]]:
        self._lines = to_text(data).split("\n")[:-1]
        stop = len(self._lines)  # The last row may go on into the next block.
        while self._at < stop:
            yield self._passed + self._at + 1, self._record()

    def _record(self) -> Row:
        """Read a row, which is empty if it is blank.

        A quote in a cell is doubled, as the standard has it, or follows a backslash, as Spark and R
        have it. If neither reading gives a row that fits, the quotes on this line are text.
        """
        line = self._lines[self._at]
        if '"' in line and len(self.delimiter) == 1:
            # The first attempt takes the lines as they are.
            for rewrite in str, self._in_standard_form:
                if (row := self._quoted_record(rewrite)) is not None:
                    return row if any(row) or self.width == 1 else []
        self._at += 1
        row = self._split(line)
        is_open = self.width > 1 and row[-1:] and row[-1][:1] == '"' and row[-1].count('"') == 1
        if is_open and self.delimiter in ",;" and self._line(self._at) is None:
            cause = f"{self.name} ends in a quote that is never closed, in {line[:60]!r}."
            raise ValueError(f"{cause} Close it or, if the file is cut short, copy it again.")
        return row if any(row) and line.strip(" \t,;" if self.width == 1 else " \t") else []

    def _quoted_record(self, rewrite: Callable[[str], str]) -> Row | None:
        """Read a row with the csv module. If the result is not to be trusted, read nothing."""
        lines = takewhile(lambda line: line is not None, map(self._line, count(self._at)))
        texts = (rewrite(str(line)) + "\n" for line in lines)
        reader = csv.reader(texts, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            return None
        used = self._lines[self._at : self._at + reader.line_num]
        # Two stray quotes would silently make one cell of all the rows between them.
        if not self._fits(row) or (len(used) > 1 and self._are_rows(used)):
            return None
        self._at += len(used)
        return row if ' "' in "".join(used) else [cell.rstrip(" ") for cell in row]

    def _in_standard_form(self, line: str) -> str:
        """Rewrite escaped quotes as doubled ones, and drop the padding after a closing quote."""
        line = re.sub(r'\\([\\"])', lambda escape: escape[1].replace('"', '""'), line)
        if self.delimiter == " ":
            return line.replace("\t", " ").strip(" ")
        return re.sub(f'" +(?={re.escape(self.delimiter)}|$)', '"', line)

    def _split(self, line: str) -> Row:
        """Split a line in which only quotes around a whole cell count."""
        if self.delimiter == " " and self.width != 1:
            cells = list(filter(None, line.replace("\t", " ").split(" ")))
        else:
            cells = line.split(self.delimiter, 0 if self.width == 1 else -1)
            cells = [cell.strip(" \t") for cell in cells]
        if '"' not in line:
            return cells
        quoted = (re.fullmatch(r'"([^"]*(?:""[^"]*)*)"', cell) for cell in cells)
        return [m[1].replace('""', '"') if m else x for m, x in zip(quoted, cells, strict=True)]

    def _fits(self, row: Row) -> bool:
        """Tell whether a row has a cell for each name, and only empty cells beyond `width`."""
        if self.delimiter == " " and not row[-1]:
            return False
        return not self.width or (len(row) >= len(self.names) and not any(row[self.width :]))

    def _are_rows(self, lines: list[str]) -> bool:
        """Tell whether each line between two quotes is a row by itself, so that they are stray."""
        if self.width == 1:
            return self.delimiter == "\t" and not self._is_given
        kinds = {tuple(map(is_number, self._split(line))) for line in lines if line}
        width = self.width or len(self._split(lines[0]))
        if width == 1 or any(len(kind) != width for kind in kinds):
            return False
        return self.delimiter == "\t" or len(lines) > 20 or (len(kinds) == 1 and any(*kinds))

    def _fitted(self, number: int, row: Row, least: int | None) -> Row:
        """Pad or cut a row to `width`, or raise ValueError if its width shows a mistake."""
        if len(row) == self.width:
            return row
        is_usable = len(row) >= least if least else self._fits(row)
        if is_usable:
            return (row + [""] * self.width)[: self.width]
        others = "under a header of" if self.has_header else "where others have"
        cause = f"a row of {len(row)} cell{'s' * (len(row) > 1)} {others} {len(self.names)}"
        remedy = "Fill in every cell, put quotes around one that holds the delimiter, and close "
        remedy += "each quote. If another mark parts the cells, name it with {delimiter}."
        line = self._lines[number - self._passed - 1]
        raise ValueError(Message(f"{self.name}, line {number}: {line[:80]!r} is {cause}.", remedy))

    def _plain_cells(self, data: bytes) -> Cells | None:
        """Cut lines into cells as `_record` would, or return None if some line needs parsing."""
        mark, width = to_utf8(self.delimiter), self.width
        if width == 1 or (len(mark) > 1 and b"\x1f" in data):
            return None
        if mark == b" ":
            data = data.replace(b"\t", mark)
        elif len(mark) > 1:  # ASCII's unit separator stands in for a longer delimiter.
            data, mark = data.replace(mark, b"\x1f"), b"\x1f"
        if mark != b"\t" and b"\t" in data:
            return None
        text = np.frombuffer(data, np.uint8)
        ends = np.flatnonzero((text == mark[0]) | (text == _LINE_FEED))
        starts = np.append(0, ends[:-1] + 1)
        sizes = ends - starts
        quotes, quoted = 0, np.zeros(1, bool)
        if b'"' in data:
            quotes = data.count(b'"')
            quoted = (text[starts] == _QUOTE) & (text[ends - 1] == _QUOTE) & (sizes > 1)
        if b" " in data and ((text[starts] == _SPACE) | (text[ends - 1] == _SPACE)).any():
            # Take off one layer of padding, and try again. `_record` deals with deep padding.
            pads = [mark + b" ", b" " + mark, b" \n", b"\n "]
            if quotes or b"    " in data:
                return None
            for pad in pads:
                data = data.replace(pad, pad.replace(b" ", b"", 1))
            return self._plain_cells(data.lstrip(b" "))
        offsets = np.append(0, (sizes - 2 * quoted).cumsum(dtype=np.int64))
        is_regular = np.array_equal(
            np.flatnonzero(text[ends] == _LINE_FEED), np.arange(width - 1, len(ends), width)
        )
        if not is_regular or quotes != 2 * np.sum(quoted) or not np.diff(offsets[::width]).all():
            return None
        return Cells(np.frombuffer(data.translate(None, mark + b'\n"'), np.uint8), offsets, width)


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest width. Of several, take that of the last rows, which are no titles."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def _has_row_names(header: Row, rows: list[Row]) -> bool:
    """Tell whether every row has exactly one cell more than the header, as R writes them."""
    are_wider = all(len(row) == len(header) + 1 and row[-1] for row in rows)
    return len(header) > 1 and bool(rows) and are_wider


def _fit(sample: dict[int, Row], is_usual: bool) -> tuple[float, bool]:
    """Score a delimiter by the share of rows that it gives one width, and then by numbers."""
    rows = [row for row in sample.values() if not row[0].startswith("#")] or [*sample.values()]
    width = _usual_width([row for row in rows if len(row) > 1])
    if 2 * sum(len(row) > 1 for row in rows) < len(rows) or not width:
        return 0, is_usual
    alike = sum(len(row) == width for row in rows[1:]) + (width - 2 < len(rows[0]) > 1)
    return alike / len(rows), all(map(is_number, filter(None, rows[-1])))

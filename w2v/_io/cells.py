"""Cells of delimited text, and what they show: numbers, missing values, or a header."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from w2v._io._cells import gather, plain_numbers
from w2v._io.decoding import to_text, to_utf8

Row = list[str]

#: R, SQL, pandas and spreadsheets write these for a missing value. They are seldom names.
MARKS = {"NA", "N/A", "NULL", "NaN", r"\N", "<NA>", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"}
#: These also include the words that mean a missing value only in a column of numbers.
MISSING = MARKS | {"n/a", "na", "null", "(null)", "nan", "NaT", "None", "none", "undefined"}
MISSING |= {"", "-", "?", "."}
KEY_HEADING = re.compile(r"(key|word|token|term|node|item|tag|doc|document|name|id)s?(id)?")
USER_HEADING = re.compile(r"(user|customer|visitor|session|basket|order|invoice|u)(id|no)?")
TIME_HEADING = re.compile(r".*(time|timestamp|date)|ts|year|day")
_HEADING = re.compile(
    rf"({KEY_HEADING.pattern}|{USER_HEADING.pattern}|text|title|label|type|product|friend"
    r"|followe[erd]|parent|child|head|tail|source|target|src|dst|from|to|col|column)[\dab]?"
)
_NUMBER = re.compile(r"(?i)[-+\u2212]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?")
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}")


class Cells(NamedTuple):
    """Rows of one width, as UTF-8 cells end to end. There is no Python object for a cell."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]
    width: int

    @classmethod
    def of(cls, rows: list[Row]) -> "Cells":
        """Pack at least one row."""
        cells = list(map(to_utf8, chain.from_iterable(rows)))
        offsets = np.cumsum([0, *map(len, cells)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(cells), np.uint8), offsets, len(rows[0]))

    def take(self, positions: list[int]) -> "Cells":
        """Return the columns at these positions."""
        if positions == list(range(self.width)):
            return self
        starts = self.offsets[:-1].reshape(-1, self.width)[:, positions].ravel()
        sizes = self.offsets[1:].reshape(-1, self.width)[:, positions].ravel() - starts
        offsets = np.append(0, sizes.cumsum(dtype=np.int64))
        return Cells(gather(self.data, starts, offsets), offsets, len(positions))

    def texts(self) -> list[str]:
        """Return every cell, row after row."""
        data = self.data.tobytes()
        return [to_text(data[start:stop]) for start, stop in pairwise(self.offsets.tolist())]

    def numbers(self) -> NDArray[np.float64]:
        """Return the number in each cell, or NaN, by the rules of `as_numbers`."""
        numbers = plain_numbers(self.data, self.offsets)
        return as_numbers(self.texts()) if np.isnan(numbers).any() else numbers


def as_numbers(cells: Sequence[str]) -> NDArray[np.float64]:
    """Return the number in each cell, or NaN.

    Commas are decimal points, unless every one of them could be a separator of thousands. Then
    the cells that have one are ambiguous, and give NaN.
    """
    with_commas = (cell for cell in cells if "," in cell and is_number(cell))
    if not all(_THOUSANDS.fullmatch(cell) for cell in with_commas):
        cells = [cell.replace(",", ".") for cell in cells]
    texts = (cell.replace("\N{MINUS SIGN}", "-") for cell in cells)
    plain = [text if is_number(text) and "," not in text else "nan" for text in texts]
    return np.array(plain, np.float64)


def is_number(cell: str) -> bool:
    """Tell whether a cell is written as a number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def are_numbered(ids: Iterable[str]) -> bool:
    """Tell whether nearly all ids hold a digit, so that a word such as NA is not one of them."""
    digits = [re.search(r"\d", cell) is not None for cell in ids if cell not in MISSING]
    return sum(digits) > 0.9 * len(digits)


def are_times(numbers: NDArray[np.float64]) -> bool:
    """Tell whether numbers look like dates such as 20241231, or like times since 1970."""
    return len(numbers) > 0 and 1e7 < numbers.min() <= numbers.max() < min(5 * numbers.min(), 1e19)


def folded(heading: object) -> str:
    """Return a heading without case, spaces or punctuation, or "" for pandas' unnamed index."""
    return re.sub(r"^unnamed: \d+$|^__index_level_0__$|[\W_]", "", str(heading).lower())


def counts_up(cells: Row, first: int = 0) -> bool:
    """Tell whether cells are 0, 1, 2 and so on, as pandas heads columns that have no names."""
    return cells == [str(first + position) for position in range(len(cells))]


def looks_like_header(row: Row, below: list[Row]) -> bool | None:
    """Tell whether a row is the header of the rows below it, or return None if that is unclear."""
    if len(row) > 1 and counts_up(row if row[0] else row[1:]):
        # Above a row of numbers, 0, 1, 2 may be data.
        return None if row[0] and all(map(is_number, chain(*below[:1]))) else True
    values = {cell for other in below if other != row for cell in other}
    votes = set()
    for position, cell in enumerate(row):
        column = [other[position] for other in below if position < len(other)]
        votes.add(_is_heading(cell, column, values))
    if False in votes:
        return False
    return True if True in votes or 2 * sum(map(_is_usual, row)) > len(row) else None


def _is_heading(cell: str, column: Row, values: set[str]) -> bool | None:
    """Tell whether a cell is unlike its column, given the `values` of all columns."""
    shapes = [_shape(other) for other in column if other not in MISSING]
    if cell in MISSING or not shapes:
        return None
    shape = _shape(cell)
    is_uniform = len(set(shapes)) <= max(1, len(shapes) / 3) and are_numbered(shapes)
    if is_uniform and cell not in values and shape not in shapes:
        return True
    if ("0" in shape and shape in shapes) or (cell in values and not _is_usual(cell)):
        return False
    return None


def _is_usual(heading: str) -> bool:
    return _HEADING.fullmatch(folded(heading)) is not None


def _shape(cell: str) -> str:
    """Return "0" for any number, "u0" for an id such as u17, and "" for a long text."""
    return "" if len(cell) > 64 else "0" if is_number(cell) else re.sub(r"\d+", "0", cell)

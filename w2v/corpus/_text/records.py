"""Refuse CSV, TSV and JSON that is given as plain text, whose syntax would be learned as words.

Contents decide, because pipes have no names and plain text may be named .csv. A name that ends in
.csv or .tsv only lowers the evidence that is needed.
"""

import csv
import io
import re
from statistics import median

from w2v._io.decoding import table_advice
from w2v._io.tables import table_format
from w2v._system.messages import Message

_OBJECT = re.compile(r"""[\s[]*\{\s*(["'])[^"'\n]*\1\s*:""")
_LIST = re.compile(r"""[\s[]*\[\s*((["'])[^\n]*?\2\s*[,\]]|\d+,)""")
_COLUMN_NAME = re.compile(r"(?:[^\W\d]|#)[\w.:/#()%-]*(?: [\w.:/#()%-]+){0,3}(?<!\.)")
_NUMBER_OR_ID = re.compile(r"\S*\d\S*(?: [\d:.+Z-]+)?")
_BARE_VALUES = re.compile(r"[!-~]+,[!-~]+")
_LONG_CELL = 30  # This counts characters, since some scripts have no spaces between words.


def refuse_records(head: bytes, name: str, tokenized: bool) -> None:
    """Raise ValueError if the file that starts with `head` holds records.

    Values without a header, as in `milk,eggs`, pass if the text is `tokenized`, which splits them.
    """
    text = head.decode("utf-8", "ignore").lstrip("\r\n")
    named = table_format(name) in ("csv", "tsv")
    if _is_json(text, _OBJECT) or (not tokenized and _is_json(text, _LIST)):
        kind = "holds JSON"
    elif columns := _columns(text, named):
        kind = f"is a table with the columns {', '.join(map(repr, columns))[:300]}"
    elif not tokenized and _has_delimited_values(text, named):
        cause = f"{name} holds values with commas or semicolons between them, not plain text."
        remedy = "To split it at all punctuation, pass {tokenize=True}. "
        table = table_advice(cause)
        raise ValueError(Message(cause, remedy + table.remedy, shell=remedy + table.shell))
    else:
        return
    raise ValueError(table_advice(f"{name} {kind}, not plain text."))


def _is_json(text: str, start: re.Pattern[str]) -> bool:
    """Tell whether the text opens as `start` does, and most lines open as JSON's would."""
    if not start.match(text):
        return False
    firsts = [line.lstrip()[0] for line in text.splitlines() if line.strip()]
    return 2 * sum(first in '{}[]"' for first in firsts) > len(firsts)


def _columns(text: str, named: bool) -> list[str]:
    """Return the names in the first line, if the other lines are rows under them."""
    first = text.partition("\n")[0].partition("\r")[0]
    delimiters = [delimiter for delimiter in ",\t;|" if delimiter in first]
    if named and not delimiters and " " not in first:
        delimiters = [","]  # A table may have one column.
    for delimiter in delimiters:
        names = [cell.strip().strip('"') for cell in first.split(delimiter)]
        # pandas leaves the name of its index blank.
        if not (first and all(map(_COLUMN_NAME.fullmatch, names if names[0] else names[1:]))):
            continue
        columns = _cells_under(names, text, delimiter)
        # A name that comes again in its column is a value, such as the label of a text.
        if not columns or any(name and name in cells for name, cells in columns):
            continue
        has_numbers = any(_holds_numbers(*column) for column in columns)
        has_texts = any(_holds_texts(*column) for column in columns)
        if f"{delimiter} " in first or f" {delimiter}" in first:  # Prose has spaces by commas.
            is_table = len(columns[0][1]) > 2 and (has_numbers or (named and has_texts))
        elif len(names) == 1:
            is_table = has_texts and all(len(cell.split()) != 1 for cell in columns[0][1][:3])
        else:
            is_bare = delimiter != "\t" and first.isascii() and " " not in first
            recurs = any(cell and cell in names for _, cells in columns for cell in cells)
            is_table = has_numbers or has_texts or ((named or is_bare) and not recurs)
        if is_table:
            return names
    return []


def _cells_under(names: list[str], text: str, delimiter: str) -> list[tuple[str, tuple[str, ...]]]:
    """Return each name with its cells, or nothing unless nearly all rows have a cell for each."""
    header, *rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
    rows = [[cell.strip() for cell in row] for row in rows if row and row != header]
    if len(rows) > 1 and not text.endswith("\n"):
        rows.pop()  # The sample may end within its last row.
    whole = [row for row in rows if len(row) >= len(names)]
    if len(whole) < 0.9 * len(rows) or len(set(names)) < len(names):
        return []
    return list(zip(names, zip(*whole, strict=False), strict=False))


def _holds_numbers(name: str, cells: tuple[str, ...]) -> bool:
    return not _NUMBER_OR_ID.fullmatch(name) and all(map(_NUMBER_OR_ID.fullmatch, cells))


def _holds_texts(name: str, cells: tuple[str, ...]) -> bool:
    """Tell whether cells are much longer than the name above them."""
    if median(map(len, cells)) > len(name) + _LONG_CELL:
        return True
    return median(len(cell.split()) for cell in cells) >= 2 * len(name.split()) > 0


def _has_delimited_values(text: str, named: bool) -> bool:
    """Tell whether most lines have a comma or semicolon that, unlike prose's, has no space."""
    if not (named or _BARE_VALUES.fullmatch(text.partition("\n")[0].rstrip("\r"))):
        return False
    lines = [line for line in text.splitlines() if line.strip()]
    # A comma that groups thousands is no delimiter, unless the line has no other way to be split.
    delimited = re.compile(r"\S[,;](?!\d{3}\b)\S|^\S+[,;]\S+$").search
    return len(lines) > 1 and 2 * sum(map(bool, map(delimited, lines))) > len(lines)

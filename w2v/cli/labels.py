"""The file of labels that colours `w2v plot`: a key and its label on each line."""

import csv
from argparse import Namespace
from typing import Any

from w2v._io.decoding import text_lines
from w2v._io.opening import name_of
from w2v._io.tables import table_format
from w2v._system.messages import warn
from w2v.cli.console import UserError
from w2v.cli.inputs import listed_key, sources
from w2v.vectors.columns.keys import KEY_HEADING


def read_labels(vectors: Any, options: Namespace) -> dict[Any, str]:
    """Return the label of each key that the vectors have, in the file's order."""
    (source,) = sources([options.labels])
    name = name_of(source)
    if table_format(source) == "parquet":
        raise UserError(f"{name} is Parquet; save the keys and their labels as CSV")
    lines = list(text_lines(source, encoding=options.encoding, errors=options.errors))
    pairs = _pairs(_rows(lines, name), vectors)
    labels: dict[Any, str] = {}
    unknown, repeated = [], []
    for word, label in pairs:
        if (key := listed_key(vectors, word)) is None:
            unknown.append(word)
        elif labels.setdefault(key, label) != label:
            repeated.append(word)
    if not labels:
        example = f": its first is {unknown[0]!r:.60}" if unknown else ""
        raise UserError(f"{name} labels none of the model's keys{example}")
    if unknown:
        warn(f"{name}: left out {len(unknown):,} unknown keys, such as {unknown[0]!r:.60}")
    if repeated:
        warn(f"{name}: kept the first label where a key has several, such as {repeated[0]!r:.60}")
    return labels


def _pairs(rows: list[list[str]], vectors: Any) -> list[tuple[str, str]]:
    """Take the first two columns, or those that a header names, and leave the header out."""
    rows = [row for row in rows if sum(map(bool, row)) > 1]  # Not a title, or a bare key.
    key, label = 0, 1
    if rows and all(row[1] != rows[0][1] for row in rows[1:]):  # A label is seldom used only once.
        heads = [head.lower() for head in rows[0]]
        keys = [place for place, head in enumerate(heads) if KEY_HEADING.fullmatch(head)]
        if "label" in heads:
            label = heads.index("label")
            key = keys[0] if keys else int(label == 0)
        elif not heads[0] and len(heads) > 2:  # pandas writes its row numbers first.
            key, label = 1, 2
        is_unknown = listed_key(vectors, rows[0][0]) is None
        if "label" in heads or keys[:1] == [0] or (rows[1:] and is_unknown):
            rows = rows[1:]
    return [(row[key], row[label]) for row in rows if row[label]]


def _rows(lines: list[str], name: str) -> list[list[str]]:
    """Split at the tab, comma or semicolon that most lines have, or else at the first space."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")]
    uses = {mark: sum(mark in line.strip() for _, line in filled) for mark in "\t,;"}
    mark = max(uses, key=uses.__getitem__)
    rows: list[list[str]] = []
    for number, line in filled:
        try:
            cells = _cells(line, mark) if 2 * uses[mark] > len(filled) else line.split(None, 1)
        except csv.Error:
            cells = []
        width = len(rows[0] if rows else cells)
        if len(cells) < 2 or any(map(str.strip, cells[width:])):
            raise UserError(f"{name}, line {number}: expected a key and a label, not {line!r:.60}")
        rows.append([cell.strip() for cell in cells] + [""] * (width - len(cells)))
    return rows


def _cells(line: str, mark: str) -> list[str]:
    return next(csv.reader([line], delimiter=mark, skipinitialspace=True))

"""Delimited text, with a row for each key and a column for each dimension."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from w2v._formats.contents import ReadOptions, Vectors
from w2v._formats.tables.columns import (
    KEY,
    KEY_TYPE,
    VECTOR,
    Columns,
    blocks,
    from_columns,
    to_columns,
)
from w2v._formats.tables.headings import (
    FRACTION,
    INTEGER_KEY,
    Batch,
    choose_columns,
    join_batches,
    parse_vectors,
)
from w2v._io.arrow import arrow
from w2v._io.atomic import atomic_write
from w2v._io.cells import KEY_HEADING, Row, counts_up, folded, is_number
from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import File, name_of
from w2v._io.spreadsheets import escape_formula, unescape_formula


def write(vectors: Vectors, target: File) -> None:
    """Write the keys, and a column of float32 for each dimension."""
    csv = arrow("csv")
    columns = to_columns(vectors, name_of(target))
    with atomic_write(target) as file:
        for number, block in enumerate(blocks(columns)):
            keys, values = block[KEY], np.transpose(block[VECTOR]).astype(np.float32, order="C")
            is_text = isinstance(keys, list)
            cells: Columns = (
                {KEY: list(map(escape_formula, keys))} if is_text else {INTEGER_KEY: keys}
            )
            if KEY_TYPE in block:
                cells[KEY_TYPE] = block[KEY_TYPE]
            cells |= {str(dimension): column for dimension, column in enumerate(values)}
            csv.write_csv(arrow().table(cells), file, csv.WriteOptions(include_header=not number))


def read(source: File, options: ReadOptions) -> Vectors:
    """Read a table with any delimiter, and with a vector in one cell or in many."""
    name = name_of(source)
    with closing(utf8_chunks(source, encoding=options.encoding, errors=options.errors)) as chunks:
        text = Delimited(chunks, name, is_header=_is_header)
        labels, matrix = join_batches(_batches(text), name, options.limit)
    labels[KEY] = list(map(unescape_formula, labels[KEY]))
    return from_columns(labels, matrix, name, options.limit)


def _batches(text: Delimited) -> Iterator[Batch]:
    if text.has_header is None and text.sample:
        raise ValueError(
            f"{text.name} begins with {text.sample[0]!r:.60}, which may be a header or a "
            f"vector. If it is a header, name its first column {KEY!r}. If not, add one."
        )
    labels, values = choose_columns(text.name, text.names)
    for cells in text.cells():
        columns = {text.names[at]: [x or None for x in cells.take([at]).texts()] for at in labels}
        numbers = cells.take(values)
        if len(values) == 1:
            yield columns, parse_vectors(numbers.texts(), text.name)
            continue
        matrix = numbers.numbers()
        if np.isnan(matrix).any():
            at = int(np.isnan(matrix).argmax())
            row, column = divmod(at, len(values))
            key, heading = columns[text.names[labels[0]]][row], text.names[values[column]]
            raise ValueError(
                f"{text.name}: the column {heading!r:.40} must hold plain numbers, "
                f"but for {key!r:.60} has {numbers.texts()[at]!r:.40}."
            )
        yield columns, matrix.reshape(-1, len(values)).astype(np.float32)


def _is_header(row: Row, below: list[Row]) -> bool | None:
    """Tell whether the first row is a header, or return None if it could as well be a vector."""
    if FRACTION.search(row[-1]) or row[-1].endswith("]"):
        return False
    if not all(map(is_number, filter(None, row[1:]))) or counts_up(row):
        return True
    if folded(row[0]) in ("", folded(INTEGER_KEY)) or KEY_HEADING.fullmatch(folded(row[0])):
        return not any(map(FRACTION.fullmatch, row))
    # A short vector can be 0, 1, 2 by chance, but a long one is the numbers of the columns.
    if counts_up(row[1:]) or counts_up(row[1:], 1):
        return len(row) > (3 if row[1:2] == ["0"] else 5) or None
    return False

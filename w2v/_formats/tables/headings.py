"""Parquet and CSV, with a row for each key."""

import re
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import repeat
from typing import Any, BinaryIO

import numpy as np

from w2v._formats.tables.keys import COUNT, KEY, KEY_TYPE, VECTOR
from w2v._io.arrow import arrow, as_keys, numbers_of
from w2v._io.cells import KEY_HEADING, Row, counts_up, folded, is_number
from w2v._io.decoding import utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import name_of
from w2v._io.spreadsheets import escape_formula, unescape_formula
from w2v._io.tables import Table
from w2v._system.messages import warn

_INTEGER_KEY = "int_key"  # CSV has no types, so this heading tells the key 7 from "7".
_BLOCK_VALUES = 1 << 22
_VECTOR_HEADING = re.compile(r"(vec|vector|embedding)s?")
_OTHER_HEADING = re.compile(r"freq(uency)?|count|n|rank|index|label|class|cluster|norm")
_FRACTION = re.compile(r"[-+]?(\d*[.,]\d+([eE][-+]?\d+)?|\d+[eE][-+]\d+)")
Batch = tuple[dict[Any, list[Any]], np.ndarray]


def write_parquet(file: BinaryIO, columns: dict[str, Any]) -> None:
    """Write the columns, with each vector as one list."""
    pa = arrow()

    def table_of(block: dict[str, Any]) -> Any:
        rows = block[VECTOR]
        lists = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
        return pa.table({**block, VECTOR: lists})

    tables = map(table_of, _blocks(columns))
    first = next(tables)
    how = {"use_dictionary": False, "write_page_checksum": True}
    with arrow("parquet").ParquetWriter(file, first.schema, **how) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def write_csv(file: BinaryIO, columns: dict[str, Any]) -> None:
    """Write the keys, and a column of float32 for each dimension."""
    csv = arrow("csv")
    for number, block in enumerate(_blocks(columns)):
        keys, values = block[KEY], block[VECTOR].T.astype(np.float32, order="C")
        is_text = isinstance(keys, list)
        cells = {KEY: list(map(escape_formula, keys))} if is_text else {_INTEGER_KEY: keys}
        cells |= {KEY_TYPE: block[KEY_TYPE]} if KEY_TYPE in block else {}
        cells |= {str(dimension): column for dimension, column in enumerate(values)}
        csv.write_csv(arrow().table(cells), file, csv.WriteOptions(include_header=not number))


def _blocks(columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    rows, size = columns[VECTOR].shape
    step = max(1, _BLOCK_VALUES // size)
    for start in range(0, rows, step):
        yield {name: values[start : start + step] for name, values in columns.items()}


def read_rows(
    source: Any, kind: str, limit: int | None, encoding: str, errors: str
) -> dict[str, Any]:
    """Return the columns of the first `limit` rows."""
    lists: dict[str, list[Any]] = defaultdict(list)
    matrices: list[np.ndarray] = []
    heading, name = KEY, name_of(source)
    read = _csv_batches if kind == "csv" else _arrow_batches
    with closing(read(source, encoding, errors)) as batches:
        for columns, matrix in batches:
            heading, count = next(iter(columns)), None if limit is None else limit - len(lists[KEY])
            for column, values in columns.items():
                if None in (values := values[:count]):
                    row = sum(map(len, matrices)) + values.index(None) + 1
                    raise ValueError(f"{name}, row {row}: the column {column!r:.40} is empty.")
                lists[KEY if column == heading else column] += values
            matrices.append(matrix[:count])
            if len(lists[KEY]) == limit:
                break
    if len({matrix.shape[1] for matrix in matrices}) > 1:
        raise ValueError(f"{name}: its vectors differ in length.")
    others = [key for key in map(str, lists[KEY][:1000]) if not re.fullmatch(r"[-+]?\d+", key)]
    if (
        others
        and all(map(_FRACTION.fullmatch, others))
        and not KEY_HEADING.fullmatch(folded(heading))
    ):
        raise ValueError(
            f"{name} has no column of keys: its column {heading!r:.40} holds fractions. Put a key "
            "before each row, as `paste keys.tsv vectors.tsv` does or, if those are the keys, "
            f"name it {KEY!r}."
        )
    if kind == "csv":
        lists[KEY] = list(map(unescape_formula, lists[KEY]))
        if heading == _INTEGER_KEY:
            lists[KEY_TYPE] = ["int"] * len(lists[KEY])
    return {**lists, VECTOR: np.concatenate(matrices or [np.empty((0, 0))])}


def _csv_batches(source: Any, encoding: str, errors: str) -> Generator[Batch, None, None]:
    with closing(utf8_chunks(source, encoding=encoding, errors=errors)) as chunks:
        text = Delimited(chunks, name_of(source), is_header=_is_header)
        if text.has_header is None and text.sample:
            raise ValueError(
                f"{text.name} begins with {text.sample[0]!r:.60}, which may be a header or a "
                f"vector. If it is a header, name its first column {KEY!r}. If not, add one."
            )
        labels, values = _chosen(text.name, text.names)
        for cells in text.cells():
            columns = {
                text.names[at]: [x or None for x in cells.take([at]).texts()] for at in labels
            }
            numbers = cells.take(values)
            if len(values) == 1:
                yield columns, _written_vectors(numbers.texts(), text.name)
                continue
            for at in np.flatnonzero(np.isnan(matrix := numbers.numbers()))[:1]:
                key, column = (
                    columns[text.names[labels[0]]][at // len(values)],
                    values[at % len(values)],
                )
                raise ValueError(
                    f"{text.name}: the column {text.names[column]!r:.40} must hold plain numbers, "
                    f"but for {key!r:.60} has {numbers.texts()[at]!r:.40}."
                )
            yield columns, matrix.reshape(-1, len(values)).astype(np.float32)


def _arrow_batches(source: Any, encoding: str, errors: str) -> Generator[Batch, None, None]:
    pa, name = arrow(), name_of(source)
    chosen: list[list[int]] = []

    def choose(names: list[Any]) -> list[int]:
        chosen[:] = _chosen(name, names)
        return chosen[0] + chosen[1]

    for batch in Table(source, None, encoding, errors).batches(choose):
        names, count = batch.schema.names, len(chosen[0])
        columns = {names[at]: batch[at].to_pylist() for at in range(count)}
        if not pa.types.is_floating(batch[0].type):
            columns[names[0]] = as_keys(batch[0]).to_pylist()
        values = batch.columns[count:]
        if len(values) == 1 and values[0].type == pa.large_string():
            yield columns, _written_vectors(values[0].fill_null("").to_pylist(), name)
        elif len(values) == 1 and pa.types.is_large_list(values[0].type):
            if len(values[0].value_lengths().unique()) > 1:
                raise ValueError(f"{name}: its vectors differ in length.")
            yield columns, _numbers(values[0].flatten(), names[-1], name).reshape(len(batch), -1)
        else:
            yield columns, np.column_stack(list(map(_numbers, values, names[count:], repeat(name))))


def _is_header(row: Row, below: list[Row]) -> bool | None:
    """Numbered columns look like a vector, unless there are many or the keys have a heading."""
    if _FRACTION.search(row[-1]) or row[-1].endswith("]"):
        return False
    if not all(map(is_number, filter(None, row[1:]))) or counts_up(row):
        return True
    if folded(row[0]) in ("", folded(_INTEGER_KEY)) or KEY_HEADING.fullmatch(folded(row[0])):
        return not any(map(_FRACTION.fullmatch, row))
    if counts_up(row[1:]) or counts_up(row[1:], 1):
        return len(row) > (3 if row[1:2] == ["0"] else 5) or None
    return False


def _chosen(name: str, names: list[Any]) -> tuple[list[int], list[int]]:
    """Return the positions of the keys and what describes them, and those of the values."""
    if not names:
        raise ValueError(f"{name} is empty.")
    if names[0] == 0:  # There is no header.
        return [0], names[1:] or names
    headings = list(map(folded, names))
    own = [names.index(column) for column in (KEY, _INTEGER_KEY) if column in names]
    headed = [at for at, heading in enumerate(headings) if KEY_HEADING.fullmatch(heading)]
    indexes = [at for at, heading in enumerate(headings) if not heading]
    extras = [at for at, column in enumerate(names) if column in (KEY_TYPE, COUNT)]
    lists = [at for at, heading in enumerate(headings) if _VECTOR_HEADING.fullmatch(heading)]
    free = [at for at, x in enumerate(headings) if not (x.isdecimal() or at in extras + lists)]
    key = (own or headed or indexes or free or [0])[0]
    taken = {key, *own, *headed, *indexes, *extras}
    rest = [at for at, x in enumerate(headings) if not (at in taken or _OTHER_HEADING.fullmatch(x))]
    values = [names.index(VECTOR)] if VECTOR in names else lists[:1]
    if not (values := values or _numbered_columns(name, names, rest) or rest):
        raise ValueError(f"{name} has no columns of vectors: it begins {names!r:.80}.")
    # A column without a heading is only pandas' row numbers if it leads, beside our own keys.
    is_plain = {at for at in indexes if names[at] or at > values[-1] or (own and not at)}
    if unused := sorted(set(range(len(names))) - {key, *extras, *values} - is_plain):
        warn(f"{name}: left out the columns {[names[at] for at in unused]!r:.80}.")
    return [key, *extras], values


def _numbered_columns(name: str, names: list[Any], positions: list[int]) -> list[int]:
    """Return the most columns that differ only in their number, such as d0 and d1, in its order."""
    parts = {at: re.fullmatch(r"(\D*)(\d+)", names[at]) for at in positions}
    stems = Counter(match[1] for match in parts.values() if match).most_common(1)
    if not stems or (stems[0][0] and stems[0][1] < 2):
        return []
    found = sorted((int(x[2]), at) for at, x in parts.items() if x and x[1] == stems[0][0])
    first = int(found[0][0] > 0 and bool(stems[0][0] or len(found) == len(positions)))
    if [number for number, _ in found] != list(range(first, first + len(found))):
        raise ValueError(f"{name} lacks some of its numbered columns, or has no header.")
    return [at for _, at in found]


def _written_vectors(cells: list[str], name: str) -> np.ndarray:
    """Parse cells that each hold a whole vector, as NumPy, Python or a database prints one."""
    rows = [re.sub(r"np\.\w+|[][(){},;]", " ", cell).split() for cell in cells]
    if any(cell.count("[") != cell.count("]") for cell in cells):
        raise ValueError(f"{name}: a vector is cut at a delimiter. Put quotes around each.")
    if len(set(map(len, rows))) > 1:
        raise ValueError(f"{name}: its vectors differ in length.")
    try:
        return np.array(rows, np.float32)
    except ValueError as error:  # NumPy prints "..." for the middle of a long vector.
        raise ValueError(f"{name}: each vector must hold plain numbers ({error!s:.120}).") from None


def _numbers(cells: Any, column: str, name: str) -> np.ndarray:
    pa = arrow()
    try:
        cells = cells if pa.types.is_floating(cells.type) else cells.cast(pa.float32())
    except pa.ArrowException as error:
        cause = f"the column {column!r:.40} must hold plain numbers ({error!s:.120})"
        raise ValueError(f"{name}: {cause}.") from None
    return numbers_of(cells.fill_null(np.nan) if cells.null_count else cells)

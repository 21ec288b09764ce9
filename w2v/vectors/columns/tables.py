"""Parquet and CSV, with a row for each key. Arrow writes and parses them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from w2v._io.arrow import arrow, numbers_of
from w2v._io.spreadsheets import escape_formula, unescape_formula
from w2v._io.tables import Table
from w2v._system.messages import warn
from w2v.vectors.columns.keys import COUNT, KEY, KEY_HEADING, KEY_TYPE, VECTOR

_INTEGER_KEY = "int_key"  # CSV has no types, so this heading tells the key 7 from "7".
_BLOCK_VALUES = 1 << 22
_PANDAS_INDEX = "__index_level_0__"  # Where pandas puts an index without a name.
_VECTOR_HEADING = re.compile(r"(?i)(vector|embedding)s?")
_FRACTION = re.compile(r"[-+]?(\d*\.\d+([eE][-+]?\d+)?|\d+[eE][-+]\d+)")
_INTEGER = re.compile(r"[-+]?\d+")
_LAYOUT = "It needs a header, then on each line a key and its values, separated by commas."


def write_parquet(file: BinaryIO, columns: dict[str, Any]) -> None:
    """Write the columns, with each vector as one list."""
    pa = arrow()

    def table_of(block: dict[str, Any]) -> Any:
        rows = block[VECTOR]
        lists = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
        return pa.table({**block, VECTOR: lists})

    tables = map(table_of, _blocks(columns))
    first = next(tables)
    with arrow("parquet").ParquetWriter(file, first.schema, use_dictionary=False) as writer:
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


def read_rows(table: Table, name: str, limit: int | None) -> dict[str, Any]:
    """Return the columns of the first `limit` rows. A table with a delimiter is CSV."""
    lists: dict[str, list[Any]] = defaultdict(list)
    matrices, heading = [], KEY
    with closing(table.batches(partial(_chosen, name))) as batches:
        for batch in batches:
            done = len(lists[KEY])
            batch = batch if limit is None else batch.slice(0, limit - done)
            heading, *others = batch.schema.names
            for column in batch.schema.names:
                if batch[column].null_count:
                    row = done + batch[column].to_pylist().index(None) + 1
                    raise ValueError(f"{name}, row {row}: the column {column!r:.40} is empty.")
            lists[KEY] += batch[heading].to_pylist()
            for column in {KEY_TYPE, COUNT} & set(others):
                lists[column] += batch[column].to_pylist()
            matrices.append(_matrix(batch, [c for c in others if c not in (KEY_TYPE, COUNT)], name))
            if len(lists[KEY]) == limit:
                break
    if len({matrix.shape[1] for matrix in matrices}) > 1:
        raise ValueError(f"{name}: its vectors differ in length.")
    if not KEY_HEADING.fullmatch(heading) and _are_values(lists[KEY]):
        raise ValueError(
            f"{name} has no column of keys: its column {heading!r:.40} holds fractions. "
            f"Add one, or if those are the keys, name it {KEY!r}."
        )
    if table.delimiter:
        lists[KEY] = list(map(unescape_formula, lists[KEY]))
        if heading == _INTEGER_KEY:
            lists[KEY_TYPE] = ["int"] * len(lists[KEY])
    return {**lists, VECTOR: np.concatenate(matrices or [np.empty((0, 0))])}


def _are_values(keys: list[Any]) -> bool:
    others = [key for key in map(str, keys[:1000]) if not _INTEGER.fullmatch(key)]
    return bool(others) and all(map(_FRACTION.fullmatch, others))


def _chosen(name: str, names: list[str]) -> list[str]:
    """Pick the keys' column, then the rest. Tables from elsewhere have headings of their own."""
    if not names:
        raise ValueError(f"{name} is empty.")
    if any(_FRACTION.fullmatch(cell) or re.fullmatch(r"-\d+", cell) for cell in names[1:]):
        raise ValueError(f"{name} begins with a vector, and so has no header. {_LAYOUT}")
    key = _key_column(names)
    others = [column for column in names if column not in (key, "", _PANDAS_INDEX)]
    extras = [column for column in others if column in (KEY_TYPE, COUNT)]
    rest = [column for column in others if not (column in extras or KEY_HEADING.fullmatch(column))]
    numbered = sorted(filter(str.isdecimal, rest), key=int)
    first = int(numbered == rest and "0" not in rest)  # Some programs count from 1.
    if list(map(int, numbered)) != list(range(first, first + len(numbered))):
        raise ValueError(f"{name} lacks some of its numbered columns, or has no header. {_LAYOUT}")
    lists = [VECTOR] if VECTOR in rest else list(filter(_VECTOR_HEADING.fullmatch, rest))[:1]
    if not (values := lists or numbered or rest):
        raise ValueError(f"{name} has no columns of vectors: it begins {names!r:.80}. {_LAYOUT}")
    used = {*extras, *values}
    unused = [column for column in others if column not in used]
    # A column without a heading is only pandas' row numbers if it leads, beside our own keys.
    start = int(key in (KEY, _INTEGER_KEY, ""))
    unused += [""] * ("" in names[start : names.index(values[-1])])
    if unused:
        warn(f"{name}: left out the columns {unused!r:.80}.")
    return [key, *extras, *values]


def _key_column(names: list[str]) -> str:
    """Return a column that is headed as keys, or else the first that is not headed as values."""
    own = [column for column in (KEY, _INTEGER_KEY) if column in names]
    headed = [*filter(KEY_HEADING.fullmatch, names), *filter(_PANDAS_INDEX.__eq__, names)]
    free = [c for c in names if not (c.isdecimal() or c == COUNT or _VECTOR_HEADING.fullmatch(c))]
    return (own or headed or free or names)[0]


def _matrix(batch: Any, columns: list[str], name: str) -> np.ndarray:
    if not arrow().types.is_large_list((lists := batch[columns[0]]).type) or len(columns) > 1:
        return np.column_stack([_numbers(batch[column], column, name) for column in columns])
    if len(sizes := lists.value_lengths().unique()) > 1:
        raise ValueError(f"{name}: its vectors differ in length.")
    values = _numbers(lists.flatten(), columns[0], name)
    return values.reshape(len(lists), sizes[0].as_py() if len(sizes) else 0)


def _numbers(cells: Any, column: str, name: str) -> np.ndarray:
    pa = arrow()
    try:
        if pa.types.is_large_string(cells.type):
            cells = arrow("compute").utf8_trim_whitespace(cells)
        if not pa.types.is_floating(cells.type):
            cells = cells.cast(pa.float32())
    except pa.ArrowException as error:
        raise ValueError(
            f"{name}: the column {column!r:.40} must hold plain numbers ({error!s:.120})."
        ) from None
    return numbers_of(cells.fill_null(np.nan) if cells.null_count else cells)

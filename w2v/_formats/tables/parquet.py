"""Parquet, with a row for each key. The reader also takes Feather, and a folder of such files."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from w2v._formats.contents import ReadOptions, Vectors
from w2v._formats.tables.columns import VECTOR, Columns, blocks, from_columns, to_columns
from w2v._formats.tables.headings import Batch, choose_columns, join_batches, parse_vectors
from w2v._io.arrow import arrow, as_keys, numbers_of
from w2v._io.atomic import atomic_write
from w2v._io.opening import File, name_of
from w2v._io.tables import Table

if TYPE_CHECKING:
    import pyarrow


def write(vectors: Vectors, target: File) -> None:
    """Write the keys, the counts, and each vector as one list."""
    tables = map(_arrow_table, blocks(to_columns(vectors, name_of(target))))
    first = next(tables)
    how = {"use_dictionary": False, "write_page_checksum": True}
    with (
        atomic_write(target) as file,
        arrow("parquet").ParquetWriter(file, first.schema, **how) as writer,
    ):
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _arrow_table(block: Columns) -> pyarrow.Table:
    pa, rows = arrow(), np.asarray(block[VECTOR])
    lists = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
    return pa.table({**block, VECTOR: lists})


def read(source: File, options: ReadOptions) -> Vectors:
    """Read a table whose vectors are lists, text, or a column for each dimension."""
    name = name_of(source)
    with closing(_batches(Table(source, None, options.encoding, options.errors), name)) as batches:
        labels, matrix = join_batches(batches, name, options.limit)
    return from_columns(labels, matrix, name, options.limit)


def _batches(table: Table, name: str) -> Generator[Batch, None, None]:
    pa = arrow()
    label_count = 0

    def choose(names: list) -> list[int]:
        nonlocal label_count
        labels, values = choose_columns(name, names)
        label_count = len(labels)
        return labels + values

    for batch in table.batches(choose):
        names, values = batch.schema.names, batch.columns[label_count:]
        columns = {names[at]: batch[at].to_pylist() for at in range(label_count)}
        if not pa.types.is_floating(batch[0].type):
            columns[names[0]] = as_keys(batch[0]).to_pylist()
        if len(values) == 1 and values[0].type == pa.large_string():
            matrix = parse_vectors(values[0].fill_null("").to_pylist(), name)
        elif len(values) == 1 and pa.types.is_large_list(values[0].type):
            if len(values[0].value_lengths().unique()) > 1:
                raise ValueError(f"{name}: its vectors differ in length.")
            matrix = _numbers(values[0].flatten(), names[-1], name).reshape(len(batch), -1)
        else:
            headed = zip(values, names[label_count:], strict=True)
            matrix = np.column_stack([_numbers(cells, heading, name) for cells, heading in headed])
        yield columns, matrix


def _numbers(cells: pyarrow.Array, column: str, name: str) -> np.ndarray:
    pa = arrow()
    try:
        cells = cells if pa.types.is_floating(cells.type) else cells.cast(pa.float32())
    except pa.ArrowException as error:
        cause = f"the column {column!r:.40} must hold plain numbers ({error!s:.120})"
        raise ValueError(f"{name}: {cause}.") from None
    return numbers_of(cells.fill_null(np.nan) if cells.null_count else cells)

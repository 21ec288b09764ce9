"""A reader for each format of table. Each yields the chosen columns, some rows at a time."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np

from w2v._io.arrow import BATCH_BYTES, arrow, as_array, rows_per_batch
from w2v._io.decoding import split_lines
from w2v._io.delimited import Delimited

if TYPE_CHECKING:
    from pandas import DataFrame
    from pyarrow import Array

Choose = Callable[[list[Any]], list[int]]
"""Given the names of a table's columns, returns the positions of those to read."""
Batches: TypeAlias = Generator[list["Array"], None, None]
"""Yields an array for each chosen column, some rows at a time."""

_PANDAS_ROWS = 1 << 16


def parquet_columns(stream: IO[bytes], choose: Choose) -> Batches:
    """Read Parquet, and check its checksums if it has any."""
    file = arrow("parquet").ParquetFile(
        stream,
        buffer_size=BATCH_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # Nanoseconds overflow after the year 2262.
        page_checksum_verification=True,
    )
    # pandas stores an index that is a range in the metadata, and not as a column.
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    ranges = {x["name"]: x for x in indexes if isinstance(x, dict) and x["name"] is not None}
    names = list(dict.fromkeys(file.schema_arrow.names) | ranges)
    ranges = {name: x for name, x in ranges.items() if name not in file.schema_arrow.names}
    chosen, done = [names[position] for position in choose(names)], 0
    stored = [name for name in dict.fromkeys(chosen) if name not in ranges] or names[:1]
    if sample := next(file.iter_batches(64, columns=stored, use_threads=False), None):
        for batch in file.iter_batches(rows_per_batch(sample), columns=stored, use_threads=False):
            rows = np.arange(done, done + len(batch), dtype=np.int64)
            done += len(batch)
            yield [
                ranges[x]["start"] + ranges[x]["step"] * rows if x in ranges else batch[x]
                for x in chosen
            ]
    if done != file.metadata.num_rows:  # Arrow can stop early in a damaged file, with no error.
        raise arrow().ArrowInvalid(f"it has {done:,} of its {file.metadata.num_rows:,} rows")


def feather_columns(stream: IO[bytes], choose: Choose) -> Batches:
    """Read Arrow's own format, as a file or as a stream."""
    ipc, is_file = arrow("ipc"), stream.read(6) == b"ARROW1"
    stream.seek(0)
    options = ipc.IpcReadOptions(use_threads=False)
    file = (ipc.open_file if is_file else ipc.open_stream)(stream, options=options)
    positions = choose(file.schema.names)
    for batch in map(file.get_batch, range(file.num_record_batches)) if is_file else file:
        yield batch.select(positions).columns


def csv_columns(text: Delimited, choose: Choose) -> Batches:
    """Read delimited text as strings, of which an empty one is null."""
    pa, positions = arrow(), choose(text.names)
    for data, offsets, width in text.cells():
        filled = np.packbits(np.diff(offsets) > 0, bitorder="little")
        buffers = list(map(pa.py_buffer, (filled, offsets, data)))
        cells = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
        yield [cells[position::width] for position in positions]


def json_records(chunks: Iterable[bytes], name: str) -> Iterator[list[dict[str, object]]]:
    """Read JSON Lines or an array of records, about a megabyte at a time.

    Arrow's JSON reader would silently turn ids such as "2020-01-01" into dates, and round integers
    from 2**63.
    """
    lines, records, size = enumerate(split_lines(chunks), 1), [], 0
    for number, line in lines:
        if line.lstrip().startswith("["):
            line = "\n".join([line, *(rest for _, rest in lines)])
        try:
            parsed = json.loads(line.strip() or "[]")
        except (ValueError, RecursionError):
            parsed = None
        parsed = parsed if isinstance(parsed, list) else [parsed]
        if not all(isinstance(record, dict) for record in parsed):
            raise ValueError(
                f"{name}, line {number}: {line.strip()[:60]!r} is not a whole JSON object or an "
                "array of them. Mend it, or read other JSON into a data frame."
            )
        records += parsed
        if (size := size + len(line)) >= BATCH_BYTES:
            yield records
            records, size = [], 0
    yield records


def json_columns(
    batches: Iterable[list[dict[str, object]]], choose: Choose, fields: dict[str, bool], errors: str
) -> Batches:
    """Read fields as columns, and mark each field met in `fields`. An absent field is null."""
    for records in filter(None, batches):
        fields |= dict.fromkeys(chain.from_iterable(records), True)
        names = list(fields)
        keys = [names[position] for position in choose(names)]
        yield [as_array([record.get(key) for record in records], key, errors) for key in keys]


def frame_columns(source: Any, choose: Choose, errors: str) -> Batches:
    """Read a table or a column in memory. Its library is known by its methods, without imports."""
    pa, kind = arrow(), type(source)
    if hasattr(kind, "npartitions"):  # This is Dask.
        for part in source.partitions:
            yield from frame_columns(part.compute(scheduler="synchronous"), choose, errors)
    elif hasattr(kind, "iloc") and source.ndim == 2:
        yield from _pandas_columns(source, choose, errors)
    elif hasattr(kind, "iloc"):
        yield [as_array(source, source.name, errors)] * len(choose([None, source.name]))
    elif hasattr(source, "with_format") and not isinstance(source, dict):
        # This is a data set of Hugging Face's.
        for table in source.with_format("arrow").iter(4096):
            yield table.select(choose(table.column_names)).columns
    elif hasattr(kind, "scanner"):  # This is a pyarrow.dataset.
        names = [source.schema.names[position] for position in choose(source.schema.names)]
        how = {"use_threads": False, "batch_readahead": 1, "fragment_readahead": 1}
        for batch in source.to_batches(columns=list(dict.fromkeys(names)), **how):
            yield [batch[name] for name in names]
    elif hasattr(source, "__arrow_c_stream__") and (
        hasattr(source, "columns") or not hasattr(source, "__len__")
    ):
        # pyarrow 18 crashes when it exports its own string views.
        is_own = isinstance(source, pa.Table)
        reader = source.to_reader() if is_own else pa.RecordBatchReader.from_stream(source)
        positions = choose(reader.schema.names)
        yield from (batch.select(positions).columns for batch in reader)
    elif hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__"):
        column = pa.chunked_array(source if hasattr(source, "__arrow_c_stream__") else [source])
        yield [column] * len(choose([None, getattr(source, "name", None)]))
    elif isinstance(source, Iterator):
        for part in source:
            yield from frame_columns(part, choose, errors)
    else:
        remedy = " Pass one of its splits." if hasattr(source, "with_format") else ""
        remedy = " Call its collect() first." if hasattr(source, "collect") else remedy
        raise TypeError(
            "A table is a CSV, TSV, JSON, Parquet or Feather file, or a data frame that speaks "
            f"Arrow, not a {kind.__name__}.{remedy}"
        )


def _pandas_columns(frame: DataFrame, choose: Choose, errors: str) -> Batches:
    """Convert only the chosen columns. Arrow would convert them all, on a thread for each core."""
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    positions, width = choose([*frame.columns, *levels]), frame.shape[1]
    for start in range(0, len(frame), _PANDAS_ROWS):
        rows = frame.iloc[start : start + _PANDAS_ROWS]
        columns = [
            rows.iloc[:, at] if at < width else rows.index.get_level_values(levels[at - width])
            for at in positions
        ]
        yield [as_array(column, column.name, errors) for column in columns]

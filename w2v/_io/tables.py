"""Read columns of any table, by name or by position, as Arrow record batches.

Files are opened by w2v and parsed on the calling thread, so Arrow fetches nothing and takes no
core beyond the budget.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np

from w2v._io.arrow import BATCH_BYTES, arrow, as_array, joined, plain, rows_per_batch
from w2v._io.decoding import split_lines
from w2v._io.delimited import Delimited, check_delimiter
from w2v._io.opening import is_path, is_rereadable, is_url, name_of
from w2v._io.table_files import Partition, is_collection, open_table, parts_of, table_format
from w2v._system.messages import Message

__all__ = ["Table", "is_file", "is_frame", "listed", "position_of", "table_format"]

if TYPE_CHECKING:
    from pandas import DataFrame
    from pyarrow import Array, ChunkedArray, RecordBatch
    from pyarrow import Table as ArrowTable

Choose = Callable[[list[Any]], list[int]]
"""Given the names of a table's columns, returns the positions of those to read."""
Columns = Sequence[object] | Choose
"""Names and positions, or a function from all names to positions. A bare column is named None."""
Batches: TypeAlias = Generator[list["Array"], None, None]
"""Yields an array for each chosen column, some rows at a time."""

_PANDAS_ROWS = 1 << 16


def is_frame(source: object) -> bool:
    """Tell whether `source` is a table or a column, of a library that speaks Arrow."""
    marks = "__arrow_c_stream__", "__arrow_c_array__", "iloc", "with_format", "scanner"
    return any(hasattr(type(source), mark) for mark in (*marks, "npartitions"))


def is_file(source: object) -> bool:
    """Tell a path, a URL or an open file from a table in memory."""
    return is_path(source) or (not is_frame(source) and hasattr(source, "read"))


def listed(columns: object) -> list[Any]:
    """Return one column or table, or a list or tuple of them, as a list."""
    return list(columns) if isinstance(columns, list | tuple) else [columns]


@dataclass
class Table:
    """A file, a folder, a URL, a data frame, a column, or several of them, not yet read."""

    source: object
    delimiter: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    header: bool | None = None
    kind = ""
    """The format of the last file that was read, as `open_table` names it."""
    _spent = False

    def __post_init__(self) -> None:
        arrow()
        check_delimiter(self.delimiter)

    @property
    def rereadable(self) -> bool:
        """Whether a second pass gives the rows again."""
        marks = "__len__", "with_format", "scanner"
        return all(
            is_rereadable(part) if is_file(part) else any(hasattr(part, mark) for mark in marks)
            for part in listed(self.source)
        )

    def batches(self, columns: Columns) -> Generator[RecordBatch, None, None]:
        """Yield record batches of about a megabyte, with these columns in this order.

        Cells of delimited text are strings, or null if empty. Types are as `plain` leaves them,
        and may differ between batches: one with no value in a column may have type null.
        """
        if self._spent:
            raise ValueError(
                "The table is a pipe or a stream, and has already been read. Pass a file or a "
                "data frame."
            )
        self._spent, self._is_empty = not self.rereadable, True
        self._fields: dict[str, bool] = {}  # This says whether any JSON record had each field.
        name = "The table"
        for source in listed(self.source):
            name = name_of(source) if is_file(source) else "The table"
            for part, partition in parts_of(source) if is_collection(source) else [(source, {})]:
                yield from self._part(part, partition, columns)
        if self._is_empty:
            raise ValueError(f"{name} is empty.")
        seen = [field for field, is_seen in self._fields.items() if is_seen]
        for field in self._fields:
            if not self._fields[field]:
                position_of(name, field, seen)  # This raises the error that lists the fields.

    def read(self, columns: Columns) -> list[ChunkedArray]:
        """Return these columns whole, as chunked arrays."""
        batches = list(self.batches(columns))
        if not batches:
            raise ValueError("The table has no rows.")
        # A function may choose one more column once a JSON record shows it.
        return [
            joined([x[at] if at < x.num_columns else arrow().nulls(len(x)) for x in batches])
            for at in range(batches[-1].num_columns)
        ]

    def _part(self, part: Any, partition: Partition, columns: Columns) -> Iterator[RecordBatch]:
        """Read one file or frame, adding the columns that its folders' names give."""
        pa, name = arrow(), name_of(part) if is_file(part) else "The table"
        chosen: list[tuple[Any, bool]] = []  # Each name comes with whether the part stores it.

        def choose(stored: list[Any]) -> list[int]:
            names = [*stored, *(key for key in partition if key not in stored)]
            if callable(columns):
                positions = columns(names)
            else:
                positions = [position_of(name, column, names) for column in columns]
            chosen[:] = [(names[position], position < len(stored)) for position in positions]
            self._is_empty = False
            # At least one stored column is read, to give the number of rows.
            return [position for position in positions if position < len(stored)] or [0]

        if is_file(part):
            named = [] if callable(columns) else [x for x in columns if x not in partition]
            found = self._file(part, choose, named)
        else:
            found = _frame_columns(part, choose, self.errors)
        try:
            with closing(found):
                for arrays in found:
                    read, rows = iter(arrays), len(arrays[0])
                    arrays = [
                        next(read) if own else pa.repeat(partition[x], rows) for x, own in chosen
                    ]
                    names = [str(name) for name, _ in chosen]
                    yield from _plain_batches(pa.table(arrays, names=names))
        except (pa.ArrowException, OSError) as error:
            # Arrow reports a damaged file as a bare OSError.
            is_bare = type(error) is OSError and not error.errno
            if (isinstance(error, OSError | MemoryError) and not is_bare) or is_url(part):
                raise
            raise ValueError(f"{name} cannot be read: {error!s:.300}") from error

    def _file(self, file: Any, choose: Choose, columns: list[object]) -> Batches:
        """Read one file. The `columns` that the user named help to find its delimiter."""
        name = name_of(file)
        if not is_path(file) and is_rereadable(file):
            file.seek(0)
        with open_table(file, self.encoding, self.errors) as (self.kind, contents):
            if self.kind == "parquet":
                yield from _parquet_columns(contents, choose)
            elif self.kind == "feather":
                yield from _feather_columns(contents, choose)
            elif self.kind == "jsonl" and not self.delimiter:
                named = [x for x in columns if isinstance(x, str) and not x.isdecimal()]
                self._fields |= {x: False for x in named if x not in self._fields}
                records = _json_records(contents, name)
                yield from _json_columns(records, choose, self._fields, self.errors)
            elif (text := Delimited(contents, name, self.delimiter, self.header, columns)).names:
                if text.has_header is None and None in columns:
                    text.names = text.sample[0]
                elif text.has_header is None:
                    cause = f"{name} begins with {text.sample[0]!r:.200}, which may be a header."
                    raise ValueError(Message(cause, "Pass {header=True} or {header=False}."))
                yield from _csv_columns(text, choose)


def position_of(table: str, column: object, names: Sequence[object]) -> int:
    """Find a column by its name in any case or, unless names are numbers, by its position."""
    if column in names:
        if column is not None and names.count(column) > 1:
            cause = f"{table} has several columns named {column!r}."
            raise ValueError(f"{cause} Give the position of one, counting from 0.")
        return names.index(column)
    lowered = [str(name).lower() for name in names]
    if isinstance(column, str) and lowered.count(column.lower()) == 1:
        return lowered.index(column.lower())
    if names and names[0] is None:
        raise ValueError(f"{table} is a single column, so it has no column {column!r}.")
    is_numbered = isinstance(column, Integral) and any(isinstance(x, Integral) for x in names)
    if str(column).isdecimal() and int(str(column)) < len(names) and not is_numbered:
        return int(str(column))
    raise ValueError(_no_such_column(table, column, names))


def _no_such_column(table: str, column: object, names: Sequence[object]) -> Message:
    shown = ", ".join(f"{each!r:.60}" for each in names[:40]) + ", ..." * (len(names) > 40)
    if column is None:
        remedy = "Name the one to read with {column}."
        shell = remedy + " If each line is a basket of items, pass {delimiter=','}."
        return Message(f"{table} is a table. Its columns are: {shown}.", remedy, shell=shell)
    remedy = "If it has no header, give positions from 0, and {header=False}."
    cause = f"{table} has no column {column!r}. Its columns are: {shown}."
    return Message(cause, "" if table == "The table" else remedy)


def _plain_batches(table: ArrowTable) -> Iterator[RecordBatch]:
    """Cut a table into batches of about a megabyte, with the types that `plain` gives."""
    for batch in filter(len, table.to_batches(1 << 16)):
        batch = arrow().record_batch(list(map(plain, batch.columns)), table.column_names)
        step = rows_per_batch(batch)
        for start in range(0, len(batch), step):
            yield batch.slice(start, step)


def _parquet_columns(stream: IO[bytes], choose: Choose) -> Batches:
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


def _feather_columns(stream: IO[bytes], choose: Choose) -> Batches:
    """Read Arrow's own format, as a file or as a stream."""
    ipc, is_file = arrow("ipc"), stream.read(6) == b"ARROW1"
    stream.seek(0)
    options = ipc.IpcReadOptions(use_threads=False)
    file = (ipc.open_file if is_file else ipc.open_stream)(stream, options=options)
    positions = choose(file.schema.names)
    for batch in map(file.get_batch, range(file.num_record_batches)) if is_file else file:
        yield batch.select(positions).columns


def _csv_columns(text: Delimited, choose: Choose) -> Batches:
    """Read delimited text as strings, of which an empty one is null."""
    pa, positions = arrow(), choose(text.names)
    for data, offsets, width in text.cells():
        filled = np.packbits(np.diff(offsets) > 0, bitorder="little")
        buffers = list(map(pa.py_buffer, (filled, offsets, data)))
        cells = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
        yield [cells[position::width] for position in positions]


def _json_records(chunks: Iterable[bytes], name: str) -> Iterator[list[dict[str, object]]]:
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


def _json_columns(
    batches: Iterable[list[dict[str, object]]], choose: Choose, fields: dict[str, bool], errors: str
) -> Batches:
    """Read fields as columns, and mark each field met in `fields`. An absent field is null."""
    for records in filter(None, batches):
        fields |= dict.fromkeys(chain.from_iterable(records), True)
        names = list(fields)
        keys = [names[position] for position in choose(names)]
        yield [as_array([record.get(key) for record in records], key, errors) for key in keys]


def _frame_columns(source: Any, choose: Choose, errors: str) -> Batches:
    """Read a table or a column in memory. Its library is known by its methods, without imports."""
    pa, kind = arrow(), type(source)
    if hasattr(kind, "npartitions"):  # This is Dask.
        for part in source.partitions:
            yield from _frame_columns(part.compute(scheduler="synchronous"), choose, errors)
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
            yield from _frame_columns(part, choose, errors)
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

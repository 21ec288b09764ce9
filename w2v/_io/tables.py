"""Columns of any table, by name or by position, as Arrow record batches.

Files are opened by w2v and parsed on the calling thread, so Arrow fetches nothing and takes no
core beyond the budget.
"""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from w2v._io import table_files
from w2v._io.arrow import arrow, as_array, joined, plain, rows_per_batch
from w2v._io.delimited import Delimited, check_delimiter
from w2v._io.opening import is_path, is_url, local_path, name_of
from w2v._io.table_files import Choose, is_collection, open_table, parts_of, table_format
from w2v._system.messages import Message

__all__ = ["Table", "is_file", "is_frame", "listed", "position_of", "table_format"]

Columns = Sequence[Any] | Callable[[list[Any]], list[int]]
"""Names and positions, or a function from all names to positions. A bare column is named None."""


def is_frame(source: Any) -> bool:
    """Tell whether `source` is a table or a column, of a library that speaks Arrow."""
    marks = "__arrow_c_stream__", "__arrow_c_array__", "iloc", "with_format", "scanner"
    return any(hasattr(type(source), mark) for mark in (*marks, "npartitions"))


def is_file(source: Any) -> bool:
    """Tell a path, a URL or an open file from a table in memory."""
    return is_path(source) or (not is_frame(source) and hasattr(source, "read"))


def listed(columns: Any) -> list[Any]:
    """Return one column or table, or a list or tuple of them, as a list."""
    return list(columns) if isinstance(columns, list | tuple) else [columns]


@dataclass
class Table:
    """A file, a folder, a URL, a data frame, a column, or several of them, not yet read."""

    source: Any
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
        return all(map(_is_rereadable, listed(self.source)))

    def batches(self, columns: Columns) -> Generator[Any, None, None]:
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
        self._fields: dict[str, bool] = {}  # Whether any JSON record had each.
        name = "The table"
        for source in listed(self.source):
            name = name_of(source) if is_file(source) else "The table"
            for part, partition in parts_of(source) if is_collection(source) else [(source, {})]:
                yield from self._part(part, partition, columns)
        if self._is_empty:
            raise ValueError(f"{name} is empty.")
        for field in (field for field, is_seen in self._fields.items() if not is_seen):
            position_of(name, field, list(filter(self._fields.get, self._fields)))

    def read(self, columns: Columns) -> list[Any]:
        """Return these columns whole, as chunked arrays."""
        batches = list(self.batches(columns))
        if not batches:
            raise ValueError("The table has no rows.")
        # A function may choose one more column once a JSON record shows it.
        return [
            joined([x[at] if at < x.num_columns else arrow().nulls(len(x)) for x in batches])
            for at in range(batches[-1].num_columns)
        ]

    def _part(self, part: Any, partition: dict[str, Any], columns: Columns) -> Iterator[Any]:
        pa, name = arrow(), name_of(part) if is_file(part) else "The table"
        chosen: list[tuple[Any, bool]] = []

        def choose(stored: list[Any]) -> list[int]:
            names = [*stored, *(key for key in partition if key not in stored)]
            if callable(columns):
                positions = columns(names)
            else:
                positions = [position_of(name, column, names) for column in columns]
            chosen[:] = [(names[position], position < len(stored)) for position in positions]
            self._is_empty = False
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
                    whole = pa.table(arrays, names=[str(column) for column, _ in chosen])
                    for batch in filter(len, whole.to_batches(1 << 16)):
                        batch = pa.record_batch(list(map(plain, batch.columns)), whole.column_names)
                        step = rows_per_batch(batch)
                        yield from (
                            batch.slice(start, step) for start in range(0, len(batch), step)
                        )
        except (pa.ArrowException, OSError) as error:
            # Arrow reports a damaged file as a bare OSError.
            is_arrows = not isinstance(error, OSError) or (
                type(error) is OSError and not error.errno
            )
            if isinstance(error, MemoryError) or not is_arrows or is_url(part):
                raise
            raise ValueError(f"{name} cannot be read: {error!s:.300}") from error

    def _file(self, file: Any, choose: Choose, columns: list[Any]) -> Generator[list, None, None]:
        name = name_of(file)
        if not is_path(file) and _is_rereadable(file):
            file.seek(0)
        with open_table(file, self.encoding, self.errors) as (self.kind, contents):
            if self.kind == "parquet":
                yield from table_files.parquet_columns(contents, choose)
            elif self.kind == "feather":
                yield from table_files.feather_columns(contents, choose)
            elif self.kind == "jsonl" and not self.delimiter:
                named = [x for x in columns if isinstance(x, str) and not x.isdecimal()]
                self._fields |= {x: False for x in named if x not in self._fields}
                records = table_files.json_records(contents, name)
                yield from table_files.json_columns(records, choose, self._fields, self.errors)
            elif (text := Delimited(contents, name, self.delimiter, self.header, columns)).names:
                if text.has_header is None and None in columns:
                    text.names = text.sample[0]
                elif text.has_header is None:
                    cause = f"{name} begins with {text.sample[0]!r:.200}, which may be a header."
                    raise ValueError(Message(cause, "Pass {header=True} or {header=False}."))
                yield from table_files.csv_columns(text, choose)


def position_of(table: str, column: Any, names: list[Any]) -> int:
    """Find a column by its name in any case or, unless names are numbers, by its position."""
    if column in names:
        if column is not None and names.count(column) > 1:
            cause = f"{table} has several columns named {column!r}."
            raise ValueError(f"{cause} Give the position of one, counting from 0.")
        return names.index(column)
    lowered = [str(name).lower() for name in names]
    if isinstance(column, str) and lowered.count(column.lower()) == 1:
        return lowered.index(column.lower())
    if names[:1] == [None]:
        raise ValueError(f"{table} is a single column, so it has no column {column!r}.")
    is_numbered = isinstance(column, Integral) and any(isinstance(x, Integral) for x in names)
    if str(column).isdecimal() and int(column) < len(names) and not is_numbered:
        return int(column)
    shown = ", ".join(f"{each!r:.60}" for each in names[:40]) + ", ..." * (len(names) > 40)
    fault = "is a table" if column is None else f"has no column {column!r}"
    remedy = "Name the one to read with {column}." if column is None else ""
    if column is not None and table != "The table":
        remedy = "If it has no header, give positions from 0, and {header=False}."
    shell = remedy + " If each line is a basket of items, pass {delimiter=','}." * (column is None)
    raise ValueError(Message(f"{table} {fault}. Its columns are: {shown}.", remedy, shell=shell))


def _is_rereadable(part: Any) -> bool:
    if is_path(part):
        path = local_path(part)
        return (
            is_url(part) or os.path.isfile(path) or os.path.isdir(path) or not os.path.exists(path)
        )
    if is_file(part):
        return hasattr(part, "seekable") and part.seekable()
    return any(hasattr(part, mark) for mark in ("__len__", "with_format", "scanner"))


def _frame_columns(source: Any, choose: Choose, errors: str) -> Generator[list[Any], None, None]:
    pa, kind = arrow(), type(source)
    if hasattr(kind, "npartitions"):  # Dask
        for part in source.partitions:
            yield from _frame_columns(part.compute(scheduler="synchronous"), choose, errors)
    elif hasattr(kind, "iloc") and source.ndim == 2:
        # pandas would convert every column, on a thread for each core.
        levels = [name for name in source.index.names if name and name not in source.columns]
        positions, width = choose([*source.columns, *levels]), source.shape[1]
        for start in range(0, len(source), 1 << 16):
            rows = source.iloc[start : start + (1 << 16)]
            level = rows.index.get_level_values
            found = (rows.iloc[:, x] if x < width else level(levels[x - width]) for x in positions)
            yield [as_array(column, column.name, errors) for column in found]
    elif hasattr(kind, "iloc"):
        yield [as_array(source, source.name, errors)] * len(choose([None, source.name]))
    elif hasattr(source, "with_format") and not isinstance(source, dict):  # Hugging Face
        for table in source.with_format("arrow").iter(4096):
            yield table.select(choose(table.column_names)).columns
    elif hasattr(kind, "scanner"):  # pyarrow.dataset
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
    elif is_frame(source) and not isinstance(source, dict):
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

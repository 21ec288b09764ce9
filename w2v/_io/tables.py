"""Read columns of any table, by name or by position, as Arrow record batches.

Files are opened by w2v and parsed on the calling thread, so Arrow fetches nothing and takes no
core beyond the budget.
"""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from w2v._io import table_readers
from w2v._io.arrow import arrow, joined, plain, rows_per_batch
from w2v._io.delimited import Delimited, check_delimiter
from w2v._io.opening import is_path, is_url, local_path, name_of
from w2v._io.table_files import Partition, is_collection, open_table, parts_of, table_format
from w2v._io.table_readers import Batches, Choose
from w2v._system.messages import Message

if TYPE_CHECKING:
    from pyarrow import ChunkedArray, RecordBatch
    from pyarrow import Table as ArrowTable

__all__ = ["Table", "is_file", "is_frame", "listed", "position_of", "table_format"]

Columns = Sequence[object] | Choose
"""Names and positions, or a function from all names to positions. A bare column is named None."""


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
        return all(map(_is_rereadable, listed(self.source)))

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
            found = table_readers.frame_columns(part, choose, self.errors)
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
            is_arrows = not isinstance(error, OSError) or (
                type(error) is OSError and not error.errno
            )
            if isinstance(error, MemoryError) or not is_arrows or is_url(part):
                raise
            raise ValueError(f"{name} cannot be read: {error!s:.300}") from error

    def _file(self, file: Any, choose: Choose, columns: list[object]) -> Batches:
        """Read one file. The `columns` that the user named help to find its delimiter."""
        name = name_of(file)
        if not is_path(file) and _is_rereadable(file):
            file.seek(0)
        with open_table(file, self.encoding, self.errors) as (self.kind, contents):
            if self.kind == "parquet":
                yield from table_readers.parquet_columns(contents, choose)
            elif self.kind == "feather":
                yield from table_readers.feather_columns(contents, choose)
            elif self.kind == "jsonl" and not self.delimiter:
                named = [x for x in columns if isinstance(x, str) and not x.isdecimal()]
                self._fields |= {x: False for x in named if x not in self._fields}
                records = table_readers.json_records(contents, name)
                yield from table_readers.json_columns(records, choose, self._fields, self.errors)
            elif (text := Delimited(contents, name, self.delimiter, self.header, columns)).names:
                if text.has_header is None and None in columns:
                    text.names = text.sample[0]
                elif text.has_header is None:
                    cause = f"{name} begins with {text.sample[0]!r:.200}, which may be a header."
                    raise ValueError(Message(cause, "Pass {header=True} or {header=False}."))
                yield from table_readers.csv_columns(text, choose)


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


def _is_rereadable(part: object) -> bool:
    if is_path(part):
        path = local_path(part)
        is_pipe = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        return not is_pipe
    if is_file(part):
        return hasattr(part, "seekable") and part.seekable()
    return any(hasattr(part, mark) for mark in ("__len__", "with_format", "scanner"))

"""Named columns of any table, as Arrow record batches.

Files are opened by w2v and parsed on the calling thread, so Arrow fetches nothing and takes no
core beyond the budget.
"""

import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

from w2v._io.arrow import arrow, as_array, plain, rows_per_batch
from w2v._io.decoding import PARQUET_MARK, utf8_chunks
from w2v._io.opening import is_path, is_url, local_path, name_of, open_binary
from w2v._io.table_files import Choose, csv_columns, json_columns, parquet_columns
from w2v._system.messages import Advice

Columns = Sequence[Any] | Callable[[list[Any]], Sequence[Any]]
"""Names, or a function that picks them from all of a table's. A bare column is named None."""
_SUFFIX = re.compile(r"(?i)\.(csv|tsv|jsonl|ndjson|json|parquet|pq)(\.(gz|bz2|xz|zst|zip))?$")
_FORMATS = {"ndjson": "jsonl", "json": "jsonl", "pq": "parquet"}


def table_format(file: Any) -> str | None:
    """Return "csv", "tsv", "jsonl" or "parquet" if a file's name says so."""
    match = _SUFFIX.search(name_of(file))
    return match and _FORMATS.get(match[1].lower(), match[1].lower())


def is_frame(source: Any) -> bool:
    """Tell whether `source` is a table or a column in memory, of a library that speaks Arrow."""
    marks = "__arrow_c_stream__", "__arrow_c_array__", "iloc", "with_format"
    return any(hasattr(type(source), mark) for mark in marks)


@dataclass
class Table:
    """A file, a folder, a URL, a data frame, a column, or a list of them, not yet read."""

    source: Any
    delimiter: str | None = None
    """If given, files are CSV with this between cells, whatever their names."""
    encoding: str = "utf-8"
    errors: str = "strict"
    _spent = False

    def __post_init__(self) -> None:
        arrow()
        mark = self.delimiter
        if mark is not None and not (
            isinstance(mark, str) and re.fullmatch(r"[\t -!#-/:-@^-`|~]", mark)
        ):
            cause = f"must be one character such as ';' or a tab, not {mark!r}."
            raise ValueError(Advice(cause, setting="delimiter"))

    @property
    def rereadable(self) -> bool:
        """Whether a second pass gives the rows again."""
        return all(map(_is_rereadable, self._parts()))

    def batches(self, columns: Columns) -> Generator[Any, None, None]:
        """Yield record batches of about a megabyte, with these columns in this order.

        Cells of CSV and TSV are strings as written, or null if empty. Types are as `plain` leaves
        them, and may differ between batches: one with no value in a column may have type null.
        """
        if self._spent:
            raise ValueError(
                "The table is a pipe or a stream, and has already been read. Pass a file or a "
                "data frame."
            )
        self._spent = not self.rereadable
        pa = arrow()
        for part in self._parts():
            name = name_of(part) if _is_file(part) else "The table"
            chosen: list[Any] = []
            choose = partial(_choose, name, columns, chosen)
            found = self._file(part, choose) if _is_file(part) else _frame_columns(part, choose)
            try:
                for arrays in found:
                    whole = pa.table(arrays, names=list(map(str, chosen)))
                    for batch in whole.to_batches(rows_per_batch(whole)):
                        if len(batch):
                            yield pa.record_batch(
                                list(map(plain, batch.columns)), whole.column_names
                            )
            except pa.ArrowException as error:
                if isinstance(error, MemoryError):
                    raise
                raise ValueError(f"{name} cannot be read: {error!s:.300}") from error
            finally:
                found.close()

    def read(self, columns: Columns) -> list[Any]:
        """Return these columns whole, as chunked arrays."""
        pa, batches = arrow(), list(self.batches(columns))
        if not batches:
            raise ValueError("The table has no rows.")
        try:
            return [
                pa.concat_tables(
                    [pa.table(batch.select([place])) for batch in batches],
                    promote_options="permissive",
                ).column(0)
                for place in range(batches[0].num_columns)
            ]
        except pa.ArrowException as error:
            raise ValueError(f"A column changes its type partway through: {error}") from None

    def _parts(self) -> list[Any]:
        sources = self.source if isinstance(self.source, list | tuple) else [self.source]
        return [part for source in sources for part in _files_in(source)]

    def _file(self, file: Any, choose: Choose) -> Generator[list[Any], None, None]:
        name, kind = name_of(file), None if self.delimiter else table_format(file)
        if not is_path(file) and _is_rereadable(file):
            file.seek(0)
        if not is_path(file) and isinstance(file.read(0), str):
            yield from self._text(file, choose, name, kind)
            return
        with open_binary(file) as stream:
            head = stream.peek(8) if hasattr(stream, "peek") else cast(Any, stream).getvalue()
            if kind == "parquet" or head.startswith(PARQUET_MARK):
                yield from parquet_columns(stream, choose)
            else:  # A pipe has no name to go by.
                kind = kind or ("jsonl" if head.startswith(b'{"') else None)
                yield from self._text(stream, choose, name, kind)

    def _text(self, stream: Any, choose: Choose, name: str, kind: str | None) -> Iterator[list]:
        chunks = utf8_chunks(stream, encoding=self.encoding, errors=self.errors)
        if kind == "jsonl":
            return json_columns(chunks, choose, name)
        return csv_columns(chunks, choose, name, None if kind == "tsv" else self.delimiter or ",")


def _is_file(source: Any) -> bool:
    return is_path(source) or (not is_frame(source) and hasattr(source, "read"))


def _is_rereadable(part: Any) -> bool:
    if is_path(part):
        path = local_path(part)
        return is_url(part) or os.path.isfile(path) or not os.path.exists(path)
    if _is_file(part):
        return hasattr(part, "seekable") and part.seekable()
    return hasattr(part, "__len__") or hasattr(part, "with_format")


def _files_in(source: Any) -> list[Any]:
    """List a folder's tables, without the notes that Spark and its like leave beside them."""
    if not is_path(source) or is_url(source) or not os.path.isdir(folder := local_path(source)):
        return [source]
    found = sorted(path.relative_to(folder) for path in Path(folder).rglob("*"))
    files = [Path(folder, path) for path in found if not any(p[0] in "._" for p in path.parts)]
    if tables := [file for file in files if table_format(file) and file.is_file()]:
        return tables
    raise ValueError(f"The folder {folder} holds no CSV, TSV, JSON Lines or Parquet file.")


def _frame_columns(source: Any, choose: Choose) -> Generator[list[Any], None, None]:
    pa = arrow()
    if hasattr(type(source), "iloc") and source.ndim == 2:
        # pandas would convert every column, on a thread for each core.
        levels = [name for name in source.index.names if name and name not in source.columns]
        names = [*source.columns, *levels]
        chosen = [names[place] for place in choose(names)]
        for start in range(0, len(source), 1 << 16):
            rows = source.iloc[start : start + (1 << 16)]
            yield [
                as_array(rows.index.get_level_values(name) if name in levels else rows[name], name)
                for name in chosen
            ]
    elif hasattr(type(source), "iloc"):
        yield [as_array(source, source.name)] * len(choose([None, source.name]))
    elif hasattr(source, "with_format") and not isinstance(source, dict):  # Hugging Face
        for table in source.with_format("arrow").iter(4096):
            yield [table.column(place) for place in choose(table.column_names)]
    elif hasattr(source, "__arrow_c_stream__") and (
        hasattr(source, "columns") or not hasattr(source, "__len__")
    ):
        reader = pa.RecordBatchReader.from_stream(source)
        places = choose(reader.schema.names)
        yield from ([batch.column(place) for place in places] for batch in reader)
    elif is_frame(source) and not isinstance(source, dict):
        column = pa.chunked_array(source if hasattr(source, "__arrow_c_stream__") else [source])
        yield [column] * len(choose([None, getattr(source, "name", None)]))
    else:
        remedy = " Pass one of its splits." if hasattr(source, "with_format") else ""
        remedy = " Call its collect() first." if hasattr(source, "collect") else remedy
        raise TypeError(
            "A table is a CSV, TSV, JSON Lines or Parquet file, or a data frame that speaks "
            f"Arrow, not a {type(source).__name__}.{remedy}"
        )


def _choose(name: str, columns: Columns, chosen: list[Any], names: list[Any]) -> list[int]:
    """Find the columns among `names`, and note theirs in `chosen`."""
    chosen[:] = columns(names) if callable(columns) else columns
    for column in chosen:
        if column not in names:
            raise ValueError(_no_such_column(name, column, names))
        if column is not None and names.count(column) > 1:
            raise ValueError(f"{name} has several columns named {column!r}. Rename the others.")
    return list(map(names.index, chosen))


def _no_such_column(name: str, column: Any, names: list[Any]) -> str:
    if not names:
        return f"{name} is empty."
    if names[0] is None:
        return f"{name} is a single column, so it has no column {column!r}. Pass a data frame."
    listed = ", ".join(f"{each!r:.60}" for each in names[:40]) + ", ..." * (len(names) > 40)
    fault = "is a table" if column is None else f"has no column {column!r}"
    cause = f"{name} {fault}. Its columns are: {listed}."
    if name != "The table" and (mark := re.search(r"[;\t|,]", names[0])) and len(names) == 1:
        return Advice(cause, f"If {mark[0]!r} separates its cells, pass {{delimiter={mark[0]!r}}}.")
    remedy = "Name the one to read with {column}." if column is None else ""
    if name != "The table" and (len(names) == 1 or "" in names[1:]):
        remedy += " The first line must be the header: if that is a title, remove it."
    return Advice(cause, remedy.strip())

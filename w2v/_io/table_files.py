"""The files of a table. Each format's reader yields the chosen columns, some rows at a time."""

import glob
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from w2v._io.archives import is_hidden, seekable
from w2v._io.arrow import BATCH_BYTES, arrow, as_array, rows_per_batch
from w2v._io.decoding import PARQUET_MARK, split_lines, utf8_chunks
from w2v._io.delimited import Delimited
from w2v._io.opening import is_path, is_url, local_path, name_of, open_binary

Choose = Callable[[list[Any]], list[int]]
"""Given the names of a table's columns, returns the positions of those to read."""
_SUFFIX = re.compile(
    r"(?i)\.(csv|tsv|jsonl|ndjson|json|parquet|pq|feather|arrow)(\.(gz|bz2|xz|zst|zip))?$"
)
_FORMATS = {"ndjson": "jsonl", "json": "jsonl", "pq": "parquet", "arrow": "feather"}
_START = re.compile(
    rb"(?P<parquet>PAR1\x15)|(?P<feather>ARROW1\0|\xff{4})"
    rb'|(?P<jsonl>(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*")'
)
# These keep deleted and replaced rows in their files. Only their logs tell which are live.
_LAKES = {
    "_delta_log": ("a Delta Lake", "deltalake.DeltaTable(path).to_pyarrow_dataset()"),
    "metadata/*.metadata.json": ("an Iceberg", "pyiceberg's table.scan().to_arrow()"),
    ".hoodie": ("a Hudi", "what Hudi's own reader returns"),
}


def table_format(file: Any) -> str | None:
    """Return "csv", "tsv", "jsonl", "parquet" or "feather" if a file's name says so."""
    match = _SUFFIX.search(name_of(file))
    return match and _FORMATS.get(match[1].lower(), match[1].lower())


@contextmanager
def open_table(file: Any, encoding: str, errors: str) -> Iterator[tuple[str, Any]]:
    """Give "parquet" or "feather" and a binary stream, or "jsonl" or "csv" and chunks of text."""
    with ExitStack() as stack:
        kind = table_format(file)
        if is_path(file) or not isinstance(file.read(0), str):
            file = stack.enter_context(open_binary(file))
            head = file.peek(64) if hasattr(file, "peek") else file.getvalue()
            kind = match.lastgroup if (match := _START.match(head)) else kind
        if kind in ("parquet", "feather"):  # Their index is at their end.
            yield str(kind), stack.enter_context(seekable(file))
        else:
            chunks = stack.enter_context(
                closing(utf8_chunks(file, encoding=encoding, errors=errors))
            )
            yield "jsonl" if kind == "jsonl" else "csv", chunks


def is_collection(source: Any) -> bool:
    """Tell whether `source` is a folder, or a pattern such as `logs/*.csv`."""
    if not is_path(source) or is_url(source):
        return False
    path = local_path(source)
    return os.path.isdir(path) or (not os.path.exists(path) and bool(re.search(r"[*?[]", path)))


def parts_of(collection: Any) -> list[tuple[Path, dict[str, Any]]]:
    """List the tables in a folder or a pattern, each with the values of folders such as `day=1`."""
    pattern = local_path(collection)
    is_folder = os.path.isdir(pattern)
    root = Path(pattern if is_folder else os.path.dirname(re.split(r"[*?[]", pattern)[0]))
    found = [root] if is_folder else map(Path, sorted(glob.glob(pattern, recursive=True)))
    seen: set[Path] = set()
    files = [file for path in found for file in _files_under(path, seen, is_folder)]
    for folder in {folder for file in files for folder in file.absolute().parents}:
        for mark, (kind, remedy) in _LAKES.items():
            if any(folder.glob(mark)):
                cause = f"{folder} is {kind} table, whose files also hold deleted rows."
                raise ValueError(f"{cause} Pass {remedy}, or write that out as plain Parquet.")
    if is_folder:  # Notes may lie beside the tables, whose own names may have no ending.
        tables = [file for file in files if table_format(file) or _is_parquet(file)]
        files = tables or [file for file in files if re.match(r"part-|\d+_\d", file.name)]
    if not files:
        raise ValueError(f"{pattern} holds no CSV, TSV, JSON Lines, Parquet or Feather file.")
    named = [re.findall("([^/=]*)=([^/]*)/", file.relative_to(root).as_posix()) for file in files]
    values = [{unquote(key): unquote(value) for key, value in pairs} for pairs in named]
    partitions: list[dict[str, Any]] = [{} for _ in files]
    for key in dict.fromkeys(chain(*values)):
        texts = [each.get(key, "").replace("__HIVE_DEFAULT_PARTITION__", "") for each in values]
        kind_of = int if all(re.fullmatch(r"(-?\d{1,9})?", text) for text in texts) else str
        for partition, text in zip(partitions, texts, strict=True):
            partition[key] = kind_of(text) if text else None
    return list(zip(files, partitions, strict=True))


def _files_under(path: Path, seen: set[Path], is_named: bool = False) -> Iterator[Path]:
    """Follow links, each once, and pass over what Spark and its like leave beside their tables."""
    if (real := path.resolve()) in seen or not (
        is_named or not (is_hidden(path.name) or re.fullmatch("_[^=]*", path.name))
    ):
        return
    seen.add(real)
    if not path.is_dir():
        yield path
    else:
        for child in sorted(path.iterdir()):
            yield from _files_under(child, seen)


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(PARQUET_MARK)) == PARQUET_MARK


def parquet_columns(stream: Any, choose: Choose) -> Iterator[list[Any]]:
    """Read Parquet, and check its checksums if it has any."""
    file = arrow("parquet").ParquetFile(
        stream,
        buffer_size=BATCH_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",  # Nanoseconds overflow after the year 2262.
        page_checksum_verification=True,
    )
    # pandas stores an index that is a range as a note.
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    ranges = {x["name"]: x for x in indexes if isinstance(x, dict) and x["name"] is not None}
    names = list(dict.fromkeys(file.schema_arrow.names) | ranges)
    ranges = {name: x for name, x in ranges.items() if name not in file.schema_arrow.names}
    chosen, done = [names[position] for position in choose(names)], 0
    stored = [name for name in dict.fromkeys(chosen) if name not in ranges] or names[:1]
    if sample := next(file.iter_batches(64, columns=stored, use_threads=False), None):
        for batch in file.iter_batches(rows_per_batch(sample), columns=stored, use_threads=False):
            rows, done = np.arange(done, done + len(batch)), done + len(batch)
            yield [
                ranges[x]["start"] + ranges[x]["step"] * rows if x in ranges else batch[x]
                for x in chosen
            ]
    if done != file.metadata.num_rows:
        raise arrow().ArrowInvalid(f"it has {done:,} of its {file.metadata.num_rows:,} rows")


def feather_columns(stream: Any, choose: Choose) -> Iterator[list[Any]]:
    """Read Arrow's own format, as a file or as a stream."""
    ipc, is_file = arrow("ipc"), stream.read(6) == b"ARROW1"
    stream.seek(0)
    options = ipc.IpcReadOptions(use_threads=False)
    file = (ipc.open_file if is_file else ipc.open_stream)(stream, options=options)
    positions = choose(file.schema.names)
    for batch in map(file.get_batch, range(file.num_record_batches)) if is_file else file:
        yield batch.select(positions).columns


def csv_columns(text: Delimited, choose: Choose) -> Iterator[list[Any]]:
    """Read delimited text as strings, of which an empty one is null."""
    pa, positions = arrow(), choose(text.names)
    for data, offsets, width in text.cells():
        filled = np.packbits(np.diff(offsets) > 0, bitorder="little")
        buffers = list(map(pa.py_buffer, (filled, offsets, data)))
        cells = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)
        yield [cells[position::width] for position in positions]


def json_records(chunks: Iterable[bytes], name: str) -> Iterator[list[dict[str, Any]]]:
    """Read JSON Lines or an array of records. Arrow's reader would make dates of ids."""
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
    batches: Iterable[list[dict[str, Any]]], choose: Choose, fields: dict[str, Any], errors: str
) -> Iterator[list[Any]]:
    """Add the records' fields to `fields`. A field that a record leaves out is null."""
    for records in filter(None, batches):
        fields |= dict.fromkeys(chain.from_iterable(records), True)
        names = list(fields)
        keys = [names[position] for position in choose(names)]
        yield [as_array([record.get(key) for record in records], key, errors) for key in keys]

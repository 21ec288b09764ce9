"""Find the files that make up a table, and open each one according to its format."""

import glob
import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

from w2v._io.archives import is_hidden, seekable
from w2v._io.decoding import PARQUET_MARK, utf8_chunks
from w2v._io.opening import File, StrPath, is_path, is_url, local_path, name_of, open_binary

Partition = dict[str, int | str | None]
"""The values that folders such as `day=1` give to every row of the files in them."""
_SUFFIX = re.compile(
    r"(?i)\.(csv|tsv|jsonl|ndjson|json|parquet|pq|feather|arrow)(\.(gz|bz2|xz|zst|zip))?$"
)
_FORMATS = {"ndjson": "jsonl", "json": "jsonl", "pq": "parquet", "arrow": "feather"}
_START = re.compile(
    rb"(?P<parquet>PAR1\x15)|(?P<feather>ARROW1\0|\xff{4})"
    rb'|(?P<jsonl>(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*")'
)
# These formats keep deleted and replaced rows in their files. Only their logs tell which are live.
_LAKES = {
    "_delta_log": ("a Delta Lake", "deltalake.DeltaTable(path).to_pyarrow_dataset()"),
    "metadata/*.metadata.json": ("an Iceberg", "pyiceberg's table.scan().to_arrow()"),
    ".hoodie": ("a Hudi", "what Hudi's own reader returns"),
}


def table_format(file: object) -> str | None:
    """Return "csv", "tsv", "jsonl", "parquet" or "feather" if a file's name says so."""
    match = _SUFFIX.search(name_of(file))
    return match and _FORMATS.get(match[1].lower(), match[1].lower())


@contextmanager
def open_table(file: File, encoding: str, errors: str) -> Iterator[tuple[str, Any]]:
    """Give "parquet" or "feather" and a binary stream, or "jsonl" or "csv" and chunks of text."""
    with ExitStack() as stack:
        kind = table_format(file)
        if is_path(file) or not isinstance(file.read(0), str):
            file = stack.enter_context(open_binary(file))
            head = (
                file.getvalue()
                if isinstance(file, io.BytesIO)
                else cast(io.BufferedReader, file).peek(64)
            )
            kind = match.lastgroup if (match := _START.match(head)) else kind
            if kind in ("parquet", "feather"):  # These formats have their index at the end.
                yield kind, stack.enter_context(seekable(file))
                return
        chunks = utf8_chunks(file, encoding=encoding, errors=errors)
        yield "jsonl" if kind == "jsonl" else "csv", stack.enter_context(closing(chunks))


def is_collection(source: object) -> bool:
    """Tell whether `source` is a folder, or a pattern such as `logs/*.csv`."""
    if not is_path(source) or is_url(source):
        return False
    path = local_path(source)
    return os.path.isdir(path) or (not os.path.exists(path) and bool(re.search(r"[*?[]", path)))


def parts_of(collection: StrPath) -> list[tuple[Path, Partition]]:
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
    return list(zip(files, _partitions(files, root), strict=True))


def _partitions(files: list[Path], root: Path) -> list[Partition]:
    """Read the folders' names as Hive writes them. A key with only numerals gives numbers."""
    named = [re.findall("([^/=]*)=([^/]*)/", file.relative_to(root).as_posix()) for file in files]
    values = [{unquote(key): unquote(value) for key, value in pairs} for pairs in named]
    partitions: list[Partition] = [{} for _ in files]
    for key in dict.fromkeys(chain(*values)):
        texts = [each.get(key, "").replace("__HIVE_DEFAULT_PARTITION__", "") for each in values]
        kind_of = int if all(re.fullmatch(r"(-?\d{1,9})?", text) for text in texts) else str
        for partition, text in zip(partitions, texts, strict=True):
            partition[key] = kind_of(text) if text else None
    return partitions


def _files_under(path: Path, seen: set[Path], is_named: bool = False) -> Iterator[Path]:
    """Follow links, each once, and pass over what Spark and its like leave beside their tables."""
    real = path.resolve()
    is_auxiliary = is_hidden(path.name) or re.fullmatch("_[^=]*", path.name)
    if real in seen or (is_auxiliary and not is_named):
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

"""Telling, writing and reading the three formats, with the checks that they share."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from w2v._formats.tables.keys import COUNT, KEY, KEY_TYPE, VECTOR, key_columns, typed_keys
from w2v._formats.tables.npz import read_npz, write_npz
from w2v._formats.tables.headings import read_rows, write_csv, write_parquet
from w2v._formats.word2vec.table import indexed
from w2v._io.archives import is_npz
from w2v._io.atomic import atomic_write
from w2v._io.decoding import PARQUET_MARK
from w2v._io.opening import has_archive_name, name_of
from w2v._io.tables import table_format
from w2v.vectors._keys import saving_order

# A line of word2vec or GloVe has white space between its values, and one of a table may not.
_WORD2VEC = re.compile(r"(?!\S*\t0\t1(\t|$))\S.*?[ \t][-+]?(\d+\.?\d*|\.\d+)([eE]\S+)?(\s|$)")
_VALUES = re.compile(r'[\s,;|"\[][-+]?\d[\d.,eE+-]*[\s"\],;]*$')


def column_format(head: bytes, source: Any) -> str | None:
    """Return "npz", "arrow" or "csv" if a file that starts with `head` is such a table."""
    if is_npz(head):
        return "npz"
    if head.startswith((PARQUET_MARK, b"ARROW1\0")):
        return "arrow"
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1")
    lines = [line.strip(" ") for line in re.split(r"[\r\n]+", text.strip("\r\n"), maxsplit=8)[:8]]
    if re.fullmatch(r"\d+[ \t]+\d+\s*", lines[0]):
        return None
    # R quotes every key. The Embedding Projector's files have none.
    if all(re.match(r'"[^"]+"[ \t]', line) for line in lines[:3]):
        return "csv"
    if 2 * sum(bool(re.match(r"-?\d*\.\d+\S*[ \t]", line)) for line in lines) > len(lines):
        return "csv"
    has_values = 2 * sum(bool(_VALUES.search(line[-80:])) for line in lines) >= len(lines)
    is_parted = re.match(r"[^\s,;]*([,;] ?[^\s,;]*)+$", lines[0]) or table_format(source) == "csv"
    is_word2vec = _WORD2VEC.match(lines[0]) and not re.search(r",.*,|;.*;|\[.*\]", lines[0])
    return "csv" if (has_values or is_parted) and not is_word2vec else None


def write_columns(
    target: Any, kind: str, keys: Sequence[Any], vectors: np.ndarray, counts: np.ndarray | None
) -> None:
    """Write the rows that have keys, in their order."""
    rows = saving_order(keys, None)
    if not len(rows) or not vectors.size:
        raise ValueError("There are no vectors to export.")
    if len(rows) < len(vectors):
        keys, vectors = [keys[row] for row in rows.tolist()], vectors[rows]
    _check_finite(keys, vectors, f"Cannot write {name_of(target)}")
    columns = {**key_columns(keys), VECTOR: vectors}
    if counts is not None and len(counts) > rows[-1]:
        columns[COUNT] = counts[rows]
    with atomic_write(target) as file:
        if kind == "npz":
            write_npz(file, columns, has_archive_name(name_of(target)))
        else:
            (write_csv if kind == "csv" else write_parquet)(file, columns)


def read_columns(
    source: Any, kind: str, limit: int | None, encoding: str, errors: str
) -> tuple[dict[Any, int], np.ndarray, np.ndarray | None]:
    """Return the row of each key, the vectors, and the counts if the file has them."""
    name = name_of(source)
    if kind == "npz":
        columns = read_npz(source, name, limit)
    else:
        columns = read_rows(source, kind, limit, encoding, errors)
    vectors = columns[VECTOR]
    if not vectors.size and limit != 0:
        raise ValueError(f"{name} holds no vectors.")
    keys = columns[KEY]
    keys = typed_keys(keys, columns[KEY_TYPE], name) if KEY_TYPE in columns else keys
    if keys and isinstance(keys[0], list | dict):
        raise ValueError(f"{name} has no column of keys. Put it first, or name it {KEY!r}.")
    dtype = vectors.dtype.type if vectors.dtype.kind == "f" else np.float32
    vectors = np.require(vectors, dtype, ["C", "WRITEABLE", "OWNDATA"])
    _check_finite(keys, vectors, name)
    index = indexed(name, keys, vectors)
    if COUNT not in columns:
        return index, vectors, None
    counts = dict(zip(reversed(keys), reversed(columns[COUNT]), strict=True))  # The first wins.
    kept = [counts[key] for key in index]
    with suppress(ValueError, TypeError, OverflowError):
        if ((whole := np.array(kept, np.int64)) == np.array(kept, np.float64)).all():
            return index, vectors, whole
    raise ValueError(f"{name}: its counts must be whole numbers.")


def _check_finite(keys: Sequence[Any], vectors: np.ndarray, place: str) -> None:
    if vectors.size and not np.isfinite([vectors.min(), vectors.max()]).all():
        row = int(np.argmin(np.isfinite(vectors).all(axis=1)))
        raise ValueError(f"{place}: row {row + 1}, of {keys[row]!r:.60}, holds NaN or infinity.")

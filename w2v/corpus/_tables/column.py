"""Texts in a column of a table."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Generator, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from w2v._io.arrow import (
    arrow,
    as_array,
    as_keys,
    numbers_of,
    offsets_of,
    plain,
    strings_of,
    without_marks,
)
from w2v._io.opening import is_path, is_url, local_path
from w2v._io.tables import Table, is_frame, listed, table_format
from w2v._system.messages import warn
from w2v.corpus._source import Passes, Reader, Source
from w2v.corpus._tables._lines import as_lines
from w2v.corpus._tables.rows import RowBatch, TextRowSource
from w2v.corpus._text._unicode import is_utf8
from w2v.corpus._text.files import Tokenizer

if TYPE_CHECKING:
    import pyarrow as pa

# These match a list as Python, JSON or NumPy prints it.
_TOKEN = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?|\.\.\."""
_WRITTEN_LIST = rf"^\[\s*(?:(?:{_TOKEN})(?:,?\s+|,))*(?:{_TOKEN})?\s*\]$"


@dataclass(eq=False, repr=False)
class TextColumn(Reader):
    """A text for each row of a table. It needs the extra `tables`.

    Iterating gives token lists or, with `tags`, `TaggedDocument`s. A missing value is an empty
    text, and one warning counts them. Files are streamed.

    Args:
        source: A CSV, TSV, JSON, Parquet or Feather file, compressed or not; a URL, a folder, a
            pattern such as `logs/*.csv` or a list of them; a table of pandas, Polars, DuckDB, Dask,
            Arrow or Hugging Face, or an iterator of such; or a list or Series of texts.
        column: The name, or the position from 0, of the column of strings or of token lists. A
            list or a Series needs none.
        tags: The column, or a list of columns, that tags each text for `Doc2Vec`. A cell may hold
            a list of tags. By default the tag is the row's number from 0.
        lower: Lower the case, as `str.lower` does.
        tokenize: As for `LineSentence`. A function is given each cell as one line.
        delimiter: What separates a file's cells. By default its first rows show that.
        header: Whether a delimited file has a header, where its first rows do not show that.
        encoding: As for `open`. A byte-order mark overrules it.
        errors: As for `open`.

    Raises:
        ImportError: pyarrow is not installed.
        ValueError: On reading, a column is missing or a file is malformed.
        TypeError: On reading, the source is no table or the column holds no text.

    Examples:
        >>> list(TextColumn(["Cats purr.", "Dogs bark!"], lower=True, tokenize=True))
        [['cats', 'purr'], ['dogs', 'bark']]
    """

    source: Any
    column: Hashable = None
    _: KW_ONLY
    tags: Any = None
    lower: bool = False
    tokenize: Tokenizer = False
    delimiter: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        source = self.source
        if self.column is None and _holds_texts(source):
            source = as_array(list(source), None, self.errors)
        self._table = Table(source, self.delimiter, self.encoding, self.errors, self.header)

    @property
    def _tagged(self) -> bool:  # type: ignore[override]
        return self.tags is not None

    def _source(self, tagged: bool) -> Source:
        tags = listed(self.tags) if tagged and self._tagged else []
        source = ColumnSource(self._table, self.column, tags, tagged)
        return source.prepare(self.lower, self.tokenize)


def _holds_texts(source: Any) -> bool:
    """Tell texts from a list of tables whose column was forgotten."""
    if is_path(source) or is_frame(source) or hasattr(source, "read") or isinstance(source, dict):
        return False
    first = source[0] if isinstance(source, list | tuple) and source else None
    if isinstance(first, str) and table_format(first):
        return not (is_url(first) or os.path.exists(local_path(first)))
    return isinstance(source, Iterable) and not isinstance(first, os.PathLike)


class ColumnSource(TextRowSource):
    """A column of a table, which is read a batch at a time."""

    _warned = False

    def __init__(self, table: Table, column: Hashable, tags: list[Hashable], tagged: bool) -> None:
        super().__init__(tagged)
        self.passes = Passes.FIXED if table.rereadable else Passes.ONE_SHOT
        self.numbered = not tags
        self._table, self._column, self._tags = table, column, tags

    def batches(self) -> Generator[RowBatch, None, None]:
        count, missing = 0, np.zeros(1 + len(self._tags), np.int64)
        tags = _Tags(self._tags)
        for batch in self._table.batches([self._column, *self._tags]):
            texts, *columns = batch.columns
            columns = tags.checked(columns, is_written=self._table.kind == "csv")
            missing += [column.null_count for column in (texts, *columns)]
            if numbers := range(count, count + len(batch)):
                cells = self._cells(_as_lists(texts, self._column))
                if columns:
                    yield RowBatch(cells, *tags.of(columns))
                else:
                    yield RowBatch(cells, numbers if self.tagged else range(0))
            count += len(batch)
        if not self._warned:
            self._warn(count, missing.tolist())
        self._warned = True

    def _cells(self, texts: pa.Array) -> bytes | pa.Array:
        pa = arrow()
        if pa.types.is_large_list(texts.type):
            if texts.type.value_type == pa.large_string():
                return self._prepared(_filled(texts))
            if not pa.types.is_nested(texts.type.value_type) and texts.type.value_type != pa.null():
                return _filled(
                    texts if pa.types.is_floating(texts.type.value_type) else as_keys(texts)
                )
            if not len(texts.flatten()):
                return b"\n" * len(texts)
        elif texts.null_count == len(texts):
            return b"\n" * len(texts)
        elif texts.type == pa.large_string():
            lines = as_lines(*strings_of(texts.fill_null("") if texts.null_count else texts))
            if not is_utf8(lines):
                raise ValueError(f"{self._name()} holds text that is not valid UTF-8.")
            return lines
        raise TypeError(f"{self._name()} holds {texts.type}, not strings or lists of tokens.")

    def _prepared(self, lists: pa.Array) -> bytes | pa.Array:
        pa = arrow()
        if self.rules.tokenize:  # A token may turn out to be several words, or none.
            return self._cells(arrow("compute").binary_join(lists, pa.scalar(" ", "large_string")))
        if not self.rules.lower:
            return lists
        words = lists.flatten().dictionary_encode()  # Arrow's own lower case is not Python's.
        lowered = pa.array(map(str.lower, words.dictionary.to_pylist()), pa.large_string())
        return pa.LargeListArray.from_arrays(offsets_of(lists), lowered.take(words.indices))

    def _name(self) -> str:
        return "The column" if self._column is None else f"The column {self._column!r}"

    def _warn(self, count: int, missing: list[int]) -> None:
        notes = [f"{missing[0]:,} of {count:,} texts are missing, and are taken as empty."]
        notes += [
            f"{n:,} of {count:,} rows have no tag in {name!r}."
            for name, n in zip(self._tags, missing[1:], strict=True)
        ]
        if any(missing):
            warn(" ".join(note for note, n in zip(notes, missing, strict=True) if n))


def _as_lists(column: pa.Array, name: Hashable) -> pa.Array:
    """Parse lists that were written out as text, as `to_csv` writes them."""
    pa, compute = arrow(), arrow("compute")
    if column.type != pa.large_string():
        return column
    filled = len(column) - column.null_count
    if 2 * (compute.starts_with(column, "[").true_count) <= filled:
        return column
    is_list = compute.match_substring_regex(column, _WRITTEN_LIST)
    if 2 * is_list.true_count <= filled:
        return column
    lists = []
    for cell, is_whole in zip(column.to_pylist(), is_list.to_pylist(), strict=True):
        tokens = re.findall(_TOKEN, cell or "")
        if is_whole is False or "..." in tokens:
            cause = (
                f"The column {name!r} holds lists that were written out as text, but {cell!r:.60}"
            )
            raise ValueError(f"{cause} is not a whole one. Save them as Parquet or JSON Lines.")
        lists.append(cell and list(map(_unquoted, tokens)))
    return plain(pa.array(lists, pa.large_list(pa.large_string())))


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1] if token[0] in "'\"" else token
    # JSON escapes a character beyond the first 65,536 as two halves.
    text = ast.literal_eval(token.replace("\\/", "/") if token[0] == '"' else token)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _filled(lists: pa.Array) -> pa.Array:
    """Return lists with missing ones empty, and without missing or empty tokens."""
    pa, compute, tokens = arrow(), arrow("compute"), lists.flatten()
    is_text = tokens.type == pa.large_string()
    if not (lists.null_count or tokens.null_count) and (
        not is_text or np.diff(strings_of(tokens)[1]).all()
    ):
        return lists
    kept = compute.not_equal(tokens, "").fill_null(False) if is_text else tokens.is_valid()
    before = np.append(0, kept.to_numpy(zero_copy_only=False)).cumsum(dtype=np.int64)
    offsets = np.append(0, numbers_of(lists.value_lengths().fill_null(0))).cumsum(dtype=np.int64)
    return pa.LargeListArray.from_arrays(before[offsets], tokens.filter(kept))


class _Tags:
    """Joins the tag columns of each batch, and refuses a tag that two of them have."""

    def __init__(self, names: list[Hashable]) -> None:
        self._names = names
        self._column_of: dict[str, Hashable] = {}
        self._kinds: dict[Hashable, pa.DataType] = {}

    def checked(self, columns: list[pa.Array], is_written: bool) -> list[pa.Array]:
        """Return the columns as plain keys, with null for what is missing."""
        pairs = zip(columns, self._names, strict=True)
        return [as_keys(without_marks(_as_lists(x, name), name, is_written)) for x, name in pairs]

    def _cells(self, name: Hashable, column: pa.Array) -> list[Hashable]:
        """Where ids mix numbers and strings, spell each number as the first batch did."""
        pa, cells = arrow(), column.to_pylist()
        first = self._kinds.setdefault(name, column.type) if column.type != pa.null() else None
        if first == pa.large_string() and pa.types.is_integer(column.type):
            return column.cast(first).to_pylist()
        if first == pa.int64() and column.type == pa.large_string():
            return [int(x) if x and re.fullmatch(r"0|-?[1-9]\d*", x) else x for x in cells]
        return cells

    def of(self, columns: list[pa.Array]) -> tuple[list[Hashable], NDArray[np.int64] | None]:
        """Return the tags of all rows, and their offsets."""
        cells = list(map(self._cells, self._names, columns))
        if len(columns) == 1 and not (columns[0].null_count or columns[0].type.num_fields):
            return cells[0], None
        tags, offsets = [], [0]
        for row in zip(*cells, strict=True):
            for name, cell in zip(self._names, row, strict=True):
                for tag in cell if isinstance(cell, list) else [cell]:
                    if isinstance(tag, list | dict):
                        raise TypeError(f"The column {name!r} holds {tag!r:.60}, which is no tag.")
                    if tag is not None:
                        tags.append(tag)
                        if (home := self._column_of.setdefault(str(tag), name)) != name:
                            raise ValueError(
                                f"The tag {tag!r:.60} is in both {home!r} and {name!r}, and would "
                                "have one vector for both. To keep them apart, put a prefix before "
                                "one column's values. To share it, join them in a column of lists."
                            )
            offsets.append(len(tags))
        return tags, np.array(offsets, np.int64)

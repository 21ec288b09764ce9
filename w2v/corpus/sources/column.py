"""Texts in a column of a table."""

import os
import re
from collections.abc import Generator, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from w2v._io.arrow import arrow, as_array, numbers_of, offsets_of, strings_of, whole_numbers
from w2v._io.opening import is_path, is_url, local_path
from w2v._io.tables import Table, is_frame, table_format
from w2v._system.messages import Advice, warn
from w2v.corpus._rows import as_lines
from w2v.corpus._unicode import is_utf8
from w2v.corpus.sources.base import Reader, Source
from w2v.corpus.sources.rows import Rows, TextRowSource
from w2v.corpus.sources.text import as_list
from w2v.corpus.text_files import Tokenizer

_WRITTEN_LIST = re.compile(rb"""\[(['"])[^\n]*\1,? ?(['"])[^\n]*\2\]\n""")


@dataclass(eq=False, repr=False)
class TextColumn(Reader):
    """A text for each row of a table. It needs the extra `tables`.

    Iterating gives token lists or, with `tags`, `TaggedDocument`s. A missing value is an empty
    text, and one warning counts them. Files are streamed.

    Args:
        source: A CSV, TSV, JSON Lines or Parquet file, compressed or not; a URL, a folder or a list
            of them; a table of pandas, Polars, DuckDB, Arrow or Hugging Face; or a list or Series
            of texts.
        column: The column of strings or of token lists. A list or a Series needs none.
        tags: The column, or a list of columns, that tags each text for `Doc2Vec`. A cell may hold
            a list of tags. By default the tag is the row's number from 0.
        lower: Lower the case, as `str.lower` does.
        tokenize: As for `LineSentence`. A function is given each cell as one line.
        delimiter: Read files as CSV with this between cells, whatever their names.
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
    column: Any = None
    _: KW_ONLY
    tags: Any = None
    lower: bool = False
    tokenize: Tokenizer = False
    delimiter: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        source = self.source
        if self.column is None and _holds_texts(source):
            source = as_array(list(source), None)
        self._table = Table(source, self.delimiter, self.encoding, self.errors)

    @property
    def _tagged(self) -> bool:  # type: ignore[override]
        return self.tags is not None

    def _source(self, tagged: bool) -> Source:
        tags = as_list(self.tags) if tagged and self._tagged else []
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
    """Every rank reads the whole table, and keeps its part of each batch."""

    _warned = False

    def __init__(self, table: Table, column: Any, tags: list[Any], tagged: bool) -> None:
        super().__init__(tagged)
        self.rereadable = table.rereadable
        self._table, self._column, self._tags = table, column, tags

    def _batches(self) -> Generator[Rows, None, None]:
        count, missing = 0, np.zeros(1 + len(self._tags), np.int64)
        tags = _Tags(self._tags)
        for batch in self._table.batches([self._column, *self._tags]):
            missing += [column.null_count for column in batch.columns]
            own = self._own(len(batch))
            if numbers := range(count, count + len(batch))[own]:
                texts, *columns = batch[own].columns
                cells = self._cells(texts)
                if not count and isinstance(cells, bytes):
                    self._warn_of_written_lists(cells)
                if columns:
                    yield Rows(cells, *tags.of(columns))
                else:
                    yield Rows(cells, numbers if self.tagged else range(0))
            count += len(batch)
        if not self._warned:
            self._warn(count, missing.tolist(), tags.clash)
        self._warned = True

    def _cells(self, texts: Any) -> Any:
        pa = arrow()
        if pa.types.is_large_list(texts.type):
            if texts.type.value_type == pa.large_string():
                return self._prepared(_filled(texts))
            if not pa.types.is_nested(texts.type.value_type) and texts.type.value_type != pa.null():
                return _filled(texts)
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

    def _prepared(self, lists: Any) -> Any:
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

    def _warn_of_written_lists(self, lines: bytes) -> None:
        if not (self._warned or self.rules.tokenize) and _WRITTEN_LIST.match(lines[:10_000]):
            cause = f"{self._name()} seems to hold lists that were written out as text."
            warn(Advice(cause, "Pass {tokenize=True}, or save them as Parquet or JSON Lines."))

    def _warn(self, count: int, missing: list[int], clash: str) -> None:
        notes = [f"{missing[0]:,} of {count:,} texts are missing, and are taken as empty."]
        notes += [
            f"{n:,} of {count:,} rows have no tag in {name!r}."
            for name, n in zip(self._tags, missing[1:], strict=True)
        ]
        if any(missing):
            warn(" ".join(note for note, n in zip(notes, missing, strict=True) if n))
        if clash:
            warn(f"{clash}, and has one vector for both. To keep them apart, prefix one column.")


def _filled(lists: Any) -> Any:
    """Return lists with missing ones empty, and without missing or empty tokens."""
    pa, compute, tokens = arrow(), arrow("compute"), lists.flatten()
    is_text = tokens.type == pa.large_string()
    if not (lists.null_count or tokens.null_count) and (
        not is_text or np.diff(strings_of(tokens)[1]).all()
    ):
        return lists
    kept = compute.not_equal(tokens, "").fill_null(False) if is_text else tokens.is_valid()
    before = np.concatenate([[0], np.cumsum(kept.to_numpy(zero_copy_only=False))])
    offsets = np.concatenate([[0], np.cumsum(numbers_of(lists.value_lengths().fill_null(0)))])
    return pa.LargeListArray.from_arrays(before[offsets], tokens.filter(kept))


class _Tags:
    """Joins the tag columns of each batch, and notices a tag that two of them have."""

    def __init__(self, names: list[Any]) -> None:
        self.clash, self._names = "", names
        self._homes: dict[Any, Any] = {}

    def of(self, columns: list[Any]) -> tuple[list[Any], Any]:
        """Return the tags of all rows, and their offsets."""
        cells = [whole_numbers(column).to_pylist() for column in columns]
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
                        if (home := self._homes.setdefault(tag, name)) != name:
                            self.clash = f"The tag {tag!r:.60} is in both {home!r} and {name!r}"
            offsets.append(len(tags))
        return tags, np.array(offsets, np.int64)

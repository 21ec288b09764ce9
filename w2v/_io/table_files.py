"""The formats of table files. Each reader yields the chosen columns, some rows at a time."""

import csv
import io
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import reduce
from itertools import chain
from typing import Any

from w2v._io.arrow import BATCH_BYTES, arrow, as_array, rows_per_batch
from w2v._io.decoding import to_text
from w2v._system.messages import Advice

Choose = Callable[[list[Any]], list[int]]
"""Given the names of a table's columns, returns the places of those to read."""
_LONGEST_ROW = 64 << 20
_QUOTED = r'(?s)^"((?:[^"]|"")*)"$'


def parquet_columns(stream: Any, choose: Choose) -> Iterator[list[Any]]:
    """Read Parquet from a binary stream."""
    with ExitStack() as stack:
        if not stream.seekable():  # Parquet's index is at its end.
            copy = stack.enter_context(tempfile.TemporaryFile(prefix="w2v-"))
            shutil.copyfileobj(stream, copy)
            stream = copy
        file = arrow("parquet").ParquetFile(stream, buffer_size=BATCH_BYTES, pre_buffer=False)
        names = file.schema_arrow.names
        chosen = [names[place] for place in choose(names)]
        how = {"columns": list(dict.fromkeys(chosen)), "use_threads": False}
        if sample := next(file.iter_batches(64, **how), None):
            for batch in file.iter_batches(rows_per_batch(sample), **how):
                yield [batch[name] for name in chosen]


def json_columns(chunks: Iterable[bytes], choose: Choose, name: str) -> Iterator[list[Any]]:
    """Read JSON Lines. Arrow's reader would make dates of ids, and trip over unused columns."""
    chosen, number = None, 0
    for data in whole_lines(chunks):
        rows = []
        for line in io.BytesIO(data):
            number += 1
            if line.strip():
                rows.append(_json_object(line, name, number))
        if rows and chosen is None:
            names = list(dict.fromkeys(chain.from_iterable(rows)))
            chosen = [names[place] for place in choose(names)]
        if chosen:
            yield [as_array([row.get(key) for row in rows], key) for key in chosen]
    if chosen is None:
        choose([])


def _json_object(line: bytes, name: str, number: int) -> dict[str, Any]:
    try:
        if isinstance(row := json.loads(to_text(line)), dict):
            return row
    except (ValueError, RecursionError):
        pass
    raise ValueError(
        f"{name}, line {number}: {to_text(line).strip()[:60]!r} is not a whole JSON object, as "
        "each line of JSON Lines must be. Mend the line, or read other JSON into a data frame."
    )


def csv_columns(
    chunks: Iterable[bytes], choose: Choose, name: str, delimiter: str | None
) -> Iterator[list[Any]]:
    """Read CSV as strings, or with no delimiter TSV, in which a line is always a row.

    Most TSV is written without quoting, so a text that opens with a quote must not take in the
    lines after it.
    """
    compute, blocks = arrow("compute"), whole_lines(chunks)
    head = io.BytesIO(next(blocks, b""))
    try:
        header = csv.reader(map(to_text, head), delimiter=delimiter or "\t")
        names = [cell.strip() for cell in next(filter(any, header), [])]
    except csv.Error as error:
        raise ValueError(f"The first line of {name} is not a header of names ({error}).") from None
    places, unfinished = choose(names), b""
    for data in chain([head.read()], blocks):
        table, unfinished = _csv_rows(unfinished + data, len(names), name, delimiter)
        if len(names) > 1 and all(column.null_count for column in table.columns):
            filled = map(compute.is_valid, table.columns)  # Spreadsheets write empty rows as ",,".
            table = table.filter(reduce(compute.or_, filled))
        columns = [table.column(place).combine_chunks() for place in places]
        yield columns if delimiter else list(map(_unquoted, columns))
        if len(unfinished) > _LONGEST_ROW:
            break
    if unfinished:
        raise ValueError(
            f"{name} has a quote that is never closed, in the row {to_text(unfinished)[:60]!r}. "
            "Close it or, if the file is cut short, copy it again."
        )


def _csv_rows(data: bytes, width: int, name: str, delimiter: str | None) -> tuple[Any, bytes]:
    """Parse whole lines. Return their rows, and the text of a last row that is still in quotes.

    Arrow's own streaming limits a row's length and reads far ahead on another thread. Instead, an
    ending closes any open quote and adds too many cells, so that Arrow hands the last row back.
    """
    pa, reader, ending = arrow(), arrow("csv"), 'x"' + (delimiter or "\t") * width
    odd: list[Any] = []

    def set_aside(row: Any) -> str:
        if row.text.strip(f" \t{delimiter or ''}"):
            odd.append(row)
        return "skip"

    text = pa.BufferOutputStream()
    text.writelines([data, ending.encode()])
    names = list(map(str, range(width)))
    table = reader.read_csv(
        text.getvalue(),
        reader.ReadOptions(
            use_threads=False, block_size=2 * len(data) + 2 * len(ending), column_names=names
        ),
        reader.ParseOptions(
            delimiter=delimiter or "\t",
            quote_char='"' if delimiter else False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        reader.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    if len(odd) > 1:
        cause = f"{name} has a row of {odd[0].actual_columns} cells under a header of {width}: "
        remedy = "Put quotes around a text that holds the delimiter or a line break."
        if not delimiter:
            remedy = "If its texts have tabs or line breaks in quotes, pass {delimiter='\\t'}."
        raise ValueError(Advice(f"{cause}{odd[0].text[:80]!r}.", remedy))
    return table, odd[0].text.removesuffix(ending).encode()


def _unquoted(column: Any) -> Any:
    """Take off the quotes that spreadsheets and pandas put around a whole cell of TSV."""
    compute = arrow("compute")
    quoted = compute.match_substring_regex(column, _QUOTED)
    if not quoted.true_count:
        return column
    inside = compute.replace_substring(compute.utf8_slice_codeunits(column, 1, -1), '""', '"')
    return compute.if_else(quoted, inside, column)


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup text as about a batch of bytes at a time, each ending in a line feed."""
    held: list[bytes] = []
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size >= BATCH_BYTES and (end := chunk.rfind(b"\n") + 1):
            yield b"".join([*held, chunk[:end]])
            held, size, chunk = [], 0, chunk[end:]
        held.append(chunk)
    if any(held):
        yield b"".join([*held, b"\n"])

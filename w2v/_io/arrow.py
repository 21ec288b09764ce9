"""Load pyarrow on first use, and convert its arrays to the forms that w2v reads."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from decimal import Decimal
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from w2v._io.cells import MARKS, MISSING, are_numbered
from w2v._io.decoding import to_utf8
from w2v._system.checks import needs_extra
from w2v._system.messages import Message

if TYPE_CHECKING:
    from pyarrow import Array, ChunkedArray, RecordBatch

BATCH_BYTES = 1 << 20


def arrow(part: str = "") -> ModuleType:
    """Return pyarrow, or one of its modules."""
    with needs_extra("tables", "Reading or writing a table"):
        return import_module(f"pyarrow.{part}" if part else "pyarrow")


def rows_per_batch(batch: RecordBatch) -> int:
    """Return how many rows like those of a batch make `BATCH_BYTES` for each hundred columns."""
    size = BATCH_BYTES * (1 + batch.num_columns // 100)
    return min(max(size * len(batch) // max(batch.nbytes, 1), 1), 1 << 16)


def as_array(values: Collection[object], column: object, errors: str = "strict") -> Array:
    """Convert a list or a pandas column. None and NaN are missing, and mixed values are strings."""
    pa = arrow()
    with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return pa.array(values, from_pandas=True)

    def as_text(value: object) -> list | str | None:
        if isinstance(value, list | tuple | np.ndarray):
            return list(map(as_text, value))
        if type(value).__name__ in ("NoneType", "NAType") or value != value:
            return None
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return to_utf8(str(value)).decode("utf-8", errors)

    what = "The values" if column is None else f"The values of the column {column!r}"
    try:
        return pa.array(list(map(as_text, values)))
    except UnicodeDecodeError as error:
        cause = f"{what} hold half of a character, in {error.object[:60]!r}."
        raise ValueError(Message(cause, "To pass over it, use {errors='replace'}.")) from None
    except pa.ArrowException:
        raise ValueError(f"{what} mix lists with single values. Make each a list.") from None


def joined(arrays: list[Array]) -> ChunkedArray:
    """Return one chunked array, of strings if no other type can hold them all."""
    pa = arrow()
    with suppress(pa.ArrowException):
        tables = [pa.table([array], names=[""]) for array in arrays]
        return pa.concat_tables(tables, promote_options="permissive").column(0)
    try:
        return pa.chunked_array([as_keys(array).cast(pa.large_string()) for array in arrays])
    except pa.ArrowException as error:
        raise ValueError(f"A column changes its type partway through: {error}") from None


def plain(array: Array) -> Array:
    """Return an array with no dictionary, and with strings and lists in their large layouts."""
    pa = arrow()
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    if array.type in (pa.string(), pa.string_view()):
        return array.cast(pa.large_string())
    if isinstance(array.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        lists = array.cast(pa.large_list(array.type.value_type))
        offsets, mask = pa.array(offsets_of(lists)), lists.is_null()
        values = lists.values[lists.offsets[0].as_py() : lists.offsets[-1].as_py()]
        return pa.LargeListArray.from_arrays(offsets, plain(values), mask=mask)
    return array


def as_keys(array: Array) -> Array:
    """Return ids as values that every file can hold: decimals, UUIDs and times become plain.

    Floats become integers if all are whole, since pandas makes floats of ids with gaps.
    """
    pa, kind = arrow(), array.type
    if pa.types.is_large_list(kind):
        keys = as_keys(array.flatten())
        if keys.type == kind.value_type:
            return array
        offsets = pa.array(offsets_of(array))
        return pa.LargeListArray.from_arrays(offsets, keys, mask=array.is_null())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return array.cast(pa.int64())
    if pa.types.is_decimal(kind) or pa.types.is_temporal(kind) or hasattr(array, "storage"):
        values = (
            int(x) if isinstance(x, Decimal) and x == int(x) else x for x in array.to_pylist()
        )
        return pa.array([x if x is None else str(x) for x in values], pa.large_string())
    return array


def without_marks(ids: Array, column: object, is_written: bool) -> Array:
    """Turn empty strings into nulls. Among numbered ids, do so for marks such as NA too.

    `is_written` says that the ids come from delimited text, which has no other way to show a
    missing value. Among names, such a mark is then ambiguous, and raises ValueError.
    """
    pa, compute = arrow(), arrow("compute")
    if ids.type != pa.large_string():
        return ids
    # pandas writes 7.0 for every id of a column that has gaps.
    has_point = is_written and "".join(ids.drop_null()[:1].to_pylist()).endswith(".0")
    if has_point and not compute.match_substring_regex(ids, r"^\d+\.0$").false_count:
        return compute.utf8_slice_codeunits(ids, 0, -2)
    is_mark = compute.is_in(ids, pa.array(MISSING, ids.type))
    if not is_mark.true_count:
        return ids
    others = ids.filter(compute.invert(is_mark)).drop_null()[:1000].to_pylist()
    if not are_numbered(others):
        marks = MARKS.intersection(ids.filter(is_mark).unique().to_pylist())
        # Among two-letter codes, NA is Namibia.
        if marks and is_written and any(len(other) != 2 for other in others):
            raise ValueError(
                f"The column {column!r} holds {min(marks)!r}. If that marks a missing value, "
                "empty those cells. If it is a name, pass the table as a data frame or as Parquet."
            )
        is_mark = compute.equal(ids, "")
    return compute.if_else(is_mark, None, ids)


# The functions below read buffers, because Arrow's `to_numpy` imports pandas, which takes longer
# than a small training run.


def numbers_of(array: Array) -> NDArray:
    """View an array of numbers or times that has none missing. Times are integers."""
    types, kind = arrow().types, array.type
    code = "f" if types.is_floating(kind) else "u" if types.is_unsigned_integer(kind) else "i"
    return _view(array, f"{code}{kind.bit_width // 8}", len(array))


def offsets_of(lists: Array) -> NDArray[np.int64]:
    """Return where each of some large lists starts among their values, and where the last ends."""
    offsets = _view(lists, "i8", len(lists) + 1)
    return offsets - offsets[0]


def strings_of(strings: Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """View the bytes of large strings, and the offsets of each among them."""
    if not len(strings):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    data = np.frombuffer(strings.buffers()[2] or b"", np.uint8)
    return data, _view(strings, "i8", len(strings) + 1)


def _view(array: Array, dtype: str, count: int) -> NDArray:
    if not count:
        return np.zeros(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, count, array.offset * np.dtype(dtype).itemsize)

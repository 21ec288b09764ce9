"""pyarrow, which is loaded on first use, and what w2v needs of its arrays."""

from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

BATCH_BYTES = 1 << 20


def arrow(part: str = "") -> Any:
    """Return pyarrow, or one of its modules."""
    try:
        return import_module(f"pyarrow.{part}" if part else "pyarrow")
    except ImportError as error:
        raise ImportError("Tables need the extra `tables`: pip install 'w2v[tables]'") from error


def rows_per_batch(sample: Any) -> int:
    """Return how many rows like those of an array or a batch make about `BATCH_BYTES`."""
    return min(max(BATCH_BYTES * len(sample) // max(sample.nbytes, 1), 1), 1 << 16)


def as_array(values: Any, column: Any) -> Any:
    """Convert a list or a pandas column, in which None and NaN are missing values."""
    pa = arrow()
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        what = "The values" if column is None else f"The values of the column {column!r}"
        raise ValueError(
            f"{what} are not all of one type that a table can hold ({error!s:.200}). Convert "
            "them, for instance to strings."
        ) from None


def plain(array: Any) -> Any:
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


def whole_numbers(array: Any) -> Any:
    """Return floats as integers if all are whole: pandas makes floats of ids with gaps."""
    pa = arrow()
    if pa.types.is_floating(array.type):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return array.cast(pa.int64())
    return array


# These read buffers because Arrow's `to_numpy` imports pandas, which outlasts a small training run.


def numbers_of(array: Any) -> NDArray:
    """View an array of numbers or times that has none missing. Times are integers."""
    types, kind = arrow().types, array.type
    code = "f" if types.is_floating(kind) else "u" if types.is_unsigned_integer(kind) else "i"
    return _view(array, f"{code}{kind.bit_width // 8}", len(array))


def offsets_of(lists: Any) -> NDArray[np.int64]:
    """Return where each of some large lists starts among their values, and where the last ends."""
    offsets = _view(lists, "i8", len(lists) + 1)
    return offsets - offsets[0]


def strings_of(strings: Any) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """View the bytes of large strings, and the offsets of each among them."""
    if not len(strings):
        return np.zeros(0, np.uint8), np.zeros(1, np.int64)
    return np.frombuffer(strings.buffers()[2] or b"", np.uint8), _view(
        strings, "i8", len(strings) + 1
    )


def _view(array: Any, dtype: str, count: int) -> NDArray:
    if not count:
        return np.zeros(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, count, array.offset * np.dtype(dtype).itemsize)

"""pyarrow, which is loaded on first use, and what w2v needs of its arrays."""

from importlib import import_module
from typing import Any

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
        return array.cast(pa.large_list(plain(array[:0].flatten()).type))
    return array

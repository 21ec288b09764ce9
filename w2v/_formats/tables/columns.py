"""From `Vectors` to named columns and back, with the checks that the three formats share."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from w2v._formats.contents import Vectors
from w2v._formats.tables.keys import COUNT, KEY, KEY_TYPE, VECTOR, key_columns, typed_keys

Columns: TypeAlias = dict[str, list | np.ndarray]
"""`KEY`, the matrix `VECTOR`, and perhaps `KEY_TYPE` and `COUNT`."""

_BLOCK_VALUES = 1 << 22


def to_columns(vectors: Vectors, name: str) -> Columns:
    """Return the columns for the file `name`, unless they could not be read back."""
    if not vectors.matrix.size:
        raise ValueError("There are no vectors to export.")
    vectors.check_finite(f"Cannot write {name}")
    columns: Columns = {**key_columns(vectors.keys), VECTOR: vectors.matrix}
    if vectors.counts is not None:
        columns[COUNT] = vectors.counts
    return columns


def blocks(columns: Columns) -> Iterator[Columns]:
    """Yield the columns some rows at a time, so that a writer never copies the whole matrix."""
    rows, size = np.shape(columns[VECTOR])
    step = max(1, _BLOCK_VALUES // size)
    for start in range(0, rows, step):
        yield {name: values[start : start + step] for name, values in columns.items()}


def from_columns(
    labels: dict[str, list], matrix: np.ndarray, name: str, limit: int | None
) -> Vectors:
    """Return the vectors of the file `name`, given its matrix and its other columns."""
    if not matrix.size and limit != 0:
        raise ValueError(f"{name} holds no vectors.")
    keys = typed_keys(labels[KEY], labels[KEY_TYPE], name) if KEY_TYPE in labels else labels[KEY]
    if keys and isinstance(keys[0], list | dict):
        raise ValueError(f"{name} has no column of keys. Put it first, or name it {KEY!r}.")
    dtype = matrix.dtype.type if matrix.dtype.kind == "f" else np.float32
    matrix = np.require(matrix, dtype, ["C", "WRITEABLE"])
    counts = _whole_numbers(labels[COUNT], name) if COUNT in labels else None
    vectors = Vectors(keys, matrix, counts)
    vectors.check_finite(name)
    return vectors


def _whole_numbers(counts: list, name: str) -> np.ndarray:
    with suppress(ValueError, TypeError, OverflowError):
        whole = np.array(counts, np.int64)
        if (whole == np.array(counts, np.float64)).all():
            return whole
    raise ValueError(f"{name}: its counts must be whole numbers.")

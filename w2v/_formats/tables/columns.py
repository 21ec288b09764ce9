"""From `Vectors` to named columns and back. A key of any plain type becomes an integer or text."""

import ast
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from w2v._formats.contents import Vectors
from w2v._io.text_forms import READERS, text_form

KEY, KEY_TYPE, COUNT, VECTOR = "key", "key_type", "count", "vector"
# NumPy drops a last NUL, CSV loses CR and empty cells, and UTF-8 has no lone surrogates.
_FRAGILE = re.compile(r"[\0\r\ud800-\udfff]")
_READERS: dict[str, Callable[[str], Hashable]] = {**READERS, "datetime64": np.datetime64}
_BAD_CELL = (ValueError, SyntaxError, TypeError, ArithmeticError, AttributeError, RecursionError)

Columns: TypeAlias = dict[str, list | np.ndarray]
"""`KEY`, the matrix `VECTOR`, and perhaps `KEY_TYPE` and `COUNT`."""

_BLOCK_VALUES = 1 << 22


def to_columns(vectors: Vectors, name: str) -> Columns:
    """Return the columns for the file `name`, unless they could not be read back."""
    if not vectors.matrix.size:
        raise ValueError("There are no vectors to export.")
    vectors.check_finite(f"Cannot write {name}")
    columns: Columns = {**_key_columns(vectors.keys), VECTOR: vectors.matrix}
    if vectors.counts is not None:
        columns[COUNT] = vectors.counts
    return columns


def blocks(columns: Columns) -> Iterator[Columns]:
    """Yield the columns some rows at a time, so that a writer never copies the whole matrix."""
    rows, size = np.shape(columns[VECTOR])
    step = max(1, _BLOCK_VALUES // size)
    for start in range(0, rows, step):
        yield {name: values[start : start + step] for name, values in columns.items()}


def from_columns(labels: dict[str, list], matrix: np.ndarray, name: str) -> Vectors:
    """Return the vectors of the file `name`, given its matrix and its other columns."""
    if not matrix.size:
        raise ValueError(f"{name} holds no vectors.")
    keys = _typed_keys(labels[KEY], labels[KEY_TYPE], name) if KEY_TYPE in labels else labels[KEY]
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


def _key_columns(keys: Sequence[Hashable]) -> Columns:
    """Return the keys as int64 or as strings, with `KEY_TYPE` if some had to be spelled.

    Such a key is written as a Python literal or in its `text_form`, and its type is not "str".
    """
    keys = [key if type(key) is str else _plain(key) for key in keys]
    if all(type(key) is int and -(2**63) <= key < 2**63 for key in keys):
        return {KEY: np.array(keys, np.int64)}
    types = list(map(_type_name, keys))
    if set(types) == {"str"}:
        return {KEY: keys}
    pairs = zip(keys, types, strict=True)
    return {KEY: [key if kind == "str" else _literal(key) for key, kind in pairs], KEY_TYPE: types}


def _typed_keys(cells: list[str], types: list[str], name: str) -> list[Hashable]:
    """Return the keys for which `_key_columns` gave these cells and types."""
    keys: list[Hashable] = []
    for cell, kind in zip(cells, types, strict=True):
        try:
            keys.append(cell if kind == "str" else _READERS.get(kind, _value_of)(cell))
        except _BAD_CELL:
            raise ValueError(
                f"{name}: the key {cell!r:.60} is not of its type, {kind!r:.20}. "
                f"If it is text, set its {KEY_TYPE} to str."
            ) from None
    return keys


def _plain(key: Hashable) -> Hashable:
    if isinstance(key, tuple):
        return tuple(map(_plain, key))
    if isinstance(key, np.number | np.bool_ | np.character):
        return key.item()
    return str.__str__(key) if isinstance(key, str) else key


def _type_name(key: Hashable) -> str:
    if type(key) is not str:
        return type(key).__name__
    return "str" if key and not _FRAGILE.search(key) else "quoted"


def _literal(key: Hashable) -> str:
    if form := text_form(key):
        return form[1]
    if isinstance(key, np.datetime64):
        return str(key)
    with suppress(ValueError, SyntaxError, TypeError):
        if _value_of(text := repr(key)) == key:
            return text
    raise ValueError(
        f"The key {key!r:.60} cannot be exported: only strings, bytes, numbers, tuples of them, "
        "times and UUIDs can. Convert the keys, or use w2v's own format, .kv."
    )


def _value_of(literal: str) -> Hashable:
    value = int(literal) if literal.isdecimal() else ast.literal_eval(literal)
    hash(value)  # This refuses a list, which cannot be a key.
    return value

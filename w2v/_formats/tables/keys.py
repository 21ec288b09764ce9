"""Keys of any plain type as columns of integers or text, and back, without pickle."""

import ast
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

import numpy as np

from w2v._io.text_forms import READERS, text_form

KEY, KEY_TYPE, COUNT, VECTOR = "key", "key_type", "count", "vector"
# NumPy drops a last NUL, CSV loses CR and empty cells, and UTF-8 has no lone surrogates.
_FRAGILE = re.compile(r"[\0\r\ud800-\udfff]")
_READERS: dict[str, Callable[[str], Hashable]] = {**READERS, "datetime64": np.datetime64}
_BAD_CELL = (ValueError, SyntaxError, TypeError, ArithmeticError, AttributeError, RecursionError)


def key_columns(keys: Sequence[Hashable]) -> dict[str, list | np.ndarray]:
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


def typed_keys(cells: list[str], types: list[str], name: str) -> list[Hashable]:
    """Return the keys for which `key_columns` gave these cells and types."""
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

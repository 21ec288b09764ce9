"""From an object to plain data: a JSON tree, and the arrays that it refers to by name.

docs/formats.md lists the kinds of node. decode.py is the inverse.
"""

import json
import math
import operator
import pickle
from collections import Counter, OrderedDict, defaultdict
from pathlib import PurePath
from types import FunctionType
from typing import Any

import numpy as np

from w2v._formats.functions import KeptFunction, Unloaded, function_name, pickle_of
from w2v._formats.names import HARMLESS, find_imported, own_base, qualified_name
from w2v._formats.native.container import CHECKSUMS, DTYPE_NAMES
from w2v._formats.state import Stateful, function_settings
from w2v._io.text_forms import text_form
from w2v._system.messages import warn

STATE = "__state__"
SEQUENCES = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
MAPPINGS = {cls.__name__: cls for cls in (dict, defaultdict, Counter, OrderedDict)}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "SFC64")
JSON_TYPES = frozenset({str, int, bool, type(None)})

_LONG = 16  # From this length, numbers and arrays in a sequence are packed together.
Node = dict[str, Any]


def encode(root: Stateful, ignore: frozenset[str]) -> dict[str, np.ndarray]:
    """Return the arrays that make up the file of `root`. Its large arrays are not copied."""
    encoder = _Encoder(ignore)
    tree = encoder.value(root, "")
    text = json.dumps(tree, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    state = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
    return {**encoder.tensors, STATE: state}


class _Encoder:
    def __init__(self, ignore: frozenset[str]) -> None:
        self.ignore = ignore
        self.tensors: dict[str, np.ndarray] = {}
        # Each value is kept beside its node, so that no other object can be given its id.
        self.seen: dict[int, tuple[object, Node]] = {}
        self.shared = 0
        self.last_list_of_length: dict[int, list[Any]] = {}

    def value(self, value: Any, path: str) -> Any:
        """Encode anything. `path` names it in messages and names its arrays in the file."""
        kind = type(value)
        if kind in JSON_TYPES or (kind is float and math.isfinite(value)):
            return value
        if id(value) in self.seen:
            return self.reference(value)
        node = self.immutable(value, path)
        if node is None:
            node = {}
            self.seen[id(value)] = value, node
            node.update(self.mutable(value, path))
        return node

    def reference(self, value: object) -> Node:
        node = self.seen[id(value)][1]
        if "id" not in node:
            node["id"] = self.shared
            self.shared += 1
        return {"type": "ref", "to": node["id"]}

    def immutable(self, value: Any, path: str) -> Node | None:
        kind = type(value)
        if kind in (tuple, frozenset):
            return {"type": kind.__name__, "items": self.items(list(value), path)}
        if kind in (bytes, np.bytes_):
            return {"type": kind.__name__, "value": value.decode("latin-1")}
        if kind is np.str_:
            return {"type": "str_", "value": str.__str__(value)}
        if kind in (float, complex):
            return {"type": kind.__name__, "value": str(value)}
        if isinstance(value, PurePath):
            return {"type": "path", "value": str(value)}
        if form := text_form(value):
            return {"type": form[0], "value": form[1]}
        if kind is range:
            return {"type": "range", "value": [value.start, value.stop, value.step]}
        if isinstance(value, np.generic) and _is_simple(value.dtype):
            return {"type": "scalar", "dtype": value.dtype.str, "hex": value.tobytes().hex()}
        if isinstance(value, np.dtype) and _is_simple(value):
            return {"type": "dtype", "value": value.str}
        if kind is type and value in np.sctypeDict.values() and _is_simple(np.dtype(value)):
            return {"type": "scalar_type", "value": np.dtype(value).str}
        if _is_named(value):
            return {"type": "function", "name": qualified_name(value)}
        if kind is KeptFunction:
            return self.value(value.stand_in(), path)
        if kind is Unloaded and pickle_of(value) is None:
            return {"type": "function", "name": function_name(value)}
        return None

    def mutable(self, value: Any, path: str) -> Node:
        kind = type(value)
        if isinstance(value, Stateful):
            return self.instance(value, path)
        if kind in (list, set):
            node = {"type": kind.__name__, "items": self.items(list(value), path)}
            if kind is list:
                self.last_list_of_length[len(value)] = value
            return node
        if kind in MAPPINGS.values() and _has_harmless_factory(value):
            return self.mapping(value, path)
        if kind in (np.ndarray, np.memmap) and (value.dtype == object or not value.dtype.hasobject):
            return self.array(value, path)
        if kind in (np.random.RandomState, np.random.Generator):
            is_legacy = kind is np.random.RandomState
            state = value.get_state(legacy=False) if is_legacy else value.bit_generator.state
            if state["bit_generator"] in BIT_GENERATORS:
                return {"type": kind.__name__, "state": self.value(state, path)}
        return self.pickled(value, path)

    def instance(self, value: Stateful, path: str) -> Node:
        cls, state = type(value), value.__getstate__()
        node: Node = {"type": "object", "class": qualified_name(cls), "base": own_base(cls)}
        if type(state) is not dict or not all(type(name) is str for name in state):
            return {**node, "state": self.value(state, path)}
        # `tokenize` is always kept, since a model without it would silently split text otherwise.
        ignore = self.ignore.difference(function_settings(value))
        node["attributes"] = {
            name: None if name in ignore else self.value(item, f"{path}.{name}".lstrip("."))
            for name, item in state.items()
        }
        return node

    def mapping(self, value: dict, path: str) -> Node:
        keys, values = list(value), list(value.values())
        # key_to_index only inverts index_to_key; rebuilt from it, the two share their strings.
        listed = self.last_list_of_length.get(len(keys))
        if type(value) is dict and listed and _numbers_the_list(keys, values, listed):
            return {"type": "index", "of": self.reference(listed)}
        node: Node = {"type": type(value).__name__, "keys": self.items(keys, f"{path}.keys")}
        if len(keys) < _LONG:
            node["values"] = [self.value(item, f"{path}.{key}") for key, item in value.items()]
        else:
            node["values"] = self.items(values, f"{path}.values")
        if isinstance(value, defaultdict) and value.default_factory:
            node["factory"] = qualified_name(value.default_factory)
        return node

    def items(self, items: list[Any], path: str) -> list[Any] | Node:
        """Encode a sequence's items, in bulk where they are alike."""
        kinds = set(map(type, items))
        if len(items) >= _LONG and (packed := self.packed(items, kinds, path)):
            return packed
        return items if kinds <= JSON_TYPES else [self.value(item, path) for item in items]

    def packed(self, items: list[Any], kinds: set[type], path: str) -> Node | None:
        first = items[0]
        if kinds == {float} or (kinds == {int} and -(2**63) <= min(items) <= max(items) < 2**63):
            return {"numbers": self.tensor(_narrowest(items), path)}
        if len(kinds) == 1 and isinstance(first, np.generic) and first.dtype in DTYPE_NAMES:
            return {"scalars": self.tensor(np.array(items, first.dtype), path)}
        if np.ndarray not in kinds:
            return None
        # Huffman codes are many short arrays, with a zero for any word that has none yet.
        rows = [item for item in items if type(item) is np.ndarray]
        dtype = rows[0].dtype
        if dtype not in DTYPE_NAMES or not all(r.ndim == 1 and r.dtype == dtype for r in rows):
            return None
        lengths = [len(item) if type(item) is np.ndarray else -1 for item in items]
        return {
            "rows": self.tensor(np.concatenate(rows), path),
            "lengths": self.tensor(_narrowest(lengths), f"{path}.lengths"),
            "others": self.items([item for item in items if type(item) is not np.ndarray], path),
        }

    def array(self, value: np.ndarray, path: str) -> Node:
        if value.dtype in DTYPE_NAMES:
            return {"type": "array", "tensor": self.tensor(value, path)}
        if value.dtype == object:
            items = self.items(value.ravel().tolist(), path)
            return {"type": "object_array", "shape": value.shape, "items": items}
        return {
            "type": "raw_array",
            "dtype": self.value(np.lib.format.dtype_to_descr(value.dtype), path),
            "shape": value.shape,
            "tensor": self.tensor(np.frombuffer(value.tobytes(), np.uint8), path),
        }

    def pickled(self, value: object, path: str) -> Node:
        if type(value) is Unloaded:
            name, data = function_name(value), pickle_of(value) or b""
        else:
            name = f"the attribute {path!r} ({type(value).__name__})"
            try:
                data = pickle.dumps(value, 4)
            except Exception as error:
                raise pickle.PicklingError(
                    f"cannot save {name}: {error}. Define it at the top level of a module, "
                    "or leave the attribute out with save(..., ignore=[...])"
                ) from error
            warn(f"{name} is not plain data: only load(..., allow_pickle=True) will bring it back")
        return {
            "type": "pickle",
            "name": name,
            "tensor": self.tensor(np.frombuffer(data, np.uint8), path),
        }

    def tensor(self, array: np.ndarray, path: str) -> str:
        name = path[:200].encode("utf-8", "replace").decode()
        while name in self.tensors or name in ("", "__metadata__", STATE, CHECKSUMS):
            name += f"#{len(self.tensors)}"
        self.tensors[name] = array
        return name


def _is_simple(dtype: np.dtype) -> bool:
    return dtype.kind in "biufcmMSU"


def _is_named(value: object) -> bool:
    if any(value is harmless for harmless in HARMLESS.values()):
        return True
    return isinstance(value, FunctionType | type) and find_imported(qualified_name(value)) is value


def _has_harmless_factory(mapping: object) -> bool:
    return getattr(mapping, "default_factory", None) in (None, *HARMLESS.values())


def _numbers_the_list(keys: list[object], values: list[object], listed: list[object]) -> bool:
    """Tell whether a dictionary maps each item of `listed` to its position."""
    return (
        set(map(type, values)) == {int}
        and values == list(range(len(values)))
        and (
            all(map(operator.is_, keys, listed))
            or ({*map(type, keys), *map(type, listed)} in ({str}, {int}) and keys == listed)
        )
    )


def _narrowest(numbers: list[float] | list[int]) -> np.ndarray:
    """Return Python's floats, or its ints in the smallest type that holds them."""
    if type(numbers[0]) is float:
        return np.array(numbers, np.float64)
    array = np.array(numbers, np.int64)
    bound = min(int(array.min()), -int(array.max()) - 1, -1)
    return array.astype(np.min_scalar_type(bound), copy=False)

"""From a file's plain data back to objects: the inverse of encode.py."""

import json
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from w2v._formats.errors import ModelFileError, damaged
from w2v._formats.names import HARMLESS, OWN_CLASSES, Builder, own
from w2v._formats.native.encode import BIT_GENERATORS, JSON_TYPES, MAPPINGS, SEQUENCES, STATE, Node
from w2v._io.text_forms import READERS
from w2v._system.messages import Message, warn

#: The nodes that are made from their "value" alone.
_SIMPLE: dict[str, Callable[[Any], Any]] = {
    **READERS,
    "bytes": lambda text: text.encode("latin-1"),
    "bytes_": lambda text: np.bytes_(text.encode("latin-1")),
    "str_": np.str_,
    "float": float,
    "complex": complex,
    "path": Path,
    "range": lambda bounds: range(*bounds),
    "dtype": lambda text: plain_dtype(text),
    "scalar_type": lambda text: plain_dtype(text).type,
}


def decode(tensors: dict[str, np.ndarray], builder: Builder) -> object:
    """Return the object that `encode` turned into these arrays."""
    tree = json.loads(str(tensors.pop(STATE).data, "utf-8", "surrogatepass"))
    return _Decoder(tensors, builder).value(tree)


def plain_dtype(description: Any) -> np.dtype:
    """Return the described type, unless it would take a file's bytes for pointers."""
    dtype = np.lib.format.descr_to_dtype(description)
    if dtype.hasobject:
        raise damaged("raw bytes are given as Python objects")
    return dtype


def object_array(items: list[object], shape: int | Sequence[int]) -> np.ndarray:
    """Return an array of these very objects, even if they are sequences."""
    return np.fromiter(items, object, len(items)).reshape(shape)


def make_random(kind: str, state: dict[str, Any]) -> np.random.RandomState | np.random.Generator:
    """Return a "RandomState" or a "Generator" that goes on from `state`."""
    name = state["bit_generator"]
    # numpy does not check the position, and would read outside its table.
    if name not in BIT_GENERATORS or (name == "MT19937" and not 0 <= state["state"]["pos"] <= 624):
        raise damaged("the state of a random generator")
    bits = getattr(np.random, name)(0)
    if kind == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    random = np.random.RandomState(bits)
    random.set_state(state)  # type: ignore[arg-type]
    return random


class _Decoder:
    def __init__(self, tensors: dict[str, np.ndarray], builder: Builder) -> None:
        self.take = tensors.pop  # An array is removed, so that no two nodes can share it.
        self.builder = builder
        self.shared: dict[int, Any] = {}

    def value(self, node: Any) -> Any:
        if type(node) is not dict:
            return node
        kind = node["type"]
        if kind in _SIMPLE:
            return _SIMPLE[kind](node["value"])
        if kind in SEQUENCES:
            return self.sequence(node)
        if kind in MAPPINGS:
            return self.mapping(node)
        if kind in ("RandomState", "Generator"):
            return self.keep(node, make_random(kind, self.value(node["state"])))
        return self.keep(node, getattr(self, f"read_{kind}")(node))

    def keep(self, node: Node, value: Any) -> Any:
        """Note a shared value. A container is noted while empty, as its contents may hold it."""
        if "id" in node:
            self.shared[node["id"]] = value
        return value

    def sequence(self, node: Node) -> object:
        cls = SEQUENCES[node["type"]]
        if cls not in (list, set):
            return cls(self.items(node["items"]))
        container = self.keep(node, cls())
        (container.extend if cls is list else container.update)(self.items(node["items"]))
        return container

    def mapping(self, node: Node) -> object:
        mapping = self.keep(node, MAPPINGS[node["type"]]())
        if "factory" in node:
            mapping.default_factory = HARMLESS[node["factory"]]
        pairs = zip(self.items(node["keys"]), self.items(node["values"]), strict=True)
        # Counter.update would count the pairs.
        (type(mapping) if node["type"] == "OrderedDict" else dict).update(mapping, pairs)
        return mapping

    def items(self, items: Any) -> list[Any]:
        if type(items) is list:
            return items if set(map(type, items)) <= JSON_TYPES else list(map(self.value, items))
        if "numbers" in items:
            return self.column(items["numbers"]).tolist()
        if "scalars" in items:
            return list(self.column(items["scalars"]))
        joined, lengths = self.column(items["rows"]), self.column(items["lengths"])
        others = self.items(items["others"])[::-1]
        ends = np.cumsum(np.maximum(lengths, 0), dtype=np.int64).tolist()
        if ends[-1] != len(joined):
            raise damaged(f"the lengths of {items['rows']}")
        return [
            joined[end - length : end] if length >= 0 else others.pop()
            for length, end in zip(lengths.tolist(), ends, strict=True)
        ]

    def column(self, name: str) -> np.ndarray:
        array = self.take(name)
        if array.ndim != 1:
            raise damaged(f"the shape of {name}")
        return array

    def read_ref(self, node: Node) -> object:
        return self.shared[node["to"]]

    def read_index(self, node: Node) -> dict[Any, int]:
        keys = self.shared[node["of"]["to"]]
        if type(keys) is not list:
            raise damaged("an index of something that is not a list")
        return dict(zip(keys, range(len(keys)), strict=True))

    def read_scalar(self, node: Node) -> object:
        return np.frombuffer(bytes.fromhex(node["hex"]), plain_dtype(node["dtype"]))[0]

    def read_array(self, node: Node) -> np.ndarray:
        return self.take(node["tensor"])

    def read_raw_array(self, node: Node) -> np.ndarray:
        dtype = plain_dtype(self.value(node["dtype"]))
        return self.column(node["tensor"]).view(dtype).reshape(node["shape"])

    def read_object_array(self, node: Node) -> np.ndarray:
        return object_array(self.items(node["items"]), node["shape"])

    def read_function(self, node: Node) -> object:
        return self.builder.function(node["name"])

    def read_pickle(self, node: Node) -> object:
        name, data = str(node["name"]), self.take(node["tensor"]).tobytes()
        if not self.builder.trusted:
            return self.builder.unloaded(name, data)
        try:
            return pickle.loads(data)
        except Exception as error:
            remedy = "Without {allow_pickle} the rest will load"
            raise ModelFileError(Message(f"cannot unpickle {name}: {error}.", remedy)) from error

    def read_object(self, node: Node) -> object:
        cls = self.builder.find_class(node["class"])
        if cls is None:
            if node["base"] not in OWN_CLASSES:
                raise damaged(f"the class {node['base']}")
            cls = own(node["base"])
            warn(
                f"the class {node['class']} is not imported, so this is loaded as a plain "
                f"{node['base']}. Import the class before loading to keep it"
            )
        instance = self.keep(node, cls.__new__(cls))
        if "state" in node:
            state = self.value(node["state"])
        else:
            state = {name: self.value(item) for name, item in node["attributes"].items()}
        self.builder.fill(instance, state)
        return instance

"""Opening the pickles that gensim saves, through an allow-list and without gensim."""

import math
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from w2v._formats.arrays import MAP_INSTEAD, check_left, read_array
from w2v._formats.errors import ModelFileError, damaged
from w2v._formats.gensim import layouts
from w2v._formats.gensim.inert_pickle import Record, read_inert
from w2v._formats.names import HARMLESS, OWN_CLASSES, OWN_FUNCTIONS, Builder, own, own_base
from w2v._formats.native.decode import make_random, object_array, plain_dtype
from w2v._formats.state import GENSIM_BOOKKEEPING, Stateful
from w2v._io.opening import name_of, open_binary, split_query
from w2v._system.memory import check_fits
from w2v._system.messages import Message

#: gensim's classes, by the short name of the class that each becomes.
_CLASSES = {
    **{f"gensim{module[3:]}:{name}": name for name, module in OWN_CLASSES.items()},
    "gensim.models.keyedvectors:Word2VecKeyedVectors": "KeyedVectors",
    "gensim.models.keyedvectors:EuclideanKeyedVectors": "KeyedVectors",
    "gensim.models.keyedvectors:FastTextKeyedVectors": "FastTextKeyedVectors",
    "gensim.models.phrases:Phraser": "FrozenPhrases",
}
_FUNCTIONS = {f"gensim{module[3:]}:{name}": name for name, module in OWN_FUNCTIONS.items()}
#: Parts of gensim 3's models, which become plain dictionaries.
_PARTS = {
    "gensim.models.fasttext:FastTextTrainables",
    "gensim.models.fasttext:FastTextVocab",
    "gensim.models.keyedvectors:Vocab",
    "gensim.models.keyedvectors:CompatVocab",
    "gensim.models.word2vec:Vocab",
    "gensim.models.word2vec:Word2VecVocab",
    "gensim.models.word2vec:Word2VecTrainables",
}
_ATOMS = frozenset({str, int, float, bool, bytes, type(None)})


def read_gensim(data: bytes, name: str | None, mmap: str | None, builder: Builder) -> object:
    """Build w2v's objects from a pickle, and from the side files beside `name`."""

    def may_run(full: str) -> bool:
        is_gensims = full.startswith(("gensim.", "gensim:"))
        return builder.trusted and not is_gensims and builder.find_class(full) is None

    root = read_inert(data, may_run)
    if "__numpys" in getattr(root, "__dict__", ()):
        raise ModelFileError(
            f"its class {type(root).__name__} derives from gensim's. Derive it from w2v's, "
            "or call w2v.patch_gensim() before importing it"
        )
    return _Converter(name, mmap, builder).value(root, "")


class _Converter:
    def __init__(self, name: str | None, mmap: str | None, builder: Builder) -> None:
        self.name = name
        self.mmap = mmap
        self.builder = builder
        # Each original is kept beside its result, so that no other object can be given its id.
        self.done: dict[int, tuple[object, object]] = {}

    def value(self, value: Any, path: str = "") -> Any:
        """Convert anything. `path`, such as ".wv", is an object's part in side files' names."""
        kind = type(value)
        if kind in _ATOMS:
            return value
        if id(value) in self.done:
            return self.done[id(value)][1]
        if kind is list:
            # A container is noted while it is still empty, since it may hold itself.
            self.keep(value, []).extend(self.items(value))
        elif kind is dict:
            self.keep(value, {}).update(self.pairs(value))
        elif kind in (tuple, set, frozenset):
            self.keep(value, kind(self.items(value)))
        elif isinstance(value, Record):
            self.keep(value, self.call(value, path))
        elif kind is type and issubclass(value, Record):
            return self.function(value.name)
        else:
            self.trusted_object(value)
        return self.done[id(value)][1]

    def trusted_object(self, value: Any) -> None:
        """Keep what a trusted pickle built, converting any of gensim's objects that it holds."""
        self.keep(value, value)
        for holder in (value, getattr(value, "__dict__", None)):
            if isinstance(holder, dict) and not isinstance(value, ModuleType):
                for key, item in list(holder.items()):
                    holder[key] = self.value(item)

    def keep(self, original: Any, converted: Any) -> Any:
        self.done[id(original)] = original, converted
        return converted

    def items(self, items: Any) -> Any:
        return items if set(map(type, items)) <= _ATOMS else list(map(self.value, items))

    def pairs(self, mapping: dict[Any, Any]) -> Any:
        return zip(self.items(mapping), self.items(mapping.values()), strict=True)

    def function(self, name: str) -> Any:
        return own(_FUNCTIONS[name]) if name in _FUNCTIONS else self.builder.function(name)

    def call(self, record: Record, path: str) -> Any:
        name = record.name.replace("numpy._core", "numpy.core")
        if name in _CALLS:
            return _CALLS[name](self, record)
        if name in _PARTS:
            return self.attributes(record, path)
        cls = own(_CLASSES[name]) if name in _CLASSES else None
        if not name.startswith("gensim."):
            cls = self.builder.find_class(name)
        if cls is None:
            raise _refusal(name)
        instance: Stateful = self.keep(record, cls.__new__(cls))
        state = self.attributes(record, path)
        layouts.upgrade(own_base(cls), state)
        self.builder.fill(instance, state)
        return instance

    def attributes(self, record: Record, path: str) -> dict[str, Any]:
        stored = record.state or {}
        # gensim 3 kept its training callbacks, users' objects that a loaded model has no use for.
        unwanted = {
            *GENSIM_BOOKKEEPING,
            "load",
            "load_fasttext_format",
            "load_word2vec_format",
            *(["callbacks"] if "trainables" in stored else []),
        }
        state = {
            name: self.value(value, f"{path}.{name}")
            for name, value in stored.items()
            if name not in unwanted
        }
        if stored.get("__scipys"):
            raise ModelFileError(f"w2v does not read its sparse matrices, {stored['__scipys']}")
        state.update(dict.fromkeys(stored.get("__ignoreds", ())))
        for name in stored.get("__numpys", ()):
            state[name] = self.side_file(f"{path}.{name}")
        return state

    def side_file(self, path: str) -> np.ndarray:
        if not all(part.isidentifier() for part in path.split(".")[1:]):
            raise damaged(f"a side file is named {path!r}")
        if self.name is None:
            raise ModelFileError(
                f"{path[1:]} is in a file beside it: load by name, not from a stream"
            )
        address, query = split_query(self.name)
        zipped = address.endswith((".gz", ".bz2"))
        name = f"{address}{path}.{'npz' if zipped else 'npy'}{query}"
        try:
            return read_side_file(name, zipped, self.mmap)
        except FileNotFoundError as error:
            reason = "gensim saved part of this model in another file, which must stay beside it"
            raise FileNotFoundError(error.errno, reason, name_of(name)) from None

    def dtype(self, record: Record) -> np.dtype:
        code, state = record.args[0], record.state
        if code in ("O4", "O8"):
            return np.dtype(object)
        if type(code) is not str or code[0] not in "biufcSU":
            raise _refusal(f"numpy's type {code!r}")
        return plain_dtype(state[1] + code)

    def array(self, record: Record) -> np.ndarray:
        shape, dtype, fortran, data = record.state[-4:]
        dtype = self.value(dtype)
        if dtype == np.dtype(object) and type(data) is list:
            return object_array(self.items(data), shape)
        return self.from_bytes(data, dtype, shape, "F" if fortran else "C")

    def from_bytes(self, data: Any, dtype: Any, shape: Any, order: Any) -> np.ndarray:
        data = data.encode("latin-1") if type(data) is str else self.value(data)
        return np.frombuffer(data, self.value(dtype)).reshape(shape, order=order).copy()

    def scalar(self, record: Record) -> Any:
        dtype, data = self.value(record.args[0]), record.args[1]
        return self.from_bytes(data, dtype, 1, "C")[0] if dtype.itemsize else dtype.type()

    def random_state(self, record: Record) -> object:
        state = self.value(record.state)
        if type(state) is tuple:  # NumPy pickled a tuple before version 1.17.
            name, key, position, has_gauss, gauss = state
            inner = {"key": key, "pos": position}
            state = dict(bit_generator=name, state=inner, has_gauss=has_gauss, gauss=gauss)
        return make_random("RandomState", state)

    def mapping(self, record: Record) -> Any:
        items = dict(self.pairs(vars(record).get("items", {})))
        if record.name == "collections:OrderedDict":
            return OrderedDict(items)
        if record.name == "collections:Counter":
            return Counter(dict(self.pairs(record.args[0])))
        factory = record.args[0].name if record.args else None
        if factory is not None and factory not in HARMLESS:
            raise _refusal(factory)
        return defaultdict(HARMLESS[factory] if factory else None, items)


#: The allow-list: each call that a pickle may hold, and how its result is made instead.
_CALLS: dict[str, Callable[[_Converter, Record], Any]] = {
    "_codecs:encode": lambda _, record: record.args[0].encode("latin-1"),
    "builtins:bytes": lambda _, record: b"",
    "builtins:frozenset": lambda self, record: frozenset(self.items(*record.args or [()])),
    "builtins:set": lambda self, record: set(self.items(*record.args or [()])),
    "collections:Counter": _Converter.mapping,
    "collections:OrderedDict": _Converter.mapping,
    "collections:defaultdict": _Converter.mapping,
    "numpy:dtype": _Converter.dtype,
    "numpy.core.multiarray:_reconstruct": _Converter.array,
    "numpy.core.multiarray:scalar": _Converter.scalar,
    "numpy.core.numeric:_frombuffer": lambda self, record: self.from_bytes(*record.args),
    "numpy.random._pickle:__randomstate_ctor": _Converter.random_state,
    "numpy.random:__RandomState_ctor": _Converter.random_state,
}


def _refusal(name: str) -> ModelFileError:
    if name.startswith("gensim."):
        return ModelFileError(
            f"it holds {name}, which w2v does not read: it opens gensim 4's Word2Vec, Doc2Vec, "
            "KeyedVectors and Phrases, Word2Vec from 0.13.4 on and FastText from 3.7 on. Export "
            "its vectors from gensim with save_word2vec_format"
        )
    cause = f"it is a pickle that would run code ({name}), so it was refused."
    return ModelFileError(Message(cause, "If you trust the file, pass {allow_pickle=True}"))


def read_side_file(name: str, zipped: bool, mmap: str | None) -> np.ndarray:
    """Return the array that gensim saved beside a pickle, as .npy or, if `zipped`, .npz."""
    if zipped and mmap:
        raise OSError(f"cannot map {name_of(name)}, which is compressed: load it with mmap=None")
    with open_binary(name) as file:
        return _read_npy(file, name_of(name), mmap)


def _read_npy(file: BinaryIO, name: str, mmap: str | None) -> np.ndarray:
    """Read a .npy file as np.load does, but check the size in its header before allocating."""
    formats = np.lib.format
    first = formats.read_magic(file) == (1, 0)
    read_header = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    if dtype.hasobject:
        raise ModelFileError(f"{name} holds pickled objects, not numbers, so it was refused")
    if not dtype.itemsize:
        raise damaged(f"the header of {name} gives its numbers no size")
    size = math.prod(shape) * dtype.itemsize
    check_left(file, size, name)
    if not mmap:
        check_fits(size, f"The array in {name}", MAP_INSTEAD)
    if fortran:
        return read_array(file, dtype, shape[::-1], mmap, name).T
    return read_array(file, dtype, shape, mmap, name)

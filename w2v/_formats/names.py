"""Classes and functions, which files hold by name and which loading must never run."""

import pkgutil
import sys
import zlib
from collections.abc import Callable, Iterable
from importlib import import_module
from types import FunctionType, MethodType
from typing import Any

from w2v._formats.errors import ModelFileError
from w2v._formats.functions import Unloaded, function_name, pickle_of, why_unloaded
from w2v._formats.state import Stateful, function_settings, restore_state
from w2v._system.messages import Message, warn

#: What files may name in w2v, with its public module. These names outlive any move of the code.
OWN_CLASSES = {
    "Doc2Vec": "w2v.models.doc2vec",
    "FastText": "w2v.models.fasttext",
    "FastTextKeyedVectors": "w2v.models.fasttext",
    "FrozenPhrases": "w2v.models.phrases",
    "KeyedVectors": "w2v.models.keyedvectors",
    "Node2Vec": "w2v.models.node2vec",
    "Phrases": "w2v.models.phrases",
    "SaveLoad": "w2v.utils",
    "VectorIndex": "w2v.models.keyedvectors",
    "Word2Vec": "w2v.models.word2vec",
}
OWN_FUNCTIONS = {
    "call_on_class_only": "w2v.utils",
    "npmi_scorer": "w2v.models.phrases",
    "original_scorer": "w2v.models.phrases",
}

#: These are harmless whoever calls them: hash functions, and the factories of a defaultdict.
HARMLESS: dict[str, Any] = {
    f"{value.__module__}:{value.__name__}": value
    for value in (hash, zlib.crc32, zlib.adler32, bool, int, float, str, list, dict, set, tuple)
}


def qualified_name(value: Callable[..., object]) -> str:
    """Return "module:name" for a class or a function."""
    module, name = value.__module__ or "", value.__qualname__
    if module.startswith("w2v."):
        module = OWN_CLASSES.get(name) or OWN_FUNCTIONS.get(name) or module
    return f"{module}:{name}"


def own(name: str) -> Any:
    """Return the class or function of w2v's that has this short name."""
    return getattr(import_module(OWN_CLASSES.get(name) or OWN_FUNCTIONS[name]), name)


def own_base(cls: type) -> str:
    """Return the short name of the nearest of w2v's classes that `cls` derives from."""
    names = (base.__name__ for base in cls.__mro__ if base.__module__.startswith("w2v."))
    return next((name for name in names if name in OWN_CLASSES), "SaveLoad")


def find_imported(name: str) -> Any:
    """Return what is defined as "module:name" in an imported module, or None, running no code."""
    module, _, path = name.partition("#")[0].partition(":")
    value: Any = sys.modules.get(module)
    for part in path.split("."):
        if not isinstance(value, type | type(sys)):
            return None
        value = vars(value).get(part)
    if isinstance(value, staticmethod):
        value = value.__func__
    # A name that the module merely imported, such as its `os.system`, does not count.
    defined_there = isinstance(value, type | FunctionType | MethodType) and name in (
        qualified_name(value),
        f"{value.__module__}:{value.__qualname__}",
        function_name(value),
    )
    return value if defined_there else None


class Builder:
    """Makes the objects of one file.

    Unless the file is trusted, a user's function stays an `Unloaded` until `finish`, so that no
    arrangement of attributes can lead an object's `_restore` to call it.
    """

    def __init__(self, asked: type, trusted: bool) -> None:
        self.asked = asked
        self.trusted = trusted
        self._objects: list[Stateful] = []
        self._unloaded: list[Unloaded] = []

    def find_class(self, name: str) -> type[Stateful] | None:
        """Return the named class if it is w2v's or an imported subclass."""
        short = name.partition(":")[2]
        if name == f"{OWN_CLASSES.get(short)}:{short}":
            return own(short)
        cls = self._find(name)
        if cls is None and short == self.asked.__qualname__ and short not in OWN_CLASSES:
            cls = self.asked  # The class has moved, as it does from a script into a module.
        return cls if isinstance(cls, type) and issubclass(cls, Stateful) else None

    def function(self, name: str) -> Any:
        """Return the named function, or its stand-in."""
        short = name.partition(":")[2]
        if name == f"{OWN_FUNCTIONS.get(short)}:{short}":
            return own(short)
        found = HARMLESS.get(name) or (self._find(name) if self.trusted else None)
        return found or self.unloaded(name)

    def unloaded(self, name: str, pickled: bytes | None = None) -> Unloaded:
        """Return a stand-in, which `finish` will replace or warn about."""
        self._unloaded.append(Unloaded(name, pickled))
        return self._unloaded[-1]

    def _find(self, name: str) -> Any:
        if not self.trusted or "#" in name:  # A script cannot be imported.
            return find_imported(name)
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError):
            return find_imported(name)  # A module's name need not be an identifier.

    def fill(self, instance: Stateful, state: object) -> None:
        """Give a new object its state and let it restore itself."""
        restore_state(instance, state)
        self._objects.append(instance)

    def finish(self) -> None:
        """Put users' functions in place. Warn of what stays unloaded, unless it is a key."""
        missing = dict.fromkeys(self._unloaded)
        for instance in self._objects if missing else ():
            keys = vars(instance).get("index_to_key")
            if isinstance(keys, list) and _holds_unloaded(keys):
                remedy = "If you trust the file, pass {allow_pickle=True}"
                raise ModelFileError(Message("its keys are objects, which are pickled.", remedy))
            for attribute, value in vars(instance).items():
                if not isinstance(value, Unloaded) or _is_method(type(instance), attribute):
                    continue
                if function := _users_function(value):
                    vars(instance)[attribute] = function
                # A setting such as `tokenize` raises an error when used, so it needs no warning.
                if function or attribute in function_settings(instance):
                    missing.pop(value, None)
        for message in dict.fromkeys(map(why_unloaded, missing)):
            warn(message)


def _holds_unloaded(keys: Iterable[object]) -> bool:
    return any(
        _holds_unloaded(key) if isinstance(key, tuple | frozenset) else isinstance(key, Unloaded)
        for key in keys
    )


def _is_method(cls: type, name: str) -> bool:
    return callable(getattr(cls, name, None))


def _users_function(placeholder: Unloaded) -> object:
    """Return the function if its module is imported, and is not the standard library's."""
    name = function_name(placeholder)
    package = name.partition(":")[0].partition(".")[0]
    if pickle_of(placeholder) is not None or package in sys.stdlib_module_names:
        return None
    return find_imported(name)

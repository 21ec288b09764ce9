"""How a user's function is saved and copied, and the placeholder for one that was not loaded."""

import pickle
import pkgutil
import sys
import zlib
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, NoReturn

from w2v._system.messages import Message


class Unloaded:
    """Stands for code that a file holds and that was not loaded. It is saved again as it came.

    Its attributes are all private, so that any use of it as the missing object is an error.
    """

    _attribute = ""  # The setting that holds it, such as "tokenize".

    def __init__(self, name: str, pickled: bytes | None = None) -> None:
        self._name = name
        self._pickled = pickled

    def __repr__(self) -> str:
        return f"<unloaded {self._name}>"

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        """Say why there is nothing to call."""
        raise RuntimeError(why_unloaded(self))

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name if name.startswith("_") else why_unloaded(self))


# Earlier pickles of a model that holds a function or a placeholder use these names for this module.
sys.modules["w2v.storage.names"] = sys.modules["w2v.storage.functions"] = sys.modules[__name__]


def why_unloaded(placeholder: Unloaded) -> str:
    """Return what was not loaded, and how to load it."""
    name, _, script = placeholder._name.partition("#")
    if placeholder._pickled:
        remedy = "If you trust the file, pass {allow_pickle=True}"
    elif "<" in name:
        remedy = "A file cannot hold it"
    elif script:
        remedy = "Define it, unchanged, before loading"
    else:
        remedy = "Import its module before loading or, if you trust the file, pass "
        remedy += "{allow_pickle=True}"
    if placeholder._attribute:
        remedy += f". To supply it now, assign it in Python to model.{placeholder._attribute}"
    return Message(f"{name} was not loaded.", remedy)


def pickle_of(placeholder: Unloaded) -> bytes | None:
    """Return the pickle that the file had for a placeholder, or None if it had only a name."""
    return placeholder._pickled


class KeptFunction:
    """A function within an object's state. Copies share it, and files hold what they can of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def stand_in(self) -> Unloaded:
        """Return a placeholder with the function's name, and its pickle if the name is no use."""
        if isinstance(self.function, Unloaded):
            return self.function
        name = function_name(self.function)
        try:
            return Unloaded(name, pickle.dumps(self.function, 4) if "<" in name else None)
        except Exception:  # The function is a lambda, or holds something such as a lock.
            return Unloaded(name)

    def __deepcopy__(self, memo: object) -> "KeptFunction":
        return self

    def __reduce__(self) -> tuple[object, ...]:
        stand_in = self.stand_in()
        name = stand_in._name
        if stand_in._pickled or stand_in is self.function:
            return KeptFunction, (self.function,)
        return (Unloaded, (name,)) if "<" in name else (_imported, (name,))


def restored(value: Any, attribute: str) -> Any:
    """Return what an attribute holds, given its state. In gensim's files, that is only a name."""
    if isinstance(value, KeptFunction):
        value = value.function
    elif isinstance(value, str):
        value = Unloaded(f"<{value}>")
    if isinstance(value, Unloaded):
        value._attribute = attribute
    return value


def function_name(function: object) -> str:
    """Return "module:name" if the module has it under that name, or else a name in <brackets>.

    Every script is the module `__main__`, so the name of a script's function ends in # and a
    checksum of its code.
    """
    if isinstance(function, Unloaded):
        return function._name
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
    # A module may also offer an object's method as its own function, as jieba does.
    if getattr(sys.modules.get(module or ""), "__dict__", {}).get(name) != function:
        return f"<function {getattr(function, '__qualname__', type(function).__name__)}>"
    if module == "__main__" and isinstance(function, FunctionType):
        return f"{module}:{name}#{zlib.crc32(_outline(function.__code__).encode()):08x}"
    return f"{module}:{name}"


def _outline(code: object) -> str:
    """Describe code without its place in a file, or the order of its sets, which varies."""
    if isinstance(code, CodeType):
        return ascii([code.co_code, code.co_names, *map(_outline, code.co_consts)])
    return ascii(sorted(map(ascii, code)) if isinstance(code, frozenset) else code)


def _imported(name: str) -> object:
    """Return the function that a pickle names, or a placeholder if it is missing or changed."""
    try:
        function = pkgutil.resolve_name(name.partition("#")[0])
    except (ImportError, AttributeError):
        return Unloaded(name)
    return function if "#" not in name or function_name(function) == name else Unloaded(name)

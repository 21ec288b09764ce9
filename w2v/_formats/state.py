"""What counts as an object's state, for every way of saving or copying it."""

from typing import Any

from w2v._formats.errors import damaged
from w2v._formats.functions import KeptFunction, restored

# gensim's pickles carry its own bookkeeping among the attributes.
GENSIM_BOOKKEEPING = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")


class Stateful:
    """An object that is nothing but its `__dict__`, so that it can be stored as data."""

    #: Caches that save, pickle and deepcopy leave out. Give each a class-level default.
    _transient: tuple[str, ...] = ()
    #: Settings that may be a user's function. Whatever it is, the object can be saved and copied.
    _functions: tuple[str, ...] = ()

    def _restore(self) -> None:
        """Fill in what a loaded state lacks. Objects held in attributes are restored first."""

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name not in self._transient}
        for name in self._functions:
            if callable(state.get(name)):
                state[name] = KeptFunction(state[name])
        return state

    def _gensim_state(self) -> dict[str, Any]:
        """Return the attributes of gensim's counterpart. Private ones are left out later."""
        return self.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(item for item in state.items() if item[0] not in GENSIM_BOOKKEEPING)
        for name in state.keys() & self._functions:
            vars(self)[name] = restored(state[name], name)
        if state.get("__numpys"):  # gensim is unpickling this, and will call `_load_specials`.
            vars(self)["_side_files"] = state["__numpys"]
        self._restore()


def restore_state(instance: Stateful, state: Any) -> None:
    """Give a new object the state in a file, which is whatever its `__getstate__` returned."""
    cls = type(instance)
    cls.__setstate__(instance, state)
    if cls.__setstate__ is not Stateful.__setstate__:  # A user's own may not call ours.
        cls._restore(instance)
    if not all(isinstance(name, str) for name in vars(instance)):
        raise damaged("an attribute's name is not a string")


def function_settings(instance: Stateful) -> tuple[str, ...]:
    """Return the names of the attributes that may be a user's function."""
    return type(instance)._functions


def gensim_state(instance: Stateful) -> dict[str, Any]:
    """Return the attributes that gensim's counterpart of an object has."""
    return {name: value for name, value in instance._gensim_state().items() if name[:1] != "_"}

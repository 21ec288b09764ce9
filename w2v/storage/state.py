"""What counts as an object's state, for every way of saving or copying it."""

from typing import Any

# gensim's pickles carry its own bookkeeping among the attributes.
GENSIM_BOOKKEEPING = ("__numpys", "__scipys", "__ignoreds", "__recursive_saveloads")


class Stateful:
    """An object that is nothing but its `__dict__`, so that it can be stored as data."""

    #: Caches that save, pickle and deepcopy leave out. Give each a class-level default.
    _transient: tuple[str, ...] = ()

    def _restore(self) -> None:
        """Fill in what a loaded state lacks. Objects held in attributes are restored first."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._transient}

    def _gensim_state(self) -> dict[str, Any]:
        """The attributes of gensim's counterpart. Private ones are left out later."""
        return self.__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(item for item in state.items() if item[0] not in GENSIM_BOOKKEEPING)
        if state.get("__numpys"):  # gensim is unpickling this, and will call `_load_specials`.
            vars(self)["_side_files"] = state["__numpys"]
        self._restore()

"""Markers for the methods and attributes of models: exclusive, overridable and removed ones."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])
_originals: list[Callable[..., Any]] = []


def exclusive(method: Method) -> Method:
    """Refuse the call while another thread is in such a method. A callback's own call may go on."""

    @wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        lock = vars(self).setdefault("_lock", threading.RLock())
        if not lock.acquire(blocking=False):
            raise RuntimeError(
                f"Another thread is training this model or building its vocabulary. Call "
                f"{method.__name__} once that has returned; for more threads, set workers."
            )
        try:
            return method(self, *args, **kwargs)
        finally:
            lock.release()

    return cast(Method, guarded)


def overridable(method: Method) -> Method:
    """Mark a method that w2v bypasses for speed unless a program has replaced it."""
    _originals.append(method)
    return method


def overridden(*bound_methods: object) -> bool:
    """Tell whether any of these methods is not one that `overridable` marked."""
    return any(getattr(method, "__func__", None) not in _originals for method in bound_methods)


class Moved:
    """An attribute of gensim 3's models, which names its replacement when it is asked for."""

    def __init__(self, replacement: str = "model.wv.{}") -> None:
        self._replacement = replacement

    def __set_name__(self, owner: type, name: str) -> None:
        self._message = f"{name} was removed in gensim 4: use {self._replacement.format(name)}"

    def __get__(self, instance: Any, owner: type) -> NoReturn:
        raise AttributeError(self._message)

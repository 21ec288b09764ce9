"""Clear errors for calls on a model that cannot work."""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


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


class Moved:
    """An attribute of gensim 3's models, which names its replacement when it is asked for."""

    def __init__(self, replacement: str = "model.wv.{}") -> None:
        self._replacement = replacement

    def __set_name__(self, owner: type, name: str) -> None:
        self._message = f"{name} was removed in gensim 4: use {self._replacement.format(name)}"

    def __get__(self, instance: Any, owner: type) -> NoReturn:
        raise AttributeError(self._message)

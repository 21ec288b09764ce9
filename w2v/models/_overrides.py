"""Telling when a program has replaced a method that w2v would otherwise go round."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])
_originals: list[Callable[..., Any]] = []


def overridable(method: Method) -> Method:
    """Mark a method as w2v's own."""
    _originals.append(method)
    return method


def overridden(*bound_methods: Any) -> bool:
    """Whether any of these is not one that `overridable` marked."""
    return any(getattr(method, "__func__", None) not in _originals for method in bound_methods)

"""Telling when a program has replaced a method that w2v would otherwise bypass."""

from collections.abc import Callable
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])
_originals: list[Callable[..., Any]] = []


def overridable(method: Method) -> Method:
    """Mark a method as w2v's own."""
    _originals.append(method)
    return method


def overridden(*bound_methods: object) -> bool:
    """Tell whether any of these methods is not one that `overridable` marked."""
    return any(getattr(method, "__func__", None) not in _originals for method in bound_methods)

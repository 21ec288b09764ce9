"""Refusing a model that cannot fit, before any of it is allocated."""

import os
from contextlib import suppress

from w2v._system import cgroups
from w2v._system.messages import Message


def memory_limit() -> float:
    """Return the bytes of memory that this machine, container or job has; infinity if unknown."""
    limits = [float("inf"), *cgroups.memory_limits()]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limit for limit in limits if limit > 0)


def check_fits(size: int, what: str, remedy: str) -> None:
    """Raise MemoryError, with a `remedy` as for `Message`, unless `size` bytes of `what` fit."""
    if size > (limit := memory_limit()):
        sizes = f"{size / 1e9:,.1f} GB, but there are only {limit / 1e9:,.1f} GB of memory"
        raise MemoryError(Message(f"{what} would take {sizes}.", remedy))

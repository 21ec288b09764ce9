"""Refusing a model that cannot fit, before any of it is allocated."""

import os
from contextlib import suppress
from pathlib import Path

from w2v._system.messages import Advice

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """The bytes of memory that this machine or container has, or infinity if that is unknown."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_bytes()))
    return min(limit for limit in limits if limit > 0)


def check_fits(size: int, what: str, remedy: str) -> None:
    """Raise MemoryError if `what`, of `size` bytes, is more than there is. See Advice's remedy."""
    if size > (limit := memory_limit()):
        sizes = f"{size / 1e9:,.1f} GB, but there are only {limit / 1e9:,.1f} GB of memory"
        raise MemoryError(Advice(f"{what} would take {sizes}.", remedy))

"""Read the limits that Linux control groups (v1 and v2) put on this process."""

import math
import re
import time
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path, PurePosixPath
from typing import TypeVar

# Tests point this at a made-up tree.
ROOT = Path("/")

_Limit = TypeVar("_Limit")


def _once_a_second(read: Callable[[], _Limit]) -> Callable[[], _Limit]:
    """Cache a limit for a second. Reading it opens dozens of files, but it may change."""
    cached = lru_cache(maxsize=1)(lambda root, second: read())
    return wraps(read)(lambda: cached(ROOT, int(time.monotonic())))


@_once_a_second
def cpu_quota() -> int | None:
    """Return the tightest CPU quota of this cgroup and its visible ancestors, rounded up."""
    quotas = []
    for folder in _folders("cpu"):
        fields = _read(folder / "cpu.max").split() or [
            _read(folder / "cpu.cfs_quota_us"),
            _read(folder / "cpu.cfs_period_us"),
        ]
        try:
            quota, period = map(int, fields)
        except ValueError:  # The quota is "max", or this cgroup has no CPU controller.
            continue
        if quota > 0 and period > 0:
            quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


@_once_a_second
def cpuset_size() -> int | None:
    """Return the number of CPUs in the effective cpuset."""
    for folder in _folders("cpuset"):
        text = _read(folder / "cpuset.cpus.effective") or _read(folder / "cpuset.effective_cpus")
        if re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
            spans = [span.split("-") for span in text.split(",")]
            size = sum(int(span[-1]) - int(span[0]) + 1 for span in spans)
            return size if size > 0 else None
    return None


@_once_a_second
def memory_limits() -> list[int]:
    """Return the limits, in bytes, of this cgroup and its visible ancestors."""
    names = ("memory.max", "memory.limit_in_bytes")
    texts = (_read(folder / name) for folder in _folders("memory") for name in names)
    return [int(text) for text in texts if text.isdecimal()]


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="surrogateescape").strip()
    except OSError:
        return ""


def _folders(controller: str) -> tuple[Path, ...]:
    """Return this process's cgroup folder for a controller, then its ancestors."""
    return _locate(ROOT, _read(ROOT / "proc/self/cgroup"), controller)


@lru_cache(maxsize=8)  # The mount table can run to thousands of lines.
def _locate(root: Path, membership: str, controller: str) -> tuple[Path, ...]:
    """Find the folders of a controller, given the text of /proc/self/cgroup."""
    groups = {}
    for line in membership.splitlines():
        fields = line.split(":", 2)
        if len(fields) == 3 and not fields[1]:
            groups["cgroup2"] = PurePosixPath(fields[2])
        elif len(fields) == 3 and controller in fields[1].split(","):
            groups["cgroup"] = PurePosixPath(fields[2])

    folders = []
    for line in _read(root / "proc/self/mountinfo").splitlines():
        mount, _, filesystem = (part.split() for part in line.partition(" - "))
        if len(mount) < 5 or len(filesystem) < 3 or filesystem[0] not in groups:
            continue
        if filesystem[0] == "cgroup" and controller not in filesystem[2].split(","):
            continue
        group, mounted = groups[filesystem[0]], _unescape(mount[3])
        # A container may be told its path on the host, yet see only its own group, as the top.
        visible = group.is_relative_to(mounted) and ".." not in group.parts
        inner = group.relative_to(mounted) if visible else PurePosixPath()
        top = root / _unescape(mount[4]).lstrip("/")
        folders += [top / path for path in (inner, *inner.parents)]
    return tuple(folders)


def _unescape(field: str) -> str:
    """Undo the octal escapes of white space in the mount table."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)

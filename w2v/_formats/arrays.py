"""Read or map an array in a binary file, without believing a size that the file cannot have."""

import io
import math
import os
import stat
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from w2v._formats.errors import cut_short

MAP_INSTEAD = "Load an uncompressed local copy with mmap='r'."
PIECE_BYTES = 1 << 20


def check_mmap_mode(mmap: str | None) -> None:
    """Refuse a mode that could change the file, or that NumPy does not have."""
    if mmap not in (None, "r", "c"):
        raise ValueError(f"mmap must be None, 'r' (read-only) or 'c' (copy-on-write): {mmap!r}")


def bytes_left(file: BinaryIO) -> int | None:
    """Return how much is unread of a plain file on disk, or None for any other stream."""
    if not isinstance(getattr(file, "raw", file), io.FileIO):
        return None
    status = os.fstat(file.fileno())
    return status.st_size - file.tell() if stat.S_ISREG(status.st_mode) else None


def check_left(file: BinaryIO, size: int, part: str) -> None:
    """Refuse a file on disk that has fewer than the `size` bytes of its next `part`."""
    if (left := bytes_left(file)) is not None and size > left:
        raise cut_short(f"its header promises {size:,} bytes for {part} and {left:,} follow")


def check_mappable(file: BinaryIO) -> None:
    """Refuse to map anything but a plain file on disk."""
    if bytes_left(file) is None:
        raise OSError("only an uncompressed local file can be mapped: load this one with mmap=None")


def read_array(
    file: BinaryIO, dtype: DTypeLike, shape: tuple[int, ...], mmap: str | None, part: str
) -> np.ndarray:
    """Return the array that comes next in the file. Messages call it `part`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if mmap and size:
        check_mappable(file)
        offset = file.tell()
        mapped = np.memmap(file, dtype, mmap, offset, shape)  # type: ignore[call-overload]
        file.seek(offset + size)
        return mapped
    try:
        array = np.empty(shape, dtype)
    except MemoryError:
        cause = f"There is no memory for the {size / 1e9:,.1f} GB of {part}."
        raise MemoryError(f"{cause} {MAP_INSTEAD}") from None
    # A decompressor would make a second copy of whatever is asked for in one call.
    rest = bytes_of(array)
    while rest:
        count = file.readinto(rest[:PIECE_BYTES])  # type: ignore[attr-defined]
        if not count:
            raise cut_short(f"it ends inside {part}")
        rest = rest[count:]
    return array


def bytes_of(array: np.ndarray) -> memoryview:
    """View the bytes of a contiguous array."""
    return array.reshape(-1).view(np.uint8).data

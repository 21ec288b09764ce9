"""Keep arrays in memory up to a budget, and the rest in a temporary file."""

import os
import tempfile
import threading
import weakref
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

_seeking = threading.Lock()


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    """Read `size` bytes at `offset`, or fewer at the end of the file. Threads may share `file`."""
    parts = []
    while size:
        if hasattr(os, "pread"):
            part = os.pread(file.fileno(), size, offset)
        else:
            with _seeking:
                file.seek(offset)
                part = file.read(size)
        if not part:
            break
        parts.append(part)
        offset, size = offset + len(part), size - len(part)
    return b"".join(parts)


def _write_at(file: BinaryIO, offset: int, data: memoryview) -> None:
    while data:
        if hasattr(os, "pwrite"):
            written = os.pwrite(file.fileno(), data, offset)
        else:
            with _seeking:
                file.seek(offset)
                written = file.write(data)
        offset, data = offset + written, data[written:]


class SpillFile:
    """A temporary file that has no name, so it goes even if the process is killed. Thread-safe."""

    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile(buffering=0, prefix="w2v-")  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)

    def append(self, data: Any) -> int:
        """Write bytes or an array, and return the offset at which to read them."""
        view = memoryview(data).cast("B")
        with self._lock:
            offset = self.size
            self.size += len(view)
        try:
            _write_at(self._file, offset, view)
        except OSError as error:
            raise OSError(
                error.errno,
                f"Cannot write the corpus to a temporary file in {tempfile.gettempdir()} "
                f"({error.strerror}, after {offset >> 20} MB). Free some space there, set TMPDIR "
                "to a larger disk, or raise memory_budget.",
            ) from error
        return offset

    def read(self, offset: int, size: int) -> bytes:
        """Read back what was appended."""
        return read_at(self._file, offset, size)


class SpilledArray:
    """An array on disk, whose slices are read on demand. A memory map would stay resident."""

    __slots__ = ("_dtype", "_file", "_length", "_offset")

    def __init__(self, array: NDArray, file: SpillFile) -> None:
        self._file, self._offset = file, file.append(array)
        self._dtype, self._length = array.dtype, len(array)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> NDArray:
        start, stop, _ = span.indices(self._length)
        width = self._dtype.itemsize
        data = self._file.read(self._offset + start * width, (stop - start) * width)
        return np.frombuffer(data, self._dtype)


class ArrayStore:
    """Decides where each array lives. Thread-safe."""

    def __init__(self, memory_budget: float) -> None:
        self._room = memory_budget
        self._lock = threading.Lock()
        self._file: SpillFile | None = None

    def keep(self, array: NDArray) -> NDArray | SpilledArray:
        """Return the array itself while the budget lasts, and after that its copy on disk."""
        with self._lock:
            if array.nbytes <= self._room or not array.nbytes:
                self._room -= array.nbytes
                return array
            file = self._file = self._file or SpillFile()
        return SpilledArray(array, file)

    def close(self) -> None:
        """Delete the temporary file, if there is one."""
        if self._file:
            self._file.close()

"""Keep arrays in memory up to a budget, and the rest in a temporary file."""

import os
import tempfile
import threading
import weakref

import numpy as np
from numpy.typing import NDArray

from w2v._system.messages import Message


class SpillFile:
    """A temporary file that has no name, so it goes even if the process is killed. Thread-safe."""

    def __init__(self) -> None:
        self.size = 0
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile(buffering=0, prefix="w2v-")  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)

    def append(self, data: bytes | NDArray) -> int:
        """Write bytes or an array, and return the offset at which to read them."""
        view = memoryview(data if isinstance(data, bytes) else data.data).cast("B")
        with self._lock:
            offset = self._file.seek(self.size)
            try:
                while view:
                    view = view[self._file.write(view) :]
            except OSError as error:
                advice = Message(
                    f"Cannot write the corpus to a temporary file in {tempfile.gettempdir()} "
                    f"({error.strerror}, after {offset >> 20} MB).",
                    "Free some space there, set TMPDIR to a larger disk, or raise {memory_budget}.",
                )
                raise OSError(error.errno, advice) from error
            self.size = self._file.tell()
        return offset

    def read(self, offset: int, size: int) -> bytes:
        """Read back what was appended."""
        if hasattr(os, "pread"):  # Neither threads nor forked processes then share a position.
            data = os.pread(self._file.fileno(), size, offset)
        else:
            with self._lock:
                self._file.seek(offset)
                data = self._file.read(size)
        missing = size - len(data)  # One read gives at most 2 GB.
        return data + self.read(offset + len(data), missing) if data and missing else data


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

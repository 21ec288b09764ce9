"""Create a matrix in a memory-mapped file."""

import os
import tempfile
from typing import IO

import numpy as np

from w2v._io.atomic import atomic_write
from w2v._io.opening import StrPath, is_url, local_path, name_of


def mapped_matrix(path: StrPath, shape: tuple[int, int], named: bool) -> np.ndarray:
    """Map a new file of zeros: at `path` if `named`, or else a temporary file in its folder."""
    if is_url(path):
        raise ValueError(f"Cannot map {name_of(path)}. Give a path on a local disk.")
    path, size = local_path(path), 4 * shape[0] * shape[1]
    try:
        if not named:
            with tempfile.TemporaryFile(dir=os.path.dirname(os.path.abspath(path))) as file:
                _reserve(file, size)
                return np.memmap(file, np.float32, "r+", shape=shape)
        # The old file is replaced, because truncating it would crash whoever has it mapped.
        with atomic_write(path) as draft:
            _reserve(draft, size)
        return np.memmap(path, np.float32, "r+", shape=shape)
    except OSError as error:
        raise OSError(
            error.errno, f"Cannot make the mapped file: {error.strerror}", path
        ) from error


def _reserve(file: IO[bytes], size: int) -> None:
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)  # A full disk would otherwise crash training.
    file.truncate(size)

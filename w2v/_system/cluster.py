"""The few collective operations that training needs, on MPI or on one process alone."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Cluster:
    """The ranks of an mpi4py communicator, or this process alone if there is none.

    Every rank must make the same calls in the same order, from the thread that began training.
    """

    def __init__(self, comm: Any = None) -> None:
        if comm is not None and not hasattr(comm, "Allreduce"):
            raise TypeError(
                f"comm must be an mpi4py communicator, such as MPI.COMM_WORLD, not {comm!r}."
            )
        self.size: int = 1 if comm is None else comm.Get_size()
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self._comm = comm

    def everyone(self, value: T) -> list[T]:
        """Return each rank's value, in rank order."""
        return [value] if self.size == 1 else self._comm.allgather(value)

    def gather(self, value: T) -> list[T] | None:
        """Return each rank's value on rank 0, and None on the others."""
        return [value] if self.size == 1 else self._comm.gather(value)

    def broadcast(self, value: T) -> T:
        """Return rank 0's value."""
        return value if self.size == 1 else self._comm.bcast(value)

    def add_up(self, array: np.ndarray) -> np.ndarray:
        """Replace a contiguous array by its sum over the ranks, and return it."""
        if self.size > 1:
            from mpi4py import MPI

            self._comm.Allreduce(MPI.IN_PLACE, array)
        return array

    def any(self, *flags: bool) -> list[bool]:
        """Return, for each flag, whether some rank has set it."""
        if self.size == 1:
            return list(flags)
        return (self.add_up(np.array(flags, np.int32)) > 0).tolist()

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """End the whole job on an error, since the other ranks would wait for this one for ever."""
        try:
            yield
        except BaseException as error:
            if self.size > 1:
                if not isinstance(error, OSError | ValueError | FloatingPointError):
                    traceback.print_exc()
                message = f"w2v: rank {self.rank} failed: {type(error).__name__}: {error}"
                print(message, file=sys.stderr, flush=True)
                self._comm.Abort(1)
            raise

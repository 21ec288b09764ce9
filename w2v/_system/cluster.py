"""The few collective operations that training needs, on MPI or on one process alone."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
R = TypeVar("R")
Scalar = TypeVar("Scalar", bound=np.generic)

# These variables count the processes that a launcher started. Those of mpirun come first, because
# mpirun may run inside a SLURM step.
_LAUNCHED = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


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
        self._comm = self._small_messages = comm
        if self.size > 1:
            from mpi4py.util import pkl5

            self._comm = pkl5.Intracomm(comm)  # This wrapper can send pickles of over 2 GiB.
        elif comm is not None:
            _check_launched_alone(comm)

    def allgather(self, value: T) -> list[T]:
        """Return each rank's value, in rank order."""
        return [value] if self.size == 1 else self._comm.allgather(value)

    def gather(self, value: T) -> list[T] | None:
        """Return each rank's value on rank 0, and None on the others."""
        return [value] if self.size == 1 else self._comm.gather(value)

    def broadcast(self, value: T | None) -> T:
        """Return rank 0's value. The others may pass None."""
        return cast(T, value if self.size == 1 else self._comm.bcast(value))

    def decide(self, value: T, judge: Callable[[list[T]], R]) -> R:
        """Call `judge` on rank 0 with all ranks' values, and return its result on every rank.

        This is quicker than `gather` and `broadcast`, but the values must be under 2 GiB.
        """
        if self.size == 1:
            return judge([value])
        values = self._small_messages.gather(value)
        return self._small_messages.bcast(judge(values) if self.rank == 0 else None)

    def allreduce(self, array: NDArray[Scalar]) -> NDArray[Scalar]:
        """Replace a contiguous array by its sum over the ranks, and return it."""
        if self.size > 1:
            from mpi4py import MPI

            self._comm.Allreduce(MPI.IN_PLACE, array)
        return array

    def any(self, *flags: bool) -> list[bool]:
        """Return, for each flag, whether some rank has set it."""
        if self.size == 1:
            return list(flags)
        return (self.allreduce(np.array(flags, np.int32)) > 0).tolist()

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


def _check_launched_alone(comm: object) -> None:
    """Refuse a world of one among several processes: each would train, and write, the model."""
    name = next((name for name in _LAUNCHED if name in os.environ), "")
    count = os.environ.get(name, "")
    if not count.isdecimal() or int(count) < 2 or "SLURM_PTY_PORT" in os.environ:
        return  # Under `srun --pty`, only the first task runs.
    from mpi4py import MPI

    if MPI.COMM_WORLD.Get_size() == 1 and comm != MPI.COMM_SELF:
        raise ValueError(
            f"The launcher started {count} processes ({name}), but MPI's world holds only this "
            f"one, so each would train alone. Use `srun --mpi=pmix` (`srun --mpi=list` shows the "
            f"choices), or the mpirun of the MPI that mpi4py uses."
        )

"""Choose how many threads to train with. docs/threads.md gives the rules and their reasons.

Nothing here imports numpy or changes the process, and detection never raises.
"""

import logging
import operator
import os
import re
from contextlib import suppress
from functools import cache
from typing import NamedTuple, SupportsIndex

from w2v._system import cgroups
from w2v._system.messages import Message

logger = logging.getLogger(__name__)

_MPI_LOCAL_SIZES = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE")
_CPUS_PER_CORE = 2  # A process bound to one core still sees its hyperthreads.


class CpuBudget(NamedTuple):
    """A number of threads, and why it is that number.

    Attributes:
        count: The number of threads, at least 1.
        reason: The limit that decided it, such as "a cgroup quota of 3 CPU(s)".
    """

    count: int  # type: ignore[assignment]  # This field hides the method tuple.count.
    reason: str


def cpu_budget() -> CpuBudget:
    """Return the number of threads that training uses by default, and the reason.

    It follows `W2V_NUM_THREADS`, `OMP_NUM_THREADS`, `OMP_THREAD_LIMIT`, CPU affinity, cgroup
    quotas, the job scheduler, and the number of MPI or torchrun ranks on this host. It raises
    nothing: a limit that cannot be read is ignored.

    Returns:
        A named tuple of `count` and `reason`. A change to a cgroup's limits shows within a second.

    Examples:
        >>> import os, unittest.mock, w2v
        >>> with unittest.mock.patch.dict(os.environ, W2V_NUM_THREADS="3"):
        ...     w2v.cpu_budget()
        CpuBudget(count=3, reason='W2V_NUM_THREADS=3')
    """
    if chosen := _variable("W2V_NUM_THREADS"):
        return chosen
    if inherited := _variable("OMP_NUM_THREADS"):
        return _tightest(inherited, _ceiling(), _variable("OMP_THREAD_LIMIT"))
    return _tightest(_affinity(), _share(), _variable("OMP_THREAD_LIMIT"))


def cpu_ceiling() -> int:
    """Return the most threads that can run at once, by affinity and quota."""
    return _ceiling().count


def resolve_workers(workers: int | None) -> int:
    """Return the worker count for one training call, and log it. None and -1 mean the budget."""
    budget = _requested(workers)
    explicit = budget or _variable("W2V_NUM_THREADS")
    budget = budget or cpu_budget()
    logger.info("using %d worker(s): %s", *budget)

    if explicit and explicit.count > (ceiling := _ceiling()).count:
        cause = f"{explicit.reason}, but only {ceiling.count} can run at once ({ceiling.reason})."
        logger.warning(Message(cause, "Leave {workers} and W2V_NUM_THREADS unset for the budget."))
    _warn_of_idle_cores(budget, explicit=explicit is not None)
    return budget.count


def _requested(workers: int | None) -> CpuBudget | None:
    if workers is None:
        return None
    rule = f"must be a positive integer, or -1 for the CPU budget, not {workers!r}"
    if not isinstance(workers, SupportsIndex):
        raise TypeError(Message(rule, setting="workers"))
    if (count := operator.index(workers)) < 1 and count != -1:
        raise ValueError(Message(rule, setting="workers"))
    return CpuBudget(count, f"workers={count}") if count > 0 else None


def _warn_of_idle_cores(budget: CpuBudget, explicit: bool) -> None:
    """Warn if an inherited variable or a launcher's binding leaves CPUs unused."""
    affinity, share = _affinity().count, _share().count
    usable = min(affinity, share)
    if budget.reason == "OMP_NUM_THREADS=1" and usable > 1:
        remedy = f"To use them all, pass {{workers={usable}}} or set W2V_NUM_THREADS={usable}."
        _warn_once(Message(f"OMP_NUM_THREADS=1 holds training to one of {usable} CPUs.", remedy))

    wanted = budget.count if explicit else share
    if affinity > _CPUS_PER_CORE or wanted < 2 * affinity:
        return
    if _local_ranks():
        remedy = "start it with `mpirun --bind-to none` or `srun --cpus-per-task=N`"
    elif os.environ.get("OMP_PROC_BIND", "false").lower() != "false":
        remedy = "unset OMP_PROC_BIND, which lets an OpenMP library pin it"
    else:
        return
    _warn_once(f"this process is bound to {affinity} CPU(s) but could use {wanted}; {remedy}")


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)


def _tightest(*limits: CpuBudget | None) -> CpuBudget:
    """Return the smallest limit, or the first of several that are equal."""
    return min((limit for limit in limits if limit), key=lambda limit: limit.count)


def _variable(name: str) -> CpuBudget | None:
    """Read a positive count from the environment. A list such as `4,2` gives its first item."""
    text = os.environ.get(name)
    match = text and re.fullmatch(r"\s*\+?([0-9]{1,9})\s*(,.*)?", text)
    count = int(match[1]) if match else 0
    return CpuBudget(count, f"{name}={count}") if count else None


def _affinity() -> CpuBudget:
    counts = []
    if hasattr(os, "sched_getaffinity"):
        with suppress(OSError):
            counts.append(len(os.sched_getaffinity(0)))
    if hasattr(os, "process_cpu_count"):
        counts.append(os.process_cpu_count())
    count = min(filter(None, counts), default=os.cpu_count() or 1)
    return CpuBudget(count, f"{count} CPU(s) available to this process")


def _quota() -> CpuBudget | None:
    count = cgroups.cpu_quota()
    return CpuBudget(count, f"a cgroup quota of {count} CPU(s)") if count else None


def _ceiling() -> CpuBudget:
    return _tightest(_affinity(), _quota())


def _host_cpus() -> CpuBudget:
    """Return the CPUs that the ranks on this host share."""
    if allocated := _variable("SLURM_CPUS_ON_NODE"):
        return allocated
    if count := cgroups.cpuset_size():
        return CpuBudget(count, f"a cpuset of {count} CPU(s)")
    try:
        # os.cpu_count() follows PYTHON_CPU_COUNT, which is the share of a single process.
        count = os.sysconf("SC_NPROCESSORS_ONLN")
    except (AttributeError, OSError, ValueError):
        count = 0
    count = count if count > 0 else os.cpu_count() or 1
    return CpuBudget(count, f"{count} CPU(s) online")


def _slots() -> CpuBudget | None:
    """Return the job's slots on this host. Grid Engine and LSF, unlike Torque, count all hosts."""
    if slots := _variable("NSLOTS"):
        hosts = getattr(_variable("NHOSTS"), "count", 1)
    elif slots := _variable("LSB_DJOB_NUMPROC"):
        # The variable lists each host and its slots, as in "a 8 b 8".
        hosts = len(set(os.environ.get("LSB_MCPU_HOSTS", "").split()[::2]))
    else:
        return _variable("PBS_NUM_PPN")
    if hosts > 1:
        return CpuBudget(max(1, slots.count // hosts), f"{slots.reason} on {hosts} hosts")
    return slots


def _share() -> CpuBudget:
    """Return this rank's share of the host. The affinity mask is not used: it may be a share."""
    share = _tightest(_host_cpus(), _slots(), _quota())
    if (ranks := _local_ranks()) and ranks.count > 1:
        share = CpuBudget(
            max(1, share.count // ranks.count),
            f"{share.reason}, shared by {ranks.count} local ranks ({ranks.reason})",
        )
    return _tightest(share, _variable("SLURM_CPUS_PER_TASK"))


def _local_ranks() -> CpuBudget | None:
    """Return the number of processes that launchers started on this host."""
    outer = next(filter(None, map(_variable, _MPI_LOCAL_SIZES)), None) or _slurm_step_tasks()
    inner = _variable("LOCAL_WORLD_SIZE")
    # Outside torchrun, scripts copy LOCAL_WORLD_SIZE from the other launchers' variables.
    if outer and inner and os.environ.get("TORCHELASTIC_RUN_ID"):
        return CpuBudget(outer.count * inner.count, f"{outer.reason}, {inner.reason}")
    return outer or inner


def _slurm_step_tasks() -> CpuBudget | None:
    """Find this node in a list such as `2(x3),1`: three nodes of two tasks, then one of one."""
    # Under `srun --pty` only task 0 lives. Any other task has just inherited the variable.
    if _variable("SLURM_PTY_PORT") and not _variable("SLURM_PROCID"):
        return None
    text = os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")
    node = getattr(_variable("SLURM_NODEID"), "count", 0)
    for item in text.split(","):
        match = re.fullmatch(r"([1-9][0-9]{0,8})(?:\(x([0-9]{1,9})\))?", item.strip())
        if not match:
            return None
        node -= int(match[2] or 1)
        if node < 0:
            return CpuBudget(int(match[1]), f"SLURM_STEP_TASKS_PER_NODE={text}")
    return None

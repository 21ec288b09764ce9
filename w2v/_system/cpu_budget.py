"""Choose how many threads to train with. docs/threads.md gives the rules and their reasons.

Nothing here imports numpy or changes the process, and detection never raises.
"""

import logging
import operator
import os
import re
from contextlib import suppress
from typing import NamedTuple

from w2v._system import cgroups

logger = logging.getLogger(__name__)

_MPI_LOCAL_SIZES = ("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE")
_CPUS_PER_CORE = 2  # A process bound to one core still sees its hyperthreads.
_said: set[str] = set()


class CpuBudget(NamedTuple):
    """A number of threads, and why it is that number."""

    count: int  # type: ignore[assignment]  # Hides tuple.count.
    reason: str


def cpu_budget() -> CpuBudget:
    """Return the number of threads that training uses by default, and the reason.

    It follows `W2V_NUM_THREADS`, `OMP_NUM_THREADS`, `OMP_THREAD_LIMIT`, CPU affinity, cgroup
    quotas, SLURM, and the number of MPI or torchrun ranks on this host.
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
        logger.warning(
            "%s, but only %d can run at once (%s); leave it unset to use the CPU budget",
            explicit.reason,
            *ceiling,
        )
    _warn_of_idle_cores(budget, explicit=explicit is not None)
    return budget.count


def _requested(workers: int | None) -> CpuBudget | None:
    if workers is None:
        return None
    rule = f"workers must be a positive integer, or None or -1 for the CPU budget, not {workers!r}"
    try:
        count = operator.index(workers)
    except TypeError:
        raise TypeError(rule) from None
    if count == -1:
        return None
    if count < 1:
        raise ValueError(rule)
    return CpuBudget(count, f"workers={count}")


def _warn_of_idle_cores(budget: CpuBudget, explicit: bool) -> None:
    affinity, share = _affinity().count, _share().count
    usable = min(affinity, share)
    if budget.reason == "OMP_NUM_THREADS=1" and usable > 1:
        _warn_once(
            "inherited",
            f"OMP_NUM_THREADS=1 holds training to one of {usable} CPUs; to use them all, "
            f"pass workers={usable} or set W2V_NUM_THREADS={usable}",
        )

    wanted = budget.count if explicit else share
    if affinity > _CPUS_PER_CORE or wanted < 2 * affinity:
        return
    if _local_ranks():
        remedy = "start it with `mpirun --bind-to none` or `srun --cpus-per-task=N`"
    elif os.environ.get("OMP_PROC_BIND", "false").lower() != "false":
        remedy = "unset OMP_PROC_BIND, which lets an OpenMP library pin it"
    else:
        return
    _warn_once(
        "bound",
        f"this process is bound to {affinity} CPU(s) but could use {wanted} workers; {remedy}",
    )


def _warn_once(topic: str, message: str) -> None:
    if topic not in _said:
        _said.add(topic)
        logger.warning("%s", message)


def _tightest(*limits: CpuBudget | None) -> CpuBudget:
    """Return the smallest limit; of equals, the first."""
    return min((limit for limit in limits if limit), key=lambda limit: limit.count)


def _variable(name: str) -> CpuBudget | None:
    """Read a positive count from the environment; of a list such as `4,2`, the first item."""
    match = re.fullmatch(r"\s*\+?([0-9]{1,9})\s*(,.*)?", os.environ.get(name, ""))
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


def _pool() -> CpuBudget:
    """Return the CPUs that the ranks on this host share."""
    if allocated := _variable("SLURM_CPUS_ON_NODE"):
        return allocated
    if count := cgroups.cpuset_size():
        return CpuBudget(count, f"a cpuset of {count} CPU(s)")
    try:
        # Not os.cpu_count(), which PYTHON_CPU_COUNT turns into one process's share.
        count = os.sysconf("SC_NPROCESSORS_ONLN")
    except (AttributeError, OSError, ValueError):
        count = 0
    count = count if count > 0 else os.cpu_count() or 1
    return CpuBudget(count, f"{count} CPU(s) online")


def _share() -> CpuBudget:
    """Return this rank's part of the pool; never of the affinity mask, which may be a part."""
    share = _tightest(_pool(), _quota())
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

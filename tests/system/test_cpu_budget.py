import logging
import os
import subprocess
import sys

import pytest

import w2v
from w2v._system import cgroups
from w2v._system import cpu_budget as module
from w2v._system.cpu_budget import cpu_ceiling, resolve_workers
from w2v._system.memory import check_fits

V1_MOUNTS = (
    "30 25 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
    "31 25 0:27 {root} /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
    "32 25 0:28 {root} /sys/fs/cgroup/cpuset rw shared:10 - cgroup cgroup rw,cpuset\n"
    "33 25 0:29 {root} /sys/fs/cgroup/memory rw shared:11 - cgroup cgroup rw,memory\n"
)
V2_MOUNTS = "30 25 0:26 {root} /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"


class Host:
    """A made-up machine of 64 CPUs."""

    def __init__(self, root, monkeypatch, version):
        self.root, self.monkeypatch, self.version = root, monkeypatch, version
        monkeypatch.setattr(cgroups, "ROOT", root)
        module._warn_once.cache_clear()
        monkeypatch.setattr(os, "environ", {})
        monkeypatch.setattr(os, "sysconf", lambda name: 64, raising=False)
        monkeypatch.delattr(os, "process_cpu_count", raising=False)
        self.bind(64)
        self.join("/pod/job")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def bind(self, cpus):
        self.monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(cpus), raising=False)

    def join(self, group, root="/"):
        v1 = (
            f"5:memory:{group}\n4:cpuset:{group}\n3:cpu,cpuacct:{group}\n"
            if self.version == 1
            else ""
        )
        self.write("proc/self/cgroup", f"{v1}0::{group}\n")
        mounts = V1_MOUNTS if self.version == 1 else V2_MOUNTS
        self.write("proc/self/mountinfo", mounts.format(root=root))

    def quota(self, cpus, group="pod/job"):
        quota = int(cpus * 50000) if cpus else {1: -1, 2: "max"}[self.version]
        if self.version == 1:
            self.write(f"sys/fs/cgroup/cpu,cpuacct/{group}/cpu.cfs_quota_us", f"{quota}\n")
            self.write(f"sys/fs/cgroup/cpu,cpuacct/{group}/cpu.cfs_period_us", "50000\n")
        else:
            self.write(f"sys/fs/cgroup/{group}/cpu.max", f"{quota} 50000\n")

    def cpuset(self, cpus):
        name = {1: "cpuset/pod/job/cpuset.effective_cpus", 2: "pod/job/cpuset.cpus.effective"}
        self.write(f"sys/fs/cgroup/{name[self.version]}", f"{cpus}\n")

    def export(self, assignments):
        os.environ.update(item.split("=") for item in assignments.split())


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def host(request, tmp_path):
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield Host(tmp_path, monkeypatch, request.param)


STEP = "SLURM_STEP_TASKS_PER_NODE"
OMPI = "OMPI_COMM_WORLD_LOCAL_SIZE"
SITUATIONS = {
    "plain": (64, None, "", 64, "available"),
    "taskset": (4, None, "", 4, "available"),
    "docker": (64, 2.5, "", 3, "quota"),
    "quota and ranks": (64, 8, "MPI_LOCALNRANKS=4", 2, "4 local ranks"),
    "sbatch": (8, None, "SLURM_CPUS_ON_NODE=8 SLURM_NTASKS=8 SLURM_TASKS_PER_NODE=8", 8, "8"),
    "srun bound": (8, None, f"SLURM_CPUS_ON_NODE=64 {STEP}=8 SLURM_CPUS_PER_TASK=8", 8, "8"),
    "srun unbound": (64, None, f"SLURM_CPUS_ON_NODE=64 {STEP}=8", 8, STEP),
    "overcommit": (32, None, f"SLURM_CPUS_ON_NODE=32 {STEP}=3 SLURM_CPUS_PER_TASK=32", 10, STEP),
    "mpirun core": (1, None, f"{OMPI}=2", 1, "available"),
    "mpirun socket": (32, None, f"{OMPI}=8", 8, OMPI),
    "OMP list": (64, None, f"OMP_NUM_THREADS=4,2 {OMPI}=8", 4, "OMP_NUM_THREADS"),
    "torchrun": (64, None, "OMP_NUM_THREADS=1 TORCHELASTIC_RUN_ID=a LOCAL_WORLD_SIZE=8", 1, "OMP"),
    "Ray": (64, None, "OMP_NUM_THREADS=4", 4, "OMP_NUM_THREADS"),
    "own variable": (4, None, "W2V_NUM_THREADS=9 OMP_NUM_THREADS=2 OMP_THREAD_LIMIT=1", 9, "W2V"),
    "OMP clamped": (64, 2, "OMP_NUM_THREADS=16", 2, "quota"),
    "limit": (64, None, "OMP_THREAD_LIMIT=5", 5, "OMP_THREAD_LIMIT"),
    "limit on OMP": (64, None, "OMP_NUM_THREADS=9 OMP_THREAD_LIMIT=5", 5, "OMP_THREAD_LIMIT"),
    "per task": (64, None, "SLURM_CPUS_PER_TASK=6", 6, "SLURM_CPUS_PER_TASK"),
    "third node": (64, None, f"{STEP}=2(x3),1 SLURM_NODEID=2", 32, STEP),
    "fourth node": (64, None, f"{STEP}=2(x3),1 SLURM_NODEID=3", 64, "available"),
    "nested": (64, None, f"{STEP}=2 TORCHELASTIC_RUN_ID=a LOCAL_WORLD_SIZE=4", 8, "8 local"),
    "copied size": (64, None, f"{OMPI}=4 LOCAL_WORLD_SIZE=4", 16, OMPI),
    "fallback size": (64, None, "LOCAL_WORLD_SIZE=4", 16, "LOCAL_WORLD_SIZE"),
    "more ranks than CPUs": (64, 2, "PALS_LOCAL_SIZE=4", 1, "PALS"),
    "Grid Engine": (64, None, "NSLOTS=4", 4, "NSLOTS"),
    "Grid Engine ranks": (64, None, f"NSLOTS=32 NHOSTS=4 {OMPI}=2", 4, "NSLOTS=32 on 4 hosts"),
    "LSF": (64, None, "LSB_DJOB_NUMPROC=6", 6, "LSB_DJOB_NUMPROC"),
    "Torque": (64, None, "PBS_NUM_PPN=8 MPI_LOCALNRANKS=2", 4, "PBS_NUM_PPN"),
    "more slots than CPUs": (8, None, "NSLOTS=100", 8, "available"),
    "srun --pty": (8, None, f"SLURM_CPUS_ON_NODE=8 {STEP}=8 SLURM_PTY_PORT=4000", 8, "8"),
    "srun within --pty": (64, None, f"{STEP}=8 SLURM_PTY_PORT=4000 SLURM_PROCID=3", 8, STEP),
    "junk": (64, None, f"W2V_NUM_THREADS=x OMP_NUM_THREADS=0 {OMPI}=-2 {STEP}=(x", 64, "available"),
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_budget(host, situation):
    affinity, quota, environment, count, reason = SITUATIONS[situation]
    host.bind(affinity)
    host.quota(quota)
    host.export(environment)
    before = dict(os.environ)
    assert w2v.cpu_budget().count == count
    assert reason in w2v.cpu_budget().reason
    assert resolve_workers(None) == resolve_workers(-1) == count
    assert os.environ == before


def test_a_quota_is_read_once_a_second(host):
    host.monkeypatch.setattr(cgroups.time, "monotonic", lambda: 7.0)
    host.quota(4)
    assert w2v.cpu_budget().count == 4
    host.quota(2)
    assert w2v.cpu_budget().count == 4
    host.monkeypatch.setattr(cgroups.time, "monotonic", lambda: 8.0)
    assert w2v.cpu_budget().count == 2


def test_an_ancestors_quota_counts(host):
    host.quota(16)
    host.quota(4, "pod")
    host.quota(1, "another-pod")
    assert cpu_ceiling() == 4


@pytest.mark.parametrize(
    ("group", "root"), [("/docker/a", "/docker/a"), ("/", "/"), ("/../b", "/"), ("/b", "/c")]
)
def test_a_container_sees_its_group_as_the_top(host, group, root):
    host.join(group, root)
    host.quota(2, ".")
    assert cpu_ceiling() == 2


def test_lsf_slots_are_shared_among_hosts(host):
    os.environ.update(LSB_DJOB_NUMPROC="16", LSB_MCPU_HOSTS="a 8 b 8 ")
    assert w2v.cpu_budget().count == 8


@pytest.mark.parametrize("limited", ["pod/job", "pod", "."])
def test_the_memory_limit_of_the_job_or_an_ancestor_counts(host, limited):
    host.monkeypatch.setattr(os, "sysconf", lambda name: 1 << 20)
    name = {1: "memory/{}/memory.limit_in_bytes", 2: "{}/memory.max"}[host.version]
    unlimited = {1: 9223372036854771712, 2: "max"}[host.version]
    for group, limit in {"pod/job": unlimited, "other": 1, limited: 2 * 10**9}.items():
        host.write("sys/fs/cgroup/" + name.format(group), f"{limit}\n")
    check_fits(2 * 10**9, "The model", "")
    with pytest.raises(MemoryError, match=r"only 2\.0 GB of memory\. Lower vector_size"):
        check_fits(3 * 10**9, "The model", "Lower {vector_size}.")


def test_ranks_share_the_cpuset(host):
    host.cpuset("0-7,16,32-34")
    host.export(f"{OMPI}=3")
    assert w2v.cpu_budget().count == 4


@pytest.mark.parametrize("name", ["cgroup", "mountinfo"])
def test_unreadable_system_files_are_ignored(host, name):
    (host.root / "proc/self" / name).write_bytes(b"\xff - \n:\n")
    assert w2v.cpu_budget().count == 64


def test_systems_without_affinity_or_sysconf(host):
    host.monkeypatch.delattr(os, "sched_getaffinity")
    host.monkeypatch.delattr(os, "sysconf")
    host.monkeypatch.setattr(os, "cpu_count", lambda: 6)
    assert w2v.cpu_budget().count == 6
    host.monkeypatch.setattr(os, "process_cpu_count", lambda: 3, raising=False)
    assert w2v.cpu_budget().count == 3


def test_an_explicit_count_is_kept_and_warns_above_the_ceiling(host, caplog):
    host.quota(2)
    with caplog.at_level(logging.INFO):
        assert resolve_workers(2) == 2
    assert caplog.messages == ["using 2 worker(s): workers=2"]
    assert resolve_workers(16) == 16
    assert "workers=16, but only 2 can run" in caplog.text


@pytest.mark.parametrize(
    ("workers", "error"), [(0, ValueError), (-2, ValueError), ("4", TypeError)]
)
def test_bad_counts(workers, error):
    with pytest.raises(error, match="positive integer"):
        resolve_workers(workers)


@pytest.mark.parametrize(
    ("affinity", "environment", "workers", "remedy"),
    [
        (64, "OMP_NUM_THREADS=1", None, "W2V_NUM_THREADS=64"),
        (1, f"{OMPI}=2", None, "--bind-to none"),
        (1, f"{OMPI}=64", 8, "--bind-to none"),
        (2, "OMP_PROC_BIND=true", None, "unset OMP_PROC_BIND"),
    ],
)
def test_idle_cores_are_reported_once(host, caplog, affinity, environment, workers, remedy):
    host.bind(affinity)
    host.export(environment)
    resolve_workers(workers)
    resolve_workers(workers)
    assert caplog.text.count(remedy) == 1


@pytest.mark.parametrize(
    ("affinity", "environment", "workers"),
    [
        (1, "", None),
        (1, f"{OMPI}=64", None),
        (64, f"OMP_NUM_THREADS=1 {OMPI}=64", None),
        (64, "OMP_NUM_THREADS=1", 1),
    ],
)
def test_deliberate_limits_are_not_reported(host, caplog, affinity, environment, workers):
    host.bind(affinity)
    host.export(environment)
    resolve_workers(workers)
    assert not caplog.records


def test_the_budget_needs_no_numpy():
    code = "import sys, w2v; assert w2v.cpu_budget().count > 0; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

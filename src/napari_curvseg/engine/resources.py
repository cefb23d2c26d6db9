"""The memory and the cores that this process may use, which in a job or container are not the machine's."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")
_CORE_VARIABLES = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NP", "LSB_DJOB_NUMPROC")
_MEMORY_FILES = (  # the limit, the use, and the part of the use that is only cached files
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.high", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def cores() -> int:
    """The fewest cores that the affinity, a control group or a job scheduler allows."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    counts += map(_variable, _CORE_VARIABLES)
    for group in _groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
                counts.append(math.ceil(quota / period))
    return min(count for count in counts if count > 0)


def free_memory() -> int:
    """The bytes that are left under the machine's size, `ulimit`, a control group and a Slurm job's share."""
    used = psutil.Process().memory_info()
    rooms = [psutil.virtual_memory().available]
    per_core = _variable("SLURM_MEM_PER_CPU") * (_variable("SLURM_CPUS_ON_NODE") or 1)
    if megabytes := _variable("SLURM_MEM_PER_NODE") or per_core:
        rooms.append(megabytes * 2**20 - used.rss)
    if sys.platform == "linux":
        import resource

        uses = {resource.RLIMIT_AS: used.vms, resource.RLIMIT_DATA: used.data, resource.RLIMIT_RSS: used.rss}
        limits = {kind: resource.getrlimit(kind)[0] for kind in uses}
        rooms += [limit - uses[kind] for kind, limit in limits.items() if limit != resource.RLIM_INFINITY]
    for group in _groups("memory"):
        for limit, use, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # no such file, or "max"
                room = int((group / limit).read_text()) - int((group / use).read_text())
                statistics = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
                rooms.append(room + int(statistics.get(cached, 0)))
    return max(int(min(rooms)), 0)


def _variable(name: str) -> int:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else 0


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control groups, version 1 or 2, and of all those above them."""
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (CGROUPS / controllers / folder for folder in (group, *group.parents))

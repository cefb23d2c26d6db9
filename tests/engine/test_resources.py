import os
import subprocess
import sys

import numba
import pytest

import napari_curvseg.engine.parallel  # noqa: F401, it listens to every compilation
from napari_curvseg.engine import resources


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of 64 cores with no limits, and a function that gives it control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "membership")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def test_limits_of_a_group_above_ours_hold(machine):
    assert resources.cores() == 64
    machine({"membership": "0::/job/step\n", "job/step/cpu.max": "max 100000", "job/step/memory.max": "max"})
    machine({"job/cpu.max": "250000 100000", "job/memory.max": "9000", "job/memory.current": "5000"})
    machine({"job/memory.stat": "anon 4000\ninactive_file 1000\n"})
    assert (resources.cores(), resources.free_memory()) == (3, 5000)


def test_version_1_groups_as_a_container_sees_them(machine):
    machine({"membership": "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n"})
    machine({"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100"})
    assert resources.cores() == 64
    machine({"cpu,cpuacct/cpu.cfs_quota_us": "200", "memory/memory.stat": "total_inactive_file 1"})
    machine({"memory/memory.limit_in_bytes": "900", "memory/memory.usage_in_bytes": "500"})
    assert (resources.cores(), resources.free_memory()) == (2, 401)


def test_a_scheduler_s_share_holds(machine):
    os.environ.update(SLURM_CPUS_PER_TASK="4", SLURM_MEM_PER_NODE="1", NSLOTS="")
    assert (resources.cores(), resources.free_memory()) == (4, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
def test_ulimit_and_affinity_hold():
    script = """if True:
        import os, resource, psutil
        from napari_curvseg.engine.resources import cores, free_memory
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8,) * 2)
        assert cores() == 1 and 9e7 < free_memory() <= 1e8"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_kernels_run_where_no_folder_can_be_written(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from napari_curvseg.engine.compiling import kernel\nassert kernel(lambda n: n + 1)(1) == 2"
    )
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    subprocess.run([sys.executable, tmp_path / "loop.py"], env=os.environ | folders, check=True)


def test_other_packages_kernels_still_compile():
    assert numba.njit(eval("lambda n: n + 1", {}))(1) == 2

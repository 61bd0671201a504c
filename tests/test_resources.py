import os
import subprocess
import sys

import pytest

import basketry as bk
from basketry import containers
from basketry.resources import MIB, Budget, parse_size, thread_count


@pytest.mark.parametrize(("text", "size"), [("1GiB", 2**30), ("512 mib", 2**29), ("1.5GB", 1_500_000_000), (77, 77)])
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Writes the files of control groups."""

    def write(own_groups, files):
        for name, text in {"own": own_groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(containers, "MOUNT", tmp_path)
    monkeypatch.setattr(containers, "OWN_GROUPS", tmp_path / "own")
    for name in ("_limited_groups", "cpu_quotas"):
        monkeypatch.setattr(containers, name, getattr(containers, name).__wrapped__)
    return write


CACHED = f"anon {400 * MIB}\ninactive_file {30 * MIB}\nactive_file {20 * MIB}"


@pytest.mark.parametrize(
    "files",
    [
        {"pod/memory.max": 500 * MIB, "pod/memory.high": "max"},
        {"pod/memory.max": "max", "pod/memory.high": 500 * MIB},
        {"pod/memory.max": 900 * MIB, "pod/memory.high": 500 * MIB},
        {
            "memory/old/memory.limit_in_bytes": 500 * MIB,
            "memory/old/memory.usage_in_bytes": 450 * MIB,
            "memory/old/memory.stat": f"total_inactive_file {50 * MIB}",
        },
    ],
)
def test_the_default_limit_follows_a_container(container, files):
    container("1:memory:/old\n0::/pod/box", {"pod/memory.current": 450 * MIB, "pod/memory.stat": CACHED, **files})
    assert Budget().limit == Budget("1TB").limit == 80 * MIB
    with pytest.raises(bk.LimitError, match="80 MiB that this machine has free"):
        Budget().require(100 * MIB, "for this")


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"pod/box/cpu.max": "max 100000"}, 96),
        ({"pod/box/cpu.max": "max 100000", "pod/cpu.max": "250000 100000"}, 3),
        ({"pod/box/cpu.max": "20000 100000", "cpu.max": "400000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": 200000, "cpu/cpu.cfs_period_us": 100000}, 2),
        ({"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 96),
    ],
)
def test_the_default_threads_follow_a_quota(container, monkeypatch, files, threads):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 96)
    container("3:cpu,cpuacct:/docker/abc\n0::/pod/box", files)
    assert (thread_count(None), thread_count(7)) == (threads, 7)


def printed_by(program, **environment):
    command = [sys.executable, "-c", f"from basketry.resources import *\n{program}"]
    return int(subprocess.check_output(command, env=os.environ | environment))


def test_pythons_own_count_of_cores_is_honoured():
    assert printed_by("print(thread_count(None))", PYTHON_CPU_COUNT="1") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_limit_on_the_process_is_honoured(limit):
    program = f"import resource; resource.setrlimit(resource.{limit}, (300 * MIB,) * 2); print(Budget().limit)"
    assert 100 * MIB < printed_by(program) < 240 * MIB

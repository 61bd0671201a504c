"""What Linux lets this process use: the limits of its control groups, and its own."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

OWN_GROUPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


class _MemoryLimit(NamedTuple):
    """The files of a limit and of the use, and the lines of `memory.stat` that count what the system can drop."""

    limit: str
    usage: str
    cached: tuple[str, ...]

    def room(self, group: Path) -> int:
        stat = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        cached = sum(int(stat.get(name, 0)) for name in self.cached)
        return int((group / self.limit).read_text()) - int((group / self.usage).read_text()) + cached


_MEMORY_LIMITS = (
    _MemoryLimit("memory.max", "memory.current", ("inactive_file", "active_file")),
    # Past this one a process is not killed, but all but stopped.
    _MemoryLimit("memory.high", "memory.current", ("inactive_file", "active_file")),
    _MemoryLimit("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_inactive_file", "total_active_file")),
)
_CPU_QUOTAS = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those above it. Version 2 names no controller, and has one tree for all."""
    with suppress(OSError):
        for line in OWN_GROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(group.lstrip("/"))
                yield from (MOUNT / (controllers and controller) / level for level in (own, *own.parents))


@cache
def _limited_groups() -> list[tuple[_MemoryLimit, Path]]:
    found, total = [], psutil.virtual_memory().total
    for group in _groups("memory"):
        for kind in _MEMORY_LIMITS:
            with suppress(OSError, ValueError):
                if int((group / kind.limit).read_text()) < total:
                    found.append((kind, group))
    return found


def memory_rooms() -> Iterator[int]:
    """The bytes that are left under each limit."""
    for kind, group in _limited_groups():
        with suppress(OSError, ValueError):
            yield kind.room(group)
    if sys.platform == "linux":
        import resource

        for limited, used in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(limited)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), used)


@cache
def cpu_quotas() -> list[int]:
    """Each quota in whole cores. Threads beyond it would only take turns."""
    quotas = []
    for group in _groups("cpu"):
        for names in _CPU_QUOTAS:
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((group / name).read_text() for name in names).split())
                quotas += [math.ceil(quota / period)] * (quota > 0)
    return quotas

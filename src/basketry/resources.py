"""The memory and the cores that a call may use."""

import ctypes
import os
import platform
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

import psutil

from basketry import containers
from basketry.errors import InputError, LimitError
from basketry.options import whole_number

MIB = 2**20
_SHARE_OF_FREE_MEMORY = 0.8
_SIZE = re.compile(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def parse_size(size: int | str) -> int:
    """Bytes from a number, or from text such as `"512MiB"` or `"2GB"`."""
    if not isinstance(size, str):
        return whole_number(size, "memory_limit")
    if not (match := _SIZE.fullmatch(size)):
        raise InputError(f"memory_limit must be a size such as '512MiB' or '2GB', not {size!r}.")
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower()))


def show_size(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB"):
        if size < 1024 or unit == "TiB":
            break
        size /= 1024
    return f"{size:,.4g} {unit}"


def free_memory() -> int:
    """What this process could still take, within its machine, its containers and its own limits."""
    return min([psutil.virtual_memory().available, *containers.memory_rooms()])


class Budget:
    """A bound on resident memory: on what a call adds, or on the whole process. Ask it before a large allocation."""

    def __init__(self, limit: int | str | None = None, *, whole_process: bool = False) -> None:
        self._process = psutil.Process()
        resident = self._process.memory_info().rss
        self._baseline = 0 if whole_process else resident
        usable = resident - self._baseline + int(free_memory() * _SHARE_OF_FREE_MEMORY)
        self.limit = usable if limit is None else min(parse_size(limit), usable)
        self._set_by_user = self.limit < usable

    @classmethod
    def of(cls, memory_limit: int | str | Budget | None) -> Budget:
        return memory_limit if isinstance(memory_limit, Budget) else cls(memory_limit)

    def available(self) -> int:
        return self.limit - (self._process.memory_info().rss - self._baseline)

    def require(self, size: int, purpose: str, advice: str = "") -> None:
        """Raise unless `size` more bytes fit. `purpose` completes "Not enough memory ..."."""
        if size > self.available():
            bound = "memory_limit allows" if self._set_by_user else "this machine has free"
            remedy = " A higher memory_limit gives it more." if self._set_by_user else ""
            raise LimitError(
                f"Not enough memory {purpose}: it needs more than the {show_size(self.limit)} that {bound}."
                f"{remedy} {advice}".strip()
            )


def release_freed_memory() -> None:
    """Have the C library give back what was freed. GNU's keeps it for each thread, where it counts as resident."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def thread_count(threads: int | None) -> int:
    """The number asked for, or one for each core that this process may use and its container pays for."""
    if threads is not None:
        return whole_number(threads, "threads")
    return min([os.process_cpu_count() or 1, *containers.cpu_quotas()])


def parallel_map[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job], threads: int) -> Iterator[Result]:
    """`map` on several threads, in order, and never more than a few jobs ahead. Keep each job under a second.

    The threads last for this call only, which keeps forks and concurrent callers safe.
    """
    jobs = iter(jobs)
    first = list(islice(jobs, 2 if threads > 1 else 0))
    alone, jobs = len(first) < 2, chain(first, jobs)
    del first
    if alone:
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(threads, f"basketry-{threading.get_ident()}")
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)

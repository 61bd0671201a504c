"""Surviving a fork. The child has none of the other threads, so it would wait for ever for what they held or ran.

A fork therefore waits for the changes under way. What still cannot work in the child gives an error there.
"""

import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NoReturn
from weakref import WeakSet

from basketry.errors import BasketryError

_PATIENCE_SECONDS = 5
_REMEDY = "Start processes with multiprocessing's 'forkserver' or 'spawn' method."
_POLARS_THREAD = re.compile(r"polars-\d|async-executor|tokio")


def forked_while_busy() -> BasketryError:
    return BasketryError(f"This process was forked while another thread was using these baskets. {_REMEDY}")


class _TornLock:
    """In place of a lock whose holder did not come along."""

    def __enter__(self) -> NoReturn:
        raise forked_while_busy()

    def __exit__(self, *_: object) -> None:
        pass

    def acquire(self, timeout: float) -> bool:
        return False


class Locked:
    """An object that changes only under its `lock`. Those of lower `LOCK_ORDER` are locked first."""

    LOCK_ORDER = 1

    def __init__(self) -> None:
        self.lock: Any = threading.RLock()
        with _registry_lock:
            _registry.add(self)

    def abandon(self) -> None:
        """In the child, for an object that another thread was using."""
        self.lock = _TornLock()


INNERMOST_LOCKS: list[Any] = []
"""Locks whose holders wait for no other, so that a fork can wait for them however long."""
_registry = WeakSet[Locked]()
_registry_lock = threading.RLock()
_held: list[Any] = []
_busy: list[Locked] = []
_polars_had_threads = _polars_lost_threads = False


def require_polars() -> None:
    """Before any work for Polars."""
    if _polars_lost_threads:
        raise BasketryError(
            "Polars cannot run in a process that was forked after Polars had been used, and basketry needs it for "
            f"frames, Parquet, Excel, sorting, recommending and saved rules. {_REMEDY}"
        )


def _thread_names() -> Iterator[str]:
    for thread in os.listdir("/proc/self/task"):
        with suppress(OSError), open(f"/proc/self/task/{thread}/comm") as name:
            yield name.read()


def _polars_has_threads() -> bool:
    """Its pools start with its first work, not with its import. Only Linux lets us see them."""
    if "polars" not in sys.modules:
        return False
    with suppress(OSError):
        return any(map(_POLARS_THREAD.match, _thread_names()))
    return True


def _before() -> None:
    global _polars_had_threads
    _registry_lock.acquire()
    _held.append(_registry_lock)
    _busy[:] = sorted(_registry, key=lambda one: one.LOCK_ORDER)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for one in _busy.copy():
        if one.lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            _held.append(one.lock)
            _busy.remove(one)
    for lock in INNERMOST_LOCKS:
        lock.acquire()
        _held.append(lock)
    _polars_had_threads = _polars_has_threads()


def _after() -> None:
    _busy.clear()
    while _held:
        _held.pop().release()


def _after_in_child() -> None:
    global _polars_lost_threads
    _polars_lost_threads |= _polars_had_threads
    for one in _busy:
        one.abandon()
    _after()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after_in_child)

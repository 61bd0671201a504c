"""Noticing that a file was cut or rewritten while it was read. A log that only grows by whole lines is still sound."""

import os
import stat
from contextlib import suppress
from typing import BinaryIO

from basketry.errors import InputError

_COMPARED_BYTES = 1 << 12


class Original:
    """A regular file as it was when it was opened."""

    def __init__(self, name: str, stream: BinaryIO, status: os.stat_result) -> None:
        self._name, self._stream, self._modified = name, stream, status.st_mtime_ns
        self.size = status.st_size
        self._ends = self._read_ends()

    @classmethod
    def of(cls, name: str, stream: BinaryIO) -> Original | None:
        """None for a pipe, a device or bytes in memory."""
        with suppress(OSError, ValueError):
            if stat.S_ISREG((status := os.fstat(stream.fileno())).st_mode):
                return cls(name, stream, status)
        return None

    def _read_ends(self) -> list[bytes]:
        descriptor, size, ends = self._stream.fileno(), min(self.size, _COMPARED_BYTES), []
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        for start in (0, self.size - size):
            os.lseek(descriptor, start, os.SEEK_SET)
            ends.append(os.read(descriptor, size))
        os.lseek(descriptor, position, os.SEEK_SET)
        return ends

    def check(self, *, may_grow: bool) -> None:
        status = os.fstat(self._stream.fileno())
        if (status.st_size, status.st_mtime_ns) == (self.size, self._modified):
            return
        if not (may_grow and status.st_size > self.size and self._read_ends() == self._ends):
            how = "cut short" if status.st_size < self.size else "written to"
            raise InputError(f"{self._name} was {how} while it was being read. Wait until it is whole, or read a copy.")

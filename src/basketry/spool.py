"""Sequences that move to disk when they outgrow their share of memory."""

import pickle
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Self

from basketry.errors import LimitError


@contextmanager
def _explaining_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LimitError(
            f"Cannot keep temporary data on disk: {error.strerror or error}. "
            "Set TMPDIR to a folder with more room, or raise memory_limit."
        ) from None


def free_disk() -> int:
    with _explaining_disk_errors():
        return shutil.disk_usage(tempfile.gettempdir()).free


class Scratch:
    """One file in a private temporary folder, made on first use. It has no name, so even a kill frees its space."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.nbytes = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock, _explaining_disk_errors():
            self._cleanup.close()

    def put(self, part: Any) -> int:
        """Write a part, and return where it is."""
        with self._lock, _explaining_disk_errors():
            if self._file is None:
                folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="basketry-"))
                self._file = self._cleanup.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
            place = self._file.seek(self.nbytes)
            pickle.dump(part, self._file, protocol=5)
            self._file.flush()
            self.nbytes = self._file.tell()
            return place

    def get(self, place: int) -> Any:
        assert self._file is not None
        with self._lock, _explaining_disk_errors():
            self._file.seek(place)
            return pickle.load(self._file)


class Spool[Part]:
    """Parts in order, held in memory until they pass `room` bytes and all on disk from then on."""

    def __init__(self, scratch: Scratch, room: int = 0) -> None:
        self._scratch, self._room = scratch, room
        self._held: list[Part] = []
        self._places: list[int] = []
        self.nbytes = 0

    @property
    def in_memory(self) -> bool:
        return not self._places

    def append(self, part: Part, nbytes: int) -> None:
        self._held.append(part)
        self.nbytes += nbytes
        while self._held and self.nbytes > self._room:
            self._places.append(self._scratch.put(self._held.pop(0)))

    def drained(self) -> Iterator[Part]:
        """The parts for the last time: those in memory are let go."""
        held, self._held = self._held[::-1], []
        yield from self
        while held:
            yield held.pop()

    def __iter__(self) -> Iterator[Part]:
        yield from map(self._scratch.get, self._places)
        yield from self._held

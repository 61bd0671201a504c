"""Arrays put aside on disk, in a file with no name, which is gone however the process ends."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

import numpy as np

from basketry.errors import LimitError


class Receipt(NamedTuple):
    position: int
    shapes: list[tuple[np.dtype, int]]


class Spool:
    """Holds up to `in_memory` bytes before it needs the disk."""

    def __init__(self, in_memory: int = 1) -> None:
        self._file: IO[bytes] = tempfile.SpooledTemporaryFile(max(in_memory, 1))  # noqa: SIM115 - see `close`
        self._size = 0

    def close(self) -> None:
        # Closing flushes, which fails again on a full disk.
        with suppress(OSError):
            self._file.close()

    def put(self, arrays: Sequence[np.ndarray]) -> Receipt:
        receipt = Receipt(self._size, [(array.dtype, len(array)) for array in arrays])
        with _on_disk():
            self._file.seek(self._size)
            for array in arrays:
                self._size += self._file.write(np.ascontiguousarray(array).data)
        return receipt

    def get(self, receipt: Receipt) -> list[np.ndarray]:
        arrays = [np.empty(size, dtype) for dtype, size in receipt.shapes]
        with _on_disk():
            self._file.seek(receipt.position)
            for array in arrays:
                self._file.readinto(array.data)  # type: ignore[attr-defined]
        return arrays


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LimitError(
            f"The table does not fit in memory, and cannot be put aside on disk: {error.strerror or error}. "
            "Set TMPDIR to a folder with more room, or raise memory_limit."
        ) from None

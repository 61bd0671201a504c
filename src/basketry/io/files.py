"""Files and pipes: finding them, unpacking and decoding them, and cutting their text into blocks of whole lines."""

import codecs
import glob
import gzip
import io
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.errors import InputError, LimitError
from basketry.io.bytewise import PADDING
from basketry.io.options import MAX_LINE_BYTES
from basketry.io.reading import Reading
from basketry.resources import show_size

Bytes = NDArray[np.uint8]

SAMPLE_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def expand(path: str | os.PathLike[str]) -> list[str]:
    """The files that a path or a glob names, in order of name."""
    name = os.path.expanduser(path)
    if name == "-" or os.path.exists(name) or glob.escape(name) == name:
        return [name]
    if matches := sorted(filter(os.path.isfile, glob.glob(name, recursive=True))):
        return matches
    raise InputError(f"No file matches {name}.")


class Block(NamedTuple):
    """Whole lines in `text[:size]`. At least `PADDING` line ends follow them."""

    text: bytearray
    size: int

    @classmethod
    def of(cls, lines: bytes) -> "Block":
        return cls(bytearray(lines + b"\n" * PADDING), len(lines))

    @property
    def array(self) -> Bytes:
        return np.frombuffer(self.text, np.uint8)


def after_last_line(text: bytearray, size: int) -> int:
    """Where the last whole line of `text[:size]` ends, or 0. A last carriage return may be half a line end."""
    return text.rfind(b"\n", 0, size) + 1 or text.rfind(b"\r", 0, size - 1) + 1


class _Joined(io.RawIOBase):
    """Bytes that were read ahead, and then whatever `more` gives."""

    def __init__(self, ahead: bytes, more: Callable[[int], bytes]) -> None:
        self._ahead, self._more = memoryview(ahead), more

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        self._ahead = self._ahead or memoryview(self._more(len(target)))
        size = min(len(target), len(self._ahead))
        target[:size], self._ahead = self._ahead[:size], self._ahead[size:]
        return size


class File:
    """An open file or pipe, unpacked if it is gzip. `name` is for messages."""

    def __init__(self, path: str, stream: Any) -> None:
        self.path, self.name = path, "standard input" if path == "-" else path
        self.stream = self._stored = stream
        self._stored_size = None
        if path != "-" and stat.S_ISREG((status := os.fstat(stream.fileno())).st_mode):
            self._stored_size = status.st_size
        if stream.peek(2).startswith(_GZIP_MAGIC):
            self.stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))

    @property
    def suffix(self) -> str:
        return PurePath(self.path.lower().removesuffix(".gz")).suffix

    @property
    def size(self) -> int | None:
        """The number of bytes, if this is a plain file that another library could open as well."""
        return self._stored_size if self.stream is self._stored else None

    def sample(self, size: int = SAMPLE_BYTES) -> bytes:
        """The next bytes, which are not used up."""
        ahead = self.stream.read(size)
        if self.size is None:
            self.stream = io.BufferedReader(_Joined(ahead, self.stream.read1))
        else:
            self.stream.seek(-len(ahead), os.SEEK_CUR)
        return ahead

    def decode(self, encoding: str | None) -> None:
        """From here on the stream gives UTF-8, with no byte order mark."""
        start = self.stream.peek(3)
        encoding = "utf-16" if start.startswith(_UTF16_MARKS) and encoding != "utf-32" else encoding
        if start.startswith(codecs.BOM_UTF8):
            self.stream.read(len(codecs.BOM_UTF8))
        elif encoding not in (None, "utf-8", "utf-8-sig"):
            raw = self.stream
            pieces = codecs.iterdecode(iter(lambda: raw.read1(SAMPLE_BYTES), b""), encoding)
            self.stream = io.BufferedReader(_Joined(b"", lambda _: next(pieces, "").encode()))

    def blocks(self, reading: Reading, cut: Callable[[bytearray, int], int] = after_last_line) -> Iterator[Block]:
        """The rest of the text. `cut` says where a block may end."""
        block_size, carried = reading.block_size(self.size), bytearray()
        if self.size is not None:
            block_size = min(block_size, self.size + 1)
        while True:
            wanted = min(len(carried) + max(block_size, len(carried)), MAX_LINE_BYTES + 1)
            text = bytearray(wanted + PADDING)
            text[: len(carried)] = carried
            filled = len(carried) + self.stream.readinto(memoryview(text)[len(carried) : wanted])
            size = filled if filled < wanted else cut(text, filled)
            carried = text[size:filled]
            if len(carried) > MAX_LINE_BYTES:
                raise line_too_long(self.name)
            if size:
                text[size : size + PADDING] = b"\n" * PADDING
                self._show_progress(reading)
                yield Block(text, size)
            if filled < wanted:
                return

    def _show_progress(self, reading: Reading) -> None:
        reading.progress.update("Reading", self._stored.tell() / self._stored_size if self._stored_size else None)


def line_too_long(name: str) -> LimitError:
    return LimitError(
        f"{name} has a line of more than {show_size(MAX_LINE_BYTES)}, which is the limit. "
        "Check its line ends, and that each opening quote is closed."
    )


@contextmanager
def open_file(path: str) -> Iterator[File]:
    """Open a path, or standard input for `-`. A failure to read it, then or later, becomes an InputError."""
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            yield File(path, stream if hasattr(stream, "peek") else io.BufferedReader(_Joined(b"", stream.read)))
    except FileNotFoundError:
        raise InputError(f"There is no file {name}.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name its files with a pattern, such as '{name}/*.csv'.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {getattr(error, 'encoding', 'that')} text. Give its encoding, such as encoding='cp1252' "
            "(Windows, Western Europe), 'gbk' (Chinese) or 'utf-16'."
        ) from None

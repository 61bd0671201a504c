"""Files and pipes: finding them, unpacking and decoding them, and cutting their text into blocks of whole lines."""

import codecs
import glob
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from basketry.errors import InputError, LimitError
from basketry.io.bytewise import PADDING, Bytes, count_between
from basketry.io.options import MAX_LINE_BYTES
from basketry.io.reading import Reading
from basketry.io.steadiness import Original
from basketry.packing import MAGIC_BYTES, packing_of, plain_suffix
from basketry.resources import show_size

Cut = Callable[[bytearray, int], int]

SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 20
_LARGE_SAMPLE = 1 << 22
# Text may have a stray NUL after a value. UTF-16 has one in every other byte, and binary files have control bytes.
_BINARY = re.compile(rb"\A.?\0|\0[^\0]\0[^\0]\0|[\1-\10]")
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_MARKS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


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
    def of(cls, lines: bytes) -> Block:
        return cls(bytearray(lines + b"\n" * PADDING), len(lines))

    @property
    def array(self) -> Bytes:
        return np.frombuffer(self.text, np.uint8)

    @property
    def most_lines(self) -> int:
        return count_between(self.array, self.size, ord("\n"), ord("\r"))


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
    """An open file or pipe, unpacked if it is compressed. `name` is for messages.

    A `live` pipe never waits for more than a line. `first_line` is the number of the line that `blocks` starts at.
    """

    def __init__(self, path: str, stream: Any, *, on_disk: bool, live: bool = False) -> None:
        self.path, self.name = path, "standard input" if path == "-" else path
        self.stream = self._stored = stream
        self._original = Original.of(self.name, stream)
        self._stored_size = self._original.size if on_disk and self._original else None
        self.live, self.first_line = live and self._stored_size is None, 1
        self.packing = packing_of(stream.peek(MAGIC_BYTES))
        if self.packing is not None:
            self.stream = io.BufferedReader(self.packing.unpacked(stream))

    def require_steady(self, *, may_grow: bool = True) -> None:
        if self._original is not None:
            self._original.check(may_grow=may_grow)

    @property
    def suffix(self) -> str:
        return plain_suffix(self.path)

    @property
    def size(self) -> int | None:
        """The number of bytes, if this is a plain file that another library could open as well."""
        return self._stored_size if self.stream is self._stored else None

    def sample(self, size: int = SAMPLE_BYTES) -> bytes:
        """The next bytes, which are not used up."""
        ahead = self._read(size)
        if self.size is None:
            self.stream = io.BufferedReader(_Joined(ahead, self.stream.read1))
        else:
            self.stream.seek(-len(ahead), os.SEEK_CUR)
        return ahead

    def sample_lines(self, cut: Cut = after_last_line) -> bytes:
        """The next lines, which are not used up: enough to judge the file by, or those that have come so far."""
        size = SAMPLE_BYTES
        while True:
            block = Block.of(ahead := self.sample(size))
            self.refuse_binary(ahead)
            lines = ahead[: cut(block.text, block.size)]
            if len(ahead) < size:
                return lines or ahead if self.live else ahead
            if max(lines.count(b"\n"), lines.count(b"\r")) >= _SAMPLE_LINES or (lines and size >= _LARGE_SAMPLE):
                return lines
            if size > MAX_LINE_BYTES:
                raise line_too_long(self.name)
            size = min(8 * size, MAX_LINE_BYTES + 1)

    def refuse_binary(self, start: bytes) -> None:
        if _BINARY.search(start, 0, 1024):
            raise InputError(
                f"{self.name} is a binary file, and not in a format that basketry reads. "
                "If it is UTF-16 text without a byte order mark, give encoding='utf-16-le'."
            )

    def _read(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end. A live pipe gives what it has, as soon as that holds a line."""
        if not self.live:
            return self.stream.read(size)
        ahead = bytearray()
        while len(ahead) < size and (piece := self.stream.read1(size - len(ahead))):
            ahead += piece
            if b"\n" in piece and not ahead[: ahead.rfind(b"\n") + 1].isspace():
                break
        return bytes(ahead)

    def skip_lines(self, n_lines: int) -> None:
        while n_lines and (lines := self.sample_lines().splitlines(keepends=True)[:n_lines]):
            self.stream.read(sum(map(len, lines)))
            n_lines -= len(lines)
            self.first_line += len(lines)

    def whole(self, reading: Reading) -> bytes:
        """The rest of the file, for a format that cannot be read in order."""
        pieces = []
        while piece := self.stream.read(_LARGE_SAMPLE):
            pieces.append(piece)
            reading.budget.require(len(pieces) * len(piece), f"to hold {self.name}", "Unpack it into a file.")
        return b"".join(pieces)

    def decode(self, encoding: str | None) -> None:
        """From here on the stream gives UTF-8, with no byte order mark."""
        start = self.stream.peek(4)
        encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), encoding)
        if start.startswith(codecs.BOM_UTF8):
            self.stream.read(len(codecs.BOM_UTF8))
        elif encoding not in (None, "utf-8", "utf-8-sig"):
            raw = self.stream
            pieces = codecs.iterdecode(iter(lambda: raw.read1(SAMPLE_BYTES), b""), encoding)
            self.stream = io.BufferedReader(_Joined(b"", lambda _: next(pieces, "").encode()))

    def blocks(self, reading: Reading, cut: Cut = after_last_line) -> Iterator[Block]:
        """The rest of the text. `cut` says where a block may end."""
        block_size, carried = reading.block_size(self.size), bytearray()
        if self.size is not None:
            block_size = min(block_size, self.size + 1)
        while True:
            wanted = min(len(carried) + max(block_size, len(carried)), MAX_LINE_BYTES + 1)
            text = bytearray(wanted + PADDING)
            text[: len(carried)] = carried
            room = memoryview(text)[len(carried) : wanted]
            if self.live:
                fresh = self.stream.read1(len(room))
                room[: len(fresh)], filled = fresh, len(carried) + len(fresh)
            else:
                filled = len(carried) + self.stream.readinto(room)
            ended = filled == len(carried) if self.live else filled < wanted
            size = filled if ended else cut(text, filled)
            # The last line of a file that is growing may be half written.
            self.require_steady(may_grow=not (ended and size) or text[size - 1] in b"\r\n")
            carried = text[size:filled]
            if len(carried) > MAX_LINE_BYTES:
                raise line_too_long(self.name)
            if size:
                text[size : size + PADDING] = b"\n" * PADDING
                self._show_progress(reading)
                yield Block(text, size)
            if ended:
                return

    def _show_progress(self, reading: Reading) -> None:
        reading.progress.update("Reading", self._stored.tell() / self._stored_size if self._stored_size else None)


def line_too_long(name: str) -> LimitError:
    return LimitError(
        f"{name} has a line of more than {show_size(MAX_LINE_BYTES)}, which is the limit. "
        "Check its line ends, and that each opening quote is closed."
    )


@contextmanager
def _watched(file: File) -> Iterator[File]:
    """A file that changed under its reader explains whatever else went wrong."""
    try:
        yield file
    except Exception as error:
        file.require_steady()
        if file.packing is not None and file.packing.is_damage(error):
            raise InputError(f"{file.name} is a damaged or incomplete {file.packing.name} file: {error}.") from None
        raise
    file.require_steady()


@contextmanager
def open_file(path: str, live: bool = False) -> Iterator[File]:
    """Open a path, or standard input for `-`. A failure to read it, then or later, becomes an InputError."""
    name = "standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            buffered = stream if hasattr(stream, "peek") else io.BufferedReader(_Joined(b"", stream.read))
            with _watched(File(path, buffered, on_disk=path != "-", live=live)) as file:
                yield file
    except FileNotFoundError:
        raise InputError(f"There is no file {name}.") from None
    except IsADirectoryError:
        raise InputError(f"{name} is a folder. Name its files with a pattern, such as '{name}/*.csv'.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from None
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {getattr(error, 'encoding', 'that')} text. Give its encoding, such as encoding='cp1252' "
            "(Windows, Western Europe), 'gbk' (Chinese) or 'utf-16'."
        ) from None

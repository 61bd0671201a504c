"""Destinations. A file is replaced whole or left as it was; a pipe or a device is written as the bytes come."""

import glob
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from errno import EACCES, EDQUOT, EFBIG, EISDIR, ENOENT, ENOSPC
from pathlib import Path
from typing import BinaryIO

from basketry.access import inherit_access, open_private
from basketry.errors import BasketryError, InputError, LimitError
from basketry.output.formats import Destination, path_text
from basketry.packing import packing_for

_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd")
_MOST_LINKS = 40


def _descriptor_named(path: str) -> int | None:
    """The open file that a path such as /dev/stdout stands for. Opening that path anew would empty a `>>` file."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) in map(os.path.realpath, _DESCRIPTOR_FOLDERS):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def _status(path: str | int) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _refusal(code: int) -> OSError:
    return OSError(code, os.strerror(code))


def _file_to_replace(path: str) -> Path | None:
    """The regular file, new or old, at the end of the path's links. None for a pipe or a device."""
    if path == "-" or _descriptor_named(path) is not None:
        return None
    status = _status(path)
    if os.path.basename(path) == "" or (status and stat.S_ISDIR(status.st_mode)):
        raise _refusal(EISDIR if path else ENOENT)
    if status and not stat.S_ISREG(status.st_mode):
        return None
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path!r}: there is no folder {str(target.parent)!r}.")
    if not os.access(target.parent, os.W_OK) or (status and not os.access(target, os.W_OK)):
        raise _refusal(EACCES)
    return target


def _explained(error: OSError, path: str) -> BasketryError:
    kind = LimitError if error.errno in (ENOSPC, EDQUOT, EFBIG) else InputError
    return kind(f"Cannot write {'the output' if path == '-' else repr(path)}: {error.strerror or error}.")


def check_destination(destination: Destination, inputs: Iterable[str] = ()) -> None:
    """Raise if the destination cannot be written, or is one of the inputs. Those are paths, globs or `-`."""
    packing_for(path := path_text(destination))
    try:
        target = _file_to_replace(path)
        written = _status(path) if target else None
    except OSError as error:
        raise _explained(error, path) from error
    if written is None:
        return
    for name in map(os.path.expanduser, inputs):
        matches: list[str | int] = [0] if name == "-" else [name, *glob.glob(name, recursive=True)]
        for match in matches:
            with suppress(OSError):
                if os.path.samestat(written, os.stat(match)):
                    raise InputError(f"The output {path!r} is also an input, and would be lost. Choose another name.")


@contextmanager
def _in_place_of(target: Path) -> Iterator[BinaryIO]:
    partial = target.with_name(f".basketry-{secrets.token_hex(8)}.partial")
    old = _status(str(target))
    try:
        with open(partial, "xb", opener=open_private if old else None) as file:
            yield file
            file.flush()
            if old:
                inherit_access(file.fileno(), target, old)
                # After a crash, a rename must not have put unwritten blocks in the place of good ones.
                os.fsync(file.fileno())
        os.replace(partial, target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _opened(path: str) -> Iterator[BinaryIO]:
    if path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif (target := _file_to_replace(path)) is not None:
        with _in_place_of(target) as file:
            yield file
    else:
        descriptor = _descriptor_named(path)
        with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
            yield file


@contextmanager
def replacing(destination: Destination) -> Iterator[BinaryIO]:
    """A file to write bytes to. It takes the destination's place only if the block ends without an error.

    `-` is standard output, and a name that ends in `.gz`, `.zst`, `.bz2` or `.xz` is compressed.
    """
    packing = packing_for(path := path_text(destination))
    try:
        with _opened(path) as file, nullcontext(file) if packing is None else packing.packed(file) as target:
            yield target
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _explained(error, path) from error

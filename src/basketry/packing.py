"""The kinds of compression, for reading and for writing. Each library loads only when its kind is met."""

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import PurePath
from typing import Any, BinaryIO, NamedTuple

from basketry.errors import InputError


class Packing(NamedTuple):
    """`magic` matches a file's first bytes. `reader` and `writer` wrap a file, given the imported `module`."""

    name: str
    suffixes: tuple[str, ...]
    magic: bytes
    module: str
    reader: Callable[[Any, BinaryIO], Any]
    writer: Callable[[Any, BinaryIO], Any]
    damage: Callable[[Any], type[Exception]]

    def unpacked(self, file: BinaryIO) -> Any:
        return self.reader(import_module(self.module), file)

    def packed(self, file: BinaryIO) -> Any:
        return self.writer(import_module(self.module), file)

    def is_damage(self, error: BaseException) -> bool:
        """The libraries also report damage as an OSError that no system call raised."""
        is_their_own = isinstance(error, OSError) and error.errno is None
        return is_their_own or isinstance(error, EOFError | self.damage(import_module(self.module)))


# Writers take a quick level, since results come faster than any level packs them.
PACKINGS = (
    Packing(
        "gzip",
        (".gz", ".gzip"),
        rb"\x1f\x8b",
        "isal.igzip",
        lambda igzip, file: igzip.IGzipFile(fileobj=file),
        lambda igzip, file: igzip.IGzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0),
        lambda igzip: igzip.isal_zlib.error,
    ),
    Packing(
        "zstd",
        (".zst", ".zstd"),
        rb"\x28\xb5\x2f\xfd",
        "compression.zstd",
        lambda zstd, file: zstd.ZstdFile(file),
        lambda zstd, file: zstd.ZstdFile(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1}),
        lambda zstd: zstd.ZstdError,
    ),
    Packing(
        "bzip2",
        (".bz2",),
        rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
        "compression.bz2",
        lambda bz2, file: bz2.BZ2File(file),
        lambda bz2, file: bz2.BZ2File(file, "wb"),
        lambda bz2: EOFError,
    ),
    Packing(
        "xz",
        (".xz",),
        rb"\xfd7zXZ\x00",
        "compression.lzma",
        lambda lzma, file: lzma.LZMAFile(file),
        lambda lzma, file: lzma.LZMAFile(file, "wb", preset=1),
        lambda lzma: lzma.LZMAError,
    ),
)
MAGIC_BYTES = 10
_BY_SUFFIX = frozendict({suffix: packing for packing in PACKINGS for suffix in packing.suffixes})
_OTHERS = frozenset(".7z .br .bz .deflate .lz .lz4 .lzma .lzo .rar .snappy .sz .tar .tbz2 .tgz .txz .z .zip".split())  # noqa: SIM905


def packing_of(start: bytes) -> Packing | None:
    return next((packing for packing in PACKINGS if re.match(packing.magic, start)), None)


def plain_suffix(path: str) -> str:
    """The extension before any that names a compression, in lower case."""
    name = PurePath(path.lower())
    return PurePath(name.stem).suffix if name.suffix in _BY_SUFFIX else name.suffix


def packing_for(path: str) -> Packing | None:
    """What a file of this name is to be packed with. A name must not promise what the file is not."""
    if (suffix := plain_suffix(path)) in _OTHERS:
        ends = ", ".join(packing.suffixes[0] for packing in PACKINGS)
        raise InputError(f"Cannot write {path!r} as {suffix}. To compress it, end its name with one of {ends}.")
    return _BY_SUFFIX.get(PurePath(path.lower()).suffix)

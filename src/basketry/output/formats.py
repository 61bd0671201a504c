"""The names of the formats, and which one a destination asks for. Nothing here loads Numba or Polars."""

import os

from basketry.errors import InputError
from basketry.options import one_of
from basketry.packing import packing_for, plain_suffix

Destination = str | os.PathLike[str]

FORMATS = ("table", "jsonl", "csv", "fimi", "spmf", "parquet", "xlsx")
BINARY_FORMATS = ("parquet", "xlsx")

_BY_EXTENSION = {f".{name}": name for name in FORMATS[1:]} | {".ndjson": "jsonl", ".dat": "fimi", ".txt": "fimi"}


def path_text(path: Destination) -> str:
    """With `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"The path must be text or a Path, not {path!r:.60}.")
    return os.path.expanduser(path)


def format_of(path: Destination, format: str | None = None) -> str:
    """`format`, else the one that the extension names."""
    packing_for(path := path_text(path))
    if format is None and plain_suffix(path) not in _BY_EXTENSION:
        raise InputError(
            f"The name {path!r} does not say which format is meant. End it with one of "
            f"{', '.join(_BY_EXTENSION)}, or pass format=..."
        )
    return _BY_EXTENSION[plain_suffix(path)] if format is None else one_of(format, "format", FORMATS)

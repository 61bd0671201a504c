"""Which reader a file goes to. The libraries of the rarer formats load only when one is met."""

import re
import sys
from collections.abc import Iterator

import numpy as np

from basketry.errors import InputError
from basketry.io.delimited import DelimitedTable
from basketry.io.files import File, open_file
from basketry.io.fimi import COMMENT, read_fimi
from basketry.io.iterables import read_iterable
from basketry.io.labels import LabelType
from basketry.io.layouts import TableReader
from basketry.io.open_stores import is_open
from basketry.io.options import ReadOptions
from basketry.io.reading import Batch, Reading
from basketry.io.separators import SEPARATORS
from basketry.io.tables import Table
from basketry.resources import MIB

_MAGIC = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"SQLite format 3\0": "store"}
_SUFFIXES = {".csv": "csv", ".tsv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".arff": "arff"}
_SUFFIXES |= {".parquet": "parquet", ".xlsx": "xlsx"}
_FIMI_SUFFIXES = (".dat", ".fimi", ".spmf")
_SAME_FORMAT = {"spmf": "fimi", "tsv": "csv"}
_ARFF = re.compile(rb"(\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_JSON = re.compile(rb'\s*+(\[\s*+["\d\[\]{-]|\{\s*+["}])')
_INTEGERS = re.compile(rb"[-\d\s]*+")
_GLANCE = 1024
# Polars itself, and the smallest chunk.
_POLARS_BYTES = 120 * MIB


def format_of(file: File, options: ReadOptions) -> str:
    """The format, by the option, the first bytes, the extension or else the text. Text is left ready to be read."""
    start = file.sample(32)
    known = next((format for magic, format in _MAGIC.items() if start.startswith(magic)), None)
    format = _SAME_FORMAT.get(options.input_format or "", options.input_format) or known or _SUFFIXES.get(file.suffix)
    if format == "store" and file.size is None:
        raise InputError(f"{file.name} is a store, which can be read only from a plain file.")
    if format is not None and format in _MAGIC.values():
        return format
    file.decode(options.encoding)
    file.skip_lines(options.skip_rows or 0)
    if format is not None:
        return format
    if file.suffix in _FIMI_SUFFIXES and not (options.sep or options.column_options):
        file.refuse_binary(file.sample(_GLANCE))
        return "fimi"
    lines = file.sample_lines()
    if _ARFF.match(lines):
        return "arff"
    if _JSON.match(lines):
        return "jsonl"
    if options.sep or options.item_sep or options.column_options or options.header:
        return "csv"
    text = COMMENT.sub(b"", lines) if lines.lstrip().startswith((b"#", b"%", b"@")) else lines
    if _INTEGERS.fullmatch(text.strip()[:_GLANCE].partition(b"\n")[0]) and not re.search(rb"[,;|]", text):
        return "fimi" if text.strip() or not lines.strip() or lines.startswith(b"@ITEM") else "csv"
    has_separator = any(separator.encode() in text for separator in SEPARATORS)
    return "csv" if has_separator or b" " not in text else "fimi"


def open_table(file: File, format: str, reading: Reading) -> Table:
    if format == "csv":
        return DelimitedTable(file, reading.options)
    if format in ("parquet", "xlsx") and "polars" not in sys.modules:
        reading.budget.require(_POLARS_BYTES, f"to read {file.name}", "CSV needs less.")
    if format == "parquet":
        from basketry.io.polars_frames import parquet_table

        return parquet_table(file, reading)
    if format == "xlsx":
        from basketry.io.spreadsheets import sheet_table

        return sheet_table(file, reading)
    if format == "jsonl":
        from basketry.io.json_lines import JsonTable

        return JsonTable(file, reading)
    from basketry.io.arff import ArffTable

    return ArffTable(file)


def read_files(paths: list[str], reading: Reading, tables: TableReader) -> Iterator[Batch]:
    options = reading.options
    reading.label_type = LabelType(options.like)
    for path in paths:
        if not reading.label_type:
            reading.label_type = LabelType(reading.vocabulary)
        # Closing another handle on an open store would drop this process's locks on it.
        if not is_open(path):
            with open_file(path) as file:
                if (format := format_of(file, options)) != "store":
                    yield from _read_file(file, format, reading, tables)
                    continue
        yield from _read_store(path, reading)
    if len(paths) > 1:
        reading.describe(f"{len(paths):,} files")


def _read_file(file: File, format: str, reading: Reading, tables: TableReader) -> Iterator[Batch]:
    options = reading.options
    if format == "fimi":
        options.refuse_columns(file.name)
        yield from read_fimi(file, reading)
    else:
        table = open_table(file, format, reading)
        if format == "arff" and table.layout == "onehot" and not (options.named_columns or options.layout):
            reading.describe("ARFF, one-hot")
            yield from read_iterable(table.baskets(reading), reading)  # type: ignore[attr-defined]
        else:
            yield from tables.read(table)


def _read_store(path: str, reading: Reading) -> Iterator[Batch]:
    from basketry.store.store import open_existing

    reading.options.refuse_columns(path)
    with open_existing(path) as store:
        held = store.to_baskets()
    used = held.rows.item_counts(len(held.vocabulary)).tolist()
    ids = [reading.id_of(label) if count else -1 for label, count in zip(held.vocabulary, used, strict=True)]
    reading.describe("a store")
    yield Batch(held.rows.recoded(np.array(ids, np.int32)))

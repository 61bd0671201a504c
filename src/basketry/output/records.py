"""Any frame of keys, labels, lists of labels and numbers (recommendations, say), written with the care of results."""

from collections.abc import Callable
from typing import Any, BinaryIO

import polars as pl

from basketry.errors import InputError, LimitError
from basketry.forks import require_polars
from basketry.output.display import show_number, text_table
from basketry.output.files import check_destination, replacing
from basketry.output.formats import Destination, format_of
from basketry.output.gathering import MOST_ROWS
from basketry.output.labels import as_cell, as_json, as_json_in_csv, shown

_ROWS_PER_STEP = 1 << 16
_UNBOUNDED_WIDTH = 1 << 30


def write_frame(frame: pl.DataFrame, path: Destination, format: str | None = None) -> None:
    """Write a file, whole or not at all. `-` is standard output."""
    require_polars()
    format = format_of(path, format)
    if format in ("fimi", "spmf"):
        raise InputError(f"{format} holds only itemsets and rules. Write jsonl, csv, parquet or xlsx.")
    if format in ("table", "xlsx") and frame.height > MOST_ROWS:
        raise LimitError(f"There are more than the {MOST_ROWS:,} rows that {format} can hold. Write Parquet or CSV.")
    check_destination(path)
    with replacing(path) as file:
        if format == "table":
            file.write(f"{frame_table(frame, _UNBOUNDED_WIDTH)}\n".encode())
        elif format == "parquet":
            _write_parquet(frame, file)
        elif format == "xlsx":
            _write_xlsx(frame, file)
        else:
            _write_lines(frame, file, format)


def frame_table(frame: pl.DataFrame, width: int | None = None) -> str:
    """For a person to read."""
    n_text = max((place + 1 for place, column in enumerate(frame) if not column.dtype.is_numeric()), default=0)
    cells = {
        shown(column.name): _spelled(column, shown, "{}").fill_null("").to_list()
        if place < n_text
        else list(map(show_number, column))
        for place, column in enumerate(frame)
    }
    return text_table(cells, n_text, width)


def _spelled(column: pl.Series, spell: Callable[[Any], str], around: str, alone: Any = None) -> pl.Series:
    """Labels as text, each spelled once. A list goes into `around`, and `alone` spells a label that is in none."""
    alone = alone or spell
    if column.dtype == pl.Object:
        texts = (around.format(", ".join(map(spell, cell))) if type(cell) is list else alone(cell) for cell in column)
        return pl.Series(column.name, list(texts), pl.String)
    is_list = isinstance(column.dtype, pl.List)
    distinct = (column.explode() if is_list else column).drop_nulls().unique()
    spellings = pl.Series(list(map(spell if is_list else alone, distinct)), dtype=pl.String)
    if distinct.is_empty():
        return pl.Series(column.name, [None] * len(column), pl.String)
    if not is_list:
        return column.replace_strict(distinct, spellings, return_dtype=pl.String)
    words = column.list.eval(pl.element().replace_strict(distinct, spellings, return_dtype=pl.String))
    return pl.select(pl.format(around, words.list.join(", "))).to_series().alias(column.name)


def _write_lines(frame: pl.DataFrame, file: BinaryIO, format: str) -> None:
    if format == "csv":
        file.write(f"{','.join(map(as_cell, frame.columns))}\n".encode())
    for part in frame.iter_slices(_ROWS_PER_STEP):
        if format == "csv":
            line = pl.concat_str([pl.lit(_csv_cells(column)) for column in part], separator=",")
        else:
            pairs = [pl.lit(f"{as_json(column.name)}: ") + pl.lit(_json_values(column)) for column in part]
            line = "{" + pl.concat_str(pairs, separator=", ") + "}"
        file.write(pl.select(line).write_csv(include_header=False, quote_style="never").encode())


def _csv_cells(column: pl.Series) -> pl.Series:
    texts = column if column.dtype.is_numeric() else _spelled(column, as_json_in_csv, '"[{}]"', as_cell)
    return texts.cast(pl.String).fill_null("")


def _json_values(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        column = pl.select(pl.when(column.is_finite()).then(column)).to_series()
    return (
        (column if column.dtype.is_numeric() else _spelled(column, as_json, "[{}]")).cast(pl.String).fill_null("null")
    )


def _write_parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    as_text = [_spelled(column, as_json, "[{}]") for column in frame if column.dtype == pl.Object]
    frame.with_columns(as_text).write_parquet(file)


def _write_xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    from basketry.output.xlsx import write_workbook

    lists = [_spelled(column, as_json, "[{}]", str) for column in frame if column.dtype in (pl.List, pl.Object)]
    holds_text = {column.name: not column.dtype.is_numeric() for column in frame}
    write_workbook(file, "results", holds_text, frame.with_columns(lists).iter_rows())

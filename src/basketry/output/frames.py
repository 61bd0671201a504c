"""Results as Polars and pandas frames."""

import datetime
import sys
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from basketry.errors import BasketryError, InputError
from basketry.forks import require_polars
from basketry.output.labels import common_type, plain, python_lists
from basketry.output.ordering import in_label_order
from basketry.results import ResultTable, collector_paused
from basketry.rows import Int64s, Rows
from basketry.vocabulary import Label, Vocabulary

_CELLS_PER_STEP = 1 << 20

_WORKING_BYTES_PER_CELL = 40
_ROWS_KEY = "basketry_rows"
DTYPES: dict[type, Any] = {
    str: pl.String,
    int: pl.Int64,
    float: pl.Float64,
    bool: pl.Boolean,
    bytes: pl.Binary,
    datetime.date: pl.Date,
    datetime.datetime: pl.Datetime("us"),
    datetime.time: pl.Time,
    datetime.timedelta: pl.Duration("us"),
}


def list_column(rows: Rows, values: pl.Series) -> pl.Series:
    """For each row, the list of `values[item]`. No row may be empty."""
    parts = []
    # Small pieces stay in the processor's cache, and the temporary columns stay small.
    for piece in rows.pieces(_CELLS_PER_STEP):
        owners = pl.Series(np.repeat(np.arange(piece.n_rows, dtype=np.uint32), piece.lengths)).set_sorted()
        cells = pl.DataFrame({"row": owners, "item": piece.items.view(np.uint32)})
        cells = cells.with_columns(value=pl.lit(values).gather(pl.col("item")))
        parts.append(cells.group_by("row", maintain_order=True).agg("value")["value"])
    return pl.concat(parts, rechunk=False)


def label_series(labels: Sequence[Label], kind: type) -> pl.Series:
    try:
        return pl.Series(labels if kind is str else list(map(plain, labels)), dtype=DTYPES[kind])
    except UnicodeError as error:
        raise InputError(f"An item is not valid Unicode, which a frame or a Parquet file needs: {error}.") from None


def item_frame(columns: dict[str, Rows], vocabulary: Vocabulary, kind: type | None) -> pl.DataFrame:
    """Sets of items as columns of lists. Where the labels have no common type, `kind`, they stay Python objects."""
    ordered, labels = in_label_order(columns, vocabulary)
    if kind is None:
        lists = {name: pl.Series(python_lists(rows, labels), dtype=pl.Object) for name, rows in ordered.items()}
        return pl.DataFrame(lists)
    values = label_series(labels, kind)
    return pl.DataFrame({name: list_column(rows, values) for name, rows in ordered.items()})


def number_frame(table: ResultTable) -> pl.DataFrame:
    return pl.DataFrame({name: table.numbers(name) for name in table.number_names()})


def _require_room(table: ResultTable, frame: str, *, of_objects: bool) -> None:
    sides, numbers = table.item_columns().values(), 16 * len(table.number_names())
    n_in_a_step = 0 if of_objects else min(sum(len(rows.items) for rows in sides), _CELLS_PER_STEP)
    per_row = numbers + len(sides) * (128 if of_objects else 24)
    table.require_room(frame, per_row, per_item=24, besides=_WORKING_BYTES_PER_CELL * n_in_a_step)


def to_polars(table: ResultTable) -> pl.DataFrame:
    require_polars()
    kind = common_type(table.vocabulary.labels)
    _require_room(table, "a Polars frame", of_objects=kind is None)
    return item_frame(table.item_columns(), table.vocabulary, kind).hstack(number_frame(table))


def to_pandas(table: ResultTable) -> Any:
    try:
        import pandas as pd
    except ImportError as error:
        raise BasketryError("to_pandas() needs pandas: pip install pandas. to_polars() needs nothing more.") from error
    _require_room(table, "a pandas frame", of_objects=True)
    ordered, labels = in_label_order(table.item_columns(), table.vocabulary)
    with collector_paused():
        lists = {name: pd.Series(python_lists(rows, labels), dtype=object) for name, rows in ordered.items()}
    frame = pd.DataFrame(lists | {name: table.numbers(name) for name in table.number_names()})
    frame.attrs[_ROWS_KEY] = _fingerprint(table)
    return frame


def _fingerprint(table: ResultTable) -> int:
    """It tells apart tables whose rows are in different orders. pandas hands `attrs` on to what a frame gives."""
    return zlib.crc32(table.values("len").data, zlib.crc32(np.ascontiguousarray(table.numbers("count")).data))


def sort_order(table: ResultTable, by: list[str], descending: list[bool | None]) -> Int64s:
    """The positions of the rows in sorted order. Ties keep their order, and undefined measures come last."""
    if not by:
        raise InputError("sort needs the name of a column.")
    require_polars()
    keys = pl.DataFrame({str(place): _sort_key(table, name) for place, name in enumerate(by)})
    downward = [
        name not in table.item_columns() if direction is None else direction != table.lower_is_better(name)
        for name, direction in zip(by, descending, strict=True)
    ]
    order = pl.arg_sort_by(keys.columns, descending=downward, nulls_last=True, maintain_order=True)
    return keys.select(order).to_series().to_numpy().astype(np.int64)


def _sort_key(table: ResultTable, name: str) -> pl.Series:
    if not isinstance(name, str) or name not in table.item_columns():
        return pl.Series(table.merits(name), nan_to_null=True)
    ordered, labels = in_label_order({name: table.item_columns()[name]}, table.vocabulary)
    return list_column(ordered[name], pl.int_range(len(labels), dtype=pl.Int32, eager=True))


def evaluate(table: ResultTable, condition: Any) -> Any:
    """The value of a Polars expression or a pandas Series for each row. Anything else is returned as it is."""
    if "pandas" in sys.modules and isinstance(condition, sys.modules["pandas"].Series):
        return _aligned(table, condition)
    if not isinstance(condition, pl.Expr):
        return condition
    require_polars()
    only_numbers = set(table.number_names()) >= set(condition.meta.root_names()) != set()
    try:
        frame = number_frame(table) if only_numbers else to_polars(table)
        return frame.with_columns(passed=condition.fill_null(False))["passed"].to_numpy()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The condition cannot be used: {str(error).splitlines()[0]}") from error


def _aligned(table: ResultTable, series: Any) -> Any:
    """The index of `to_pandas()` numbers the rows, however the frame was sorted since."""
    if series.attrs.get(_ROWS_KEY, rows := _fingerprint(table)) != rows:
        raise InputError(
            f"The condition comes from the frame of other {table.NOUN}, or of these in another order. "
            "Filter the table that gave the frame, and sort afterwards."
        )
    if series.index.dtype.kind in "iu":
        series = series.sort_index()
    if series.index.dtype.kind not in "iu" or not np.array_equal(series.index, np.arange(len(table))):
        raise InputError(
            f"A pandas condition goes by its index, which must number all the {len(table):,} {table.NOUN} as that of "
            "to_pandas() does. To go by position, give condition.to_numpy()."
        )
    return series

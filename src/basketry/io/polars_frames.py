"""Polars frames as tables, and through them Parquet files and Arrow streams, a bounded slice at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from basketry.errors import InputError
from basketry.forks import require_polars
from basketry.io.files import File
from basketry.io.integers import IntegerIds, Packed
from basketry.io.keys import TEXT_KEY, KeyType
from basketry.io.labels import clean_label
from basketry.io.reading import Reading
from basketry.io.tables import (
    SAMPLE_ROWS,
    Cells,
    Chunk,
    Coded,
    ColumnKind,
    Plan,
    Table,
    TextDictionary,
    code_objects,
    is_list,
)
from basketry.io.texts import NULL, Texts
from basketry.resources import MIB, parallel_map
from basketry.rows import Int64s, offsets_of

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_LIST_TYPES = (pl.List, pl.Array)
_WIDE_INTEGERS = (pl.Int128, pl.UInt128)
# What a list counts for when rows are shared out into chunks, in columns.
_LIST_WIDTH = 16
_FEWEST_ROWS = 1 << 14
_BYTES_PER_CELL = 100
# The kernels and the parts of Polars that only the first chunk loads.
_CODE_BYTES = 64 * MIB

Slices = Callable[[list[str], int], Iterable[pl.DataFrame]]


@contextmanager
def reporting(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"Cannot read {name}: {str(error).strip().splitlines()[0]}") from None


def arrow_table(source: Any) -> Table:
    """A frame, a column of lists, or anything else that exports Arrow data."""
    require_polars()
    if isinstance(source, pl.Series) or (type(source).__module__.startswith("pyarrow") and hasattr(source, "type")):
        source = pl.Series("items", source)
        if source.dtype not in _LIST_TYPES:
            raise InputError(f"A basket is a list of items, but this column holds {source.dtype}.")
        source = source.to_frame()
    return _frame_table(source) if isinstance(source, pl.DataFrame) else _stream_table(source)


def _frame_table(frame: pl.DataFrame) -> Table:
    def slices(names: list[str], size: int) -> Iterable[pl.DataFrame]:
        return frame[names].iter_slices(size)

    return PolarsTable("the data frame", "Polars", frame.head(SAMPLE_ROWS), slices, frame.height)


def _stream_table(source: Any) -> Table:
    """A lazy frame, or anything that exports an Arrow stream. It is run once."""
    lazy = source if isinstance(source, pl.LazyFrame) else pl.scan_arrow_c_stream(source)
    with reporting("the table"):
        frames = iter(lazy.collect_batches(chunk_size=_FEWEST_ROWS * 8))
        first = next(frames, None)
        first = pl.DataFrame(schema=lazy.collect_schema()) if first is None else first

    def slices(names: list[str], size: int) -> Iterator[pl.DataFrame]:
        for frame in chain([first], frames):
            yield from frame[names].iter_slices(size)

    n_rows = getattr(source, "num_rows", None)
    return PolarsTable("the table", "Arrow", first.head(SAMPLE_ROWS), slices, n_rows if type(n_rows) is int else None)


def parquet_table(file: File, reading: Reading) -> Table:
    require_polars()
    # An open file, because Polars would take a name for a pattern or a web address.
    source = file.whole(reading) if file.size is None else file.stream
    with reporting(file.name):
        lazy = pl.scan_parquet(source)
        head, n_rows = lazy.head(SAMPLE_ROWS).collect(), lazy.select(pl.len()).collect().item()

    def slices(names: list[str], size: int) -> Iterator[pl.DataFrame]:
        chosen = lazy.select(pl.nth([head.columns.index(name) for name in names]))

        def read(start: int) -> pl.DataFrame:
            file.require_steady(may_grow=False)  # Polars would panic at a file that was cut.
            return chosen.slice(start, size).collect()

        return parallel_map(read, range(0, n_rows, size), min(reading.threads, 2))

    return PolarsTable(file.name, "Parquet", head, slices, n_rows)


def _is_integer(dtype: Any) -> bool:
    return dtype.is_integer() and dtype not in _WIDE_INTEGERS


def _texts(series: pl.Series) -> Texts:
    strings = series.cast(pl.String).fill_null("")
    return Texts.packed(strings.str.join("").cast(pl.Binary).item(), strings.str.len_bytes().to_numpy())


def _integers(series: pl.Series) -> Int64s:
    return series.to_physical().fill_null(0).to_numpy().astype(np.int64)


def _integer_key(signed: bool, key: bytes) -> int:
    return int.from_bytes(key, "little", signed=signed)


def _time_key(dtype: Any, key: bytes) -> Any:
    return pl.Series([_integer_key(True, key)]).cast(dtype).item()


class _IntegerDictionary:
    def __init__(self) -> None:
        self._ids, self._values = IntegerIds(), list[int]()

    def code(self, series: pl.Series) -> Coded:
        codes = self._ids.replace(Packed.of(_integers(series.drop_nulls())))
        self._values += self._ids.values[len(self._values) :].view("u8" if series.dtype == pl.UInt64 else "i8").tolist()
        if series.has_nulls():
            codes, present = np.full(len(series), NULL, np.int32), codes
            codes[series.is_not_null().to_numpy()] = present
        return Coded(codes, self._values)


class PolarsTable(Table):
    def __init__(self, name: str, format: str, head: pl.DataFrame, slices: Slices, n_rows: int | None) -> None:
        self.name, self.format, self.names, self.n_rows = name, format, head.columns, n_rows
        self._head, self._types, self._slices = head, head.dtypes, slices
        self._texts: dict[int, TextDictionary] = defaultdict(TextDictionary)
        self._integers: dict[int, _IntegerDictionary] = defaultdict(_IntegerDictionary)

    def sample(self, column: int) -> list[Any]:
        values = self._head.to_series(column).to_list()
        if self._types[column].is_integer():
            return values
        return [value if is_list(value) else clean_label(value) for value in values]

    def kind(self, column: int) -> ColumnKind | None:
        dtype = self._types[column]
        return "flag" if dtype == pl.Boolean else "list" if dtype in _LIST_TYPES else None

    def key_type(self, column: int) -> KeyType:
        dtype = self._types[column]
        if dtype.is_nested() or dtype == pl.Object:
            raise InputError(f"The column {self.names[column]!r} holds {dtype}, which cannot be a basket's id.")
        if _is_integer(dtype):
            return KeyType("integers", partial(_integer_key, dtype != pl.UInt64))
        if dtype.is_temporal():
            return KeyType(str(dtype), partial(_time_key, dtype))
        return KeyType("floats", float) if dtype.is_float() else TEXT_KEY

    def code(self, series: pl.Series, column: int) -> Coded:
        if series.dtype in _TEXT_TYPES:
            return self._texts[column].code(_texts(series))
        if _is_integer(series.dtype):
            return self._integers[column].code(series)
        return code_objects(series.to_list())

    def chunks(self, plan: Plan, reading: Reading) -> Iterator[Chunk]:
        width = sum(_LIST_WIDTH if self._types[column] in _LIST_TYPES else 1 for column in plan.columns)
        size, start = max(reading.rows_per_chunk(width, _CODE_BYTES), _FEWEST_ROWS), 0
        reading.chunk_bytes = min(size, self.n_rows or size) * width * _BYTES_PER_CELL
        with reporting(self.name):
            for frame in self._slices([self.names[column] for column in plan.columns or [0]], size):
                reading.progress.update("Reading", start / self.n_rows if self.n_rows else None)
                yield _PolarsChunk(self, frame, start)
                start += frame.height


class _PolarsChunk(Chunk):
    def __init__(self, table: PolarsTable, frame: pl.DataFrame, start: int) -> None:
        self._table, self._frame, self._start, self.n_rows = table, frame, start, frame.height

    def _series(self, column: int) -> pl.Series:
        return self._frame.get_column(self._table.names[column])

    def where(self, row: int) -> str:
        return f"Row {self._start + row} of {self._table.name}"

    def coded(self, column: int) -> Coded:
        return self._table.code(self._series(column), column)

    def key(self, column: int) -> Texts:
        series = self._series(column)
        if _is_integer(series.dtype) or series.dtype.is_temporal():
            return Texts.of_numbers(_integers(series), series.is_not_null().to_numpy())
        if series.dtype == pl.Binary:
            series = series.bin.encode("hex")
        return _texts(series.fill_nan(None) if series.dtype.is_float() else series)

    def cells(self, columns: list[int]) -> Iterator[Cells]:
        for column in columns:
            series = self._series(column)
            if series.dtype not in _LIST_TYPES:
                yield Cells.one_a_row(self.coded(column), column)
                continue
            lists = series.arr.to_list() if series.dtype == pl.Array else series
            lengths = lists.list.len().fill_null(0)
            coded = self._table.code(lists.explode(empty_as_null=False, keep_nulls=False), column)
            yield Cells(offsets_of(lengths.to_numpy()), coded, column, lists.is_null().to_numpy())

    def has_numbers(self, column: int) -> bool:
        dtype = self._series(column).dtype
        return dtype.is_numeric() or dtype == pl.Boolean

    def numbers(self, column: int) -> np.ndarray:
        series = self._series(column)
        native = series.dtype in (pl.Float32, pl.Float64)
        native |= not series.has_nulls() and (_is_integer(series.dtype) or series.dtype == pl.Boolean)
        return (series if native else series.cast(pl.Float64)).to_numpy()

    def microseconds(self, column: int) -> tuple[Int64s, bool] | None:
        series = self._series(column)
        if series.dtype not in (pl.Date, pl.Datetime) or series.has_nulls():
            return None
        return series.dt.epoch("us").to_numpy(writable=True), bool(getattr(series.dtype, "time_zone", None))

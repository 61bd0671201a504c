"""A pandas frame as a table. A sparse column stays sparse."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from basketry.errors import InputError
from basketry.io.keys import KeyType
from basketry.io.labels import clean_label, not_a_label
from basketry.io.matrices import nonzero_cells
from basketry.io.reading import Reading
from basketry.io.tables import SAMPLE_ROWS, Cells, Chunk, Coded, ColumnKind, Plan, Table, is_list, open_lists
from basketry.io.texts import Texts
from basketry.rows import Int64s

# Each column of each chunk costs some microseconds, so a wide frame is not cut finer than this.
_FEWEST_ROWS = 1 << 16
_CHEAP_COPY = 1 << 22


def _factorized(array: Any) -> tuple[np.ndarray, Any]:
    try:
        codes, values = pd.factorize(array)
    except (TypeError, NotImplementedError) as error:
        raise not_a_label(TypeError(error)) from None
    return codes.astype(np.int32), values


def _value_of(values: Any, code: bytes) -> Any:
    return clean_label(values[int(np.frombuffer(code, np.int32)[0])])


class PandasTable(Table):
    name, format = "the data frame", "pandas"

    def __init__(self, frame: pd.DataFrame | pd.Series) -> None:
        if isinstance(frame, pd.Series):
            self.layout, frame = "baskets", frame.to_frame("items")
        self.names, self.n_rows, self.index = frame.columns.tolist(), len(frame), frame.index
        self._frame, self._types = frame, frame.dtypes.tolist()
        self._samples: dict[int, list[Any]] = {}
        self._keys: dict[int, tuple[np.ndarray, Any]] = {}

    @cached_property
    def matrix(self) -> np.ndarray | None:
        """All the cells, if they are numbers of one type, and are few or already lie row by row."""
        if len(set(self._types)) != 1 or not isinstance(self._types[0], np.dtype) or self._types[0].kind not in "biuf":
            return None
        by_rows = not self._frame.iloc[:, 0].to_numpy().flags.contiguous
        return self._frame.to_numpy() if by_rows or self._frame.size < _CHEAP_COPY else None

    @cached_property
    def arrays(self) -> list[Any]:
        if self.matrix is not None:
            return list(self.matrix.T)
        return [
            column.to_numpy() if isinstance(column.dtype, np.dtype) and column.dtype.kind not in "mM" else column.array
            for _, column in self._frame.items()
        ]

    def sample(self, column: int) -> list[Any]:
        if column not in self._samples:
            head = self.arrays[column][:SAMPLE_ROWS]
            values = np.asarray(head).tolist() if isinstance(head, pd.arrays.SparseArray) else head.tolist()
            plain = isinstance(head, np.ndarray) and head.dtype.kind in "biu"
            self._samples[column] = values if plain else [one if is_list(one) else clean_label(one) for one in values]
        return self._samples[column]

    def kind(self, column: int) -> ColumnKind | None:
        dtype = self._types[column]
        if self.layout == "baskets":
            return "list"
        if dtype.kind == "b":
            return "flag"
        if isinstance(dtype, pd.CategoricalDtype):
            return "category"
        if dtype.kind != "O" or isinstance(dtype, pd.StringDtype):
            return None
        first = next((value for value in self.arrays[column] if is_list(value) or clean_label(value) is not None), None)
        return "list" if is_list(first) else None

    def key_codes(self, column: int) -> tuple[np.ndarray, Any]:
        if column not in self._keys:
            codes, values = _factorized(self.arrays[column])
            if values.dtype.kind in "OU":
                codes[np.isin(codes, np.flatnonzero(np.asarray(values, object) == ""))] = -1
            self._keys[column] = codes, values
        return self._keys[column]

    def key_type(self, column: int) -> KeyType:
        return KeyType("codes", partial(_value_of, self.key_codes(column)[1]))

    def chunks(self, plan: Plan, reading: Reading) -> Iterator[Chunk]:
        size = max(reading.rows_per_chunk(len(plan.columns)), _FEWEST_ROWS)
        for start in range(0, len(self.index), size):
            reading.progress.update("Reading", start / len(self.index))
            yield _PandasChunk(self, slice(start, min(start + size, len(self.index))))


class _PandasChunk(Chunk):
    def __init__(self, table: PandasTable, rows: slice) -> None:
        self._table, self._rows, self.n_rows = table, rows, rows.stop - rows.start

    def _array(self, column: int) -> Any:
        return self._table.arrays[column][self._rows]

    def where(self, row: int) -> str:
        return f"Row {self._rows.start + row} of {self._table.name}"

    def coded(self, column: int) -> Coded:
        codes, values = _factorized(self._array(column))
        labels = values.tolist()
        if "" in (label for label in labels if isinstance(label, str)):
            empty = labels.index("")
            codes = np.where(codes == empty, -1, codes - (codes > empty)).astype(np.int32)
            del labels[empty]
        return Coded(codes, labels)

    def key(self, column: int) -> Texts:
        codes = self._table.key_codes(column)[0][self._rows]
        return Texts.of_numbers(codes, codes >= 0)

    def cells(self, columns: list[int]) -> Iterator[Cells]:
        for column in columns:
            if self._table.kind(column) == "list":
                yield open_lists(self._array(column), column)
            else:
                yield Cells.one_a_row(self.coded(column), column)

    def has_numbers(self, column: int) -> bool:
        return self._table.arrays[column].dtype.kind in "biuf"

    def numbers(self, column: int) -> np.ndarray:
        array = self._array(column)
        if isinstance(array, np.ndarray | pd.arrays.SparseArray):
            return np.asarray(array)
        return array.to_numpy(np.float64, na_value=np.nan)

    def nonzero(self, columns: list[int]) -> Iterator[tuple[Int64s, Int64s, np.ndarray]]:
        if (matrix := self._table.matrix) is not None:
            wanted = np.isin(np.arange(matrix.shape[1]), columns)
            for rows, places, values in nonzero_cells(matrix[self._rows]):
                kept = wanted[places]
                yield rows[kept], places[kept], values[kept]
            return
        for column in columns:
            array = self._table.arrays[column]
            if not isinstance(array, pd.arrays.SparseArray) or not (pd.isna(array.fill_value) or not array.fill_value):
                yield from super().nonzero([column])
                continue
            rows = array.sp_index.to_int_index().indices
            start, stop = rows.searchsorted(np.array([self._rows.start, self._rows.stop], rows.dtype))
            stored = start + np.flatnonzero(array.sp_values[start:stop])
            yield rows[stored] - self._rows.start, np.full(len(stored), column), array.sp_values[stored]

    def microseconds(self, column: int) -> tuple[Int64s, bool] | None:
        array = self._array(column)
        if not isinstance(array, pd.arrays.DatetimeArray) or array.isna().any():
            return None
        return array.as_unit("us").asi8.copy(), array.tz is not None

    def labels(self) -> Sequence[Any] | None:
        index = self._table.index
        return None if index.equals(pd.RangeIndex(len(index))) else index[self._rows].tolist()


def aligned_weights(weights: pd.Series, data: Any, keys: list[Any]) -> pd.Series:
    """In the order of the rows, or of the baskets. As in pandas, a Series goes by its index wherever that can count."""
    index, is_frame = weights.index, isinstance(data, pd.DataFrame | pd.Series)
    if is_frame and index.equals(data.index):
        return weights
    orders = [data.index] if is_frame else []
    if isinstance(data, pd.DataFrame) and keys and set(keys) <= set(data.columns):
        orders.append(data[keys].dropna().drop_duplicates().set_index(keys).index)
    for order in orders:
        if len(order) == len(index) and order.is_unique and index.is_unique and order.isin(index).all():
            return weights.reindex(order)
    if (is_frame or keys) and not index.equals(pd.RangeIndex(len(index))):
        raise InputError(
            "The index of weight matches neither the rows nor the basket ids of a pandas frame. Put the weights in a "
            "column, or give weight.to_numpy() to go by position."
        )
    return weights

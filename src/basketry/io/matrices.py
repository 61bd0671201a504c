"""NumPy and SciPy matrices: a row for each basket, and a column for each item, whose label is its position."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from basketry.errors import InputError
from basketry.io.grouping import gather
from basketry.io.reading import Batch, Reading
from basketry.rows import Int64s, Rows

_CELLS_PER_BATCH = 1 << 22
_FEWEST_ROWS = 1 << 12
_SAMPLE_ROWS = 200
_ENOUGH_CELLS = 30


def read_matrix(matrix: Any, reading: Reading) -> Iterator[Batch]:
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"A matrix needs two dimensions and real numbers, not the shape {matrix.shape} of {matrix.dtype}."
        )
    reading.budget.require(48 * matrix.shape[1], f"to label {matrix.shape[1]:,} columns")
    reading.append_new(list(range(matrix.shape[1])))
    reading.describe("one-hot matrix")
    if isinstance(matrix, np.ndarray):
        return _read_dense(np.asarray(np.ma.filled(matrix, 0)), reading)
    return _read_sparse(matrix.tocsr(), reading)


def nonzero_cells(matrix: np.ndarray) -> Iterator[tuple[Int64s, Int64s, np.ndarray]]:
    """Rows, columns and values, found in the order of memory: across it is many times slower."""
    if abs(matrix.strides[0]) < abs(matrix.strides[1]):
        yield from ((rows, columns, values) for columns, rows, values in nonzero_cells(matrix.T))
        return
    width = max(matrix.shape[1], 1)
    step = max(_CELLS_PER_BATCH // width, 1)
    for start in range(0, len(matrix), step):
        part = matrix[start : start + step]
        rows, columns = np.divmod(np.flatnonzero(part if part.dtype == bool else part != 0), width)
        yield rows + start, columns, part[rows, columns]


def _read_dense(matrix: np.ndarray, reading: Reading) -> Iterator[Batch]:
    n_rows, width = matrix.shape
    head = matrix[:_SAMPLE_ROWS]
    if reading.options.layout is None and head.size >= _ENOUGH_CELLS and head.max() > 1 and (head > 0).mean() > 0.9:
        raise InputError(
            "This matrix has hardly any zeros, so it may list item ids. Give layout='baskets' if it does, or "
            "layout='onehot' if each column is an item and each cell its quantity."
        )
    step = max(_CELLS_PER_BATCH // max(width, 1), _FEWEST_ROWS)
    for start in range(0, n_rows, step):
        part, pairs = matrix[start : start + step], []
        n_nulls = np.zeros(len(part), np.int64)
        for rows, columns, values in nonzero_cells(part):
            _refuse_negative(values)
            present = values > 0
            np.add.at(n_nulls, rows[~present], 1)
            pairs.append((rows[present].astype(np.int32), columns[present].astype(np.int32)))
        reading.progress.update("Reading", start / n_rows)
        yield Batch(Rows(*gather(pairs, len(part)), (n_nulls < max(width, 1)).astype(np.int64)))


def _read_sparse(matrix: Any, reading: Reading) -> Iterator[Batch]:
    n_rows, start = matrix.shape[0], 0
    while start < n_rows:
        reach = int(np.searchsorted(matrix.indptr, int(matrix.indptr[start]) + _CELLS_PER_BATCH))
        stop = min(reach, start + _CELLS_PER_BATCH, n_rows)
        # A copy, so that the caller's matrix is never changed.
        part = matrix[start:stop].copy()
        part.sum_duplicates()
        _refuse_negative(part.data)
        part.data = part.data > 0
        part.eliminate_zeros()
        reading.progress.update("Reading", start / n_rows)
        yield Batch(Rows(part.indptr.astype(np.int64), part.indices.astype(np.int32), np.ones(stop - start, np.int64)))
        start = stop


def _refuse_negative(values: np.ndarray) -> None:
    if values.dtype.kind in "if" and (negative := values < 0).any():
        raise InputError(f"A matrix holds true, false or quantities from 0, but this one has {values[negative][0]}.")

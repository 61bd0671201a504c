"""The watched baskets by item, so that the baskets which share items with a changed one are found at once."""

from typing import NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at
from basketry.live.table import FULL, SetTable, entry_of, look_ahead
from basketry.resources import Budget
from basketry.rows import Int32s, Int64s, Rows, offsets_of

_SPARE = 1024
_BYTES_PER_CELL = 64
_COLUMN = np.dtype([("start", np.int64), ("size", np.int64), ("room", np.int64), ("total", np.int64)])


class Index(NamedTuple):
    """Each distinct basket is an entry of `baskets` and a bit, which it keeps when its last copy leaves.

    An item's column is the bit set of its baskets without the zero words: `size` of them from `start`, where
    `words[cell]` is word number `places[cell]`. `total` is the item's count. A column that outgrows its `room` moves to
    `free[0]`. `present` and `repeated` are the bit sets of the baskets with any copies and with more than one.
    """

    baskets: SetTable
    copies: Int64s
    present: Int64s
    repeated: Int64s
    columns: np.ndarray
    places: Int32s
    words: Int64s
    free: Int64s

    @classmethod
    def of(cls, rows: Rows, n_items: int, n_more_cells: int, budget: Budget) -> Index:
        """With room for half as much again, and for a basket of `n_more_cells` items."""
        n_rows, n_items = rows.n_rows * 3 // 2 + _SPARE, 2 * n_items + _SPARE
        n_cells, n_words = len(rows.items) * 3 // 2 + n_more_cells + 16 * _SPARE, n_rows // 64 + 1
        budget.require(_BYTES_PER_CELL * (len(rows.items) + n_rows + n_items), "to index the watched baskets")
        columns = np.zeros(n_items, _COLUMN)
        uses = np.bincount(rows.items, minlength=n_items)
        columns["room"] = (uses * 3 // 2 + (uses > 0)).clip(max=n_words)
        starts = offsets_of(columns["room"])
        columns["start"] = starts[:-1]
        pool = 2 * starts[-1] + 4 * n_more_cells + 16 * _SPARE
        index = cls(
            SetTable.empty(n_rows, n_cells, n_items),
            np.zeros(n_rows, np.int64),
            np.zeros(n_words, np.int64),
            np.zeros(n_words, np.int64),
            columns,
            np.empty(pool, np.int32),
            np.empty(pool, np.int64),
            starts[-1:].copy(),
        )
        for piece in rows.pieces(1 << 22):
            _fill(index, piece)
        return index

    def held(self) -> Rows:
        rows = self.baskets.rows(self.copies)
        return rows.take(rows.counts > 0)


@inlined
def _grown(room: int) -> int:
    return 2 * room + 4


@inlined
def _append(index: Index, item: int, row: int) -> None:
    column = index.columns[item]
    if not column.size or index.places[column.start + column.size - 1] != row >> 6:
        if column.size == column.room:
            for cell in range(column.size):
                index.places[index.free[0] + cell] = index.places[column.start + cell]
                index.words[index.free[0] + cell] = index.words[column.start + cell]
            column.start, column.room = index.free[0], _grown(column.room)
            index.free[0] += column.room
        index.places[column.start + column.size] = row >> 6
        index.words[column.start + column.size] = 0
        column.size += 1
    index.words[column.start + column.size - 1] |= 1 << (row & 63)


@inlined
def row_of(index: Index, items: Int32s, length: int) -> int:
    """The basket's entry, which is made if it is new, or FULL."""
    needed, n_rows = 0, index.baskets.size[0]
    for position in range(length):
        column = index.columns[items[position]]
        if column.size == column.room:
            needed += _grown(column.room)
    row = entry_of(index.baskets, items, length, index.free[0] + needed <= len(index.words))
    if row != FULL and row == n_rows:
        for position in range(length):
            _append(index, items[position], row)
    return row


@inlined
def add_copies(index: Index, row: int, copies: int) -> None:
    index.copies[row] += copies
    place, bit = row >> 6, 1 << (row & 63)
    index.present[place] = index.present[place] & ~bit | (bit if index.copies[row] > 0 else 0)
    index.repeated[place] = index.repeated[place] & ~bit | (bit if index.copies[row] > 1 else 0)
    for cell in range(index.baskets.offsets[row], index.baskets.offsets[row + 1]):
        index.columns[index.baskets.items[cell]].total += copies


@kernel
def _fill(index: Index, rows: Rows) -> None:
    for position in range(len(rows.counts)):
        look_ahead(index.baskets, rows, position)
        start = rows.offsets[position]
        add_copies(
            index, row_of(index, at(rows.items, start), rows.offsets[position + 1] - start), rows.counts[position]
        )

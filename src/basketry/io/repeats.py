"""A basket is a set, so every reader drops the items that a row repeats."""

import numpy as np

from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.rows import Int32s, Int64s, Rows


def trimmed(array: np.ndarray, size: int) -> np.ndarray:
    """The start of an array, copied if it would keep much more alive than its `nbytes` tells."""
    return array[:size] if 5 * size >= 4 * len(array) else array[:size].copy()


def as_sets(offsets: Int64s, items: Int32s, n_items: int, counts: Int64s | None = None) -> Rows:
    """Rows without repeated or negative ids. It takes over both arrays, and changes them in place."""
    size = _drop_repeats(offsets, items, np.zeros(n_items + 1, np.int32))
    return Rows(offsets, trimmed(items, size), np.ones(len(offsets) - 1, np.int64) if counts is None else counts)


def recoded_as_sets(rows: Rows, new_ids: Int32s) -> Rows:
    """`Rows.recoded`, where several items may get the same id."""
    rows, ids = rows.recoded(new_ids), new_ids[new_ids >= 0]
    if len(np.unique(ids)) == len(ids):
        return rows
    return as_sets(rows.offsets, rows.items, int(ids.max()) + 1, rows.counts)


@kernel
def _drop_repeats(offsets: Int64s, items: Int32s, last_rows: Int32s) -> int:
    cells, last_row_of = at(items, 0), at(last_rows, 0)
    start = filled = offsets[0]
    for row in range(1, len(offsets)):
        # The first slot stands for the id -1, which is thus always a repeat.
        last_row_of[0] = row
        for cell in range(start, offsets[row]):
            cells[filled] = item = cells[cell]
            filled += last_row_of[item + 1] != row
            last_row_of[item + 1] = row
        start, offsets[row] = offsets[row], filled
    return filled

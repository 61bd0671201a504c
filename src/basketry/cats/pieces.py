"""Cutting a large batch into pieces that fall into different branches, so that their trees merge almost for free."""

import numpy as np

from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.rows import Int32s, Int64s, Rows

_CELLS_PER_PIECE = 1 << 18
# A row's key is a bit for each of the most frequent items that it lacks, then the ranks of its next two items.
_FLAGGED_RANKS = 22
_RANK_BITS = 20
_LAST_RANK = (1 << _RANK_BITS) - 1


def cut_into_pieces(rows: Rows, item_counts: Int64s) -> list[Int64s]:
    """The positions of each piece's rows. Equal rows share a piece, and similar ones are neighbours."""
    ranks = np.empty(len(item_counts), np.int32)
    ranks[np.argsort(-item_counts, kind="stable")] = np.minimum(np.arange(len(ranks)), _LAST_RANK)
    keys = np.empty(rows.n_rows, np.int64)
    _write_keys(rows, ranks, keys)
    order = np.argsort(keys)
    step = max(1, rows.n_rows * _CELLS_PER_PIECE // (len(rows.items) + rows.n_rows))
    cuts = np.unique(np.searchsorted(keys, keys[order[step::step]], sorter=order))
    return np.split(order, cuts[cuts > 0])


@kernel
def _write_keys(rows: Rows, item_ranks: Int32s, keys: Int64s) -> None:
    items, ranks = at(rows.items, 0), at(item_ranks, 0)
    for row in range(len(keys)):
        lacking, first, second = (1 << _FLAGGED_RANKS) - 1, _LAST_RANK, _LAST_RANK
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            rank = ranks[items[cell]]
            lacking ^= (1 << (_FLAGGED_RANKS - 1)) >> min(rank, _FLAGGED_RANKS)
            rank = _LAST_RANK if rank < _FLAGGED_RANKS else rank
            first, second = min(first, rank), min(second, max(first, rank))
        keys[row] = (((lacking << _RANK_BITS) | first) << _RANK_BITS) | second

"""Dense baskets as a table of columns from the start. It is built a batch at a time, and is smaller than its rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basketry.jit import kernel
from basketry.jit.lanes import LANES
from basketry.jit.machine import at
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows

_PIECE_CELLS = 1 << 19
_LEAST_DENSITY = 1 / 8


def suits_bit_table(counts: Int64s, n_baskets: int) -> bool:
    """From each rank's count. Every child reads the whole table, so it must be dense."""
    return bool(counts.sum(dtype=np.float64) > _LEAST_DENSITY * n_baskets * len(counts))


class BitTable(NamedTuple):
    """`blocks` hold the words of `columns.py`, with a shift for each. Only the first `n_owners` ranks are searched."""

    blocks: list[Int64s]
    shifts: Int64s
    counts: Int64s
    n_owners: int

    @classmethod
    def of(cls, batches: Iterable[Rows], ranks: Int32s, counts: Int64s, n_owners: int, threads: int) -> BitTable:
        """`ranks[item]` is -1 for an item to leave out, and `counts` has the count of each rank."""
        stride = len(counts) + -len(counts) % LANES

        def blocks_of(rows: Rows) -> list[tuple[Int64s, int]]:
            any_weight, found = int(np.bitwise_or.reduce(rows.counts)), []
            for shift in (shift for shift in range(63) if any_weight >> shift & 1):
                positions = np.flatnonzero(rows.counts >> shift & 1)
                # One spare word at the front takes the items that are left out.
                words = np.zeros(1 + stride * -(-len(positions) // 64), np.int64)
                _set_bits(rows, positions, ranks, stride, words)
                found.append((words[1:], shift))
            return found

        pieces = (piece for batch in batches for piece in batch.pieces(_PIECE_CELLS))
        made = [block for blocks in parallel_map(blocks_of, pieces, threads) for block in blocks]
        shifts = np.repeat([shift for _, shift in made], [len(words) // stride for words, _ in made])
        return cls([words for words, _ in made], shifts, counts, n_owners)


@kernel
def _set_bits(rows: Rows, positions: Int64s, ranks: Int32s, stride: int, words: Int64s) -> None:
    items, rank_of, table = at(rows.items, 0), at(ranks, 0), at(words, 0)
    for place in range(len(positions)):
        start, bit = 1 + (place >> 6) * stride, 1 << (place & 63)
        for cell in range(rows.offsets[positions[place]], rows.offsets[positions[place] + 1]):
            rank = rank_of[items[cell]]
            table[start + rank if rank >= 0 else 0] |= bit

"""Merging equal rows."""

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import Pointer, at, bit_length, shift_down
from basketry.rows import Int32s, Int64s, Rows, scramble


def row_hashes(rows: Rows) -> Int64s:
    """Equal sets have equal hashes, whatever the order of their items."""
    hashes = np.empty(rows.n_rows, np.int64)
    _hash_rows(rows, hashes)
    return hashes


def condensed(rows: Rows) -> Rows:
    """Each distinct row once, with the sum of its counts. Rows must list their items in one order."""
    out = Rows.empty(rows.n_rows, len(rows.items))
    return out.between(0, _condense(rows, out, np.zeros(4 * rows.n_rows + 1, np.int32)))


@inlined
def hash_of(items: Pointer, start: int, stop: int) -> int:
    total = 0
    while start < stop:
        total += scramble(items[start])
        start += 1
    return total


@inlined
def slot_bits(n_rows: int) -> int:
    """`merge_row` needs 2 to this power of slots, fewer than four a row, for this many rows."""
    return bit_length(2 * n_rows - 1)


@inlined
def merge_row(out: Rows, first: int, n_rows: int, end: int, count: int, slots: Pointer, bits: int) -> int:
    """Keep the row written from `offsets[n_rows]` to `end`, or add its count to its twin among the rows from `first`.

    Returns the new number of rows. A slot holds a row plus one, so slots of rows before `first` count as free.
    """
    offsets, items, counts = at(out.offsets, 0), at(out.items, 0), at(out.counts, 0)
    start = offsets[n_rows]
    slot = shift_down(hash_of(items, start, end), 64 - bits)
    while slots[slot] > first:
        twin = slots[slot] - 1
        cell, other = start, offsets[twin]
        if offsets[twin + 1] - other == end - start:
            while cell < end and items[cell] == items[other]:
                cell += 1
                other += 1
            if cell == end:
                counts[twin] += count
                return n_rows
        slot = (slot + 1) & ((1 << bits) - 1)
    slots[slot], offsets[n_rows + 1], counts[n_rows] = n_rows + 1, end, count
    return n_rows + 1


@kernel
def _hash_rows(rows: Rows, hashes: Int64s) -> None:
    for row in range(len(hashes)):
        hashes[row] = hash_of(at(rows.items, 0), rows.offsets[row], rows.offsets[row + 1])


@kernel
def _condense(rows: Rows, out: Rows, slots: Int32s) -> int:
    n_rows, bits = 0, slot_bits(len(rows.counts))
    for row in range(len(rows.counts)):
        end = out.offsets[n_rows]
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            out.items[end] = rows.items[cell]
            end += 1
        n_rows = merge_row(out, 0, n_rows, end, rows.counts[row], at(slots, 0), bits)
    return n_rows

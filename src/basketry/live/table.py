"""A hash table of sets of items, which numbers them in the order of their arrival and never forgets one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.jit import inlined, kernel
from basketry.jit.machine import at, prefetch, shift_down
from basketry.rows import Int32s, Int64s, Rows, scramble

FULL = -1
_ROWS_AHEAD = 8
_ENTRY_BITS = 36
_ENTRY_MASK = (1 << _ENTRY_BITS) - 1


class SetTable(NamedTuple):
    """Entry `e` is `items[offsets[e]:offsets[e + 1]]`. A slot has the top of a hash and `e + 1`, or is 0.

    `size` has one element, the number of entries. `marks` has one for each item id, and is zero between calls.
    """

    offsets: Int64s
    items: Int32s
    slots: Int64s
    size: Int64s
    marks: NDArray[np.uint8]

    @classmethod
    def empty(cls, n_entries: int, n_cells: int, n_items: int) -> SetTable:
        """With room for so many sets, items in them, and item ids."""
        return cls(
            np.zeros(n_entries + 1, np.int64),
            np.empty(n_cells, np.int32),
            np.zeros(1 << (n_entries * 3 // 2 + 1).bit_length(), np.int64),
            np.zeros(1, np.int64),
            np.zeros(n_items, np.uint8),
        )

    def rows(self, counts: Int64s) -> Rows:
        """A view of the entries, with these counts."""
        size = self.size[0]
        return Rows(self.offsets[: size + 1], self.items[: self.offsets[size]], counts[:size])

    def entries_of(self, rows: Rows, *, add: bool) -> Int64s:
        """Each row's entry, or -1. With `add`, there must be room for the new ones."""
        entries = np.empty(rows.n_rows, np.int64)
        done = 0
        for piece in rows.pieces(1 << 22):
            _look_up(self, piece, add, entries[done : done + piece.n_rows])
            done += piece.n_rows
        return entries


@inlined
def _is_entry(table: SetTable, entry: int, items: Int32s, length: int) -> bool:
    if table.offsets[entry + 1] - table.offsets[entry] != length:
        return False
    marks, held, shared = at(table.marks, 0), at(table.items, table.offsets[entry]), 0
    for position in range(length):
        marks[items[position]] = 1
    for position in range(length):
        shared += marks[held[position]]
    for position in range(length):
        marks[items[position]] = 0
    return shared == length


@inlined
def _hash(items: Int32s, length: int) -> int:
    code = 0
    for position in range(length):
        code += scramble(items[position])
    return code


@inlined
def _first_slot(table: SetTable, code: int) -> int:
    return shift_down(code, 8) & len(table.slots) - 1


@inlined
def look_ahead(table: SetTable, rows: Rows, row: int) -> None:
    """Start loading the slot of a row that is soon to be looked up."""
    ahead = min(row + _ROWS_AHEAD, len(rows.counts) - 1)
    code = _hash(at(rows.items, rows.offsets[ahead]), rows.offsets[ahead + 1] - rows.offsets[ahead])
    prefetch(table.slots, _first_slot(table, code))


@inlined
def entry_of(table: SetTable, items: Int32s, length: int, add: bool) -> int:
    """The entry of the set `items[:length]`. It is -1 if the set is absent, and is not to be added or does not fit."""
    code, slots, mask = _hash(items, length), at(table.slots, 0), len(table.slots) - 1
    slot, tag = _first_slot(table, code), code & ~_ENTRY_MASK
    while slots[slot]:
        entry = (slots[slot] & _ENTRY_MASK) - 1
        if slots[slot] & ~_ENTRY_MASK == tag and _is_entry(table, entry, items, length):
            return entry
        slot = slot + 1 & mask
    entry = table.size[0]
    start = table.offsets[entry]
    if not add or entry + 1 == len(table.offsets) or start + length > len(table.items):
        return FULL
    target = at(table.items, start)
    for position in range(length):
        target[position] = items[position]
    table.offsets[entry + 1] = start + length
    table.size[0] = entry + 1
    slots[slot] = tag | entry + 1
    return entry


@kernel
def _look_up(table: SetTable, rows: Rows, add: bool, entries: Int64s) -> None:
    for row in range(len(rows.counts)):
        look_ahead(table, rows, row)
        start = rows.offsets[row]
        entries[row] = entry_of(table, at(rows.items, start), rows.offsets[row + 1] - start, add)

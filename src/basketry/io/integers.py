"""Ids for 64-bit integers, in order of first appearance, with no Python object for an integer seen before."""

from typing import NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at, bit_length, shift_down
from basketry.rows import Int32s, Int64s, scramble

SMALL = 1_000_000
_GROWTH = 4


class Packed(NamedTuple):
    """Integers in half the space. A cell is a value below `bound`, at most `SMALL`, or else `~i` for `large[i]`."""

    cells: Int32s
    large: Int64s
    bound: int

    @classmethod
    def of(cls, values: Int64s) -> Packed:
        cells, large = values.astype(np.int32), np.flatnonzero(values.view(np.uint64) >= SMALL)
        cells[large] = ~np.arange(len(large))
        return cls(cells, values[large], int(cells.max(initial=0)) + 1)


class _Table(NamedTuple):
    """A small value's id is at `direct[value]`, and a large one's in a hashed slot, half of which are free (-1)."""

    direct: Int32s
    slots: Int32s
    values: Int64s


class IntegerIds:
    def __init__(self) -> None:
        self._table = _Table(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64))
        self._size = 0
        self._grow(1 << 12, 1 << 12)

    @property
    def values(self) -> Int64s:
        """The integer of each id."""
        return self._table.values[: self._size]

    def replace(self, numbers: Packed) -> Int32s:
        """Turn the cells into ids, in place."""
        if numbers.bound > len(self._table.direct):
            self._grow(min(2 * numbers.bound, SMALL), len(self._table.values))
        done = 0
        while True:
            done, self._size = _replace(self._table, self._size, numbers, done)
            if done == len(numbers.cells):
                return numbers.cells
            self._grow(len(self._table.direct), _GROWTH * self._size)

    def _grow(self, bound: int, capacity: int) -> None:
        known = Packed.of(self.values)
        self._table = _Table(
            np.full(bound, -1, np.int32), np.full(2 * capacity, -1, np.int32), np.empty(capacity, np.int64)
        )
        _replace(self._table, 0, known, 0)


@inlined
def _slot_of(table: _Table, value: int) -> int:
    last_slot = len(table.slots) - 1
    slot = shift_down(scramble(value), 64 - bit_length(last_slot))
    while table.slots[slot] >= 0 and table.values[table.slots[slot]] != value:
        slot = (slot + 1) & last_slot
    return slot


@kernel
def _replace(table: _Table, size: int, numbers: Packed, start: int) -> tuple[int, int]:
    """Go on from `start` until the table is full. Returns the cell that was reached, and the table's new size."""
    cells, direct = at(numbers.cells, 0), at(table.direct, 0)
    for cell in range(start, len(numbers.cells)):
        value = np.int64(cells[cell])
        if value >= 0:
            home = at(direct, value)
        else:
            value = numbers.large[~value]
            home = at(table.slots, _slot_of(table, value))
        if home[0] < 0:
            if size == len(table.values):
                return cell, size
            home[0], table.values[size] = size, value
            size += 1
        cells[cell] = home[0]
    return len(numbers.cells), size

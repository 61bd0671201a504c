"""Ids for 64-bit integers, in order of first appearance, with no Python object for an integer seen before."""

from typing import NamedTuple

import numpy as np

from basketry.jit import kernel
from basketry.jit.machine import at, bit_length, shift_down
from basketry.rows import Int32s, Int64s

# Multiplying by this spreads consecutive integers evenly, so that they seldom share a slot.
SPREAD = 0x9E3779B97F4A7C15 - 2**64
_SLOTS_PER_VALUE = 2
_GROWTH = 4


class _Table(NamedTuple):
    """A slot holds the id of a value, or -1. The slots are a power of two, and at most half of them are used."""

    slots: Int32s
    values: Int64s


def _table(capacity: int) -> _Table:
    return _Table(np.full(_SLOTS_PER_VALUE * capacity, -1, np.int32), np.empty(capacity, np.int64))


class IntegerIds:
    def __init__(self) -> None:
        self._table = _table(1 << 13)
        self._size = 0

    @property
    def values(self) -> Int64s:
        """The integer of each id."""
        return self._table.values[: self._size]

    def add_all(self, values: Int64s) -> Int32s:
        ids, done = np.empty(len(values), np.int32), 0
        while True:
            added, self._size = _look_up(self._table, self._size, values[done:], ids[done:])
            done += added
            if done == len(values):
                return ids
            known, self._table = self.values, _table(_GROWTH * self._size)
            _look_up(self._table, 0, known, np.empty(len(known), np.int32))


@kernel
def _look_up(table: _Table, size: int, values: Int64s, ids: Int32s) -> tuple[int, int]:
    """Fill `ids` until the table is full. Returns how many were filled, and the table's new size."""
    slots, known, wanted, found = at(table.slots, 0), at(table.values, 0), at(values, 0), at(ids, 0)
    last_slot = len(table.slots) - 1
    spare_bits = 64 - bit_length(last_slot)
    for cell in range(len(values)):
        value = wanted[cell]
        slot = shift_down(value * SPREAD, spare_bits)
        while slots[slot] >= 0 and known[slots[slot]] != value:
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            if size == len(table.values):
                return cell, size
            slots[slot], known[size] = size, value
            size += 1
        found[cell] = slots[slot]
    return len(values), size

"""The count of any itemset in one memory access.

Each item has a random 64-bit key, and a set's hash is the sum of its keys, so taking an item out of a set is one
subtraction. The table stores hashes in place of sets. It is built only if all its hashes differ, so the answer for a
set that it holds is exact.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.jit import inlined, kernel
from basketry.jit.machine import at, prefetch, shift_down
from basketry.rows import Int64s, Rows

BYTES_PER_ITEMSET = 32
MOST_ITEMSETS = 2**31 - 1

_SLOTS_PER_ITEMSET = 2
_CELLS_PER_CALL = 1 << 24
_LOOK_AHEAD = 16
_SEEDS = (1, 2, 3)


class CountIndex(NamedTuple):
    """An open hash table. `slots` is pairs of a hash and a count, and a count of 0 marks a free slot."""

    keys: Int64s
    slots: Int64s
    n_slots: int

    @classmethod
    def of(cls, batches: Iterable[Rows], n_itemsets: int, n_items: int) -> CountIndex:
        """`batches` may be read more than once, and hold `n_itemsets` distinct itemsets together."""
        n_slots = _SLOTS_PER_ITEMSET * n_itemsets + 1
        for seed in _SEEDS:
            keys = np.random.PCG64(seed).random_raw(n_items).view(np.int64)
            index = cls(keys, np.zeros(2 * n_slots, np.int64), n_slots)
            if all(_insert(index, piece) for batch in batches for piece in batch.pieces(_CELLS_PER_CALL)):
                return index
        raise InputError("These itemsets list the same itemset twice.")

    def counts_of(self, itemsets: Rows) -> Int64s:
        """The count of each of these itemsets, and 0 for one that is absent."""
        counts = np.empty(itemsets.n_rows, np.int64)
        _look_up(self, itemsets, counts)
        return counts


@inlined
def hash_of(index: CountIndex, itemsets: Rows, row: int) -> int:
    keys, items = at(index.keys, 0), at(itemsets.items, 0)
    total = 0
    for cell in range(itemsets.offsets[row], itemsets.offsets[row + 1]):
        total += keys[items[cell]]
    return total


@inlined
def _home(index: CountIndex, set_hash: int) -> int:
    return 2 * shift_down(shift_down(set_hash, 32) * index.n_slots, 32)


@inlined
def expect(index: CountIndex, set_hash: int) -> None:
    """Start loading the slot of a set that will be asked for soon."""
    prefetch(index.slots, _home(index, set_hash))


@inlined
def _place_of(index: CountIndex, set_hash: int) -> int:
    """Where this hash is, or else the free slot where it belongs."""
    slots, place = at(index.slots, 0), _home(index, set_hash)
    while slots[place] != set_hash and slots[place + 1]:
        place = place + 2 if place + 2 < len(index.slots) else 0
    return place


@inlined
def count_at(index: CountIndex, set_hash: int) -> int:
    return at(index.slots, 1)[_place_of(index, set_hash)]


@kernel
def _insert(index: CountIndex, itemsets: Rows) -> bool:
    """False if two hashes are equal."""
    waiting = np.empty(_LOOK_AHEAD, np.int64)
    for ahead in range(len(itemsets.counts) + _LOOK_AHEAD):
        turn, row = ahead % _LOOK_AHEAD, ahead - _LOOK_AHEAD
        if row >= 0:
            place = _place_of(index, waiting[turn])
            if index.slots[place + 1]:
                return False
            index.slots[place], index.slots[place + 1] = waiting[turn], itemsets.counts[row]
        if ahead < len(itemsets.counts):
            waiting[turn] = hash_of(index, itemsets, ahead)
            expect(index, waiting[turn])
    return True


@kernel
def _look_up(index: CountIndex, itemsets: Rows, counts: Int64s) -> None:
    for row in range(len(counts)):
        counts[row] = count_at(index, hash_of(index, itemsets, row))

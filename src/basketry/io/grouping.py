"""Gathering the rows that share a key into baskets, in any order and at any size.

While they fit, rows are held as pairs of a key's id and an item. Past that, the partial baskets go to disk in parts, by
a hash of their key, and each part is gathered again on its own.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from basketry.errors import InputError
from basketry.io.keys import Keys, KeyType
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets
from basketry.io.texts import NULL, TextIds, Texts, joined
from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.rows import Int32s, Int64s, Rows, offsets_of
from basketry.spool import Scratch

_PART_BITS = 6
# The low half of a hash picks parts, because the high half picks slots.
_DEEPEST = 32 // _PART_BITS
_SHARE_OF_MEMORY = 8
_LEAST_ROOM = 1 << 22
_CELLS_PER_BATCH = 1 << 21
_NO_WEIGHT = -1

Pairs = tuple[Int32s, Int32s]


def owners_of(offsets: Int64s, ids: Int32s | None = None) -> Int32s:
    """For each cell, its row, or that row's id."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32) if ids is None else ids, np.diff(offsets))


def gather(pairs: list[Pairs], n_owners: int) -> tuple[Int64s, Int32s]:
    """The offsets and the items of each owner. Pairs with no owner are left out. It empties `pairs` as it goes."""
    lengths = np.zeros(n_owners + 1, np.int64)
    for owners, _ in pairs:
        _count(owners, lengths)
    offsets = offsets_of(lengths[1:])
    items, cursors = np.empty(offsets[-1], np.int32), offsets.copy()
    pairs.reverse()
    while pairs:
        _scatter(*pairs.pop(), cursors, items)
    return offsets, items


class Grouper:
    """`in_order` keeps the baskets in order of their first row, and so in memory."""

    def __init__(self, reading: Reading, types: Sequence[KeyType], in_order: bool, depth: int = 0) -> None:
        self._reading, self.types, self._depth = reading, types, depth
        self._may_spill = not in_order and depth < _DEEPEST
        self._room = max(reading.budget.available() // _SHARE_OF_MEMORY, _LEAST_ROOM)
        self._scratch, self._weighted = Scratch(), False
        self._parts: list[list[int]] = [[] for _ in range(1 << _PART_BITS)]
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._keys, self._weights, self._size = TextIds(), np.empty(0, np.int64), 0
        self._pairs: list[Pairs] = []
        self._times: list[tuple[Int32s, Int64s]] = []

    def close(self) -> None:
        self._scratch.close()

    def add(self, keys: Texts, rows: Rows, weighted: bool, times: Int64s | None = None) -> None:
        """`rows` may repeat items, and hold -1. Rows with a null key are left out."""
        ids = self._keys.add_all(keys)
        self._weighted |= weighted
        if weighted:
            self._note_weights(ids, rows.counts)
        if times is not None:
            self._times.append((ids, times))
        self._pairs.append((owners_of(rows.offsets, ids), rows.items))
        self._size += 2 * rows.items.nbytes
        held = self._size + self._keys.nbytes + self._weights.nbytes
        if held > self._room and self._may_spill:
            self._spill()
        elif held > _LEAST_ROOM:
            advice = "Give the file itself to mine, which can use the disk."
            self._reading.budget.require(held, "to group these rows into baskets", advice)

    def _note_weights(self, ids: Int32s, weights: Int64s) -> None:
        if len(self._weights) < len(self._keys):
            self._weights = np.append(self._weights, np.full(len(self._keys), _NO_WEIGHT))
        ids, weights = ids[ids != NULL], weights[ids != NULL]
        earlier = self._weights[ids]
        self._weights[ids] = weights
        others = np.where(earlier == _NO_WEIGHT, self._weights[ids], earlier)
        if len(differing := np.flatnonzero(others != weights)):
            row = differing[0]
            raise InputError(
                f"The basket {Keys(self._keys.texts(), self.types)[ids[row]]!r:.60} has the weights {others[row]} and "
                f"{weights[row]}. A weight is a number of copies of a whole basket, not an item's quantity."
            )

    def _take_baskets(self) -> tuple[Texts, Rows, Int64s | None]:
        keys, n_keys, times = self._keys.texts(), len(self._keys), None
        if self._times:
            # One more place takes the times of rows with no key.
            times = np.full(n_keys + 1, np.iinfo(np.int64).max)
            for ids, moments in self._times:
                np.minimum.at(times, ids, self._reading.clock.settle(moments))
        pairs, weights = self._pairs, self._weights[:n_keys].copy() if len(self._weights) else None
        self._start_afresh()
        rows = as_sets(*gather(pairs, n_keys), len(self._reading.vocabulary), weights)
        return keys, rows, None if times is None else times[:-1]

    def _spill(self) -> None:
        keys, rows, _ = self._take_baskets()
        parts = ((keys.hashes() >> (_PART_BITS * self._depth)) & (len(self._parts) - 1)).astype(np.int32)
        bounds, members = gather([(parts, np.arange(len(parts), dtype=np.int32))], len(self._parts))
        for part, places in enumerate(self._parts):
            chosen = members[bounds[part] : bounds[part + 1]].astype(np.int64)
            texts, taken = joined([keys.take(chosen)]), rows.take(chosen)
            weights = taken.counts if self._weighted else None
            lengths = [texts.lengths.astype(np.int32), taken.lengths.astype(np.int32)]
            places.append(self._scratch.put([texts.data, *lengths, taken.items, weights]))

    def finish(self) -> Iterator[Batch]:
        if not self._parts[0]:
            keys, rows, times = self._take_baskets()
            if self._reading.wants_keys:
                yield Batch(rows, Keys(keys, self.types), times)
            else:
                yield from map(Batch, rows.pieces(_CELLS_PER_BATCH))
            return
        self._spill()
        for done, places in enumerate(self._parts):
            self._reading.progress.update("Grouping", done / len(self._parts))
            with closing(Grouper(self._reading, self.types, False, self._depth + 1)) as inner:
                for data, key_lengths, lengths, items, weights in map(self._scratch.get, places):
                    counts = weights if weights is not None else np.ones(len(lengths), np.int64)
                    inner.add(Texts.packed(data, key_lengths), Rows(offsets_of(lengths), items, counts), self._weighted)
                yield from inner.finish()


@kernel
def _count(owners: Int32s, lengths: Int64s) -> None:
    totals = at(lengths, 0)
    for owner in owners:
        totals[owner + 1] += 1


@kernel
def _scatter(owners: Int32s, items: Int32s, cursors: Int64s, out: Int32s) -> None:
    next_cell, target = at(cursors, 0), at(out, 0)
    for cell in range(len(owners)):
        owner = owners[cell]
        if owner >= 0:
            target[next_cell[owner]] = items[cell]
            next_cell[owner] += 1

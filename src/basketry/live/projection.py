"""The baskets as one changed basket sees them: only its frequent items exist, and each has a whole bit set."""

from typing import NamedTuple

import numpy as np

from basketry.jit import inlined
from basketry.jit.machine import at, bit_length, lowest_bit, popcount
from basketry.live.index import Index
from basketry.rows import Int32s, Int64s
from basketry.supersets import first_at_or_after

ABSENT = -1

_GROUP = np.dtype([("place", np.int64), ("word", np.int64), ("copies", np.int64)])


class Projection(NamedTuple):
    """The changed basket's frequent items are numbered as *slots*. `bits` has a bit set of all baskets for each.

    The baskets that hold an itemset are a run of `groups`. A group is some bits of word number `place`, whose baskets
    have the same number of `copies`: a repeated basket has a group to itself.
    Between changes `bits` and `tally` are zero, and `slot_of` is ABSENT.
    """

    item_of: Int32s
    slot_of: Int32s
    bits: Int64s
    groups: np.ndarray
    tally: Int64s

    @classmethod
    def for_index(cls, index: Index, width: int) -> Projection:
        """With room for `width` slots."""
        n_items, n_bits = len(index.columns), width * len(index.present)
        return cls(
            np.empty(width, np.int32),
            np.full(n_items, ABSENT, np.int32),
            np.zeros(n_bits, np.int64),
            np.empty(n_bits, _GROUP),
            np.zeros(n_items, np.int64),
        )


@inlined
def bits_of(index: Index, projection: Projection, slot: int) -> Int64s:
    return at(projection.bits, slot * len(index.present))


@inlined
def show_item(index: Index, projection: Projection, slot: int, shown: bool) -> int:
    """Spread out or wipe the bit set of a slot's item. Returns the work that it took."""
    item = projection.item_of[slot]
    column, bits = index.columns[item], bits_of(index, projection, slot)
    places, words, mask = at(index.places, column.start), at(index.words, column.start), -1 if shown else 0
    for cell in range(column.size):
        bits[places[cell]] = words[cell] & mask
    projection.slot_of[item] = slot if shown else ABSENT
    return column.size


@inlined
def _put(projection: Projection, position: int, place: int, word: int, copies: int) -> int:
    group = projection.groups[position]
    group.place, group.word, group.copies = place, word, copies
    return position + (word != 0)


@inlined
def gather(index: Index, projection: Projection, slot: int) -> int:
    """Make the first run of groups, for one item. Returns its end, or -1 if it does not fit."""
    column, end = index.columns[projection.item_of[slot]], 0
    for cell in range(column.start, column.start + column.size):
        if end + 65 > len(projection.groups):
            return -1
        place = index.places[cell]
        repeated = index.words[cell] & index.repeated[place]
        end = _put(projection, end, place, index.words[cell] & index.present[place] & ~repeated, 1)
        while repeated:
            end = _put(projection, end, place, repeated & -repeated, index.copies[64 * place + lowest_bit(repeated)])
            repeated &= repeated - 1
    return end


@inlined
def narrow(projection: Projection, start: int, stop: int, bits: Int64s) -> int:
    """Follow a run with those of its baskets that are in `bits`. Returns the new run's end, or -1 if it may not fit."""
    if 2 * stop - start >= len(projection.groups):
        return -1
    end = stop
    for position in range(np.uint64(start), np.uint64(stop)):
        group = projection.groups[position]
        end = _put(projection, end, group.place, group.word & bits[group.place], group.copies)
    return end


@inlined
def count_within(projection: Projection, start: int, stop: int, bits: Int64s) -> int:
    count = 0
    for position in range(np.uint64(start), np.uint64(stop)):
        group = projection.groups[position]
        count += popcount(group.word & bits[group.place]) * group.copies
    return count


@inlined
def all_within(projection: Projection, start: int, stop: int, bits: Int64s) -> bool:
    position = start
    while position < stop and not projection.groups[position].word & ~bits[projection.groups[position].place]:
        position += 1
    return position == stop


@inlined
def _others(projection: Projection, position: int, row: int) -> int:
    """A group's word without one basket."""
    group = projection.groups[position]
    return group.word & ~((group.place == row >> 6) << (row & 63))


@inlined
def _held_by_others(index: Index, projection: Projection, start: int, stop: int, row: int, item: int) -> bool:
    column = index.columns[item]
    cell, end = column.start, column.start + column.size
    for position in range(start, stop):
        word, place = _others(projection, position, row), projection.groups[position].place
        if word:
            cell = first_at_or_after(at(index.places, 0), cell, end, place)
            if cell == end or index.places[cell] != place or word & ~index.words[cell]:
                return False
    return True


@inlined
def _tally(index: Index, projection: Projection, row: int, copies: int) -> None:
    for cell in range(index.baskets.offsets[row], index.baskets.offsets[row + 1]):
        projection.tally[index.baskets.items[cell]] += copies


@inlined
def others_share_an_outsider(index: Index, projection: Projection, start: int, stop: int, row: int) -> bool:
    """Whether a run's baskets other than `row`, of which there must be some, all hold an item that has no slot."""
    while not _others(projection, start, row):
        start += 1
    while not _others(projection, stop - 1, row):
        stop -= 1
    # Such an item is in the first basket and in the last, which seldom have much in common.
    first = 64 * projection.groups[start].place + lowest_bit(_others(projection, start, row))
    last = 64 * projection.groups[stop - 1].place + bit_length(_others(projection, stop - 1, row)) - 1
    _tally(index, projection, last, 1)
    shared = False
    for cell in range(index.baskets.offsets[first], index.baskets.offsets[first + 1]):
        item = index.baskets.items[cell]
        if projection.tally[item] and projection.slot_of[item] == ABSENT and not shared:
            shared = _held_by_others(index, projection, start, stop, row, item)
    _tally(index, projection, last, -1)
    return shared


@inlined
def best_outsider(index: Index, projection: Projection, start: int, stop: int) -> tuple[int, int]:
    """The highest count, among a run's baskets, of an item that has no slot; and the work that it took."""
    best = work = 0
    for sign in (1, -1):
        for position in range(start, stop):
            group = projection.groups[position]
            word = group.word
            while word:
                row = 64 * group.place + lowest_bit(word)
                word &= word - 1
                for cell in range(index.baskets.offsets[row], index.baskets.offsets[row + 1]):
                    item = index.baskets.items[cell]
                    projection.tally[item] += sign * group.copies
                    best = max(best, projection.tally[item] if projection.slot_of[item] == ABSENT else 0)
                    work += 1
    return best, work

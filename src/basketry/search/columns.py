"""Tables with a bit for each row and item, for few rows or many bits.

The table is stored a word of 64 rows at a time, so that one vector holds those rows for four items. Each word has a
shift: its rows weigh 2 to that power, and a row appears once for each set bit of its weight.
"""

from typing import NamedTuple

from basketry.jit import inlined
from basketry.jit.lanes import LANES, load, popcounts, spread, store
from basketry.jit.machine import Pointer, at, bit_length, can_squeeze, lowest_bit, opaque, popcount, squeezed
from basketry.search.frames import (
    COLUMNS,
    CRAMPED,
    DEFEATED,
    FOUND,
    WHOLE,
    Arena,
    Frame,
    Workspace,
    fits,
    padded,
    reserve,
)
from basketry.search.goal import ALL, CLOSED, Goal
from basketry.search.sorting_out import adopt, any_live, earlier_flags, flagged, judge

# Gathering a row costs as much as this many of its cells, and a cell as much as this many bits of a table of columns.
_ROW_COST = 8
_CELL_COST = 400
# Counting goes down the table for each vector of items, so it takes as many words at a time as the cache can hold.
_WORDS_PER_TILE = 96
_WORDS_TO_TRY = 3


class _Selection(NamedTuple):
    """For each word that has rows of the child: those rows, where the word starts in the parent, and its shift."""

    rows: Pointer
    origins: Pointer
    shifts: Pointer
    n_words: int


@inlined
def suits_columns(n_rows: int, n_items: int, n_cells: int) -> bool:
    """Whether the children cost less here than by gathering their rows."""
    row_length = n_cells / n_rows
    return padded(n_items) * n_items < _CELL_COST * row_length * (row_length + _ROW_COST)


@inlined
def lay_out_columns(frame: Frame, weights: Pointer, n_rows: int, space: Workspace) -> int:
    """Make an empty table with room for rows of these weights. Returns all their set bits, or 0 if it is cramped.

    `keys[shift]` is left just before the first bit of that shift's words.
    """
    any_weight = n_words = 0
    for row in range(n_rows):
        any_weight |= weights[row]
    for shift in range(bit_length(any_weight)):
        n_bits = 0
        for row in range(n_rows):
            n_bits += weights[row] >> shift & 1
        space.keys[shift] = 64 * n_words - 1
        n_words += (n_bits + 63) >> 6
    frame.weights, frame.table = reserve(frame, n_words), reserve(frame, n_words * padded(frame.n_items))
    if not fits(frame, space):
        return 0
    for word in range(n_words * padded(frame.n_items)):
        space.words[frame.table + word] = 0
    for shift in range(bit_length(any_weight)):
        for word in range((space.keys[shift] + 1) >> 6, n_words):
            space.words[frame.weights + word] = shift
    frame.layout = COLUMNS
    return any_weight


@inlined
def add_block_to_columns(frame: Frame, weights: Pointer, any_weight: int, n_cells: int, space: Workspace) -> None:
    """Set a bit for each cell of the block. A row takes a place only once it has an item."""
    table, stride = at(space.words, frame.table), padded(frame.n_items)
    items, rows = space.block_items, space.block_rows
    if any_weight == 1:
        place, last_row = space.keys[0], -1
        for cell in range(n_cells):
            place += rows[cell] != last_row
            last_row = rows[cell]
            table[(place >> 6) * stride + items[cell]] |= 1 << (place & 63)
        space.keys[0] = place
        any_weight = 0
    while any_weight:
        shift = lowest_bit(any_weight)
        any_weight &= any_weight - 1
        place, last_row, n_heavier = space.keys[shift], -1, 0
        for cell in range(n_cells):
            item, row = items[cell], rows[cell]
            bit = weights[row] >> shift & 1
            place += bit & (row != last_row)
            last_row = row
            table[(max(place, 0) >> 6) * stride + item] |= bit << (place & 63)
            items[n_heavier], rows[n_heavier] = item, row
            n_heavier += weights[row] >> shift > 1
        space.keys[shift], n_cells = place, n_heavier


@inlined
def _rows_with_every_candidate(words: Pointer, frame: Frame, start: int) -> int:
    rows, item = -1, 0
    while rows and item < frame.n_children:
        rows &= words[start + item]
        item += 1
    return rows


@inlined
def joint_support_in_columns(words: Pointer, frame: Frame) -> int:
    support, stride = 0, padded(frame.n_items)
    for word in range(frame.n_rows):
        rows = _rows_with_every_candidate(words, frame, frame.table + word * stride)
        support += popcount(rows) << words[frame.weights + word]
    return support


@inlined
def _copy_rows(old: Pointer, chosen: _Selection, child: Frame, space: Workspace) -> None:
    """Fill the child's table with the selected rows, squeezed into as few words as their shifts allow."""
    shifts, stride, n_items = at(space.words, child.weights), padded(child.n_items), child.n_items
    last, n_bits, word = -1, 64, 0
    while word < chosen.n_words:
        rows, source = chosen.rows[word], at(old, chosen.origins[word])
        width = popcount(rows) if can_squeeze() else 64
        fresh = (n_bits + width > 64) | (shifts[word] != shifts[max(last, 0)])
        last += fresh
        n_bits, earlier, shifts[last] = n_bits * (not fresh), fresh - 1, shifts[word]
        target, live = at(space.words, child.table + last * stride), 0
        while live < n_items:
            target[live] = (target[live] & earlier) | squeezed(source[space.kept[live]], rows) << n_bits
            live = opaque(live + 1)
        store(target, n_items, spread(0))
        n_bits += width
        word += 1
    child.layout, child.n_rows = COLUMNS, last + 1


@inlined
def _select(old: Pointer, parent: Frame, item: int, room: _Selection) -> _Selection:
    stride, n_words, word = padded(parent.n_items), 0, 0
    while word < parent.n_rows:
        start = parent.table + word * stride
        rows = _rows_with_every_candidate(old, parent, start) if item == WHOLE else old[start + item]
        room.rows[n_words], room.origins[n_words], room.shifts[n_words] = rows, start, old[parent.weights + word]
        n_words += rows != 0
        word = opaque(word + 1)
    return _Selection(room.rows, room.origins, room.shifts, n_words)


@inlined
def _count(old: Pointer, chosen: _Selection, start: int, stop: int, support: int, space: Workspace, goal: Goal) -> None:
    """Count the items from `start`, which begins a vector, to `stop`, and hand them over to be sorted out."""
    rows, origins, shifts, n_words = chosen
    first = 0
    while first < n_words:
        base, last = start, min(first + _WORDS_PER_TILE, n_words)
        while base < stop:
            flags, end = earlier_flags(base, space), min((base | 63) + 1, stop)
            while base < end:
                counts, word = load(space.values, base) if first else spread(0), first
                while word < last:
                    counts = counts + (popcounts(load(old, origins[word] + base) & rows[word]) << shifts[word])
                    word = opaque(word + 1)
                store(space.values, base, counts)
                flags = flagged(counts, base, flags, support, goal)
                base = opaque(base + LANES)
            space.frequent[(end - 1) >> 6], space.everywhere[(end - 1) >> 6] = flags
        first = last


@inlined
def _may_be_defeated(old: Pointer, chosen: _Selection, start: int, stop: int) -> bool:
    """Whether any of these items is in all the rows of the first few words."""
    for base in range(start, stop, LANES):
        everywhere = -1
        for word in range(_WORDS_TO_TRY):
            everywhere &= (load(old, chosen.origins[word] + base) & chosen.rows[word]) == chosen.rows[word]
        if everywhere:
            return True
    return False


@inlined
def project_columns(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    old, words, most = source.words, space.words, parent.n_rows
    rows, origins, child.weights = reserve(child, most), reserve(child, most), reserve(child, most)
    if not fits(child, space):
        return CRAMPED
    chosen = _select(old, parent, item, _Selection(at(words, rows), at(words, origins), at(words, child.weights), 0))
    n_before, last = (parent.n_children, parent.n_children - 1) if item == WHOLE else (item, item)
    n_items, n_counted = n_before if goal.kind == ALL else parent.n_items, 0
    if goal.kind == CLOSED and chosen.n_words > _WORDS_TO_TRY:
        # A child with nothing to extend it needs no counts of its witnesses, only to know that none is everywhere.
        n_counted = padded(item + 1)
        _count(old, chosen, 0, n_counted, child.support, space, goal)
        if not any_live(item, space) and not _may_be_defeated(old, chosen, n_counted, n_items):
            n_items = n_counted
    _count(old, chosen, n_counted, n_items, child.support, space, goal)
    if not judge(at(old, parent.ranks), n_items, n_before, last, child, space, goal):
        return DEFEATED
    if child.n_children:
        child.ranks, child.supports = reserve(child, child.n_items), reserve(child, child.n_items)
        child.table = reserve(child, chosen.n_words * padded(child.n_items))
        if not fits(child, space):
            return CRAMPED
        adopt(at(old, parent.ranks), False, child, space)
        _copy_rows(old, chosen, child, space)
    return FOUND

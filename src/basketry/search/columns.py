"""Tables with a bit for each row and item, for few rows or many bits.

The table is stored a word of 64 rows at a time, so that one vector holds those rows for four items. Each word has a
shift: its rows weigh 2 to that power, and a row appears once for each set bit of its weight.
"""

from basketry.jit import inlined, subroutine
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
    note_frequent,
    padded,
    reserve,
    sort_out,
)
from basketry.search.goal import Goal

# Gathering a row costs as much as this many of its cells, and a cell as much as this many bits of a table of columns.
_ROW_COST = 8
_CELL_COST = 400


def root_suits_columns(n_rows: int, n_items: int, n_cells: int) -> bool:
    """One thread builds them, and every child reads them whole, so at the top they need a dense table or few rows."""
    return n_rows <= 256 or n_cells > n_rows * n_items / 8


@inlined
def suits_columns(n_rows: int, n_items: int, n_cells: int) -> bool:
    """Whether the children cost less here than by gathering their rows."""
    row_length = n_cells / n_rows
    return padded(n_items) * n_items < _CELL_COST * row_length * (row_length + _ROW_COST)


@subroutine
def columns_from_rows(frame: Frame, space: Workspace) -> int:
    """Turn the frame's sparse rows into columns."""
    words, stride = space.words, padded(frame.n_items)
    offsets, weights, next_bits = at(words, frame.table), at(words, frame.weights), space.values
    any_weight = 0
    for row in range(frame.n_rows):
        weights[row] *= offsets[row + 1] > offsets[row]
        any_weight |= weights[row]
    n_words = 0
    for shift in range(bit_length(any_weight)):
        n_bits = 0
        for row in range(frame.n_rows):
            n_bits += weights[row] >> shift & 1
        next_bits[shift] = 64 * n_words
        n_words += (n_bits + 63) >> 6
    frame.weights, frame.table = reserve(frame, n_words), reserve(frame, n_words * stride)
    if not fits(frame, space):
        return CRAMPED
    for base in range(0, n_words * stride, LANES):
        store(words, frame.table + base, spread(0))
    for row in range(frame.n_rows):
        weight = weights[row]
        while weight:
            shift = lowest_bit(weight)
            weight &= weight - 1
            word, bit = next_bits[shift] >> 6, 1 << (next_bits[shift] & 63)
            next_bits[shift] += 1
            words[frame.weights + word] = shift
            target, cell, end = at(words, frame.table + word * stride), offsets[row], offsets[row + 1]
            while cell < end:
                target[space.cells[cell]] |= bit
                cell += 1
    frame.layout, frame.n_rows, frame.cells_end = COLUMNS, n_words, offsets[0]
    return FOUND


@inlined
def _rows_with_every_candidate(words: Pointer, frame: Frame, start: int) -> int:
    rows, position = -1, 0
    while rows and position < frame.n_children:
        rows &= words[start + words[frame.children + position]]
        position += 1
    return rows


@inlined
def joint_support_in_columns(words: Pointer, frame: Frame) -> int:
    support, stride = 0, padded(frame.n_items)
    for word in range(frame.n_rows):
        rows = _rows_with_every_candidate(words, frame, frame.table + word * stride)
        support += popcount(rows) << words[frame.weights + word]
    return support


@inlined
def _copy_rows(old: Pointer, selected: Pointer, origins: Pointer, n_words: int, child: Frame, space: Workspace) -> None:
    """Fill the child's table with the selected rows, squeezed into as few words as their shifts allow."""
    shifts, stride, n_items = at(space.words, child.weights), padded(child.n_items), child.n_items
    last, n_bits, word = -1, 64, 0
    while word < n_words:
        rows, source = selected[word], at(old, origins[word])
        width = popcount(rows) if can_squeeze() else 64
        fresh = (n_bits + width > 64) | (shifts[word] != shifts[max(last, 0)])
        last += fresh
        n_bits, earlier, shifts[last] = n_bits * (not fresh), fresh - 1, shifts[word]
        target, live = at(space.words, child.table + last * stride), 0
        while live < n_items:
            target[live] = (target[live] & earlier) | squeezed(source[space.found[live]], rows) << n_bits
            live = opaque(live + 1)
        store(target, n_items, spread(0))
        n_bits += width
        word += 1
    child.layout, child.n_rows = COLUMNS, last + 1


@inlined
def project_columns(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    old, words, stride = source.words, space.words, padded(parent.n_items)
    selected, origins = at(words, reserve(child, parent.n_rows)), at(words, reserve(child, parent.n_rows))
    child.ranks, child.supports, child.children = reserve(child, stride), reserve(child, stride), reserve(child, stride)
    child.weights = reserve(child, parent.n_rows)
    if not fits(child, space):
        return CRAMPED
    shifts, n_words, word = at(words, child.weights), 0, 0
    while word < parent.n_rows:
        start = parent.table + word * stride
        rows = _rows_with_every_candidate(old, parent, start) if item == WHOLE else old[start + item]
        selected[n_words], origins[n_words], shifts[n_words] = rows, start, old[parent.weights + word]
        n_words += rows != 0
        word = opaque(word + 1)

    n_found = base = 0
    while base < stride:
        counts, word = spread(0), 0
        while word < n_words:
            counts = counts + (popcounts(load(old, origins[word] + base) & selected[word]) << shifts[word])
            word = opaque(word + 1)
        n_found = note_frequent(base, counts, counts, n_found, space, goal)
        base += LANES
    if not sort_out(source, parent, item, n_found, False, child, space, goal):
        return DEFEATED
    if child.n_children:
        child.table = reserve(child, n_words * padded(child.n_items))
        if not fits(child, space):
            return CRAMPED
        _copy_rows(old, selected, origins, n_words, child, space)
    return FOUND

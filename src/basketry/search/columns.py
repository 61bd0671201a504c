"""Tables with a bit for each row and item, for few rows or many bits.

The table is stored a word of 64 rows at a time, so that one vector holds those rows for four items. Each word has a
shift: its rows weigh 2 to that power, and a row appears once for each set bit of its weight.
"""

from basketry.jit import inlined, subroutine
from basketry.jit.lanes import EVERY_LANE, LANES, choose, load, packed, popcounts, spread, store
from basketry.jit.machine import Pointer, at, bit_length, lowest_bit, popcount
from basketry.search.frames import (
    COLUMNS,
    CRAMPED,
    DEFEATED,
    FOUND,
    WHOLE,
    Arena,
    Frame,
    Workspace,
    absorb,
    fits,
    list_children,
    more_frequent,
    padded,
    reserve,
    worth_extending,
)
from basketry.search.goal import ALL, Goal

TUNE_A, TUNE_B = 600.0, 6.0


def root_suits_columns(n_rows: int, n_items: int, n_cells: int) -> bool:
    """Columns are never packed again, so at the top they need a dense table, or few rows."""
    return n_rows <= 256 or n_cells > n_rows * n_items / 8


@inlined
def suits_columns(n_rows: int, n_items: int, n_cells: int) -> bool:
    """Whether a child costs less here, at a vector for 256 bits of the table, than by gathering its rows."""
    row_length = n_cells / n_rows
    return padded(n_items) * n_items < TUNE_A * row_length * (row_length + TUNE_B)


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
def project_columns(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    old, words, stride, support = source.words, space.words, padded(parent.n_items), child.support
    selected, origins = at(words, reserve(child, parent.n_rows)), at(words, reserve(child, parent.n_rows))
    child.ranks, child.supports, child.children = reserve(child, stride), reserve(child, stride), reserve(child, stride)
    child.weights = reserve(child, parent.n_rows)
    if not fits(child, space):
        return CRAMPED
    shifts, n_words = at(words, child.weights), 0
    for word in range(parent.n_rows):
        start = parent.table + word * stride
        rows = _rows_with_every_candidate(old, parent, start) if item == WHOLE else old[start + item]
        selected[n_words], origins[n_words], shifts[n_words] = rows, start, old[parent.weights + word]
        n_words += rows != 0

    # Each block of four items that keeps any is noted as its base, with the kept lanes in the low byte.
    kept_blocks, n_blocks, n_live, n_candidates = space.values, 0, 0, 0
    for base in range(0, stride, LANES):
        counts = spread(0)
        for word in range(n_words):
            counts = counts + (popcounts(load(old, origins[word] + base) & selected[word]) << shifts[word])
        candidates = more_frequent(at(old, parent.supports), base, item, 0 if item == WHOLE else support)
        everywhere = counts == support
        live = (counts >= goal.min_count) & ~everywhere & (candidates if goal.kind == ALL else EVERY_LANE)
        everywhere &= ~(1 << (item - base) if base <= item < base + LANES else 0)
        if goal.kind != ALL and everywhere & ~candidates:
            return DEFEATED
        everywhere &= candidates
        while everywhere:
            absorb(child, old[parent.ranks + base + lowest_bit(everywhere)], space, goal)
            everywhere &= everywhere - 1
        store(words, child.ranks + n_live, packed(load(old, parent.ranks + base), live))
        store(words, child.supports + n_live, packed(choose(candidates, counts, spread(0)), live))
        kept_blocks[n_blocks] = base << 8 | live
        n_blocks += live != 0
        n_live += popcount(live)
        n_candidates += popcount(live & candidates)
    child.extensible = n_live
    if not worth_extending(child, n_candidates, goal):
        return FOUND

    child.layout, child.n_items, child.n_rows = COLUMNS, n_live, n_words
    child.table = reserve(child, n_words * padded(n_live))
    if not fits(child, space):
        return CRAMPED
    store(words, child.supports + n_live, spread(0))
    list_children(child, words)
    for word in range(n_words):
        filled = child.table + word * padded(n_live)
        for block in range(n_blocks):
            base, live = kept_blocks[block] >> 8, kept_blocks[block] & 255
            store(words, filled, packed(load(old, origins[word] + base) & selected[word], live))
            filled += popcount(live)
        store(words, filled, spread(0))
    return FOUND

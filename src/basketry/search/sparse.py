"""Tables of rows that list their items, numbered by falling count, with the rows of each item listed too.

Short rows make a loop over each row mostly a mispredicted branch. So rows are gathered into a block by fixed-size
copies, and the block is counted and filtered in flat loops.
"""

from basketry.jit import inlined, subroutine
from basketry.jit.lanes import CELL_LANES, copy_cells, copy_cells_below, fill_cells, spread, store
from basketry.jit.machine import Pointer, at, popcount, prefetch, shift_down
from basketry.search.columns import columns_from_rows, suits_columns
from basketry.search.frames import (
    COLUMNS,
    CRAMPED,
    DEFEATED,
    FOUND,
    SPARSE,
    WHOLE,
    Arena,
    Frame,
    Workspace,
    absorb,
    fits,
    list_children,
    place_by_support,
    reserve,
    worth_extending,
)
from basketry.search.goal import ALL, Goal

BLOCK_CELLS = 1 << 16
_ROWS_AHEAD = 12


@inlined
def deliver(offsets: Pointer, items: Pointer, first: int, stop: int, cursors: Pointer, occurrences: Pointer) -> None:
    """List each of these rows under each of its items, at that item's cursor."""
    cell = offsets[first]
    for row in range(first, stop):
        end = offsets[row + 1]
        while cell < end:
            item = items[cell]
            occurrences[cursors[item]] = row
            cursors[item] += 1
            cell += 1


@inlined
def prefetch_rows(offsets: Pointer, items: Pointer, rows: Pointer, position: int, stop: int) -> None:
    """Start loading the rows that come some way after `rows[position]`, and the offsets of those twice as far."""
    prefetch(offsets, rows[min(position + 2 * _ROWS_AHEAD, stop - 1)])
    ahead = rows[min(position + _ROWS_AHEAD, stop - 1)]
    start, end = offsets[ahead], offsets[ahead + 1]
    prefetch(items, start)
    prefetch(items, (start + end) >> 1)
    prefetch(items, end - 1)


@inlined
def _gather(
    source: Arena, parent: Frame, rows: Pointer, first: int, stop: int, bound: int, ends: Pointer, space: Workspace
) -> tuple[int, int]:
    """Copy the items under `bound` of `rows[first:stop]` to the block. Returns the next row and the cells."""
    offsets, filled = at(source.offsets, parent.table), 0
    while first < stop and filled < BLOCK_CELLS:
        prefetch_rows(offsets, source.items, rows, first, stop)
        start, end = offsets[rows[first]], offsets[rows[first] + 1]
        while start < end:
            for _ in range(2):
                fill_cells(space.block_rows, filled, first)
                if bound < parent.n_items:
                    filled += copy_cells_below(source.items, start, end - start, bound, space.block_items, filled)
                else:
                    copy_cells(source.items, start, end - start, space.block_items, filled)
                    filled += min(max(end - start, 0), CELL_LANES)
                start += CELL_LANES
        ends[first] = filled
        first += 1
    return first, filled


@inlined
def _weigh(source: Arena, parent: Frame, rows: Pointer, n_rows: int, child: Frame, weights: Pointer) -> None:
    """What each row adds to the tally of its items: its weight, or a bit for each basket if they fit in one word."""
    if child.support == n_rows:
        for row in range(n_rows):
            weights[row] = 1 << (row & 63) if n_rows <= 64 else 1
        return
    n_bits = 0
    for row in range(n_rows):
        weights[row] = weight = source.weights[parent.weights + rows[row]]
        if child.support <= 64:
            weights[row] = shift_down(-1, 64 - weight) << n_bits
            n_bits += weight


@inlined
def _take_frequent(n_items: int, n_cells: int, one_word: bool, space: Workspace, goal: Goal) -> int:
    """Move the frequent items' tallies to `found` and `values`, and clear all. It visits the block, if that is less."""
    tally, n_found, from_block = space.tally, 0, n_cells < n_items
    for position in range(n_cells if from_block else n_items):
        item = space.block_items[position] if from_block else position
        value = tally[item]
        tally[item] = 0
        space.found[n_found], space.values[n_found] = item, value
        n_found += (popcount(value) if one_word else value) >= goal.min_count
    return n_found


@inlined
def _sort_out(ranks: Pointer, item: int, n_found: int, child: Frame, space: Workspace, goal: Goal) -> int:
    """Absorb the items that are in every row, and make the others the child's. Returns their counts' sum, or -1."""
    words, n_live, total = space.words, 0, 0
    for position in range(n_found):
        other, value = space.found[position], space.values[position]
        count = popcount(value) if child.support <= 64 else value
        if count == child.support:
            if other > item:
                return -1
            absorb(child, ranks[other], space, goal)
        else:
            space.found[n_live], space.values[n_live] = other, value
            words[child.ranks + n_live] = ranks[other]
            words[child.supports + n_live] = count if other < item else 0
            n_live += 1
            total += min(count, child.n_rows)
    store(words, child.supports + n_live, spread(0))
    child.n_items = child.extensible = n_live
    list_children(child, words)
    return total


@inlined
def _filter_block(n_cells: int, target: Pointer, space: Workspace) -> None:
    """Copy the block's live items, renumbered. `block_rows[cell]` becomes the number kept before each cell."""
    n_kept = 0
    for cell in range(n_cells):
        space.block_rows[cell] = n_kept
        target[n_kept] = item = space.new_ids[space.block_items[cell]]
        n_kept += item >= 0
    space.block_rows[n_cells] = n_kept


@inlined
def _renumber(child: Frame, space: Workspace) -> None:
    """Put the child's items in order of falling count."""
    words, places, spare = space.words, space.block_rows, space.values
    place_by_support(child, words, spare, places)
    for start in (child.ranks, child.supports):
        for item in range(child.n_items):
            spare[places[item]] = words[start + item]
        for item in range(child.n_items):
            words[start + item] = spare[item]
    for item in range(child.n_items):
        space.new_ids[space.found[item]] = places[item]
        words[child.children + item] = item


@inlined
def _list_occurrences(child: Frame, space: Workspace) -> None:
    offsets, starts = at(space.words, child.table), at(space.words, child.starts)
    for item in range(child.n_items + 1):
        starts[item] = 0
    for cell in range(offsets[0], offsets[child.n_rows]):
        starts[space.cells[cell] + 1] += 1
    end = offsets[child.n_rows]
    starts[0] = end
    for item in range(1, child.n_items + 1):
        starts[item], end = end, end + starts[item]
    deliver(offsets, space.cells, 0, child.n_rows, at(starts, 1), space.cells)
    child.cells_end = end


@subroutine
def project_sparse(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    if child.support < goal.min_count:
        return DEFEATED
    item = parent.n_items if item == WHOLE else item
    start = source.words[parent.starts + parent.next]
    rows = at(source.occurrences, start)
    child.n_rows = n_rows = source.words[parent.starts + parent.next + 1] - start
    bound = item if goal.kind == ALL else parent.n_items
    child.table, child.weights = reserve(child, n_rows + 1), reserve(child, n_rows)
    child.ranks, child.supports = reserve(child, bound), reserve(child, bound)
    child.children, child.starts = reserve(child, bound), reserve(child, bound + 1)
    if not fits(child, space):
        return CRAMPED
    ends, weights, tally = at(space.words, child.table + 1), at(space.words, child.weights), space.tally
    one_word = child.support <= 64

    _weigh(source, parent, rows, n_rows, child, weights)
    done = n_blocks = n_cells = 0
    while done < n_rows:
        done, n_cells = _gather(source, parent, rows, done, n_rows, bound, ends, space)
        n_blocks += 1
        if child.support == n_rows and not one_word:
            for cell in range(n_cells):
                tally[space.block_items[cell]] += 1
        else:
            for cell in range(n_cells):
                tally[space.block_items[cell]] += weights[space.block_rows[cell]]
    tally[item] = 0
    n_found = _take_frequent(bound, n_cells if n_blocks == 1 else bound, one_word, space, goal)
    most_cells = _sort_out(at(source.words, parent.ranks), item, n_found, child, space, goal)
    if most_cells < 0:
        return DEFEATED
    if not worth_extending(child, child.n_children, goal):
        child.n_children = 0
        return FOUND
    if goal.kind == ALL and child.required + 1 == goal.max_len:
        # The children are as long as allowed, and their counts are known, so they need no table.
        child.layout = SPARSE
        return FOUND
    if one_word:
        child.layout, child.n_rows, child.table, weights[0] = COLUMNS, 1, child.starts, 0
        for live in range(child.n_items):
            space.words[child.table + live] = space.values[live]
        store(space.words, child.table + child.n_items, spread(0))
        return FOUND

    dense = suits_columns(n_rows, child.n_items, most_cells)
    filled = space.words[child.table] = child.cells_end
    child.cells_end += (most_cells if dense else 2 * most_cells) + 1
    if not fits(child, space):
        return CRAMPED
    if dense:
        for live in range(child.n_items):
            space.new_ids[space.found[live]] = live
    else:
        _renumber(child, space)
    done = 0
    while done < n_rows:
        first, done = done, n_rows
        if n_blocks > 1:
            done, n_cells = _gather(source, parent, rows, first, n_rows, bound, ends, space)
        _filter_block(n_cells, at(space.cells, filled), space)
        for row in range(first, done):
            ends[row] = filled + space.block_rows[ends[row]]
        filled = ends[done - 1]
    for live in range(child.n_items):
        space.new_ids[space.found[live]] = -1
    if dense:
        return columns_from_rows(child, space)
    child.layout = SPARSE
    _list_occurrences(child, space)
    return FOUND

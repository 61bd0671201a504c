"""Tables of rows that list their items, numbered by falling count, with the rows of each item listed too.

Short rows make a loop over each row mostly a mispredicted branch. So rows are gathered into a block by fixed-size
copies, and the block is counted and filtered in flat loops.
"""

from basketry.jit import inlined, subroutine
from basketry.jit.lanes import (
    CELL_LANES,
    LANES,
    copy_cells,
    copy_cells_below,
    copy_renumbered,
    fill_cells,
    load,
    popcounts,
    spread,
    store,
)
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
    fits,
    note_frequent,
    place_by_support,
    reserve,
    sort_out,
)
from basketry.search.goal import ALL, Goal

BLOCK_CELLS = 1 << 16
_ROWS_AHEAD = 16
_LINE_CELLS = 16
_CACHED_CELLS = 1 << 15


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
    # A load that is masked out still waits for its line, so this goes a vector past the row.
    start, last = offsets[ahead], offsets[ahead + 1] + CELL_LANES - 1
    for line in range(3):
        prefetch(items, min(start + line * _LINE_CELLS, last))
    prefetch(items, last)


@inlined
def _gather(
    source: Arena, parent: Frame, rows: Pointer, first: int, stop: int, bound: int, ends: Pointer, space: Workspace
) -> tuple[int, int]:
    """Copy the items under `bound` of `rows[first:stop]` to the block. Returns the next row and the cells."""
    offsets, filled = at(source.offsets, parent.table), 0
    whole_rows, in_cache = bound == parent.n_items, offsets[parent.n_rows] - offsets[0] < _CACHED_CELLS
    while first < stop and filled < BLOCK_CELLS:
        if not in_cache:
            prefetch_rows(offsets, source.items, rows, first, stop)
        start, end = offsets[rows[first]], offsets[rows[first] + 1]
        row_end = filled + end - start
        while start < end:
            for half in range(2):
                cell = min(start + half * CELL_LANES, end)
                fill_cells(space.block_rows, filled, first)
                if whole_rows:
                    copy_cells(source.items, cell, end - cell, space.block_items, filled)
                    filled += CELL_LANES
                else:
                    filled += copy_cells_below(source.items, cell, end - cell, bound, space.block_items, filled)
            start += 2 * CELL_LANES
        ends[first] = filled = row_end if whole_rows else filled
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
    tally, n_found = space.tally, 0
    if n_cells * LANES < n_items:
        for cell in range(n_cells):
            space.found[n_found] = item = space.block_items[cell]
            space.values[n_found] = value = tally[item]
            tally[item] = 0
            n_found += (popcount(value) if one_word else value) >= goal.min_count
        return n_found
    for base in range(0, n_items, LANES):
        values = load(tally, base)
        store(tally, base, spread(0))
        n_found = note_frequent(base, popcounts(values) if one_word else values, values, n_found, space, goal)
    return n_found


@inlined
def _filter_block(n_cells: int, ends: Pointer, n_rows: int, filled: int, space: Workspace) -> int:
    """Copy the block's live items, renumbered, to the arena from `filled`, and point `ends` there. Returns the end."""
    # For each eight cells: how many were kept before them, and which of them were.
    marks, n_kept = space.block_rows, 0
    fill_cells(space.block_items, n_cells, 0)
    for base in range(0, n_cells + 1, CELL_LANES):
        kept = copy_renumbered(space.block_items, base, space.new_ids, space.cells, filled + n_kept)
        marks[base], marks[base + 1] = n_kept, kept
        n_kept += popcount(kept)
    for row in range(n_rows):
        base, lane = ends[row] & -CELL_LANES, ends[row] & (CELL_LANES - 1)
        ends[row] = filled + marks[base] + popcount(marks[base + 1] & ((1 << lane) - 1))
    return ends[n_rows - 1]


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
    if not sort_out(source, parent, item, n_found, one_word, child, space, goal):
        return DEFEATED
    if not child.n_children:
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

    most_cells = 0
    for live in range(child.n_items):
        most_cells += min(space.values[live], n_rows)
    dense = suits_columns(n_rows, child.n_items, most_cells)
    filled = space.words[child.table] = child.cells_end
    child.cells_end += (most_cells if dense else 2 * most_cells) + 2 * CELL_LANES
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
        filled = _filter_block(n_cells, at(ends, first), done - first, filled, space)
    for live in range(child.n_items):
        space.new_ids[space.found[live]] = -1
    if dense:
        return columns_from_rows(child, space)
    child.layout = SPARSE
    _list_occurrences(child, space)
    return FOUND

"""Tables of rows that list their items, with the rows of each item listed too.

Short rows make a loop over each row mostly a mispredicted branch. So rows are gathered into a block by fixed-size
copies, and the block is counted and filtered in flat loops.
"""

from basketry.jit import inlined, subroutine
from basketry.jit.lanes import (
    CELL_LANES,
    LANES,
    copy_cells,
    copy_cells_below,
    copy_chosen_cells,
    copy_renumbered,
    fill_cells,
    load,
    popcounts,
    spread,
    store,
)
from basketry.jit.machine import Pointer, at, bit_length, opaque, popcount, prefetch, shift_down
from basketry.search.columns import add_block_to_columns, lay_out_columns, suits_columns
from basketry.search.frames import (
    COLUMNS,
    CRAMPED,
    DEFEATED,
    FOUND,
    SPARSE,
    Arena,
    Frame,
    Workspace,
    fits,
    reserve,
)
from basketry.search.goal import ALL, Goal
from basketry.search.sorting_out import adopt, flagged, judge

BLOCK_CELLS = 1 << 16
_ROWS_AHEAD = 16
LINE_CELLS = 16
_ITEMS_PER_CELL = 3
_CACHED_CELLS = 1 << 15


@inlined
def prefetch_rows(offsets: Pointer, items: Pointer, rows: Pointer, position: int, stop: int) -> None:
    """Start loading the rows that come some way after `rows[position]`, and the offsets of those twice as far."""
    prefetch(offsets, rows[min(position + 2 * _ROWS_AHEAD, stop - 1)])
    ahead = rows[min(position + _ROWS_AHEAD, stop - 1)]
    # A load that is masked out still waits for its line, so this goes a vector past the row.
    start, last = offsets[ahead], offsets[ahead + 1] + CELL_LANES - 1
    for line in range(3):
        prefetch(items, min(start + line * LINE_CELLS, last))
    prefetch(items, last)


@inlined
def _gather(
    source: Arena, parent: Frame, rows: Pointer, first: int, stop: int, bound: int, space: Workspace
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
        filled = row_end if whole_rows else filled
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
def _tally_block(n_cells: int, weights: Pointer, all_ones: bool, space: Workspace) -> None:
    if all_ones:
        for cell in range(n_cells):
            space.tally[space.block_items[cell]] += 1
    else:
        for cell in range(n_cells):
            space.tally[space.block_items[cell]] += weights[space.block_rows[cell]]


@inlined
def _take_tallies(n_items: int, support: int, space: Workspace, goal: Goal) -> None:
    """Hand the tallies over to be sorted out, and clear them."""
    for first in range(0, n_items, 64):
        flags = (0, 0)
        for base in range(first, first + 64, LANES):
            values = load(space.tally, base)
            store(space.tally, base, spread(0))
            store(space.values, base, values)
            flags = flagged(popcounts(values) if support <= 64 else values, base, flags, support, goal)
        space.frequent[first >> 6], space.everywhere[first >> 6] = flags


@inlined
def _take_tallies_of_block(n_items: int, n_cells: int, support: int, space: Workspace, goal: Goal) -> None:
    """The same, for a block that touched few of the items."""
    n_found = 0
    for cell in range(n_cells):
        space.kept[n_found] = item = space.block_items[cell]
        space.keys[n_found] = value = space.tally[item]
        space.tally[item] = 0
        n_found += (popcount(value) if support <= 64 else value) >= goal.min_count
    for word in range(0, (n_items + 63) >> 6, LANES):
        store(space.frequent, opaque(word), spread(0))
        store(space.everywhere, word, spread(0))
    while n_found:
        n_found = opaque(n_found - 1)
        item, value = space.kept[n_found], space.keys[n_found]
        space.values[item] = value
        space.frequent[item >> 6] |= 1 << (item & 63)
        space.everywhere[item >> 6] |= ((popcount(value) if support <= 64 else value) == support) << (item & 63)


@inlined
def _filter_block(n_cells: int, items: Pointer, rows: Pointer, space: Workspace) -> int:
    """Copy the block's live items, renumbered, with their rows, and return how many. It can work in place."""
    n_kept = 0
    fill_cells(space.block_items, n_cells, 0)
    for base in range(0, n_cells, CELL_LANES):
        kept = copy_renumbered(space.block_items, base, space.new_ids, items, n_kept)
        copy_chosen_cells(space.block_rows, base, kept, rows, n_kept)
        n_kept += popcount(kept)
    # The cells past the end hold item 0.
    return n_kept - (-n_cells & (CELL_LANES - 1)) * (space.new_ids[0] >= 0)


@inlined
def _index_rows(child: Frame, first: int, n_cells: int, rows: Pointer, space: Workspace) -> None:
    """From the items at `cells[first:]` and the row of each, make the rows' offsets and each item's list of rows."""
    items, ends, starts = at(space.cells, first), at(space.words, child.table + 1), at(space.words, child.starts + 1)
    for item in range(child.n_items):
        starts[item] = space.words[child.supports + item] * (child.support == child.n_rows)
    if child.support != child.n_rows:
        for cell in range(n_cells):
            starts[items[cell]] += 1
    space.words[child.starts] = end = first + n_cells
    for item in range(child.n_items):
        starts[item], end = end, end + starts[item]
    for row in range(child.n_rows):
        ends[row] = 0
    for cell in range(n_cells):
        item, row = items[cell], rows[cell]
        space.cells[starts[item]], starts[item], ends[row] = row, starts[item] + 1, cell + 1
    space.words[child.table], reached = first, 0
    for row in range(child.n_rows):
        reached = max(reached, ends[row])
        ends[row] = first + reached
    child.layout, child.cells_end = SPARSE, end


@inlined
def _fill_table(
    source: Arena, parent: Frame, rows: Pointer, bound: int, n_cells: int, child: Frame, space: Workspace
) -> int:
    """Give the child its table, in the layout that suits it. `n_cells` is that of a block that holds it all, or -1."""
    n_rows, weights, most_cells = child.n_rows, at(space.words, child.weights), 2 * CELL_LANES
    for item in range(child.n_items):
        most_cells += min(space.words[child.supports + item], n_rows)
    dense, first_cell, any_weight = suits_columns(n_rows, child.n_items, most_cells), child.cells_end, 0
    if dense:
        any_weight = lay_out_columns(child, weights, n_rows, space)
    else:
        child.table, child.starts = reserve(child, n_rows + 1), reserve(child, child.n_items + 1)
        child.cells_end += 3 * most_cells
    if not fits(child, space):
        return CRAMPED
    for item in range(child.n_items):
        space.new_ids[space.kept[item]] = item
    new_items = space.block_items if dense else at(space.cells, first_cell)
    new_rows = space.block_rows if dense else at(space.cells, first_cell + 2 * most_cells)
    done, filled, in_block = 0, 0, n_cells >= 0
    while done < n_rows:
        done, n_cells = (n_rows, n_cells) if in_block else _gather(source, parent, rows, done, n_rows, bound, space)
        n_kept = _filter_block(n_cells, at(new_items, filled), at(new_rows, filled), space)
        if dense:
            add_block_to_columns(child, weights, any_weight, n_kept, space)
        else:
            filled += n_kept
    for item in range(child.n_items):
        space.new_ids[space.kept[item]] = -1
    if dense:
        child.n_rows = (space.keys[bit_length(any_weight) - 1] >> 6) + 1
    else:
        _index_rows(child, first_cell, filled, new_rows, space)
    return FOUND


@inlined
def _one_word_table(child: Frame, space: Workspace) -> None:
    """The tallies were sets of rows, so they are the columns."""
    table, item = at(space.words, child.table), 0
    while item < child.n_items:
        table[item] = space.values[space.kept[item]]
        item = opaque(item + 1)
    store(table, item, spread(0))
    child.layout, child.n_rows, space.words[child.weights] = COLUMNS, 1, 0


@subroutine
def project_sparse(source: Arena, parent: Frame, item: int, child: Frame, space: Workspace, goal: Goal) -> int:
    start = source.words[parent.starts + parent.next]
    rows, ranks = at(source.occurrences, start), at(source.words, parent.ranks)
    child.n_rows = n_rows = source.words[parent.starts + parent.next + 1] - start
    child.weights = reserve(child, n_rows)
    if not fits(child, space):
        return CRAMPED
    weights, one_word = at(space.words, child.weights), child.support <= 64
    bound = item if goal.kind == ALL else parent.n_items

    _weigh(source, parent, rows, n_rows, child, weights)
    done = n_blocks = n_cells = 0
    while done < n_rows and bound:
        done, n_cells = _gather(source, parent, rows, done, n_rows, bound, space)
        _tally_block(n_cells, weights, child.support == n_rows and not one_word, space)
        n_blocks += 1
    if n_blocks == 1 and n_cells * _ITEMS_PER_CELL < bound:
        _take_tallies_of_block(bound, n_cells, child.support, space, goal)
    else:
        _take_tallies(bound, child.support, space, goal)
    if not judge(ranks, bound, item, item, child, space, goal):
        return DEFEATED
    if not child.n_children:
        return FOUND

    child.ranks, child.supports = reserve(child, child.n_items), reserve(child, child.n_items)
    child.table = reserve(child, child.n_items)
    if not fits(child, space):
        return CRAMPED
    adopt(ranks, one_word, child, space)
    if goal.kind == ALL and child.required + 1 == goal.max_len:
        # The children are as long as allowed, and their counts are known, so they need no table.
        child.layout = SPARSE
    elif one_word:
        _one_word_table(child, space)
    else:
        return _fill_table(source, parent, rows, bound, n_cells if n_blocks == 1 else -1, child, space)
    return FOUND

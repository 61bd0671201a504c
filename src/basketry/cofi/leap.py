"""Leap traversal: intersect bases until no intersection is new.

Rather than intersect every pair of bases and discard what is infrequent, each leap intersects all the bases that hold
the pattern and one more item. That lands on the next closed pattern, never forms an infrequent one, and reaches each
one once, because a leap that takes in a witness is abandoned. Witnesses include the items less frequent than the
tree's own, so a pattern that survives is closed globally, and no pool of earlier patterns is needed.
"""

from basketry.cofi import bases, cofitree
from basketry.cofi.workspace import (
    Choice,
    Wanted,
    Workspace,
    choose,
    forget_ids,
    has_room,
    number_live_items,
    tally,
)
from basketry.jit import inlined, kernel, subroutine
from basketry.jit.machine import at
from basketry.rows import Int32s
from basketry.search.projections import Projections
from basketry.search.trail import HEADER_CELLS, write_record

_EFFORT_PER_CALL = 1 << 24
_EFFORT_PER_LEAP = 32
_SLOTS_PER_BASE = 4


@kernel
def advance(work: Projections, wanted: Wanted, space: Workspace, trail: Int32s) -> int:
    """Carry on until the work is done, the trail is full, the arena must grow, or it is time to return to Python."""
    cursor, filled = space.cursor[0], 0
    cursor.effort = cursor.kept = 0
    while cursor.effort < _EFFORT_PER_CALL and filled + len(space.pattern) + HEADER_CELLS <= len(trail):
        cursor.effort += _EFFORT_PER_LEAP
        level = space.levels[cursor.depth]
        if cursor.depth == 0:
            if cursor.projection == len(work.owners):
                break
            filled = _open_tree(work, wanted, space, trail, filled)
        elif level.pending == 0:
            cursor.depth -= 1
        elif has_room(space, 2 * level.end - level.branch_supports + len(space.seen) + _SLOTS_PER_BASE * level.n_bases):
            filled = _leap(wanted, space, trail, filled)
        if cursor.arena_wanted:
            break
    return filled


@subroutine
def _open_tree(work: Projections, wanted: Wanted, space: Workspace, trail: Int32s, filled: int) -> int:
    """Build the next item's COFI-tree, and make its OPB the first level."""
    cursor, rows, database, root = space.cursor[0], work.rows, space.levels[0], space.levels[1]
    first_row, last_row = work.starts[cursor.projection], work.starts[cursor.projection + 1]
    support = n_seen = 0
    for row in range(first_row, last_row):
        start, count = rows.offsets[row], rows.counts[row]
        if count:
            n_seen = tally(space, at(rows.items, start), rows.offsets[row + 1] - start, count, n_seen)
            support += count
    n_rows, n_cells = last_row - first_row, rows.offsets[last_row] - rows.offsets[first_row]
    cursor.effort += n_cells
    n_cells = _most_live_cells(space, wanted, n_seen, n_cells)
    choice = choose(space, wanted, 0, work.owners[cursor.projection], support, n_seen)

    if _can_grow(wanted, space, choice):
        number_live_items(space, database, root, choice.n_live, n_rows)
        tree_start = root.cells + n_cells
        fits = has_room(space, tree_start + cofitree.tree_size(n_rows, n_cells, choice.n_live))
        if fits:
            tree = cofitree.empty_tree(space, tree_start, n_rows, n_cells)
            n_nodes = cofitree.grow(tree, space, rows, first_row, last_row)
            shortest = max(1, wanted.min_len - root.length)
            cofitree.partition_bases(tree, n_nodes, shortest, choice.n_live, space, root)
            bases.prepare(space.arena, wanted, root, choice)
        forget_ids(space, choice.n_live)
        if not fits:
            return filled
    cursor.projection += 1
    return _arrive(wanted, space, choice, support, trail, filled)


@inlined
def _most_live_cells(space: Workspace, wanted: Wanted, n_seen: int, n_cells: int) -> int:
    """A bound on the cells that locally frequent items fill: none fills more than its support."""
    bound = 0
    for position in range(n_seen):
        count = space.supports[space.seen[position]]
        if count >= wanted.min_count:
            bound += min(count, n_cells - bound)
    return bound


@inlined
def _leap(wanted: Wanted, space: Workspace, trail: Int32s, filled: int) -> int:
    depth = space.cursor[0].depth
    level = space.levels[depth]
    if level.masked:
        choice, support = bases.intersect_masks(space, wanted, depth)
        if _can_grow(wanted, space, choice):
            bases.pass_on_masks(space, wanted, depth)
    else:
        level.pending -= 1
        choice, support = bases.intersect_lists(space, wanted, depth, level.pending)
        if _can_grow(wanted, space, choice):
            bases.pass_on_lists(space, wanted, depth, level.pending, choice)
    return _arrive(wanted, space, choice, support, trail, filled)


@inlined
def _can_grow(wanted: Wanted, space: Workspace, choice: Choice) -> bool:
    level = space.levels[space.cursor[0].depth + 1]
    longest = level.length + choice.n_candidates
    return choice.new and choice.n_candidates > 0 and level.n_required < wanted.max_len and longest >= wanted.min_len


@inlined
def _arrive(wanted: Wanted, space: Workspace, choice: Choice, support: int, trail: Int32s, filled: int) -> int:
    """Report the pattern that a leap landed on, if it is wanted, and stay there if it can grow."""
    cursor = space.cursor[0]
    level = space.levels[cursor.depth + 1]
    cursor.depth += _can_grow(wanted, space, choice)
    if not choice.new or (wanted.maximal and choice.n_live):
        return filled
    if level.n_required > wanted.max_len or level.length < wanted.min_len:
        return filled
    kept, cursor.kept = cursor.kept, level.length
    return write_record(at(trail, 0), filled, at(space.pattern, 0), kept, level.length, support)

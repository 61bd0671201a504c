"""Adding baskets, and MEOW apart. The index leads to a basket's leaf whatever shape the tree has taken."""

from basketry.cats.index import basket_key, delete, entry_of, following, home, insert, key_in, node_in
from basketry.cats.meow import graft, split_and_merge
from basketry.cats.nodes import (
    COPY_BLOCK,
    NONE,
    ROOT,
    Tree,
    free_node,
    join_if_unbranched,
    marked_in_run,
    new_node,
    spare_nodes,
    unlink,
)
from basketry.jit import inlined, kernel, subroutine
from basketry.jit.machine import prefetch
from basketry.options import MAX_COUNT
from basketry.rows import Int64s, Rows, scramble

DONE, NEEDS_ROOM, MISSING, TOO_HEAVY = range(4)

SPARE_NODES = 16
RUNS_PER_CHANGE = 3  # A change writes its basket, and a restructure two more runs.
MAX_LOAD = 0.7
_REVIEW_EVERY = 16


@inlined
def _key_of(rows: Rows, row: int) -> int:
    hash_sum = 0
    for cell in range(rows.offsets[row], rows.offsets[row + 1]):
        hash_sum += scramble(rows.items[cell])
    return basket_key(hash_sum)


@subroutine
def _spells(tree: Tree, leaf: int, rows: Rows, row: int) -> bool:
    """Whether the path to a leaf holds the items of this row and no others."""
    start, stop = rows.offsets[row], rows.offsets[row + 1]
    for cell in range(start, stop):
        tree.marks[rows.items[cell]] = True
    length = shared = 0
    while leaf != ROOT:
        length += tree.nodes[leaf].length
        shared += marked_in_run(tree, leaf)
        leaf = tree.nodes[leaf].parent
    for cell in range(start, stop):
        tree.marks[rows.items[cell]] = False
    return length == shared == stop - start


@inlined
def _find_leaf(tree: Tree, key: int, rows: Rows, row: int) -> int:
    slots = tree.slots
    slot = home(slots, key)
    while slots[slot]:
        if key_in(slots[slot]) == key and _spells(tree, node_in(slots[slot]), rows, row):
            return node_in(slots[slot])
        slot = following(slots, slot)
    return NONE


@inlined
def _add_leaf(tree: Tree, key: int, rows: Rows, row: int) -> int:
    state, first = tree.state[0], rows.offsets[row]
    length = rows.offsets[row + 1] - first
    for offset in range(length):
        tree.cells[state.cells_used + offset] = rows.items[first + offset]
    leaf = new_node(tree, rows.counts[row], state.cells_used, length)
    insert(tree.slots, entry_of(key, leaf))
    state.n_entries += 1
    state.n_leaves += 1
    state.basket_cells += length
    graft(tree, leaf, ROOT)
    state.cells_used += tree.nodes[leaf].length
    return leaf


@inlined
def _drop_leaf(tree: Tree, key: int, leaf: int, length: int) -> None:
    state = tree.state[0]
    state.n_entries -= delete(tree.slots, entry_of(key, leaf))
    state.n_leaves -= 1
    state.basket_cells -= length
    unlink(tree, leaf)
    join_if_unbranched(tree, tree.nodes[leaf].parent)
    free_node(tree, leaf)


@inlined
def _review_path(tree: Tree, node: int, copies: int) -> None:
    """Restructure at most once, where a node that has just grown holds most of its parent's baskets."""
    while tree.nodes[node].parent != ROOT:
        count, parent = tree.nodes[node].count, tree.nodes[node].parent
        is_due = count < _REVIEW_EVERY or count % _REVIEW_EVERY < copies
        if is_due and count > tree.nodes[parent].count - count and split_and_merge(tree, node):
            return
        node = parent


@inlined
def _has_room(tree: Tree) -> bool:
    state = tree.state[0]
    return (
        spare_nodes(tree) >= SPARE_NODES
        and state.cells_used + RUNS_PER_CHANGE * state.longest + COPY_BLOCK <= len(tree.cells)
        and state.n_entries < MAX_LOAD * len(tree.slots)
    )


@inlined
def _apply_row(tree: Tree, key: int, rows: Rows, row: int) -> int:
    state, nodes, copies = tree.state[0], tree.nodes, rows.counts[row]
    length = rows.offsets[row + 1] - rows.offsets[row]
    state.longest = max(state.longest, length)
    if not _has_room(tree):
        return NEEDS_ROOM
    leaf = _find_leaf(tree, key, rows, row)
    if copies < 0 and (leaf == NONE or nodes[leaf].count < -copies):
        return MISSING
    if copies > MAX_COUNT - nodes[ROOT].count:
        return TOO_HEAVY
    if not state.borrows_header:
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            tree.header[rows.items[cell]] += copies
    nodes[ROOT].count += copies
    node = leaf
    while node != ROOT:
        nodes[node].count += copies
        node = nodes[node].parent
    if leaf == NONE:
        leaf = _add_leaf(tree, key, rows, row)
    if copies > 0:
        _review_path(tree, leaf, copies)
    elif nodes[leaf].count == 0:
        _drop_leaf(tree, key, leaf, length)
    return DONE


@kernel
def apply_rows(tree: Tree, rows: Rows, start: int, stop: int) -> int:
    """Add each row's count of copies, or remove them if it is negative. No count is 0.

    It stops before the first row that it cannot apply, and says why. `rows_applied` tells how far it came.
    """
    upcoming = _key_of(rows, start)
    for row in range(start, stop):
        key = upcoming
        if row + 1 < stop:
            upcoming = _key_of(rows, row + 1)
            prefetch(tree.slots, home(tree.slots, upcoming))
        outcome = _apply_row(tree, key, rows, row)
        if outcome != DONE:
            return outcome
        tree.state[0].rows_applied += 1
    return DONE


@kernel
def count_copies(tree: Tree, rows: Rows, copies: Int64s) -> None:
    """How many copies of each row the tree holds."""
    for row in range(len(copies)):
        copies[row] = _key_of(rows, row)
    for row in range(len(copies)):
        prefetch(tree.slots, home(tree.slots, copies[min(row + 8, len(copies) - 1)]))
        leaf = _find_leaf(tree, copies[row], rows, row)
        copies[row] = 0 if leaf == NONE else tree.nodes[leaf].count

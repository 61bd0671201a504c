"""An item's COFI-tree, its frequent-path-bases, and the Ordered-Partitioning-Bases (OPB) that hold them."""

from typing import NamedTuple

from basketry.cofi.workspace import Level, Workspace, keep_live, table_size
from basketry.jit import inlined, subroutine
from basketry.jit.machine import Pointer, at, shift_down
from basketry.rows import Rows, scramble

_ROOT = 0
_ARRAYS_OF_NODES = 5


class CofiTree(NamedTuple):
    """A prefix tree of the locally frequent items that occur with the root item. Parents come before their children.

    A node's participation is the part of its support that longer paths account for.
    """

    items: Pointer
    parents: Pointer
    depths: Pointer
    supports: Pointer
    participations: Pointer
    children: Pointer  # A hash table of the nodes that do not directly follow their parent.
    slot_mask: int
    path: Pointer


@inlined
def tree_size(n_rows: int, n_cells: int, n_live: int) -> int:
    """The arena that the tree of rows with this many live cells may need."""
    return _ARRAYS_OF_NODES * (n_cells + 1) + table_size(n_rows) + n_live + 2


@inlined
def empty_tree(space: Workspace, start: int, n_rows: int, n_cells: int) -> CofiTree:
    arena, most_nodes, n_slots = space.arena, n_cells + 1, table_size(n_rows)
    table = start + _ARRAYS_OF_NODES * most_nodes
    tree = CofiTree(
        at(arena, start),
        at(arena, start + most_nodes),
        at(arena, start + 2 * most_nodes),
        at(arena, start + 3 * most_nodes),
        at(arena, start + 4 * most_nodes),
        at(arena, table),
        n_slots - 1,
        at(arena, table + n_slots),
    )
    for slot in range(n_slots):
        tree.children[slot] = _ROOT
    tree.depths[_ROOT] = tree.supports[_ROOT] = tree.participations[_ROOT] = 0
    return tree


@subroutine
def grow(tree: CofiTree, space: Workspace, rows: Rows, first_row: int, last_row: int) -> int:
    """Add the live items of each row as a path. Returns the number of nodes."""
    n_nodes = 1
    for row in range(first_row, last_row):
        start, count = rows.offsets[row], rows.counts[row]
        if count:
            length = keep_live(space, at(rows.items, start), rows.offsets[row + 1] - start, tree.path)
            n_nodes = _add_path(tree, length, count, n_nodes)
    return n_nodes


@inlined
def _add_path(tree: CofiTree, length: int, count: int, n_nodes: int) -> int:
    node, shared = _ROOT, 0
    while shared < length:
        item, child = tree.path[shared], node + 1
        if child == n_nodes or tree.parents[child] != node or tree.items[child] != item:
            slot = _slot_of(tree, node, item)
            child = tree.children[slot]
            if child == _ROOT:
                tree.children[slot] = n_nodes
                break
        tree.supports[child] += count
        node, shared = child, shared + 1
    for step in range(shared, length):
        tree.items[n_nodes], tree.parents[n_nodes], tree.depths[n_nodes] = tree.path[step], node, step + 1
        tree.supports[n_nodes], tree.participations[n_nodes] = count, 0
        node, n_nodes = n_nodes, n_nodes + 1
    return n_nodes


@inlined
def _slot_of(tree: CofiTree, parent: int, item: int) -> int:
    """The slot that holds this child, or the empty one where it belongs."""
    slot = shift_down(scramble(parent << 24 ^ item), 24) & tree.slot_mask
    while True:
        child = tree.children[slot]
        if child == _ROOT or (tree.parents[child] == parent and tree.items[child] == item):
            return slot
        slot = (slot + 1) & tree.slot_mask


@subroutine
def partition_bases(tree: CofiTree, n_nodes: int, shortest: int, n_live: int, space: Workspace, level: Level) -> None:
    """Fill a level with the OPB: the frequent-path-bases by length, longest first, down to the `shortest` of use.

    A base ends at each node whose support exceeds its participation. The difference is its branch-support.
    """
    next_base, bases = tree.path, at(space.arena, level.bases)
    for length in range(n_live + 1):
        next_base[length] = 0
    for node in range(n_nodes - 1, _ROOT, -1):
        tree.participations[tree.parents[node]] += tree.supports[node]
        next_base[tree.depths[node]] += tree.supports[node] > tree.participations[node]

    n_bases = bases[0] = 0
    for length in range(n_live, shortest - 1, -1):
        n_of_length, next_base[length] = next_base[length], n_bases
        for _ in range(n_of_length):
            bases[n_bases + 1] = bases[n_bases] + length
            n_bases += 1
    level.n_bases = n_bases

    cells, branch_supports = at(space.arena, level.cells), at(space.arena, level.branch_supports)
    for end in range(_ROOT + 1, n_nodes):
        length, branch_support = tree.depths[end], tree.supports[end] - tree.participations[end]
        if branch_support and length >= shortest:
            base, node = next_base[length], end
            next_base[length] += 1
            branch_supports[base] = branch_support
            for cell in range(bases[base], bases[base + 1]):
                cells[cell], node = tree.items[node], tree.parents[node]

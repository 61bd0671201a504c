"""The arrays of a CATS tree, and the steps that keep them consistent.

Items of equal count on an unbranched path are interchangeable, so one node holds that whole *run* as a set. Every
distinct basket is one leaf, and is the union of the runs above and in it. A leaf's run is empty when its basket ends
where others go on. Every inner node but the root has at least two children, and the sum of their counts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.cats.index import child_key, delete, entry_of, insert
from basketry.jit import inlined, kernel, subroutine
from basketry.rows import Bools, Int32s, Int64s

ROOT = 0
NONE = 0  # The root is nobody's child or sibling, so its number can end a list.
WIDE = 8  # A node with more children than this has them in the index.
COPY_BLOCK = 8  # Runs are copied out in whole blocks, so this many cells after the last run always exist.

NODE = np.dtype(
    [("count", np.int64)]
    + [(field, np.int32) for field in ("start", "length", "parent", "first_child", "next", "previous")],
    align=True,
)
STATE = np.dtype(
    [
        ("rows_applied", np.int64),
        ("nodes_used", np.int64),
        ("first_free", np.int64),
        ("n_free", np.int64),
        ("cells_used", np.int64),
        ("n_entries", np.int64),
        ("n_leaves", np.int64),
        ("basket_cells", np.int64),  # The lengths of the distinct baskets, added up.
        ("longest", np.int64),
        ("n_restructures", np.int64),
        ("borrows_header", np.int64),  # A piece reads the header of the tree that it will join, and never writes it.
    ],
    align=True,
)


class Tree(NamedTuple):
    """A node's run is `cells[start:start + length]`. A free node has a count of 0. `marks` is clear between steps."""

    nodes: NDArray[Any]
    is_wide: Bools
    cells: Int32s
    slots: Int64s
    header: Int64s
    marks: Bools
    state: NDArray[Any]


@inlined
def spare_nodes(tree: Tree) -> int:
    return tree.state[0].n_free + len(tree.nodes) - tree.state[0].nodes_used


@inlined
def new_node(tree: Tree, count: int, start: int, length: int) -> int:
    state = tree.state[0]
    number = state.first_free
    if number == NONE:
        number = state.nodes_used
        state.nodes_used += 1
    else:
        state.first_free = tree.nodes[number].next
        state.n_free -= 1
    node = tree.nodes[number]
    node.count, node.start, node.length, node.first_child = count, start, length, NONE
    tree.is_wide[number] = False
    return number


@inlined
def free_node(tree: Tree, number: int) -> None:
    state, node = tree.state[0], tree.nodes[number]
    node.count, node.length, node.next = 0, 0, state.first_free
    state.first_free = number
    state.n_free += 1


@inlined
def mark_run(tree: Tree, number: int, mark: bool) -> None:
    node = tree.nodes[number]
    for cell in range(node.start, node.start + node.length):
        tree.marks[tree.cells[cell]] = mark


@inlined
def marked_in_run(tree: Tree, number: int) -> int:
    node, marked = tree.nodes[number], 0
    for cell in range(node.start, node.start + node.length):
        marked += tree.marks[tree.cells[cell]]
    return marked


@inlined
def child_entry(tree: Tree, child: int) -> int:
    """A child is indexed under its *lead*, the first item of its run."""
    node = tree.nodes[child]
    return entry_of(child_key(node.parent, tree.cells[node.start]), child)


@subroutine
def index_child(tree: Tree, child: int) -> None:
    """Make the run's most frequent item its lead. A crowded index leaves the child out, which only costs sharing."""
    node, cells = tree.nodes[child], tree.cells
    if node.length == 0 or 10 * tree.state[0].n_entries >= 9 * len(tree.slots):
        return
    lead = node.start
    for cell in range(node.start + 1, node.start + node.length):
        if tree.header[cells[cell]] > tree.header[cells[lead]]:
            lead = cell
    cells[node.start], cells[lead] = cells[lead], cells[node.start]
    insert(tree.slots, child_entry(tree, child))
    tree.state[0].n_entries += 1


@inlined
def chain(tree: Tree, child: int, parent: int) -> None:
    node, first = tree.nodes[child], tree.nodes[parent].first_child
    node.parent, node.next, node.previous = parent, first, NONE
    if first != NONE:
        tree.nodes[first].previous = child
    tree.nodes[parent].first_child = child


@inlined
def link(tree: Tree, child: int, parent: int) -> None:
    """Counts are the caller's business, here and in `unlink`."""
    chain(tree, child, parent)
    if tree.is_wide[parent]:
        index_child(tree, child)


@subroutine
def unlink(tree: Tree, child: int) -> None:
    node = tree.nodes[child]
    if node.previous == NONE:
        tree.nodes[node.parent].first_child = node.next
    else:
        tree.nodes[node.previous].next = node.next
    if node.next != NONE:
        tree.nodes[node.next].previous = node.previous
    if tree.is_wide[node.parent] and node.length:
        tree.state[0].n_entries -= delete(tree.slots, child_entry(tree, child))


@inlined
def has_one_child(tree: Tree, parent: int) -> bool:
    return tree.nodes[tree.nodes[parent].first_child].next == NONE


@subroutine
def lift(tree: Tree, child: int) -> None:
    """Unlink a child, and put its parent's items in its run, so that it can hang one level higher."""
    unlink(tree, child)
    lower, state = tree.nodes[child], tree.state[0]
    upper, start = tree.nodes[lower.parent], state.cells_used
    for offset in range(upper.length):
        tree.cells[start + offset] = tree.cells[upper.start + offset]
    for offset in range(lower.length):
        tree.cells[start + upper.length + offset] = tree.cells[lower.start + offset]
    lower.start, lower.length = start, upper.length + lower.length
    state.cells_used += lower.length


@subroutine
def join_if_unbranched(tree: Tree, parent: int) -> None:
    """A node that is left with one child has that child's count, so the two are one run."""
    if parent != ROOT and has_one_child(tree, parent):
        child = tree.nodes[parent].first_child
        lift(tree, child)
        unlink(tree, parent)
        link(tree, child, tree.nodes[parent].parent)
        free_node(tree, parent)


@kernel
def pack_cells(tree: Tree, packed: Int32s, starts: Int32s) -> None:
    """Copy the runs that are in use, and note where each now starts. The tree is not changed."""
    filled = 0
    for number in range(len(starts)):
        node = tree.nodes[number]
        starts[number] = filled
        for cell in range(node.start, node.start + node.length):
            packed[filled] = tree.cells[cell]
            filled += 1

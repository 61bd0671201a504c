"""MEOW together: merging a branch into a tree. A new basket is a branch of one node, so this is the builder too."""

from basketry.cats.index import child_key, following, home, key_in, node_in
from basketry.cats.nodes import (
    NONE,
    ROOT,
    WIDE,
    Tree,
    free_node,
    has_one_child,
    index_child,
    join_if_unbranched,
    lift,
    link,
    mark_run,
    marked_in_run,
    new_node,
    spare_nodes,
    unlink,
)
from basketry.jit import inlined, subroutine
from basketry.jit.machine import prefetch

# The price of undoing earlier work, as a share of the count of the node that is split (section 4.3.1).
_ROOT_WEIGHT = 0.0015
_INNER_WEIGHT = 0.015
_LONG_SCAN = 512


@inlined
def _best_by_index(tree: Tree, parent: int, branch: int) -> int:
    slots, run = tree.slots, tree.nodes[branch]
    for cell in range(run.start, run.start + run.length):
        prefetch(slots, home(slots, child_key(parent, tree.cells[cell])))
    best, best_count = NONE, 0
    for cell in range(run.start, run.start + run.length):
        key = child_key(parent, tree.cells[cell])
        slot = home(slots, key)
        while slots[slot]:
            if key_in(slots[slot]) == key:
                child = tree.nodes[node_in(slots[slot])]
                if child.count > best_count and child.parent == parent and tree.marks[tree.cells[child.start]]:
                    best, best_count = node_in(slots[slot]), child.count
            slot = following(slots, slot)
    return best


@inlined
def _best_by_scan(tree: Tree, parent: int, branch: int) -> int:
    """A node that proves to be wide, or far slower to scan than to look up, is indexed for the next time."""
    best, best_count, n_children, n_cells = NONE, 0, 0, 0
    child = tree.nodes[parent].first_child
    while child != NONE:
        if tree.nodes[child].count >= best_count and marked_in_run(tree, child):
            best, best_count = child, tree.nodes[child].count
        n_children, n_cells = n_children + 1, n_cells + tree.nodes[child].length
        child = tree.nodes[child].next
    if n_children > WIDE or n_cells > _LONG_SCAN * tree.nodes[branch].length:
        tree.is_wide[parent] = True
        child = tree.nodes[parent].first_child
        while child != NONE:
            index_child(tree, child)
            child = tree.nodes[child].next
    return best


@subroutine
def _best_child(tree: Tree, parent: int, branch: int) -> int:
    """The child of highest count that shares an item with the branch's run, which is marked."""
    if tree.nodes[branch].length == 0:
        return NONE
    return _best_by_index(tree, parent, branch) if tree.is_wide[parent] else _best_by_scan(tree, parent, branch)


@inlined
def _swap_up(tree: Tree, child: int) -> int:
    """The node that holds the marked items of a child's run. They are moved above the others if need be."""
    lower, cells = tree.nodes[child], tree.cells
    if lower.first_child != NONE and marked_in_run(tree, child) == lower.length:
        return child
    unlink(tree, child)
    boundary = lower.start
    for cell in range(lower.start, lower.start + lower.length):
        if tree.marks[cells[cell]]:
            cells[boundary], cells[cell] = cells[cell], cells[boundary]
            boundary += 1
    upper = new_node(tree, lower.count, lower.start, boundary - lower.start)
    lower.length -= boundary - lower.start
    lower.start = boundary
    link(tree, upper, lower.parent)
    link(tree, child, upper)
    return upper


@inlined
def _sink(tree: Tree, branch: int) -> int:
    """Merge a branch's run with the nodes below its parent for as long as they share items. Returns where it stops."""
    run = tree.nodes[branch]
    parent = run.parent
    mark_run(tree, branch, True)
    while spare_nodes(tree):
        child = _best_child(tree, parent, branch)
        if child == NONE:
            break
        parent = _swap_up(tree, child)
        tree.nodes[parent].count += run.count
        mark_run(tree, parent, False)
        kept = run.start
        for cell in range(run.start, run.start + run.length):
            tree.cells[kept] = item = tree.cells[cell]
            kept += tree.marks[item]
        run.length = kept - run.start
    mark_run(tree, branch, False)
    return parent


@subroutine
def graft(tree: Tree, branch: int, parent: int) -> None:
    """Merge an unlinked branch below `parent`, whose count already includes it. No leaf changes its number."""
    nodes = tree.nodes
    # The branches that wait are a stack, linked through `next`. Each names its destination as its parent.
    nodes[branch].parent, nodes[branch].next = parent, NONE
    waiting = branch
    while waiting != NONE:
        branch, waiting = waiting, nodes[waiting].next
        parent = _sink(tree, branch)
        if nodes[branch].length or nodes[branch].first_child == NONE:
            link(tree, branch, parent)
            continue
        while nodes[branch].first_child != NONE:
            child = nodes[branch].first_child
            unlink(tree, child)
            if has_one_child(tree, parent):
                link(tree, child, parent)
            else:
                nodes[child].parent, nodes[child].next = parent, waiting
                waiting = child
        free_node(tree, branch)


@subroutine
def split_and_merge(tree: Tree, branch: int) -> bool:
    """Split a branch from its parent and merge it with a sibling of that parent, if the benefit exceeds the cost."""
    nodes = tree.nodes
    parent = nodes[branch].parent
    grandparent = nodes[parent].parent
    mark_run(tree, branch, True)
    uncle = _best_child(tree, grandparent, branch)
    mark_run(tree, branch, False)
    if uncle == NONE:
        return False
    moved, split = nodes[branch].count, nodes[parent].count
    benefit = nodes[uncle].count + moved - split
    cost = split - moved + int((_ROOT_WEIGHT if grandparent == ROOT else _INNER_WEIGHT) * split)
    if benefit <= cost:
        return False
    lift(tree, branch)
    nodes[parent].count -= moved
    join_if_unbranched(tree, parent)
    graft(tree, branch, grandparent)
    tree.state[0].n_restructures += 1
    return True

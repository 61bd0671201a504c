"""A tree without its links and indexes: what is mined, saved, drawn, and handed from one tree to another."""

from typing import NamedTuple

import numpy as np

from basketry.cats.index import basket_key, entry_of, insert_all
from basketry.cats.meow import graft
from basketry.cats.nodes import COPY_BLOCK, NONE, ROOT, WIDE, Tree, chain, child_entry
from basketry.jit import inlined, kernel
from basketry.jit.machine import at, prefetch
from basketry.rows import Int32s, Int64s, Rows, scramble

_LOOK_AHEAD = 16


class Outline(NamedTuple):
    """The nodes in depth-first order, the root first: each one's run and count, and the position of its parent."""

    runs: Rows
    parents: Int32s

    def child_counts(self) -> Int64s:
        return np.bincount(self.parents[1:], minlength=len(self.parents))


class _Paths(NamedTuple):
    """For each node, the hash and the number of the items from the root down to it."""

    hash_sums: Int64s
    lengths: Int32s


@kernel
def write_outline(tree: Tree, outline: Outline) -> None:
    nodes, runs = tree.nodes, outline.runs
    number, parent, filled = ROOT, 0, 0
    runs.offsets[0] = 0
    for position in range(len(outline.parents)):
        node = nodes[number]
        prefetch(nodes, node.next)
        for cell in range(node.start, node.start + node.length):
            runs.items[filled] = tree.cells[cell]
            filled += 1
        runs.offsets[position + 1], runs.counts[position], outline.parents[position] = filled, node.count, parent
        if node.first_child != NONE:
            number, parent = node.first_child, position
            continue
        while number != ROOT and nodes[number].next == NONE:
            number, parent = nodes[number].parent, outline.parents[parent]
        number = nodes[number].next


@inlined
def _copy_nodes(tree: Tree, outline: Outline, n_children: Int64s, base: int) -> None:
    """Position `p` becomes node `base + p`. The root's children stay unlinked."""
    state, runs = tree.state[0], outline.runs
    for cell in range(len(runs.items)):
        tree.cells[state.cells_used + cell] = runs.items[cell]
    for position in range(1, len(n_children)):
        node = tree.nodes[base + position]
        node.count, node.first_child = runs.counts[position], NONE
        node.start = state.cells_used + runs.offsets[position]
        node.length = runs.offsets[position + 1] - runs.offsets[position]
        tree.is_wide[base + position] = n_children[position] > WIDE
        if outline.parents[position] != ROOT:
            chain(tree, base + position, base + outline.parents[position])
    state.nodes_used += len(n_children) - 1
    state.cells_used += len(runs.items)


@inlined
def _list_entries(tree: Tree, outline: Outline, n_children: Int64s, base: int, paths: _Paths, entries: Int64s) -> int:
    """Count the copied nodes in the header, and list what the index needs for them."""
    state, runs, n_entries = tree.state[0], outline.runs, 0
    hash_sums, lengths = paths
    items, header = at(runs.items, 0), at(tree.header, 0)
    for position in range(1, len(n_children)):
        parent, start, stop = outline.parents[position], runs.offsets[position], runs.offsets[position + 1]
        hash_sum, count = hash_sums[parent], runs.counts[position]
        for cell in range(start, stop):
            hash_sum += scramble(items[cell])
            header[items[cell]] += count
        hash_sums[position], lengths[position] = hash_sum, lengths[parent] + stop - start
        if n_children[position] == 0:
            entries[n_entries] = entry_of(basket_key(hash_sum), base + position)
            n_entries += 1
            state.n_leaves += 1
            state.basket_cells += lengths[position]
            state.longest = max(state.longest, lengths[position])
        if parent != ROOT and n_children[parent] > WIDE and stop > start:
            entries[n_entries] = child_entry(tree, base + position)
            n_entries += 1
    return n_entries


@kernel
def plant(tree: Tree, outline: Outline, n_children: Int64s, n_rows: int) -> None:
    """Merge in a tree that has no basket in common with this one. It counts as `n_rows` applied rows."""
    state, slots = tree.state[0], tree.slots
    base = state.nodes_used - 1
    _copy_nodes(tree, outline, n_children, base)
    entries = np.empty(2 * len(n_children), np.int64)
    paths = _Paths(np.zeros(len(n_children), np.int64), np.zeros(len(n_children), np.int32))
    n_entries = _list_entries(tree, outline, n_children, base, paths, entries)
    insert_all(slots, entries[:n_entries])
    state.n_entries += n_entries
    tree.nodes[ROOT].count += outline.runs.counts[ROOT]
    for position in range(1, len(n_children)):
        if outline.parents[position] == ROOT:
            graft(tree, base + position, ROOT)
    state.rows_applied += n_rows


@kernel
def write_baskets(tree: Tree, start: int, stop: int, rows: Rows, row: int) -> int:
    """Write the leaves among nodes `start` to `stop` as the rows from `row` on. Returns the next row."""
    nodes, cells, items = tree.nodes, at(tree.cells, 0), at(rows.items, 0)
    filled = rows.offsets[row]
    for leaf in range(start, stop):
        ahead = nodes[min(leaf + _LOOK_AHEAD, stop - 1)]
        prefetch(nodes, ahead.parent)
        prefetch(cells, ahead.start)
        if nodes[leaf].first_child != NONE or nodes[leaf].count == 0:
            continue
        number = leaf
        while number != ROOT:
            node = nodes[number]
            # Most runs are short. Copying whole blocks, into room left for that, spares a hard branch for each run.
            for block in range(0, node.length, COPY_BLOCK):
                source, target = at(cells, node.start + block), at(items, filled + block)
                for offset in range(COPY_BLOCK):
                    target[offset] = source[offset]
            filled += node.length
            number = node.parent
        rows.counts[row] = nodes[leaf].count
        row += 1
        rows.offsets[row] = filled
    return row

"""The FP-tree: every basket as a path from the root, most frequent item first, with shared prefixes stored once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at, prefetch
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows, offsets_of
from basketry.search.projections import Projections

BYTES_PER_NODE = 24
_CELLS_PER_JOB = 1 << 19
_MOST_CELLS_PER_JOB = 1 << 22
_MOST_JOBS = 1 << 15
_NONE = -1
_LINKS_AHEAD = 8


class Nodes(NamedTuple):
    """Nodes in preorder, so that a subtree is a run of them. The parent of `node` is `node - rises[node]`.

    The root is not stored. Its children have a rise of 0.
    """

    items: Int32s
    rises: Int32s
    supports: Int64s


class FpTree(NamedTuple):
    """`links[header[item]:header[item + 1]]` are the nodes of an item."""

    nodes: Nodes
    header: Int64s
    links: Int64s


class _Sorter(NamedTuple):
    """Rows that still share a path, as linked lists. Each list on the stack is about to become one node."""

    next_row: Int64s
    first_row: Int64s
    bucket_items: Int64s
    stacked_rows: Int64s
    stacked_parents: Int64s
    stacked_depths: Int64s


def build(rows: Rows, n_items: int, threads: int) -> FpTree:
    """The tree of rows of ranks. The subtrees under the root share nothing, so threads grow them side by side."""
    order, cuts = _grouped_by_first_item(rows, n_items)
    # Each job has room for a node per cell. The pages that sharing leaves unwritten never become resident.
    places = offsets_of(rows.lengths[order])
    cuts = _with_long_jobs_split(cuts, places)
    places = places[cuts]
    nodes = Nodes(*(np.empty(places[-1] + 1, dtype) for dtype in (np.int32, np.int32, np.int64)))

    def grow(job: int) -> tuple[int, int]:
        paths = rows.take(order[cuts[job] : cuts[job + 1]]).sorted_within()
        next_row, *stack = np.empty((4, paths.n_rows), np.int64)
        sorter = _Sorter(next_row, np.full(n_items, _NONE), np.empty(n_items, np.int64), *stack)
        return places[job], _grow(paths, sorter, nodes, places[job])

    spans = list(parallel_map(grow, range(len(cuts) - 1), threads))
    n_nodes = np.zeros(n_items, np.int64)
    for start, stop in spans:
        _count_nodes(nodes.items[start:stop], n_nodes)
    tree = FpTree(nodes, offsets_of(n_nodes), np.empty(n_nodes.sum(), np.int64))
    free_links = tree.header.copy()
    for start, stop in spans:
        _link(tree, start, stop, free_links)
    return tree


def _grouped_by_first_item(rows: Rows, n_items: int) -> tuple[Int64s, Int64s]:
    """The rows that are not empty, in an order that keeps each subtree in one job, and where the jobs start."""
    lengths = rows.lengths
    filled = np.flatnonzero(lengths)
    first_items = np.minimum.reduceat(rows.items, rows.offsets[filled])
    cells = np.bincount(first_items, lengths[filled], n_items)
    job_of_item = (np.cumsum(cells) - cells) // max(_CELLS_PER_JOB, len(rows.items) / _MOST_JOBS)
    jobs = job_of_item.astype(np.uint16)[first_items]
    return filled[np.argsort(jobs, kind="stable")], np.unique(offsets_of(np.bincount(jobs)))


def _with_long_jobs_split(cuts: Int64s, places: Int64s) -> Int64s:
    """A subtree that would hold up Ctrl-C is grown in parts, at the price of storing the nodes they share again."""
    starts = places[cuts]
    inner = [np.arange(start, stop, _MOST_CELLS_PER_JOB)[1:] for start, stop in pairwise(starts)]
    return np.union1d(cuts, np.searchsorted(places, np.concatenate([starts, *inner])))


@kernel
def _grow(paths: Rows, sorter: _Sorter, nodes: Nodes, node: int) -> int:
    """Write the nodes of these paths from `node` on, and return where they end."""
    for row in range(len(paths.counts)):
        sorter.next_row[row] = row - 1
    _, height = _branch(paths, sorter, len(paths.counts) - 1, _NONE, 0, 0)
    while height:
        height -= 1
        row, parent, depth = sorter.stacked_rows[height], sorter.stacked_parents[height], sorter.stacked_depths[height]
        rise = node - parent if depth else 0
        if sorter.next_row[row] == _NONE:
            for cell in range(paths.offsets[row] + depth, paths.offsets[row + 1]):
                nodes.items[node], nodes.rises[node], nodes.supports[node] = paths.items[cell], rise, paths.counts[row]
                node, rise = node + 1, 1
        else:
            nodes.items[node], nodes.rises[node] = paths.items[paths.offsets[row] + depth], rise
            nodes.supports[node], height = _branch(paths, sorter, row, node, depth + 1, height)
            node += 1
    nodes.rises[node] = 0
    return node


@inlined
def _branch(paths: Rows, sorter: _Sorter, row: int, parent: int, depth: int, height: int) -> tuple[int, int]:
    """Split a list of rows by their item at `depth` and stack the parts. Returns its support and the new height."""
    support = n_buckets = 0
    while row != _NONE:
        following, cell = sorter.next_row[row], paths.offsets[row] + depth
        support += paths.counts[row]
        if cell < paths.offsets[row + 1]:
            item = paths.items[cell]
            if sorter.first_row[item] == _NONE:
                sorter.bucket_items[n_buckets] = item
                n_buckets += 1
            sorter.next_row[row], sorter.first_row[item] = sorter.first_row[item], row
        row = following
    for bucket in range(n_buckets):
        item, top = sorter.bucket_items[bucket], height + bucket
        sorter.stacked_rows[top], sorter.first_row[item] = sorter.first_row[item], _NONE
        sorter.stacked_parents[top], sorter.stacked_depths[top] = parent, depth
    return support, height + n_buckets


@kernel
def _count_nodes(items: Int32s, n_nodes: Int64s) -> None:
    for item in items:
        n_nodes[item] += 1


@kernel
def _link(tree: FpTree, start: int, stop: int, free_links: Int64s) -> None:
    items, links, free = at(tree.nodes.items, 0), at(tree.links, 0), at(free_links, 0)
    for node in range(start, stop):
        links[free[items[node]]] = node
        free[items[node]] += 1


class _Walk(NamedTuple):
    """The path to the node in hand: each step's item and node, and the support that its children have not taken."""

    items: Int32s
    nodes: Int64s
    untaken: Int64s


def project(tree: FpTree, owners: Int32s, n_cells: int, *, witnesses: bool) -> Projections:
    """The paths through the nodes of each owner: up to the root and, with `witnesses`, down to where baskets end.

    `n_cells` is at least the total length of the baskets that hold each owner.
    """
    n_items = len(tree.header) - 1
    walk = _Walk(np.empty(n_items, np.int32), np.empty(n_items, np.int64), np.empty(n_items, np.int64))
    rows = Rows(np.empty(n_cells + 1, np.int64), np.empty(n_cells, np.int32), np.empty(n_cells, np.int64))
    starts = np.zeros(len(owners) + 1, np.int64)
    _project(tree, owners, witnesses, walk, rows, starts)
    n_rows = starts[-1]
    rows = Rows(rows.offsets[: n_rows + 1], rows.items[: rows.offsets[n_rows]], rows.counts[:n_rows])
    return Projections(rows, owners, starts)


@kernel
def _project(tree: FpTree, owners: Int32s, witnesses: bool, walk: _Walk, out: Rows, starts: Int64s) -> None:
    nodes, links = tree.nodes, at(tree.links, 0)
    items, rises, path = at(nodes.items, 0), at(nodes.rises, 0), at(walk.items, 0)
    n_rows = out.offsets[0] = 0
    for position in range(len(owners)):
        last_link = tree.header[owners[position] + 1] - 1
        for link in range(tree.header[owners[position]], last_link + 1):
            _fetch_around(nodes, links[min(link + 2 * _LINKS_AHEAD, last_link)])
            _fetch_fork(nodes, links[min(link + _LINKS_AHEAD, last_link)])
            node = ancestor = links[link]
            depth = 0
            while rises[ancestor]:
                ancestor -= rises[ancestor]
                path[depth] = items[ancestor]
                depth += 1
            if witnesses:
                n_rows = _descend(nodes, node, depth, walk, out, n_rows)
            else:
                n_rows = _put_row(walk, depth, nodes.supports[node], out, n_rows)
        starts[position + 1] = n_rows


@inlined
def _fetch_around(nodes: Nodes, node: int) -> None:
    for neighbour in (node - 6, node + 6):
        prefetch(nodes.items, neighbour)
        prefetch(nodes.rises, neighbour)
    prefetch(nodes.supports, node)
    prefetch(nodes.supports, node + 7)


@inlined
def _fetch_fork(nodes: Nodes, node: int) -> None:
    """Start loading the nearest ancestor that is stored far away."""
    rises = at(nodes.rises, 0)
    while rises[node] == 1:
        node -= 1
    prefetch(nodes.items, node - rises[node])
    prefetch(nodes.rises, node - rises[node])


@inlined
def _descend(nodes: Nodes, node: int, depth: int, walk: _Walk, out: Rows, n_rows: int) -> int:
    """Put a row for each place in a subtree where baskets end. The walk holds the `depth` items above it."""
    items, rises, supports = at(nodes.items, 0), at(nodes.rises, 0), at(nodes.supports, 0)
    path, steps, untaken = at(walk.items, 0), at(walk.nodes, 0), at(walk.untaken, 0)
    top = depth
    while True:
        path[top], steps[top], untaken[top] = items[node], node, supports[node]
        node += 1
        while steps[top] != node - rises[node]:
            n_rows = _put_row(walk, top + 1, untaken[top], out, n_rows)
            top -= 1
            if top < depth:
                return n_rows
        untaken[top] -= supports[node]
        top += 1


@inlined
def _put_row(walk: _Walk, length: int, count: int, out: Rows, row: int) -> int:
    if count == 0:
        return row
    start = at(out.offsets, 0)[row]
    path, cells = at(walk.items, 0), at(out.items, start)
    for step in range(length):
        cells[step] = path[step]
    at(out.offsets, 0)[row + 1], at(out.counts, 0)[row] = start + length, count
    return row + 1

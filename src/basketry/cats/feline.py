"""FELINE: each item's conditional tree, gathered above and below that item's nodes, for the shared search to mine.

Paths are in local order, so an item's companions may stand on either side of it (section 3.4 of the thesis).
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from basketry.baskets import Scan
from basketry.cats.holder import TreeHolder
from basketry.cats.nodes import ROOT
from basketry.cats.structure import Structure
from basketry.cats.tree import build
from basketry.io.sources import scan
from basketry.jit import inlined, kernel
from basketry.jit.machine import at, prefetch
from basketry.resources import Budget, parallel_map, thread_count
from basketry.rows import Int32s, Int64s, Rows, offsets_of
from basketry.search.projections import Projections

_CELLS_PER_BATCH = 1 << 21
_LOOK_AHEAD = 8


class _Condensed(NamedTuple):
    """A tree of ranks, in depth-first order. A node's descendants are the nodes between it and its `ends`.

    `runs.counts` has the baskets that have no frequent item further down. `depths` has the items from the root on.
    """

    runs: Rows
    parents: Int32s
    ends: Int32s
    depths: Int32s


class _ItemLinks(NamedTuple):
    """The nodes of rank `r` are `nodes[starts[r]:starts[r + 1]]`. Its baskets fit in so many rows and cells."""

    starts: Int64s
    nodes: Int32s
    n_rows: Int64s
    n_cells: Int64s


class Feline:
    """A tree as it is at this moment, ready to be mined. Any other source is built into a tree first."""

    def __init__(self, source: Any, *, threads: int | None = None, budget: Budget | None = None) -> None:
        self._threads, self._budget = thread_count(threads), budget or Budget()
        if isinstance(source, TreeHolder):
            self._outline, self.vocabulary = source.outline()
        else:
            source = source if isinstance(source, Scan) else scan(source, threads=threads, memory_limit=self._budget)
            structure = Structure(threads=threads, budget=self._budget)
            build(source, structure)
            self._outline, self.vocabulary = structure.outline(), source.vocabulary
        self.n_baskets = int(self._outline.runs.counts[ROOT])
        self.item_counts = self._outline.runs.item_counts(len(self.vocabulary))

    def projections(self, ranks: Int32s, witnesses: bool) -> Iterator[Projections]:
        """Every rank's conditional tree, a bounded batch at a time. `ranks[item]` is the item's rank, or -1."""
        n_ranks = int(ranks.max(initial=-1)) + 1
        if not n_ranks:
            return
        self._budget.require(3 * self._outline.runs.nbytes, "to condense the tree")
        tree = self._condensed(ranks)
        starts = offsets_of(np.bincount(tree.runs.items, minlength=n_ranks))
        links = _ItemLinks(starts, np.empty(starts[-1], np.int32), *np.zeros((2, n_ranks), np.int64))
        holds_baskets = np.sign(tree.runs.counts)
        _link_items(tree, links, offsets_of(holds_baskets), offsets_of(tree.depths * holds_baskets))
        sizes = offsets_of(links.n_cells + links.n_rows)
        cuts = np.flatnonzero(np.diff(sizes[:-1] // _CELLS_PER_BATCH)) + 1
        gather = partial(self._gather, tree, links, witnesses, int(tree.depths.max()))
        yield from parallel_map(gather, pairwise([0, *cuts.tolist(), n_ranks]), self._threads)

    def _condensed(self, ranks: Int32s) -> _Condensed:
        runs, parents = self._outline
        runs = runs.recoded(ranks)._replace(counts=runs.counts.copy())
        tree = _Condensed(runs, parents, np.zeros_like(parents), np.zeros_like(parents))
        _condense(tree, self._outline.runs.counts)
        return tree

    def _gather(
        self, tree: _Condensed, links: _ItemLinks, witnesses: bool, deepest: int, batch: tuple[int, int]
    ) -> Projections:
        owners = np.arange(*batch, dtype=np.int32)
        n_rows, n_cells = int(links.n_rows[owners].sum()), int(links.n_cells[owners].sum())
        self._budget.require(16 * n_rows + 4 * n_cells, "for a conditional tree")
        rows = Rows(np.zeros(n_rows + 1, np.int64), np.empty(n_cells + 1, np.int32), np.empty(n_rows, np.int64))
        out = Projections(rows, owners, offsets_of(links.n_rows[owners]))
        _write_conditional_trees(tree, links, bool(witnesses), np.empty(deepest, np.int32), out)
        return out._replace(rows=rows._replace(items=rows.items[: rows.offsets[-1]]))


@kernel
def _condense(tree: _Condensed, totals: Int64s) -> None:
    """A branch with no frequent item leaves its baskets with its parent."""
    offsets, counts = tree.runs.offsets, tree.runs.counts
    for node in range(len(totals) - 1, ROOT, -1):
        parent, end = tree.parents[node], max(tree.ends[node], node + 1)
        tree.ends[node] = end
        if offsets[end] > offsets[node]:
            counts[parent] -= totals[node]
            tree.ends[parent] = max(tree.ends[parent], end)
        else:
            counts[node] = 0
    for node in range(1, len(totals)):
        tree.depths[node] = tree.depths[tree.parents[node]] + offsets[node + 1] - offsets[node]


@kernel
def _link_items(tree: _Condensed, links: _ItemLinks, rows_before: Int64s, cells_before: Int64s) -> None:
    filled = np.empty(len(links.n_rows), np.int64)
    for rank in range(len(filled)):
        filled[rank] = links.starts[rank]
    for node in range(1, len(tree.parents)):
        end = tree.ends[node]
        n_rows, n_cells = rows_before[end] - rows_before[node], cells_before[end] - cells_before[node]
        for cell in range(tree.runs.offsets[node], tree.runs.offsets[node + 1]):
            rank = tree.runs.items[cell]
            links.nodes[filled[rank]] = node
            filled[rank] += 1
            links.n_rows[rank] += n_rows
            links.n_cells[rank] += n_cells


@inlined
def _put_on_path(tree: _Condensed, node: int, path: Int32s) -> None:
    start, stop = tree.runs.offsets[node], tree.runs.offsets[node + 1]
    source, target = at(tree.runs.items, start), at(path, tree.depths[node] - (stop - start))
    for offset in range(stop - start):
        target[offset] = source[offset]


@inlined
def _write_row(path: Int32s, depth: int, owner: int, witnesses: bool, rows: Rows, row: int) -> None:
    filled, source, target = rows.offsets[row], at(path, 0), at(rows.items, 0)
    for place in range(depth):
        target[filled] = rank = source[place]
        filled += (rank != owner) if witnesses else (rank < owner)
    rows.offsets[row + 1] = filled


@kernel
def _write_conditional_trees(
    tree: _Condensed, links: _ItemLinks, witnesses: bool, path: Int32s, out: Projections
) -> None:
    row, last_link = 0, len(links.nodes) - 1
    for owner in out.owners:
        for link in range(links.starts[owner], links.starts[owner + 1]):
            far, near = (
                links.nodes[min(link + 2 * _LOOK_AHEAD, last_link)],
                links.nodes[min(link + _LOOK_AHEAD, last_link)],
            )
            prefetch(tree.runs.offsets, far)
            prefetch(tree.runs.counts, far)
            prefetch(tree.parents, far)
            prefetch(tree.ends, far)
            prefetch(tree.depths, far)
            prefetch(tree.runs.items, tree.runs.offsets[near])
            node = int(links.nodes[link])
            above = int(tree.parents[node])
            while above != ROOT:
                _put_on_path(tree, above, path)
                above = tree.parents[above]
            for below in range(node, tree.ends[node]):
                _put_on_path(tree, below, path)
                if tree.runs.counts[below]:
                    out.rows.counts[row] = tree.runs.counts[below]
                    _write_row(path, tree.depths[below], owner, witnesses, out.rows, row)
                    row += 1

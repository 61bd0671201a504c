"""A CATS tree of item ids: its memory, and changes that are all or nothing. It knows no labels and takes no lock."""

from array import array
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from basketry.cats import changes
from basketry.cats.changes import DONE, MAX_LOAD, MISSING, NEEDS_ROOM, RUNS_PER_CHANGE, SPARE_NODES
from basketry.cats.index import insert_all
from basketry.cats.nodes import COPY_BLOCK, NODE, ROOT, STATE, WIDE, Tree, pack_cells
from basketry.cats.outline import Outline, plant, write_baskets, write_outline
from basketry.cats.pieces import cut_into_pieces
from basketry.errors import LimitError
from basketry.io.weights import too_heavy, total_of
from basketry.options import MAX_COUNT
from basketry.resources import MIB, Budget, parallel_map, thread_count
from basketry.rows import Int64s, Rows, concatenate

CELLS_PER_ROUND = 1 << 24
MAX_ENTRIES = 2**31 - 1
_CELLS_PER_CALL = 1 << 20
_ROWS_WORTH_PIECES = 1 << 14
_GROWTH = 1.25
_HEADROOM = 1.04
_LOAD_AFTER_GROWTH = 0.55
_FEW_ROWS, _FEW_CELLS = 8, 512

Change = tuple[array[int], int]
"""A basket's item ids, and the copies to add (or to remove, if negative)."""


class MissingBasket(Exception):
    def __init__(self, items: list[int]) -> None:
        self.items = items


def rows_of(few: Sequence[Change]) -> Rows:
    return Rows.of([items for items, _ in few], [copies for _, copies in few])


class Structure:
    def __init__(self, n_items: int = 0, threads: int | None = None, budget: Budget | None = None) -> None:
        self.threads, self.budget = threads, budget
        self.tree = Tree(
            np.zeros(2 * SPARE_NODES, NODE),
            np.zeros(2 * SPARE_NODES, bool),
            np.zeros(64, np.int32),
            np.zeros(128, np.int64),
            np.zeros(n_items, np.int64),
            np.zeros(n_items, bool),
            np.zeros(1, STATE),
        )
        self.state = self.tree.state[0]
        self.state["nodes_used"] = 1
        # A memoryview reads and writes single numbers several times faster than NumPy does.
        self.rows_applied = self.tree.state["rows_applied"].data
        self._few = Rows(
            np.zeros(_FEW_ROWS + 1, np.int64), np.zeros(_FEW_CELLS, np.int32), np.zeros(_FEW_ROWS, np.int64)
        )
        self._few_views: list[Any] = [part.data for part in self._few]

    @classmethod
    def of(cls, rows: Rows, n_items: int) -> Structure:
        structure = cls(n_items)
        structure.apply(rows)
        return structure

    @property
    def n_baskets(self) -> int:
        return self.tree.nodes.item(ROOT)[0]

    @property
    def n_nodes(self) -> int:
        """With the root."""
        return int(self.state["nodes_used"] - self.state["n_free"])

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.tree)

    def cover(self, n_items: int) -> None:
        """Make room in the header. Kernels do not check item ids, so this comes before every new one."""
        if n_items > len(self.tree.header):
            size = max(n_items, int(len(self.tree.header) * _GROWTH) + 16)
            self.tree = self.tree._replace(header=self._extended(self.tree.header, size), marks=np.zeros(size, bool))

    def copies_of(self, rows: Rows) -> Int64s:
        found = []
        for piece in rows.pieces(_CELLS_PER_CALL):
            found.append(np.empty(piece.n_rows, np.int64))
            changes.count_copies(self.tree, piece, found[-1])
        return np.concatenate(found)

    def baskets(self) -> Rows:
        """One row for each distinct basket."""
        n_rows, n_cells, used = (int(self.state[field]) for field in ("n_leaves", "basket_cells", "nodes_used"))
        rows = self._new_rows(n_rows, n_cells + COPY_BLOCK)
        row, step = 0, max(1, used * CELLS_PER_ROUND // (n_cells + used))
        for start in range(1, used, step):
            row = write_baskets(self.tree, start, min(start + step, used), rows, row)
        return rows._replace(items=rows.items[:n_cells])

    def n_cells(self) -> int:
        """The items in all runs: the nodes of the same tree with one item in each."""
        return int(self.tree.nodes["length"][: self.state["nodes_used"]].sum(dtype=np.int64))

    def outline(self) -> Outline:
        outline = Outline(self._new_rows(self.n_nodes, self.n_cells()), np.empty(self.n_nodes, np.int32))
        write_outline(self.tree, outline)
        return outline

    def apply_few(self, few: Sequence[Change]) -> None:
        """`apply`, without the cost of making arrays."""
        offsets, cells, counts = self._few_views
        row = filled = 0
        for items, copies in few:
            start, filled = filled, filled + len(items)
            if filled > _FEW_CELLS or row == _FEW_ROWS:
                return self.apply(rows_of(few))
            cells[start:filled], counts[row] = items, copies
            row += 1
            offsets[row] = filled
        before = self.rows_applied[0]
        try:
            if _apply_rows_directly()(self.tree, self._few, 0, row) != DONE:
                self._apply_in_order(self._few.between(self.rows_applied[0] - before, row))
        except BaseException:
            self._undo([self._few], before)
            raise

    def apply(self, *batches: Rows) -> None:
        """Add the rows that have positive counts and remove the others. After any exception, nothing has changed."""
        before, journal = self.rows_applied[0], list[Rows]()
        try:
            for batch in batches:
                for rows in batch.pieces(CELLS_PER_ROUND):
                    # Pieces take new nodes, so freed ones are used up first.
                    if rows.n_rows >= _ROWS_WORTH_PIECES + self.state["n_free"] and rows.counts.min() > 0:
                        self._add_in_pieces(rows, journal)
                    else:
                        journal.append(rows)
                        self._apply_in_order(rows)
        except BaseException:
            self._undo(journal, before)
            raise

    def plant(self, outlines: Sequence[tuple[Outline, int]]) -> None:
        """Merge in trees, each with the rows that it counts for, that share no basket with this one or each other."""
        child_counts = [outline.child_counts() for outline, _ in outlines]
        self._reserve(
            nodes=sum(len(counts) + int(counts[ROOT]) for counts in child_counts),
            cells=sum(len(outline.runs.items) for outline, _ in outlines),
            entries=sum(map(_entries_needed, child_counts)),
        )
        for (outline, n_rows), counts in zip(outlines, child_counts, strict=True):
            self._reserve(nodes=len(counts), entries=_entries_needed(counts))
            plant(self.tree, outline, counts, n_rows)

    def _apply_in_order(self, rows: Rows) -> None:
        row, before = 0, self.rows_applied[0]
        step = max(1, rows.n_rows * _CELLS_PER_CALL // (len(rows.items) + rows.n_rows + 1))
        while row < rows.n_rows:
            outcome = changes.apply_rows(self.tree, rows, row, min(row + step, rows.n_rows))
            row = self.rows_applied[0] - before
            if outcome == NEEDS_ROOM:
                self._reserve()
            elif outcome == MISSING:
                raise MissingBasket(rows.between(row, row + 1).items.tolist())
            elif outcome != DONE:
                raise too_heavy()

    def _add_in_pieces(self, rows: Rows, journal: list[Rows]) -> None:
        if self.n_baskets + total_of(rows.counts) > MAX_COUNT:
            raise too_heavy()
        if self.n_baskets and (is_known := self.copies_of(rows) > 0).any():
            journal.append(rows.take(is_known))
            self._apply_in_order(journal[-1])
            rows = rows.take(~is_known)
        if rows.n_rows:
            self._afford(3 * rows.nbytes)
            header = self.tree.header + rows.item_counts(len(self.tree.header))
            grow = partial(_grow_piece, rows, header)
            pieces = list(parallel_map(grow, cut_into_pieces(rows, header), thread_count(self.threads)))
            journal += [piece for piece, _ in pieces]
            self.plant([(outline, piece.n_rows) for piece, outline in pieces])

    def _undo(self, journal: list[Rows], before: int) -> None:
        """Take back the rows of the journal that were applied. A second Ctrl-C does not stop this."""
        turning_point = self.rows_applied[0]
        while remaining := (turning_point - before) - (self.rows_applied[0] - turning_point):
            try:
                rows = concatenate(journal).take(np.arange(remaining)[::-1])
                self._apply_in_order(rows._replace(counts=-rows.counts))
            except KeyboardInterrupt:
                continue
        self.rows_applied[0] = before

    def _reserve(self, nodes: int = 0, cells: int = 0, entries: int = 0) -> None:
        """Make room for this much, and for one change more."""
        tree, state = self.tree, self.state
        used = int(state["nodes_used"])
        if used + nodes + SPARE_NODES > len(tree.nodes) and (nodes or state["n_free"] < SPARE_NODES):
            size = _grown(used, nodes + SPARE_NODES)
            tree = tree._replace(nodes=self._extended(tree.nodes, size), is_wide=self._extended(tree.is_wide, size))
        entries += int(state["n_entries"]) + 1
        if entries >= MAX_LOAD * len(tree.slots):
            slots = self._extended(tree.slots[:0], _within_limit(int(entries / _LOAD_AFTER_GROWTH)))
            insert_all(slots, tree.slots)
            tree = tree._replace(slots=slots)
        self.tree = tree
        cells += RUNS_PER_CHANGE * int(state["longest"])
        if state["cells_used"] + cells + COPY_BLOCK > len(tree.cells):
            live, starts = self.n_cells(), np.empty(used, np.int32)
            packed = self._extended(tree.cells[:0], _grown(live, cells + COPY_BLOCK + used // 4))
            pack_cells(tree, packed, starts)
            # One statement, with no call between its stores, so Ctrl-C cannot come between them.
            self.tree, tree.nodes["start"][:used], state["cells_used"] = tree._replace(cells=packed), starts, live

    def _afford(self, size: int) -> None:
        if size > (MIB if self.budget else 64 * MIB):
            (self.budget or Budget()).require(size, "for the tree")

    def _extended(self, old: NDArray[Any], size: int) -> NDArray[Any]:
        self._afford(size * old.itemsize)
        new = np.zeros(size, old.dtype)
        new.view(np.uint8)[: old.nbytes] = old.view(np.uint8)
        return new

    def _new_rows(self, n_rows: int, n_cells: int) -> Rows:
        self._afford(16 * n_rows + 4 * n_cells)
        return Rows(np.zeros(n_rows + 1, np.int64), np.empty(n_cells, np.int32), np.empty(n_rows, np.int64))


@cache
def _apply_rows_directly() -> Callable[[Tree, Rows, int, int], int]:
    """The kernel without Numba's check of its arguments' types, which takes longer than adding a basket does."""
    kernel: Any = changes.apply_rows
    return kernel.compile(tuple(map(numba.typeof, (Structure().tree, Rows.of(), 0, 0))))


def _within_limit(size: int) -> int:
    if size > MAX_ENTRIES:
        raise LimitError(f"A tree has room for {MAX_ENTRIES:,} nodes, items or index slots. Mine the files themselves.")
    return size


def _grown(used: int, more: int) -> int:
    return _within_limit(max(int(used * _GROWTH), int((used + more) * _HEADROOM)) + 64)


def _entries_needed(child_counts: Int64s) -> int:
    return int(np.count_nonzero(child_counts == 0) + child_counts[child_counts > WIDE].sum())


def _grow_piece(rows: Rows, header: Int64s, positions: Int64s) -> tuple[Rows, Outline]:
    rows, piece = rows.take(positions), Structure()
    piece.tree = piece.tree._replace(header=header, marks=np.zeros(len(header), bool))
    piece.state["borrows_header"] = True
    piece._reserve(nodes=2 * rows.n_rows, cells=len(rows.items), entries=2 * rows.n_rows)
    piece._apply_in_order(rows)
    return rows, piece.outline()

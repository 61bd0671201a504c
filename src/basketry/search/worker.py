"""One thread's share of a search: its memory, and the part of the tree that it is walking."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from basketry.jit.lanes import CELL_LANES, LANES
from basketry.resources import Budget
from basketry.rows import Int64s
from basketry.search.frames import COUNTING, FRAME, MASK_BITS, Workspace, aligned_words
from basketry.search.goal import Goal
from basketry.search.masks import SLOT_BITS
from basketry.search.roots import Root
from basketry.search.sparse import BLOCK_CELLS
from basketry.search.trail import HEADER_CELLS, Trail
from basketry.search.walk import ARENA_FULL, POSITION, Walker, walk

AT_ONCE = np.ones(1, np.int64)
"""A signal that is always set."""

_FIRST_ARENA = 1 << 16
_TRAIL_CELLS = 1 << 18
# Output is cut from slabs large enough for the system to give them huge pages.
_SLAB_CELLS = 1 << 21
# Whoever takes a task must repeat the steps that lead to it.
_DEEPEST_TASK = 6


class Task(NamedTuple):
    """The children from `first` to `stop` of the frame that `route` leads to, child by child from the root."""

    route: tuple[int, ...]
    first: int
    stop: int

    @property
    def order(self) -> tuple[int, ...]:
        return (*self.route, self.first)


class Worker:
    def __init__(self, root: Root, n_items: int, goal: Goal, budget: Budget) -> None:
        self._root, self._goal, self._budget = root, goal, budget
        self._route: tuple[int, ...] = ()
        size = n_items + MASK_BITS + 2 * CELL_LANES
        reserved = COUNTING + n_items + -n_items % LANES
        self._space = Workspace(
            words=aligned_words(reserved + _FIRST_ARENA),
            cells=np.empty(_FIRST_ARENA, np.int32),
            n_words=reserved + _FIRST_ARENA,
            n_cells=_FIRST_ARENA,
            path=np.empty(n_items + 2, np.int32),
            tally=aligned_words(size),
            new_ids=np.full(size, -1, np.int32),
            values=aligned_words(size),
            frequent=np.empty(size // 64 + LANES, np.int64),
            everywhere=np.empty(size // 64 + LANES, np.int64),
            kept=np.empty(size, np.int64),
            keys=np.empty(size, np.int64),
            block_items=np.empty(BLOCK_CELLS + size, np.int32),
            block_rows=np.empty(BLOCK_CELLS + size, np.int32),
            slots=np.zeros(1 << SLOT_BITS, np.int32),
        )
        self._space.tally.fill(0)
        self._space.words[COUNTING : COUNTING + n_items] = np.arange(n_items)
        self._position = np.zeros(1, POSITION)
        self._frames = np.empty(n_items + 3, FRAME)
        self._frames[0] = root.frame
        self._frames["words_end"][0], self._frames["cells_end"][0] = reserved, 0
        self._next, self._stop = self._frames["next"], self._frames["stop"]
        self._next[0] = 0
        self._trail_cells = _TRAIL_CELLS + 2 * (HEADER_CELLS + n_items)
        self._slab = np.empty(self._trail_cells, np.int32)

    @property
    def top_child(self) -> int:
        return int(self._next[0])

    def begin(self, task: Task) -> None:
        """Rebuild the frames on the task's route, but for those that the last task left in place."""
        shared = 0
        while shared < len(task.route) and task.route[: shared + 1] == self._route[: shared + 1]:
            shared += 1
        for depth in range(shared, len(task.route)):
            self._aim(depth, task.route[depth], task.route[depth] + 1)
            self.advance(1, AT_ONCE)
        self._route = task.route
        self._aim(len(task.route), task.first, task.stop)

    def _aim(self, depth: int, first: int, stop: int) -> None:
        self._next[depth], self._stop[depth] = first, stop
        self._position[0] = (depth, 0, 0)

    def advance(self, patience: int, signal: Int64s) -> int:
        """Walk on, and return why the walk stopped."""
        while True:
            walker = Walker(self._position, self._frames, self._space, self._slab[: self._trail_cells])
            if (reason := walk(self._root.arena, walker, self._goal, patience, signal)) != ARENA_FULL:
                return reason
            self._grow()

    def _grow(self) -> None:
        depth, space = int(self._position["depth"][0]), self._space
        parent, child = self._frames[depth], self._frames[depth + 1]
        n_words, n_cells = int(child["words_end"]), int(child["cells_end"])
        needed = 8 * n_words * (n_words > space.n_words) + 4 * n_cells * (n_cells > space.n_cells)
        self._budget.require(needed, "to search these baskets", "A higher threshold or fewer threads need less.")
        # Room to spare costs nothing until it is written to.
        if n_words > space.n_words:
            space = space._replace(words=aligned_words(2 * n_words), n_words=2 * n_words)
            space.words[: parent["words_end"]] = self._space.words[: parent["words_end"]]
        if n_cells > space.n_cells:
            space = space._replace(cells=np.empty(2 * n_cells, np.int32), n_cells=2 * n_cells)
            space.cells[: parent["cells_end"]] = self._space.cells[: parent["cells_end"]]
        self._space = space

    def take_trail(self) -> Trail | None:
        """What was found since the last call."""
        depth, _, filled = self._position[0].item()
        if not filled:
            return None
        self._position[0] = (depth, 0, 0)
        if filled < _TRAIL_CELLS // 4:
            # A view would keep the whole slab alive.
            return Trail.of(self._slab[:filled].copy(), self._goal)
        cells, self._slab = self._slab[:filled], self._slab[filled:]
        if len(self._slab) < self._trail_cells // 2:
            self._slab = np.empty(max(_SLAB_CELLS, self._trail_cells), np.int32)
        return Trail.of(cells, self._goal)

    def give_away(self, n_tasks: int) -> list[Task]:
        """Hand over the children still owed by the shallowest frame that has any to spare."""
        current = int(self._position["depth"][0])
        for depth in range(min(current, _DEEPEST_TASK) + 1):
            first, stop = int(self._next[depth]) + (depth == current), int(self._stop[depth])
            if first < stop:
                self._stop[depth] = first
                route = tuple((self._next[:depth] - 1).tolist())
                cuts = sorted({first + (stop - first) * piece // n_tasks for piece in range(n_tasks + 1)})
                return [Task(route, *span) for span in pairwise(cuts)]
        return []

"""The search behind `algorithm="cofi"`: one COFI-tree at a time for each worker, least frequent item first."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from queue import Empty, SimpleQueue

import numpy as np

from basketry.cofi import fptree
from basketry.cofi.leap import advance
from basketry.cofi.workers import JOBS_AHEAD_PER_THREAD, in_order
from basketry.cofi.workspace import Wanted, Workspace
from basketry.resources import Budget
from basketry.rows import Int64s, Rows, offsets_of
from basketry.scale.shards import ShardedSearch, room_in
from basketry.search.goal import ALL, Goal
from basketry.search.projections import Projections
from basketry.search.trail import HEADER_CELLS, Trail

_CELLS_PER_JOB = 1 << 17
_FEWEST_JOBS = 64
_TRAIL_CELLS = 1 << 17
_FIRST_ARENA = 1 << 16
_SHARE_FOR_TREES = 0.75
# The most that a cell of a projection takes: as a path, as a node of the COFI-tree, and in the OPB.
_BYTES_PER_CELL = 64
_SHARE_FOR_UNREAD = 8
_MOST_UNREAD = 64

Job = Callable[[], Projections]


def search(work: Rows | Projections, n_items: int, goal: Goal, *, threads: int, budget: Budget) -> Iterator[Trail]:
    """The itemsets of rows of ranks, or of projections that were cut from them. Work too large is split into shards."""
    if isinstance(work, Rows):
        sizes = work._replace(counts=work.lengths).item_counts(n_items)
        tree_bytes = fptree.BYTES_PER_NODE * (len(work.items) + 2 * work.n_rows)
    else:
        sizes, tree_bytes = np.diff(work.rows.offsets[work.starts] + work.starts), 0
    available = budget.available() * _SHARE_FOR_TREES
    rows = work if isinstance(work, Rows) else work.rows
    if rows.n_rows <= 1 or tree_bytes + _BYTES_PER_CELL * np.sort(sizes)[-threads:].sum() <= available:
        jobs = _from_tree(work, sizes, goal, threads) if isinstance(work, Rows) else _from_shard(work, sizes)
        return _mined(jobs, rows, n_items, goal, threads, budget)

    # A cell of a row takes four bytes, so a shard within this room passes the test above, with as much to spare.
    room = min(room_in(budget), int(available * 2 / _BYTES_PER_CELL / threads))
    sharded = ShardedSearch(n_items, goal, threads, budget, room, search)
    if isinstance(work, Projections):
        return sharded.of_shard([work], work.owners)
    ranks = np.arange(n_items, dtype=np.int32)
    return sharded.of_batches([work], work.nbytes, ranks, work.item_counts(n_items), int(work.counts.sum()), n_items)


def _mined(jobs: Iterator[Job], rows: Rows, n_items: int, goal: Goal, threads: int, budget: Budget) -> Iterator[Trail]:
    longest_row = int(rows.lengths.max(initial=0))
    wanted, trail_cells = Wanted.of(goal), _TRAIL_CELLS + longest_row + HEADER_CELLS
    idle: SimpleQueue[Workspace] = SimpleQueue()

    def mine(job: Job) -> Iterator[Trail | None]:
        try:
            space = idle.get_nowait()
        except Empty:
            space = Workspace.of(n_items, longest_row, _FIRST_ARENA)
        projections, cursor, cells = job(), space.cursor[0], np.empty(trail_cells, np.int32)
        cursor["projection"] = 0
        while cursor["depth"] or cursor["projection"] < len(projections.owners):
            filled = advance(projections, wanted, space, cells)
            if cursor["arena_wanted"]:
                space = _with_larger_arena(space, budget)
            yield Trail.of(cells[:filled].copy(), goal) if filled else None
        idle.put(space)

    room = budget.available() // _SHARE_FOR_UNREAD // (JOBS_AHEAD_PER_THREAD * threads * 4 * trail_cells)
    return in_order(map(mine, jobs), threads, min(max(room, 1), _MOST_UNREAD))


def _from_tree(rows: Rows, sizes: Int64s, goal: Goal, threads: int) -> Iterator[Job]:
    """`sizes` has the total length of the rows that hold each rank."""
    tree = fptree.build(rows, len(sizes), threads)
    owners = np.flatnonzero(sizes)[::-1].astype(np.int32)

    def project(start: int, stop: int) -> Projections:
        n_cells = int(sizes[owners[start:stop]].sum())
        return fptree.project(tree, owners[start:stop], n_cells, witnesses=goal.kind != ALL)

    return (partial(project, start, stop) for start, stop in _runs(sizes[owners]))


def _from_shard(shard: Projections, sizes: Int64s) -> Iterator[Job]:
    """A shard holds the paths that the FP-tree would give, so the COFI-trees grow straight from it."""

    def part(start: int, stop: int) -> Projections:
        return Projections(shard.rows, shard.owners[start:stop], shard.starts[start : stop + 1])

    return (partial(part, start, stop) for start, stop in _runs(sizes))


def _runs(sizes: Int64s) -> Iterator[tuple[int, int]]:
    """Consecutive projections that are worth a job together."""
    starts = offsets_of(sizes)
    jobs = starts[:-1] // min(_CELLS_PER_JOB, max(starts[-1] // _FEWEST_JOBS, 1 << 12))
    return pairwise([*np.flatnonzero(np.diff(jobs, prepend=-1)).tolist(), len(sizes)])


def _with_larger_arena(space: Workspace, budget: Budget) -> Workspace:
    cursor = space.cursor[0]
    wanted, cursor["arena_wanted"] = int(cursor["arena_wanted"]), 0
    in_use = space.levels[cursor["depth"]]["end"]
    budget.require(space.arena.itemsize * wanted, "for a COFI-tree")
    arena = np.empty(wanted + wanted // 2, np.int64)
    arena[:in_use] = space.arena[:in_use]
    return space._replace(arena=arena)

"""What executors run: sending baskets to shards, and mining a shard. Both are pure, so either can be retried."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from basketry.errors import InputError
from basketry.resources import Budget, thread_count
from basketry.rows import Int32s, Int64s, Rows, concatenate
from basketry.scale.cutting import cut
from basketry.scale.plan import plan_shards
from basketry.scale.shards import Engine, ShardedSearch, room_in
from basketry.search.engine import search
from basketry.search.goal import ALL, Goal
from basketry.search.roots import Occurrences
from basketry.search.trail import Trail
from basketry.spark.batches import chunks, flat_items, rows_of
from basketry.spark.routing import parcels, unpacked
from basketry.spool import Scratch, Spool

# Projections are cut a few at a time, so that they are still in the processor's cache when they are mined.
_CELLS_CUT_AT_ONCE = 1 << 20


class Legend(NamedTuple):
    """Rank `r` has the label `labels[places[r]]`. The labels are sorted, and so each itemset's can be."""

    labels: pa.Array
    places: Int32s


Emit = Callable[[Iterator[Trail], Legend], Iterator[pa.RecordBatch]]
"""Turns the trails of one shard into rows of the frame that comes out."""


def task_threads() -> int:
    context = TaskContext.get()
    return max(int(context.cpus()), 1) if context else 1


def task_budget(memory_limit: int | None) -> Budget:
    """By default, a task takes the share of its machine's free memory that it has of the cores."""
    return Budget(memory_limit or max(Budget().limit * task_threads() // thread_count(None), 1))


@dataclass(frozen=True)
class Tasks:
    """`counts` are those of the ranks that are searched. Any later ranks of the legend are in every itemset."""

    legend: Legend
    counts: Int64s
    groups: list[Int32s]
    goal: Goal
    algorithm: str
    memory_limit: int | None
    emit: Emit

    def send(self, baskets: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        n_items = len(self.counts)
        by_rank = self.legend.labels.take(self.legend.places[:n_items])
        for chunk in chunks(baskets):
            rows = rows_of(chunk, pc.index_in(flat_items(chunk), value_set=by_rank), n_items)
            rows = rows if rows.counts.all() else rows.take(rows.counts > 0)
            yield from parcels(rows.sorted_within(), self.groups, n_items, self.goal.kind != ALL)

    def mine(self, shard: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        prefix = range(len(self.counts), len(self.legend.places))
        with closing(self._trails(shard)) as trails:
            yield from self.emit((trail.after(prefix) for trail in trails), self.legend)

    def _trails(self, shard: Iterable[pa.RecordBatch]) -> Generator[Trail]:
        n_items, budget = len(self.counts), task_budget(self.memory_limit)
        sharded = ShardedSearch(n_items, self.goal, task_threads(), budget, room_in(budget), self._engine())
        with Scratch() as scratch:
            batches, counts, n_baskets = Spool[Rows](scratch, sharded.room), np.zeros(n_items, np.int64), 0
            owners = np.empty(0, np.int32)
            for index, rows in (parcel for batch in shard for parcel in unpacked(batch)):
                batches.append(rows, rows.nbytes)
                owners, n_baskets = self.groups[index], n_baskets + int(rows.counts.sum())
                counts += rows.item_counts(n_items)
            if (counts[owners] != self.counts[owners]).any():
                raise InputError("The frame changed between two reads. Save it, or checkpoint it, and mine that.")
            if not len(owners):
                return
            if batches.in_memory:
                rows = concatenate(list(batches))
                del batches
                yield from _in_memory(sharded, rows, owners)
            else:
                # A rank whose count is given as zero owns nothing.
                owned = np.where(np.isin(np.arange(n_items), owners), counts, 0)
                ranks = np.arange(n_items, dtype=np.int32)
                yield from sharded.of_batches(batches, batches.nbytes, ranks, owned, n_baskets, n_items)

    def _engine(self) -> Engine:
        if self.algorithm != "cofi":
            return search
        from basketry.cofi import mining

        return mining.search


def _in_memory(sharded: ShardedSearch, rows: Rows, owners: Int32s) -> Iterator[Trail]:
    """No projection is larger than the rows that it is cut from, so each fits in one piece."""
    n_items, goal, threads = sharded.n_items, sharded.goal, sharded.threads
    listed, cells = Occurrences.of(rows, n_items, threads), np.zeros(n_items)
    cells[owners] = rows._replace(counts=rows.lengths).item_counts(n_items)[owners]
    for group in plan_shards(cells, int(cells.sum()) // _CELLS_CUT_AT_ONCE + 1):
        (work,) = cut(rows, listed, group, goal.kind != ALL, piece_cells=int(cells[group].sum()))
        yield from sharded.engine(work, n_items, goal, threads=threads, budget=sharded.budget)

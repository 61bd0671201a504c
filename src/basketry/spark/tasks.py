"""What executors run: sending baskets to shards, and mining a shard. Both are pure, so either can be retried."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from basketry.rows import Int32s, Int64s, Rows, concatenate
from basketry.scale.cutting import cut
from basketry.scale.plan import plan_shards
from basketry.scale.shards import Engine, ShardedSearch, room_in
from basketry.search.engine import prefix_alone, search
from basketry.search.goal import ALL, Goal
from basketry.search.roots import Occurrences
from basketry.search.trail import Trail
from basketry.spark.batches import chunks, places_in
from basketry.spark.checksum import checksum_of, input_changed, wrapped
from basketry.spark.routing import parcels, receipts, unpacked
from basketry.spark.shares import Share, task_threads
from basketry.spool import Scratch, Spool

# Projections are cut a few at a time, so that they are still in the processor's cache when they are mined.
_CELLS_CUT_AT_ONCE = 1 << 20


class Legend(NamedTuple):
    """Rank `r` has the label `labels[places[r]]`. The labels are sorted, and so each itemset's can be."""

    labels: pa.Array
    places: Int32s


Emit = Callable[[Iterator[Trail], Legend], Iterator[pa.RecordBatch]]
"""Turns the trails of one shard into rows of the frame that comes out."""


@dataclass(frozen=True)
class Tasks:
    """`counts` are those of the ranks that are searched. Any later ranks of the legend are in every itemset.

    `support` is the number of baskets that hold those later ranks, and `checksum` is that of the first pass.
    """

    legend: Legend
    counts: Int64s
    support: int
    checksum: int
    groups: list[Int32s]
    goal: Goal
    algorithm: str
    share: Share
    emit: Emit

    @property
    def n_shards(self) -> int:
        """With nothing to search there is still one, which checks that the input is the same."""
        return max(len(self.groups), 1)

    def send(self, baskets: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        n_items, by_rank, checksum = len(self.counts), self.legend.labels.take(self.legend.places), 0
        for chunk in chunks(baskets):
            checksum += checksum_of(chunk)
            if self.groups:
                rows = chunk.holding(by_rank[n_items:]).recoded(places_in(by_rank[:n_items], chunk.labels))
                rows = rows if rows.counts.all() else rows.take(rows.counts > 0)
                yield from parcels(rows.sorted_within(), self.groups, n_items, self.goal.kind != ALL)
        yield receipts(wrapped(checksum), self.n_shards)

    def mine(self, shard: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with closing(self._trails(shard)) as trails:
            yield from self.emit(trails, self.legend)

    def _trails(self, shard: Iterable[pa.RecordBatch]) -> Generator[Trail]:
        n_items, budget = len(self.counts), self.share.budget()
        prefix = range(n_items, len(self.legend.places))
        goal = self.goal.after(len(prefix))
        sharded = ShardedSearch(n_items, goal, task_threads(), budget, room_in(budget), self._engine())
        with Scratch() as scratch:
            batches = Spool[Rows](scratch, sharded.room)
            index, n_baskets = self._receive(shard, batches)
            if prefix and index == 0:
                yield from prefix_alone(prefix, self.support, self.counts, self.goal)
            if not self.groups:
                return
            owners = self.groups[index]
            if batches.in_memory:
                trails = _in_memory(sharded, concatenate(list(batches.drained())), owners)
            else:
                # A rank whose count is given as zero owns nothing.
                ranks = np.arange(n_items, dtype=np.int32)
                owned = np.where(np.isin(ranks, owners), self.counts, 0)
                trails = sharded.of_batches(batches, batches.nbytes, ranks, owned, n_baskets, n_items)
            with closing(trails):
                yield from (trail.after(prefix) for trail in trails)

    def _receive(self, shard: Iterable[pa.RecordBatch], batches: Spool[Rows]) -> tuple[int, int]:
        """Keep the rows, and return the shard's index and its number of baskets.

        Each shard checks the whole input, because an action such as `show` runs only some of them.
        """
        index = n_baskets = checksum = 0
        for batch in shard:
            index = batch["shard"][0].as_py()
            checksum += sum(batch["checksum"].drop_null().to_pylist())
            for rows in unpacked(batch):
                batches.append(rows, rows.nbytes)
                n_baskets += int(rows.counts.sum())
        if wrapped(checksum) != self.checksum:
            raise input_changed()
        return index, n_baskets

    def _engine(self) -> Engine:
        if self.algorithm != "cofi":
            return search
        from basketry.cofi import mining

        return mining.search


def _in_memory(sharded: ShardedSearch, rows: Rows, owners: Int32s) -> Generator[Trail]:
    """No projection is larger than the rows that it is cut from, so each fits in one piece."""
    n_items, goal, threads = sharded.n_items, sharded.goal, sharded.threads
    listed, cells = Occurrences.of(rows, n_items, threads), np.zeros(n_items)
    cells[owners] = rows._replace(counts=rows.lengths).item_counts(n_items)[owners]
    for group in plan_shards(cells, int(cells.sum()) // _CELLS_CUT_AT_ONCE + 1):
        (work,) = cut(rows, listed, group, goal.kind != ALL, piece_cells=int(cells[group].sum()))
        yield from sharded.engine(work, n_items, goal, threads=threads, budget=sharded.budget)

"""The search over rows on disk: find partners, cut the projections into shards, and mine one shard at a time."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from basketry.progress import Progress
from basketry.ranking import ranked_chunks
from basketry.resources import MIB, Budget, parallel_map, release_freed_memory
from basketry.rows import Int32s, Int64s, Rows
from basketry.scale.cutting import cut, joined, restricted
from basketry.scale.partners import Partners, find_partners
from basketry.scale.plan import estimated_costs, plan_shards
from basketry.search.bit_table import BitTable, suits_bit_table
from basketry.search.engine import prefix_alone, search
from basketry.search.goal import ALL, Goal
from basketry.search.projections import Projections
from basketry.search.roots import Occurrences
from basketry.search.trail import Trail
from basketry.spool import Scratch, Spool, free_disk

Engine = Callable[..., Iterator[Trail]]
"""`search.engine.search`, or another function with its arguments."""

# A chunk or a shard is copied and indexed while it is worked on, so it may take only this part of the free memory.
_SHARE_OF_MEMORY = 1 / 7
_LEAST_ROOM = 4 * MIB
_LARGEST_ROOM = 256 * MIB
_FEWEST_SHARDS, _MOST_SHARDS = 32, 1024
_SHARE_OF_DISK = 0.5
_ADVICE = "Reading from disk needs some room to work in."


def room_in(budget: Budget) -> int:
    """The bytes of rows to work on at once."""
    release_freed_memory()
    budget.require(int(_LEAST_ROOM / _SHARE_OF_MEMORY), "to mine these baskets", _ADVICE)
    return min(int(budget.available() * _SHARE_OF_MEMORY), _LARGEST_ROOM)


@dataclass(frozen=True)
class ShardedSearch:
    """`room` is the most bytes of rows that are loaded at once."""

    n_items: int
    goal: Goal
    threads: int
    budget: Budget
    room: int
    engine: Engine = search
    progress: Progress = field(default_factory=lambda: Progress(False))

    @property
    def _witnesses(self) -> bool:
        return self.goal.kind != ALL

    def of_batches(
        self, batches: Iterable[Rows], nbytes: int, ranks: Int32s, counts: Int64s, n_baskets: int, n_owners: int
    ) -> Generator[Trail]:
        """The itemsets whose highest rank is under `n_owners`.

        `batches` can be read again and again, and take `nbytes`. `counts` has the count of each rank.
        """
        if (table := self._as_bit_table(batches, ranks, counts, n_baskets, n_owners)) is not None:
            report = partial(self.progress.update, "Mining")
            yield from search(table, self.n_items, self.goal, threads=self.threads, budget=self.budget, report=report)
            return
        n_chunks = nbytes // self.room + 1

        def chunks(stage: str) -> Iterator[Rows]:
            self.progress.update(stage, 0.0)
            for done, chunk in enumerate(ranked_chunks(batches, nbytes, n_chunks, ranks, self.threads), 1):
                yield chunk
                del chunk
                release_freed_memory()
                self.progress.update(stage, done / n_chunks)

        min_count = self.goal.min_count
        partners = find_partners(
            chunks("Finding pairs"), self.n_items, min_count, n_baskets, threads=self.threads, budget=self.budget
        )
        costs = estimated_costs(counts, n_baskets, self._witnesses) * (counts >= min_count)
        waiting = plan_shards(costs[:n_owners], min(max(2 * n_chunks, _FEWEST_SHARDS), _MOST_SHARDS))
        n_shards = len(waiting)
        while waiting:
            with Scratch() as scratch:
                for shard in self._cut_round(chunks("Cutting shards"), n_chunks, waiting, partners, scratch):
                    self.progress.update("Mining shards", 1 - len(waiting) / n_shards)
                    yield from self.of_shard(shard, waiting.pop(0))

    def _as_bit_table(
        self, batches: Iterable[Rows], ranks: Int32s, counts: Int64s, n_baskets: int, n_owners: int
    ) -> BitTable | None:
        """Projections of dense baskets are nearly as large as the whole, but a bit for each item may fit."""
        if self.engine is not search or not suits_bit_table(counts[counts >= self.goal.min_count], n_baskets):
            return None
        n_places = sum(int(np.bitwise_count(batch.counts).sum()) for batch in batches)
        if n_places * self.n_items // 8 * self.threads > self.room:
            return None
        return BitTable.of(batches, ranks, counts, n_owners, self.threads)

    def _cut_round(
        self, chunks: Iterable[Rows], n_chunks: int, groups: list[Int32s], partners: Partners | None, scratch: Scratch
    ) -> list[Spool[Projections]]:
        """The shards of the first groups: as many as the disk has room for, judged by the first chunk."""
        shards = [Spool[Projections](scratch) for _ in groups]
        allowance = free_disk() * _SHARE_OF_DISK / n_chunks

        def add(chunk: Rows, listed: Occurrences, index: int) -> None:
            for piece in cut(chunk, listed, groups[index], self._witnesses, partners):
                shards[index].append(piece, piece.rows.nbytes)

        for chunk in chunks:
            adding = partial(add, chunk, Occurrences.of(chunk, self.n_items, self.threads))
            n_cut = 0
            for n_cut, _ in enumerate(parallel_map(adding, range(len(shards)), self.threads), 1):  # noqa: B007
                if scratch.nbytes > allowance:
                    break
            del shards[n_cut:], chunk, adding
            allowance = np.inf
        return shards

    def of_shard(self, pieces: Iterable[Projections], owners: Int32s) -> Generator[Trail]:
        """The itemsets that these owners answer for. `pieces` can be read again, and may be larger than memory."""
        loaded = self._load(pieces, owners)
        if loaded is not None:
            for work in loaded:
                yield from self.engine(work, self.n_items, self.goal, threads=self.threads, budget=self.budget)
        elif len(owners) > 1:
            for half in np.array_split(owners, 2):
                yield from self.of_shard(pieces, half)
        else:
            yield from self._of_one_owner(pieces, owners)

    def _load(self, pieces: Iterable[Projections], owners: Int32s) -> list[Projections] | None:
        """The owners' projections as one, if they have rows. None if they do not fit."""
        held: list[Projections] = []
        size = 0
        release_freed_memory()
        for piece in pieces:
            if not len((piece := restricted(piece, owners)).owners):
                continue
            held.append(piece)
            size += piece.rows.nbytes
            if size > self.room:
                held = [joined(held, self.n_items)]
                size = held[0].rows.nbytes
                # One row always loads, so that splitting ends.
                if size > self.room // 2 and held[0].rows.n_rows > 1:
                    return None
        return [joined(held, self.n_items)] if held else []

    def _of_one_owner(self, pieces: Iterable[Projections], owners: Int32s) -> Generator[Trail]:
        """A projection that is too large is a data set of its own, with its owner as the prefix of every itemset."""
        owner, counts, support = int(owners[0]), np.zeros(self.n_items, np.int64), 0
        with Scratch() as scratch:
            batches = Spool[Rows](scratch)
            for piece in pieces:
                rows = restricted(piece, owners).rows
                batches.append(rows, rows.nbytes)
                counts += rows.item_counts(self.n_items)
                support += int(rows.counts.sum())
            yield from prefix_alone([owner], support, counts, self.goal)
            inner = replace(self, goal=self.goal.after(1), progress=Progress(False))
            if inner.goal.max_len < 1 or (counts[owner:] == support).any():
                return
            ranks = np.where(counts >= self.goal.min_count, np.arange(self.n_items), -1).astype(np.int32)
            for trail in inner.of_batches(batches, batches.nbytes, ranks, counts, support, owner):
                yield trail.after([owner])

"""One call's source and options, and the engine that they lead to."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Self, get_args

import numpy as np

from basketry.baskets import BasketHolder, Scan
from basketry.corpus import Corpus
from basketry.options import Algorithm, Selection, one_of
from basketry.progress import Progress
from basketry.ranking import Ranking, ranked
from basketry.resources import MIB, Budget, release_freed_memory, thread_count
from basketry.rows import Int32s, Int64s, Rows
from basketry.search.bit_table import BitTable, suits_bit_table
from basketry.search.engine import prefix_alone, search
from basketry.search.goal import ALL, Goal
from basketry.search.trail import Trail

_LARGE = 16 * MIB
# Each thread has buffers of its own, so a tight limit allows only a few.
_BYTES_PER_THREAD = 32 * MIB


class Run(NamedTuple):
    """A search under way. `item_ids` has the item of each rank in its trails. Close `trails` to stop it."""

    item_ids: Int32s
    trails: Generator[Trail]


class Job:
    """Entering it reads the source. It can then be run at several thresholds."""

    def __init__(
        self,
        source: Any,
        selection: Selection,
        *,
        without: Any = None,
        algorithm: Algorithm = "auto",
        threads: int | None = None,
        memory_limit: int | str | Budget | None = None,
        progress: bool | None = None,
    ) -> None:
        self.selection = selection
        self.budget = Budget.of(memory_limit)
        self.threads = min(thread_count(threads), max(self.budget.available() // _BYTES_PER_THREAD, 1))
        self.progress = Progress(progress)
        self._source, self._without = source, without
        self._algorithm = one_of(algorithm, "algorithm", get_args(Algorithm))
        self._feline: Any = None
        self._may_drain = False

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            cleanup.enter_context(self.progress)
            self._open(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _open(self, cleanup: ExitStack) -> None:
        self.budget.require(0, "to start")
        held = self._source
        whole_tree = isinstance(held, BasketHolder) and self._without is None and not self.selection.include
        if self._algorithm == "feline" and whole_tree:
            held = self._feline = self._grow_tree(held)
        elif not isinstance(held, Corpus):
            reading = {"budget": self.budget, "threads": self.threads, "progress": self.progress}
            held = cleanup.enter_context(Corpus.read(held, self._without, **reading))  # type: ignore[arg-type]
        self.vocabulary, self.n_baskets = held.vocabulary, held.n_baskets
        self._included, excluded = self.vocabulary.require_apart(self.selection.include, self.selection.exclude)
        if self._included:
            held = cleanup.enter_context(held.holding(self._included))
        self._held = held
        self.item_counts: Int64s = held.item_counts.copy()
        self.item_counts[self._included + excluded] = 0
        if self._algorithm == "feline" and self._feline is None:
            self._feline = self._grow_tree(Scan(self.vocabulary, iter(held)))

    def _grow_tree(self, source: Any) -> Any:
        from basketry.cats.feline import Feline

        return Feline(source, threads=self.threads, budget=self.budget)

    @property
    def highest_count(self) -> int:
        """No selected itemset has a higher count."""
        return int(self._held.n_baskets if self._included else self.item_counts.max(initial=0))

    def run(self, min_count: int, *, in_order: bool = True, last: bool = False) -> Run:
        """The `last` run may free the baskets as it goes."""
        self._may_drain = last and self._held is not self._source
        ranking = Ranking.of(self.item_counts, min_count)
        # The included items get the ranks after the last.
        item_ids = np.concatenate((ranking.items, np.array(self._included, np.int32)))
        return Run(item_ids, self._trails(ranking, Goal.of(self.selection, min_count), in_order))

    def _trails(self, ranking: Ranking, goal: Goal, in_order: bool) -> Generator[Trail]:
        prefix = range(len(ranking.items), len(ranking.items) + len(self._included))
        if prefix:
            yield from prefix_alone(prefix, self._held.n_baskets, ranking.counts, goal)
            goal = goal.after(len(prefix))
        if len(ranking.items) and goal.max_len > 0:
            for trail in self._search(ranking, goal, in_order):
                yield trail.after(prefix)

    def _search(self, ranking: Ranking, goal: Goal, in_order: bool) -> Iterator[Trail]:
        n_items, held = len(ranking.items), self._held
        engine: Any = search
        if self._algorithm == "cofi":
            from basketry.cofi.mining import search as engine
        self.progress.update("Mining")
        if self._feline is None and held.batches.nbytes > _LARGE:
            # Compiling takes memory too. Have it over with before the search sizes itself to what is left.
            list(engine(Rows.of([[0]]), 1, Goal(ALL, 1), threads=1, budget=self.budget))
            release_freed_memory()
        if self._feline is not None:
            n_done = 0
            for work in self._feline.projections(ranking.ranks, goal.kind != ALL):
                yield from engine(work, n_items, goal, threads=self.threads, budget=self.budget)
                n_done += len(work.owners)
                self.progress.update("Mining", n_done / n_items)
        elif held.batches.in_memory:
            batches = held.batches.drained() if self._may_drain else held
            if engine is search and suits_bit_table(ranking.counts, held.n_baskets):
                work = BitTable.of(batches, ranking.ranks, ranking.counts, n_items, self.threads)
            else:
                work = ranked(batches, ranking.ranks, self.threads)
            if engine is search:
                engine = partial(search, in_order=in_order, report=partial(self.progress.update, "Mining"))
            yield from engine(work, n_items, goal, threads=self.threads, budget=self.budget)
        else:
            from basketry.scale.shards import ShardedSearch, room_in

            sharded = ShardedSearch(
                n_items, goal, self.threads, self.budget, room_in(self.budget), engine, self.progress
            )
            yield from sharded.of_batches(
                held, held.batches.nbytes, ranking.ranks, ranking.counts, held.n_baskets, n_items
            )

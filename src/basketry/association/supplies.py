"""Where the itemsets behind rules come from: a search of baskets, or itemsets that were mined before.

A rule that must hold certain items occurs only in the baskets that hold them, so only those are searched. That gives
every itemset that can be split and all its subsets. The subsets that lack the items are then counted on all baskets.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from basketry import closure
from basketry.association.constraints import Constraints
from basketry.association.counting import count_on
from basketry.association.roles import Roles
from basketry.baskets import Scan
from basketry.corpus import Corpus
from basketry.errors import InputError, LimitError, TooManyResultsError
from basketry.itemsets import Itemsets
from basketry.job import Job
from basketry.options import Algorithm, Selection
from basketry.progress import Progress
from basketry.resources import MIB, Budget
from basketry.rows import Int32s, Int64s, Rows
from basketry.search.trail import Trail, unfold, unfold_in_batches, unfolded_size
from basketry.spool import Scratch, Spool
from basketry.vocabulary import Vocabulary

# With a larger share of the baskets, counting subsets one by one takes longer than searching everything.
_MOST_WORTH_NARROWING = 0.5
_CELLS_PER_BATCH = 1 << 22
_WORTH_SAMPLING = 2 * MIB
_SAMPLE_STRIDE = 13
# Itemsets are held in up to this share of the free memory. The rest is for their index and their rules.
_SHARE_HELD = 0.25


@dataclass(frozen=True)
class Call:
    """What every step of one call needs to know."""

    constraints: Constraints
    algorithm: Algorithm
    threads: int
    budget: Budget
    progress: Progress
    scratch: Scratch

    @property
    def room(self) -> int:
        return int(self.budget.available() * _SHARE_HELD)


class Stock(NamedTuple):
    """The itemsets from which the wanted rules of at least `min_count` come, with all their subsets."""

    itemsets: Iterable[Rows]
    n_itemsets: int
    min_count: int
    vocabulary: Vocabulary
    n_baskets: int
    roles: Roles
    item_counts: Int64s

    @property
    def n_choices(self) -> tuple[int, int]:
        return self.roles.n_choices(self.item_counts >= self.min_count)

    def at_least(self, min_count: int, n_itemsets: int) -> Stock:
        """At a higher threshold, which `n_itemsets` of these reach. Itemsets that are not held stay so."""
        itemsets = self.itemsets if n_itemsets == self.n_itemsets else _AtLeast(self.itemsets, min_count)
        held = isinstance(self.itemsets, list)
        return self._replace(itemsets=list(itemsets) if held else itemsets, n_itemsets=n_itemsets, min_count=min_count)


@dataclass(frozen=True)
class _AtLeast:
    itemsets: Iterable[Rows]
    min_count: int

    def __iter__(self) -> Iterator[Rows]:
        return (rows.take(rows.counts >= self.min_count) for rows in self.itemsets)


class Supply(Protocol):
    """A source of stocks at any threshold from `lowest` up."""

    n_baskets: int
    lowest: int
    item_counts: Int64s
    """No rule with an item has a higher count."""

    def stock(self, min_count: int, most: int) -> Stock:
        """Raises `TooManyResultsError` past `most` itemsets."""

    def sample(self) -> Supply | None:
        """A supply of some of the baskets, if there are so many that a trial on those saves time."""


@dataclass(frozen=True)
class _Unfolding:
    """Itemsets that are too large to hold, and are unfolded again for each pass."""

    trails: Iterable[Trail]
    item_ids: Int32s
    batch_cells: int

    def __iter__(self) -> Iterator[Rows]:
        return unfold_in_batches(self.trails, self.item_ids, self.batch_cells)


class BasketSupply:
    """Baskets that are read once, whatever their source, and can be searched until `cleanup` closes."""

    lowest = 1

    def __init__(self, source: Any, without: Any, call: Call, cleanup: ExitStack) -> None:
        self._call, self._cleanup, constraints = call, cleanup, call.constraints
        self._whole: Corpus | None = None
        self._is_narrowed = False
        # FELINE mines a tree where it stands.
        if call.algorithm == "feline" and without is None and not constraints.names_items:
            self._job = self._start(source, constraints.exclude)
            self._roles = Roles.of(constraints, self._job.vocabulary)
            self.n_baskets = self._job.n_baskets
            self.item_counts = self._all_item_counts = self._job.item_counts
            return
        if not isinstance(source, Corpus):
            source = Corpus.read(source, without, budget=call.budget, threads=call.threads, progress=call.progress)
            cleanup.enter_context(source)
        self._whole, self._roles = source, Roles.of(constraints, source.vocabulary)
        self.n_baskets, self._all_item_counts = source.n_baskets, source.item_counts
        self.item_counts = np.where(self._roles.flags > 0, source.item_counts, 0)
        if constraints.names_items:
            narrowed = self._corpus_of(source.vocabulary, (_able_to_hold_rules(rows, self._roles) for rows in source))
            self.item_counts = narrowed.item_counts
            if narrowed.n_baskets <= source.n_baskets * _MOST_WORTH_NARROWING:
                self._is_narrowed, self._job = True, self._start(narrowed, ())
                return
            narrowed.close()
        unused = np.flatnonzero(self._roles.flags == 0).tolist()
        self._job = self._start(source, tuple(source.vocabulary.labels[item] for item in unused))

    def _corpus_of(self, vocabulary: Vocabulary, batches: Iterator[Rows]) -> Corpus:
        return self._cleanup.enter_context(Corpus(Scan(vocabulary, batches), self._call.budget))

    def sample(self) -> BasketSupply | None:
        if self._whole is None or self._whole.batches.nbytes < _WORTH_SAMPLING:
            return None
        batches = (rows.take(np.arange(0, rows.n_rows, _SAMPLE_STRIDE)) for rows in self._whole)
        return BasketSupply(self._corpus_of(self._whole.vocabulary, batches), None, self._call, self._cleanup)

    def _start(self, source: Any, exclude: tuple[Any, ...]) -> Job:
        call = self._call
        selection = Selection(max_len=call.constraints.longest, exclude=exclude)
        resources: dict[str, Any] = {"threads": call.threads, "memory_limit": call.budget}
        job = Job(source, selection, algorithm=call.algorithm, **resources)
        job.progress = call.progress
        return self._cleanup.enter_context(job)

    def stock(self, min_count: int, most: int) -> Stock:
        call, run = self._call, self._job.run(min_count)
        trails, n_itemsets, n_cells = Spool[Trail](call.scratch, call.room // 2), 0, 0
        with closing(run.trails):
            for trail in run.trails:
                n_itemsets, n_cells = n_itemsets + trail.n_itemsets, n_cells + trail.n_cells
                if n_itemsets > most:
                    raise TooManyResultsError
                if trail.n_itemsets:
                    trails.append(trail, trail.cells.nbytes)
        itemsets: Iterable[Rows] = _Unfolding(trails, run.item_ids, max(min(_CELLS_PER_BATCH, call.room // 64), 1024))
        if self._whole is not None and self._is_narrowed:
            itemsets = self._recount(itemsets, self._whole)
        elif unfolded_size(n_itemsets, n_cells) <= call.room:
            itemsets = [unfold(list(trails), run.item_ids, call.threads)]
        vocabulary = self._job.vocabulary
        return Stock(itemsets, n_itemsets, min_count, vocabulary, self.n_baskets, self._roles, self._all_item_counts)

    def _recount(self, itemsets: Iterable[Rows], whole: Corpus) -> Spool[Rows]:
        def count(wanted: Rows) -> Int64s:
            counts = np.zeros(wanted.n_rows, np.int64)
            for baskets in whole:
                self._call.progress.update("Counting the sides of rules")
                counts += count_on(baskets, wanted, len(self._roles.flags), self._call.threads)
            return counts

        recounted = Spool[Rows](self._call.scratch, self._call.room)
        for rows in itemsets:
            recounted.append(_recounted(rows, self._roles, count), rows.nbytes)
        return recounted


class ItemsetSupply:
    """Itemsets that were mined before: all the frequent ones, or the closed ones."""

    def __init__(self, itemsets: Itemsets, call: Call) -> None:
        if itemsets.kind == "maximal":
            raise InputError(
                "Maximal itemsets do not give the counts of the sides of their rules. Mine with kind='closed', or "
                "give the baskets to basketry.rules."
            )
        if itemsets.kind == "closed" and not itemsets.complete:
            raise InputError(
                "Rules need all the closed itemsets, and a filter or a constraint may have removed some of these. "
                "Mine without it, and give it to rules."
            )
        self._call, self._itemsets = call, itemsets
        self._roles = Roles.of(call.constraints, itemsets.vocabulary)
        self.n_baskets, self.lowest = itemsets.n_baskets, itemsets.min_count
        self.item_counts = np.zeros(len(self._roles.flags), np.int64)
        rows = itemsets.rows if itemsets.kind == "closed" else itemsets.rows.take(itemsets.rows.lengths == 1)
        for piece in rows.pieces(_CELLS_PER_BATCH):
            np.maximum.at(self.item_counts, piece.items, np.repeat(piece.counts, piece.lengths))

    def stock(self, min_count: int, most: int) -> Stock:
        itemsets, rows = self._itemsets, self._itemsets.rows
        if min_count < self.lowest:
            raise InputError(
                f"These itemsets were mined with a count of at least {self.lowest:,}, so they cannot give the rules "
                f"with a count of {min_count:,}. Mine with the lower threshold."
            )
        if min_count > self.lowest:
            rows = rows.take(rows.counts >= min_count)
        if itemsets.kind == "closed":
            rows = self._expanded(rows, most)
        return Stock([rows], rows.n_rows, min_count, itemsets.vocabulary, self.n_baskets, self._roles, self.item_counts)

    def sample(self) -> None:
        return None

    def _expanded(self, closed: Rows, most: int) -> Rows:
        constraints, budget = self._call.constraints, self._call.budget
        useful = replace(self._itemsets, rows=_able_to_hold_rules(closed, self._roles))
        try:
            rows = closure.expand(useful, max_len=constraints.longest, max_results=most, memory_limit=budget).rows
        except LimitError:
            raise TooManyResultsError from None
        if useful.rows.n_rows == closed.n_rows:
            return rows
        return _recounted(rows, self._roles, lambda wanted: closure.counts_of(self._itemsets, wanted))


def _able_to_hold_rules(rows: Rows, roles: Roles) -> Rows:
    """The rows that can hold a rule, without the items that no rule can have."""
    rows = rows.take(roles.satisfied_by(rows))
    if roles.flags.all():
        return rows
    return rows.recoded(np.where(roles.flags > 0, np.arange(len(roles.flags), dtype=np.int32), -1))


def _recounted(itemsets: Rows, roles: Roles, count: Callable[[Rows], Int64s]) -> Rows:
    """With true counts for the itemsets that also occur in rows that cannot hold a rule."""
    undercounted = ~roles.satisfied_by(itemsets)
    if undercounted.any():
        itemsets.counts[undercounted] = count(itemsets.take(undercounted))
    return itemsets

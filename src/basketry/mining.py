"""Mining a source: to a table in memory, to a number, or to a stream of batches."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from basketry.errors import InputError, LimitError, TooManyResultsError
from basketry.itemsets import Itemsets
from basketry.job import Job, Run
from basketry.options import MAX_STREAMED_RESULTS, Algorithm, Kind, Selection, Threshold, whole_number
from basketry.resources import MIB, Budget
from basketry.rows import Rows
from basketry.search.trail import Trail, unfold, unfold_in_batches, unfolded_size
from basketry.spool import Scratch, Spool
from basketry.top_k import top_itemsets

_BATCH_CELLS = 1 << 21
_HELD_BYTES = 64 * MIB
_ADVICE = (
    "Try a higher threshold, kind 'closed' or 'maximal', or a max_len. "
    "To learn how many there are, use count (--count-only)."
)


class Options(TypedDict, total=False):
    """What `mine`, `count` and `stream` take. `mine` describes them."""

    min_support: float | None
    min_count: int | None
    top_k: int | None
    kind: Kind
    min_len: int
    max_len: int | None
    include: Any
    exclude: Any
    without: Any
    algorithm: Algorithm
    threads: int | None
    memory_limit: int | str | Budget | None
    max_results: int | None
    progress: bool | None


def mine(source: Any, **options: Unpack[Options]) -> Itemsets:
    """The frequent itemsets of a source: a path, a list of baskets, a table, a matrix, a tree, a window or a store.

    Give exactly one threshold:
        min_support: the least fraction of the baskets, above 0 and at most 1.
        min_count: the least number of baskets.
        top_k: the k itemsets of highest count, and all that tie with the k-th.

    Choose the itemsets:
        kind: "all" (the default), "closed" or "maximal".
        min_len, max_len: the fewest and the most items.
        include: items that every itemset must hold.
        exclude: items to take out of the baskets first.
        without: baskets to leave out of this call.

    Say how to run:
        algorithm: "auto" (the default), "feline" or "cofi". All give the same itemsets.
        threads: by default, one for each core.
        memory_limit: the most that the call may add, such as "1GiB". Baskets that do not fit are mined from disk.
        max_results: fail past this many itemsets. By default the memory available is the limit.
        progress: show a bar. By default long work does, on a terminal or in a notebook.

    >>> mine([["tea", "milk"], ["tea"]], min_count=2).to_dict()
    {frozenset({'tea'}): 2}
    """
    call = _Call.of(source, options)
    with call.job:
        min_count, run = call.start()
        trails = list(call.within_limits(run, options.get("max_results"), held=True))
    trails.sort(key=lambda trail: trail.place)
    return call.itemsets(unfold(trails, run.item_ids, call.job.threads), min_count, whole=True)


def count(source: Any, **options: Unpack[Options]) -> int:
    """How many itemsets `mine` would give with these options, exactly, however many, without holding them."""
    call = _Call.of(source, options)
    with call.job:
        return sum(trail.n_itemsets for trail in call.within_limits(call.start()[1], options.get("max_results")))


def stream(source: Any, **options: Unpack[Options]) -> Generator[Itemsets]:
    """What `mine` gives, in one or more batches of bounded size. `max_results` is 100 million by default.

    The search ends before the first batch, so a result past the limit is refused before any of it is written.
    """
    call = _Call.of(source, options)
    with Scratch() as scratch:
        with call.job:
            min_count, run = call.start(in_order=True)
            trails = Spool[Trail](scratch, min(_HELD_BYTES, call.job.budget.available() // 8))
            for trail in call.within_limits(run, options.get("max_results") or MAX_STREAMED_RESULTS):
                trails.append(trail, trail.cells.nbytes)
        size = max(min(_BATCH_CELLS, call.job.budget.available() // 256), 1024)
        nothing = True
        for rows in unfold_in_batches(trails, run.item_ids, size):
            nothing = False
            yield call.itemsets(rows, min_count, whole=False)
        if nothing:
            yield call.itemsets(Rows.of(), min_count, whole=True)


@dataclass(frozen=True)
class _Call:
    threshold: Threshold
    job: Job

    @classmethod
    def of(cls, source: Any, options: Options) -> _Call:
        for name in options.keys() - Options.__annotations__.keys():
            raise InputError(
                f"{name} is not an option for mining, which takes {', '.join(Options.__annotations__)}. "
                "Options for reading go to basketry.read."
            )

        def given(*names: str) -> dict[str, Any]:
            return {name: value for name, value in options.items() if name in names and value is not None}

        threshold = Threshold(**given("min_support", "min_count", "top_k"))
        selection = Selection(**given("kind", "min_len", "max_len", "include", "exclude"))
        if options.get("max_results") is not None:
            whole_number(options["max_results"], "max_results")
        return cls(
            threshold, Job(source, selection, **given("without", "algorithm", "threads", "memory_limit", "progress"))
        )

    def start(self, in_order: bool = False) -> tuple[int, Run]:
        if self.threshold.top_k is not None:
            return top_itemsets(self.job, self.threshold.top_k, self._require_room)
        min_count = self.threshold.count_among(self.job.n_baskets)
        return min_count, self.job.run(min_count, in_order=in_order, last=True)

    def within_limits(self, run: Run, max_results: int | None, held: bool = False) -> Iterator[Trail]:
        n_itemsets = n_cells = 0
        with closing(run.trails):
            for trail in run.trails:
                n_itemsets += trail.n_itemsets
                n_cells += trail.n_cells
                if max_results is not None and n_itemsets > max_results:
                    raise TooManyResultsError(
                        f"There are more than {max_results:,} itemsets. A higher max_results allows more. {_ADVICE}"
                    )
                if held:
                    self._require_room(n_itemsets, n_cells)
                if trail.n_itemsets:
                    yield trail

    def _require_room(self, n_itemsets: int, n_cells: int) -> None:
        try:
            self.job.budget.require(unfolded_size(n_itemsets, n_cells), "for so many itemsets", _ADVICE)
        except LimitError as error:
            raise TooManyResultsError(*error.args) from None

    def itemsets(self, rows: Rows, min_count: int, whole: bool) -> Itemsets:
        selection = self.job.selection
        filtered = selection.is_partial or (selection.kind == "maximal" and self.threshold.top_k is not None)
        facts = (self.job.vocabulary, self.job.n_baskets, min_count, selection.kind)
        return Itemsets(rows, *facts, complete=whole and not filtered, batch_of_complete=not (whole or filtered))

"""`basketry.rules`: from any source to its rules, whole or as a stream of batches."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Never, get_args

from basketry.association.constraints import Constraints
from basketry.association.index import BYTES_PER_ITEMSET, MOST_ITEMSETS, CountIndex
from basketry.association.measures import extra_measures
from basketry.association.splitter import Share, Splitter
from basketry.association.splitting import Demands, MissingSubsetError, Target
from basketry.association.supplies import BasketSupply, Call, ItemsetSupply, Stock, Supply
from basketry.association.table import Rules
from basketry.association.top import top_stock
from basketry.errors import InputError, LimitError, TooManyResultsError
from basketry.itemsets import Itemsets
from basketry.options import MAX_STREAMED_RESULTS, Algorithm, Threshold, one_of, whole_number
from basketry.progress import Progress
from basketry.resources import MIB, Budget, show_size, thread_count
from basketry.spool import Scratch
from basketry.vocabulary import Label

Items = Iterable[Label] | Label | None

_FEWER = "Raise the threshold, lower max_len, name a consequent, or ask for top_k."
_BYTES_PER_HELD_ITEMSET = 3 * BYTES_PER_ITEMSET
_BATCH_BYTES = 8 * MIB


def rules(
    source: Any,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    min_confidence: float = 0.5,
    min_lift: float | None = None,
    antecedent: Items = None,
    consequent: Items = None,
    max_antecedent_len: int | None = None,
    max_consequent_len: int | None = None,
    min_len: int = 1,
    max_len: int | None = None,
    include: Items = None,
    exclude: Items = None,
    without: Any = None,
    measures: str | Iterable[str] | None = None,
    algorithm: Algorithm = "auto",
    threads: int | None = None,
    memory_limit: int | str | Budget | None = None,
    max_results: int | None = None,
    progress: bool | None = None,
    **unknown: Never,
) -> Rules:
    """The association rules of any source of baskets, or of `Itemsets`, which need no threshold.

    The thresholds apply to the baskets that hold both sides. `antecedent` and `consequent` are the items allowed on
    that side. `min_len`, `max_len`, `include` and `exclude` speak of both sides together. `measures` adds columns.
    """
    options = {name: value for name, value in locals().items() if name not in ("source", "unknown")}
    with _derivation(source, options | unknown, streamed=False) as derivation:
        return derivation.collect()


def stream_rules(source: Any, **options: Any) -> Iterator[Rules]:
    """The same rules in bounded batches, of which there is at least one. By default, at most 100 million rules."""
    with _derivation(source, options, streamed=True) as derivation:
        yield from derivation.stream()


class _Derivation:
    """A stock of itemsets, ready to be split into the rules of at least `min_count`."""

    def __init__(
        self, stock: Stock, splitter: Splitter, call: Call, measures: tuple[str, ...], max_results: int | None
    ) -> None:
        self._stock, self._splitter, self._call = stock, splitter, call
        self._measures, self._max_results = measures, max_results

    def _shares(self) -> Iterator[Share]:
        n_rules = n_itemsets = 0
        for share in self._splitter.shares(self._stock.itemsets, self._stock.min_count):
            n_rules, n_itemsets = n_rules + share.size.rules, n_itemsets + share.itemsets.n_rows
            if self._max_results is not None and n_rules > self._max_results:
                raise LimitError(
                    f"There are more than {self._max_results:,} rules. max_results raises that limit. Or: {_FEWER}"
                )
            self._call.progress.update("Counting rules", n_itemsets / self._stock.n_itemsets)
            yield share

    def collect(self) -> Rules:
        shares, n_bytes, checked = [], 0, 0
        for share in self._shares():
            shares.append(share)
            n_bytes += share.size.nbytes
            if n_bytes > checked + MIB:
                self._call.budget.require(
                    n_bytes, "for these rules", f"{_FEWER} `basketry rules -o FILE` streams them."
                )
                checked = n_bytes
        return self._table(self._splitter.write(shares))

    def stream(self) -> Iterator[Rules]:
        # Counting is far quicker than writing, and a refusal should come before any output.
        n_rules, n_done = sum(share.size.rules for share in self._shares()), 0
        for target in self._splitter.batches(self._stock.itemsets, self._stock.min_count, _BATCH_BYTES):
            self._call.progress.update("Writing rules", n_done / max(n_rules, 1))
            n_done += len(target.counts)
            yield self._table(target)

    def _table(self, target: Target) -> Rules:
        stock, min_confidence = self._stock, self._call.constraints.min_confidence
        facts = (stock.n_baskets, stock.min_count, min_confidence, self._measures, stock.n_choices)
        return Rules(target.antecedents, target.consequents, target.counts, stock.vocabulary, *facts)


@contextmanager
def _derivation(source: Any, options: dict[str, Any], *, streamed: bool) -> Iterator[_Derivation]:
    """Whatever is left of `options`, once the others have been taken out, is the constraints."""
    options = {name: value for name, value in options.items() if value is not None}
    thresholds = {name: options.pop(name) for name in ("min_support", "min_count", "top_k") if name in options}
    without, columns = options.pop("without", None), extra_measures(options.pop("measures", None))
    algorithm = one_of(options.pop("algorithm", "auto"), "algorithm", get_args(Algorithm))
    if isinstance(source, Itemsets):
        if without is not None or algorithm != "auto":
            raise InputError("without and algorithm are for baskets, and these itemsets are already mined.")
        thresholds = thresholds or {"min_count": source.min_count}
    threshold = Threshold(**thresholds)
    if (max_results := options.pop("max_results", MAX_STREAMED_RESULTS if streamed else None)) is not None:
        max_results = whole_number(max_results, "max_results")
    threads, budget = thread_count(options.pop("threads", None)), Budget.of(options.pop("memory_limit", None))
    with Progress(options.pop("progress", None)) as bar, Scratch() as scratch:
        call = Call(Constraints.of(options), algorithm, threads, budget, bar, scratch)
        most = call.budget.available() // (BYTES_PER_ITEMSET if streamed else _BYTES_PER_HELD_ITEMSET)
        most = max(1, min(most, MOST_ITEMSETS, max(MAX_STREAMED_RESULTS, max_results or 0) if streamed else most))
        try:
            yield _Derivation(*_prepare(source, without, threshold, call, most), call, columns, max_results)
        except TooManyResultsError:
            raise LimitError(
                f"These rules come from more than {most:,} itemsets, which is past what memory_limit "
                f"({show_size(call.budget.limit)}) and max_results allow. {_FEWER}"
            ) from None
        except MissingSubsetError:
            raise InputError(
                "These itemsets lack the count of a side of one of their rules: they are filtered, or closed ones read "
                "without kind='closed'. Mine without min_len and include, and give those to rules."
            ) from None


def _prepare(source: Any, without: Any, threshold: Threshold, call: Call, most: int) -> tuple[Stock, Splitter]:
    def splitter_of(stock: Stock) -> Splitter:
        call.budget.require(stock.n_itemsets * BYTES_PER_ITEMSET, "to index the itemsets behind these rules", _FEWER)
        index = CountIndex.of(stock.itemsets, stock.n_itemsets, len(stock.roles.flags))
        return Splitter(index, Demands.of(call.constraints, stock.roles, stock.n_baskets), call.threads)

    with ExitStack() as cleanup:
        supply: Supply
        supply = (
            ItemsetSupply(source, call)
            if isinstance(source, Itemsets)
            else BasketSupply(source, without, call, cleanup)
        )
        if threshold.top_k is not None:
            return top_stock(supply, threshold.top_k, most, splitter_of)
        stock = supply.stock(threshold.count_among(supply.n_baskets), most)
    return stock, splitter_of(stock)

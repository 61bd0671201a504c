"""The threshold at which there are `k` rules.

It is approached from above. Each search shows how fast rules multiply as the threshold falls, which predicts the next
threshold to try. A search that meets far more itemsets than expected is abandoned for a smaller step.
With many baskets all this is first done on a sample, so that one search of them all is usually enough.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from basketry.association.splitter import Splitter
from basketry.association.supplies import Stock, Supply
from basketry.errors import TooManyResultsError
from basketry.options import MAX_COUNT
from basketry.rows import Int64s

_FEW_ITEMSETS = 50_000
_FIRST_BAND, _BAND_GROWTH = 4096, 2.5
_FEW_RULES = 12
_MOST_GROWTH = 24
_STEEPEST_FALL = 5
# Below this count a sample is mostly noise.
_LEAST_IN_A_SAMPLE = 12
_DEVIATIONS = 1.5
# Aiming past k costs a little, and falling just short costs a whole search.
_MARGIN = 2.5


class _Curve(NamedTuple):
    """Distinct counts from high to low, and how many results have at least each."""

    counts: Int64s
    totals: Int64s

    @classmethod
    def of(cls, parts: Iterable[tuple[Int64s, Int64s]]) -> _Curve:
        counts, amounts = np.concatenate([np.zeros((2, 0), np.int64), *map(np.stack, parts)], axis=1)
        order = np.argsort(-counts)
        counts, totals = counts[order], np.cumsum(amounts[order])
        ends = np.flatnonzero(np.diff(counts, append=0))
        return cls(counts[ends], totals[ends])

    @classmethod
    def of_each(cls, batches: Iterable[Int64s]) -> _Curve:
        """From the count of each result."""
        return cls.of(np.unique(counts, return_counts=True) for counts in batches)

    @property
    def total(self) -> int:
        return int(self.totals[-1]) if len(self.totals) else 0

    def total_from(self, min_count: int) -> int:
        return int(self.totals[self.counts >= min_count].max(initial=0))

    def count_at(self, place: float) -> int:
        return int(self.counts[np.searchsorted(self.totals, place)])

    def fall_for(self, growth: float, min_count: int) -> float:
        """What to divide the threshold by for so many times the results, if they go on as a power law."""
        if not self.total:
            return _STEEPEST_FALL
        fall_that_doubles = self.count_at(self.total / 2) / min_count
        return min(fall_that_doubles ** math.log2(growth), _STEEPEST_FALL)


class _Trial(NamedTuple):
    """One search, and the counts of its best rules."""

    stock: Stock
    splitter: Splitter
    rules: _Curve

    def fall_to(self, k: int) -> float:
        """What to divide the threshold by next, to have `k` rules."""
        stock, n_rules = self.stock, self.rules.total
        if n_rules >= _FEW_RULES:
            return self.rules.fall_for(min(_MARGIN * min(k, MAX_COUNT) / n_rules, _MOST_GROWTH), stock.min_count)
        counts = (rows.counts[stock.roles.satisfied_by(rows)] for rows in stock.itemsets)
        return _Curve.of_each(counts).fall_for(_MOST_GROWTH, stock.min_count)


def top_stock(supply: Supply, k: int, most: int, splitter_of: Callable[[Stock], Splitter]) -> tuple[Stock, Splitter]:
    """A stock whose `min_count` is that of the `k`-th rule, and its splitter."""
    min_count, n_expected = _first_guess(supply, k), 0
    if (sample := supply.sample()) is not None:
        sample.lowest = _LEAST_IN_A_SAMPLE
        with suppress(TooManyResultsError):
            bound = min(most, _FEW_ITEMSETS + _MOST_GROWTH * k)
            trial = _descend(sample, k, _first_guess(sample, k), 0, bound, splitter_of)
            n_expected = trial.stock.n_itemsets
            if trial.rules.total >= k:
                min_count = _scaled_up(trial.rules.count_at(k), sample.n_baskets, supply.n_baskets)
            else:
                min_count = min(min_count, int(sample.lowest * supply.n_baskets / sample.n_baskets / trial.fall_to(k)))
    stock, splitter, rules = _descend(supply, k, max(min_count, supply.lowest), n_expected, most, splitter_of)
    return stock._replace(min_count=rules.count_at(k)) if rules.total >= k else stock, splitter


def _descend(
    supply: Supply, k: int, min_count: int, n_itemsets: int, most: int, splitter_of: Callable[[Stock], Splitter]
) -> _Trial:
    """The first trial that has `k` rules, or else the one at the lowest threshold."""
    trial: _Trial | None = None
    too_high, too_low = int(supply.item_counts.max(initial=0)) + 1, 0
    while True:
        unavoidable = min_count + 1 >= too_high
        guard = most if unavoidable else min(most, _FEW_ITEMSETS + 4 * _MOST_GROWTH * n_itemsets)
        try:
            stock = supply.stock(min_count, guard)
        except TooManyResultsError:
            if unavoidable:
                raise
            too_low, min_count = min_count, (min_count + too_high) // 2
            continue
        trial = _split_until(k, stock, trial, splitter_of)
        if trial.rules.total >= k or min_count <= supply.lowest:
            return trial
        fall = trial.fall_to(k)
        if stock.n_itemsets <= n_itemsets * 1.1 or fall == 1:
            # Ties, or a gap in the counts, hide the slope.
            fall = max(fall, min((too_high / min_count) ** 2, 2))
        too_high, n_itemsets = min_count, stock.n_itemsets
        # Above an abandoned search the gap is halved. At its bottom that search is made again, with no guard.
        halfway = (too_low + too_high) // 2 if too_low else 0
        min_count = min(max(int(min_count / fall), halfway, supply.lowest), too_high - 1)
        too_low = too_low if min_count > too_low else 0
        del stock


def _scaled_up(count: int, n_sampled: int, n_baskets: int) -> int:
    """The count among all baskets that a count in the sample stands for, less its likely error."""
    error = math.sqrt(count * (1 - count / n_sampled))
    return int((count - _DEVIATIONS * error) * n_baskets / n_sampled)


def _first_guess(supply: Supply, k: int) -> int:
    """The count of an item far enough down that the pairs of those before it could give `k` rules."""
    counts = np.sort(supply.item_counts[supply.item_counts > 0])[::-1]
    place = min(4 * math.isqrt(k) + 8, len(counts) // 4)
    return max(int(counts[place]) if len(counts) else 1, supply.lowest)


def _split_until(k: int, stock: Stock, earlier: _Trial | None, splitter_of: Callable[[Stock], Splitter]) -> _Trial:
    """Go on from an earlier trial in bands of falling counts, until there are `k` rules or no more itemsets.

    What lies below the last band is never indexed, so a search that went too far costs little.
    """
    itemsets = _Curve.of_each(rows.counts for rows in stock.itemsets)
    rules, max_count = (_Curve.of([]), MAX_COUNT) if earlier is None else (earlier.rules, earlier.stock.min_count - 1)
    while True:
        n_done = itemsets.total_from(max_count + 1)
        growth = min(min(k, MAX_COUNT) / max(rules.total, 1) + 0.3, _BAND_GROWTH)
        n_wanted, min_count = int(growth * n_done) + _FIRST_BAND, stock.min_count
        if n_wanted < itemsets.total:
            # Ties can be very many. They get a band of their own, which can be left half way.
            min_count = min(itemsets.count_at(n_wanted) + 1, itemsets.count_at(n_done + 1))
        part = stock.at_least(min_count, itemsets.total_from(min_count))
        all_tie = n_done == itemsets.total_from(min_count + 1)
        splitter, n_rules = splitter_of(part), rules.total
        found = [(rules.counts, np.diff(rules.totals, prepend=0))]
        for rows, yields, size in splitter.shares(part.itemsets, min_count, max_count):
            found.append((rows.counts[yields > 0], yields[yields > 0]))
            n_rules += size.rules
            if all_tie and n_rules >= k:
                break
        rules, max_count = _Curve.of(found), min_count - 1
        if n_rules >= k or min_count == stock.min_count:
            return _Trial(part, splitter, rules)

"""The threshold at which there are `k` rules.

It is approached from above. Each search shows how fast rules multiply as the threshold falls, which predicts the next
threshold to try. A search that meets far more itemsets than expected is abandoned for a smaller step.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from basketry.association.splitter import Splitter
from basketry.association.supplies import Stock, Supply
from basketry.errors import TooManyResultsError
from basketry.rows import Int64s, Rows

_FEW_ITEMSETS = 50_000
_FEW_RULES = 12
_MOST_GROWTH = 24
_STEEPEST_FALL = 8
# Aiming past k costs a little, and falling just short costs a whole search.
_MARGIN = 1.3


class _Curve(NamedTuple):
    """Counts from high to low, and how many results have each count or one before it."""

    counts: Int64s
    totals: Int64s

    @classmethod
    def of(cls, parts: Iterable[tuple[Int64s, Int64s]]) -> "_Curve":
        counts, amounts = np.concatenate([np.zeros((2, 0), np.int64), *map(np.stack, parts)], axis=1)
        order = np.argsort(-counts)
        return cls(counts[order], np.cumsum(amounts[order]))

    @property
    def total(self) -> int:
        return int(self.totals[-1]) if len(self.totals) else 0

    def count_at(self, place: float) -> int:
        return int(self.counts[np.searchsorted(self.totals, place)])

    def fall_for(self, growth: float, min_count: int) -> float:
        """What to divide the threshold by for so many times the results, if they go on as a power law."""
        if not self.total:
            return _STEEPEST_FALL
        fall_that_doubles = self.count_at(self.total / 2) / min_count
        return min(fall_that_doubles ** math.log2(growth), _STEEPEST_FALL)


def top_stock(
    supply: Supply, k: int, most: int, splitter_of: Callable[[Stock], Splitter]
) -> tuple[Stock, Splitter, int]:
    """A stock that holds the `k` rules of highest count, its splitter, and the count of the last of them."""
    min_count = _first_guess(supply, k)
    too_high, too_low, n_itemsets = int(supply.item_counts.max(initial=0)) + 1, 0, 0
    while True:
        unavoidable = min_count + 1 >= too_high
        expected = most if unavoidable else min(most, _FEW_ITEMSETS + 4 * _MOST_GROWTH * n_itemsets)
        try:
            stock = supply.stock(min_count, expected)
        except TooManyResultsError:
            if unavoidable:
                raise
            too_low, min_count = min_count, (min_count + too_high) // 2
            continue
        splitter = splitter_of(stock)
        rules = _best_rules(splitter, stock, k)
        if rules.total >= k:
            return stock, splitter, rules.count_at(k)
        if min_count <= supply.lowest:
            return stock, splitter, min_count
        if rules.total >= _FEW_RULES:
            fall = rules.fall_for(min(_MARGIN * min(k, 2**63) / rules.total, _MOST_GROWTH), min_count)
        else:
            fall = _itemset_curve(stock).fall_for(_MOST_GROWTH, min_count)
        if stock.n_itemsets <= n_itemsets * 1.1 or fall == 1:
            # Ties, or a gap in the counts, hide the slope.
            fall = max(fall, min((too_high / min_count) ** 2, 2))
        too_high, n_itemsets = min_count, stock.n_itemsets
        # Where a search was abandoned, the gap is halved. At its bottom that search is made again, with no guard.
        guarded = (too_low + too_high) // 2 if too_low else 0
        min_count = min(max(int(min_count / fall), guarded, supply.lowest), too_high - 1)
        too_low = too_low if min_count > too_low else 0
        del stock, splitter


def _first_guess(supply: Supply, k: int) -> int:
    """The count of an item far enough down that the pairs of those before it could give `k` rules."""
    counts = np.sort(supply.item_counts[supply.item_counts > 0])[::-1]
    place = min(4 * math.isqrt(k) + 8, len(counts) // 4)
    return max(int(counts[place]) if len(counts) else 1, supply.lowest)


def _itemset_curve(stock: Stock) -> _Curve:
    def counted(rows: Rows) -> tuple[Int64s, Int64s]:
        return np.unique(rows.counts[stock.roles.satisfied_by(rows)], return_counts=True)

    return _Curve.of(map(counted, stock.itemsets))


def _best_rules(splitter: Splitter, stock: Stock, k: int) -> _Curve:
    """The counts of the stock's rules: at least the best `k`. Once many are known, they raise the threshold."""
    min_count, enough = stock.min_count, 4 * k + _FEW_ITEMSETS
    while True:
        parts, n_rules = [], 0
        for itemsets, yields, size in splitter.shares(stock.itemsets, min_count):
            parts.append((itemsets.counts[yields > 0], yields[yields > 0]))
            n_rules += size.rules
            if n_rules > enough:
                break
        curve = _Curve.of(parts)
        if n_rules <= enough:
            return curve
        min_count, enough = curve.count_at(k), 2 * enough
        # If rules that tie fill the whole allowance, only a higher count is still in question.
        if min_count == curve.count_at(curve.total):
            above = _best_rules(splitter, stock._replace(min_count=min_count + 1), k)
            return above if above.total >= k else curve

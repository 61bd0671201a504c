"""The count of the k-th result, by trying thresholds. Tasks report how many results have each count, and no result."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from basketry.rows import Int64s
from basketry.search.trail import Trail
from basketry.spark.job import Job
from basketry.spark.tasks import Legend

TALLIES = "count long, amount double"

_GAVE_UP = 2**63 - 1
_FALL = 3
_MOST_GROWTH = 16
_FEW_ITEMSETS = 200_000


class Tally(NamedTuple):
    """The highest counts, descending, and how many results have each or a higher one."""

    counts: Int64s
    totals: np.ndarray

    @classmethod
    def of(cls, tallies: DataFrame, k: int) -> Tally:
        summed = tallies.groupBy("count").agg(sf.sum("amount").alias("amount"))
        highest = summed.orderBy(sf.desc("count")).limit(min(k, 2**31 - 1)).toArrow()
        return cls(highest["count"].to_numpy(), highest["amount"].to_numpy().cumsum())

    @property
    def total(self) -> float:
        return float(self.totals[-1]) if len(self.totals) else 0.0

    def kth_count(self, k: int) -> int:
        """1 if there are fewer than k."""
        return int(self.counts[np.searchsorted(self.totals, k)]) if self.total >= k else 1


def tallied(counts: Int64s, amounts: Int64s) -> pa.RecordBatch:
    distinct, places = np.unique(counts[amounts > 0], return_inverse=True)
    return pa.record_batch({"count": distinct, "amount": np.bincount(places, amounts[amounts > 0]).astype(float)})


def _tally_trails(k: int, most: float, trails: Iterable[Trail], _: Legend) -> Iterator[pa.RecordBatch]:
    n_itemsets = 0
    for trail in trails:
        if (n_itemsets := n_itemsets + trail.n_itemsets) > most:
            yield tallied(np.array([_GAVE_UP]), np.array([math.inf]))
            return
        yield tallied(*trail.counts(k))


def least_top_count(job: Job, k: int, tally_rules: Callable[[int], DataFrame] | None = None) -> int:
    """The count of the k-th itemset, or of the k-th rule. A threshold that floods a shard is left for a higher one."""
    k = min(k, 2**62)

    def tally_itemsets(min_count: int, most: float) -> Tally:
        return Tally.of(job.run(min_count, partial(_tally_trails, k, most), TALLIES), k)

    # Which itemsets are maximal depends on the threshold, and with none given that is 1.
    if job.selection.kind == "maximal":
        return tally_itemsets(1, math.inf).kth_count(k)
    counts = np.sort(job.item_counts[job.item_counts > 0])[::-1]
    min_count = int(counts[min(k, len(counts) // 2)]) if len(counts) else 1
    too_low, too_high, expected = 0, job.highest_count + 1, float(k)
    while True:
        unavoidable = min_count + 1 >= too_high
        itemsets = tally_itemsets(min_count, math.inf if unavoidable else _FEW_ITEMSETS + _MOST_GROWTH * expected)
        if itemsets.total == math.inf:
            too_low = min_count
        else:
            results = itemsets if tally_rules is None else Tally.of(tally_rules(min_count), k)
            if results.total >= k or min_count == 1:
                return results.kth_count(k)
            too_low, too_high = too_low if too_low < min_count else 0, min_count
            expected = max(expected, itemsets.total)
        min_count = (too_low + too_high) // 2 if too_low else max(too_high // _FALL, 1)

"""The itemsets of highest count, by trying thresholds.

A threshold that gives too few is cheap. One that gives far too many is stopped early, and the k-th count that it saw is
a floor for the next.
"""

import math
from collections.abc import Callable
from contextlib import closing

import numpy as np

from basketry.job import Job, Run
from basketry.options import MAX_COUNT
from basketry.search.trail import Trail

# A try is stopped once it has written this many times k records, and at least this many.
_PATIENCE, _LEAST_PATIENCE = 4, 1 << 16
_STEEPEST_FALL = 8
_MOST_DOUBLINGS = 7
_MARGIN = 1.7


def kth_count(trails: list[Trail], k: int) -> int:
    """The count of the k-th itemset. The trails hold k or more."""
    counts, sizes = map(np.concatenate, zip(*(trail.counts(k) for trail in trails), strict=True))
    if sizes.max() == 1:
        return int(np.partition(counts[sizes > 0], -k)[-k])
    order = np.argsort(-counts)
    return int(counts[order[np.searchsorted(sizes[order].cumsum(dtype=np.float64), k)]])


def top_itemsets(job: Job, k: int, check: Callable[[int, int], None]) -> tuple[int, Run]:
    """The k-th count, and the itemsets that reach it. `check` hears the itemsets and items that are sure to stay."""
    k = min(k, MAX_COUNT)
    # Which itemsets are maximal depends on the threshold, and with none given that is 1.
    only_try = job.selection.kind == "maximal"
    floor, too_high = 1, job.highest_count + 1
    threshold = 1 if only_try else _first_try(job, k)
    while True:
        run = job.run(threshold, in_order=False)
        trails, least, finished = _try(run, k, threshold, not only_try, check)
        n_found = sum(trail.n_itemsets for trail in trails)
        if finished and (n_found >= k or threshold <= floor):
            least = kth_count(trails, k) if n_found >= k else least
            trails.sort(key=lambda trail: trail.place)
            return least, Run(run.item_ids, (trail.at_least(least) for trail in trails))
        if finished:
            too_high, threshold = threshold, round(threshold / _fall(trails, threshold, k))
        else:
            floor, threshold = least, round(least ** (4 / 5) * too_high ** (1 / 5))
        threshold = max(floor, min(threshold, too_high - 1))


def _try(
    run: Run, k: int, least: int, may_stop: bool, check: Callable[[int, int], None]
) -> tuple[list[Trail], int, bool]:
    """The trails that reach the k-th count so far, that count, and whether the search ran to its end."""
    trails: list[Trail] = []
    n_records, patience = 0, max(_PATIENCE * k, _LEAST_PATIENCE)
    with closing(run.trails):
        for trail in run.trails:
            if (trail := trail.at_least(least)).n_itemsets:
                trails.append(trail)
                n_records += trail.most_records
            if n_records > patience and sum(trail.n_itemsets for trail in trails) >= k:
                if (higher := kth_count(trails, k)) > least and may_stop:
                    return trails, higher, False
                least, patience = higher, 2 * n_records
                trails = [kept for trail in trails if (kept := trail.at_least(least)).n_itemsets]
            check(n_records, 0)
    return trails, least, True


def _first_try(job: Job, k: int) -> int:
    """The count of the k-th item, since single items alone make up the number, but no further than half way down."""
    counts = np.sort(job.item_counts[job.item_counts > 0])[::-1]
    if not len(counts):
        return 1
    # Where items are in most baskets, each one more nearly doubles the itemsets.
    n_common = np.count_nonzero(counts > job.highest_count // 2)
    n_items = min(k, -(-len(counts) // 2))
    return int(counts[(min(n_items, 3 * k.bit_length() // 2) if n_common > k.bit_length() else n_items) - 1])


def _fall(trails: list[Trail], threshold: int, k: int) -> float:
    """What to divide a threshold by for a little over k itemsets, if their number goes on as a power of it."""
    n_found = sum(trail.n_itemsets for trail in trails)
    if n_found < 2:
        return _STEEPEST_FALL
    fall_that_doubles = (kth_count(trails, n_found // 2) + 0.5) / threshold
    return min(fall_that_doubles ** min(math.log2(_MARGIN * k) - math.log2(n_found), _MOST_DOUBLINGS), _STEEPEST_FALL)

"""The itemsets of highest count, by trying thresholds.

A threshold that gives too few is cheap. One that gives far too many is stopped early, and the k-th count that it saw is
a floor for the next.
"""

import math
from collections.abc import Callable
from contextlib import closing

import numpy as np

from basketry.job import Job, Run
from basketry.search.trail import Trail

# A try is stopped once it has written this many times k records, and at least this many.
_PATIENCE, _LEAST_PATIENCE = 4, 1 << 16
_STEEPEST_DROP = 8


def kth_count(trails: list[Trail], k: int) -> int:
    """The count of the k-th itemset. The trails hold k or more."""
    counts, sizes = map(np.concatenate, zip(*(trail.counts(k) for trail in trails), strict=True))
    order = np.argsort(-counts)
    return int(counts[order[np.searchsorted(sizes[order].cumsum(dtype=np.float64), k)]])


def top_itemsets(job: Job, k: int, check: Callable[[int, int], None]) -> tuple[int, Run]:
    """The k-th count, and the itemsets that reach it. `check` hears the itemsets and items that are sure to stay."""
    # Which itemsets are maximal depends on the threshold, and with none given that is 1.
    only_try = job.selection.kind == "maximal"
    floor, too_high = 1, [(job.highest_count + 1, 0)]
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
            too_high.append((threshold, n_found))
        else:
            floor = least
        threshold = _next_try(floor, too_high, k, after_too_many=not finished)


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
    """The count of the k-th item, or of the last: single items alone nearly make up the number."""
    counts = np.sort(job.item_counts[job.item_counts > 0])[::-1]
    return int(counts[min(k, -(-len(counts) // 2)) - 1]) if len(counts) else 1


def _next_try(floor: int, too_high: list[tuple[int, int]], k: int, after_too_many: bool) -> int:
    ceiling, n_found = too_high[-1]
    if after_too_many:
        return max(floor, min(round(floor ** (2 / 3) * ceiling ** (1 / 3)), ceiling - 1))
    # The number of itemsets grows about as a power of the threshold. Aim a little past k.
    higher, fewer = too_high[-2]
    power = math.log(n_found / fewer) / math.log1p((higher - ceiling) / ceiling) if 0 < fewer < n_found else 2
    drop = min(math.log(1.5 * k / max(n_found, 1)) / max(power, 1), math.log(_STEEPEST_DROP))
    return max(floor, min(int(ceiling / math.exp(drop)), ceiling - 1))

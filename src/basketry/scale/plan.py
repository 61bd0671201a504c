"""Which items go together in a shard."""

import heapq

import numpy as np
from numpy.typing import NDArray

from basketry.rows import Int32s, Int64s

# A row of a projection costs about as much as this many of its items.
_ROW_COST = 4


def estimated_costs(counts: Int64s, n_baskets: int, witnesses: bool) -> NDArray[np.float64]:
    """The size of each rank's projection, from the ranks' counts alone, as if items were independent."""
    shares = counts / max(n_baskets, 1)
    others = (shares.sum() if witnesses else shares.cumsum()) - shares
    return counts * (_ROW_COST + others)


def plan_shards(costs: NDArray[np.float64], n_shards: int) -> list[Int32s]:
    """The ranks of each shard, ascending. The costliest item goes first, each time to the lightest shard."""
    order = np.argsort(-costs, kind="stable")[: np.count_nonzero(costs)]
    loads = [(0.0, shard) for shard in range(min(n_shards, len(order)))]
    groups: list[list[int]] = [[] for _ in loads]
    for rank, cost in zip(order.tolist(), costs[order].tolist(), strict=True):
        load, shard = loads[0]
        groups[shard].append(rank)
        heapq.heapreplace(loads, (load + cost, shard))
    return [np.array(sorted(group), np.int32) for group in groups]

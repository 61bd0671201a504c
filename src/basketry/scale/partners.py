"""The items that may be frequent together with each item. A projection needs no others, which makes it far smaller.

A pair that is frequent in the whole reaches its share of the threshold in at least one chunk (Savasere, Omiecinski and
Navathe, 1995). So the chunks' own frequent pairs include all that matter.
"""

from collections.abc import Iterable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from basketry.resources import Budget
from basketry.rows import Int32s, Int64s, Rows, offsets_of
from basketry.search.engine import search
from basketry.search.goal import ALL, Goal
from basketry.search.trail import unfold

# The most that a pair takes while the lists are built.
_BYTES_PER_PAIR = 256


class Partners(NamedTuple):
    """Rank `r` has the partners `ranks[starts[r]:starts[r + 1]]`."""

    starts: Int64s
    ranks: Int32s

    @classmethod
    def of(cls, pairs: Int64s, n_items: int) -> Partners:
        """From the distinct results of `likely_pairs`."""
        higher, lower = np.divmod(pairs, n_items)
        owners, others = np.divmod(np.sort(np.concatenate((pairs, lower * n_items + higher))), n_items)
        return cls(offsets_of(np.bincount(owners, minlength=n_items)), others.astype(np.int32))


def likely_pairs(
    chunk: Rows, n_items: int, min_count: int, n_baskets: int, *, threads: int, budget: Budget, most: int
) -> Int64s | None:
    """The pairs that reach this chunk's share of `min_count`, as `higher * n_items + lower`. None if over `most`."""
    share = (min_count - 1) * int(chunk.counts.sum()) // n_baskets + 1
    trails, n_pairs = [], 0
    with closing(search(chunk, n_items, Goal(ALL, share, 2, 2), threads=threads, budget=budget)) as found:
        for trail in found:
            trails.append(trail)
            n_pairs += trail.n_itemsets
            if n_pairs > most:
                return None
    ranks = unfold(trails, np.arange(n_items, dtype=np.int32), threads).items.astype(np.int64)
    return np.maximum(ranks[::2], ranks[1::2]) * n_items + np.minimum(ranks[::2], ranks[1::2])


def find_partners(
    chunks: Iterable[Rows], n_items: int, min_count: int, n_baskets: int, *, threads: int, budget: Budget
) -> Partners | None:
    """None if the pairs are too many to hold."""
    most, known = budget.available() // _BYTES_PER_PAIR, np.empty(0, np.int64)
    for chunk in chunks:
        pairs = likely_pairs(chunk, n_items, min_count, n_baskets, threads=threads, budget=budget, most=most)
        del chunk
        if pairs is None:
            return None
        known = np.sort(np.concatenate((known, pairs)))
        known = known[np.diff(known, prepend=-1) > 0]
        if len(known) > most:
            return None
    return Partners.of(known, n_items)

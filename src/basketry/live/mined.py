"""A watch's fresh start: its itemsets as mined, with a margin around a threshold that is on the move."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from basketry.baskets import Baskets
from basketry.errors import LimitError
from basketry.mining import mine
from basketry.options import MAX_COUNT, Kind
from basketry.rows import Int64s, Rows
from basketry.supersets import Supersets

# A margin may multiply the itemsets that are mined by this much. Around maximal ones it takes the closed ones.
_MOST_GROWTH = {"all": 4, "closed": 4, "maximal": 64}
_FEW_ITEMSETS = 20_000


class Mined(NamedTuple):
    """Every itemset that is a result at some min count from `floor` to `ceiling`. `covers` are as in a `Ledger`."""

    baskets: Baskets
    kind: Kind
    floor: int
    ceiling: int
    itemsets: Rows
    covers: Int64s

    def results_at(self, min_count: int) -> Rows:
        if min_count == self.floor and not self.covers.any():
            return self.itemsets
        return self.itemsets.take((self.itemsets.counts >= min_count) & (self.covers < min_count))


def margin_of(min_count: int) -> int:
    """The baskets must change in number by a sixteenth before a support's threshold leaves this margin."""
    return min_count // 16


def mine_exactly(baskets: Baskets, kind: Kind, min_count: int, options: dict[str, Any]) -> Mined:
    itemsets = mine(baskets, min_count=min_count, kind=kind, progress=False, **options).rows
    ceiling = min_count if kind == "maximal" else MAX_COUNT
    return Mined(baskets, kind, min_count, ceiling, itemsets, np.zeros(itemsets.n_rows, np.int64))


def mine_with_margin(
    baskets: Baskets, kind: Kind, min_count: int, last_count: int, n_held: int, options: dict[str, Any]
) -> Mined | None:
    """For a threshold that has crept here from `last_count`. None if even a narrow margin holds too many itemsets."""
    limited = options | {"max_results": _FEW_ITEMSETS + _MOST_GROWTH[kind] * n_held}
    for margin in sorted({margin_of(min_count), margin_of(min_count) // 8}, reverse=True):
        floor, ceiling = min(min_count - margin, last_count), min(max(min_count + margin, last_count), MAX_COUNT)
        with suppress(LimitError):
            if kind != "maximal":
                return mine_exactly(baskets, kind, floor, limited)
            # Itemsets that are too long to be results still cover the others.
            closed = mine_exactly(baskets, "closed", floor, limited | {"max_len": None}).itemsets
            covers = Supersets(closed).highest_counts(closed, "proper")
            kept = (covers < ceiling) & (closed.lengths <= (options["max_len"] or MAX_COUNT))
            return Mined(baskets, kind, floor, ceiling, closed.take(kept), covers[kept])
    return None

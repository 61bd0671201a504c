"""Itemsets to rules, on plain arrays: first count the rules, then write them into arrays of the right size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from basketry.association.index import CountIndex
from basketry.association.splitting import Demands, Size, Target, split_itemsets
from basketry.options import MAX_COUNT
from basketry.resources import parallel_map
from basketry.rows import Bools, Int64s, Rows

NOTHING = Size(0, 0, 0)

_CELLS_PER_PIECE = 1 << 16


class Share(NamedTuple):
    """A run of itemsets, the number of rules that each yields, and the size of them all."""

    itemsets: Rows
    yields: Int64s
    size: Size


@dataclass(frozen=True)
class Splitter:
    """`index` must hold the sides of the rules, or else `MissingSubsetError` is raised."""

    index: CountIndex
    demands: Demands
    threads: int = 1

    def shares(self, batches: Iterable[Rows], min_count: int = 1, max_count: int = MAX_COUNT) -> Iterator[Share]:
        """Count the rules of the itemsets with such counts. Runs that yield none are left out."""

        def count_first(itemsets: Rows) -> tuple[list[Share], Rows]:
            return self._count_some(itemsets, (itemsets.counts >= min_count) & (itemsets.counts <= max_count))

        pieces = (piece for batch in batches for piece in batch.pieces(_CELLS_PER_PIECE))
        for counted, rest in parallel_map(count_first, pieces, self.threads):
            yield from counted
            # Long itemsets have many rules each. Smaller jobs keep limits and Ctrl-C prompt.
            if rest.n_rows:
                yield from self.shares(rest.pieces(len(rest.items) // 8 + 1), min_count, max_count)

    def _count_some(self, itemsets: Rows, wanted: Bools) -> tuple[list[Share], Rows]:
        yields = wanted.astype(np.int64)
        stop, size = split_itemsets(self.index, self.demands, itemsets, yields, Target.with_room(NOTHING), 0, NOTHING)
        done = itemsets if stop == itemsets.n_rows else itemsets.between(0, stop)
        return [Share(done, yields[:stop], size)] if size.rules else [], itemsets.between(stop, itemsets.n_rows)

    def write(self, shares: Sequence[Share]) -> Target:
        """The rules that were counted, in the order of their itemsets."""
        *starts, total = accumulate((share.size for share in shares), Size.plus, initial=NOTHING)
        target = Target.with_room(total)

        def write_one(job: tuple[Share, Size]) -> None:
            (itemsets, yields, _), size = job
            row = 0
            while row < itemsets.n_rows:
                row, size = split_itemsets(self.index, self.demands, itemsets, yields, target, row, size)

        for _ in parallel_map(write_one, zip(shares, starts, strict=True), self.threads):
            pass
        return target

    def batches(self, itemsets: Iterable[Rows], min_count: int = 1, batch_bytes: int = 1 << 24) -> Iterator[Target]:
        """The rules in batches of about `batch_bytes`. There is at least one, which may be empty."""
        waiting: list[Share] = []
        n_bytes = 0
        for share in self.shares(itemsets, min_count):
            for part in self._parts(share, batch_bytes):
                if waiting and n_bytes + part.size.nbytes > batch_bytes:
                    yield self.write(waiting)
                    waiting, n_bytes = [], 0
                waiting.append(part)
                n_bytes += part.size.nbytes
        yield self.write(waiting)

    def _parts(self, share: Share, most_bytes: int) -> Iterator[Share]:
        if share.size.nbytes <= most_bytes or np.count_nonzero(share.yields) == 1:
            yield share
            return
        fruitful = share.itemsets.take(share.yields > 0)
        n_rows = max(1, fruitful.n_rows * most_bytes // share.size.nbytes // 2)
        runs = (fruitful.between(start, start + n_rows) for start in range(0, fruitful.n_rows, n_rows))
        for part in self.shares(runs):
            yield from self._parts(part, most_bytes)

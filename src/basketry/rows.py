"""The flat encoding that baskets, itemsets and the sides of rules share."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.jit import inlined, kernel
from basketry.jit.machine import at, shift_down

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
Bools = NDArray[np.bool_]

GOLDEN_RATIO = 0x9E3779B97F4A7C15 - 2**64
_SHORT_ROW = 48


class Rows(NamedTuple):
    """Row `r` is the set `items[offsets[r]:offsets[r + 1]]`, in any order, and stands for `counts[r]` baskets.

    The arrays are contiguous and writable, and `offsets` starts at 0: any other type would compile every kernel again.
    """

    offsets: Int64s
    items: Int32s
    counts: Int64s

    @classmethod
    def of(cls, rows: Iterable[Sequence[int]] = (), counts: Iterable[int] | None = None) -> Rows:
        """From Python lists of distinct item ids."""
        rows = list(rows)
        offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
        weights = np.ones(len(rows), np.int64) if counts is None else np.fromiter(counts, np.int64)
        return cls(offsets, np.fromiter(chain.from_iterable(rows), np.int32), weights)

    @classmethod
    def empty(cls, n_rows: int, n_cells: int) -> Rows:
        """Room for a kernel to fill."""
        rows = cls(np.empty(n_rows + 1, np.int64), np.empty(n_cells, np.int32), np.empty(n_rows, np.int64))
        rows.offsets[0] = 0
        return rows

    @property
    def n_rows(self) -> int:
        return len(self.counts)

    @property
    def lengths(self) -> Int64s:
        return np.diff(self.offsets)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def take(self, selection: Int64s | Bools) -> Rows:
        """A copy of the rows at these positions, or where this mask is true."""
        positions = np.flatnonzero(selection) if selection.dtype == bool else selection.astype(np.int64)
        offsets = offsets_of(self.offsets[positions + 1] - self.offsets[positions])
        taken = Rows(offsets, np.empty(offsets[-1], np.int32), self.counts[positions])
        _copy_rows(self, positions, taken)
        return taken

    def between(self, start: int, stop: int) -> Rows:
        """Rows `start` to `stop`, sharing their items and counts with these."""
        offsets = self.offsets[start : stop + 1]
        return Rows(offsets - offsets[0], self.items[offsets[0] : offsets[-1]], self.counts[start:stop])

    def pieces(self, size: int) -> Iterator[Rows]:
        """Consecutive runs of rows, each with about `size` rows and items together."""
        n_pieces = -(-(len(self.items) + self.n_rows) // size)
        if n_pieces <= 1:
            yield self
            return
        ends = self.offsets + np.arange(self.n_rows + 1)
        cuts = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], n_pieces + 1)))
        yield from (self.between(start, stop) for start, stop in pairwise(cuts))

    def recoded(self, new_ids: Int32s) -> Rows:
        """With each item replaced by `new_ids[item]`, and dropped where that is negative."""
        out = Rows(np.empty_like(self.offsets), np.empty(len(self.items) + 1, np.int32), self.counts)
        return out._replace(items=out.items[: _recode(self, new_ids, out)])

    def sorted_within(self) -> Rows:
        """With the items of each row in ascending order of id."""
        out = self._replace(items=self.items.copy())
        _sort_each(out)
        return out

    def item_counts(self, n_items: int) -> Int64s:
        """For each item id, the sum of the counts of the rows that hold it."""
        totals = np.zeros(n_items, np.int64)
        self.add_item_counts(totals)
        return totals

    def add_item_counts(self, totals: Int64s) -> None:
        _add_item_counts(self, totals)

    def holding(self, items: Iterable[int]) -> Bools:
        """Which rows hold every one of these item ids."""
        wanted = np.unique(np.fromiter(items, np.int32))
        held = np.concatenate(([0], np.cumsum(np.isin(self.items, wanted), dtype=np.int64)))
        return np.diff(held[self.offsets]) == len(wanted)

    def equal_to(self, items: Collection[int]) -> Bools:
        """Which rows hold these distinct item ids and no others."""
        equal = self.lengths == len(items)
        equal[equal] = self.take(equal).holding(items)
        return equal


def offsets_of(lengths: NDArray[np.integer]) -> Int64s:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def concatenate(parts: Sequence[Rows]) -> Rows:
    if len(parts) <= 1:
        return parts[0] if parts else Rows.of()
    return Rows(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.items for part in parts]),
        np.concatenate([part.counts for part in parts]),
    )


@inlined
def scramble(value: int) -> int:
    """A 64-bit hash. The sum of the hashes of a set's items is a hash of the set, whatever their order."""
    mixed = (value + 1) * GOLDEN_RATIO
    return (mixed ^ shift_down(mixed, 29)) * GOLDEN_RATIO


@inlined
def sort_run(items: Int32s, start: int, stop: int) -> None:
    """Sort `items[start:stop]` in place: a Shell sort, which is an insertion sort on short rows."""
    gap = 1
    while gap * _SHORT_ROW < stop - start:
        gap = 3 * gap + 1
    while gap:
        for position in range(start + gap, stop):
            item, hole = items[position], position
            while hole - gap >= start and items[hole - gap] > item:
                items[hole] = items[hole - gap]
                hole -= gap
            items[hole] = item
        gap //= 3


@kernel
def _sort_each(rows: Rows) -> None:
    for row in range(len(rows.counts)):
        sort_run(at(rows.items, 0), rows.offsets[row], rows.offsets[row + 1])


@kernel
def _copy_rows(rows: Rows, positions: Int64s, taken: Rows) -> None:
    for row in range(len(positions)):
        source, target = at(rows.items, rows.offsets[positions[row]]), at(taken.items, taken.offsets[row])
        for cell in range(taken.offsets[row + 1] - taken.offsets[row]):
            target[cell] = source[cell]


@kernel
def _recode(rows: Rows, new_ids: Int32s, out: Rows) -> int:
    items, ids, target = at(rows.items, 0), at(new_ids, 0), at(out.items, 0)
    filled = out.offsets[0] = 0
    for row in range(len(rows.counts)):
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            target[filled] = item = ids[items[cell]]
            filled += item >= 0
        out.offsets[row + 1] = filled
    return filled


@kernel
def _add_item_counts(rows: Rows, totals: Int64s) -> None:
    items, sums = at(rows.items, 0), at(totals, 0)
    # Most rows count once, and one flat loop spares the branch at the end of each row.
    for cell in range(len(rows.items)):
        sums[items[cell]] += 1
    for row in range(len(rows.counts)):
        extra = rows.counts[row] - 1
        if extra:
            for cell in range(rows.offsets[row], rows.offsets[row + 1]):
                sums[items[cell]] += extra

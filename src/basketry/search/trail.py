"""Found itemsets in the compact form that every engine yields. It can be counted, and refused, before it is unfolded.

A record is a header and new items. It keeps the first `kept` items of the record before it and adds the new ones. An
item written as `~item` is optional: the record stands for its other items with every subset of the optional ones.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.lanes import CELL_LANES, copy_cells
from basketry.jit.machine import Pointer, at
from basketry.options import MAX_COUNT
from basketry.resources import parallel_map
from basketry.rows import Int32s, Int64s, Rows
from basketry.search.goal import ALL, Goal

HEADER_CELLS = 4
_KEPT, _LENGTH, _COUNT_LOW, _COUNT_HIGH = range(HEADER_CELLS)
_LOW_HALF = 2**32 - 1
# Past this many optional items, Python's unbounded integers count a record's itemsets.
_FEW_OPTIONAL = 20
_CELLS_PER_CALL = 1 << 24
_NO_PREFIX = np.empty(0, np.int32)


@inlined
def write_record(cells: Pointer, filled: int, path: Pointer, kept: int, length: int, count: int) -> int:
    """Append `path[:length]`, whose first `kept` items were in the last record. Returns the cells now filled."""
    record = at(cells, filled)
    record[_KEPT], record[_LENGTH], record[_COUNT_LOW], record[_COUNT_HIGH] = kept, length, count, count >> 32
    position = kept
    while position < length:
        record[HEADER_CELLS + position - kept] = path[position]
        position += 1
    return filled + HEADER_CELLS + length - kept


@inlined
def _count_in(record: Pointer) -> int:
    return (np.int64(record[_COUNT_HIGH]) << 32) | (record[_COUNT_LOW] & _LOW_HALF)


class Trail(NamedTuple):
    """Records that stand for `n_itemsets` itemsets of `n_cells` items in all. Each also holds the ranks of `prefix`.

    Trails that were yielded out of turn come back into order by a stable sort on `place`.
    """

    cells: Int32s
    goal: Goal
    longest: int
    n_itemsets: int
    n_cells: int
    prefix: Int32s = _NO_PREFIX
    place: tuple[int, ...] = ()

    @classmethod
    def of(cls, cells: Int32s, goal: Goal) -> Trail:
        """From `write_record`'s cells. Itemsets that are too short or too long for the goal are left out."""
        records = _survey(cells, goal)
        n_itemsets, n_cells = int(records.sizes.sum()), records.n_cells
        for (required, optional), copies in Counter(map(tuple, records.huge.tolist())).items():
            each = _size_of_record(required, optional, goal)
            n_itemsets, n_cells = n_itemsets + copies * each[0], n_cells + copies * each[1]
        return cls(cells, goal, records.longest, n_itemsets, n_cells)

    @classmethod
    def of_rows(cls, rows: Rows, goal: Goal) -> Trail:
        """From itemsets that are written out, in which, for kind `all`, `~item` is optional too."""
        cells = np.empty(len(rows.items) + HEADER_CELLS * rows.n_rows, np.int32)
        _write_rows(rows, cells)
        return cls.of(cells, goal)

    @property
    def most_records(self) -> int:
        return min(len(self.cells) // HEADER_CELLS, self.n_itemsets)

    def after(self, prefix: Sequence[int]) -> Trail:
        """With these ranks added to every itemset."""
        if not len(prefix):
            return self
        joined = np.concatenate((prefix, self.prefix), dtype=np.int32)
        return self._replace(prefix=joined, n_cells=self.n_cells + len(prefix) * self.n_itemsets)

    def at_least(self, min_count: int) -> Trail:
        """Without the itemsets of a lower count."""
        if min_count <= self.goal.min_count:
            return self
        fewer = Trail.of(self.cells, self.goal._replace(min_count=min_count))
        return fewer.after(self.prefix.tolist())._replace(place=self.place)

    def counts(self, most: int) -> tuple[Int64s, Int64s]:
        """The count of each record, and how many itemsets have it, up to `most`."""
        records = _survey(self.cells, self.goal, by_record=True)
        for position, (required, optional) in zip(
            np.flatnonzero(records.sizes < 0), records.huge.tolist(), strict=True
        ):
            records.sizes[position] = min(_size_of_record(required, optional, self.goal)[0], most, MAX_COUNT)
        return records.counts, records.sizes

    def batches(self, item_ids: Int32s, size: int) -> Iterator[Rows]:
        """The itemsets, with `item_ids[rank]` for each rank, in batches of about `size` items."""
        reader = _Reader.of(self, item_ids)
        n_rows, n_cells = self.n_itemsets, self.n_cells
        while n_rows:
            out = Rows.empty(min(n_rows, size), min(n_cells, max(size, len(reader.itemset))))
            out = out.between(0, _unfold(reader, out, 0))
            n_rows, n_cells = n_rows - out.n_rows, n_cells - len(out.items)
            yield out


def unfolded_size(n_itemsets: int, n_cells: int) -> int:
    return 16 * n_itemsets + 4 * n_cells


def unfold(trails: Sequence[Trail], item_ids: Int32s, threads: int) -> Rows:
    """The itemsets of all these trails, written once, into arrays of the exact size."""
    first_rows = np.cumsum([0, *(trail.n_itemsets for trail in trails)])
    first_cells = np.cumsum([0, *(trail.n_cells for trail in trails)])
    out = Rows.empty(first_rows[-1], first_cells[-1])
    readers = [_Reader.of(trail, item_ids) for trail in trails]
    next_rows, next_cells = first_rows[:-1].copy(), first_cells[:-1].copy()

    def advance(index: int) -> None:
        first, stop, cell = next_rows[index], first_rows[index + 1], next_cells[index]
        room = out.items[cell : min(cell + _CELLS_PER_CALL, first_cells[index + 1])]
        next_rows[index] += _unfold(readers[index], Rows(out.offsets[first:], room, out.counts[first:stop]), cell)
        next_cells[index] = out.offsets[next_rows[index]]

    # In rounds, so that no call is long enough to hold up Ctrl-C.
    while unfinished := np.flatnonzero(next_rows < first_rows[1:]).tolist():
        for _ in parallel_map(advance, unfinished, threads if first_cells[-1] > 1 << 18 else 1):
            pass
    return out


def unfold_in_batches(trails: Iterable[Trail], item_ids: Int32s, size: int) -> Iterator[Rows]:
    """The itemsets of all these trails, in batches of at most about `size` items."""
    small: list[Trail] = []
    n_cells = 0
    for trail in trails:
        if small and n_cells + trail.n_cells > size:
            yield unfold(small, item_ids, 1)
            small, n_cells = [], 0
        if trail.n_cells > size:
            yield from trail.batches(item_ids, size)
        else:
            small.append(trail)
            n_cells += trail.n_cells
    if small:
        yield unfold(small, item_ids, 1)


def _size_of_record(required: int, optional: int, goal: Goal) -> tuple[int, int]:
    """Its number of itemsets, and of items in them."""
    fewest, most = max(goal.min_len - required, 0), min(optional, goal.max_len - required)
    if most == optional and fewest <= 1:
        return 2**optional - fewest, (2 * required + optional) * 2 ** (optional - 1) - fewest * required
    n_itemsets, n_cells, ways = 0, 0, comb(optional, fewest)
    for chosen in range(fewest, most + 1):
        n_itemsets, n_cells = n_itemsets + ways, n_cells + ways * (required + chosen)
        ways = ways * (optional - chosen) // (chosen + 1)
    return n_itemsets, n_cells


class _Survey(NamedTuple):
    counts: Int64s
    sizes: Int64s
    huge: Int64s
    n_cells: int
    longest: int


def _survey(cells: Int32s, goal: Goal, by_record: bool = False) -> _Survey:
    """Without `by_record`, `sizes` has one entry: the sum. Records left to Python are in `huge`, with size -1."""
    most = len(cells) // HEADER_CELLS + 1
    counts, sizes = (np.zeros(most if by_record else 1, np.int64) for _ in range(2))
    huge, optional_before = np.empty(2 * most, np.int64), np.empty(len(cells) + 1, np.int32)
    n_huge, n_cells, longest = _measure(cells, goal, counts, sizes, huge, optional_before)
    return _Survey(counts, sizes, huge[: 2 * n_huge].reshape(-1, 2), n_cells, longest)


@kernel
def _measure(
    cells: Int32s, goal: Goal, counts: Int64s, sizes: Int64s, huge: Int64s, optional_before: Int32s
) -> tuple[int, int, int]:
    before = at(optional_before, 0)
    before[0] = start = index = n_huge = n_itemsets = n_cells = longest = 0
    while start < len(cells):
        record = at(cells, start)
        kept, length, count = record[_KEPT], record[_LENGTH], _count_in(record)
        start += HEADER_CELLS + length - kept
        longest = max(longest, length)
        optional = 0
        if goal.kind == ALL:
            optional = before[kept]
            for position in range(kept, length):
                optional += record[HEADER_CELLS + position - kept] < 0
                before[position + 1] = optional
        required, size, ways = length - optional, 0, 1
        if count >= goal.min_count and optional > _FEW_OPTIONAL:
            huge[2 * n_huge], huge[2 * n_huge + 1] = required, optional
            n_huge += 1
            size = -1
        elif count >= goal.min_count:
            if goal.min_len <= required and length <= goal.max_len:
                size = 1 << optional
                n_cells += size * (required + length) >> 1
            else:
                for chosen in range(min(optional, goal.max_len - required) + 1):
                    if required + chosen >= goal.min_len:
                        size += ways
                        n_cells += ways * (required + chosen)
                    ways = ways * (optional - chosen) // (chosen + 1)
            n_itemsets += size
        if len(sizes) > 1:
            counts[index], sizes[index] = count, size
            index += 1
    if len(sizes) == 1:
        sizes[0] = n_itemsets
    return n_huge, n_cells, longest


@kernel
def _write_rows(rows: Rows, cells: Int32s) -> None:
    filled = 0
    for row in range(len(rows.counts)):
        start, stop = rows.offsets[row], rows.offsets[row + 1]
        filled = write_record(at(cells, 0), filled, at(rows.items, start), 0, stop - start, rows.counts[row])


_PLACE = np.dtype([(name, np.int64) for name in ("start", "count", "required", "optional", "length", "pending")])


class _Reader(NamedTuple):
    """Where the unfolding of a trail stands. `itemset` is the prefix, the required items, and the `chosen` options."""

    cells: Int32s
    item_ids: Int32s
    goal: Goal
    n_fixed: int
    place: np.ndarray
    itemset: Int32s
    options: Int32s
    chosen: Int32s
    optional_before: Int32s

    @classmethod
    def of(cls, trail: Trail, item_ids: Int32s) -> _Reader:
        n_fixed = len(trail.prefix)
        itemset, *stacks = np.zeros((4, n_fixed + trail.longest + 2 * CELL_LANES), np.int32)
        itemset[:n_fixed] = item_ids[trail.prefix]
        return cls(trail.cells, item_ids, trail.goal, n_fixed, np.zeros(1, _PLACE), itemset, *stacks)


@inlined
def _copy_itemset(itemset: Int32s, size: int, target: Pointer, room: int) -> None:
    if size + 2 * CELL_LANES > room:
        for cell in range(size):
            target[cell] = itemset[cell]
        return
    cell = 0
    while cell < size:
        for _ in range(2):
            copy_cells(itemset, cell, CELL_LANES, target, cell)
            cell += CELL_LANES


@kernel
def _unfold(reader: _Reader, out: Rows, first_cell: int) -> int:
    """Write itemsets until the trail ends or `out` is full, and return how many. Offsets count from `first_cell`."""
    place, goal = reader.place[0], reader.goal
    start, count, required, optional = place.start, place.count, place.required, place.optional
    length, pending = place.length, place.pending
    itemset, options, chosen = at(reader.itemset, reader.n_fixed), at(reader.options, 0), at(reader.chosen, 0)
    before, item_ids = at(reader.optional_before, 0), at(reader.item_ids, 0)
    ends, counts = at(out.offsets, 1), at(out.counts, 0)
    n_rows = filled = 0
    while pending or start < len(reader.cells):
        if not pending:
            record = at(reader.cells, start)
            kept, count = record[_KEPT], _count_in(record)
            start += HEADER_CELLS + record[_LENGTH] - kept
            optional = before[kept]
            required = kept - optional
            for position in range(kept, record[_LENGTH]):
                rank = record[HEADER_CELLS + position - kept]
                itemset[required] = options[optional] = item_ids[max(rank, ~rank)]
                optional += rank < 0
                required += rank >= 0
                before[position + 1] = optional
            length, pending = required, count >= goal.min_count and required <= goal.max_len
            if not pending:
                continue
        if length >= goal.min_len:
            size = reader.n_fixed + length
            if n_rows == len(out.counts) or filled + size > len(out.items):
                break
            _copy_itemset(reader.itemset, size, at(out.items, filled), len(out.items) - filled)
            filled += size
            ends[n_rows], counts[n_rows] = first_cell + filled, count
            n_rows += 1
        # The next subset in dictionary order that can still reach a wanted length.
        option = chosen[length - 1] + 1 if length > required else 0
        while pending and (option >= optional or length >= goal.max_len or length + optional - option < goal.min_len):
            pending = length > required
            length -= pending
            option = chosen[length] + 1
        if pending:
            chosen[length], itemset[length] = option, options[option]
            length += 1
    place.start, place.count, place.required, place.optional = start, count, required, optional
    place.length, place.pending = length, pending
    return n_rows

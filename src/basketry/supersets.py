"""An index of itemsets that finds, for any set of items, the highest count among the itemsets that hold it."""

from typing import Literal, NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at, lowest_bit
from basketry.rows import Int32s, Int64s, Rows, offsets_of, sort_run

_CELLS_PER_CALL = 1 << 14
_LONGEST = 1 << 40
# How many more items than the wanted set an itemset may have: the fewest and the most.
_EXTRA_ITEMS = {"any": (0, _LONGEST), "equal": (0, 0), "proper": (1, _LONGEST)}


class _Columns(NamedTuple):
    """Each item's itemsets as a bit set without its zero words: `words[entry]` is word number `places[entry]`.

    Itemsets are numbered from the highest count down, so the first one that holds a set is the answer.
    """

    starts: Int64s
    sizes: Int64s
    places: Int64s
    words: Int64s
    lengths: Int64s
    counts: Int64s


class Supersets:
    def __init__(self, itemsets: Rows) -> None:
        rows = itemsets.take(np.argsort(-itemsets.counts, kind="stable"))
        starts = offsets_of(np.bincount(rows.items).clip(max=rows.n_rows // 64 + 1))
        sizes, places, words = (np.zeros(size, np.int64) for size in (len(starts) - 1, starts[-1], starts[-1]))
        self._columns = _Columns(starts, sizes, places, words, rows.lengths, rows.counts)
        _fill_columns(rows, self._columns)

    def highest_counts(self, wanted: Rows, among: Literal["any", "equal", "proper"] = "any") -> Int64s:
        """For each wanted row, the highest count among its supersets. It is 0 if there is none, or the row is empty."""
        cursors = np.empty(wanted.lengths.max(initial=0), np.int64)
        found = []
        for piece in wanted.pieces(_CELLS_PER_CALL):
            found.append(np.zeros(piece.n_rows, np.int64))
            _look_up(self._columns, piece, _EXTRA_ITEMS[among], cursors, np.empty_like(cursors), found[-1])
        return np.concatenate(found)


@inlined
def first_at_or_after(places: Int64s | Int32s, start: int, stop: int, place: int) -> int:
    """The first entry from `start` that is not below `place`, or `stop`. It is quickest when that entry is near."""
    step = 1
    while start + step <= stop and places[start + step - 1] < place:
        start += step
        step *= 2
    while step > 1:
        step //= 2
        if start + step <= stop and places[start + step - 1] < place:
            start += step
    return start


@kernel
def _fill_columns(rows: Rows, columns: _Columns) -> None:
    for row in range(len(rows.counts)):
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            item = rows.items[cell]
            end = columns.starts[item] + columns.sizes[item]
            if not columns.sizes[item] or columns.places[end - 1] != row >> 6:
                columns.places[end] = row >> 6
                columns.sizes[item] += 1
                end += 1
            columns.words[end - 1] |= 1 << (row & 63)


@inlined
def _highest(columns: _Columns, cursors: Int64s, ends: Int64s, length: int, extra: tuple[int, int]) -> int:
    places, words = at(columns.places, 0), at(columns.words, 0)
    for entry in range(cursors[0], ends[0]):
        word, place = words[entry], places[entry]
        for other in range(1, length):
            cursors[other] = found = first_at_or_after(places, cursors[other], ends[other], place)
            if found == ends[other]:
                return 0
            word &= words[found] if places[found] == place else 0
            if not word:
                break
        while word:
            row = 64 * place + lowest_bit(word)
            more = columns.lengths[row] - length
            if more >= extra[0] and more <= extra[1]:
                return columns.counts[row]
            word &= word - 1
    return 0


@kernel
def _look_up(
    columns: _Columns, wanted: Rows, extra: tuple[int, int], cursors: Int64s, ends: Int64s, found: Int64s
) -> None:
    for row in range(len(wanted.counts)):
        length, known = wanted.offsets[row + 1] - wanted.offsets[row], 0
        for cell in range(wanted.offsets[row], wanted.offsets[row + 1]):
            item = wanted.items[cell]
            if item < len(columns.sizes):
                ends[known] = columns.sizes[item] << 32 | item
                known += 1
        if length and known == length:
            # The rarest item leads.
            sort_run(at(ends, 0), 0, length)
            for position in range(length):
                cursors[position] = columns.starts[ends[position] & 0xFFFFFFFF]
                ends[position] = cursors[position] + (ends[position] >> 32)
            found[row] = _highest(columns, at(cursors, 0), at(ends, 0), length, extra)

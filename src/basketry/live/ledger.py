"""The itemsets that a watch holds, with their counts now and at the last report."""

from typing import NamedTuple

import numpy as np

from basketry.jit import inlined, kernel
from basketry.jit.machine import at
from basketry.live.table import SetTable
from basketry.resources import Budget
from basketry.rows import Bools, Int64s, Rows

_SPARE = 1024
_BYTES_PER_ENTRY = 72


class Ledger(NamedTuple):
    """An entry whose count is 0 is not held. `reported` is 0 for one that was no result at the last report.

    `covers` is for maximal itemsets, and is otherwise 0: the highest count of a proper superset, or any number below
    the floor if that count is. So an entry is a result when `cover < min_count <= count`.
    `touched[:n_touched[0]]` lists, once each, the entries that changed since the last report.
    """

    sets: SetTable
    counts: Int64s
    covers: Int64s
    reported: Int64s
    is_touched: Bools
    touched: Int64s
    n_touched: Int64s

    @classmethod
    def of(cls, rows: Rows, covers: Int64s, n_items: int, budget: Budget, n_more_cells: int = 0) -> Ledger:
        """These distinct itemsets in their order, with room for half as many again."""
        size, n_cells = rows.n_rows * 3 // 2 + _SPARE, len(rows.items) * 3 // 2 + n_more_cells + 8 * _SPARE
        budget.require(size * _BYTES_PER_ENTRY + 4 * n_cells, "to hold the watched itemsets", "Raise the threshold.")
        ledger = cls(
            SetTable.empty(size, n_cells, 2 * n_items + _SPARE),
            np.zeros(size, np.int64),
            np.zeros(size, np.int64),
            np.zeros(size, np.int64),
            np.zeros(size, bool),
            np.empty(size, np.int64),
            np.zeros(1, np.int64),
        )
        ledger.sets.entries_of(rows, add=True)
        ledger.counts[: rows.n_rows], ledger.covers[: rows.n_rows] = rows.counts, covers
        return ledger

    def renewed(self, n_items: int, budget: Budget, n_more_cells: int) -> Ledger:
        """Without the entries that no longer matter, and with room to grow."""
        kept = np.flatnonzero(self.counts | self.reported)
        ledger = Ledger.of(self.sets.rows(self.counts).take(kept), self.covers[kept], n_items, budget, n_more_cells)
        ledger.reported[: len(kept)] = self.reported[kept]
        ledger.touch(self.is_touched[kept])
        return ledger

    def touch(self, which: Bools) -> None:
        entries = np.flatnonzero(which & ~self.is_touched[: len(which)])
        start = self.n_touched[0]
        self.touched[start : start + len(entries)] = entries
        self.n_touched[0] += len(entries)
        self.is_touched[entries] = True

    def results_at(self, min_count: int) -> Bools:
        size = self.sets.size[0]
        return (self.counts[:size] >= min_count) & (self.covers[:size] < min_count)

    def last_report(self) -> Rows:
        rows = self.sets.rows(self.reported)
        return rows.take(rows.counts > 0)

    def report_all(self, min_count: int) -> Bools:
        """Take the results as reported, whatever was reported before. Returns which entries they are."""
        results = self.results_at(min_count)
        self.reported[: len(results)] = self.counts[: len(results)] * results
        self.is_touched[self.touched[: self.n_touched[0]]] = False
        self.n_touched[0] = 0
        return results

    def report(self, min_count: int) -> tuple[Rows, Rows] | None:
        """The itemsets that appeared and that vanished since the last report, or None if there are neither."""
        n_appeared, appeared_cells, n_vanished, vanished_cells = _settle(self, min_count)
        if not n_appeared and not n_vanished:
            return None
        appeared, vanished = _room_for(n_appeared, appeared_cells), _room_for(n_vanished, vanished_cells)
        _hand_over(self, min_count, appeared, vanished)
        return appeared, vanished


def _room_for(n_rows: int, n_cells: int) -> Rows:
    return Rows(np.zeros(n_rows + 1, np.int64), np.empty(n_cells, np.int32), np.empty(n_rows, np.int64))


@inlined
def record(ledger: Ledger, entry: int, count: int, cover: int) -> None:
    ledger.counts[entry], ledger.covers[entry] = count, cover
    if not ledger.is_touched[entry]:
        ledger.is_touched[entry] = True
        ledger.touched[ledger.n_touched[0]] = entry
        ledger.n_touched[0] += 1


@inlined
def _shown_count(ledger: Ledger, entry: int, min_count: int) -> int:
    return ledger.counts[entry] if ledger.covers[entry] < min_count and min_count <= ledger.counts[entry] else 0


@kernel
def _settle(ledger: Ledger, min_count: int) -> tuple[int, int, int, int]:
    """Leave touched only the entries that appeared or vanished, and measure both groups."""
    n_appeared = appeared_cells = n_vanished = vanished_cells = 0
    for position in range(ledger.n_touched[0]):
        entry = ledger.touched[position]
        count = _shown_count(ledger, entry, min_count)
        if (count > 0) == (ledger.reported[entry] > 0):
            ledger.reported[entry], ledger.is_touched[entry] = count, False
            continue
        ledger.touched[n_appeared + n_vanished] = entry
        length = ledger.sets.offsets[entry + 1] - ledger.sets.offsets[entry]
        if count:
            n_appeared, appeared_cells = n_appeared + 1, appeared_cells + length
        else:
            n_vanished, vanished_cells = n_vanished + 1, vanished_cells + length
    ledger.n_touched[0] = n_appeared + n_vanished
    return n_appeared, appeared_cells, n_vanished, vanished_cells


@inlined
def _copy_entry(sets: SetTable, entry: int, count: int, out: Rows, row: int) -> int:
    source, target = at(sets.items, sets.offsets[entry]), at(out.items, out.offsets[row])
    length = sets.offsets[entry + 1] - sets.offsets[entry]
    for position in range(length):
        target[position] = source[position]
    out.offsets[row + 1], out.counts[row] = out.offsets[row] + length, count
    return row + 1


@kernel
def _hand_over(ledger: Ledger, min_count: int, appeared: Rows, vanished: Rows) -> None:
    n_appeared = n_vanished = 0
    for position in range(ledger.n_touched[0]):
        entry = ledger.touched[position]
        count = _shown_count(ledger, entry, min_count)
        if count:
            n_appeared = _copy_entry(ledger.sets, entry, count, appeared, n_appeared)
        else:
            n_vanished = _copy_entry(ledger.sets, entry, ledger.reported[entry], vanished, n_vanished)
        ledger.reported[entry], ledger.is_touched[entry] = count, False
    ledger.n_touched[0] = 0

"""Follows small changes from one mined result, for as long as that is cheaper than mining again."""

from contextlib import suppress

import numpy as np

from basketry.errors import LimitError
from basketry.live import walk
from basketry.live.index import Index
from basketry.live.ledger import Ledger
from basketry.live.mined import Mined, margin_of
from basketry.live.projection import Projection
from basketry.live.selecting import Selected
from basketry.resources import Budget
from basketry.rows import Rows

_KINDS = {"all": walk.ALL, "closed": walk.CLOSED, "maximal": walk.MAXIMAL}
# What mining again costs, in the walk's units of work: to start, for an item of a basket, and for a result.
_MINING_START, _MINING_CELL = 500_000, 20
_MINING_RESULT = {"all": 30, "closed": 100, "maximal": 1000}
# Where changes are asked for, each result that is mined again must also be compared with the last report.
_COMPARING_RESULT = 200
_MOST_WORK_IN_A_CALL = 300_000_000
_FIRST_SPAN, _WIDEST_SPAN = 16, 1024
_FIRST_WIDTH, _WIDEST = 64, 1 << 14
_BYTES_PER_SLOT_WORD = 32


class Tracker:
    """The ledger and the index are built when they are first needed, so a large batch pays only for mining."""

    def __init__(
        self, mined: Mined, selected: Selected, min_count: int, budget: Budget, work_per_change: float | None
    ) -> None:
        self.floor, self.ceiling, self.min_count = mined.floor, mined.ceiling, min_count
        self.n_items = len(mined.baskets.vocabulary)
        self._kind, self._selected, self._budget = mined.kind, selected, budget
        self._mined: Mined | None = mined
        self._ledger: Ledger | None = None
        self._index: Index | None = None
        self._projection: Projection | None = None
        self._stack = walk.Stack.of_width(_FIRST_WIDTH)
        self._take_measure(mined.baskets.rows, mined.itemsets.n_rows)
        self.work_per_change = mined.baskets.rows.n_rows / 4 if work_per_change is None else work_per_change

    @property
    def ledger(self) -> Ledger:
        if self._ledger is None:
            assert self._mined is not None
            self._ledger = Ledger.of(self._mined.itemsets, self._mined.covers, self.n_items, self._budget)
        return self._ledger

    @property
    def n_held(self) -> int:
        """At least the number of results."""
        return int(self.ledger.sets.size[0]) if self._mined is None else self._mined.itemsets.n_rows

    def results(self) -> Rows:
        """A snapshot of the results."""
        if self._mined is not None:
            return self._mined.results_at(self.min_count)
        return self.ledger.sets.rows(self.ledger.counts).take(self.ledger.results_at(self.min_count))

    def cost_of_mining(self, *, and_comparing: bool) -> int:
        return self._mining + and_comparing * self._comparing

    def prepare(self) -> None:
        """Build now what the first small change would have to, if it fits in memory."""
        with suppress(LimitError):
            self._apply(Rows.of([[]], [0]), self._mining)

    def follow(self, changes: Rows, n_items: int, selected: Selected, min_count: int, allowance: int) -> bool:
        """Apply the changes. False means that mining again is better, and leaves only the last report usable."""
        self.n_items, self._selected = n_items, selected
        try:
            if not self._apply(changes, allowance):
                return False
        except LimitError:
            return False
        if min_count != self.min_count:
            self._move_threshold(min_count)
        return True

    def release(self) -> None:
        """Free the memory, which the next result needs."""
        self._mined = self._ledger = self._index = self._projection = None

    def _take_measure(self, baskets: Rows, n_held: int) -> None:
        self._mining = _MINING_START + _MINING_CELL * len(baskets.items) + _MINING_RESULT[self._kind] * n_held
        self._comparing = _COMPARING_RESULT * n_held

    def _apply(self, changes: Rows, allowance: int) -> bool:
        n_changes, done, spent, span = len(changes.counts), 0, 0, _FIRST_SPAN
        if self._index is None or self._projection is None or self.n_items > len(self._index.columns):
            self._reindex(0)
        if self.n_items > len(self.ledger.sets.marks):
            self._ledger = self.ledger.renewed(self.n_items, self._budget, 0)
        self._mined = None
        while done < n_changes:
            assert self._index is not None and self._projection is not None
            bounds = _KINDS[self._kind], self.floor, self.ceiling, min(allowance - spent, _MOST_WORK_IN_A_CALL)
            started = done
            status, done, work = walk.follow(
                self._index,
                self.ledger,
                self._projection,
                self._stack,
                self._selected,
                changes,
                (done, min(done + span, n_changes)),
                bounds,
            )
            if status == walk.DONE or status == walk.TOO_MUCH_WORK:
                spent += work
                # A change that was given up would have cost more than it did.
                n_tried, work = (done - started, work) if status == walk.DONE else (done - started + 1, 3 * work)
                self.work_per_change += (work - n_tried * self.work_per_change) / (n_tried + _FIRST_SPAN)
                if status != walk.DONE or (n_changes - done) * self.work_per_change > allowance:
                    return False
                span = min(2 * span, _WIDEST_SPAN, 1 + int(_MOST_WORK_IN_A_CALL / 8 / (1 + self.work_per_change)))
            elif not self._make_room(status, int(changes.offsets[done + 1] - changes.offsets[done])):
                return False
        return True

    def _make_room(self, status: int, basket_len: int) -> bool:
        if status == walk.INDEX_FULL:
            self._reindex(basket_len)
        elif status == walk.LEDGER_FULL:
            self._ledger = self.ledger.renewed(self.n_items, self._budget, basket_len)
        elif len(self._stack.chosen) < _WIDEST:
            self._stack = walk.Stack.of_width(2 * len(self._stack.chosen))
            self._renew_projection()
        else:
            return False
        return True

    def _reindex(self, basket_len: int) -> None:
        if self._index is not None:
            baskets, self._index = self._index.held(), None
        else:
            assert self._mined is not None
            baskets = self._mined.baskets.rows
        self._take_measure(baskets, self.n_held)
        self._index = Index.of(baskets, self.n_items, basket_len, self._budget)
        self._renew_projection()

    def _renew_projection(self) -> None:
        assert self._index is not None
        width = len(self._stack.chosen)
        self._budget.require(width * len(self._index.present) * _BYTES_PER_SLOT_WORD, "to follow so long a basket")
        self._projection = Projection.for_index(self._index, width)

    def _move_threshold(self, min_count: int) -> None:
        ledger = self.ledger
        ledger.touch(ledger.results_at(self.min_count) != ledger.results_at(min_count))
        self.min_count = min_count
        floor = min_count - max(1, margin_of(min_count))
        if floor > self.floor:
            counts = ledger.counts[: ledger.sets.size[0]]
            np.putmask(counts, counts < floor, 0)
            self.floor = floor

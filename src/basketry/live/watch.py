"""`Watch`: the frequent itemsets of a tree, a window or a store, now and as they change."""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from basketry.baskets import Baskets
from basketry.cats.feed import LiveHolder, Update
from basketry.errors import InputError, TooManyResultsError
from basketry.forks import Locked
from basketry.itemsets import Itemsets
from basketry.live.mined import margin_of, mine_exactly, mine_with_margin
from basketry.live.selecting import Selected, refuse_overlap
from basketry.live.tracker import Tracker
from basketry.options import MAX_COUNT, Kind, Selection, Threshold, whole_number
from basketry.resources import Budget
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary

_NOTHING = Rows.of()
# While batches are mined afresh, the estimate of following them sinks, so that it is put to the test again.
_DOUBT = 0.98


class Changes(NamedTuple):
    """Snapshots. `vanished` has the counts and the `n_baskets` of the previous call. It is true if either has any."""

    appeared: Itemsets
    vanished: Itemsets

    def __bool__(self) -> bool:
        return bool(len(self.appeared) or len(self.vanished))


class _Moment(NamedTuple):
    vocabulary: Vocabulary
    n_baskets: int
    min_count: int


class Watch(Locked):
    """Frequent itemsets that always equal mining afresh. `watch` on a tree, a window or a store makes one.

    Changes are worked in when an answer is asked for. A few cost only a search among the subsets of the changed
    baskets, and many are answered by mining again. Several threads may share a watch.
    """

    LOCK_ORDER = 0

    def __init__(
        self,
        holder: LiveHolder,
        *,
        min_count: int | None = None,
        min_support: float | None = None,
        kind: Kind = "all",
        min_len: int | None = None,
        max_len: int | None = None,
        include: Any = None,
        exclude: Any = None,
        max_results: int | None = None,
        memory_limit: int | str | Budget | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        if (min_count is None) == (min_support is None):
            raise InputError("A watch takes exactly one of min_support and min_count; it cannot follow top_k.")
        self._threshold = Threshold(min_support, min_count)
        self._selection = Selection(kind, 1 if min_len is None else min_len, max_len, include, exclude)
        self.kind, self._holder = kind, holder
        self._selected = Selected.of(self._selection, Vocabulary())
        self._max_results = MAX_COUNT if max_results is None else whole_number(max_results, "max_results")
        self._options: dict[str, Any] = {"max_results": max_results, "threads": threads}
        self._memory_limit = memory_limit
        self._subscription = holder.subscribe()
        self._tracker: Tracker | None = None
        self._now = self._then = _Moment(holder.vocabulary, 0, 1)
        # The results at the last call of `changes`, unless the tracker's ledger has them.
        self._reported: Rows | None = _NOTHING
        self._in_step = False
        self._is_asked_for_changes = False
        self._catch_up().prepare()
        with holder.lock:
            refuse_overlap(self._selection, self._now.vocabulary)

    def __reduce__(self) -> NoReturn:
        raise InputError("A watch cannot be pickled or copied. Pickle its tree, and call watch on that.")

    def __repr__(self) -> str:
        name = "min_count" if self._threshold.min_support is None else "min_support"
        return f"<Watch: kind={self.kind!r}, {name}={getattr(self._threshold, name)}>"

    def itemsets(self) -> Itemsets:
        """A snapshot of the itemsets of the baskets as they are now."""
        with self.lock:
            return Itemsets(self._catch_up().results(), *self._now, self.kind, not self._selection.is_partial)

    def changes(self) -> Changes:
        """What appeared and what vanished since the last call. At the first call, everything has appeared."""
        with self.lock:
            self._is_asked_for_changes = True
            tracker = self._catch_up()
            if self._reported is None:
                appeared, vanished = tracker.ledger.report(tracker.min_count) or (_NOTHING, _NOTHING)
            else:
                appeared, vanished = self._compare(self._reported, tracker)
            then, self._then, self._reported = self._then, self._now, None
            return Changes(
                Itemsets(appeared, *self._now, self.kind, False), Itemsets(vanished, *then, self.kind, False)
            )

    def _catch_up(self) -> Tracker:
        """After an error or Ctrl-C in here, the next call starts afresh."""
        tracker, in_step, self._in_step = self._tracker, self._in_step, False
        update = self._pull(restart=not in_step)
        if tracker is None or update.restart:
            tracker = self._start_afresh(update)
        elif len(update.rows.counts):
            tracker = self._work_in(tracker, update)
        if tracker.n_held > self._max_results and tracker.results().n_rows > self._max_results:
            raise self._too_many()
        self._in_step = True
        return tracker

    def _pull(self, *, restart: bool) -> Update:
        if not (self._selection.include or self._selection.exclude):
            return self._subscription.pull(restart=restart)
        with self._holder.lock:
            update = self._subscription.pull(restart=restart)
            self._selected = Selected.of(self._selection, update.vocabulary)
        return update._replace(rows=self._selected.narrowed(update.rows))

    def _work_in(self, tracker: Tracker, update: Update) -> Tracker:
        min_count, creeping = self._threshold.count_among(update.n_baskets), False
        allowance = tracker.cost_of_mining(and_comparing=self._is_asked_for_changes)
        if len(update.rows.counts) * tracker.work_per_change > allowance:
            tracker.work_per_change *= _DOUBT
        elif not tracker.floor <= min_count <= tracker.ceiling:
            creeping = abs(min_count - tracker.min_count) <= max(1, margin_of(min_count))
        elif tracker.follow(update.rows, len(update.vocabulary), self._selected, min_count, allowance):
            self._now = _Moment(update.vocabulary, update.n_baskets, min_count)
            return tracker
        return self._start_afresh(self._pull(restart=True), creeping)

    def _start_afresh(self, update: Update, creeping: bool = False) -> Tracker:
        baskets, min_count = Baskets(update.rows, update.vocabulary), self._threshold.count_among(update.n_baskets)
        old, mined = self._tracker, None
        if old is not None:
            if self._reported is None:
                self._reported = old.ledger.last_report()
            n_held = old.results().n_rows if creeping else 0
            old.release()
        budget = Budget.of(self._memory_limit)
        options = self._options | self._selected.mining_options(update.vocabulary) | {"memory_limit": budget}
        if old is not None and creeping:
            mined = mine_with_margin(baskets, self.kind, min_count, old.min_count, n_held, options)
        try:
            mined = mined or mine_exactly(baskets, self.kind, min_count, options)
        except TooManyResultsError:
            raise self._too_many() from None
        self._tracker = Tracker(mined, self._selected, min_count, budget, None if old is None else old.work_per_change)
        self._now = _Moment(update.vocabulary, update.n_baskets, min_count)
        return self._tracker

    def _too_many(self) -> TooManyResultsError:
        """The advice for `mine` names options that a watch lacks."""
        limit = "" if self._max_results == MAX_COUNT else f"max_results ({self._max_results:,}) allows, or than "
        return TooManyResultsError(
            f"There are more itemsets than {limit}fit in memory, which memory_limit bounds. "
            "Try a higher threshold, kind 'closed' or 'maximal', or a max_len."
        )

    def _compare(self, reported: Rows, tracker: Tracker) -> tuple[Rows, Rows]:
        """The changes since a report that the ledger knows nothing of. It becomes the ledger's last report."""
        ledger, renumbered = tracker.ledger, reported
        if self._then.vocabulary is not self._now.vocabulary:
            # Another thread may be adding labels, so the vocabulary's own dictionary is left alone.
            ids = Vocabulary(self._now.vocabulary.labels[: tracker.n_items]).ids
            renumbered = reported.recoded(np.array([ids.get(label, -1) for label in self._then.vocabulary], np.int32))
        entries = ledger.sets.entries_of(renumbered, add=False)
        is_new = ledger.report_all(tracker.min_count)
        stayed = (entries >= 0) & (renumbered.lengths == reported.lengths)
        stayed[stayed] = is_new[entries[stayed]]
        is_new[entries[stayed]] = False
        return ledger.sets.rows(ledger.counts).take(is_new), reported.take(~stayed)

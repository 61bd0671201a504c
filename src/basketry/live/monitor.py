"""Feeds a window with baskets as they come, and writes its changes as JSON Lines."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TextIO

import numpy as np

from basketry.cats.timekeeping import now
from basketry.cats.window import Window
from basketry.errors import InputError, TooManyResultsError
from basketry.io.lines import Arrival
from basketry.io.sources import read
from basketry.itemsets import Itemsets
from basketry.live.watch import Watch
from basketry.output.labels import as_json, python_lists
from basketry.output.ordering import in_label_order
from basketry.resources import MIB, Budget
from basketry.vocabulary import GROWTH_BYTES_PER_LABEL, Vocabulary

_FEW_BASKETS = 32
_TICK_SECONDS = 0.2
_BASKETS_BETWEEN_MEMORY_CHECKS = 4096
_BLOCK_BYTES = 24 * MIB


class Monitor:
    """Reports after every `every` baskets from the `warm_up`-th on, and at the end. A weighted line is one basket."""

    def __init__(self, window: Window, watch: Watch, out: TextIO, every: int, warm_up: int, budget: Budget) -> None:
        self._window, self._watch, self._out, self._budget = window, watch, out, budget
        self._every, self._warm_up = every, warm_up
        self._seen = self._checked_at = 0
        self._time: int | None = None
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self._failure: Exception | None = None

    def run(self, arrivals: Iterable[list[Arrival]], *, by_clock: bool) -> None:
        """`by_clock` gives baskets the time of their arrival, and lets them leave while nothing comes."""
        ticker = threading.Thread(target=self._tick, daemon=True)
        if by_clock:
            ticker.start()
        try:
            for block in arrivals:
                with self._lock:
                    self._take(block, now() if by_clock else None)
        except InputError:
            # What came before a bad line is as good as if the stream had ended there.
            with self._lock:
                self._report()
            raise
        finally:
            self._ended.set()
        with self._lock:
            self._report()

    def _tick(self) -> None:
        try:
            while not self._ended.wait(_TICK_SECONDS):
                with self._lock:
                    size, self._time = len(self._window), now()
                    self._window.advance(self._time / 1e6)
                    if len(self._window) < size and self._seen >= self._warm_up and not self._ended.is_set():
                        self._report()
        except Exception as failure:
            self._failure = failure

    def _take(self, block: list[Arrival], arrived: int | None) -> None:
        done = 0
        while done < len(block):
            due = -(-max(self._seen + 1, self._warm_up) // self._every) * self._every
            part = block[done : done + min(due - self._seen, _BASKETS_BETWEEN_MEMORY_CHECKS)]
            if self._seen + len(part) - self._checked_at >= _BASKETS_BETWEEN_MEMORY_CHECKS:
                self._require_room()
            self._add(part, arrived)
            done, self._seen = done + len(part), self._seen + len(part)
            if self._seen == due:
                self._report()

    def _require_room(self) -> None:
        """The tree and the labels grow in steps, and the next step must fit too."""
        step = self._window.nbytes + GROWTH_BYTES_PER_LABEL * len(self._window.vocabulary)
        self._budget.require(
            step + min(_BLOCK_BYTES, self._budget.limit // 8), "to hold the window", "Make it smaller."
        )
        self._checked_at = self._seen

    def _add(self, arrivals: Sequence[Arrival], arrived: int | None) -> None:
        times = None
        if self._window.duration is not None:
            stamps = [arrived if arrival.time is None else arrival.time for arrival in arrivals]
            if None in stamps:
                raise InputError("A window by time needs the time of each basket in a file. Name its column: --time.")
            times = np.array(stamps, np.int64)
            self._time = int(times.max() if self._time is None else times.max(initial=self._time))
        if len(arrivals) <= _FEW_BASKETS and all(arrival.copies == 1 for arrival in arrivals):
            for position, arrival in enumerate(arrivals):
                self._window.add(arrival.labels, None if times is None else times[position] / 1e6)
            return
        baskets = read([arrival.labels for arrival in arrivals], weight=[arrival.copies for arrival in arrivals])
        self._window.add_many(replace(baskets, times=times))

    def _report(self) -> None:
        if self._failure is not None:
            raise self._failure
        try:
            changes = self._watch.changes()
        except TooManyResultsError as error:
            advice = "If the window is still filling, a support is a very low count: --warm-up N waits for N baskets."
            raise TooManyResultsError(f"At basket {self._seen:,}: {error} {advice}") from None
        if not changes:
            return
        place = f'"seen": {self._seen}'
        if self._time is not None:
            place += f', "time": "{np.datetime64(self._time, "us")}Z"'
        self._write("vanished", changes.vanished, place)
        self._write("appeared", changes.appeared, place)
        self._out.flush()

    def _write(self, change: str, itemsets: Itemsets, place: str) -> None:
        """The highest counts come first, and then the order of the labels, so that a stream always reads the same."""
        if not len(itemsets):
            return
        # A vocabulary of these items alone keeps the cost that of the report, however many labels the window has.
        used, items = np.unique(itemsets.rows.items, return_inverse=True)
        vocabulary = Vocabulary(map(itemsets.vocabulary.labels.__getitem__, used.tolist()))
        columns, labels = in_label_order({"items": itemsets.rows._replace(items=items.astype(np.int32))}, vocabulary)
        words, n_baskets = list(map(as_json, labels)), itemsets.n_baskets
        found = zip(itemsets.rows.counts.tolist(), python_lists(columns["items"], range(len(words))), strict=True)
        for count, places in sorted(found, key=lambda one: (-one[0], one[1])):
            spelled = ", ".join(map(words.__getitem__, places))
            numbers = f'"count": {count}, "support": {count / n_baskets}, "n_baskets": {n_baskets}'
            self._out.write(f'{{"change": "{change}", "items": [{spelled}], {numbers}, {place}}}\n')

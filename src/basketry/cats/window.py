"""`Window`: the latest baskets of a stream, by their number or by their time."""

from array import array
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import chain, islice, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from basketry.baskets import Baskets
from basketry.cats.holder import TreeHolder
from basketry.cats.timekeeping import DEFAULT_MAX_AHEAD, Zones, refuse_ahead, span_of, stamp_of
from basketry.errors import InputError
from basketry.io.sources import read, scan
from basketry.io.times import MICROSECOND
from basketry.options import whole_number
from basketry.progress import Progress
from basketry.rows import Int32s, Rows, concatenate, offsets_of

Entry = tuple[int, bytes, int]
"""A basket's stamp, its item ids and its copies. The stamp is its time, or else the serial number of its last copy."""

_STAMP = itemgetter(0)
_BASKETS_PER_READ = 1 << 15
_FEW = 4
_SIGNS_OF_A_READER = ("read", "__arrow_c_stream__")  # An iterator that has one of these yields no baskets.


class Window(TreeHolder):
    """A tree that holds the last `size` baskets, or those later than `duration` before the latest time seen.

    By size, baskets leave in the order in which they came, and times are ignored. By duration, a late basket takes
    its place by its own time, and one that is already too old is left out and counted in `n_dropped`. A time that
    is more than `max_ahead` past the clock is refused.
    """

    def __init__(
        self,
        size: int | None = None,
        duration: timedelta | float | None = None,
        *,
        max_ahead: timedelta | float = DEFAULT_MAX_AHEAD,
    ) -> None:
        super().__init__()
        self._max_ahead, self._zones = span_of(max_ahead, "max_ahead"), Zones()
        if (size is None) == (duration is None):
            raise InputError("Give a window exactly one of size (a number of baskets) and duration (a span of time).")
        self._is_timed = size is None
        self._span = span_of(duration, "duration") if size is None else whole_number(size, "size")
        # The entries from `_head` on are held, in order of stamp. By size, the first may have lost some copies.
        self._entries: list[Entry] = []
        self._head = 0
        self._latest: int | None = None
        self.n_dropped = 0

    @property
    def size(self) -> int | None:
        """The limit in baskets. Lowering it removes the oldest at once; raising it brings none back."""
        return None if self._is_timed else self._span

    @size.setter
    def size(self, size: int) -> None:
        self._set_limit(whole_number(size, "size"), is_timed=False)

    @property
    def duration(self) -> timedelta | None:
        """The limit in time. It can be set, like `size`."""
        return self._span * MICROSECOND if self._is_timed else None

    @duration.setter
    def duration(self, duration: timedelta | float) -> None:
        self._set_limit(span_of(duration, "duration"), is_timed=True)

    def add(self, basket: Any, time: Any = None) -> None:
        """Add a basket and remove those it pushes out. `time` is a datetime or seconds since 1970, by default now."""
        with self.lock:
            stamp, zones = (self._latest or 0) + 1, self._zones
            if self._is_timed:
                stamp, is_zoned = stamp_of(time)
                zones = self._admit(stamp, is_zoned, self._max_ahead)
            if (items := self._ids_to_add(basket)) is not None:
                latest = stamp if self._latest is None else max(stamp, self._latest)
                if stamp > latest - self._span:
                    self._slide([(stamp, items.tobytes(), 1)], latest, self._span)
                else:
                    self.n_dropped += 1
                self._zones = zones

    def add_many(self, source: Any, **options: Any) -> None:
        """Add the baskets of a source in their order, as one change. By duration, they need times: see `time=`."""
        with self.lock:
            options = {"like": self.vocabulary if self.size_now() else None, **options}
        if self._is_timed:
            self._add_timed(read(source, **options))
            return
        parts, size = deque[Baskets](), 0
        for part in _parts_of(source, options):
            parts.append(part)
            size += part.n_baskets
            size = _keep_last(parts, size, self._span)
        with self.lock:
            self._tidy(shrink=True)
            _keep_last(parts, size, self._span)  # The limit may have been lowered meanwhile.
            rows = concatenate([self._rows_of(part) for part in parts])
            first = self._latest or 0
            stamps = [first + serial for serial in np.cumsum(rows.counts).tolist()]
            if stamps:
                self._slide(_entries_of(stamps, rows), stamps[-1], self._span)

    def advance(self, time: Any = None) -> None:
        """Let time pass without a basket, up to `time` or to now. Only for a window by duration."""
        self._require_kind(is_timed=True)
        stamp, is_zoned = stamp_of(time)
        with self.lock:
            # To skip a whole window ahead is a way to empty it on purpose.
            zones = self._admit(stamp, is_zoned, self._max_ahead + self._span)
            self._slide([], stamp if self._latest is None else max(stamp, self._latest), self._span)
            self._zones = zones

    def _admit(self, stamp: int, is_zoned: bool, max_ahead: int) -> Zones:
        refuse_ahead(stamp, max_ahead)
        return self._zones.after(stamp, is_zoned, self._span)

    def _require_kind(self, *, is_timed: bool) -> None:
        if is_timed != self._is_timed:
            has, lacks = ("duration", "size") if self._is_timed else ("size", "duration")
            raise InputError(f"This window is limited by {has}. Make a new one to limit it by {lacks}.")

    def _set_limit(self, span: int, *, is_timed: bool) -> None:
        self._require_kind(is_timed=is_timed)
        with self.lock:
            if self._latest is None:
                self._span = span
            else:
                self._slide([], self._latest, span)

    def _add_timed(self, baskets: Baskets) -> None:
        if not baskets.rows.n_rows:
            return
        if (times := baskets.times) is None:
            raise InputError("A window by duration needs each basket's time. Name its column with time=.")
        with self.lock:
            zones = self._admit(int(times.max()), baskets.zoned, self._max_ahead)
            self._tidy(shrink=True)
            seen = np.maximum.accumulate(times)
            seen = seen if self._latest is None else np.maximum(seen, self._latest)
            latest = int(seen[-1])
            dropped = int(baskets.rows.counts[seen - times >= self._span].sum())
            kept = np.flatnonzero(times > latest - self._span)
            kept = kept[np.argsort(times[kept], kind="stable")]
            rows = self._rows_of(Baskets(baskets.rows.take(kept), baskets.vocabulary))
            self._slide(_entries_of(times[kept].tolist(), rows), latest, self._span)
            self.n_dropped, self._zones = self.n_dropped + dropped, zones

    def _leaving(self, cutoff: int) -> tuple[list[Entry], int]:
        """The copies that a new cutoff pushes out, and the new head."""
        entries, head = self._entries, self._head
        stop = bisect_right(entries, cutoff, head, key=_STAMP)
        if self._is_timed or head == len(entries):
            return entries[head:stop], stop
        gone = entries[-1][0] - self.size_now()
        leaving = []
        for stamp, items, _ in entries[head : stop + 1]:
            if (copies := min(stamp, cutoff) - gone) > 0:
                leaving.append((stamp, items, copies))
            gone = stamp
        return leaving, stop

    def _slide(self, arriving: list[Entry], latest: int, span: int) -> None:
        """Take in entries, which are sorted and within the new limit, and drop those that fall outside it."""
        if self._head > len(self._entries) // 8 + 64:
            self._entries[: self._head], self._head = [], 0
        entries = self._entries
        leaving, head = self._leaving(latest - span)
        start = stop = n_entries = len(entries)
        if arriving and entries and arriving[0][0] < entries[-1][0]:
            start, stop = (bisect_right(entries, arriving[end][0], head, key=_STAMP) for end in (0, -1))
        between, before = entries[start:stop], (self._head, self._latest, self._span)
        version = self._structure.rows_applied[0]
        try:
            entries[start:stop] = sorted(between + arriving, key=_STAMP) if between else arriving
            self._head, self._latest, self._span = head, latest, span
            if len(leaving) + len(arriving) > _FEW:
                self._commit(_rows_of_entries(leaving, -1), _rows_of_entries(arriving, 1))
            elif leaving or arriving:
                few = [(array("i", items), -copies) for _, items, copies in leaving]
                self._commit_few(few + [(array("i", items), copies) for _, items, copies in arriving])
        except BaseException:
            if self._structure.rows_applied[0] == version:
                entries[start : stop + len(entries) - n_entries] = between
                self._head, self._latest, self._span = before
            raise

    def _renumbered(self, new_ids: Int32s) -> dict[str, Any]:
        held = self._entries[self._head :]
        rows = _rows_of_entries(held, 1).recoded(new_ids)
        return {"_entries": _entries_of(list(map(_STAMP, held)), rows), "_head": 0}

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            limits = {
                name: getattr(self, name) for name in ("_is_timed", "_span", "_latest", "_max_ahead", "n_dropped")
            }
            return super().__getstate__() | limits | {"_zones": tuple(self._zones)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 has neither.
        state.setdefault("_max_ahead", DEFAULT_MAX_AHEAD // MICROSECOND)
        super().__setstate__(state | {"_zones": Zones(*state.get("_zones", ()))})


def _parts_of(source: Any, options: dict[str, Any]) -> Iterator[Baskets]:
    """A source in parts. Those of an iterator have vocabularies of their own, so that old labels are let go."""
    if (
        isinstance(source, Iterator)
        and options.keys() == {"like"}
        and not any(map(partial(hasattr, source), _SIGNS_OF_A_READER))
    ):
        for first in source:
            yield read(chain([first], islice(source, _BASKETS_PER_READ)), **options)
    else:
        with Progress(options.pop("progress", False)) as bar:
            batches = scan(source, progress=bar, **options)
            yield from (Baskets(rows, batches.vocabulary) for rows in batches.batches)


def _keep_last(parts: deque[Baskets], size: int, limit: int) -> int:
    """Drop baskets from the front of parts that hold `size` of them. Returns how many are left."""
    while size > limit:
        first = parts.popleft()
        counts = np.minimum(first.rows.counts, np.cumsum(first.rows.counts) - (size - limit))
        if (counts > 0).any():
            parts.appendleft(Baskets(first.rows._replace(counts=counts).take(counts > 0), first.vocabulary))
        size = max(limit, size - first.n_baskets)
    return size


def _entries_of(stamps: list[int], rows: Rows) -> list[Entry]:
    items = rows.items.tobytes()
    baskets = [items[start:stop] for start, stop in pairwise((rows.offsets * rows.items.itemsize).tolist())]
    return list(zip(stamps, baskets, rows.counts.tolist(), strict=True))


def _rows_of_entries(entries: list[Entry], sign: int) -> Rows:
    baskets = list(map(itemgetter(1), entries))
    items = np.frombuffer(bytearray().join(baskets), np.int32)
    lengths = np.fromiter(map(len, baskets), np.int64, len(baskets)) // items.itemsize
    return Rows(offsets_of(lengths), items, sign * np.fromiter(map(itemgetter(2), entries), np.int64, len(entries)))

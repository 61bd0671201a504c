"""How a watch learns what changed in a tree, a window or a store.

Changes queue up as they are committed, and the subscriber pulls them when it wants an answer. So no foreign code runs
inside a change, and a watch that nobody reads costs only a bounded queue.
"""

import weakref
from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from basketry.baskets import BasketHolder, Baskets
from basketry.forks import Locked
from basketry.options import Kind, options_for
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary

if TYPE_CHECKING:
    from basketry.live.watch import Watch

# A queue may always hold this many rows and items. Past it, it may grow to the size of the holder.
_SMALL_QUEUE = 1 << 16


class Update(NamedTuple):
    """What a subscriber has missed. `n_baskets` is the holder's size after it.

    Without `restart`, `rows` are whole committed changes in their order: copies added (a positive count) or removed
    (a negative one), and `vocabulary` is the same object as last time, perhaps grown.
    With `restart`, `rows` are all that the holder has, and `vocabulary` may be a new object that numbers the labels
    differently. That is the only way in which an id is recycled: the old vocabulary keeps its meaning for good.
    """

    rows: Rows
    vocabulary: Vocabulary
    n_baskets: int
    restart: bool


class _Queue:
    """Rows in arrays that grow without a NumPy call."""

    __slots__ = ("counts", "items", "offsets")

    def __init__(self) -> None:
        self.offsets, self.items, self.counts = array("q", [0]), array("i"), array("q")

    def size(self) -> int:
        return len(self.items) + len(self.counts)

    def append(self, items: Sequence[int], copies: int) -> None:
        self.items.extend(items)
        self.offsets.append(len(self.items))
        self.counts.append(copies)

    def extend(self, rows: Rows) -> None:
        self.offsets.frombytes((rows.offsets[1:] + len(self.items)).tobytes())
        self.items.frombytes(rows.items.tobytes())
        self.counts.frombytes(rows.counts.tobytes())

    def rows(self) -> Rows:
        view = np.frombuffer
        return Rows(view(self.offsets, np.int64), view(self.items, np.int32), view(self.counts, np.int64))


class Subscription:
    """One subscriber's place in the feed. The holder forgets it when nothing else refers to it."""

    def __init__(self, holder: "LiveHolder") -> None:
        self._holder = holder
        self._queue: _Queue | None = None

    def pull(self, *, restart: bool = False) -> Update:
        """What happened since the last pull. A subscriber that was interrupted while using that asks for a `restart`.

        A restart also comes first, after ids were recycled, and when the changes outweigh the holder.
        """
        holder = self._holder
        with holder.lock:
            holder.refresh()
            queue, self._queue = self._queue, None
            if queue is None or restart:
                held = holder.held_now()
                update = Update(held.rows, held.vocabulary, held.n_baskets, True)
            else:
                update = Update(queue.rows(), holder.vocabulary, holder.size_now(), False)
            self._queue = _Queue()
            return update


class Feed:
    """The holder's side. It is used under the holder's lock."""

    def __init__(self) -> None:
        self.subscribers: list[weakref.ref[Subscription]] = []

    def _queues_with_room(self, needed: int, holder_size: int) -> list[_Queue]:
        queues, everyone_is_there = [], True
        for reference in self.subscribers:
            if (subscription := reference()) is None:
                everyone_is_there = False
            elif (queue := subscription._queue) is not None:
                if queue.size() + needed > max(_SMALL_QUEUE, holder_size):
                    subscription._queue = None
                else:
                    queues.append(queue)
        if not everyone_is_there:
            self.subscribers = [reference for reference in self.subscribers if reference() is not None]
        return queues

    def publish_one(self, items: Sequence[int], copies: int, holder_size: int) -> None:
        """`holder_size` is about the number of rows and items that a restart would hand over."""
        for queue in self._queues_with_room(len(items) + 1, holder_size):
            queue.append(items, copies)

    def publish(self, rows: Rows, holder_size: int) -> None:
        for queue in self._queues_with_room(len(rows.items) + rows.n_rows, holder_size):
            queue.extend(rows)

    def restart(self) -> None:
        """Make each subscriber's next pull a restart."""
        for reference in self.subscribers:
            if (subscription := reference()) is not None:
                subscription._queue = None


class LiveHolder(BasketHolder, Locked):
    """Baskets that change and can be watched. Nothing changes while `lock` is held by another thread."""

    vocabulary: Vocabulary

    def __init__(self) -> None:
        super().__init__()
        self._feed = Feed()

    def refresh(self) -> None:
        """Take in the changes that other writers have committed. Only a store has any."""

    def held_now(self) -> Baskets:
        """`to_baskets` without a refresh, for callers that hold the lock."""
        raise NotImplementedError

    def size_now(self) -> int:
        """The number of baskets without a refresh, for callers that hold the lock."""
        raise NotImplementedError

    def to_baskets(self) -> Baskets:
        with self.lock:
            self.refresh()
            return self.held_now()

    def subscribe(self) -> Subscription:
        subscription = Subscription(self)
        with self.lock:
            self._feed.subscribers.append(weakref.ref(subscription))
        return subscription

    def watch(
        self, *, min_count: int | None = None, min_support: float | None = None, kind: Kind = "all", **options: Any
    ) -> "Watch":
        """Frequent itemsets that follow every change to these baskets. The other options are those of `Watch`."""
        from basketry.live.watch import Watch

        return Watch(
            self,
            min_count=min_count,
            min_support=min_support,
            kind=kind,
            **options_for(Watch.__init__, options, "a watch"),
        )

"""Baskets in memory, and the two shapes in which every source reaches the rest of the program."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from basketry.errors import InputError
from basketry.options import label_list
from basketry.rows import Int64s, Rows
from basketry.vocabulary import Label, Vocabulary


@dataclass
class Scan:
    """One pass over a source, a bounded batch at a time, for work that need not hold it all.

    `vocabulary` grows as the batches are read, and always covers those that were handed out. The rows of a batch are
    never changed afterwards, by the reader or by its caller.
    """

    vocabulary: Vocabulary
    batches: Iterator[Rows]


class BasketHolder(ABC):
    """A source that keeps its own baskets: a tree, a window or a store."""

    @abstractmethod
    def to_baskets(self) -> Baskets:
        """What it holds at this moment. Later changes do not show in the result."""


@dataclass(frozen=True, eq=False, repr=False)
class Baskets:
    """Baskets that were read once and can be mined many times. `basketry.read` makes them.

    `keys` has each row's order id, where the source had one. `times` has each row's time, in microseconds since 1970.
    Unless they are `zoned`, some times named no zone and were taken as UTC.
    """

    rows: Rows
    vocabulary: Vocabulary
    keys: Sequence[Any] | None = None
    times: Int64s | None = None
    zoned: bool = True

    @property
    def n_baskets(self) -> int:
        """The number of baskets, each as often as its weight says."""
        return int(self.rows.counts.sum())

    @property
    def n_items(self) -> int:
        return int(np.count_nonzero(self.rows.item_counts(len(self.vocabulary))))

    def __len__(self) -> int:
        return self.n_baskets

    def __iter__(self) -> Iterator[frozenset[Label]]:
        for basket, copies in labelled(self.rows, self.vocabulary):
            yield from repeat(basket, copies)

    def __contains__(self, basket: object) -> bool:
        """Whether a basket has exactly these items."""
        if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
            raise InputError(f"A basket is a list or set of items, not {basket!r:.60}. Put it in a list.")
        items = self.vocabulary.find_all(label_list(basket, "A basket"))
        return items is not None and bool(self.rows.counts[self.rows.equal_to(items)].any())

    def __repr__(self) -> str:
        return f"<Baskets: {self.n_baskets:,} baskets of {self.n_items:,} items>"

    def containing(self, items: Iterable[Label]) -> list[Any]:
        """The keys of the baskets that hold all these items, or their positions if the source had no keys."""
        wanted = self.vocabulary.require(label_list(items, "items"), "containing")
        positions = np.flatnonzero(self.rows.holding(wanted) & (self.rows.counts > 0)).tolist()
        return positions if self.keys is None else [self.keys[position] for position in positions]


def labelled(rows: Rows, vocabulary: Vocabulary) -> Iterator[tuple[frozenset[Label], int]]:
    """Each row as a set of labels, with its count."""
    label_of = vocabulary.labels.__getitem__
    for piece in rows.pieces(1 << 16):
        labels = list(map(label_of, piece.items.tolist()))
        sets = (frozenset(labels[start:stop]) for start, stop in pairwise(piece.offsets.tolist()))
        yield from zip(sets, piece.counts.tolist(), strict=True)

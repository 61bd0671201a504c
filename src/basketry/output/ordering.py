"""Items leave in the order of their labels, so that an itemset reads the same wherever it appears."""

import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from basketry.jit import kernel
from basketry.jit.machine import at, lowest_bit
from basketry.resources import Budget
from basketry.rows import Int32s, Int64s, Rows, sort_run
from basketry.vocabulary import Label, Vocabulary

_WORD = 64
_FEW_LABELS, _BYTES_PER_LABEL = 1024, 170


class LabelOrder:
    """Places, in order of label, for the items met so far. Most of a large vocabulary is never met."""

    def __init__(self, vocabulary: Vocabulary, budget: Budget | None = None) -> None:
        """`budget` must also have room for the labels to be spelled."""
        self.vocabulary, self._budget = vocabulary, budget
        self.items: list[int] = []
        self.places: Int32s = np.full(len(vocabulary), -1, np.int32)

    def meet(self, *columns: Rows) -> bool:
        """Give places to the items of these rows, and say whether any was new. Earlier arrays stay as they were."""
        if len(self.places) < len(self.vocabulary):
            self.places = np.pad(self.places, (0, len(self.vocabulary) - len(self.places)), constant_values=-1)
        # Each row counts once here, since a sum of real counts could overflow to zero.
        once_each = (rows._replace(counts=np.ones(rows.n_rows, np.int64)) for rows in columns)
        held = np.logical_or.reduce([rows.item_counts(len(self.places)) > 0 for rows in once_each])
        if not (new := np.flatnonzero(held & (self.places < 0)).tolist()):
            return False
        labels: list[Any] = self.vocabulary.labels
        items = self.items + new
        if self._budget is not None and len(items) > _FEW_LABELS:
            sizes = list(map(sys.getsizeof, map(labels.__getitem__, items)))
            # All are joined into one text again, and the new ones are spelled and kept as well.
            size = sum(sizes) + _BYTES_PER_LABEL * len(items) + 2 * sum(sizes[-len(new) :])
            self._budget.require(size, f"to write {len(items):,} different items")
        comparable = set(map(type, map(labels.__getitem__, items))) in ({str}, {int})
        self.items = sorted(items, key=labels.__getitem__ if comparable else lambda item: _across_types(labels[item]))
        self.places = self.places.copy()
        self.places[self.items] = np.arange(len(items))
        return True

    @property
    def labels(self) -> list[Label]:
        """The label at each place."""
        return list(map(self.vocabulary.labels.__getitem__, self.items))


def _across_types(label: Any) -> tuple[str, Any]:
    if isinstance(label, Real):
        return "number", label
    return ("text", label) if isinstance(label, str) else (f"{type(label)}", repr(label))


def placed(rows: Rows, places: Int32s, n_places: int) -> Rows:
    """With each item replaced by its place, and each row in ascending order."""
    out = rows._replace(items=np.empty_like(rows.items))
    _place(rows, places, np.zeros(-(-n_places // _WORD), np.int64), out.items)
    return out


def in_label_order(
    columns: Mapping[str, Rows], vocabulary: Vocabulary, budget: Budget | None = None
) -> tuple[dict[str, Rows], list[Label]]:
    """The columns as ascending places, and the label at each place."""
    order = LabelOrder(vocabulary, budget)
    order.meet(*columns.values())
    return {name: placed(rows, order.places, len(order.items)) for name, rows in columns.items()}, order.labels


@kernel
def _place(rows: Rows, places: Int32s, bits: Int64s, ordered: Int32s) -> None:
    """A row is sorted by setting a bit for each place and reading the bits back. `bits` is zero between rows."""
    items, place_of, words, out = at(rows.items, 0), at(places, 0), at(bits, 0), at(ordered, 0)
    for row in range(len(rows.counts)):
        start, stop = rows.offsets[row], rows.offsets[row + 1]
        if len(bits) > _WORD:
            for cell in range(start, stop):
                out[cell] = place_of[items[cell]]
            sort_run(out, start, stop)
            continue
        used_words = 0
        for cell in range(start, stop):
            place = place_of[items[cell]]
            words[place >> 6] |= 1 << (place & 63)
            used_words |= 1 << (place >> 6)
        # One loop with no inner one, since each loop's end is a branch that the processor cannot foresee.
        for cell in range(start, stop):
            index = lowest_bit(used_words)
            word = words[index]
            out[cell] = index * _WORD + lowest_bit(word)
            words[index] = word = word & (word - 1)
            used_words &= used_words - (word == 0)

"""Baskets that are Python lists, sets or other iterables."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from basketry.io.labels import PLAIN_CONTAINERS, basket_items, clean_label, not_a_label
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets
from basketry.rows import offsets_of
from basketry.vocabulary import Label

_CELLS_PER_BATCH = 1 << 19


class LabelIds(dict[Any, int]):
    """The id of each value seen so far, or -1 where it is no item. Only a new value runs any Python code."""

    def __init__(self, add: Callable[[Label], int]) -> None:
        self._add = add

    def __missing__(self, value: Any) -> int:
        label = clean_label(value)
        item = -1 if label is None else self._add(label)
        # Each NaN is a key of its own, so remembering them would fill the table.
        if item >= 0 or not isinstance(value, float):
            self[value] = item
        return item


def read_iterable(baskets: Iterable[Any], reading: Reading, ids: LabelIds | None = None) -> Iterator[Batch]:
    ids = LabelIds(reading.vocabulary.add) if ids is None else ids
    for cells, lengths, nulls in _flattened(baskets):
        try:
            items = np.fromiter(map(ids.__getitem__, cells), np.int32, len(cells))
        except TypeError as error:
            raise not_a_label(error) from None
        rows = as_sets(offsets_of(np.array(lengths, np.int64)), items, len(reading.vocabulary))
        rows.counts[nulls] = 0
        reading.progress.update("Reading")
        yield Batch(rows)


def _flattened(baskets: Iterable[Any]) -> Iterator[tuple[list[Any], list[int], list[int]]]:
    """Runs of baskets, as their items, their lengths and the positions of the null ones.

    Items are copied out at once, because a generator may hand over the same list again with other contents.
    """
    cells: list[Any] = []
    lengths: list[int] = []
    nulls: list[int] = []
    room = _CELLS_PER_BATCH
    for basket in baskets:
        if type(basket) not in PLAIN_CONTAINERS and (basket := basket_items(basket)) is None:
            nulls.append(len(lengths))
            basket = ()
        cells += basket
        lengths.append(length := len(basket))
        room -= length + 1
        if room <= 0:
            yield cells, lengths, nulls
            cells, lengths, nulls, room = [], [], [], _CELLS_PER_BATCH
    yield cells, lengths, nulls

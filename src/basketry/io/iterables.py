"""Baskets that are Python lists, sets or other iterables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from basketry.io.labels import PLAIN_CONTAINERS, basket_items, not_a_label
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets
from basketry.rows import Int32s, offsets_of

_CELLS_PER_BATCH = 1 << 19


class Codes(dict[Any, int]):
    """A number for each value seen so far, from `assign`. Only a new value runs any Python code."""

    def __init__(self, assign: Callable[[Any], int]) -> None:
        self._assign = assign

    def __missing__(self, value: Any) -> int:
        code = self._assign(value)
        # Each NaN is a key of its own, so remembering them would fill the table.
        if code >= 0 or not isinstance(value, float):
            self[value] = code
        return code

    def of(self, values: Sequence[Any]) -> Int32s:
        try:
            return np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        except TypeError as error:
            raise not_a_label(error) from None


def read_iterable(baskets: Iterable[Any], reading: Reading) -> Iterator[Batch]:
    ids = Codes(reading.id_of)
    for cells, lengths, nulls in flattened(baskets):
        items = ids.of(cells)
        rows = as_sets(offsets_of(np.array(lengths, np.int64)), items, len(reading.vocabulary))
        rows.counts[nulls] = 0
        reading.progress.update("Reading")
        yield Batch(rows)


def flattened(baskets: Iterable[Any], size: int = _CELLS_PER_BATCH) -> Iterator[tuple[list[Any], list[int], list[int]]]:
    """Runs of baskets, as their items, their lengths and the positions of the null ones.

    Items are copied out at once, because a generator may hand over the same list again with other contents.
    """
    cells: list[Any] = []
    lengths: list[int] = []
    nulls: list[int] = []
    room = size
    for basket in baskets:
        if type(basket) not in PLAIN_CONTAINERS and (basket := basket_items(basket)) is None:
            nulls.append(len(lengths))
            basket = ()
        cells += basket
        lengths.append(length := len(basket))
        room -= length + 1
        if room <= 0:
            yield cells, lengths, nulls
            cells, lengths, nulls, room = [], [], [], size
    yield cells, lengths, nulls

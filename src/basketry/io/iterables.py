"""Baskets that are Python lists, sets or other iterables."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from basketry.io.integers import IntegerIds, Packed
from basketry.io.labels import PLAIN_CONTAINERS, basket_items, not_a_label
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets
from basketry.rows import Int32s, Int64s, offsets_of

_CELLS_PER_BATCH = 1 << 17
_BASKETS_PER_STEP = 1 << 13
_MANY_VALUES = 1 << 12


class Codes(dict[Any, int]):
    """A number for each value seen so far, from `assign`. Only a new value runs any Python code."""

    def __init__(self, assign: Callable[[Any], int]) -> None:
        self._assign, self._integer_codes = assign, np.empty(0, np.int32)

    def __missing__(self, value: Any) -> int:
        code = self._assign(value)
        # Each NaN is a key of its own, so remembering them would fill the table.
        if code >= 0 or not isinstance(value, float):
            self[value] = code
        return code

    def of(self, values: Sequence[Any]) -> Int32s:
        if len(values) >= _MANY_VALUES and type(values[0]) is int:
            with suppress(struct.error, TypeError):
                return self._of_integers(values, np.frombuffer(struct.pack(f"{len(values)}q", *values), np.int64))
        try:
            codes = itemgetter(*values)(self) if len(values) > 1 else [self[value] for value in values]
        except TypeError as error:
            raise not_a_label(error) from None
        return np.frombuffer(bytearray(struct.pack(f"{len(codes)}i", *codes)), np.int32)

    def _of_integers(self, values: Sequence[Any], integers: Int64s) -> Int32s:
        """A compiled table is several times faster than a dict."""
        ids, n_known = self._integers.replace(Packed.of(integers)), len(self._integer_codes)
        if len(self._integers.values) > n_known:
            fresh = np.flatnonzero(ids >= n_known)
            firsts = fresh[np.diff(np.maximum.accumulate(ids[fresh]), prepend=-1) > 0]
            codes = np.fromiter((self[values[cell]] for cell in firsts.tolist()), np.int32)
            self._integer_codes = np.concatenate((self._integer_codes, codes))
        return self._integer_codes.take(ids)

    @cached_property
    def _integers(self) -> IntegerIds:
        return IntegerIds()


def read_iterable(baskets: Iterable[Any], reading: Reading) -> Iterator[Batch]:
    ids = Codes(reading.id_of)
    for cells, lengths, nulls in _flattened_list(baskets) if isinstance(baskets, list | tuple) else flattened(baskets):
        items = ids.of(cells)
        rows = as_sets(offsets_of(np.fromiter(lengths, np.int64)), items, len(reading.vocabulary))
        rows.counts[nulls] = 0
        reading.progress.update("Reading")
        yield Batch(rows)


def _flattened_list(baskets: Sequence[Any]) -> Iterator[tuple[list[Any], list[int], list[int]]]:
    """Like `flattened`, with no Python code for each basket where they are all plain."""
    for start in range(0, len(baskets), _BASKETS_PER_STEP):
        some = baskets[start : start + _BASKETS_PER_STEP]
        lengths = list(map(len, some)) if PLAIN_CONTAINERS.issuperset(map(type, some)) else None
        if lengths is None or sum(lengths) > 4 * _CELLS_PER_BATCH:
            yield from flattened(some)
        else:
            yield reduce(iadd, some, []), lengths, []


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

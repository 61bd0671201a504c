"""Weights: whole numbers of copies of a basket."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from basketry.errors import InputError, LimitError
from basketry.io.reading import Batch
from basketry.options import MAX_COUNT
from basketry.rows import Int64s

# Not `1.000`, which is a thousand in much of the world.
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,30})([.,](0{1,2}|0{4,}))?", re.ASCII)


def bad_weight(value: Any) -> InputError:
    shown = "an empty cell" if value is None else f"{value!r:.60}"
    return InputError(f"A weight is a whole number of copies of a basket, from 0, not {shown}.")


def cell_weight(value: Any) -> int:
    digits = _WHOLE_NUMBER.fullmatch(value) if isinstance(value, str) else None
    return _whole(int(digits[1]) if digits else value)


def too_heavy() -> LimitError:
    return LimitError(f"The weights add up to more than {MAX_COUNT:,}, the largest count. Scale them down.")


def listed_weights(weights: Iterable[Any]) -> Int64s:
    if isinstance(weights, Mapping | Set):
        raise InputError(f"weight is a column or a list with a number for each basket, not a {type(weights).__name__}.")
    values = weights if hasattr(weights, "__array__") else list(weights)
    with suppress(ValueError):
        array = np.asarray(values)
        if array.ndim == 1 and array.dtype.kind in "bi" and array.min(initial=0) >= 0:
            return array.astype(np.int64)
    # One by one, because NumPy would round large integers that stand among floats.
    return np.fromiter(map(_whole, values), np.int64)


def _whole(weight: Any) -> int:
    weight = weight.item() if isinstance(weight, np.generic) else weight
    number: Any = weight if isinstance(weight, Number) else -1
    if not (number >= 0 and number % 1 == 0):
        raise bad_weight(weight)
    if number > MAX_COUNT:
        raise too_heavy()
    return int(number)


def total_of(counts: Int64s) -> int:
    """The exact sum, which may not fit 64 bits."""
    if int(counts.max(initial=0)) * len(counts) <= MAX_COUNT:
        return int(counts.sum())
    return (int((counts >> 32).sum()) << 32) + int((counts & 0xFFFFFFFF).sum())


def wrong_number_of_weights(n_weights: int, n_rows: int | None) -> InputError:
    rows = "more rows" if n_rows is None else f"{n_rows:,} rows"
    return InputError(f"weight has {n_weights:,} values, but the source has {rows}. Give one weight for each row.")


def weighted(batches: Iterable[Batch], weights: Int64s) -> Iterator[Batch]:
    """Each row's count multiplied by the weight at its position."""
    done = 0
    for batch in batches:
        rows = batch.rows
        factors = weights[done : done + rows.n_rows]
        if len(factors) < rows.n_rows:
            raise wrong_number_of_weights(len(weights), None)
        if (factors > MAX_COUNT // np.maximum(rows.counts, 1)).any():
            raise too_heavy()
        done += rows.n_rows
        yield batch._replace(rows=rows._replace(counts=rows.counts * factors))
    if done < len(weights):
        raise wrong_number_of_weights(len(weights), done)

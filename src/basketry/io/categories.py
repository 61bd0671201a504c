"""The table layout: each cell is the item `column=value`, and a numeric column is cut into bins."""

import math
import re
import unicodedata
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from basketry.bins import bin_names, show_amount
from basketry.errors import InputError
from basketry.io.cells import as_number, is_present
from basketry.io.options import Cuts
from basketry.io.reading import Reading
from basketry.io.tables import Chunk, Table, Translation
from basketry.io.texts import NULL
from basketry.rows import Int32s

DEFAULT_BINS = 5
_SAMPLE_SIZE = 1 << 17
_CODE = re.compile(r"0\d+")
_DECORATION = re.compile(r"^[$€£¥₹] ?| ?[$€£¥₹%]$|(?<=\d) (?=\d{3}\b)")
_UNIT = re.compile(r"[$€£¥₹%]")
_LONG_INTEGER = re.compile(r"[-+]?\d{16,}")
_SWAP_MARKS = str.maketrans(",.", ".,")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+")
_GROUPED_DIGITS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_MISSING = frozenset({"?", "-", "na", "n/a", "#n/a", "nan", "null", "none"})


def is_numeric(table: Table, column: int) -> bool:
    """Whether a column holds amounts of one unit, but for a few stray words. Long or zero-led digits are codes."""
    values = [value for value in table.sample(column) if value is not None and str(value).casefold() not in _MISSING]
    if table.kind(column) or any(isinstance(value, bool) or _is_code(value) for value in values):
        return False
    if len(set().union(*map(_units, values))) > 1:
        return False
    decimal_comma = _has_decimal_comma(values)
    return 10 * sum(math.isnan(_amount(decimal_comma, value)) for value in values) <= len(values)


def _units(value: Any) -> list[str]:
    return _UNIT.findall(value) if isinstance(value, str) else []


def _is_code(value: Any) -> bool:
    return bool(_CODE.fullmatch(str(value))) or _is_too_long(value)


def _is_too_long(value: Any) -> bool:
    """Whether this is a whole number with more digits than a float keeps."""
    return not isinstance(value, float) and bool(_LONG_INTEGER.fullmatch(str(value)))


def _has_decimal_comma(values: list[Any]) -> bool:
    texts = [_bare(value) for value in values if isinstance(value, str)]
    return any(_DECIMAL_COMMA.fullmatch(text) and not _GROUPED_DIGITS.fullmatch(text) for text in texts)


def _bare(text: str) -> str:
    """Without a currency or percent sign, or spaces between thousands."""
    return _DECORATION.sub("", unicodedata.normalize("NFKC", text))


def _amount(decimal_comma: bool, value: Any) -> float:
    if isinstance(value, str):
        value = _bare(value)
        if decimal_comma and _GROUPED_DIGITS.fullmatch(swapped := value.translate(_SWAP_MARKS)):
            value = swapped.replace(",", "")
        value = value.replace(",", "" if _GROUPED_DIGITS.fullmatch(value) and not decimal_comma else ".")
    number = None if isinstance(value, bool) else as_number(value)
    return number if number is not None and math.isfinite(number) else math.nan


class Parts(NamedTuple):
    """A chunk of a column: the ids of its items, and the amounts (or NaN) that still wait for their bins."""

    ids: Int32s
    amounts: np.ndarray | None = None

    @property
    def nulls(self) -> np.ndarray:
        return (self.ids == NULL) & (True if self.amounts is None else np.isnan(self.amounts))


class Category:
    """One column's items."""

    def __init__(self, name: Any, reading: Reading) -> None:
        self._name, self._reading = name, reading
        self._items = Translation(self._item, NULL, np.int32)

    def _item(self, value: Any) -> int:
        return self._reading.id_of(f"{self._name}={show_amount(value) if isinstance(value, float) else value}")

    def read(self, chunk: Chunk, column: int) -> Parts:
        """What `items` needs of a chunk, once the whole table has been seen."""
        return Parts(self._items(chunk.coded(column), chunk.where))

    def items(self, parts: Parts) -> Int32s:
        return parts.ids


class Mark(Category):
    """A column that is its own item, wherever it has a value."""

    def _item(self, value: Any) -> int:
        return self._reading.id_of(self._name) if is_present(value) else NULL


class KnownCategory(Category):
    """A column whose values were kept in earlier baskets. An amount is spelled as it was there."""

    def __init__(self, name: Any, reading: Reading, sample: list[Any], known: list[str]) -> None:
        super().__init__(name, reading)
        self._amount, self._known = partial(_amount, _has_decimal_comma(sample)), set(known)
        amount_of = partial(_amount, _has_decimal_comma(known))
        self._spellings = {(amount_of(text), *_units(text)): text for text in known if not _is_code(text)}

    def _item(self, value: Any) -> int:
        if str(value) not in self._known and not _is_code(value) and not math.isnan(amount := self._amount(value)):
            if isinstance(value, float) and not value.is_integer() and float(np.float32(value)) == value:
                amount = float(str(np.float32(value)))  # As `Amount` reads a 32-bit float.
            value = self._spellings.get((amount, *_units(value)), value)
        return super()._item(value)


class Amount(Category):
    """A numeric column. Edges that are not given come from its values, or an evenly spaced sample of many."""

    def __init__(self, name: Any, reading: Reading, sample: list[Any], cuts: Cuts) -> None:
        super().__init__(name, reading)
        self._amount = partial(_amount, _has_decimal_comma(sample))
        self._amounts = Translation(self._amount, math.nan, np.float64)
        self._given_edges = None if isinstance(cuts, int) else cuts
        self._n_bins = cuts if isinstance(cuts, int) else 0
        self._few = self._sample = self._edges = np.empty(0)
        self._step, self._n_seen = 1, 0
        self._ids = np.empty(0, np.int32)
        self._spellings: dict[float, Any] = {}
        self._units: set[str] = set()

    def _item(self, value: Any) -> int:
        if math.isnan(amount := self._amount(value)):
            return super()._item(value)
        self._units.update(_units(value))
        if len(self._units) > 1 or _is_too_long(value):
            raise InputError(
                f"The column {self._name!r:.60} starts as amounts, but {value!r:.40} cannot be compared with them. "
                "Give bins=0 to keep every value as it is."
            )
        if len(self._spellings) <= self._n_bins:
            self._spellings.setdefault(amount, value)
        return NULL

    def read(self, chunk: Chunk, column: int) -> Parts:
        amounts = chunk.numbers(column) if chunk.has_numbers(column) else None
        if amounts is None or (np.abs(amounts) >= 1e15).any():
            coded = chunk.coded(column)
            ids, amounts = self._items(coded, chunk.where), self._amounts(coded, chunk.where)
        else:
            # Through its shortest text, so that a 32-bit 0.1 is named 0.1.
            amounts = amounts.astype(str) if amounts.dtype == np.float32 else amounts
            ids, amounts = np.full(chunk.n_rows, NULL, np.int32), amounts.astype(np.float64)
        if self._given_edges is None:
            self._note(amounts[~np.isnan(amounts)])
        return Parts(ids, amounts)

    def _note(self, amounts: np.ndarray) -> None:
        if len(self._few) <= self._n_bins:
            self._few = np.union1d(self._few, amounts)
        self._sample = np.append(self._sample, amounts[-self._n_seen % self._step :: self._step])
        self._n_seen += len(amounts)
        while len(self._sample) > _SAMPLE_SIZE:
            self._sample, self._step = self._sample[::2].copy(), 2 * self._step

    def settle(self) -> bool:
        """Name the bins. Returns whether their edges were chosen here: a column with few values keeps them."""
        binned = len(self._few) > self._n_bins
        labels: list[Any]
        if self._given_edges is not None:
            self._edges, labels = np.array(self._given_edges), bin_names(self._given_edges)
        elif binned:
            ordered = np.sort(self._sample)
            cuts = ordered[len(ordered) * np.arange(1, self._n_bins) // self._n_bins]
            # A value that fills several bins gets one of its own.
            above = ordered[np.searchsorted(ordered, cuts, "right").clip(max=len(ordered) - 1)]
            repeated = cuts == np.append(ordered[0], cuts[:-1])
            self._edges = np.setdiff1d(np.where(repeated, above, cuts), ordered[:1])
            labels = bin_names(self._edges)
        else:
            self._edges, labels = self._few[1:], [self._spellings.get(one, one) for one in self._few.tolist()]
        self._ids = np.array([Category._item(self, label) for label in labels] or [NULL], np.int32)
        return binned

    def items(self, parts: Parts) -> Int32s:
        ids, amounts = parts
        assert amounts is not None
        return np.where(np.isnan(amounts), ids, self._ids[np.searchsorted(self._edges, amounts, "right")])


def category_of(table: Table, column: int, reading: Reading, own_cuts: Cuts | None) -> Category:
    """Edges that were given come first. Next, a column is read as it was in earlier baskets, so that items match."""
    options, name, sample = reading.options, table.names[column], table.sample(column)
    cuts = (options.bins or {}).get(None, DEFAULT_BINS) if own_cuts is None else own_cuts
    if column in table.marks:
        return Mark(name, reading)
    if isinstance(cuts, int) and (known := options.known_values.get(str(name))):
        earlier = options.binned_like or options.like
        assert earlier is not None
        if cuts and (edges := earlier.bins().edges(str(name))) is not None:
            return Amount(name, reading, sample, tuple(edges))
        return KnownCategory(name, reading, sample, known)
    if cuts and (own_cuts is not None or is_numeric(table, column)):
        return Amount(name, reading, sample, cuts)
    return Category(name, reading)

"""What itemsets and rules share: the verbs of a table whose rows are sets of items with numbers."""

import gc
import math
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from basketry.errors import InputError
from basketry.options import flag, fraction, label_list, one_of, options_for, whole_number
from basketry.resources import MIB, Budget
from basketry.rows import Bools, Int64s, Rows
from basketry.vocabulary import Vocabulary

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Numbers = NDArray[Any]

_SURELY_FITS = 16 * MIB
_ALLOCATION_BYTES = 48


class ResultTable(ABC):
    """A table of results that never changes. A subclass supplies:

    - `NOUN`, and the attributes `vocabulary` and `n_baskets`;
    - `item_columns`, `number_names` and `numbers`: its columns;
    - `take`: some of its rows;
    - `facts` and `restore`: what a file needs beside the columns, and the way back from a file.
    """

    NOUN: ClassVar[str]
    """What the rows are, in the plural: "itemsets" or "rules"."""

    vocabulary: Vocabulary
    n_baskets: int

    ordered_by: str | None = None
    """What `sort` ordered the rows by. A display keeps that order, where it would put the highest counts first."""

    @abstractmethod
    def item_columns(self) -> dict[str, Rows]:
        """The columns that hold items, in the order shown. No set is empty, and `counts` of these rows is not used."""

    @abstractmethod
    def number_names(self) -> Sequence[str]:
        """The columns of numbers, in the order shown. The first two are `count` and `support`."""

    @abstractmethod
    def numbers(self, name: str) -> Numbers:
        """One of those columns, or any other that can be derived. An unknown name is an `InputError`."""

    @abstractmethod
    def take(self, positions: Int64s) -> Self:
        """A new table of the rows at these distinct positions. With fewer rows, it must not claim to be complete."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """How it was mined, as values that JSON can hold. A stream of batches is written with those of its last."""

    @classmethod
    @abstractmethod
    def restore(
        cls,
        items: Mapping[str, Rows],
        numbers: Mapping[str, Numbers],
        vocabulary: Vocabulary,
        facts: Mapping[str, Any],
    ) -> Self:
        """Rebuild a table from the columns of a file, or raise `InputError` if they contradict each other.

        Each of `items` has the `count` column as its counts. Floats come back bit for bit, except that JSON turns
        infinities into NaN. `facts` always has `n_baskets`, and the rest only from Parquet: assume nothing absent.
        """

    def __len__(self) -> int:
        return next(iter(self.item_columns().values())).n_rows

    def to_polars(self) -> "pl.DataFrame":
        """A frame with a row for each result. Items are lists, in the order of their labels."""
        from basketry.output.frames import to_polars

        return to_polars(self)

    def to_pandas(self) -> "pd.DataFrame":
        """The columns of `to_polars()`, with items as Python lists."""
        from basketry.output.frames import to_pandas

        return to_pandas(self)

    def write(self, path: str | PathLike[str], format: str | None = None) -> None:
        """Write a file, whole or not at all. `format`, else the extension, is one of `output.formats.FORMATS`."""
        from basketry.output.writing import write

        write([self], path, format)

    def plot(self, chart: str | None = None, **options: Any) -> Any:
        """The charts of the report, as a Plotly figure. `report.plotting.plot` has the options."""
        from basketry.report.plotting import plot

        return plot(self, chart, **options_for(plot, options, "plot"))

    def sort(self, by: str | Sequence[str] = "count", descending: bool | Sequence[bool | None] | None = None) -> Self:
        """In the order of a column, or of several. `descending` is one direction for all, or one for each.

        By default the best numbers come first, which are the highest but for `fisher_p`, and items go from A to Z.
        """
        from basketry.output.frames import sort_order

        if isinstance(by, Mapping | Set):
            raise InputError(f"by is a column or a list of columns, not {by!r:.60}. Directions go in descending.")
        names: list[Any] = list(label_list(by, "by"))
        is_list = isinstance(descending, Iterable) and not isinstance(descending, str)
        directions = label_list(descending, "descending") if is_list else [descending] * len(names)
        if len(directions) != len(names):
            raise InputError(f"descending needs one direction for each column of {names}, not {descending!r:.60}.")
        downward = [None if one is None else flag(one, "descending") for one in directions]
        return self._taken(sort_order(self, names, downward), ", ".join(names))

    def head(self, n: int = 10) -> Self:
        """The first `n` rows."""
        return self._taken(np.arange(min(whole_number(n, "n", least=0), len(self))), self.ordered_by)

    def top(self, n: int = 10, by: str | Sequence[str] = "count") -> Self:
        """The first `n` rows of `sort(by)`: the best in a column, best first."""
        if 0 < whole_number(n, "n", least=0) < len(self) and isinstance(by, str) and by not in self.item_columns():
            return self.take(highest(self.merits(by), n)).sort(by)
        return self.sort(by).head(n)

    def filter(self, *conditions: Any, **limits: Any) -> Self:
        """The rows that pass every test.

        A condition is a Polars expression over the columns of `to_polars()`, or one boolean for each row. Those of a
        pandas Series go by its index. A limit is `min_` or `max_` and a name that `values` knows (`min_count=5`,
        `max_len=3`, `min_lift=2`); `include` (rows that hold all these items); `exclude` (rows that hold none); or a
        column of items (the items allowed there).
        """
        passed = np.ones(len(self), bool)
        for condition in conditions:
            passed &= self._meeting(condition)
        for option, value in limits.items():
            if value is not None:
                passed &= self._within(option, value)
        return self._taken(np.flatnonzero(passed), self.ordered_by)

    def values(self, name: str) -> Numbers:
        """A column of numbers, or a length: `len` counts all the items of a row, `antecedent_len` those of a side."""
        columns = self.item_columns()
        if name == "len":
            return np.sum([rows.lengths for rows in columns.values()], axis=0)
        if isinstance(name, str) and name.endswith("_len"):
            return columns[one_of(name.removesuffix("_len"), f"The column in {name}", list(columns))].lengths
        return self.numbers(name)

    def lower_is_better(self, name: str) -> bool:
        return False

    def merits(self, name: str) -> Numbers:
        """Numbers that order the rows as `values` does, but are always highest for the best."""
        return self.values(name)

    def between(self, start: int, stop: int) -> Self:
        """Consecutive rows. A subclass may spare the copy."""
        return self.take(np.arange(start, stop))

    def parts(self, size: int, item_size: int, row_size: int) -> Iterator[Self]:
        """The table in runs of about `size` bytes, where each item and each row takes so many. None is empty."""
        sides = list(self.item_columns().values())

        def size_before(row: int) -> int:
            return item_size * sum(int(rows.offsets[row]) for rows in sides) + row_size * row

        start, n_rows = 0, len(self)
        while start < n_rows:
            stop = bisect_left(range(n_rows), size_before(start) + size, start + 1, key=size_before)
            yield self if stop - start == n_rows else self.between(start, stop)
            start = stop

    def require_room(self, copy: str, per_row: int, per_item: int, besides: int = 0) -> None:
        """Refuse to make a copy of the table, at these bytes a row and an item, that the memory cannot hold."""
        size = besides + per_row * len(self) + per_item * sum(len(rows.items) for rows in self.item_columns().values())
        if size > _SURELY_FITS:
            Budget().require(size, f"for {copy} of {counted(len(self), self.NOUN)}", "Filter them, or write a file.")

    def _taken(self, positions: Int64s, ordered_by: str | None) -> Self:
        taken = self.take(positions)
        object.__setattr__(taken, "ordered_by", ordered_by)
        return taken

    def _meeting(self, condition: Any) -> Bools:
        from basketry.output.frames import evaluate

        mask = np.asarray(evaluate(self, condition))
        if mask.shape != (len(self),) or (mask.dtype != bool and mask.size):
            raise InputError(
                f"A condition must be a Polars expression, or true or false for each of the {len(self):,} {self.NOUN}."
            )
        return mask.astype(bool)

    def _within(self, option: str, value: Any) -> Bools:
        columns = self.item_columns()
        if option in ("include", "exclude", *columns):
            items = self.vocabulary.require(label_list(value, option), option)
            if option in columns:
                return self._n_held([columns[option]], items) == columns[option].lengths
            return self._n_held(columns.values(), items) == (len(items) if option == "include" else 0)
        bound, _, name = option.partition("_")
        if bound not in ("min", "max") or not name:
            raise InputError(
                f"filter has no option {option!r}. It takes include, exclude, {', '.join(columns)}, and min_ or max_ "
                f"before any of len, {', '.join(self.number_names())}."
            )
        if name in ("support", "confidence"):
            value = fraction(value, option, zero_allowed=True)
        elif isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
            raise InputError(f"{option} must be a number, not {value!r}.")
        return self.values(name) >= value if bound == "min" else self.values(name) <= value

    def _n_held(self, columns: Iterable[Rows], items: list[int]) -> Int64s:
        only_those = np.full(len(self.vocabulary), -1, np.int32)
        only_those[items] = 0
        return np.sum([rows.recoded(only_those).lengths for rows in columns], axis=0)

    def describe(self, n_rows: int | None = None) -> str:
        """One line on what the table holds, or what a stream of `n_rows` rows like these held."""
        return f"{counted(len(self) if n_rows is None else n_rows, self.NOUN)} in {counted(self.n_baskets, 'baskets')}"

    def __repr__(self) -> str:
        from basketry.output.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from basketry.output.display import as_html

        return as_html(self)


@contextmanager
def collector_paused() -> Iterator[None]:
    """While millions of lists or sets are made, the garbage collector would spend most of the time walking them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def size_as_frozensets(rows: Rows) -> int:
    """Bytes. A set's table grows in steps of four, so no cost for each item would do."""
    n_rows = np.bincount(rows.lengths)
    sizes = {length: sys.getsizeof(frozenset(range(length))) for length in np.flatnonzero(n_rows).tolist()}
    return sum(int(n_rows[length]) * (size + _ALLOCATION_BYTES) for length, size in sizes.items())


def highest(values: Numbers, n: int) -> Int64s:
    """The positions of the `n` highest values, in ascending order. Of values that tie, the earlier are taken."""
    if n >= len(values):
        return np.arange(len(values))
    values = np.fmax(values, np.iinfo(np.int64).min)
    least = np.partition(values, -n)[-n]
    chosen = values > least
    chosen[np.flatnonzero(values == least)[: n - np.count_nonzero(chosen)]] = True
    return np.flatnonzero(chosen)


def counted(number: int, plural: str) -> str:
    """`1 rule`, or `1,200 rules`."""
    return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"


def supports(counts: Int64s, n_baskets: int) -> NDArray[np.float64]:
    """`count / n_baskets` as one division of the two integers, even where floats cannot hold them."""
    if n_baskets <= 2**53:
        return counts / max(n_baskets, 1)
    return (counts.astype(object) / n_baskets).astype(np.float64)

"""What every kind of table offers to the layouts: column names, a sample, and chunks of coded columns."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.io.iterables import Codes, flattened
from basketry.io.keys import TEXT_KEY, KeyType
from basketry.io.labels import clean_label
from basketry.io.options import Cuts, Layout
from basketry.io.reading import Reading
from basketry.io.texts import NULL, Lookup, TextIds, Texts
from basketry.resources import MIB
from basketry.rows import Int32s, Int64s, offsets_of

SAMPLE_ROWS = 200
# A column of prices or times never repeats itself, so a dictionary starts again when it has grown this large.
_LARGE_DICTIONARY = 1 << 19
# It does so early if its strings are long, since it holds them a second time.
_SMALL_BYTES, _USUAL_BYTES = 4 * MIB, 256

ColumnKind = Literal["flag", "list", "category"]


@dataclass(frozen=True)
class Plan:
    """The role of each column, by position. If `grouped`, rows with the same key are one basket."""

    layout: Layout
    items: list[int]
    key: list[int]
    weight: list[int]
    time: list[int]
    grouped: bool
    open_ended: bool
    """Whether cells past the last column are items too."""
    cuts: Mapping[int, Cuts]
    """For the columns that have bins of their own."""

    @property
    def columns(self) -> list[int]:
        return sorted({*self.items, *self.key, *self.weight, *self.time})


class Coded(NamedTuple):
    """Cell `i` holds `values[codes[i]]`, or is NULL. A later chunk may bring the same list, grown longer."""

    codes: Int32s
    values: list[Any]


class Cells(NamedTuple):
    """Row `r` has the cells `offsets[r]:offsets[r + 1]`. With no `column`, a cell's is its place in the row."""

    offsets: Int64s
    coded: Coded
    column: int | None
    null_rows: np.ndarray | None = None

    @classmethod
    def one_a_row(cls, coded: Coded, column: int) -> Cells:
        return cls(np.arange(len(coded.codes) + 1), coded, column, coded.codes == NULL)


class Chunk(ABC):
    """Some rows of a table."""

    n_rows: int

    @abstractmethod
    def where(self, row: int) -> str:
        """A row's place, for a message."""

    @abstractmethod
    def coded(self, column: int) -> Coded: ...

    @abstractmethod
    def key(self, column: int) -> Texts: ...

    def cells(self, columns: list[int]) -> Iterator[Cells]:
        """The cells of these columns, with each list opened up."""
        return (Cells.one_a_row(self.coded(column), column) for column in columns)

    def has_numbers(self, column: int) -> bool:
        return False

    def numbers(self, column: int) -> np.ndarray:
        """A column that `has_numbers` or booleans, with NaN for null."""
        raise NotImplementedError

    def nonzero(self, columns: list[int]) -> Iterator[tuple[Int64s, Int64s, np.ndarray]]:
        """The rows, the columns and the values of the cells of such columns that are not 0."""
        for column in columns:
            rows = np.flatnonzero((numbers := self.numbers(column)) != 0)
            yield rows, np.full(len(rows), column), numbers[rows]

    def microseconds(self, column: int) -> tuple[Int64s, bool] | None:
        """The column's times and whether they have a zone, if its type is a time and none is null."""
        return None

    def labels(self) -> Sequence[Any] | None:
        """Keys that the rows have apart from their columns."""
        return None


class Table(ABC):
    """`layout` is set where the format itself settles it. `ragged` rows are longer than the list of names."""

    name: str
    format: str
    names: list[Any]
    layout: Layout | None = None
    ragged = False
    null_rows_count = False
    marks: frozenset[int] = frozenset()
    """Columns that are an item by their name alone, in the table layout."""
    n_rows: int | None = None

    @abstractmethod
    def sample(self, column: int) -> list[Any]:
        """A column's first values, with None for null."""

    @abstractmethod
    def chunks(self, plan: Plan, reading: Reading) -> Iterator[Chunk]: ...

    def kind(self, column: int) -> ColumnKind | None:
        """What the column's type says that it holds."""
        return "list" if any(is_list(value) for value in self.sample(column)) else None

    def key_type(self, column: int) -> KeyType:
        return TEXT_KEY

    def expect(self, plan: Plan, reading: Reading) -> None:  # noqa: B027
        """Hear how the rows are going to be used, before they are read."""


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | np.ndarray)


class TextDictionary:
    """Codes the strings of a column, chunk after chunk."""

    def __init__(self, clean: Callable[[str], str] = str) -> None:
        self.ids, self._values, self._clean = TextIds(), list[str](), clean

    def code(self, texts: Texts | Lookup) -> Coded:
        if len(self._values) > _LARGE_DICTIONARY or self.ids.nbytes > _SMALL_BYTES + _USUAL_BYTES * len(self._values):
            self.ids, self._values = TextIds(), []
        codes = self.ids.add_all(texts)
        self._values += map(self._clean, self.ids.texts(len(self._values)).decoded())
        return Coded(codes, self._values)


def code_objects(cells: Sequence[Any]) -> Coded:
    values: list[Any] = []

    def assign(cell: Any) -> int:
        if (value := clean_label(cell)) is None:
            return NULL
        values.append(value)
        return len(values) - 1

    return Coded(Codes(assign).of(cells), values)


def open_lists(lists: Iterable[Any], column: int) -> Cells:
    ((cells, lengths, nulls),) = flattened(lists, sys.maxsize)
    null_rows = np.zeros(len(lengths), bool)
    null_rows[nulls] = True
    return Cells(offsets_of(np.array(lengths, np.int64)), code_objects(cells), column, null_rows)


class Translation:
    """Turns coded cells into numbers. `convert` sees each distinct value once, and may refuse it."""

    def __init__(self, convert: Callable[[Any], Any], null: Any, dtype: type) -> None:
        self._convert = convert
        self._null: np.ndarray = np.array([null], dtype)
        self._values: list[Any] | None = None
        self._results = self._null

    def __call__(self, coded: Coded, where: Callable[[int], str]) -> np.ndarray:
        if coded.values is not self._values:
            self._values, self._results = coded.values, self._null
        known, fresh = self._results[:-1], []
        try:
            for value in coded.values[len(known) :]:
                fresh.append(self._convert(value))
        except InputError as error:
            raise InputError(f"{where(int(np.argmax(coded.codes == len(known) + len(fresh))))}: {error}") from None
        if fresh:
            # The last result is for NULL, which is the index -1.
            self._results = np.concatenate((known, np.array(fresh, known.dtype), self._null))
        return self._results[coded.codes]

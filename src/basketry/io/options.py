"""How a source is to be read, checked once. Nothing here loads Numba or reads data."""

import codecs
import difflib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, get_args

from basketry.errors import InputError
from basketry.options import flag, one_of, whole_number

if TYPE_CHECKING:
    from basketry.vocabulary import Vocabulary

Layout = Literal["baskets", "long", "onehot", "table"]
Format = Literal["fimi", "spmf", "csv", "tsv", "jsonl", "parquet", "xlsx", "arff"]

Cuts = int | tuple[float, ...]
"""A number of bins, or the edges between them."""

COLUMN_OPTIONS = ("basket", "item", "weight", "time", "ignore")
MAX_LINE_BYTES = 64 * 2**20
MAX_BASKET_ITEMS = 1_000_000

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True, eq=False)
class ReadOptions:
    """The options of `basketry.read`, which describes them. None leaves the choice to the reader.

    `bins` ends up as `Cuts` by column, with those of all other columns under None. A table takes the bins of the
    labels in `binned_like`, or else in `like`, whose type a file's labels take too.
    """

    layout: Layout | None = None
    basket: Any = None
    item: Any = None
    weight: Any = None
    time: Any = None
    ignore: Any = None
    bins: Any = None
    input_format: Format | None = None
    sep: str | None = None
    item_sep: str | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    time_format: str | None = None
    like: "Vocabulary | None" = None
    binned_like: "Vocabulary | None" = None
    remark: Callable[[str], object] | None = None

    def __post_init__(self) -> None:
        for option, choices in (("layout", Layout), ("input_format", Format)):
            if (value := getattr(self, option)) is not None:
                one_of(value, option, get_args(choices))
        if self.skip_rows is not None:
            whole_number(self.skip_rows, "skip_rows", least=0)
        if self.bins is not None:
            by_column = self.bins if isinstance(self.bins, Mapping) else {None: self.bins}
            object.__setattr__(self, "bins", frozendict({name: _cuts(cuts) for name, cuts in by_column.items()}))
        if self.sep is not None:
            object.__setattr__(self, "sep", _separator(self.sep))
        if self.item_sep is not None:
            if not isinstance(self.item_sep, str) or not self.item_sep:
                raise InputError(f"item_sep must be the text between items, such as '|', not {self.item_sep!r}.")
            object.__setattr__(self, "item_sep", _SEPARATOR_NAMES.get(self.item_sep, self.item_sep))
        if self.header is not None:
            # To pandas, header=0 means that there is one.
            if isinstance(self.header, Integral) and not isinstance(self.header, bool):
                raise InputError(f"header must be True or False, not {self.header!r}. skip_rows passes over a title.")
            object.__setattr__(self, "header", flag(self.header, "header"))
        if self.encoding is not None:
            object.__setattr__(self, "encoding", _codec(self.encoding))

    def updated(self, options: dict[str, Any]) -> "ReadOptions":
        known = [field.name for field in fields(self)]
        for name in options.keys() - known:
            nearest = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, known, n=1))
            raise InputError(f"{name} is not an option for reading.{nearest}")
        given = {name: value for name, value in options.items() if value is not None}
        return replace(self, **given) if given else self

    def columns(self, option: str) -> list[Any]:
        """The columns that an option names."""
        value = getattr(self, option)
        if value is None or (option == "weight" and self.weights_are_listed):
            return []
        return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]

    @cached_property
    def known_values(self) -> dict[str, list[str]]:
        """For each column that the labels of earlier baskets name, as in `size=4`, its values."""
        found = defaultdict(list)
        for label in self.binned_like or self.like or ():
            if isinstance(label, str) and "=" in label:
                column, _, value = label.partition("=")
                found[column].append(value)
        return dict(found)

    @property
    def named_columns(self) -> list[Any]:
        return [column for option in COLUMN_OPTIONS for column in self.columns(option)]

    @property
    def weights_are_listed(self) -> bool:
        return isinstance(self.weight, Iterable) and not isinstance(self.weight, str)

    @property
    def column_options(self) -> list[str]:
        """Those of the given options that only a table can satisfy."""
        named = [option for option in COLUMN_OPTIONS if self.columns(option)]
        return named + ["layout"] * (self.layout not in (None, "baskets"))

    def refuse_columns(self, source: str) -> None:
        if named := self.column_options:
            raise InputError(f"{named[0]} is for a table with columns, and {source} is already a list of baskets.")


def _cuts(given: Any) -> Cuts:
    if not isinstance(given, Iterable) or isinstance(given, str | bytes):
        return whole_number(given, "bins", least=0)
    edges: list[Any] = list(given)
    are_numbers = all(isinstance(edge, Real | Decimal) and not isinstance(edge, bool) for edge in edges)
    if not (are_numbers and any(map(math.isfinite, edges)) and all(low < high for low, high in pairwise(edges))):
        raise InputError(f"The edges of bins must be rising numbers, such as [18, 30, 65], not {given!r:.60}.")
    return tuple(filter(math.isfinite, map(float, edges)))


def _separator(sep: Any) -> str:
    character = _SEPARATOR_NAMES.get(sep, sep) if isinstance(sep, str) else ""
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise InputError(f"sep must be one ASCII character, such as ';', or 'tab' or 'space', not {sep!r}.")
    return character


def _codec(encoding: Any) -> str:
    try:
        "a".encode(encoding)
    except LookupError, TypeError:
        raise InputError(f"encoding must be a name such as 'cp1252', 'utf-16' or 'gbk', not {encoding!r}.") from None
    return codecs.lookup(encoding).name

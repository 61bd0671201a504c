"""Which columns of a frame hold the items, the keys and the weights."""

import difflib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sf

from basketry.errors import InputError
from basketry.io.cells import names_item, plain_name
from basketry.io.options import ReadOptions


class Columns(NamedTuple):
    """With `keys` the frame is long, and `items` holds one item a row."""

    keys: list[types.StructField]
    items: types.StructField
    weight: types.StructField | None

    @property
    def used(self) -> list[types.StructField]:
        return [*self.keys, self.items, *([self.weight] if self.weight else [])]

    @property
    def item_type(self) -> types.DataType:
        kind = self.items.dataType
        return kind.elementType if isinstance(kind, types.ArrayType) and not self.keys else kind


@dataclass(frozen=True)
class Layout:
    """The names that a call gives: an array of `items`, or a long frame's `basket` (one or more) and `item`."""

    items: str | None = None
    basket: Any = None
    item: str | None = None
    weight: str | None = None

    def columns(self, frame: DataFrame) -> Columns:
        weight = None if self.weight is None else _field(frame, self.weight, "weight")
        name = self.items or self.item
        if self.basket:
            if name is None:
                raise InputError("A long frame needs item, the column that names each row's item, as well as basket.")
            keys = [_field(frame, key, "basket") for key in ReadOptions(basket=self.basket).columns("basket")]
            return Columns(keys, _field(frame, self.item or name, "item"), weight)
        items = _field(frame, name, "items") if name else _only_array(frame)
        if not isinstance(items.dataType, types.ArrayType):
            raise InputError(
                f"The column {items.name!r} holds {items.dataType.simpleString()}, not arrays. "
                "For a row per item, name basket and item."
            )
        return Columns([], items, weight)

    def columns_if_there(self, frame: DataFrame) -> Columns:
        """For a second frame: these columns if it has them, and otherwise its array column."""
        weight = self.weight if _named(frame, self.weight) else None
        if _named(frame, self.items or self.item) and (self.basket is None or len(frame.columns) > 1):
            return replace(self, weight=weight).columns(frame)
        return Layout(weight=weight).columns(frame)


def column(field: types.StructField) -> Column:
    """The column of exactly this name. Spark would read a dot or a backtick in it as syntax."""
    return sf.col("`" + field.name.replace("`", "``") + "`")


def _named(frame: DataFrame, name: Any) -> list[types.StructField]:
    """The columns of this name, or else of this name in another case or spacing."""
    if not isinstance(name, str):
        return []
    exact = [field for field in frame.schema if field.name == name]
    return exact or [field for field in frame.schema if plain_name(field.name) == plain_name(name) != ""]


def _field(frame: DataFrame, name: Any, option: str) -> types.StructField:
    if len(found := _named(frame, name)) == 1:
        return found[0]
    if found:
        raise InputError(f"{option} names {name!r:.60}, which fits {len(found)} of {frame.columns}. Rename them.")
    spellings = {known.casefold(): known for known in frame.columns}
    nearest = difflib.get_close_matches(str(name).casefold(), spellings, n=1)
    hint = f"Did you mean {spellings[nearest[0]]!r}?" if nearest else f"The columns are {frame.columns}."
    raise InputError(f"{option} names {name!r:.60}, which is not a column. {hint}")


def _only_array(frame: DataFrame) -> types.StructField:
    arrays = [field for field in frame.schema if isinstance(field.dataType, types.ArrayType)]
    for choices in (
        arrays,
        [field for field in arrays if field.name == "items"],
        [field for field in arrays if names_item(field.name)],
    ):
        if len(choices) == 1:
            return choices[0]
    raise InputError(f"Name the array column with items, or basket and item for a long frame, among {frame.columns}.")

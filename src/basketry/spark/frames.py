"""Any frame of baskets as one shape: a row for each basket, with the array `items` and, if it has them, `weight`."""

import difflib
import os
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession, types
from pyspark.sql import functions as sf

from basketry.errors import InputError
from basketry.io.options import ReadOptions
from basketry.spark.session import session_for

_FLOATS = (types.FloatType, types.DoubleType)
_NESTED = (types.ArrayType, types.MapType, types.StructType, types.VariantType, types.UserDefinedType)


@dataclass(frozen=True)
class Layout:
    """The columns of a frame: an array of `items`, or a long frame's `basket` (one or more) and `item`."""

    items: str | None = None
    basket: Any = None
    item: str | None = None
    weight: str | None = None

    def within(self, frame: DataFrame) -> Layout:
        """For a second frame: these columns if it has them, and otherwise its array column."""
        weight = self.weight if self.weight in frame.columns else None
        if (self.items or self.item) in frame.columns and (self.basket is None or len(frame.columns) > 1):
            return replace(self, weight=weight)
        return Layout(weight=weight)


def as_frame(source: Any, session: SparkSession | None = None) -> DataFrame:
    """A Spark frame as it is, Parquet by its path, or a table or a list of baskets that is sent to the session."""
    if isinstance(source, DataFrame):
        return source
    session = session or session_for()
    if isinstance(source, str | os.PathLike):
        return session.read.parquet(os.fspath(source))
    try:
        if hasattr(source, "__arrow_c_stream__"):
            return session.createDataFrame(pa.table(source))
        baskets = pa.array([basket if basket is None or isinstance(basket, str) else list(basket) for basket in source])
    except (TypeError, pa.ArrowException) as error:
        raise InputError(
            f"Spark takes a frame, a Parquet path, or baskets whose items have one type: {error}"
        ) from None
    return session.createDataFrame(pa.table({"items": baskets if len(baskets) else pa.array([], pa.list_(pa.null()))}))


def baskets_of(frame: DataFrame, layout: Layout) -> DataFrame:
    """Null baskets are gone. Null and repeated items are left to the tasks, which drop them faster."""
    if frame.isStreaming:
        raise InputError("A streaming frame has no end to mine. Mine each batch with foreachBatch.")
    weight = [] if layout.weight is None else [_checked_weight(frame, layout.weight).alias("weight")]
    if layout.basket:
        return _grouped(frame, layout, weight)
    name = layout.items or layout.item or _only_array(frame)
    kind = _field(frame, name, "items").dataType
    if not isinstance(kind, types.ArrayType):
        raise InputError(
            f"The column {name!r} holds {kind.simpleString()}, not arrays. For a row per item, name basket and item."
        )
    items = _column(name)
    if (plain := _plain_type(kind.elementType, name)) != kind.elementType:
        items = items.cast(types.ArrayType(plain))
    if isinstance(plain, types.StringType):
        items = sf.array_remove(items, "")
    elif isinstance(plain, _FLOATS):
        items = sf.transform(items, lambda item: _item_or_null(item, plain))
    return frame.where(_column(name).isNotNull()).select(items.alias("items"), *weight)


def _grouped(frame: DataFrame, layout: Layout, weight: list[Column]) -> DataFrame:
    name = layout.item or layout.items
    if name is None:
        raise InputError("A long frame needs item, the column that names each row's item, as well as basket.")
    plain = _plain_type(_field(frame, name, "item").dataType, name)
    item = _item_or_null(_column(name).cast(plain), plain)
    keys = [_key(_field(frame, key, "basket")) for key in ReadOptions(basket=layout.basket).columns("basket")]
    for key in keys:
        frame = frame.where(key.isNotNull())
    rows = frame.select(*(key.alias(f"key{place}") for place, key in enumerate(keys)), item.alias("item"), *weight)
    groups = rows.groupBy(*rows.columns[: len(keys)])
    items = sf.collect_set("item").alias("items")
    if not weight:
        return groups.agg(items).select("items")
    varies = _refusal(f"The weight {layout.weight!r} varies within a basket. A weight is copies of a whole basket.")
    same = sf.when(sf.min("weight") == sf.max("weight"), sf.min("weight")).otherwise(varies)
    return groups.agg(items, same.alias("weight")).select("items", "weight")


def _key(field: types.StructField) -> Column:
    """A part of a basket's name. It is missing where an item would be."""
    key = _column(field.name)
    return _item_or_null(key.cast("string") if isinstance(field.dataType, types.StringType) else key, field.dataType)


def subtracted(baskets: DataFrame, left_out: DataFrame) -> DataFrame:
    """The baskets, less one copy for each that is left out. Mining fails if one of those is not there."""
    kind = baskets.schema["items"].dataType

    def signed(frame: DataFrame, sign: int) -> DataFrame:
        items = sf.array_sort(sf.array_distinct(sf.array_compact(sf.col("items").try_cast(kind))))
        weight = sf.col("weight") if "weight" in frame.columns else sf.lit(1)
        return frame.select(items.alias("items"), (weight.cast("decimal(28)") * sign).alias("weight"))

    ours, theirs = item_type(baskets), item_type(left_out)
    if ours != theirs and not all(isinstance(each, types.IntegralType) for each in (ours, theirs)):
        holds_items = sf.size(sf.array_compact("items")) > 0
        if not left_out.where(holds_items).isEmpty():
            raise InputError(f"without has items of type {theirs.simpleString()}, not {ours.simpleString()}.")
    elif ours != theirs:
        kind = types.ArrayType(types.LongType())
    left = sf.sum("weight")
    absent = _refusal("without holds a basket that the source lacks, or more copies of it than the source has.")
    net = sf.when(left >= 0, left.cast("long")).otherwise(absent).alias("weight")
    remaining = signed(baskets, 1).union(signed(left_out, -1)).groupBy("items").agg(net)
    return remaining.withColumn("items", sf.col("items").try_cast(types.ArrayType(ours)))


def item_type(baskets: DataFrame) -> types.DataType:
    kind: Any = baskets.schema["items"].dataType
    return kind.elementType


def _column(name: str) -> Column:
    """The column of exactly this name. Spark would read a dot or a backtick in it as syntax."""
    return sf.col("`" + name.replace("`", "``") + "`")


def _field(frame: DataFrame, name: Any, option: str) -> types.StructField:
    if isinstance(name, str) and name in frame.columns:
        return frame.schema[name]
    spellings = {column.casefold(): column for column in frame.columns}
    nearest = difflib.get_close_matches(str(name).casefold(), spellings, n=1)
    hint = f"Did you mean {spellings[nearest[0]]!r}?" if nearest else f"The columns are {frame.columns}."
    raise InputError(f"{option} names {name!r:.60}, which is not a column. {hint}")


def _only_array(frame: DataFrame) -> str:
    arrays = [field.name for field in frame.schema if isinstance(field.dataType, types.ArrayType)]
    if "items" in frame.columns or len(arrays) == 1:
        return "items" if "items" in frame.columns else arrays[0]
    raise InputError(f"Name the array column with items, or basket and item for a long frame, among {frame.columns}.")


def _plain_type(kind: types.DataType, name: str) -> types.DataType:
    """The type in which Spark and Arrow agree on which items are equal: text loses its collation."""
    if isinstance(kind, _NESTED):
        raise InputError(f"The items of {name!r} are of type {kind.simpleString()}. Make them text, with to_json.")
    return types.StringType() if isinstance(kind, types.StringType | types.NullType) else kind


def _item_or_null(item: Column, kind: types.DataType) -> Column:
    """Empty text and NaN are no items. Adding zero makes -0.0 and 0.0 the same one."""
    if isinstance(kind, _FLOATS):
        return sf.when(~sf.isnan(item), (item + 0).cast(kind))
    return sf.when(item != "", item) if isinstance(kind, types.StringType) else item


def _checked_weight(frame: DataFrame, name: str) -> Column:
    kind = _field(frame, name, "weight").dataType
    rule = f"A weight is a whole number of copies of a basket, from 0, but the column {name!r} has "
    if not isinstance(kind, types.NumericType | types.BooleanType):
        raise InputError(f"{rule}the type {kind.simpleString()}.")
    weight = _column(name)
    whole = weight.try_cast("long")
    shown = sf.concat(sf.coalesce(weight.cast("string"), sf.lit("null")), sf.lit("."))
    return sf.when((whole >= 0) & (whole.cast(kind) == weight), whole).otherwise(_refusal(rule, shown))


def _refusal(message: str, *details: Column) -> Column:
    """A value that fails the job, in words that `own_errors` turns into an `InputError`."""
    return sf.raise_error(sf.concat(sf.lit(f"basketry.errors.InputError: {message}"), *details))

"""Any frame of baskets as one shape: a row for each basket, with the array `items` and, if it has them, `weight`."""

from pyspark.sql import Column, DataFrame, types
from pyspark.sql import functions as sf

from basketry.errors import InputError
from basketry.io.weights import cell_weight
from basketry.spark.frames import Columns, column

_FLOATS = (types.FloatType, types.DoubleType)
_NO_LABELS = (
    types.ArrayType,
    types.MapType,
    types.StructType,
    types.VariantType,
    types.UserDefinedType,
    types.CalendarIntervalType,
    types.SpatialType,
)
_MONTHS = types.YearMonthIntervalType(types.YearMonthIntervalType.MONTH)


def rows_of(frame: DataFrame, columns: Columns) -> DataFrame:
    """The shape of baskets, but for a long frame still a row for each item, after the parts of its key.

    Null baskets are gone. Null and repeated items are left to the tasks, which drop them faster.
    """
    weight = [] if columns.weight is None else [_checked_weight(columns.weight).alias("weight")]
    items, plain = column(columns.items), _plain_type(columns.item_type, columns.items.name)
    if not columns.keys:
        frame = frame.where(items.isNotNull())
        return frame.select(_cleaned(items, columns.item_type, plain).alias("items"), *weight)
    keys = [_key(field).alias(f"key{place}") for place, field in enumerate(columns.keys)]
    for field in columns.keys:
        frame = frame.where(_key(field).isNotNull())
    item = _item_or_null(_in_months(items, columns.item_type).cast(plain), plain)
    return frame.select(*keys, sf.array(item).alias("items"), *weight)


def key_names(rows: DataFrame) -> list[str]:
    return rows.columns[: rows.columns.index("items")]


def baskets_of(rows: DataFrame, weight_name: str | None) -> DataFrame:
    """The rows that share a key as one basket."""
    if not (keys := key_names(rows)):
        return rows
    groups, items = rows.groupBy(*keys), sf.collect_set(sf.col("items")[0]).alias("items")
    if "weight" not in rows.columns:
        return groups.agg(items).select("items")
    varies = refusal(f"The weight {weight_name!r} varies within a basket. A weight is copies of a whole basket.")
    same = sf.when(sf.min("weight") == sf.max("weight"), sf.min("weight")).otherwise(varies)
    return groups.agg(items, same.alias("weight")).select("items", "weight")


def item_type(baskets: DataFrame) -> types.DataType:
    kind = baskets.schema["items"].dataType
    assert isinstance(kind, types.ArrayType)
    return kind.elementType


def as_declared(results: DataFrame, declared: types.DataType) -> DataFrame:
    """Itemsets or rules, with intervals again where they were mined as numbers of months."""
    if not isinstance(declared, types.YearMonthIntervalType):
        return results
    sides = [field.name for field in results.schema if isinstance(field.dataType, types.ArrayType)]
    months, intervals = types.ArrayType(_MONTHS), types.ArrayType(declared)
    return results.withColumns({side: sf.col(side).cast(months).cast(intervals) for side in sides})


def refusal(message: str, *details: Column) -> Column:
    """A value that fails the job, in words that `own_errors` turns into an `InputError`."""
    return sf.raise_error(sf.concat(sf.lit(f"basketry.errors.InputError: {message}"), *details))


def _cleaned(items: Column, kind: types.DataType, plain: types.DataType) -> Column:
    if isinstance(kind, types.YearMonthIntervalType):
        items = items.cast(types.ArrayType(_MONTHS))
    items = items.cast(types.ArrayType(plain))
    if isinstance(plain, _FLOATS):
        return sf.transform(items, lambda item: _item_or_null(item, plain))
    return sf.array_remove(items, "") if isinstance(plain, types.StringType) else items


def _in_months(item: Column, kind: types.DataType) -> Column:
    return item.cast(_MONTHS) if isinstance(kind, types.YearMonthIntervalType) else item


def _key(field: types.StructField) -> Column:
    """A part of a basket's name. It is missing where an item would be."""
    key = column(field)
    return _item_or_null(key.cast("string") if isinstance(field.dataType, types.StringType) else key, field.dataType)


def _plain_type(kind: types.DataType, name: str) -> types.DataType:
    """The type in which Spark and Arrow agree on which items are equal: text loses its collation.

    PyArrow has no intervals of years and months, so those are numbers of months, as they are in Parquet.
    """
    if isinstance(kind, _NO_LABELS):
        raise InputError(
            f"The items of {name!r} are of type {kind.simpleString()}. Make them text, with to_json or a cast."
        )
    if isinstance(kind, types.YearMonthIntervalType):
        return types.IntegerType()
    return types.StringType() if isinstance(kind, types.StringType | types.NullType) else kind


def _item_or_null(item: Column, kind: types.DataType) -> Column:
    """Empty text and NaN are no items. Adding zero makes -0.0 and 0.0 the same one."""
    if isinstance(kind, _FLOATS):
        return sf.when(~sf.isnan(item), (item + 0).cast(kind))
    return sf.when(item != "", item) if isinstance(kind, types.StringType) else item


def _checked_weight(field: types.StructField) -> Column:
    weight, kind = column(field), field.dataType
    if isinstance(kind, types.StringType):
        return sf.udf(cell_weight, "long", useArrow=False)(weight)
    rule = f"A weight is a whole number of copies of a basket, from 0, but the column {field.name!r} has "
    if not isinstance(kind, types.NumericType | types.BooleanType):
        raise InputError(f"{rule}the type {kind.simpleString()}.")
    whole = weight.try_cast("long")
    shown = sf.concat(sf.coalesce(weight.cast("string"), sf.lit("null")), sf.lit("."))
    return sf.when((whole >= 0) & (whole.cast(kind) == weight), whole).otherwise(refusal(rule, shown))

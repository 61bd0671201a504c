"""`without`: the baskets, less one copy for each that is left out."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sf

from basketry.io.sources import read
from basketry.rows import Int64s
from basketry.spark.batches import labelled, labels_at
from basketry.spark.census import take_census
from basketry.spark.frames import Layout
from basketry.spark.relabelling import family, relabelled
from basketry.spark.shaping import item_type, refusal
from basketry.spark.sources import is_listed, load
from basketry.vocabulary import Label


def subtracted(baskets: DataFrame, without: Any, layout: Layout) -> DataFrame:
    """Mining fails if a basket of `without` is not there."""
    left_out = _from_list(without, baskets) if is_listed(without) else _from_table(without, layout, baskets)
    both = _signed(baskets, 1).union(_signed(left_out, -1))
    items = sf.array_sort(sf.array_distinct(sf.array_compact("items"))).alias("items")
    left = sf.sum("weight")
    absent = refusal("without holds a basket that the source lacks, or more copies of it than the source has.")
    remaining = both.groupBy(items).agg(sf.when(left >= 0, left.cast("long")).otherwise(absent).alias("weight"))
    return remaining.withColumn("items", sf.col("items").try_cast(types.ArrayType(item_type(baskets))))


def _signed(baskets: DataFrame, sign: int) -> DataFrame:
    weight = sf.col("weight") if "weight" in baskets.columns else sf.lit(1)
    return baskets.select("items", (weight.cast("decimal(28)") * sign).alias("weight"))


def _from_table(without: Any, layout: Layout, baskets: DataFrame) -> DataFrame:
    left_out, _ = load(without, layout.columns_if_there, baskets.sparkSession)
    if family(item_type(left_out)) == family(item_type(baskets)):
        return left_out
    census = take_census(left_out)
    named = _items_named(census.labels.to_pylist(), census.item_counts, baskets)
    return relabelled(left_out, census.labels, named, item_type(baskets))


def _from_list(without: Iterable[Any], baskets: DataFrame) -> DataFrame:
    """A list may mix types, so its labels are matched before they go to Spark."""
    listed = read(without, progress=False)
    labels, rows = listed.vocabulary.labels, listed.rows
    if {_plain_family(label) for label in labels} == {family(item_type(baskets))}:
        named = pa.array(labels)
    else:
        named = _items_named(labels, rows.item_counts(len(labels)), baskets)
    table = pa.table({"items": labelled(rows, named), "weight": rows.counts})
    return load(table, Layout(weight="weight").columns, baskets.sparkSession)[0]


def _plain_family(label: Label) -> str | None:
    """The `family` of the labels that Arrow is sure to hold unchanged."""
    if type(label) is int and label.bit_length() < 64:
        return "integer"
    return "string" if isinstance(label, str) else None


def _items_named(labels: list[Label], counts: Int64s, baskets: DataFrame) -> pa.Array:
    """The item that each label names, at the cost of a pass. One with a count of 0 need not name any."""
    census = take_census(baskets)
    vocabulary = census.vocabulary()
    ids = vocabulary.ids_of(labels)
    vocabulary.require(compress(labels, (ids < 0) & (counts > 0)), "without")
    return labels_at(census.labels, ids)

"""`mine` and `rules`: a frame of baskets in, a frame of results out."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, types

from basketry.association.constraints import Constraints
from basketry.association.measures import extra_measures
from basketry.options import MAX_STREAMED_RESULTS, Algorithm, Kind, Selection, Threshold, whole_number
from basketry.search.trail import Trail, unfold_in_batches
from basketry.spark.association import RuleJob
from basketry.spark.batches import CELLS_PER_BATCH, labelled
from basketry.spark.frames import Layout
from basketry.spark.job import Job, Resources
from basketry.spark.limits import checked, within_limit
from basketry.spark.session import own_errors
from basketry.spark.tasks import Legend
from basketry.spark.top_k import least_top_count


def mine(df: Any, items: str | None = None, **options: Any) -> DataFrame:
    """The frequent itemsets of a Spark frame, as a frame with MLlib's columns `items` and `freq`.

    `items` names the array column, if that is not "items" or the only one. For a long frame give `basket` and `item`.
    `weight` names a column of copies. A Parquet path, a pandas, Polars or Arrow table, or a list is taken too.

    The thresholds, `kind`, `min_len`, `max_len`, `include`, `exclude` and `without` are those of `basketry.mine`.
        partitions: the number of shards. By default it follows the cores and the size of the data.
        memory_limit: the most that a task may take. A larger shard is mined from disk.
        max_results: fail past this many itemsets. With it, they are mined during the call and persisted.
        algorithm: "auto" or "cofi".

    The items are counted during the call, and the itemsets are mined when the frame is used.
    """
    return mine_with_total(df, items=items, **options)[0]


def mine_with_total(
    df: Any,
    *,
    items: str | None = None,
    basket: Any = None,
    item: str | None = None,
    weight: str | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    kind: Kind = "all",
    min_len: int = 1,
    max_len: int | None = None,
    include: Any = None,
    exclude: Any = None,
    without: Any = None,
    partitions: int | None = None,
    memory_limit: int | str | None = None,
    max_results: int | None = None,
    algorithm: Algorithm = "auto",
) -> tuple[DataFrame, int]:
    """The itemsets, and the number of baskets."""
    threshold, selection = Threshold(min_support, min_count, top_k), Selection(kind, min_len, max_len, include, exclude)
    resources, max_results = Resources(partitions, memory_limit, algorithm), _limit(max_results)
    with own_errors():
        job = Job(df, Layout(items, basket, item, weight), without, selection, resources)
        least = min_count = threshold.count_among(job.n_baskets)
        if threshold.top_k is not None:
            least = least_top_count(job, threshold.top_k)
            min_count = 1 if kind == "maximal" else least
        schema = types.StructType().add("items", job.itemset_type).add("freq", "long")
        itemsets = job.run(min_count, partial(_write_itemsets, least, max_results), schema)
        return checked(itemsets, max_results, "itemsets"), job.n_baskets


def rules(
    df: Any,
    items: str | None = None,
    *,
    basket: Any = None,
    item: str | None = None,
    weight: str | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    without: Any = None,
    measures: str | Iterable[str] | None = None,
    partitions: int | None = None,
    memory_limit: int | str | None = None,
    max_results: int | None = None,
    algorithm: Algorithm = "auto",
    **constraints: Any,
) -> DataFrame:
    """The association rules of a Spark frame of baskets, with the options of `mine` and of `basketry.rules`.

    The columns are MLlib's `antecedent`, `consequent`, `confidence`, `lift` and `support`, then `freq` and any
    `measures`. MLlib gives only consequents of one item: `max_consequent_len=1` does the same.
    """
    threshold, wanted = Threshold(min_support, min_count, top_k), Constraints(**constraints)
    resources, max_results = Resources(partitions, memory_limit, algorithm), _limit(max_results)
    columns, selection = extra_measures(measures), Selection(max_len=wanted.longest)
    with own_errors():
        job = Job(df, Layout(items, basket, item, weight), without, selection, resources)
        rule_job = RuleJob(job, wanted, max_results and max(max_results, MAX_STREAMED_RESULTS))
        min_count = threshold.count_among(job.n_baskets)
        if threshold.top_k is not None:
            min_count = least_top_count(job, threshold.top_k, rule_job.tallies)
        return checked(rule_job.rules(min_count, columns, max_results), max_results, "rules")


def _limit(max_results: int | None) -> int | None:
    return None if max_results is None else whole_number(max_results, "max_results")


def _write_itemsets(least: int, most: int | None, trails: Iterable[Trail], legend: Legend) -> Iterator[pa.RecordBatch]:
    wanted = within_limit((trail.at_least(least) for trail in trails), most, "itemsets")
    for rows in unfold_in_batches(wanted, legend.places, CELLS_PER_BATCH):
        yield pa.record_batch({"items": labelled(rows, legend.labels), "freq": rows.counts})

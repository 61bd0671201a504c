"""`mine` and `rules`: a frame of baskets in, a frame of results out."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, types

from basketry.association.constraints import Constraints
from basketry.association.measures import extra_measures
from basketry.errors import InputError
from basketry.options import MAX_STREAMED_RESULTS, Selection, Threshold, whole_number
from basketry.search.trail import Trail, unfold_in_batches
from basketry.spark.association import RuleJob
from basketry.spark.batches import CELLS_PER_BATCH, labelled
from basketry.spark.frames import Layout
from basketry.spark.job import Job, Resources
from basketry.spark.limits import checked, within_limit
from basketry.spark.session import own_errors
from basketry.spark.shaping import as_declared
from basketry.spark.tasks import Legend
from basketry.spark.top_k import least_top_count


def mine(df: Any, items: str | None = None, **options: Any) -> DataFrame:
    """The frequent itemsets of a Spark frame, as a frame with MLlib's columns `items` and `freq`.

    `items` names the array column, if that is not "items" or the only one. For a long frame give `basket` and `item`.
    `weight` names a column of copies. Parquet paths, a pandas, Polars or Arrow table, or a list is taken too.

    The thresholds, `kind`, `min_len`, `max_len`, `include`, `exclude` and `without` are those of `basketry.mine`.
        partitions: the number of shards. By default it follows the cores and the size of the data.
        memory_limit: the most that a task may take. A larger shard is mined from disk.
        max_results: fail past this many itemsets. With it, they are mined during the call and persisted.
        algorithm: "auto" or "cofi".

    The items are counted during the call, and the itemsets are mined when the frame is used.
    """
    return mine_with_total(df, items=items, **options)[0]


def mine_with_total(df: Any, **options: Any) -> tuple[DataFrame, int]:
    """The itemsets, and the number of baskets."""
    selection, call = _taken(Selection, options), _Call(options)
    with own_errors():
        job = call.job(df, selection)
        least = min_count = call.threshold.count_among(job.n_baskets)
        if call.threshold.top_k is not None:
            least = least_top_count(job, call.threshold.top_k)
            min_count = 1 if selection.kind == "maximal" else least
        schema = types.StructType().add("items", job.itemset_type).add("freq", "long")
        itemsets = job.run(min_count, partial(_write_itemsets, least, call.max_results), schema)
        return checked(as_declared(itemsets, job.declared_type), call.max_results, "itemsets"), job.n_baskets


def rules(df: Any, items: str | None = None, **options: Any) -> DataFrame:
    """The association rules of a Spark frame of baskets, with the options of `mine` and of `basketry.rules`.

    The columns are MLlib's `antecedent`, `consequent`, `confidence`, `lift` and `support`, then `freq` and any
    `measures`. MLlib gives only consequents of one item: `max_consequent_len=1` does the same.
    """
    constraints, columns = _taken(Constraints, options), extra_measures(options.pop("measures", None))
    call = _Call({"items": items, **options})
    with own_errors():
        job = call.job(df, Selection(max_len=constraints.longest))
        rule_job = RuleJob(job, constraints, call.max_results and max(call.max_results, MAX_STREAMED_RESULTS))
        min_count = call.threshold.count_among(job.n_baskets)
        if call.threshold.top_k is not None:
            min_count = least_top_count(job, call.threshold.top_k, rule_job.tallies)
        return checked(rule_job.rules(min_count, columns, call.max_results), call.max_results, "rules")


class _Call:
    """The options that itemsets and rules share. Any other that is left is a mistake."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.threshold = _taken(Threshold, options)
        self._layout, self._resources = _taken(Layout, options), _taken(Resources, options)
        self._without, limit = options.pop("without", None), options.pop("max_results", None)
        self.max_results = None if limit is None else whole_number(limit, "max_results")
        if options:
            raise InputError(f"{min(options)} is not an option here. help(basketry.spark) lists them.")

    def job(self, df: Any, selection: Selection) -> Job:
        return Job(df, self._layout, self._without, selection, self._resources)


def _taken(group: Any, options: dict[str, Any]) -> Any:
    """A dataclass of the options that it has fields for, which are taken out of `options`."""
    given = {field.name: options.pop(field.name, None) for field in fields(group)}
    return group(**{name: value for name, value in given.items() if value is not None})


def _write_itemsets(least: int, most: int | None, trails: Iterable[Trail], legend: Legend) -> Iterator[pa.RecordBatch]:
    wanted = within_limit((trail.at_least(least) for trail in trails), most, "itemsets")
    for rows in unfold_in_batches(wanted, legend.places, CELLS_PER_BATCH):
        yield pa.record_batch({"items": labelled(rows, legend.labels), "freq": rows.counts})

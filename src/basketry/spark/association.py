"""Rules from itemsets that no one machine holds.

Call an itemset's highest rank its owner. Every subset of an owner's itemset is either another of its itemsets, or one
of those without the owner. So each itemset asks for a single count, that of its parent, and one shuffle gives each
group of owners every count that its rules need.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sf

from basketry.association.constraints import Constraints
from basketry.association.index import BYTES_PER_ITEMSET, CountIndex
from basketry.association.roles import Roles
from basketry.association.splitter import Splitter
from basketry.association.splitting import Demands
from basketry.association.table import Rules
from basketry.ranking import Ranking
from basketry.rows import Rows
from basketry.search.trail import Trail, unfold_in_batches
from basketry.spark.batches import CELLS_PER_BATCH, as_bytes, from_bytes, labelled, writable
from basketry.spark.job import Job
from basketry.spark.limits import check_limit, within_limit
from basketry.spark.shaping import as_declared
from basketry.spark.shares import Share, task_threads
from basketry.spark.tasks import Legend
from basketry.spark.top_k import TALLIES, tallied
from basketry.vocabulary import Vocabulary

_GROUPS_PER_SHARD = 16
_MEMBERS = "ranks binary, group int, freq long"
_MLLIB_MEASURES = ("confidence", "lift", "support")
_ADVICE = "More partitions make the groups smaller. So do a higher threshold and a max_len."

Finish = Callable[[Splitter, list[Rows]], Iterator[pa.RecordBatch]]


class RuleJob:
    """`job` mines all itemsets. `most_itemsets` bounds those of each shard."""

    def __init__(self, job: Job, constraints: Constraints, most_itemsets: int | None) -> None:
        self._job, self._most_itemsets = job, most_itemsets
        roles = Roles.of(constraints, job.vocabulary)
        self._demands = Demands.of(constraints, roles, job.n_baskets)
        job.item_counts[roles.flags == 0] = 0

    def rules(self, min_count: int, measures: tuple[str, ...], max_results: int | None) -> DataFrame:
        schema = types.StructType().add("antecedent", self._job.itemset_type).add("consequent", self._job.itemset_type)
        for name in (*_MLLIB_MEASURES, "freq", *measures):
            schema.add(name, "long" if name == "freq" or name.endswith("_count") else "double")
        finish = partial(_write_rules, self._job.legend(min_count), schema.names[2:], max_results)
        return as_declared(self._split(min_count, finish, schema), self._job.declared_type)

    def tallies(self, min_count: int) -> DataFrame:
        return self._split(min_count, _tally_rules, TALLIES)

    def _split(self, min_count: int, finish: Finish, schema: Any) -> DataFrame:
        job, roles, n_shards = self._job, self._demands.roles, self._job.n_shards(min_count)
        n_groups = _GROUPS_PER_SHARD * n_shards
        members = job.run(min_count, partial(_with_parents, n_groups, self._most_itemsets), _MEMBERS)
        counted = members.groupBy("ranks").agg(sf.max("freq").alias("freq"), sf.collect_set("group").alias("groups"))
        families = counted.select("ranks", "freq", sf.explode("groups").alias("group"))
        by_rank = roles._replace(flags=roles.flags[Ranking.of(job.item_counts, min_count).items])
        family = _Family(self._demands._replace(roles=by_rank), n_groups, job.share, finish)

        def split(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            yield from family.split(batches)

        return families.repartition(n_shards, "group").groupBy("group").applyInArrow(split, schema)


def _owners(itemsets: Rows) -> np.ndarray:
    return itemsets.items[itemsets.offsets[1:] - 1]


def _with_parents(n_groups: int, most: int | None, trails: Iterable[Trail], legend: Legend) -> Iterator[pa.RecordBatch]:
    """Each itemset with its count, and its parent with none, both under the group of its owner."""
    ranks = np.arange(len(legend.places), dtype=np.int32)
    for found in unfold_in_batches(within_limit(trails, most, "itemsets behind these rules"), ranks, CELLS_PER_BATCH):
        itemsets = found.sorted_within()
        groups = _owners(itemsets) % np.int32(n_groups)
        yield pa.record_batch(
            {"ranks": as_bytes(itemsets.offsets, itemsets.items), "group": groups, "freq": itemsets.counts}
        )
        offsets = itemsets.offsets - np.arange(itemsets.n_rows + 1)
        parents = as_bytes(offsets, np.delete(itemsets.items, itemsets.offsets[1:] - 1))
        asked = pa.record_batch({"ranks": parents, "group": groups, "freq": pa.nulls(itemsets.n_rows, pa.int64())})
        yield asked.filter(itemsets.lengths > 1)


@dataclass(frozen=True)
class _Family:
    """Splits the itemsets of one group of owners, which arrive mixed with their parents."""

    demands: Demands
    n_groups: int
    share: Share
    finish: Finish

    def split(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        budget, n_members = self.share.budget(), 0
        members, own = [], []
        for batch in batches:
            members.append(rows := from_bytes(batch["ranks"], writable(batch["freq"], np.int64)))
            own.append(rows.take(_owners(rows) % self.n_groups == batch["group"][0].as_py()))
            n_members += rows.n_rows
            budget.require(n_members * BYTES_PER_ITEMSET, "for a group of the itemsets behind these rules", _ADVICE)
        index = CountIndex.of(members, n_members, len(self.demands.roles.flags))
        yield from self.finish(Splitter(index, self.demands, task_threads()), own)


def _tally_rules(splitter: Splitter, itemsets: list[Rows]) -> Iterator[pa.RecordBatch]:
    for share in splitter.shares(itemsets):
        yield tallied(share.itemsets.counts, share.yields)


def _write_rules(
    legend: Legend, numbers: list[str], max_results: int | None, splitter: Splitter, itemsets: list[Rows]
) -> Iterator[pa.RecordBatch]:
    n_rules = 0
    for target in splitter.batches(itemsets, batch_bytes=4 * CELLS_PER_BATCH):
        check_limit(n_rules := n_rules + len(target.counts), max_results, "rules")
        rules = Rules(*target, Vocabulary(), splitter.demands.n_baskets)
        sides = {"antecedent": rules.antecedents, "consequent": rules.consequents}
        yield pa.record_batch(
            {name: labelled(rows.recoded(legend.places), legend.labels) for name, rows in sides.items()}
            | {name: rules.numbers("count" if name == "freq" else name) for name in numbers}
        )

"""One call's baskets and options on the driver, and the frame of shards that they lead to."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, types

from basketry.options import Selection, one_of, whole_number
from basketry.ranking import Ranking
from basketry.resources import MIB, parse_size
from basketry.rows import Int64s
from basketry.scale.plan import estimated_costs, plan_shards
from basketry.search.goal import Goal
from basketry.spark.census import take_census
from basketry.spark.checksum import input_changed
from basketry.spark.frames import Layout
from basketry.spark.routing import PARCELS, delivered
from basketry.spark.shaping import item_type
from basketry.spark.shares import Share, parallelism
from basketry.spark.sources import load
from basketry.spark.subtraction import subtracted
from basketry.spark.tasks import Emit, Legend, Tasks

_SHARDS_PER_CORE = 2
_CELLS_PER_SHARD = 64 * MIB


@dataclass(frozen=True)
class Resources:
    """How the shards are mined. `memory_limit` is for each task."""

    partitions: int | None = None
    memory_limit: Any = None
    algorithm: str = "auto"

    def __post_init__(self) -> None:
        one_of(self.algorithm, "On Spark, algorithm", ("auto", "cofi"))
        if self.partitions is not None:
            object.__setattr__(self, "partitions", whole_number(self.partitions, "partitions"))
        if self.memory_limit is not None:
            object.__setattr__(self, "memory_limit", max(parse_size(self.memory_limit), 1))


class Job:
    """Making one counts the items. It can then be run at several thresholds."""

    def __init__(self, source: Any, layout: Layout, without: Any, selection: Selection, resources: Resources) -> None:
        self.selection, self.resources = selection, resources
        self._baskets, self.declared_type = load(source, layout.columns)
        self.session = self._baskets.sparkSession
        if without is not None:
            self._baskets = subtracted(self._baskets, without, layout)
        self.itemset_type = types.ArrayType(item_type(self._baskets))
        self._census = take_census(self._baskets)
        self.n_baskets, self.vocabulary = self._census.n_baskets, self._census.vocabulary()
        self._included, excluded = self.vocabulary.require_apart(selection.include, selection.exclude)
        if self._included:
            whole, self._census = self._census, take_census(self._baskets, self._census.labels.take(self._included))
            if self._census.checksum != whole.checksum:
                raise input_changed()
        self.item_counts = self._census.item_counts.copy()
        self.item_counts[self._included + excluded] = 0

    @property
    def highest_count(self) -> int:
        """No selected itemset has a higher count."""
        return self._census.n_baskets if self._included else int(self.item_counts.max(initial=0))

    @cached_property
    def share(self) -> Share:
        return Share.of(self.session, self.resources.memory_limit)

    @cached_property
    def _cores(self) -> int:
        return parallelism(self.session)

    def n_shards(self, min_count: int) -> int:
        """The number asked for, or enough to fill the cores and to keep each shard's projections small."""
        counts = Ranking.of(self.item_counts, min_count).counts
        wanted = self.resources.partitions or max(
            _SHARDS_PER_CORE * self._cores, int(self._costs(counts).sum()) // _CELLS_PER_SHARD
        )
        return max(min(wanted, len(counts)), 1)

    def _costs(self, counts: Int64s) -> Any:
        return estimated_costs(counts, self._census.n_baskets, self.selection.kind != "all")

    def legend(self, min_count: int) -> Legend:
        """The included items get the ranks after the last."""
        by_rank = np.array([*Ranking.of(self.item_counts, min_count).items, *self._included], np.int32)
        ids, places = np.unique(by_rank, return_inverse=True)
        return Legend(self._census.labels.take(ids), places.astype(np.int32))

    def run(self, min_count: int, emit: Emit, schema: Any) -> DataFrame:
        """What `emit` makes of the trails of each shard. Nothing runs until the frame is used."""
        counts, goal = Ranking.of(self.item_counts, min_count).counts, Goal.of(self.selection, min_count)
        searches = len(counts) and goal.max_len > len(self._included)
        tasks = Tasks(
            legend=self.legend(min_count),
            counts=counts,
            support=self._census.n_baskets,
            checksum=self._census.checksum,
            groups=plan_shards(self._costs(counts), self.n_shards(min_count)) if searches else [],
            goal=goal,
            algorithm=self.resources.algorithm,
            share=self.share,
            emit=emit,
        )
        return delivered(self._baskets.mapInArrow(tasks.send, PARCELS), tasks.n_shards).mapInArrow(tasks.mine, schema)

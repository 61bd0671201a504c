"""The executors' work with no Spark around it, which is quick enough to try every case with many numbers of shards."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from basketry.options import Selection
from basketry.ranking import Ranking
from basketry.rows import Rows
from basketry.scale import shards
from basketry.scale.plan import estimated_costs, plan_shards
from basketry.search.goal import Goal
from basketry.search.trail import unfold
from basketry.spark.batches import Chunk, labelled
from basketry.spark.checksum import checksum_of
from basketry.spark.routing import parcels, unpacked
from basketry.spark.shares import Share
from basketry.spark.tasks import Legend, Tasks
from tests import oracle
from tests.contract import KINDS, random_baskets


def listed(trails, legend):
    rows = unfold(list(trails), legend.places, 1)
    return zip(map(frozenset, labelled(rows, legend.labels).to_pylist()), rows.counts.tolist(), strict=True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_shards", [1, 4, 64])
@pytest.mark.parametrize("spills", [False, True])
def test_each_itemset_comes_from_one_shard(kind, n_shards, spills, monkeypatch):
    spilled, of_batches = [], shards.ShardedSearch.of_batches
    monkeypatch.setattr(shards.ShardedSearch, "of_batches", lambda *given: spilled.append(1) or of_batches(*given))
    if spills:
        monkeypatch.setattr(shards, "_LARGEST_ROOM", 3000)
    baskets = random_baskets(n_shards, 600, 40, 7)
    ranking = Ranking.of(Rows.of(baskets).item_counts(40), 3)
    groups = plan_shards(estimated_costs(ranking.counts, len(baskets), kind != "all"), n_shards)
    legend, goal = Legend(pa.array(range(40)), ranking.items), Goal.of(Selection(kind), 3)
    checksum = checksum_of(Chunk.of([pa.record_batch({"items": baskets})]))
    tasks = Tasks(legend, ranking.counts, len(baskets), checksum, groups, goal, "auto", Share(), listed)
    halves = [pa.record_batch({"items": baskets[half::2]}) for half in (0, 1)]
    sent = pa.Table.from_batches(parcel for half in halves for parcel in tasks.send([half]))
    found = [
        itemset
        for shard in range(len(groups))
        for itemset in tasks.mine(sent.filter(pc.field("shard") == shard).combine_chunks().to_batches())
    ]
    assert (dict(found), len(found)) == (expected := oracle.itemsets(baskets, min_count=3, kind=kind), len(expected))
    assert bool(spilled) == spills


@pytest.mark.parametrize("largest", [255, 256, 65_535, 65_536])
def test_a_basket_travels_whole_and_once_to_a_shard(largest):
    rows = Rows.of([range(largest + 1), [1]], [2**40, 1])
    (parcel,) = parcels(rows, [np.array([0, 2], np.int32)], largest + 1, witnesses=True)
    shard, (arrived,) = parcel["shard"][0].as_py(), unpacked(parcel)
    assert (shard, arrived.items.tolist(), arrived.counts.tolist()) == (0, list(range(largest + 1)), [2**40])

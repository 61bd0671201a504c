import datetime
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark import TaskContext
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import functions as sf

import basketry as bk
from basketry.spark import mine, rules
from tests import oracle, rules_oracle
from tests.contract import random_baskets, words
from tests.spark.helpers import frame_of, itemsets_in, rules_in

DENSE = random_baskets(2, 300, 12, 7)
SIDES = ["antecedent_count", "consequent_count"]


def test_the_frames_equal_mllibs(spark):
    frame = frame_of(spark, DENSE)
    model = FPGrowth(minSupport=0.0501, minConfidence=0.601).fit(frame)
    itemsets = mine(frame, min_support=0.0501)
    assert itemsets.dtypes == model.freqItemsets.dtypes
    assert itemsets_in(itemsets) == itemsets_in(model.freqItemsets)

    def measured(rules):
        return {(frozenset(row[0]), *row[1], place): row[place] for row in rules.collect() for place in (2, 3, 4)}

    ours = rules(frame, min_support=0.0501, min_confidence=0.601, max_consequent_len=1)
    assert ours.dtypes == [*model.associationRules.dtypes, ("freq", "bigint")]
    assert measured(ours) == pytest.approx(measured(model.associationRules))


@pytest.mark.parametrize(
    "options",
    [
        {"min_count": 8, "partitions": 3},
        {"min_support": 0.03, "min_confidence": 0.2, "min_lift": 1.1, "consequent": [1, 4], "exclude": [0]},
        {"min_count": 5, "include": [2], "antecedent": [0, 1, 2, 3], "max_consequent_len": 2, "min_len": 3},
        {"min_count": 5, "max_len": 3, "without": DENSE[::4], "partitions": 1},
        {"top_k": 30, "min_confidence": 0.8, "partitions": 2},
        {"min_count": 1000},
    ],
    ids=lambda options: ", ".join(options),
)
def test_rules_match_the_oracle(spark, options):
    expected = rules_oracle.rules(DENSE, **{name: value for name, value in options.items() if name != "partitions"})
    assert rules_in(rules(frame_of(spark, DENSE), measures=SIDES, **options)) == expected


@pytest.mark.parametrize(
    "baskets",
    [
        [["p", "p", None, "q"], None, [], [None], ["", "p"], ["P", " p"]],
        [[0.0, math.nan, 1.5], [-0.0, 0.0, None], None, [math.nan]],
        [[datetime.date(2024, 2, 29), datetime.date(1999, 1, 1)], [datetime.date(2024, 2, 29)]],
        [[Decimal("1.50"), Decimal("2.00")], [Decimal("1.50")]],
        [[2**62 + 1, 2**62], [2**62, -1]],
    ],
    ids=["text", "floats", "dates", "decimals", "large integers"],
)
def test_nulls_repeats_and_labels_are_as_on_one_machine(spark, baskets):
    for options in ({"min_support": 0.2}, {"min_support": 0.34, "include": baskets[0][0]}):
        expected = bk.mine(baskets, **options).to_dict()
        assert itemsets_in(mine(frame_of(spark, baskets), partitions=1, **options)) == expected


def test_a_collation_does_not_merge_items(spark):
    frame = frame_of(spark, words("pP, p")).select(sf.col("items").cast("array<string collate utf8_lcase>"))
    assert itemsets_in(mine(frame, min_count=1)) == oracle.itemsets(words("pP, p"), min_count=1)


def test_a_long_frame(spark):
    rows = [
        (1, "a", "p", 2),
        (1, "a", "q", 2),
        (1, "a", "p", 2),
        (1, "b", "p", 1),
        (2, "a", None, 3),
        (None, "a", "q", None),
        (3, "", "q", 1),
    ]
    frame = spark.createDataFrame(rows, "day int, `till.no` string, `a``b` string, copies int")
    options = {"basket": ["day", "till.no"], "item": "a`b", "weight": "copies"}
    assert itemsets_in(mine(frame, min_support=0.5, **options)) == {frozenset("p"): 3}
    with pytest.raises(bk.InputError, match="varies within a basket"):
        mine(frame, min_count=1, **options | {"basket": "day"})


def test_tables_lists_paths_and_empty_frames(spark, tmp_path):
    baskets = words("pq, p")
    table = pd.DataFrame({"id": [1, 2], "bought": baskets})
    table.to_parquet(tmp_path / "baskets.parquet")
    for source in (table, [set(basket) for basket in baskets], tmp_path / "baskets.parquet"):
        assert itemsets_in(mine(source, min_count=2)) == {frozenset("p"): 2}
    nothing = mine([], min_support=0.5)
    assert (nothing.columns, nothing.count()) == (["items", "freq"], 0)


def test_cofi_runs_in_the_shards(spark):
    options = {"min_count": 4, "kind": "closed"}
    assert itemsets_in(mine(frame_of(spark, DENSE), algorithm="cofi", **options)) == oracle.itemsets(DENSE, **options)


def test_top_k_backs_away_from_a_flood(spark):
    baskets = [list(range(40))] * 2 + [[100, 101]] * 9 + [[102, 103]] * 4
    found = mine(frame_of(spark, baskets), top_k=5, partitions=1)
    assert itemsets_in(found) == oracle.itemsets(baskets[2:], top_k=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": None}, "exactly one"),
        ({"items": "itms"}, "Did you mean 'items'"),
        ({"items": "copies"}, "not arrays"),
        ({"basket": "copies"}, "needs item"),
        ({"basket": "copies", "item": "items"}, "to_json"),
        ({"weight": "copies"}, r"whole number .* has 1\.5\.$"),
        ({"include": ["P"]}, "Did you mean 'p'"),
        ({"without": [["q"]]}, "without holds a basket"),
        ({"without": [[1]]}, "without names 1, which is not an item"),
        ({"minSupport": 0.1}, "minSupport is not an option"),
        ({"partitions": 0}, "partitions must be"),
        ({"algorithm": "feline"}, "auto, cofi"),
    ],
)
def test_mistakes_are_named(spark, options, message):
    with pytest.raises(bk.InputError, match=message):
        mine(frame_of(spark, words("pq, p"), [1.0, 1.5]), **{"min_count": 1} | options)


def test_limits(spark):
    assert mine([list("pqr")], min_count=1, max_results=7, partitions=3).unpersist().count() == 7
    for baskets, options, message in [
        ([list("pqr")], {"max_results": 6, "partitions": 3}, "more than 6 itemsets"),
        ([range(60)], {"max_results": 10**8}, "max_results"),
        ([list("pqr")], {"max_results": 7, "memory_limit": "1MiB"}, "memory_limit"),
    ]:
        with pytest.raises(bk.LimitError, match=message):
            mine(baskets, min_count=1, **options)
    with pytest.raises(bk.LimitError, match="more than 11 rules"):
        rules([list("pqr")], min_count=1, max_results=11)
    with pytest.raises(bk.LimitError, match="weights add up"):
        mine(frame_of(spark, words("p, q"), [2**62, 2**62]), weight="copies", min_count=1)


def test_retried_tasks_duplicate_nothing(spark, tmp_path):
    def failing_once(stage):
        def pass_on(batches):
            yield from batches
            if TaskContext.get().attemptNumber() == 0:
                (tmp_path / stage).touch()
                raise OSError("lost")

        return pass_on

    frame = frame_of(spark, DENSE)
    found = mine(frame.mapInArrow(failing_once("sending"), frame.schema), min_count=5, partitions=2)
    assert itemsets_in(found.mapInArrow(failing_once("mining"), found.schema)) == oracle.itemsets(DENSE, min_count=5)
    assert {path.name for path in tmp_path.iterdir()} == {"sending", "mining"}


def test_a_shard_larger_than_its_memory(spark):
    items = np.random.default_rng(1).integers(0, 3000, (500_000, 10), np.int32)
    table = pa.table({"items": pa.FixedSizeListArray.from_arrays(items.ravel(), 10).cast(pa.list_(pa.int32()))})
    found = mine(table, min_count=14, kind="maximal", partitions=1, memory_limit="150MiB")
    assert itemsets_in(found) == bk.mine(items.tolist(), min_count=14, kind="maximal").to_dict()

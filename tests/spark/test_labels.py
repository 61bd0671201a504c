"""A label names the same item as on one machine, whatever its type and whatever the time zones."""

import datetime
import time
from decimal import Decimal

import pyarrow as pa
import pytest

import basketry as bk
from basketry.spark import mine, rules
from basketry.spark.batches import Chunk

# New York's clocks skipped the first of these times, and showed the same time at both of the others.
SKIPPED = datetime.datetime(2025, 3, 9, 2, 30)
EARLY, LATE = (datetime.datetime(2025, 11, 2, hour, 30, tzinfo=datetime.UTC) for hour in (5, 6))


@pytest.fixture
def far_from_utc(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        time.tzset()
        yield
    time.tzset()
    spark.conf.unset("spark.sql.session.timeZone")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (SKIPPED, datetime.datetime.min),
        (EARLY, LATE),
        (datetime.date(1582, 10, 10), datetime.date.max),
        (Decimal("1.50"), Decimal("2.00")),
        (b"\xff", b""),
        (0.1, float("inf")),
        (False, True),
        (datetime.timedelta(1), datetime.timedelta(microseconds=-1)),
    ],
    ids=lambda label: type(label).__name__,
)
def test_tasks_find_the_baskets_that_hold_an_item_of_any_type(one, other):
    baskets = pa.record_batch({"items": [[other], [one, other], [one], []], "weight": [1, 2, 3, 4]})
    labels = pa.array([one, other])
    assert Chunk.of([baskets]).holding(labels[:1]).counts.tolist() == [2, 3]
    assert Chunk.of([baskets]).holding(labels).counts.tolist() == [2]
    assert Chunk.of([baskets[:1]]).holding(labels).n_rows == 0


def test_times_with_no_zone(spark, far_from_utc):
    other = datetime.datetime(2025, 1, 1)
    baskets = [[SKIPPED, other], [SKIPPED, other], [SKIPPED], [other]]
    options = {"min_count": 1, "include": SKIPPED, "without": [[SKIPPED, str(other)]]}
    found = mine(baskets, partitions=1, **options).toArrow().to_pylist()
    assert {frozenset(row["items"]): row["freq"] for row in found} == bk.mine(baskets, **options).to_dict()


def test_times_with_a_zone_by_value_and_as_text(spark, far_from_utc):
    in_india = LATE.astimezone(datetime.timezone(datetime.timedelta(hours=5.5)))
    options = {"antecedent": str(EARLY), "consequent": in_india, "without": pa.table({"items": [[str(EARLY)]]})}
    found = rules([[EARLY, LATE], [EARLY], [EARLY]], min_count=1, partitions=1, **options)
    assert found.select("antecedent", "consequent", "confidence").toArrow().to_pylist() == [
        {"antecedent": [EARLY], "consequent": [LATE], "confidence": 0.5}
    ]


def test_intervals_of_years_are_named_in_months(spark):
    frame = spark.sql("select array(interval 1 year, interval 2 years) as items")
    found = mine(frame, min_count=1, exclude=12, without=[], partitions=1)
    assert found.selectExpr("cast(items as string)").collect() == [("[INTERVAL '2' YEAR]",)]


def test_two_spellings_cannot_include_and_exclude_one_item(spark):
    with pytest.raises(bk.InputError, match="'1' is in both include and exclude"):
        mine([["1"]], min_count=1, include=1, exclude="1")

"""An input that is not the same on each read fails the job."""

import datetime
from decimal import Decimal
from itertools import combinations

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basketry as bk
from basketry.spark import mine, rules
from basketry.spark.batches import Chunk
from basketry.spark.checksum import checksum_of, wrapped
from tests.contract import words

FIRST = "pq, pq, rs, rs, t"
CHANGED = "changed between two reads"


def checksum(baskets, weights=None):
    return checksum_of(Chunk.of([pa.record_batch({"items": baskets} | ({"weight": weights} if weights else {}))]))


def changing(spark, folder, *reads):
    """A frame that gives each of these in turn, and the last from then on."""
    for place, text in enumerate(reads):
        pq.write_table(pa.table({"items": words(text) if text else []}), folder / f"{place}.parquet")

    def next_read(_):
        current, *later = sorted(folder.iterdir())
        yield from pq.read_table(current).to_batches()
        if later:
            current.unlink()

    return spark.range(1, numPartitions=1).mapInArrow(next_read, "items array<string>")


def test_every_change_alters_the_checksum():
    others = [
        "pq, pq, rs, rs, tz",
        "pq, pq, rs, rs, z",
        "pq, pq, rs, rs, t, t",
        "pq, pq, rs, rs",
        "pr, pr, qs, qs, t",
        "pqt, pq, rs, rs",
    ]
    baskets = words(FIRST)
    checksums = [0, checksum(baskets), checksum([*baskets, []]), *(checksum(words(text)) for text in others)]
    checksums += [checksum(baskets, [*weights, 1]) for weights in ([2, 1, 1, 1], [1, 1, 2, 1], [1, 1, 1, 0])]
    checksums += [checksum(baskets, weights) for weights in ([2**62, 0, 0, 0, 0], [0, 0, 2**62, 0, 0])]
    assert len(set(checksums)) == len(checksums)


def test_every_way_to_deal_integers_into_two_baskets_has_its_own_checksum():
    items = set(range(12))
    checksums = [checksum([[*half], [*items - {*half}]]) for half in combinations(items, 6) if 0 in half]
    assert len(set(checksums)) == len(checksums)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("p", "p\0"),
        (b"", b"\0"),
        (True, False),
        (0.5, 1.5),
        (Decimal("1.5"), Decimal("2.5")),
        (datetime.date.min, datetime.date.max),
        (datetime.timedelta(1), datetime.timedelta(2)),
    ],
)
def test_order_repeats_nulls_and_partitions_leave_the_checksum_alone(one, other):
    assert checksum([[one]]) != checksum([[other]])
    assert checksum([[one, other], [other]]) == wrapped(checksum([[other, None]]) + checksum([[other, one, other]]))


@pytest.mark.parametrize(
    ("second", "call", "options"),
    [
        ("", mine, {"min_count": 2}),
        ("pq, pq, t", mine, {"min_count": 2, "kind": "maximal", "algorithm": "cofi"}),
        ("pqz, pqz, rs, rs, t", mine, {"min_count": 2, "kind": "closed"}),
        ("pq, pq, rs, rs, t x3", mine, {"min_count": 3}),
        ("pr, pr, qs, qs, t", rules, {"min_count": 2}),
    ],
    ids=["empty", "a shard gets nothing", "a new item", "nothing was frequent", "other combinations"],
)
def test_an_action_fails_if_the_input_changed(spark, tmp_path, second, call, options):
    found = call(changing(spark, tmp_path, FIRST, second), partitions=2, **options)
    with pytest.raises(Exception, match=CHANGED):
        found.first()


@pytest.mark.parametrize(
    ("n_same_reads", "call", "options"),
    [
        (1, mine, {"min_support": 0.4, "include": "p"}),
        (2, rules, {"top_k": 1}),
    ],
    ids=["between the counts", "between the tries"],
)
def test_a_call_fails_if_the_input_changes_between_its_passes(spark, tmp_path, n_same_reads, call, options):
    with pytest.raises(bk.InputError, match=CHANGED):
        call(changing(spark, tmp_path, *[FIRST] * n_same_reads, f"{FIRST}, r"), partitions=1, **options)

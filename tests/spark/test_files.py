"""Parquet files whose schemas differ are read as on one machine."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import basketry as bk
from basketry.cli import run
from basketry.spark import mine
from tests.spark.helpers import itemsets_in

ARRAYS = {"items": [[1, 2]], "copies": [1]}
LINES = {"order": [1, 1, 2], "item": ["p", "q", "p"]}
LONG = {"basket": "order", "item": "item"}


def saved(folder, *tables):
    """The names fall as the files follow each other, and need escapes in a URI."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [str(folder / f"{9 - place} %.parquet") for place in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        pq.write_table(pa.table(table), path)
    return paths


def test_array_columns_may_differ_in_name(spark, tmp_path):
    saved(tmp_path, {"items": [[1, 2], None]}, {"goods": [[1, 3]]})
    assert itemsets_in(mine(tmp_path, min_support=0.6, partitions=1)) == {frozenset([1]): 2}


def test_later_files_take_the_type_of_the_first(spark, tmp_path):
    narrow = {"items": pa.array([[1, 2]], pa.list_(pa.int32())), "copies": [1]}
    paths = saved(tmp_path, narrow, {"Copies": ["2"], "goods": [["1", str(2**40), None]]})
    expected = bk.mine(bk.Source(paths, weight="copies"), min_count=1).to_dict()
    assert expected[frozenset([1])] == 3
    assert itemsets_in(mine(paths, weight="copies", min_count=1, partitions=1)) == expected


def test_a_basket_may_lie_in_files_that_differ_and_take_its_key_from_their_folder(spark, tmp_path):
    saved(tmp_path / "shop=A", LINES, {"ITEM": ["q"], "Order": pa.array([2], pa.int8())})
    saved(tmp_path / "shop=B", LINES)
    found = mine(tmp_path, basket=["shop", "order"], item="item", min_count=3, partitions=1)
    assert itemsets_in(found) == {frozenset("p"): 4, frozenset("q"): 3, frozenset("pq"): 3}


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([LINES, {"item": ["p"]}], LONG, "basket names 'order'"),
        ([ARRAYS, {"items": [[1]]}], {"weight": "copies"}, "weight names 'copies'"),
        ([LINES, {"order": ["1"], "item": ["p"]}], LONG, "basket ids"),
        ([ARRAYS, {"items": [["007"]]}], {}, "'007' is of another type"),
    ],
    ids=["no key", "no weight", "keys of two types", "text that is no integer"],
)
def test_what_one_machine_refuses_is_refused_with_the_name_of_the_file(spark, tmp_path, tables, options, message):
    paths = saved(tmp_path, *tables)
    with pytest.raises(bk.InputError):
        bk.read(paths, **options)
    with pytest.raises(bk.InputError, match=message) as refused:
        mine(paths, min_count=1, **options)
    assert paths[1] in str(refused.value)


def test_a_file_that_spark_would_pass_over_is_refused(spark, tmp_path):
    with pytest.raises(bk.InputError, match="Rename it"):
        mine([*saved(tmp_path, ARRAYS), tmp_path / "_more.parquet"], min_count=1)


def test_the_command_takes_a_time_as_text_and_writes_it_with_its_zone(spark, tmp_path):
    noon = datetime.datetime(2025, 3, 1, 12, tzinfo=datetime.UTC)
    paths = saved(tmp_path, {"items": [[noon]]})
    options = ["--min-count", "1", "--include", str(noon), "-o", str(tmp_path / "out")]
    assert run(["mine", *paths, "--spark", "local[2]", *options]) == 0
    assert bk.read_itemsets(tmp_path / "out").to_dict() == {frozenset([noon]): 1}

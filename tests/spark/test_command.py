"""`basketry mine --spark`, Spark Connect, and what happens where something is not installed."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest

from basketry.cli import run
from tests import oracle, rules_oracle
from tests.contract import random_baskets

BASKETS = random_baskets(3, 200, 15, 6)

OVER_CONNECT = """
import json, sys
from pyspark import SparkContext
from pyspark.sql import SparkSession
from basketry.spark import mine, mine_parquet, rules
from basketry.spark.shares import Share

address, source, halves, output = sys.argv[1:]
frame = SparkSession.builder.remote(address).getOrCreate().read.parquet(source)
assert Share.of(frame.sparkSession, None).executor_cores == 2
assert "connect" in type(frame).__module__
itemsets = mine(frame, top_k=20, kind="closed", include=[1]).collect()
found = rules(frame, min_count=6, partitions=2).select("antecedent", "consequent", "freq").collect()
mine_parquet(address, [halves], output, min_count=4, kind="maximal")
assert SparkContext._gateway is None
print(json.dumps([itemsets, found]))
"""


@pytest.fixture
def source(tmp_path):
    pl.DataFrame({"items": BASKETS}).write_parquet(tmp_path / "baskets.parquet")
    return str(tmp_path / "baskets.parquet")


def written(folder):
    table = pl.read_parquet(folder / "*.parquet")
    assert table.columns == ["items", "count", "support"]
    return {frozenset(items): count for items, count, _ in table.rows()}


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def test_from_parquet_to_parquet(spark, source, tmp_path, capsys):
    pl.DataFrame({"items": BASKETS[:50]}).write_parquet(tmp_path / "old.parquet")
    options = ["--min-support", "2%", "--kind", "closed", "--exclude", "3", "--without", str(tmp_path / "old.parquet")]
    assert run(["mine", source, "--spark", "local[2]", "-o", str(tmp_path / "out"), *options]) == 0
    expected = oracle.itemsets(BASKETS[50:], min_support=0.02, kind="closed", exclude=[3])
    assert written(tmp_path / "out") == expected
    assert all(support == count / 150 for _, count, support in pl.read_parquet(tmp_path / "out/*.parquet").rows())
    assert f"Wrote {len(expected):,} itemsets" in capsys.readouterr().err


def test_a_failure_is_one_line_and_leaves_nothing(spark, source, tmp_path, capsys):
    (tmp_path / "text.csv").write_text("milk,tea\nmilk,bread\n")
    for arguments, message in [
        ([str(tmp_path / "absent")], "does not exist"),
        ([str(tmp_path / "text.csv")], "Parquet"),
        ([source, "--max-results", "3"], "--max-results"),
        ([source, "--sep", ";"], "sep"),
        ([source, "-o", source], "exists already"),
    ]:
        assert run(["mine", "--spark", "local[2]", "--min-count", "2", "-o", str(tmp_path / "out"), *arguments]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line
        assert not (tmp_path / "out").exists()


def test_over_spark_connect(spark, connect_port, source, tmp_path):
    pl.DataFrame({"items": BASKETS[::2]}).write_parquet(tmp_path / "half1.parquet")
    pl.DataFrame({"goods": BASKETS[1::2]}).write_parquet(tmp_path / "half2.parquet")
    done = python("-c", OVER_CONNECT, f"sc://127.0.0.1:{connect_port}", source, tmp_path / "half*", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    itemsets, rules = json.loads(done.stdout)
    expected = oracle.itemsets(BASKETS, top_k=20, kind="closed", include=[1])
    assert {frozenset(items): count for items, count in itemsets} == expected
    expected = {sides: counts[0] for sides, counts in rules_oracle.rules(BASKETS, min_count=6).items()}
    assert {(frozenset(left), frozenset(right)): count for left, right, count in rules} == expected
    assert written(tmp_path / "out") == oracle.itemsets(BASKETS, min_count=4, kind="maximal")


@pytest.mark.parametrize(
    ("setup", "advice"),
    [("os.environ['JAVA_HOME'] = os.devnull", "Java 17"), ("sys.modules['pyspark'] = None", 'pip install ".[spark]"')],
)
def test_what_is_missing_is_named_in_one_line(setup, advice, source, tmp_path):
    program = f"import os, sys; {setup}; from basketry.cli import main; main()"
    done = python("-c", program, "mine", source, "--min-count", "2", "--spark", "local", "-o", tmp_path / "out")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert advice in line

"""New rows of a table get the bins of the baskets that they meet."""

import json
import random
from collections import Counter

import pandas as pd
import polars as pl
import pytest

import basketry as bk
from basketry.cli import run

pytestmark = pytest.mark.filterwarnings("ignore:The numbers in")
PEOPLE = pl.DataFrame({"age": range(20, 70), "plan": ["student"] * 10 + ["family"] * 30 + ["senior"] * 10})
NEW = pl.DataFrame({"age": [23, 99]})


def labels(source, **options):
    return [min(basket) for basket in bk.read(source, layout="table", **options)]


@pytest.fixture(params=["memory", "parquet", "csv", "jsonl"])
def rules(request, tmp_path):
    table = bk.Source(PEOPLE, layout="table")
    found = bk.rules(table, min_count=5, min_confidence=0.9, consequent=["plan=student", "plan=senior"])
    if request.param == "memory":
        return found
    found.write(path := tmp_path / f"rules.{request.param}")
    return bk.read_rules(path)


def test_recommendations_use_the_bins_of_the_rules(rules, saved):
    def offers(source, **options):
        return rules.recommend(source, **options).select("basket", "item").rows()

    expected = [(0, "plan=student"), (1, "plan=senior")]
    for source in (NEW, NEW.to_pandas(), NEW.cast(pl.Float32), saved("age\n23\n99\n"), saved("age;city\n29,5;x\n60;y")):
        assert offers(source, layout="table") == offers(source) == offers(source, layout="table", bins=5) == expected
    assert offers(bk.read(NEW, layout="table")) == offers([["age=23"], ["age=99"]]) == expected
    many = pl.DataFrame({"age": range(200)})
    assert Counter(item for _, item in offers(many, layout="table")) == {"plan=student": 30, "plan=senior": 140}
    with pytest.raises(bk.InputError, match="does not fit"):
        offers(bk.read(many, layout="table"))


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_a_column_that_kept_its_values_keeps_them(saved, dtype):
    rules = bk.rules(bk.Source(saved("price,size\n1.10,S\n1.10,S\n2.00,L\n"), layout="table"), min_count=1)
    frame = rules.recommend(pl.DataFrame({"price": [1.1, 2, 3, 4, 5, 6, 7]}, {"price": dtype}), layout="table")
    assert frame.select("basket", "item").rows() == [(0, "size=S"), (1, "size=L")]


@pytest.mark.parametrize("holder", ["tree", "window", "store"])
def test_later_batches_use_the_bins_of_the_first(holder, tmp_path):
    held = {"tree": bk.CatsTree, "window": lambda: bk.Window(size=99), "store": lambda: bk.Store(tmp_path / "s")}[
        holder
    ]()
    held.add_many(PEOPLE, layout="table", ignore="plan")
    held.add_many(pl.DataFrame({"age": range(10)}), layout="table")
    held.add_many(bk.read(NEW, layout="table"))
    held.add(["age=24", "age=25"])
    middle = {f"age=[{low}, {low + 10})": 10 for low in (30, 40, 50)}
    assert held.item_counts() == {"age=[-inf, 30)": 22, "age=[60, inf)": 11} | middle
    if holder != "window":
        held.remove_many(NEW, layout="table")
        assert len(held) == 61


def test_rows_to_leave_out_use_the_bins_of_the_source():
    table = bk.Source(PEOPLE, layout="table")
    left = bk.mine(table, min_count=1, without=bk.Source(PEOPLE[:8], layout="table"))
    assert (left.n_baskets, left.count_of("age=[-inf, 30)")) == (42, 2)


def test_edges():
    ages = pl.DataFrame({"age": [5.0, 18, 64.5, 65]})
    expected = ["age=[-inf, 18)", "age=[18, 65)", "age=[18, 65)", "age=[65, inf)"]
    for bins in ([18, 65], (-float("inf"), 18, 65.0, float("inf")), pd.Series([18, 65]), {"Age": [18, 65]}):
        assert labels(ages, bins=bins) == expected
    both = pl.DataFrame({"age": range(10), "day": range(10, 0, -1), "zip": range(100, 110)})
    basket = next(iter(bk.read(both, layout="table", item=both.columns, bins={"age": [3], "day": 2, "zip": 0})))
    assert basket == {"age=[-inf, 3)", "day=[6, inf)", "zip=100"}


def test_any_edge_is_read_back_exactly_from_its_label():
    rng = random.Random(0)
    edges = sorted(rng.uniform(-1, 1) * 10 ** rng.randint(-20, 14) for _ in range(50))
    table = pl.DataFrame({"x": edges})
    tree = bk.CatsTree(table, layout="table", bins=edges)
    tree.add_many(table, layout="table")
    assert list(tree.item_counts().values()) == [2] * 50


@pytest.mark.parametrize("bins", [[], [3, 2], [1, 1], ["a"], [float("nan")], "3", -1, {"height": 2}, {"age": 1.5}])
def test_bad_bins_are_refused(bins):
    with pytest.raises(bk.InputError, match="bins"):
        labels(NEW, bins=bins)


@pytest.mark.parametrize(
    ("bins", "expected"),
    [
        (["0"], {"a=1", "b=5"}),
        (["2,6"], {"a=[-inf, 2)", "b=[2, 6)"}),
        (["0", "b=2,"], {"a=1", "b=[2, inf)"}),
    ],
)
def test_bins_on_the_command_line(saved, capsys, bins, expected):
    options = [f"--bins={one}" for one in bins]
    assert not run(["mine", str(saved("a,b\n1,5\n")), "--layout=table", "--min-count=1", "--min-len=2", *options])
    assert set(json.loads(capsys.readouterr().out)["items"]) == expected


def test_a_column_that_has_its_own_bins_is_not_taken_for_row_numbers():
    table = pl.DataFrame({"age": range(100), "kind": ["young"] * 50 + ["old"] * 50})
    counts = bk.CatsTree(table, layout="table", bins={"age": [50]}).item_counts()
    assert counts == {"age=[-inf, 50)": 50, "age=[50, inf)": 50, "kind=young": 50, "kind=old": 50}

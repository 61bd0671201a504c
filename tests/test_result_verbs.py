"""Verbs of results mean what a user expects: the best first, `in` by items, and pandas by its index."""

import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import basketry as bk
from basketry.association.measures import MEASURES
from basketry.cli import run
from basketry.resources import Budget
from tests.association.helpers import random_baskets, table_of

BASKETS = random_baskets(5, 200, 12, 5)


@pytest.fixture(scope="module")
def rules():
    return bk.rules(BASKETS, min_count=4, min_confidence=0.1)


@pytest.fixture(scope="module")
def sets():
    return bk.mine(BASKETS, min_count=4)


@pytest.mark.parametrize("name", [*MEASURES, "Fisher P", "count", "len", "antecedent_len"])
def test_the_best_come_first(rules, name):
    rising = sorted(rules.values(name).tolist())
    best_first = rising if name in ("fisher_p", "Fisher P") else rising[::-1]
    assert rules.sort(name).values(name).tolist() == best_first
    assert rules.top(3, by=name).values(name).tolist() == best_first[:3]
    assert rules.sort(name, descending=True).values(name).tolist() == rising[::-1]
    assert rules.sort(name, descending=False).values(name).tolist() == rising


def test_p_values_too_small_for_a_float_keep_their_order():
    counts = [1500, 3000, 1000, 2000]
    rules = table_of({(frozenset([n]), frozenset([-n])): (n, n, n) for n in counts}, 10_000)
    assert not rules.numbers("fisher_p").any()
    assert rules.merits("fisher_p").tolist() == pytest.approx([math.log(math.comb(10_000, n)) for n in counts])
    assert [rule.n_both for rule in rules.top(2, by="fisher_p")] == [3000, 2000]


def test_p_values_keep_their_order_on_the_normal_curve():
    n, excesses = 10**13, [10**6, 10**7, 29 * 10**6, 30 * 10**6, 10**9]
    rules = table_of({(frozenset([e]), frozenset([-e])): (n // 4 + e, n // 2, n // 2) for e in excesses}, n)
    expected = -pytest.importorskip("scipy.stats").norm.logsf((np.array(excesses) - 0.5) / math.sqrt(n / 16))
    assert rules.merits("fisher_p") == pytest.approx(expected)


def test_the_command_line_sorts_the_same_way(tmp_path, rules):
    (tmp_path / "in.dat").write_text("\n".join(" ".join(map(str, basket)) for basket in BASKETS if basket))
    assert not run(["rules", f"{tmp_path}/in.dat", "--min-count=4", "--sort=fisher-p", "-o", f"{tmp_path}/out.csv"])
    p_values = bk.read_rules(tmp_path / "out.csv").numbers("fisher_p").tolist()
    assert p_values == sorted(p_values) != p_values[::-1]


@pytest.mark.parametrize("directions", list(itertools.product([True, False, None], repeat=2)))
@pytest.mark.parametrize("container", [list, tuple, np.array])
def test_a_direction_for_each_column(sets, directions, container):
    keys = [(len(items), count) for items, count in sets.sort(["len", "count"], descending=container(directions))]
    signs = [1 if direction is False else -1 for direction in directions]
    assert keys == sorted(keys, key=lambda key: (signs[0] * key[0], signs[1] * key[1]))


def test_top_takes_what_sort_takes(sets):
    for by in (["len", "count"], "items"):
        assert list(sets.top(4, by=by)) == list(sets.sort(by))[:4]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda sets: sets.sort(["len", "count"], descending=[False]),
        lambda sets: sets.sort("count", descending="false"),
        lambda sets: sets.sort("count", descending=["asc"]),
        lambda sets: sets.sort({"count": False}),
        lambda sets: sets.expand(max_length=2),
        lambda sets: sets.plot(size=2),
        lambda sets: bk.mine(BASKETS, min_count=9, progress="no"),
        lambda sets: bk.read([["a"]], header=0),
        lambda sets: bk.read([[1], [2]], weight={3: 1, 4: 1}),
        lambda sets: bk.Store("never.store", create="no"),
    ],
)
def test_options_that_python_would_misread_are_refused(sets, mistake):
    with pytest.raises(bk.InputError):
        mistake(sets)


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
def test_an_itemset_is_in_the_results_if_it_is_listed(kind):
    sets = bk.mine([list("abc"), list("ab"), list("ab"), list("cd")], min_count=1, kind=kind)
    listed = sets.to_dict()
    for items in (one for size in range(4) for one in itertools.combinations("abcdz", size)):
        count = listed.get(frozenset(items), 0)
        assert [spell(items) in sets for spell in (frozenset, set, list, tuple)] == [count > 0] * 4
        assert ((frozenset(items), count) in sets, (frozenset(items), count + 1) in sets) == (count > 0, False)
    assert ("a" in sets) == (kind == "all")


def test_a_rule_or_a_basket_is_found_by_its_items():
    baskets = bk.read([list("ab"), list("ab"), ["a"], ["a"], ["a"], []])
    rules = bk.rules(baskets, min_count=1)
    (rule,) = rules
    assert rule in rules and ({"b"}, {"a"}) in rules and ("b", "a") in rules
    assert not any(other in rules for other in (("a", "b"), ("b", "z"), rule._replace(n_both=1)))
    assert [basket in baskets for basket in (["b", "a"], {"a"}, [], ["b"], ["z"])] == [True, True, True, False, False]
    for table in (rules, baskets):
        with pytest.raises(bk.InputError):
            assert "a" in table


def test_a_pandas_condition_goes_by_its_index(rules, sets):
    frame = rules.to_pandas().sort_values("lift")
    assert list(rules.filter(frame.lift > 1.2)) == list(rules.filter(rules.numbers("lift") > 1.2)) != []
    frame = sets.to_pandas().sample(frac=1, random_state=0)
    assert list(sets.filter(frame["count"] >= 9)) == list(sets.filter(min_count=9))
    assert list(sets.filter(pd.Series(sets.numbers("count") >= 9))) == list(sets.filter(min_count=9))


def test_a_pandas_condition_that_cannot_be_matched_is_refused(rules):
    frame = rules.to_pandas()
    for table, other in [
        (rules.sort("lift"), frame),
        (rules, frame.set_index("count")),
        (rules, frame.set_axis(frame.index.astype(str))),
        (rules, frame[1:]),
    ]:
        with pytest.raises(bk.InputError):
            table.filter(other.lift > 1.2)


def test_pandas_weights_go_by_their_index():
    frame = pd.DataFrame({"items": [["a"], ["b"]], "copies": [1, 5]})
    assert bk.CatsTree(frame["items"][::-1], weight=frame["copies"]).item_counts() == {"b": 5, "a": 1}
    lines = pd.DataFrame({"order": ["z", "y", "z"], "item": ["a", "b", "c"]})
    options = {"basket": "order", "item": "item"}
    assert bk.CatsTree(lines, weight=pd.Series({"y": 5, "z": 1}), **options).item_counts() == {"b": 5, "a": 1, "c": 1}
    with pytest.raises(bk.InputError, match="to_numpy"):
        bk.read(lines, weight=pd.Series({"y": 5, "x": 1}), **options)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_noise_is_no_more_significant_after_saving(tmp_path, format):
    noise = bk.rules(random_baskets(1, 3000, 400, 8), min_count=4, min_confidence=0).top(3, by="lift")
    assert (len(noise.significant()), len(noise.significant(correction="holm"))) == (0, 3)
    noise.write(path := tmp_path / f"rules.{format}")
    if format == "parquet":
        assert len(bk.read_rules(path).significant()) == 0
    else:
        with pytest.raises(bk.InputError, match="n_choices"):
            bk.read_rules(path).significant()
        bk.read_rules(path).write(path := tmp_path / "again.parquet")
    for n_choices in (noise.n_choices, 400):
        assert len(bk.read_rules(path, n_choices=n_choices).significant()) == 0


def test_results_with_the_columns_of_spark_are_read(tmp_path, rules, sets):
    for name, frame in (("rules", rules.to_polars()), ("sets", sets.to_polars().drop("support"))):
        (tmp_path / name).mkdir()
        for number, part in enumerate(frame.rename({"count": "freq"}).iter_slices(50)):
            part.write_parquet(tmp_path / name / f"part-{number:05}.snappy.parquet")
    assert list(bk.read_rules(tmp_path / "rules")) == list(rules)
    assert bk.read_itemsets(tmp_path / "sets", n_baskets=200).to_dict() == sets.to_dict()
    with pytest.raises(bk.InputError, match="n_baskets"):
        bk.read_itemsets(tmp_path / "sets")


@pytest.mark.parametrize(("n_items", "length"), [(120, 2), (18, 5), (24, 20)])
@pytest.mark.parametrize("verb", ["to_dict", "to_pandas"])
def test_a_copy_takes_no_more_than_its_guard_asks_for(monkeypatch, n_items, length, verb):
    asked = []
    copy = getattr(bk.mine([range(n_items)], min_count=1, min_len=length, max_len=length), verb)
    copy()
    monkeypatch.setattr("basketry.results._SURELY_FITS", 0)
    monkeypatch.setattr(Budget, "require", lambda self, size, *_: asked.append(size))
    tracemalloc.start()
    try:
        copy()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= max(asked) < 2 * peak

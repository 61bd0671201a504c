"""What release 0.1.0 wrote still opens, whole. The files beside this one are never written again."""

import pickle
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

import basketry as bk
from tests import oracle, rules_oracle

PIZZA, PEPPER = '12" pizza', "Jalapeño, sliced"
BASKETS = [
    *(["tea", "milk"], ["tea", "milk"], ["tea", "milk", PIZZA], ["tea", PEPPER]),
    *([PIZZA, PEPPER], [PIZZA, PEPPER, 7], ["milk", 7], []),
]


def sample(name):
    return Path(__file__).with_name(f"format-1-{name}")


def unpickled(name):
    return pickle.loads(sample(f"{name}.pickle").read_bytes())


def sets(*baskets):
    return Counter(map(frozenset, baskets))


def test_a_pickled_tree():
    tree, odd = unpickled("tree"), [date(2025, 3, 1), ("a", 1), 2.5]
    tree.check()
    assert Counter(tree) == sets(*BASKETS, odd)
    tree.replace(odd, ["tea", 7])
    assert bk.mine(tree, min_count=2).to_dict() == oracle.itemsets([*BASKETS, ["tea", 7]], min_count=2)


def test_a_pickled_window_by_size():
    window = unpickled("window-by-size")
    assert (window.size, Counter(window)) == (4, sets(*BASKETS[3:5], ["tea"], ["tea"]))
    window.add_many([["oat"]] * 3)
    assert Counter(window) == sets(["tea"], ["oat"], ["oat"], ["oat"])


def test_a_pickled_window_by_time():
    window = unpickled("window-by-time")
    assert (window.duration, window.n_dropped) == (timedelta(hours=1), 1)
    assert Counter(window) == sets(["tea"], ["jam", "tea"], ["milk"])
    window.add(["oat"], time=datetime(2025, 3, 1, 10, 15))
    assert Counter(window) == sets(["tea"], ["milk"], ["oat"])
    window.advance(datetime(2025, 3, 1, 10, 40, tzinfo=UTC))
    assert Counter(window) == sets(["milk"], ["oat"])


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
def test_saved_itemsets(format):
    found = bk.read_itemsets(sample(f"itemsets.{format}"), kind=None if format == "parquet" else "closed")
    assert (found.n_baskets, found.kind, found.min_count) == (8, "closed", 2)
    assert found.to_dict() == oracle.itemsets(BASKETS, min_count=2, kind="closed")
    assert found.expand().to_dict() == oracle.itemsets(BASKETS, min_count=2)


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
def test_saved_rules(format):
    found = bk.read_rules(sample(f"rules.{format}"))
    assert (found.n_baskets, found.measures) == (8, ("conviction", "fisher_p"))
    assert {rule[:2]: rule[2:] for rule in found} == rules_oracle.rules(BASKETS, min_count=2, min_confidence=0)
    assert found.recommend([["tea"]])["item"].to_list() == ["milk"]

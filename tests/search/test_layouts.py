"""Inputs that lead the search through each layout of a table, and across the limits between them."""

import json
import random
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import basketry as bk
from tests import oracle
from tests.contract import KINDS, random_baskets


def nearly_full(seed, n_items, n_distinct):
    rng = random.Random(seed)
    return [[item for item in range(n_items) if rng.random() < 0.8] for _ in range(n_distinct)]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sets(st.integers(0, 9)), st.sampled_from([1, 1, 2, 31, 64, 2**33])), max_size=30),
    st.sampled_from(KINDS),
    st.sampled_from([1, 2, 5, 64, 2**33]),
    st.integers(1, 3),
    st.sampled_from([None, 3, 5]),
)
def test_small_weighted_tables(rows, kind, min_count, min_len, max_len):
    baskets, weights = [basket for basket, _ in rows], [weight for _, weight in rows]
    options = {"kind": kind, "min_count": min_count, "min_len": min_len, "max_len": max_len}
    found = bk.mine(bk.read(baskets, weight=weights), **options)
    assert found.to_dict() == oracle.itemsets(baskets, weights=weights, **options)


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("n_items", [40, 63, 64, 65, 66, 90, 200])
@pytest.mark.parametrize("weight", [None, 3, 2**29])
def test_dense_tables_around_64_items(kind, n_items, weight):
    baskets = nearly_full(n_items, n_items, 9) * 40
    weights = weight and [weight + row % 2 for row in range(len(baskets))]
    options = {"kind": kind, "min_count": 100 * (weight or 1)}
    found = bk.mine(bk.read(baskets, weight=weights), **options)
    assert found.to_dict() == oracle.itemsets(baskets, weights=weights, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("weight", [None, 5])
def test_projections_of_several_blocks(kind, weight):
    baskets = [[*basket, "a", "b"][row % 3 :] for row, basket in enumerate(random_baskets(3, 400, 900, 6))] * 70
    weights = weight and [1 + row % weight for row in range(len(baskets))]
    found = bk.mine(bk.read(baskets, weight=weights), min_count=70, kind=kind)
    assert found.to_dict() == oracle.itemsets(baskets, weights=weights, min_count=70, kind=kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["dense", "sparse"])
def test_the_order_does_not_depend_on_the_threads(kind, shape):
    baskets = bk.read(nearly_full(1, 22, 2000) if shape == "dense" else random_baskets(4, 30_000, 500, 12))
    options = {"min_count": 300 if shape == "dense" else 2, "kind": kind}
    alone = bk.mine(baskets, threads=1, **options).rows
    assert alone.n_rows > 20_000
    for threads in (2, 7):
        assert all(map(np.array_equal, bk.mine(baskets, threads=threads, **options).rows, alone, strict=True))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_distinct", [40, 150_000])
def test_tall_dense_tables(kind, n_distinct):
    """Too many rows to turn into masks at once. They either merge on the way, or stay in columns."""
    rng = np.random.default_rng(5)
    table = (rng.random((n_distinct, 22)) < np.linspace(0.5, 0.93, 22))[rng.integers(n_distinct, size=500_000)]
    table[:, 3] |= table[:, 0]
    options = {"min_support": 0.3, "kind": kind}
    found = bk.mine(table, **options).to_dict()
    assert found == bk.mine(table, algorithm="cofi", **options).to_dict()
    for items in list(found)[:: len(found) // 20]:
        assert found[items] == table[:, list(items)].all(axis=1).sum()


def test_a_path_thousands_of_items_deep():
    baskets = [list(range(length)) for length in range(1, 1201)]
    assert bk.mine(baskets, min_count=1, kind="closed").to_dict() == {frozenset(b): 1201 - len(b) for b in baskets}
    assert bk.count(baskets, min_count=1, kind="maximal") == 1


def test_counts_have_no_bound():
    assert bk.count([range(500), range(250, 600)], min_count=1) == 2**500 + 2**350 - 2**250 - 1
    assert bk.count([range(500)], min_count=1, min_len=40, max_len=41) == comb(500, 40) + comb(500, 41)
    assert bk.count([range(5000)], min_count=1, min_len=2) == 2**5000 - 5001
    assert len(bk.mine([range(22)], min_count=1, min_len=2).rows.items) == 22 * 2**21 - 22
    assert len(bk.mine([range(500)], min_count=1, min_len=499)) == 501


def test_the_public_suite(public_data):
    for case in json.loads((public_data.parent / "bench" / "suite.json").read_text()):
        if not case["data"].startswith("quest"):
            (path,) = (public_data / "fimi").glob(f"{case['data']}.dat*")
            assert bk.count(path, min_count=case["min_count"], kind=case["kind"]) == case["answer"]["n"], case

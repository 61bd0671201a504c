import random
import threading
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketry.cofi import fptree, mining
from basketry.cofi.mining import search
from basketry.errors import LimitError
from basketry.options import Selection
from basketry.resources import Budget
from basketry.rows import Rows, offsets_of
from basketry.search.goal import Goal
from basketry.search.projections import Projections
from basketry.search.trail import unfold
from tests import oracle

KINDS = ("all", "closed", "maximal")


def listed(work, n_items, min_count, threads=1, budget=None, **selection):
    goal = Goal.of(Selection(**selection), min_count)
    trails = list(search(work, n_items, goal, threads=threads, budget=budget or Budget()))
    found = unfold(trails, np.arange(n_items, dtype=np.int32), 1)
    return [
        (frozenset(found.items[start:stop].tolist()), int(count))
        for (start, stop), count in zip(pairwise(found.offsets), found.counts, strict=True)
    ]


def mined(work, n_items, min_count, **options):
    found = listed(work, n_items, min_count, **options)
    assert len(dict(found)) == len(found)
    return dict(found)


def projections_of(baskets, weights, owners):
    held = [[(set(basket) - {o}, n) for basket, n in zip(baskets, weights, strict=True) if o in basket] for o in owners]
    rows = Rows.of([list(rest) for each in held for rest, _ in each], [n for each in held for _, n in each])
    return Projections(rows, np.array(owners, np.int32), offsets_of(np.array([len(each) for each in held], int)))


def ranks(letters):
    return [ord(letter) - ord("A") for letter in letters]


def by_rank(**counts):
    return {frozenset(ranks(letters)): count for letters, count in counts.items()}


def test_figure_1_of_the_paper():
    rows = Rows.of(map(ranks, ["ABCDEFGHI"] * 3 + ["ABCDEJKL"] * 3 + ["AJKL"] * 2 + ["AFGHI"] * 2))
    assert mined(rows, 12, 4, kind="closed") == by_rank(A=10, ABCDE=6, AFGHI=5, AJKL=5)


def test_the_papers_cofi_tree_of_g():
    bases = Rows.of(map(ranks, ["ABCD", "ABCD", "ABCE", "ADE", "ABCDE"]))
    tree_of_g = Projections(bases, np.array(ranks("G"), np.int32), np.array([0, 5]))
    assert mined(tree_of_g, 7, 3, kind="closed") == by_rank(GA=5, GABC=4, GAD=4, GABCD=3, GAE=3)


def test_intersections_of_more_than_two_bases_are_found():
    baskets = list(combinations(range(6), 5))
    found = mined(Rows.of(baskets), 6, 2, kind="closed")
    assert len(found) == 56
    assert found == oracle.itemsets(baskets, min_count=2, kind="closed")


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sets(st.integers(0, 8)), st.sampled_from([1, 1, 2, 5, 2**33])), max_size=30),
    st.integers(1, 8),
    st.sampled_from(KINDS),
    st.integers(1, 5),
    st.none() | st.integers(0, 3),
)
def test_rows_and_projections_match_the_oracle(weighted, min_count, kind, min_len, spread):
    baskets, weights = [list(basket) for basket, _ in weighted], [weight for _, weight in weighted]
    options = {"kind": kind, "min_len": min_len, "max_len": None if spread is None else min_len + spread}
    expected = oracle.itemsets(baskets, weights=weights, min_count=min_count, **options)
    assert mined(Rows.of(baskets, weights), 9, min_count, **options) == expected
    halves = [projections_of(baskets, weights, list(range(first, 9, 2))) for first in (0, 1)]
    assert mined(halves[0], 9, min_count, **options) | mined(halves[1], 9, min_count, **options) == expected


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("n_items", [61, 62, 63, 64, 65, 130, 300])
def test_more_live_items_than_a_mask_holds(kind, n_items):
    chance = random.Random(n_items)
    baskets = [[item for item in range(n_items) if chance.random() < 0.8] for _ in range(9)]
    for min_count, min_len in ((1, 1), (3, 1), (2, n_items // 3)):
        options = {"kind": kind, "min_len": min_len}
        expected = oracle.itemsets(baskets, min_count=min_count, **options)
        assert mined(Rows.of(baskets), n_items, min_count, **options) == expected


def sparse_baskets(n_baskets, n_items=200):
    chance = random.Random(1)
    return [list({int(n_items * chance.random() ** 2) for _ in range(7)}) for _ in range(n_baskets)]


def test_small_buffers_and_a_split_tree_change_nothing(monkeypatch):
    baskets = sparse_baskets(2000)
    monkeypatch.setattr(mining, "_TRAIL_CELLS", 16)
    monkeypatch.setattr(mining, "_FIRST_ARENA", 1)
    monkeypatch.setattr(fptree, "_CELLS_PER_JOB", 300)
    monkeypatch.setattr(fptree, "_MOST_CELLS_PER_JOB", 500)
    assert mined(Rows.of(baskets), 200, 3, threads=3) == oracle.itemsets(baskets, min_count=3)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_do_not_change_the_order(kind):
    rows = Rows.of(sparse_baskets(5000))
    assert listed(rows, 200, 2, threads=1, kind=kind) == listed(rows, 200, 2, threads=4, kind=kind)


def test_the_fp_tree_stores_a_shared_prefix_once():
    tree = fptree.build(Rows.of([[0, 1, 2], [1, 0, 3], [1], [0, 1]]), 4, 1)
    supports = [sorted(tree.nodes.supports[tree.links[start:stop]]) for start, stop in pairwise(tree.header)]
    assert supports == [[3], [1, 3], [1], [1]]


def test_a_long_basket_is_counted_without_listing_its_subsets():
    trails = search(Rows.of([range(100)]), 100, Goal.of(Selection(), 1), threads=1, budget=Budget())
    assert sum(trail.n_itemsets for trail in trails) == 2**100 - 1


class Fixed(Budget):
    def __init__(self, size):
        super().__init__()
        self.available = lambda: size


@pytest.mark.parametrize("kind", KINDS)
def test_trees_that_do_not_fit_are_grown_in_parts(kind, monkeypatch):
    largest, mined_whole = [], mining._mined
    monkeypatch.setattr(mining, "_mined", lambda *given: largest.append(given[1].n_rows) or mined_whole(*given))
    monkeypatch.setattr(mining, "_BYTES_PER_CELL", 20_000)
    baskets = [[*basket, 200] for basket in sparse_baskets(600)]
    expected = oracle.itemsets(baskets, min_count=4, kind=kind)
    for work in (Rows.of(baskets), projections_of(baskets, [1] * 600, list(range(201)))):
        assert mined(work, 201, 4, kind=kind, budget=Fixed(2**26)) == expected
    assert max(largest) < 600


def test_an_impossible_limit_is_refused():
    with pytest.raises(LimitError, match="Not enough memory"):
        mined(Rows.of(sparse_baskets(3000)), 200, 2, budget=Fixed(100_000))


@pytest.mark.parametrize("threads", [1, 3])
def test_an_endless_search_can_be_left(threads):
    before = set(threading.enumerate())
    all_but_one = Rows.of(combinations(range(50), 49))
    trails = search(all_but_one, 50, Goal.of(Selection("closed"), 1), threads=threads, budget=Budget())
    assert next(trails).n_itemsets
    trails.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()

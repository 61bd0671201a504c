import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import basketry as bk
from basketry import closure
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary
from tests import oracle

LABELS = "abcdefghijkl"
some_baskets = st.lists(st.frozensets(st.sampled_from(LABELS[:8])), max_size=14)


def mined(baskets, min_count, kind="closed", labels=LABELS):
    found, vocabulary = oracle.itemsets(baskets, min_count=min_count, kind=kind), Vocabulary(labels)
    rows = Rows.of([sorted(vocabulary.ids[label] for label in items) for items in found], found.values())
    return bk.Itemsets(rows, vocabulary, len(baskets), min_count, kind)


@given(some_baskets, st.integers(1, 4), st.none() | st.integers(1, 4), st.sampled_from(["all", "closed"]))
def test_expanding_gives_each_frequent_itemset_once(baskets, min_count, max_len, kind):
    expected = oracle.itemsets(baskets, min_count=min_count, max_len=max_len)
    expanded = closure.expand(mined(baskets, min_count, kind), max_len=max_len)
    assert expanded.to_dict() == expected
    assert (len(expanded), expanded.kind, expanded.n_baskets) == (len(expected), "all", len(baskets))
    assert expanded.complete == (expected == oracle.itemsets(baskets, min_count=min_count))


def test_expanding_across_batches():
    baskets = [range(17), range(3, 19), range(0, 19, 2)]
    expanded = closure.expand(mined(baskets, 1, labels=range(19)))
    expected = oracle.itemsets(baskets, min_count=1)
    assert len(expanded) == len(expected) > 2**17
    assert expanded.to_dict() == expected


@pytest.mark.parametrize("kind", ["all", "closed", "maximal"])
@pytest.mark.parametrize("seed", range(3))
def test_counts_of_every_set(kind, seed):
    draw = random.Random(seed)
    baskets = [draw.sample(LABELS[:11], draw.randint(1, 9)) for _ in range(80)]
    itemsets = mined(baskets, 4, kind)
    known = itemsets.to_dict() if kind == "maximal" else oracle.itemsets(baskets, min_count=4)
    asked = list(oracle.subsets(LABELS))
    wanted = Rows.of([[LABELS.index(label) for label in items] for items in asked])
    assert closure.counts_of(itemsets, wanted).tolist() == [known.get(items, 0) for items in asked]


def test_count_of_answers_or_says_why_not():
    baskets = ["ab", "ab", "abc", "a", "d"]
    closed = mined(baskets, 2)
    assert [closure.count_of(closed, items) for items in (["b"], "a", ["b", "a", "b"], [])] == [3, 4, 3, 5]
    assert closure.count_of(mined(baskets, 1), ["a", "d"]) == 0
    with pytest.raises(bk.InputError, match="below 2"):
        closure.count_of(closed, ["c"])
    with pytest.raises(bk.InputError, match="not an item"):
        closure.count_of(closed, ["z"])
    for partial, reason in ((mined(baskets, 2, "maximal"), "maximal"), (replace(closed, complete=False), "filter")):
        assert closure.count_of(partial, ["a", "b"]) == 3
        with pytest.raises(bk.InputError, match=reason):
            closure.count_of(partial, ["b"])
        with pytest.raises(bk.InputError, match=reason):
            closure.expand(partial)


def test_limits():
    long = mined([range(200)], 1, labels=range(200))
    with pytest.raises(bk.LimitError, match="memory"):
        closure.expand(long)
    assert len(closure.expand(long, max_len=2)) == 200 + 200 * 199 // 2
    assert closure.count_of(long, range(150)) == 1
    short = mined(["abc", "def"], 1)
    assert len(closure.expand(short, max_results=14)) == 14
    with pytest.raises(bk.LimitError, match="max_results"):
        closure.expand(short, max_results=13)

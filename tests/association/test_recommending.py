import pickle

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import basketry as bk
from tests import rules_oracle
from tests.association.helpers import random_baskets, small_baskets, table_of, words

COLUMNS = ["basket", "rank", "item", "antecedent", "consequent", "count", "support", "confidence", "lift"]


def check(found, n_baskets, baskets, k, **options):
    frame = table_of(found, n_baskets).recommend(baskets, k, **options)
    assert frame.columns == COLUMNS
    assert frame.select("basket", "rank", "item", "confidence", "count").rows() == [
        (position, rank, *best)
        for position, basket in enumerate(baskets)
        for rank, best in enumerate(rules_oracle.recommend(found, basket, k), 1)
    ]
    for position, _, item, left, right, count, _, confidence, _ in frame.iter_rows():
        both, n_left, _ = found[frozenset(left), frozenset(right)]
        assert (set(left) <= set(baskets[position]), item in right) == (True, True)
        assert (count, confidence) == (both, both / n_left)


@given(small_baskets, small_baskets, st.sampled_from([0, 0.5, 1]), st.sampled_from([1, 2, 3, 10**30]))
def test_recommendations_are_the_oracles(history, baskets, confidence, k):
    check(rules_oracle.rules(history, min_count=1, min_confidence=confidence), len(history), baskets, k)


def test_many_items_in_many_jobs_on_threads(monkeypatch):
    monkeypatch.setattr("basketry.association.recommending._CELLS_PER_JOB", 50)
    monkeypatch.setattr("basketry.association.recommending._CELLS_PER_CALL", 500)
    found = rules_oracle.rules(random_baskets(2, 900, 150, 7), min_count=2, min_confidence=0.1)
    check(found, 900, random_baskets(3, 120, 200, 25), 4, threads=3)


@pytest.fixture
def rules():
    return table_of(rules_oracle.rules(words("pq*3 pr*2 q*9"), min_count=2, min_confidence=0.3), 14)


def test_another_measure_ranks_and_becomes_a_column(rules):
    assert rules.recommend([["p"]])["item"].to_list() == ["q", "r"]
    assert rules.recommend([["p"]], by="count")["item"].to_list() == ["q", "r"]
    assert rules.recommend([["p"]], by="lift")["item"].to_list() == ["r", "q"]
    assert rules.recommend([["p"]], by="fisher_p").select("item", "fisher_p")["item"].to_list() == ["r", "q"]


def test_baskets_with_nothing_to_offer_have_no_rows(rules):
    assert rules.recommend([[], ["new"], list("pqr"), ["r", "new"]]).select("basket", "item").rows() == [(3, "p")]
    assert rules.recommend([]).schema == rules.recommend([["p"]]).schema


def test_numbers_and_their_text_are_one_item():
    numbers = table_of(rules_oracle.rules([[1, 2]], min_count=1), 1)
    texts = table_of(rules_oracle.rules([["1", "2"]], min_count=1), 1)
    assert numbers.recommend([["1"], ["01"]])["item"].to_list() == [2]
    assert texts.recommend([[1]])["item"].to_list() == ["2"]
    with pytest.raises(bk.InputError):
        numbers.recommend([[1, "1"]])


def test_labels_of_any_type_come_back():
    rules = table_of(rules_oracle.rules([[("size", 4), "red"]], min_count=1), 1)
    assert rules.recommend([["red"], ["red"]]).select("item", "antecedent").rows() == [(("size", 4), ["red"])] * 2


def test_rules_still_pickle_after_recommending(rules):
    before = rules.recommend([["p"]])
    assert pickle.loads(pickle.dumps(rules)).recommend([["p"]]).equals(before)


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 1.5}, {"by": "profit"}, {"colour": 1}])
def test_bad_options_are_refused(rules, options):
    with pytest.raises(bk.InputError):
        rules.recommend([["p"]], **options)


def test_order_ids_name_the_baskets(rules):
    orders = pl.DataFrame({"order": ["B7", "A1", "A1"], "day": [1, 2, 2], "product": ["r", "p", "r"]})
    frame = rules.recommend(orders, basket="order", item="product")
    assert sorted(frame.select("basket", "item").rows()) == [("A1", "q"), ("B7", "p")]
    frame = rules.recommend(orders, basket=["order", "day"], item="product")
    assert frame.filter(item="p")["basket"].to_list() == [{"order": "B7", "day": 1}]

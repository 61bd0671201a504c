"""The mlxtend layer, against the real mlxtend."""

import gc
import inspect

import numpy as np
import pandas as pd
import pytest

import basketry as bk
from basketry import mlxtend as ours
from tests import oracle
from tests.association.helpers import words

theirs = pytest.importorskip("mlxtend.frequent_patterns")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")

MINERS = ["apriori", "fpgrowth", "fpmax", "hmine"]


def random_frame(seed, n_rows=61):
    cells = np.random.default_rng(seed).random((n_rows, 8)) < [0.8, 0.2, 0.5, 0, 0.6, 1 - seed % 2 / 2, 0.4, 0.7]
    cells[::17] &= bool(seed % 3)
    return pd.DataFrame(cells, columns=list("hgfedcba"), index=range(5, 5 + n_rows))


def one_hot(text):
    return pd.DataFrame([dict.fromkeys(basket, True) for basket in words(text)]).notna()


def in_order(frame):
    sets = [name for name in ("itemsets", "antecedents", "consequents") if name in frame]
    keys = [[sorted(map(str, items)) for items in row] for row in frame[sets].to_numpy()]
    return frame.iloc[sorted(range(len(frame)), key=keys.__getitem__)].reset_index(drop=True)


def assert_same(found, expected):
    assert found.index.equals(expected.index)
    pd.testing.assert_frame_equal(in_order(found), in_order(expected), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_arguments_and_their_defaults_are_the_same(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, list(p.default) if isinstance(p.default, tuple) else p.default) for p in parameters]

    assert arguments(ours) == arguments(theirs)


@pytest.mark.parametrize("name", MINERS)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"use_colnames": True}, {"max_len": 1}, {"max_len": 3, "use_colnames": True}])
def test_itemsets_are_the_same(name, seed, options):
    frame = random_frame(seed)
    found, expected = (getattr(module, name)(frame, 0.1, **options) for module in (ours, theirs))
    if name == "fpmax" and "max_len" in options:
        expected = theirs.fpmax(frame, 0.1, use_colnames="use_colnames" in options)
        expected = expected[expected["itemsets"].map(len) <= options["max_len"]].reset_index(drop=True)
    if name in ("apriori", "hmine"):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
    assert_same(found, expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: pd.DataFrame(np.ascontiguousarray(frame), columns=frame.columns, copy=False),
        lambda frame: pd.DataFrame(np.asfortranarray(frame), columns=frame.columns, copy=False),
        lambda frame: frame.astype(int),
        lambda frame: frame.astype(float),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"a": int, "b": "float32"}),
        lambda frame: frame.astype("boolean"),
        lambda frame: frame.astype("bool[pyarrow]"),
        lambda frame: frame.astype(pd.SparseDtype(bool, False)),
        lambda frame: frame.astype(pd.SparseDtype(bool, True)),
        lambda frame: frame.astype(pd.SparseDtype(int, 0)),
        lambda frame: frame.astype({"a": pd.SparseDtype(bool, False)}),
        lambda frame: frame.set_axis([9, 3, " x", "x", 2.5, "", "007", ("a", 1)], axis=1),
        lambda frame: frame.set_axis(pd.MultiIndex.from_product([["qty"], frame.columns]), axis=1),
    ],
)
def test_any_spelling_of_the_frame_gives_the_same_itemsets(change):
    frame = change(random_frame(3))
    expected = theirs.apriori(random_frame(3).set_axis(frame.columns, axis=1), 0.1, use_colnames=True)
    before = frame.copy()
    assert_same(ours.apriori(frame, 0.1, use_colnames=True, low_memory=True, n_jobs=-1), expected)
    assert frame.equals(before) and gc.isenabled()


@pytest.mark.parametrize("name", MINERS)
@pytest.mark.parametrize("frame", [one_hot("p q"), one_hot("p q")[:0], one_hot("p q")[[]]])
def test_an_empty_result_keeps_its_columns(name, frame):
    pd.testing.assert_frame_equal(getattr(ours, name)(frame, 1.0), theirs.apriori(frame, 1.0))


@pytest.mark.parametrize("metric", ours.METRICS)
@pytest.mark.parametrize("seed", range(3))
def test_rules_are_the_same_by_every_metric(metric, seed):
    itemsets = theirs.fpgrowth(random_frame(seed), 0.2, use_colnames=seed > 0)
    values = theirs.association_rules(itemsets, min_threshold=0)[metric]
    options = {"metric": metric, "min_threshold": values[np.isfinite(values)].median() - 1e-7}
    found, expected = (module.association_rules(itemsets, **options) for module in (ours, theirs))
    assert len(found)
    assert_same(found, expected)


@pytest.mark.parametrize(
    "options",
    [
        {"min_threshold": 2},
        {"min_threshold": -1, "num_itemsets": 7},
        {"num_itemsets": 61, "df_orig": random_frame(1), "min_threshold": 0.61},
        {"return_metrics": ["lift", "antecedent support"], "min_threshold": 0.61},
        {"support_only": True, "min_threshold": 0.3},
        {"support_only": True, "min_threshold": 0.3, "return_metrics": ["lift"], "metric": "unused"},
        {"support_only": True, "min_threshold": 1.5},
    ],
)
def test_the_other_options_of_rules(options):
    itemsets = theirs.hmine(random_frame(1), 0.2, use_colnames=True)
    assert_same(ours.association_rules(itemsets, **options), theirs.association_rules(itemsets, **options))


@pytest.mark.parametrize("change", [lambda support: support.round(3), lambda support: support**1.1])
def test_supports_that_are_not_counts_and_itemsets_that_are_not_frozensets(change):
    itemsets = theirs.apriori(random_frame(1), 0.2, use_colnames=True)
    itemsets = itemsets.assign(support=change(itemsets["support"]), itemsets=itemsets["itemsets"].map(tuple))[::-1]
    options = {"min_threshold": 0.61234}
    assert_same(ours.association_rules(itemsets, **options), theirs.association_rules(itemsets, **options))


@pytest.mark.parametrize(
    "call",
    [
        *(lambda module, name=name: getattr(module, name)(one_hot("pq"), 0) for name in MINERS),
        lambda module: module.apriori(one_hot("pq"), 1.5),
        lambda module: module.fpgrowth(one_hot("pq p") * 2),
        lambda module: module.fpmax(one_hot("pq p").astype(float).replace(0, np.nan)),
        lambda module: module.hmine(pd.DataFrame({"p": ["yes"]})),
        lambda module: module.association_rules(theirs.apriori(one_hot("p q"), 1.0)),
        lambda module: module.association_rules(pd.DataFrame({"support": [1]})),
        lambda module: module.association_rules(theirs.apriori(one_hot("pq")), metric="cosine"),
        lambda module: module.association_rules(theirs.apriori(one_hot("pq")), return_metrics=["cosine"]),
        lambda module: module.association_rules(theirs.apriori(one_hot("pq")), null_values=True),
        lambda module: module.association_rules(theirs.apriori(one_hot("pq")), df_orig=one_hot("p"), null_values=True),
        lambda module: module.association_rules(theirs.apriori(one_hot("pq")), df_orig=one_hot("p") * 2),
        lambda module: module.association_rules(theirs.fpmax(one_hot("pq"))),
    ],
)
def test_mistakes_raise_the_same_type_of_error(call):
    with pytest.raises((ValueError, TypeError, KeyError)) as expected:
        call(theirs)
    with pytest.raises(expected.type) as found:
        call(ours)
    assert isinstance(found.value, bk.BasketryError)


def test_missing_values_are_refused_and_not_ignored():
    frame = one_hot("pq p").astype(float)
    assert_same(ours.fpgrowth(frame, null_values=True), theirs.fpgrowth(frame))
    with pytest.raises(bk.InputError, match="not supported"):
        ours.fpgrowth(frame.replace(0, np.nan), null_values=True)
    with pytest.raises(bk.InputError, match="not supported"):
        ours.association_rules(theirs.apriori(frame), 2, frame.replace(0, np.nan), null_values=True)


@pytest.mark.parametrize("name", ["fpgrowth", "fpmax", "hmine"])
def test_an_itemset_at_the_threshold_is_kept(name):
    kind = "maximal" if name == "fpmax" else "all"
    expected = set(oracle.itemsets(words("pq*7 r*43"), min_support=0.14, kind=kind))
    found, lacking = (getattr(module, name)(one_hot("pq*7 r*43"), 0.14, use_colnames=True) for module in (ours, theirs))
    assert set(found["itemsets"]) == expected != set(lacking["itemsets"])


def test_max_len_makes_no_itemset_maximal():
    frame = pd.DataFrame(np.random.default_rng(5).random((13, 6)) < 0.55)
    baskets = [np.flatnonzero(row).tolist() for row in frame.to_numpy()]
    expected = set(oracle.itemsets(baskets, min_support=0.2, kind="maximal", max_len=2))
    found, padded = (set(module.fpmax(frame, 0.2, max_len=2)["itemsets"]) for module in (ours, theirs))
    assert found == expected < padded


def test_a_rule_at_the_threshold_is_kept():
    itemsets = ours.apriori(one_hot("pq*3 p r"), 0.4, use_colnames=True)
    assert sorted(ours.association_rules(itemsets, min_threshold=0.75)["confidence"]) == [0.75, 1]
    assert len(theirs.association_rules(itemsets, min_threshold=0.75)) == 1


@pytest.mark.parametrize(("n_baskets", "told"), [(88_162, 1), (2**26 - 5, 1), (10**12 + 1, 10**12 + 1)])
def test_counts_are_recovered_from_supports(n_baskets, told):
    for unit in np.random.default_rng(0).integers(1, n_baskets // 10, 20):
        supports = np.array([10, 7, 7]) * unit / n_baskets
        itemsets = pd.DataFrame({"support": supports, "itemsets": map(frozenset, ["p", "q", "pq"])})
        assert sorted(ours.association_rules(itemsets, told, min_threshold=0.7)["confidence"]) == [0.7, 1]


def test_a_subset_rarer_than_its_superset_is_refused():
    itemsets = pd.DataFrame({"support": [0.2, 0.5, 0.4], "itemsets": map(frozenset, ["p", "q", "pq"])})
    with pytest.raises(KeyError, match="below that of the whole rule"):
        ours.association_rules(itemsets)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import basketry as bk
from tests import rules_oracle
from tests.association.helpers import as_dict, random_baskets, small_baskets, spelled, table_of, words


@given(small_baskets, st.sampled_from([0, 0.5, 0.8]), st.randoms(use_true_random=False))
def test_non_redundant_follows_its_definition_on_any_selection_of_rules(baskets, confidence, chance):
    found = rules_oracle.rules(baskets, min_count=1, min_confidence=confidence)
    share = chance.choice([1, 0.7, 0.3])
    kept = np.random.default_rng(len(found)).random(len(found)) < share
    found = {rule: counts for (rule, counts), keep in zip(found.items(), kept, strict=True) if keep}
    assert as_dict(table_of(found, len(baskets)).non_redundant()) == rules_oracle.non_redundant(found)


def test_non_redundant_across_batches_and_a_growing_trie():
    baskets = random_baskets(1, 400, 90, 7)
    found = rules_oracle.rules(baskets, min_count=1, min_confidence=0.1)
    assert len(found) > 17_000
    assert as_dict(table_of(found, len(baskets)).non_redundant()) == rules_oracle.non_redundant(found)


def test_an_equally_confident_longer_rule_is_redundant_and_the_order_stays():
    rules = table_of(rules_oracle.rules(words("pqr*2 s"), min_count=2, consequent="r"), 3).sort("lift")
    assert spelled(rules.non_redundant()) == {"p>r", "q>r"}
    assert rules.non_redundant().ordered_by == "lift"


@pytest.fixture(scope="module")
def planted():
    """Independent items, but for 100 and 101."""
    chance = np.random.default_rng(3)
    baskets = [np.flatnonzero(row).tolist() for row in chance.random((3000, 100)) < 0.01]
    baskets[:25] = [[*basket, 100, 101] for basket in baskets[:25]]
    return table_of(rules_oracle.rules(baskets, min_count=3, min_confidence=0.1), len(baskets), n_choices=(102, 102))


def test_by_default_noise_is_not_significant_although_thresholds_selected_it(planted):
    assert [rule.antecedent | rule.consequent for rule in planted.significant(0.05)] == [{100, 101}] * 2
    assert len(planted.significant(0.05, "holm")) > 2


@pytest.mark.parametrize("alpha", [1e-9, 0.01, 0.05, 0.3])
def test_the_corrections_among_the_rules_at_hand(planted, alpha):
    p_values, n = planted.numbers("fisher_p"), len(planted)
    holm = np.empty(n)
    holm[np.argsort(p_values)] = np.maximum.accumulate(np.sort(p_values) * np.arange(n, 0, -1))
    adjusted = {
        None: p_values,
        "bonferroni": p_values * n,
        "holm": holm,
        "fdr": stats.false_discovery_control(p_values),
    }
    for correction, values in adjusted.items():
        assert as_dict(planted.significant(alpha, correction)) == as_dict(planted.filter(values <= alpha))


@pytest.mark.parametrize(("options", "message"), [({"alpha": 5}, "alpha"), ({"correction": "sidak"}, "holm")])
def test_significant_checks_its_options(planted, options, message):
    with pytest.raises(bk.InputError, match=message):
        planted.significant(**options)


def test_no_rules_can_be_pruned():
    nothing = table_of({}, 0)
    assert len(nothing.non_redundant()) == len(nothing.significant()) == len(nothing.significant(0.1, "fdr")) == 0

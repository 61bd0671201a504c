import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import stats

import basketry as bk
from basketry.association import measures
from basketry.association.measures import MEASURES, Counts
from tests import rules_oracle
from tests.association.helpers import table_of, words


def measured(both, left_only, right_only, neither):
    counts = Counts(
        *np.array([[both], [both + left_only], [both + right_only]]), both + left_only + right_only + neither
    )
    return {name: measure(counts)[0] for name, measure in MEASURES.items()}


def by_the_book(both, left_only, right_only, neither):
    table = np.array([[both, left_only], [right_only, neither]])
    n = int(table.sum())
    joint, left, right = (Fraction(count, n) for count in (both, both + left_only, both + right_only))
    confidence, leverage = joint / left, joint - left * right
    entropies = [stats.entropy(cells, base=2) for cells in (table.sum(0), table.sum(1), table.ravel())]
    return {
        "support": joint,
        "confidence": confidence,
        "lift": confidence / right,
        "antecedent_count": left * n,
        "consequent_count": right * n,
        "antecedent_support": left,
        "consequent_support": right,
        "representativity": 1,
        "leverage": leverage,
        "conviction": (1 - right) / (1 - confidence),
        "zhangs_metric": leverage / max(joint * (1 - left), left * (right - joint)),
        "jaccard": joint / (left + right - joint),
        "certainty": (confidence - right) / (1 - right),
        "kulczynski": (confidence + joint / right) / 2,
        "cosine": joint / math.sqrt(left * right),
        "odds_ratio": Fraction(both * neither, left_only * right_only),
        "phi": leverage / math.sqrt(left * right * (1 - left) * (1 - right)),
        "all_confidence": joint / max(left, right),
        "imbalance_ratio": abs(left - right) / (left + right - joint),
        "added_value": confidence - right,
        "mutual_information": entropies[0] + entropies[1] - entropies[2],
        "chi_squared": stats.chi2_contingency(table, correction=False).statistic,
        "fisher_p": stats.hypergeom.sf(both - 1, n, both + left_only, both + right_only),
    }


@pytest.mark.parametrize("cells", [*product([1, 7, 400], repeat=4), (5000, 90_000, 40_000, 750_000)])
def test_every_measure_has_its_textbook_value(cells):
    expected = {name: float(value) for name, value in by_the_book(*cells).items()}
    found = measured(*cells)
    assert found == pytest.approx(expected, rel=1e-7, abs=1e-12)
    assert found["fisher_p"] == pytest.approx(expected["fisher_p"], rel=1e-7, abs=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cells", list(product([1, 2**60], [0, 2], [0, 3], [0, 2**61])))
def test_no_measure_is_nan_or_warns(cells):
    assert not np.isnan(list(measured(*cells).values())).any()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((3, 0, 2, 4), {"conviction": math.inf, "odds_ratio": math.inf, "certainty": 1}),
        ((3, 0, 2, 0), {"conviction": math.inf, "odds_ratio": 1, "certainty": 0, "zhangs_metric": 0, "phi": 0}),
        ((3, 2, 0, 0), {"odds_ratio": 1, "zhangs_metric": 0, "chi_squared": 0, "fisher_p": 1}),
        ((3, 2, 2, 0), {"odds_ratio": 0, "fisher_p": 1}),
    ],
)
def test_the_documented_values_at_zero_denominators(cells, expected):
    assert {name: measured(*cells)[name] for name in expected} == expected


def test_measures_are_the_same_in_runs_and_on_threads():
    both = np.arange(1, 140_001)
    counts, names = Counts(both, both + both % 7, both + both % 1000, 10**6), ["phi", "antecedent_count"]
    for name, column in zip(names, measures.measured(names, counts, threads=2), strict=True):
        np.testing.assert_array_equal(column, MEASURES[name](counts), strict=True)


def test_a_table_cell_does_not_go_negative():
    rules = table_of(rules_oracle.rules(words("pq*2 p r*7"), min_count=2, antecedent="p"), 10)
    cells = Counts(rules.counts, rules.antecedents.counts, rules.consequents.counts, 10).cells()
    assert np.ravel(cells).tolist() == [2, 1, 0, 7]
    assert rules.numbers("odds_ratio").tolist() == [math.inf]


def test_fisher_agrees_with_the_normal_curve_on_billions_of_baskets():
    found = measured(10**9 + 40_000, 10**9, 10**9, 10**9)
    assert found["fisher_p"] == pytest.approx(stats.norm.sf(math.sqrt(found["chi_squared"])), rel=1e-3)


def test_measures_become_columns_and_an_unknown_one_gets_a_suggestion():
    rules = table_of(rules_oracle.rules(words("pq*2 p r"), min_count=2), 4)
    assert rules.to_polars().columns == ["antecedent", "consequent", "count", "support", "confidence", "lift"]
    assert rules.with_measures("phi", "lift", "odds ratio").to_pandas().columns[-2:].tolist() == ["phi", "odds_ratio"]
    assert set(rules.with_measures("all").number_names()) == {"count", *MEASURES}
    with pytest.raises(bk.InputError, match="Did you mean kulczynski"):
        rules.sort("kulczinsky")

"""The steps that work on plain arrays."""

import numpy as np
import pytest

import basketry as bk
from basketry.association.constraints import Constraints
from basketry.association.counting import count_on
from basketry.association.index import CountIndex
from basketry.association.roles import Roles
from basketry.association.splitter import Splitter
from basketry.association.splitting import Demands
from basketry.association.table import Rules
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary
from tests import oracle, rules_oracle
from tests.association.helpers import as_dict, random_baskets


@pytest.mark.parametrize("threads", [1, 3])
def test_bounded_batches_hold_all_the_rules(monkeypatch, threads):
    monkeypatch.setattr("basketry.association.splitter._CELLS_PER_PIECE", 700)
    baskets, vocabulary = random_baskets(4, 200, 20, 9), Vocabulary(range(20))
    counts = oracle.itemsets(baskets, min_count=2)
    itemsets = Rows.of(map(list, counts), counts.values())
    constraints = Constraints(min_confidence=0.3)
    demands = Demands.of(constraints, Roles.of(constraints, vocabulary), 200)
    splitter = Splitter(CountIndex.of([itemsets], itemsets.n_rows, 20), demands, threads)
    batches = [Rules(*target, vocabulary, 200) for target in splitter.batches([itemsets], batch_bytes=8000)]
    assert len(batches) > 5 and max(map(len, batches)) <= 200
    found = [rule for batch in batches for rule in batch]
    assert as_dict(found) == rules_oracle.rules(baskets, min_count=2, min_confidence=0.3)


def test_an_itemset_that_is_listed_twice_is_refused():
    with pytest.raises(bk.InputError, match="twice"):
        CountIndex.of([Rows.of([[0, 1], [1, 0]])], 2, 2)


@pytest.mark.parametrize("heaviest", [1, 5, 2**40])
def test_given_itemsets_are_counted_on_weighted_baskets(monkeypatch, heaviest):
    monkeypatch.setattr("basketry.association.counting._CELLS_PER_PIECE", 50_000)
    monkeypatch.setattr("basketry.association.counting._ITEMSETS_PER_JOB", 40)
    baskets = random_baskets(5, 14_000, 8, 9)
    weights = np.random.default_rng(0).integers(1, heaviest + 1, len(baskets)).tolist()
    expected = oracle.itemsets(baskets, min_count=1, weights=weights) | {frozenset([1, 8]): 0}
    found = count_on(Rows.of(baskets, weights), Rows.of(map(list, expected)), 9, threads=2)
    assert found.tolist() == list(expected.values())

"""Every engine on one machine against the oracle. Spark's tests run the same cases."""

import random
from functools import cache

import pytest

import basketry as bk
from basketry import corpus
from basketry.scale import shards
from tests import oracle
from tests.contract import CASES, KINDS, random_baskets

ENGINES = ["auto", "one thread", "feline", "cofi", "auto on disk", "cofi on disk", "tree", "feline on a tree"]


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    """A function that gives the source and the options that lead to this engine."""
    name = request.param
    if name.endswith("on disk"):
        monkeypatch.setattr(corpus, "_COPIES_IN_A_SEARCH", 1e15)
        monkeypatch.setattr(shards, "_LARGEST_ROOM", 6000)
    algorithm = name.split()[0] if name.startswith(("feline", "cofi")) else "auto"

    def prepare(baskets, weights):
        source = bk.read(baskets, weight=weights)
        options = {"algorithm": algorithm, "threads": 1 if name == "one thread" else 3}
        return bk.CatsTree(source) if name.endswith("tree") else source, options

    return prepare


@cache
def expected(position):
    return CASES[position].expected()


@pytest.mark.parametrize("position", range(len(CASES)), ids=[case.name for case in CASES])
def test_case(engine, position):
    case = CASES[position]
    source, options = engine(case.baskets, case.weights)
    found = bk.mine(source, **case.options, **options)
    assert found.to_dict() == expected(position)
    assert len(found) == len(expected(position)) == bk.count(source, **case.options, **options)


@cache
def random_case(seed):
    rng = random.Random(seed)
    n_baskets, n_items = rng.choice([3, 20, 64, 65, 200]), rng.choice([4, 10, 63, 64, 65, 130])
    baskets = random_baskets(seed, n_baskets, n_items, rng.randint(2, 8))
    weights = rng.choice([None, None, [rng.choice([1, 1, 2, 3, 100]) for _ in baskets]])
    held = sorted({item for basket in baskets for item in basket})
    options = {"kind": rng.choice(KINDS), rng.choice(["min_count", "min_count", "top_k"]): rng.choice([1, 2, 3, 9])}
    extras = {"min_len": 2, "max_len": rng.randint(2, 4), "include": held[:1], "exclude": held[1:3]}
    options |= {name: value for name, value in extras.items() if rng.random() < 0.25}
    return baskets, weights, options, oracle.itemsets(baskets, weights=weights, **options)


def test_random_cases(engine):
    for seed in range(60):
        baskets, weights, options, answer = random_case(seed)
        source, how = engine(baskets, weights)
        found = bk.mine(source, **options, **how)
        assert (found.to_dict(), len(found)) == (answer, len(answer)), (seed, options)


def test_one_long_basket(engine):
    source, options = engine([list(range(32))], None)
    assert bk.count(source, min_count=1, **options) == 2**32 - 1
    assert bk.mine(source, min_count=1, kind="closed", **options).to_dict() == {frozenset(range(32)): 1}
    with pytest.raises(bk.LimitError, match="closed"):
        bk.mine(source, min_count=1, memory_limit="1GiB", **options)

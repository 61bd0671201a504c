"""The cases that every engine must answer as the oracle does."""

import random
from typing import NamedTuple

from tests import oracle

KINDS = ("all", "closed", "maximal")


class Case(NamedTuple):
    name: str
    baskets: list
    options: dict
    weights: list | None = None

    def expected(self):
        return oracle.itemsets(self.baskets, weights=self.weights, **self.options)


def words(text):
    """`"pq x2, r"` is the baskets pq, pq and r."""
    parts = [part.strip().partition(" x") for part in text.split(",")]
    return [list(word) for word, _, copies in parts for _ in range(int(copies or 1))]


def random_baskets(seed, n_baskets, n_items, longest):
    """Skewed items, with a few patterns that recur, so that closures and duplicates arise."""
    rng = random.Random(seed)
    items, skew = range(n_items), [1 / (item + 3) ** 0.7 for item in range(n_items)]
    patterns = [rng.choices(items, k=rng.randint(1, longest)) for _ in range(6)]
    baskets = []
    for _ in range(n_baskets):
        pattern = [item for item in rng.choice(patterns) if rng.random() < 0.85] * (rng.random() < 0.5)
        baskets.append(list(dict.fromkeys(pattern + rng.choices(items, skew, k=rng.randint(0, longest))))[:longest])
    return baskets


def _small_cases():
    for name, text, threshold in [
        ("at the threshold", "pq x7, r x43", {"min_support": 0.14}),
        ("singletons", "p, q, r, s", {"min_support": 0.25}),
        ("one path", "pqrst", {"min_count": 1}),
        ("mixed", "pq x3, p, qr, pr", {"min_count": 2}),
        ("repeated item", "ppq, pq, q", {"min_count": 3}),
        ("nothing frequent", "p, q", {"min_support": 1}),
        ("all equal", "pq x3", {"min_count": 1}),
        ("items in every basket", "pqr, pqs, pq", {"min_count": 1}),
    ]:
        yield name, words(text), threshold, None
    yield "empty baskets", [[], ["p"], ["p", "q"], []], {"min_support": 0.5}, None
    yield "past 32 bits", words("pq, p, qr"), {"min_count": 2}, [3_000_000_000, 2**40, 1]


def _random_cases():
    sparse, dense = random_baskets(1, 400, 150, 7), random_baskets(2, 300, 12, 9)
    yield "sparse", sparse, {"min_count": 2}, None
    yield "dense", dense, {"min_count": 6}, None
    yield "weighted", sparse, {"min_support": 0.004}, [random.Random(row).choice((0, 1, 2, 70)) for row in range(400)]
    yield "lengths", dense, {"min_count": 4, "min_len": 3, "max_len": 5}, None
    yield "include", dense, {"min_count": 3, "include": [0, 2], "max_len": 6}, None
    yield "exclude", dense, {"min_support": 0.03, "exclude": [0, 3]}, None
    yield "without", sparse, {"min_support": 0.01, "without": sparse[::3]}, None
    yield "top_k", sparse, {"top_k": 40, "min_len": 2}, None


CASES = [
    Case(f"{name}, {kind}", baskets, {**options, "kind": kind}, weights)
    for name, baskets, options, weights in (*_small_cases(), *_random_cases())
    for kind in KINDS
]

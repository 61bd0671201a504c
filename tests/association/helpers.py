"""What the tests of rules share."""

import random

from hypothesis import strategies as st

from basketry.association.table import Rules
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary

ITEMS = "abcdefg"
small_baskets = st.lists(st.lists(st.sampled_from(ITEMS), max_size=6, unique=True), min_size=1, max_size=14)


def words(text):
    """`"pq*2 r"` is three baskets."""
    parts = (word.partition("*") for word in text.split())
    return [list(items) for items, _, copies in parts for _ in range(int(copies or 1))]


def random_baskets(seed, n_baskets, n_items, longest):
    chance = random.Random(seed)
    weights = [1 / (item + 2) for item in range(n_items)]
    return [
        sorted(set(chance.choices(range(n_items), weights, k=chance.randint(1, longest)))) for _ in range(n_baskets)
    ]


def as_dict(rules):
    found = {(rule.antecedent, rule.consequent): tuple(rule[2:]) for rule in rules}
    assert len(found) == len(rules)
    return found


def spelled(rules):
    return {"".join(sorted(rule.antecedent)) + ">" + "".join(sorted(rule.consequent)) for rule in rules}


def table_of(found, n_baskets, **facts):
    """The oracle's rules as a table."""
    vocabulary = Vocabulary()
    left = Rows.of([vocabulary.add_all(items) for items, _ in found], [counts[1] for counts in found.values()])
    right = Rows.of([vocabulary.add_all(items) for _, items in found], [counts[2] for counts in found.values()])
    both = Rows.of([[]] * len(found), [counts[0] for counts in found.values()]).counts
    return Rules(left, right, both, vocabulary, n_baskets, **facts)

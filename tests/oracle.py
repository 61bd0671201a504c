"""The brute-force answers that every engine is held to. It shares no code with the product."""

from collections import Counter
from itertools import combinations


def subsets(items):
    items = list(items)
    return (frozenset(chosen) for size in range(1, len(items) + 1) for chosen in combinations(items, size))


def count_every_subset(baskets):
    counts = Counter()
    for basket, copies in baskets.items():
        for subset in subsets(basket):
            counts[subset] += copies
    return counts


def count_every_intersection(baskets):
    """The closed itemsets by their definition, for baskets too long to list the subsets of."""
    found = set()
    for basket in baskets:
        found |= {basket} | {basket & other for other in found}
    return {items: sum(n for basket, n in baskets.items() if items <= basket) for items in found if items}


def itemsets(
    baskets,
    *,
    min_count=None,
    min_support=None,
    top_k=None,
    kind="all",
    min_len=1,
    max_len=None,
    include=(),
    exclude=(),
    without=(),
    weights=None,
):
    """`{itemset: count}` for the same options as `basketry.mine`."""
    held = Counter()
    for position, basket in enumerate(baskets):
        held[frozenset(basket)] += 1 if weights is None else weights[position]
    held.subtract(map(frozenset, without))
    assert min(held.values(), default=0) >= 0
    total = held.total()
    reduced = Counter()
    for basket, copies in (+held).items():
        reduced[basket - set(exclude)] += copies

    counts = count_every_subset(reduced) if kind == "all" else count_every_intersection(reduced)
    found = {items: n for items, n in counts.items() if n >= (min_count or 1) and n / total >= (min_support or 0)}
    if kind == "maximal":
        found = {items: n for items, n in found.items() if not any(items < other for other in found)}
    found = {
        items: n
        for items, n in found.items()
        if min_len <= len(items) <= (max_len or len(items)) and items >= set(include)
    }
    if top_k is not None and len(found) > top_k:
        least = sorted(found.values(), reverse=True)[top_k - 1]
        found = {items: n for items, n in found.items() if n >= least}
    return found

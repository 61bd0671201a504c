"""The brute-force rules that every engine is held to. It shares no code with the product."""

from fractions import Fraction

from tests import oracle


def rules(
    baskets,
    *,
    min_count=None,
    min_support=None,
    top_k=None,
    min_confidence=0.5,
    min_lift=None,
    antecedent=None,
    consequent=None,
    max_antecedent_len=None,
    max_consequent_len=None,
    min_len=1,
    max_len=None,
    include=(),
    exclude=(),
    without=(),
    weights=None,
):
    """`{(antecedent, consequent): (count of both, of the antecedent, of the consequent)}`, as `basketry.rules`."""
    total = (len(baskets) if weights is None else sum(weights)) - len(without)
    counts = oracle.itemsets(
        baskets, min_count=min_count, min_support=min_support, exclude=exclude, without=without, weights=weights
    )
    found = {}
    for items, both in counts.items():
        if not (items >= set(include) and min_len <= len(items) <= (max_len or len(items))):
            continue
        for left in oracle.subsets(items):
            right = items - left
            if (
                right
                and both / counts[left] >= min_confidence
                and both * total / (counts[left] * counts[right]) >= (min_lift or 0)
                and (antecedent is None or left <= set(antecedent))
                and (consequent is None or right <= set(consequent))
                and len(left) <= (max_antecedent_len or len(left))
                and len(right) <= (max_consequent_len or len(right))
            ):
                found[left, right] = (both, counts[left], counts[right])
    if top_k is not None and len(found) > top_k:
        least = sorted((both for both, _, _ in found.values()), reverse=True)[top_k - 1]
        found = {rule: counted for rule, counted in found.items() if counted[0] >= least}
    return found


def non_redundant(found):
    confidence = {rule: Fraction(both, left) for rule, (both, left, _) in found.items()}
    return {
        (left, right): counted
        for (left, right), counted in found.items()
        if not any(
            confidence.get((part, right), -1) >= confidence[left, right]
            for part in oracle.subsets(left)
            if part != left
        )
    }


def recommend(found, basket, k):
    """The best `(item, confidence, count)` of each of the first `k` items that the basket lacks."""
    best = {}
    for (left, right), (both, n_left, _) in found.items():
        if left <= set(basket):
            for item in right - set(basket):
                best[item] = max(best.get(item, (0, 0)), (both / n_left, both))
    ranked = sorted(sorted(best), key=best.get, reverse=True)
    return [(item, *best[item]) for item in ranked[:k]]

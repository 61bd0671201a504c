"""Which rules say no more than a simpler one.

Rules are taken by the length of their antecedent. Only those that are kept enter the trie, because whatever a
redundant rule would rule out, the rule that made it redundant rules out too.
"""

from typing import NamedTuple

import numpy as np

from basketry.association.measures import Floats
from basketry.association.trie import ROOT, Trie, Walk, add_path, queue_children, rarest_first
from basketry.jit import inlined, kernel
from basketry.resources import Budget
from basketry.rows import Bools, Rows

_RULES_PER_CALL = 1 << 14


class _Batch(NamedTuple):
    antecedents: Rows
    consequents: Rows
    scores: Floats
    n_items: int


def non_redundant(antecedents: Rows, consequents: Rows, scores: Floats, n_items: int, budget: Budget) -> Bools:
    """Which rules score higher than all with the same consequent and a smaller antecedent. Scores are above 0.

    Of rules that are listed twice, a later one must score higher too.
    """
    new_ids, lengths = rarest_first(antecedents, n_items), antecedents.lengths
    order = np.argsort(lengths.astype(np.min_scalar_type(lengths.max(initial=0))), kind="stable")
    kept, trie = np.empty(len(scores), bool), Trie.empty()
    for start in range(0, len(scores), _RULES_PER_CALL):
        chosen = order[start : start + _RULES_PER_CALL]
        left, right = (side.take(chosen).recoded(new_ids).sorted_within() for side in (antecedents, consequents))
        trie = trie.with_room(len(left.items) + len(right.items), budget)
        kept[chosen] = _keep_improvements(trie, Walk.through(trie), _Batch(left, right, scores[chosen], n_items))
    return kept


@inlined
def _is_matched(trie: Trie, walk: Walk, batch: _Batch, rule: int) -> bool:
    """Whether a node under the first of the walk, and inside the rule's antecedent, scores at least as high."""
    position, n_queued = 0, 1
    while position < n_queued:
        n_before, n_queued = n_queued, queue_children(trie, walk, position, n_queued, batch.antecedents, rule)
        for found in range(n_before, n_queued):
            if trie.values[walk.nodes[found]] >= batch.scores[rule]:
                return True
        position += 1
    return False


@kernel
def _keep_improvements(trie: Trie, walk: Walk, batch: _Batch) -> Bools:
    """A rule's path is its consequent, under ids of its own, then its antecedent. Its value is its score."""
    kept = np.empty(len(batch.scores), np.bool_)
    for rule in range(len(kept)):
        consequent = add_path(trie, ROOT, batch.consequents, rule, batch.n_items)
        walk.nodes[0], walk.cells[0] = consequent, 0
        kept[rule] = not _is_matched(trie, walk, batch, rule)
        if kept[rule]:
            trie.values[add_path(trie, consequent, batch.antecedents, rule, 0)] = batch.scores[rule]
    return kept

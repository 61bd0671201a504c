"""Which rules chance does not explain."""

import math
from typing import TYPE_CHECKING

import numpy as np

from basketry.association.measures import Floats
from basketry.errors import InputError
from basketry.options import fraction, one_of
from basketry.rows import Bools, Rows

if TYPE_CHECKING:
    from basketry.association.table import Rules

CORRECTIONS = ("search", "holm", "bonferroni", "fdr", "none")


def significant(rules: "Rules", alpha: float, correction: str | None) -> Bools:
    alpha = fraction(alpha, "alpha")
    correction = one_of("none" if correction is None else correction, "correction", CORRECTIONS)
    p_values = rules.numbers("fisher_p")
    if correction == "none" or not len(rules):
        return p_values <= alpha
    if correction == "search":
        return p_values <= alpha * _shares_of_alpha(rules)
    if correction == "bonferroni":
        return p_values <= alpha / len(rules)
    ordered, ranks = np.sort(p_values), np.arange(1, len(rules) + 1)
    if correction == "holm":
        return p_values < ordered[ordered > alpha / ranks[::-1]].min(initial=np.inf)
    return p_values <= ordered[ordered <= alpha * ranks / len(rules)].max(initial=-1.0)


def _shares_of_alpha(rules: "Rules") -> Floats:
    """Each rule's share, such that the shares of all possible rules add up to at most 1.

    Thresholds select the rules that look unlikely, so a correction for those alone would pass pure noise.
    """
    if (n_choices := rules.n_choices) is None:
        raise InputError(
            "These rules come from a file that does not say how many items were searched, which correction='search' "
            "needs. Give read_rules the n_choices of the rules as they were mined, or else the number of items in the "
            "data. A Parquet file from write() keeps it."
        )
    return _shares_of_side(rules.antecedents, n_choices[0]) * _shares_of_side(rules.consequents, n_choices[1])


def _shares_of_side(sides: Rows, n_choices: int) -> Floats:
    """Sides of one item share a half equally, those of two a quarter, and so on."""
    lengths = sides.lengths
    shares = [1 / (2**length * max(math.comb(n_choices, length), 1)) for length in range(lengths.max() + 1)]
    return np.array(shares)[lengths]

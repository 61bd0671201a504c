"""The result of mining rules."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from basketry.association.measures import DEFAULT_MEASURES, MEASURES, Counts, measure_name
from basketry.baskets import labelled
from basketry.rows import Bools, Int64s, Rows
from basketry.vocabulary import Label, Vocabulary


class Rule(NamedTuple):
    antecedent: frozenset[Label]
    consequent: frozenset[Label]
    n_both: int
    n_antecedent: int
    n_consequent: int


@dataclass(frozen=True, eq=False, repr=False)
class Rules:
    """Association rules. Each holds integer counts, and its measures are derived from them on demand.

    The counts of `antecedents` and `consequents` are those of each side alone, and `counts` those of both together.
    `measures` names the columns that follow support, confidence and lift.
    """

    antecedents: Rows
    consequents: Rows
    counts: Int64s
    vocabulary: Vocabulary
    n_baskets: int
    min_count: int = 1
    min_confidence: float = 0.0
    measures: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[Rule]:
        sides = (labelled(side, self.vocabulary) for side in (self.antecedents, self.consequents))
        for (antecedent, n_antecedent), (consequent, n_consequent), n_both in zip(*sides, self.counts, strict=True):
            yield Rule(antecedent, consequent, int(n_both), n_antecedent, n_consequent)

    @property
    def columns(self) -> tuple[str, ...]:
        return ("antecedent", "consequent", "count", *DEFAULT_MEASURES, *self.measures)

    def measure(self, name: str) -> NDArray[Any]:
        """The value of a measure for each rule, whether or not it is a column."""
        if name == "count":
            return self.counts
        counts = Counts(self.counts, self.antecedents.counts, self.consequents.counts, self.n_baskets)
        return MEASURES[measure_name(name)](counts)

    def take(self, selection: Int64s | Bools) -> "Rules":
        """The rules at these positions, or where this mask is true."""
        antecedents, consequents = self.antecedents.take(selection), self.consequents.take(selection)
        return replace(self, antecedents=antecedents, consequents=consequents, counts=self.counts[selection])

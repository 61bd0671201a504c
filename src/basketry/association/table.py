"""The result of mining rules."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from basketry.association.measures import DEFAULT_MEASURES, MEASURES, Counts, extra_measures, measure_name, measured
from basketry.baskets import labelled
from basketry.errors import InputError
from basketry.options import fraction, label_list, whole_number
from basketry.resources import Budget
from basketry.results import Numbers, ResultTable
from basketry.rows import Bools, Int64s, Rows
from basketry.vocabulary import Label, Vocabulary

if TYPE_CHECKING:
    import polars as pl

    from basketry.association.recommending import Recommender

_SIDE_COUNTS = ("antecedent_count", "consequent_count")
# Up to this many baskets, confidence and lift determine the counts of the sides. Past it those are columns too.
_RECOVERABLE = 2**48
# A spreadsheet saves about nine decimals.
_ROUNDING = 1e-9


class Rule(NamedTuple):
    antecedent: frozenset[Label]
    consequent: frozenset[Label]
    n_both: int
    n_antecedent: int
    n_consequent: int


@dataclass(frozen=True, eq=False, repr=False)
class Rules(ResultTable):
    """Association rules. Each holds integer counts, and its measures are derived from them on demand.

    The counts of `antecedents` and `consequents` are those of each side alone, and `counts` those of both together.
    `measures` names the columns that follow support, confidence and lift. `n_choices` is the number of items that the
    search could put on each side, where that is known.
    """

    NOUN = "rules"

    antecedents: Rows
    consequents: Rows
    counts: Int64s
    vocabulary: Vocabulary
    n_baskets: int
    min_count: int = 1
    min_confidence: float = 0.0
    measures: tuple[str, ...] = ()
    n_choices: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[Rule]:
        sides = (labelled(side, self.vocabulary) for side in (self.antecedents, self.consequents))
        for (antecedent, n_antecedent), (consequent, n_consequent), n_both in zip(*sides, self.counts, strict=True):
            yield Rule(antecedent, consequent, int(n_both), n_antecedent, n_consequent)

    def __contains__(self, rule: object) -> bool:
        """Whether `(antecedent, consequent)` is among these rules. A whole `Rule` must have the same counts too."""
        if not isinstance(rule, tuple | list) or len(rule) not in (2, len(Rule._fields)):
            raise InputError(f"A rule is a pair (antecedent, consequent), not {rule!r:.60}.")
        left, right = (self.vocabulary.find_all(label_list(side, "A side of a rule")) for side in rule[:2])
        if left is None or right is None:
            return False
        found = self.take(self.antecedents.equal_to(left) & self.consequents.equal_to(right))
        return any(one[2 : len(rule)] == tuple(rule[2:]) for one in found)

    @property
    def nbytes(self) -> int:
        return self.antecedents.nbytes + self.consequents.nbytes + self.counts.nbytes

    def with_measures(self, *names: str) -> Self:
        """The same rules with more measures as columns. `"all"` adds every one."""
        widened = replace(self, measures=extra_measures([*self.measures, *names]))
        object.__setattr__(widened, "ordered_by", self.ordered_by)
        return widened

    def non_redundant(self, *, memory_limit: int | str | Budget | None = None) -> Self:
        """Without each rule that another with the same consequent and a smaller antecedent matches in confidence."""
        from basketry.association.redundancy import non_redundant

        sides, budget = (self.antecedents, self.consequents), Budget.of(memory_limit)
        return self.filter(non_redundant(*sides, self.numbers("confidence"), len(self.vocabulary), budget))

    def significant(self, alpha: float = 0.05, correction: str | None = "search") -> Self:
        """The rules whose sides go together more often than chance explains, by Fisher's exact test.

        `correction` says which tests `alpha` is shared among. `"search"` counts every rule that the search could have
        found. `"holm"`, `"bonferroni"` and `"fdr"` count only the rules in this table, and None corrects nothing.
        """
        from basketry.association.significance import significant

        return self.filter(significant(self, alpha, correction))

    def recommend(self, source: Any, k: int = 5, *, by: str = "confidence", **options: Any) -> "pl.DataFrame":
        """For each basket, the `k` best items that it lacks, each with the rule behind it.

        Items rank by the measure `by` of their best rule, then by its count. The options are those of `basketry.read`.
        """
        from basketry.association.recommending import Recommender

        k, by = whole_number(k, "k"), by if by == "count" else measure_name(by)
        budget = Budget.of(options.pop("memory_limit", None))
        if by not in self._recommenders:
            self._recommenders[by] = Recommender(self, by, budget)
        return self._recommenders[by].recommend(source, k, budget, **options)

    @cached_property
    def _recommenders(self) -> "dict[str, Recommender]":
        return {}

    def item_columns(self) -> dict[str, Rows]:
        return {"antecedent": self.antecedents, "consequent": self.consequents}

    def number_names(self) -> tuple[str, ...]:
        needed = _SIDE_COUNTS if self.n_baskets > _RECOVERABLE else ()
        return ("count", *DEFAULT_MEASURES, *dict.fromkeys((*self.measures, *needed)))

    def numbers(self, name: str) -> Numbers:
        """The count or a measure of each rule, whether or not it is a column."""
        if name == "count":
            return self.counts
        return measured([measure_name(name)], self._counts)[0]

    def lower_is_better(self, name: str) -> bool:
        return self._demerit(name) is not None

    def merits(self, name: str) -> Numbers:
        demerit = self._demerit(name)
        return super().merits(name) if demerit is None else -demerit(self._counts)

    def _demerit(self, name: str) -> Callable[[Counts], Numbers] | None:
        is_measure = name not in ("count", "len", *self.item_columns()) and not str(name).endswith("_len")
        return MEASURES[measure_name(name)].demerit if is_measure else None

    @property
    def _counts(self) -> Counts:
        return Counts(self.counts, self.antecedents.counts, self.consequents.counts, self.n_baskets)

    def take(self, positions: Int64s | Bools) -> Self:
        antecedents, consequents = self.antecedents.take(positions), self.consequents.take(positions)
        return replace(self, antecedents=antecedents, consequents=consequents, counts=self.counts[positions])

    def between(self, start: int, stop: int) -> Self:
        antecedents, consequents = self.antecedents.between(start, stop), self.consequents.between(start, stop)
        return replace(self, antecedents=antecedents, consequents=consequents, counts=self.counts[start:stop])

    def facts(self) -> dict[str, Any]:
        return {"min_count": int(self.min_count), "min_confidence": self.min_confidence, "n_choices": self.n_choices}

    @classmethod
    def restore(
        cls,
        items: Mapping[str, Rows],
        numbers: Mapping[str, Numbers],
        vocabulary: Vocabulary,
        facts: Mapping[str, Any],
    ) -> Self:
        """The counts of the sides are recovered from confidence and lift, and checked against them."""
        both, n_baskets = items["antecedent"].counts, facts["n_baskets"]
        if len(both) and (absent := [name for name in ("confidence", "lift") if name not in numbers]):
            raise InputError(f"These rules have no {absent[0]} column.")
        n_antecedent, n_consequent = _side_counts(both, numbers, n_baskets) if len(both) else (both, both)
        rules = cls(
            items["antecedent"]._replace(counts=n_antecedent),
            items["consequent"]._replace(counts=n_consequent),
            both,
            vocabulary,
            n_baskets,
            whole_number(facts.get("min_count", both.min() if len(both) else 1), "min_count"),
            fraction(facts.get("min_confidence", 0), "min_confidence", zero_allowed=True),
            extra_measures([name for name in numbers if name in MEASURES]),
            _checked_choices(facts.get("n_choices")),
        )
        possible = (both <= np.minimum(n_antecedent, n_consequent)) & (n_antecedent - both <= n_baskets - n_consequent)
        for name in ("confidence", "lift") if len(both) else ():
            with np.errstate(all="ignore"):
                possible &= np.isclose(rules.numbers(name), numbers[name], rtol=_ROUNDING, atol=_ROUNDING)
        if not possible.all():
            raise InputError(
                f"The count, support, confidence and lift of rule {int(possible.argmin()) + 1:,} contradict each "
                "other. Were they rounded or edited?"
            )
        return rules


def _checked_choices(given: Any) -> tuple[int, int] | None:
    if given is None:
        return None
    left, right = given if isinstance(given, list | tuple) and len(given) == 2 else (given, given)
    return whole_number(left, "n_choices", least=0), whole_number(right, "n_choices", least=0)


def _side_counts(both: Int64s, numbers: Mapping[str, Numbers], n_baskets: int) -> tuple[Int64s, Int64s]:
    def counts(column: str, estimate: Any) -> Int64s:
        given = numbers.get(column, estimate)
        return (given if given.dtype.kind == "i" else np.rint(np.nan_to_num(given))).astype(np.int64)

    with np.errstate(all="ignore"):
        antecedent = counts("antecedent_count", both / numbers["confidence"])
        return antecedent, counts("consequent_count", both / antecedent * n_baskets / numbers["lift"])

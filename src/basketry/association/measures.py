"""Every measure of a rule, defined once, from its integer counts. No measure is ever NaN."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.association.fisher import log_upper_tails
from basketry.errors import InputError
from basketry.resources import parallel_map
from basketry.results import supports

Floats = NDArray[np.float64]

DEFAULT_MEASURES = ("support", "confidence", "lift")

_RULES_PER_RUN = 1 << 13
_RULES_PER_JOB = 1 << 17


class Counts(NamedTuple):
    """For a batch of rules: the baskets that hold both sides, each side, and the number of all baskets.

    The first three are int64 arrays. Kernels pass single counts to `confidence` and `lift`.
    """

    both: Any
    antecedent: Any
    consequent: Any
    n_baskets: int

    def cells(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The two-by-two table: both sides, the antecedent only, the consequent only, and neither."""
        antecedent_only, consequent_only = self.antecedent - self.both, self.consequent - self.both
        neither = self.n_baskets - self.antecedent - consequent_only
        return 1.0 * self.both, 1.0 * antecedent_only, 1.0 * consequent_only, 1.0 * neither


def _ratio(numerator: Any, denominator: Any, otherwise: Any) -> Floats:
    """The quotient, or `otherwise` where the denominator is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator == 0, otherwise, numerator / denominator)


def _excess(counts: Counts) -> Floats:
    """`both * n_baskets - antecedent * consequent`, in the form that loses the fewest digits."""
    both, antecedent_only, consequent_only, neither = counts.cells()
    return both * neither - antecedent_only * consequent_only


def confidence(counts: Counts) -> Floats:
    return counts.both / counts.antecedent


def lift(counts: Counts) -> Floats:
    return (1.0 * counts.both * counts.n_baskets) / (1.0 * counts.antecedent * counts.consequent)


def conviction(counts: Counts) -> Floats:
    expected_misses = 1.0 * counts.antecedent * (counts.n_baskets - counts.consequent)
    return _ratio(expected_misses, 1.0 * counts.n_baskets * (counts.antecedent - counts.both), np.inf)


def zhangs_metric(counts: Counts) -> Floats:
    both, _, consequent_only, _ = counts.cells()
    bound = np.maximum(both * (counts.n_baskets - counts.antecedent), counts.antecedent * consequent_only)
    return _ratio(_excess(counts), bound, 0.0)


def certainty(counts: Counts) -> Floats:
    return _ratio(_excess(counts), 1.0 * counts.antecedent * (counts.n_baskets - counts.consequent), 0.0)


def odds_ratio(counts: Counts) -> Floats:
    both, antecedent_only, consequent_only, neither = counts.cells()
    return _ratio(both * neither, antecedent_only * consequent_only, np.where(neither > 0, np.inf, 1.0))


def phi(counts: Counts) -> Floats:
    antecedent, consequent = (1.0 * side * (counts.n_baskets - side) for side in (counts.antecedent, counts.consequent))
    return _ratio(_excess(counts), np.sqrt(antecedent * consequent), 0.0)


def mutual_information(counts: Counts) -> Floats:
    """In bits."""
    rows = (counts.antecedent, counts.n_baskets - counts.antecedent)
    columns = (counts.consequent, counts.n_baskets - counts.consequent)
    margins = (1.0 * row * column for row in rows for column in columns)
    terms = (
        cell * np.log2(np.where(cell > 0, _ratio(cell * counts.n_baskets, margin, 1.0), 1.0))
        for cell, margin in zip(counts.cells(), margins, strict=True)
    )
    return np.maximum(sum(terms, np.zeros(len(counts.both))) / counts.n_baskets, 0.0)


def _either(counts: Counts) -> Any:
    return counts.antecedent - counts.both + counts.consequent


def _log_fisher_p(counts: Counts) -> Floats:
    return log_upper_tails(*counts.cells())


class Measure(NamedTuple):
    """`formula` gives float64, but for the two counts.

    Higher is better, unless there is a `demerit`: a number that rises with the measure, and is lowest for the best.
    """

    formula: Callable[[Counts], NDArray[Any]]
    demerit: Callable[[Counts], Floats] | None = None

    def __call__(self, counts: Counts) -> NDArray[Any]:
        return self.formula(counts)


MEASURES = frozendict(
    support=Measure(lambda counts: supports(counts.both, counts.n_baskets)),
    confidence=Measure(confidence),
    lift=Measure(lift),
    antecedent_count=Measure(lambda counts: counts.antecedent),
    consequent_count=Measure(lambda counts: counts.consequent),
    antecedent_support=Measure(lambda counts: supports(counts.antecedent, counts.n_baskets)),
    consequent_support=Measure(lambda counts: supports(counts.consequent, counts.n_baskets)),
    representativity=Measure(lambda counts: np.ones(len(counts.both))),
    leverage=Measure(lambda counts: _excess(counts) / float(counts.n_baskets) ** 2),
    conviction=Measure(conviction),
    zhangs_metric=Measure(zhangs_metric),
    jaccard=Measure(lambda counts: counts.both / _either(counts)),
    certainty=Measure(certainty),
    kulczynski=Measure(lambda counts: (confidence(counts) + counts.both / counts.consequent) / 2),
    cosine=Measure(lambda counts: counts.both / np.sqrt(1.0 * counts.antecedent * counts.consequent)),
    odds_ratio=Measure(odds_ratio),
    phi=Measure(phi),
    all_confidence=Measure(lambda counts: counts.both / np.maximum(counts.antecedent, counts.consequent)),
    imbalance_ratio=Measure(lambda counts: np.abs(counts.antecedent - counts.consequent) / _either(counts)),
    added_value=Measure(lambda counts: _excess(counts) / (1.0 * counts.antecedent * counts.n_baskets)),
    mutual_information=Measure(mutual_information),
    chi_squared=Measure(lambda counts: phi(counts) ** 2 * counts.n_baskets),
    fisher_p=Measure(lambda counts: np.exp(_log_fisher_p(counts)), demerit=_log_fisher_p),
)


def measured(names: Sequence[str], counts: Counts, threads: int = 1) -> list[NDArray[Any]]:
    """A column for each of these measures. Rules are taken in runs short enough to stay in the processor's cache."""

    def run(start: int, stop: int) -> Counts:
        return Counts(
            counts.both[start:stop], counts.antecedent[start:stop], counts.consequent[start:stop], counts.n_baskets
        )

    def fill(first: int) -> None:
        for start in range(first, min(first + _RULES_PER_JOB, len(counts.both)), _RULES_PER_RUN):
            part = run(start, start + _RULES_PER_RUN)
            for name, column in zip(names, columns, strict=True):
                column[start : start + _RULES_PER_RUN] = MEASURES[name](part)

    columns = [np.empty(len(counts.both), MEASURES[name](run(0, 0)).dtype) for name in names]
    for _ in parallel_map(fill, range(0, len(counts.both), _RULES_PER_JOB), threads):
        pass
    return columns


def measure_name(name: Any) -> str:
    """The name as `MEASURES` spells it. Spaces and dashes may stand for underscores."""
    spelled = str(name).strip().lower().replace(" ", "_").replace("-", "_")
    if spelled not in MEASURES:
        nearest = difflib.get_close_matches(spelled, MEASURES, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"The measures are {', '.join(MEASURES)}."
        raise InputError(f"{name!r} is not a measure. {hint}")
    return spelled


def extra_measures(asked: str | Iterable[str] | None) -> tuple[str, ...]:
    """The columns that a `measures` option adds to the default ones. `"all"` asks for every measure."""
    names = [] if asked is None else [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else asked
    spelled = (each for name in names for each in (MEASURES if name == "all" else [measure_name(name)]))
    return tuple(name for name in dict.fromkeys(spelled) if name not in DEFAULT_MEASURES)

"""What a call asks for, checked once. Nothing here loads Numba or reads data."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

from basketry.errors import InputError

Kind = Literal["all", "closed", "maximal"]
Algorithm = Literal["auto", "feline", "cofi"]

MAX_COUNT = 2**63 - 1
MAX_STREAMED_RESULTS = 100_000_000


def whole_number(value: Any, option: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number from {least}, not {value!r}.")
    return int(value)


def fraction(value: Any, option: str, *, zero_allowed: bool = False) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if 0 < number <= 1 or (zero_allowed and number == 0):
            return number
    allowed = "from 0 to 1" if zero_allowed else "above 0 and at most 1"
    raise InputError(f"{option} must be a fraction {allowed} (0.02 is 2%), not {value!r}.")


def one_of(value: Any, option: str, choices: Sequence[str]) -> Any:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def flag(value: Any, option: str) -> bool:
    """Python would take any text or list for true."""
    if not isinstance(value, Hashable) or value not in (True, False):
        raise InputError(f"{option} must be True or False, not {value!r:.60}.")
    return bool(value)


def options_for(function: Callable[..., Any], options: dict[str, Any], verb: str) -> dict[str, Any]:
    """Options that a verb passes on, once it is sure that `function` takes them all as keywords."""
    known = function.__kwdefaults__ or {}
    for name in options.keys() - known.keys():
        raise InputError(f"{name} is not an option for {verb}, which takes {', '.join(known)}.")
    return options


def label_list(value: Any, option: str) -> tuple[Hashable, ...]:
    """The labels that an option names. One label needs no list around it."""
    if value is None:
        return ()
    labels = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else (value,)
    if not all(isinstance(label, Hashable) for label in labels):
        raise InputError(f"{option} must be an item or a list of items, not {value!r}.")
    return labels


def least_count(min_support: float, n_baskets: int) -> int:
    """The smallest count for which `count / n_baskets >= min_support`, as one division."""
    low, high = 1, max(n_baskets, 1)
    guess = math.ceil(min_support * n_baskets)
    if 0 < guess <= n_baskets and (guess - 1) / n_baskets < min_support <= guess / n_baskets:
        return guess
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if middle / n_baskets >= min_support else (middle + 1, high)
    return low


@dataclass(frozen=True)
class Threshold:
    """Exactly one of the three ways to say how frequent an itemset must be."""

    min_support: float | None = None
    min_count: int | None = None
    top_k: int | None = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value is not None]
        if len(given) != 1:
            raise InputError(
                "Give exactly one of min_support (a fraction of the baskets), min_count (a number of baskets) and "
                f"top_k (a number of results); got {' and '.join(given) or 'none'}."
            )
        name = given[0]
        check = fraction if name == "min_support" else whole_number
        object.__setattr__(self, name, check(getattr(self, name), name))

    def count_among(self, n_baskets: int) -> int:
        """The least count that passes. Under `top_k` that is 1, until the search raises it."""
        if self.min_support is not None:
            return least_count(self.min_support, n_baskets)
        return min(self.min_count or 1, MAX_COUNT)


@dataclass(frozen=True)
class Selection:
    """Which of the frequent itemsets are wanted."""

    kind: Kind = "all"
    min_len: int = 1
    max_len: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()

    def __post_init__(self) -> None:
        one_of(self.kind, "kind", get_args(Kind))
        object.__setattr__(self, "min_len", whole_number(self.min_len, "min_len"))
        if self.max_len is not None:
            object.__setattr__(self, "max_len", whole_number(self.max_len, "max_len", least=self.min_len))
        for option in ("include", "exclude"):
            object.__setattr__(self, option, label_list(getattr(self, option), option))
        if both := [label for label in self.include if label in self.exclude]:
            raise InputError(f"{both[0]!r} is in both include and exclude.")

    @property
    def is_partial(self) -> bool:
        """Whether it can leave out itemsets of its kind. `exclude` does not: it changes the baskets."""
        return self.min_len > 1 or self.max_len is not None or bool(self.include)

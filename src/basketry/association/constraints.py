"""Which rules a call asks for, checked once. Nothing here loads Numba or reads data."""

import difflib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from basketry.errors import InputError
from basketry.options import Selection, fraction, label_list, whole_number


@dataclass(frozen=True)
class Constraints:
    """`antecedent` and `consequent` are the items allowed on that side, and None allows all.

    `min_len`, `max_len`, `include` and `exclude` speak of both sides together.
    """

    min_confidence: float = 0.5
    min_lift: float | None = None
    antecedent: tuple[Hashable, ...] | None = None
    consequent: tuple[Hashable, ...] | None = None
    max_antecedent_len: int | None = None
    max_consequent_len: int | None = None
    min_len: int = 1
    max_len: int | None = None
    include: tuple[Hashable, ...] = ()
    exclude: tuple[Hashable, ...] = ()

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Constraints:
        """From a caller's keywords."""
        known = [field.name for field in fields(cls)]
        for name in options.keys() - known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
            hint = f"Did you mean {nearest[0]}?" if nearest else "Options for reading go to basketry.read."
            raise InputError(f"{name} is not an option for rules. {hint}")
        return cls(**options)

    def __post_init__(self) -> None:
        selection = Selection("all", self.min_len, self.max_len, self.include, self.exclude)
        checked = {option: value for option, value in vars(selection).items() if option != "kind"}
        checked["min_confidence"] = fraction(self.min_confidence, "min_confidence", zero_allowed=True)
        if self.min_lift is not None:
            if isinstance(self.min_lift, bool) or not isinstance(self.min_lift, Real) or not self.min_lift >= 0:
                raise InputError(f"min_lift must be a number from 0 (1 is independence), not {self.min_lift!r}.")
            checked["min_lift"] = float(self.min_lift)
        for side in ("antecedent", "consequent"):
            if (allowed := getattr(self, side)) is not None:
                checked[side] = label_list(allowed, side)
            if (most := getattr(self, option := f"max_{side}_len")) is not None:
                checked[option] = whole_number(most, option)
        for option, value in checked.items():
            object.__setattr__(self, option, value)

    @property
    def names_items(self) -> bool:
        """Whether a rule must hold certain items, so that only the baskets with them need mining."""
        return bool(self.include) or self.antecedent is not None or self.consequent is not None

    @property
    def longest(self) -> int | None:
        """The most items that a rule can have, if anything bounds them."""
        sides = [
            min((bound for bound in (most, None if allowed is None else len(allowed)) if bound), default=None)
            for most, allowed in (
                (self.max_antecedent_len, self.antecedent),
                (self.max_consequent_len, self.consequent),
            )
        ]
        together = sides[0] + sides[1] if sides[0] and sides[1] else None
        return min((bound for bound in (self.max_len, together) if bound), default=None)

"""What the constraints allow each item to be in a rule."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basketry.association.constraints import Constraints
from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.rows import Bools, Rows
from basketry.vocabulary import Vocabulary

ANTECEDENT, CONSEQUENT, INCLUDED = 1, 2, 4
EITHER_SIDE = ANTECEDENT | CONSEQUENT


class Roles(NamedTuple):
    """`flags` has, for each item id, the sides that it may take and whether every rule must hold it."""

    flags: NDArray[np.uint8]
    n_included: int

    @classmethod
    def of(cls, constraints: Constraints, vocabulary: Vocabulary) -> Roles:
        flags = np.zeros(len(vocabulary), np.uint8)
        for side, flag in (("antecedent", ANTECEDENT), ("consequent", CONSEQUENT)):
            allowed = getattr(constraints, side)
            flags[slice(None) if allowed is None else vocabulary.require(allowed, side)] |= flag
        included, excluded = vocabulary.require_apart(constraints.include, constraints.exclude)
        flags[excluded] = 0
        flags[included] |= INCLUDED
        return cls(flags, len(included))

    def n_choices(self, frequent: Bools) -> tuple[int, int]:
        """How many of the frequent items the antecedent may hold, and how many the consequent."""
        flags = self.flags[frequent]
        return int(np.count_nonzero(flags & ANTECEDENT)), int(np.count_nonzero(flags & CONSEQUENT))

    def satisfied_by(self, rows: Rows) -> Bools:
        """Which rows hold all the included items and an item for each side. No other basket can hold a rule."""
        satisfied = np.empty(rows.n_rows, bool)
        _mark_satisfying(self, rows, satisfied)
        return satisfied


@kernel
def _mark_satisfying(roles: Roles, rows: Rows, satisfied: Bools) -> None:
    flags, items = at(roles.flags, 0), at(rows.items, 0)
    for row in range(len(satisfied)):
        sides = n_included = 0
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            sides |= flags[items[cell]]
            n_included += flags[items[cell]] >= INCLUDED
        satisfied[row] = (sides & EITHER_SIDE == EITHER_SIDE) & (n_included == roles.n_included)

"""What a search looks for, in the form that kernels take."""

from typing import NamedTuple

from basketry.options import Selection

ALL, CLOSED, MAXIMAL = range(3)
ANY_LENGTH = 2**31 - 1


class Goal(NamedTuple):
    kind: int
    min_count: int
    min_len: int = 1
    max_len: int = ANY_LENGTH

    @classmethod
    def of(cls, selection: Selection, min_count: int) -> Goal:
        kind = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}[selection.kind]
        lengths = (selection.min_len, selection.max_len or ANY_LENGTH)
        return cls(kind, int(min_count), *(min(length, ANY_LENGTH) for length in lengths))

    def after(self, n_fixed: int) -> Goal:
        """The goal for the rest of itemsets whose first `n_fixed` items are given."""
        return self._replace(min_len=max(self.min_len - n_fixed, 1), max_len=self.max_len - n_fixed)

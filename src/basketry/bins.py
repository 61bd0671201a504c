"""The bins of a table's numeric columns. A label such as `age=[30, 45)` spells out its edges, so labels alone say how
new rows must be cut, wherever they were saved.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

from basketry.errors import InputError

_NUMBER = r"-?(?:inf|\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_BIN = re.compile(rf"(.*)=\[({_NUMBER}), ({_NUMBER})\)", re.DOTALL | re.ASCII)
_AMOUNT = re.compile(rf"(.*)=({_NUMBER})", re.DOTALL | re.ASCII)


def show_amount(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def bin_names(edges: Iterable[float]) -> list[str]:
    """One name more than there are edges."""
    return [f"[{low}, {high})" for low, high in pairwise(["-inf", *map(show_amount, edges), "inf"])]


class Bins:
    """The bins that some labels name, by column. Where two overlap, the later one counts."""

    def __init__(self) -> None:
        self._ranges: dict[str, list[tuple[float, float]]] = {}

    def __bool__(self) -> bool:
        return bool(self._ranges)

    def note(self, label: str) -> None:
        if (match := _BIN.fullmatch(label)) and (low := float(match[2])) < (high := float(match[3])):
            apart = [one for one in self._ranges.get(match[1], ()) if one[1] <= low or high <= one[0]]
            self._ranges[match[1]] = [*apart, (low, high)]

    def edges(self, column: str) -> list[float] | None:
        """None if the column has no bins. A gap between two bins is a bin too."""
        ranges = self._ranges.get(column)
        return None if ranges is None else sorted({edge for one in ranges for edge in one if math.isfinite(edge)})

    def holding(self, label: str) -> str:
        """The bin for `age=35`, or for a narrower bin. Any other label stays as it is."""
        if (match := _AMOUNT.fullmatch(label)) and (edges := self.edges(match[1])) is not None:
            amount = float(match[2])
            return f"{match[1]}={bin_names(edges)[bisect_right(edges, amount)]}" if math.isfinite(amount) else label
        if match := _BIN.fullmatch(label):
            column, low, high = match[1], float(match[2]), float(match[3])
            for start, stop in self._ranges.get(column, ()):
                if start <= low and high <= stop:
                    return f"{column}=[{show_amount(start)}, {show_amount(stop)})"
                if start < high and low < stop:
                    edges_text = ", ".join(map(show_amount, self.edges(column) or ()))
                    raise InputError(
                        f"The bin {label!r:.60} does not fit those that are in use. Give the table itself, "
                        f"or read it with the edges {edges_text} as the bins of {column!r}."
                    )
        return label

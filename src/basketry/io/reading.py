"""What every reader is given, and what it hands back."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from basketry.io.labels import LabelType
from basketry.io.options import ReadOptions
from basketry.progress import Progress
from basketry.resources import MIB, Budget
from basketry.rows import Int32s, Int64s, Rows
from basketry.vocabulary import Label, Vocabulary

_SMALLEST_BLOCK = MIB // 8
_LARGEST_BLOCK = 4 * MIB
# A block of text with the arrays that are parsed from it, in multiples of the text.
_BLOCK_FOOTPRINT = 12


class Batch(NamedTuple):
    """Some baskets. A row with a count of 0 only holds a place, as a null basket does. `keys` is a Polars frame."""

    rows: Rows
    keys: Any = None
    times: Int64s | None = None


@dataclass
class Reading:
    """One pass over a source. `wants_keys` is false when nobody will ask for the baskets' keys or times."""

    options: ReadOptions
    budget: Budget
    threads: int
    progress: Progress
    wants_keys: bool
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    descriptions: list[str] = field(default_factory=list)

    @cached_property
    def label_type(self) -> LabelType:
        return LabelType(self.options.like)

    def ids_of(self, labels: Iterable[Label]) -> Int32s:
        """The ids of labels that come from a file."""
        return self.vocabulary.add_all(self.label_type.convert_all(labels))

    def append_new(self, labels: list[Any]) -> Int32s:
        """The ids of labels that are known to be distinct and new, which spares looking each one up."""
        start = len(self.vocabulary)
        self.vocabulary.labels += labels
        if "ids" in vars(self.vocabulary):
            self.vocabulary.ids.update(zip(labels, range(start, len(self.vocabulary)), strict=True))
        return np.arange(start, len(self.vocabulary), dtype=np.int32)

    def block_size(self, file_size: int | None) -> int:
        """How much text to parse at a time: enough blocks to share out, and no more than the budget can hold."""
        wanted = _LARGEST_BLOCK if file_size is None else min(file_size // 8, _LARGEST_BLOCK)
        affordable = self.budget.limit // (8 * _BLOCK_FOOTPRINT * (self.threads + 2))
        return max(_SMALLEST_BLOCK, min(wanted, affordable))

    def describe(self, description: str) -> None:
        """Note how the source was understood, for the line that says what was read."""
        if description not in self.descriptions:
            self.descriptions.append(description)

    def warn(self, text: str) -> None:
        """Tell of a choice that shapes the result, even if nobody asked for remarks."""
        if self.options.remark is None:
            warnings.warn(text, stacklevel=2)
        else:
            self.options.remark(text)

"""What every reader is given, and what it hands back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from basketry.io.labels import LabelType, clean_label
from basketry.io.options import ReadOptions
from basketry.io.times import Clock
from basketry.progress import Progress
from basketry.resources import MIB, Budget
from basketry.rows import Int32s, Int64s, Rows
from basketry.vocabulary import GROWTH_BYTES_PER_LABEL, Vocabulary

_SMALLEST_BLOCK = MIB // 4
_LARGEST_BLOCK = MIB
# A block of text with the arrays that are parsed from it, in multiples of the text.
_BLOCK_FOOTPRINT = 12
_ROW_FOOTPRINT = 200
_MOST_ROWS = 1 << 20
_LABELS_BETWEEN_CHECKS = 1 << 10
_BYTES_PER_LABEL = 40
_NEXT_BLOCK_BYTES = 8 * MIB


class Batch(NamedTuple):
    """Some baskets. A row with a count of 0 only holds a place, as a null basket does."""

    rows: Rows
    keys: Sequence[Any] | None = None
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
    label_type: LabelType = field(default_factory=lambda: LabelType(None))
    chunk_bytes: int = 0
    """What the next chunk of a table may take before its labels are counted."""
    _next_check: int = _LABELS_BETWEEN_CHECKS

    @cached_property
    def clock(self) -> Clock:
        return Clock(self.options.time_format)

    def id_of(self, value: Any) -> int:
        """The id of a cell's value, or -1 if it is no item."""
        if (label := clean_label(value)) is None:
            return -1
        if (item := self.vocabulary.add(self.label_type.convert(label))) >= self._next_check:
            self.require_room_for_labels()
        return item

    def require_room_for_labels(self, n_more: int = 0) -> None:
        """Labels stay in memory whatever the limit, so a source with too many is refused while there is still room."""
        n_labels = len(self.vocabulary) + n_more
        self._next_check = n_labels + _LABELS_BETWEEN_CHECKS
        size = min(_NEXT_BLOCK_BYTES, self.budget.limit // 16) + self.chunk_bytes
        # The room for the labels to grow later serves the arrays by item that mining needs.
        size += n_labels * GROWTH_BYTES_PER_LABEL + n_more * _BYTES_PER_LABEL
        advice = "Is a column of ids or times being read as items?"
        self.budget.require(size, f"for the labels of over {len(self.vocabulary):,} different items", advice)

    def append_new(self, labels: list[Any]) -> Int32s:
        """The ids of labels that are known to be distinct and new, which spares looking each one up."""
        if (start := len(self.vocabulary)) + len(labels) > self._next_check:
            self.require_room_for_labels(len(labels))
        self.vocabulary.labels += labels
        if "ids" in vars(self.vocabulary):
            self.vocabulary.ids.update(zip(labels, range(start, len(self.vocabulary)), strict=True))
        return np.arange(start, len(self.vocabulary), dtype=np.int32)

    def block_size(self, file_size: int | None) -> int:
        """How much text to parse at a time: enough blocks to share out, and no more than the budget can hold."""
        wanted = _LARGEST_BLOCK if file_size is None else min(file_size // 8, _LARGEST_BLOCK)
        affordable = self.budget.limit // (8 * _BLOCK_FOOTPRINT * (self.threads + 2))
        return max(_SMALLEST_BLOCK, min(wanted, affordable))

    def rows_per_chunk(self, n_columns: int, spare: int = 0) -> int:
        """How many rows of a table to work on at a time, with `spare` bytes set aside."""
        affordable = (self.budget.available() - spare) // (4 * _ROW_FOOTPRINT)
        return max(1024, min(_MOST_ROWS, affordable) * 2 // max(n_columns, 2))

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

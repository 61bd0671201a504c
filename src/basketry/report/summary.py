"""What the report says about the data itself, from one pass in bounded memory."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from basketry.io.sources import scan
from basketry.rows import Int64s
from basketry.vocabulary import Label, Vocabulary


class Summary(NamedTuple):
    """The baskets that hold each item, and the baskets of each size."""

    vocabulary: Vocabulary
    item_counts: Int64s
    sizes: Int64s

    @property
    def n_baskets(self) -> int:
        return int(self.sizes.sum())

    @property
    def mean_size(self) -> float:
        return float(self.item_counts.sum(dtype=float)) / max(self.n_baskets, 1)

    def count_of(self, label: Label) -> int:
        item = self.vocabulary.find(label)
        return 0 if item is None else int(self.item_counts[item])

    def less(self, other: Summary) -> Summary:
        """Without some of its baskets."""
        counts = self.item_counts.copy()
        for label, count in zip(other.vocabulary, other.item_counts.tolist(), strict=True):
            if (item := self.vocabulary.find(label)) is not None:
                counts[item] -= count
        return Summary(self.vocabulary, counts, _added(self.sizes, -other.sizes))


def _added(first: Int64s, second: Int64s) -> Int64s:
    size = max(len(first), len(second))
    return np.pad(first, (0, size - len(first))) + np.pad(second, (0, size - len(second)))


def summarise(source: Any, exclude: Iterable[Label], **options: Any) -> Summary:
    """The options are those of `scan`."""
    one_pass = scan(source, **options)
    vocabulary, counts, sizes = one_pass.vocabulary, np.zeros(0, np.int64), np.zeros(1, np.int64)
    for rows in one_pass.batches:
        if excluded := [item for item in map(vocabulary.find, exclude) if item is not None]:
            kept = np.arange(len(vocabulary), dtype=np.int32)
            kept[excluded] = -1
            rows = rows.recoded(kept)
        of_size = np.zeros(rows.lengths.max(initial=0) + 1, np.int64)
        np.add.at(of_size, rows.lengths, rows.counts)
        counts, sizes = _added(counts, rows.item_counts(len(vocabulary))), _added(sizes, of_size)
    return Summary(vocabulary, _added(counts, np.zeros(len(vocabulary), np.int64)), sizes)

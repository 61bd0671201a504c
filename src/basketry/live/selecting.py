"""A watch's selection, in the item ids of the moment. An item that it names may come only later in the stream."""

from typing import Any, NamedTuple

import numpy as np

from basketry.options import MAX_COUNT, Selection
from basketry.rows import Int32s, Rows, offsets_of
from basketry.vocabulary import UNKNOWN, Vocabulary


def refuse_overlap(selection: Selection, vocabulary: Vocabulary) -> None:
    """An item cannot be both included and excluded, however it is spelled and even if it has not come yet."""
    labels = selection.include + selection.exclude
    named = Vocabulary(vocabulary.labels[item] for item in vocabulary.find_each(labels) - {UNKNOWN})
    for label in labels:
        if named.find(label) is None:
            named.add(label)
    named.require_apart(selection.include, selection.exclude)


class Selected(NamedTuple):
    min_len: int
    max_len: int
    included: Int32s
    excluded: Int32s

    @classmethod
    def of(cls, selection: Selection, vocabulary: Vocabulary) -> Selected:
        included = np.fromiter(vocabulary.find_each(selection.include), np.int32)
        excluded = np.fromiter(vocabulary.find_each(selection.exclude), np.int32)
        min_len, max_len = min(selection.min_len, MAX_COUNT), min(selection.max_len or MAX_COUNT, MAX_COUNT)
        return cls(min_len, max_len, included, excluded)

    def narrowed(self, baskets: Rows) -> Rows:
        """Without the excluded items. A basket that lacks an included one adds to no result, and is left empty."""
        if len(self.excluded):
            ids = np.arange(baskets.items.max(initial=0) + 1, dtype=np.int32)
            baskets = baskets.recoded(np.where(np.isin(ids, self.excluded), np.int32(-1), ids))
        if len(self.included):
            matters, lengths = baskets.holding(self.included), baskets.lengths
            baskets = Rows(offsets_of(lengths * matters), baskets.items[np.repeat(matters, lengths)], baskets.counts)
        return baskets

    def mining_options(self, vocabulary: Vocabulary) -> dict[str, Any]:
        """For baskets that were narrowed."""
        include = [vocabulary.labels[item] for item in self.included.tolist() if item != UNKNOWN]
        return {
            "min_len": self.min_len,
            "max_len": None if self.max_len == MAX_COUNT else self.max_len,
            "include": include,
        }

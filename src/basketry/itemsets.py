"""The result of mining."""

from collections.abc import Iterator
from dataclasses import dataclass

from basketry.baskets import labelled
from basketry.options import Kind
from basketry.rows import Rows
from basketry.vocabulary import Label, Vocabulary


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets:
    """Itemsets with their counts, and how they were mined.

    `complete` says that these are all the itemsets of their kind at `min_count`: no filter has taken any away.
    """

    rows: Rows
    vocabulary: Vocabulary
    n_baskets: int
    min_count: int
    kind: Kind = "all"
    complete: bool = True

    def __len__(self) -> int:
        return self.rows.n_rows

    def __iter__(self) -> Iterator[tuple[frozenset[Label], int]]:
        """Each itemset as `(items, count)`."""
        return labelled(self.rows, self.vocabulary)

    def to_dict(self) -> dict[frozenset[Label], int]:
        return dict(self)

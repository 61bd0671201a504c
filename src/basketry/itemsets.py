"""The result of mining."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, get_args

from basketry.baskets import labelled
from basketry.options import Kind, one_of, options_for, whole_number
from basketry.results import Numbers, ResultTable, collector_paused, counted, size_as_frozensets, supports
from basketry.rows import Int64s, Rows
from basketry.vocabulary import Label, Vocabulary

if TYPE_CHECKING:
    from basketry.association.table import Rules

# An entry while the dict grows, when it has both its tables, and a count.
_DICT_BYTES_PER_ROW = 130


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(ResultTable):
    """Itemsets with their counts, and how they were mined.

    `complete` says that these are all the itemsets of their kind at `min_count`: no filter has taken any away.
    `batch_of_complete` says the same of the stream that they are a batch of, and so of the file that it makes.
    """

    NOUN = "itemsets"

    rows: Rows
    vocabulary: Vocabulary
    n_baskets: int
    min_count: int
    kind: Kind = "all"
    complete: bool = True
    batch_of_complete: bool = False

    def __iter__(self) -> Iterator[tuple[frozenset[Label], int]]:
        """Each itemset as `(items, count)`."""
        return labelled(self.rows, self.vocabulary)

    def __contains__(self, itemset: Any) -> bool:
        """Whether these items are one of the itemsets. A pair `(items, count)` must have the same count too."""
        from basketry.closure import listed_count

        match itemset:
            case tuple([set() | frozenset() as items, Integral() as count]):
                return 0 < listed_count(self, items) == count
        return listed_count(self, itemset) > 0

    def to_dict(self) -> dict[frozenset[Label], int]:
        self.require_room("a dict", per_row=_DICT_BYTES_PER_ROW, per_item=0, besides=size_as_frozensets(self.rows))
        with collector_paused():
            return dict(self)

    def count_of(self, items: Iterable[Label]) -> int:
        """The count of an itemset. Closed itemsets know the count of every frequent one."""
        from basketry.closure import count_of

        return count_of(self, items)

    def expand(self, **options: Any) -> "Itemsets":
        """All the frequent itemsets, from the closed ones. The options are those of `closure.expand`."""
        from basketry.closure import expand

        return expand(self, **options_for(expand, options, "expand"))

    def rules(self, **options: Any) -> "Rules":
        """The rules among these itemsets, without the baskets. The options are those of `basketry.rules`."""
        from basketry.association.mining import rules

        return rules(self, **options)

    def item_columns(self) -> dict[str, Rows]:
        return {"items": self.rows}

    def number_names(self) -> tuple[str, ...]:
        return ("count", "support")

    def numbers(self, name: str) -> Numbers:
        one_of(name, "A column of numbers", self.number_names())
        return self.rows.counts if name == "count" else supports(self.rows.counts, self.n_baskets)

    def take(self, positions: Int64s) -> Self:
        return self._with(self.rows.take(positions))

    def between(self, start: int, stop: int) -> Self:
        return self._with(self.rows.between(start, stop))

    def _with(self, rows: Rows) -> Self:
        return replace(self, rows=rows, complete=self.complete and rows.n_rows == len(self), batch_of_complete=False)

    def describe(self, n_rows: int | None = None) -> str:
        noun = f"{'frequent' if self.kind == 'all' else self.kind} itemsets"
        return f"{counted(len(self) if n_rows is None else n_rows, noun)} in {counted(self.n_baskets, 'baskets')}"

    def facts(self) -> dict[str, Any]:
        complete = bool(self.complete or self.batch_of_complete)
        return {"min_count": int(self.min_count), "kind": self.kind, "complete": complete}

    @classmethod
    def restore(
        cls,
        items: Mapping[str, Rows],
        numbers: Mapping[str, Numbers],
        vocabulary: Vocabulary,
        facts: Mapping[str, Any],
    ) -> Self:
        """Without its facts, a file holds some of the itemsets that are as frequent as its rarest."""
        rows = items["items"]
        min_count = whole_number(facts.get("min_count", rows.counts.min() if rows.n_rows else 1), "min_count")
        kind = one_of(facts.get("kind", "all"), "kind", get_args(Kind))
        return cls(rows, vocabulary, facts["n_baskets"], min_count, kind, facts.get("complete") is True)

"""A stream of results gathered for a person to read, with the highest counts first unless it was sorted."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from basketry.errors import LimitError
from basketry.output.ordering import in_label_order
from basketry.resources import Budget
from basketry.results import Numbers, ResultTable, highest
from basketry.rows import Int64s, Rows, concatenate
from basketry.vocabulary import Label, Vocabulary

MOST_ROWS = 2**20 - 1
"""The rows of a worksheet, below its heading."""


class Sheet(NamedTuple):
    """Columns of results. Items are places in `labels`, in ascending order."""

    items: dict[str, Rows]
    numbers: dict[str, Numbers]
    labels: list[Label]

    @property
    def n_rows(self) -> int:
        return len(self.numbers["count"])

    def take(self, positions: Int64s) -> Sheet:
        items = {name: rows.take(positions) for name, rows in self.items.items()}
        return Sheet(items, {name: values[positions] for name, values in self.numbers.items()}, self.labels)


def _joined(tables: list[ResultTable], by: str | None, budget: Budget | None = None) -> Sheet:
    vocabulary, columns = tables[0].vocabulary, [table.item_columns() for table in tables]
    if any(table.vocabulary is not vocabulary for table in tables):
        vocabulary = Vocabulary()
        for table, sides in zip(tables, columns, strict=True):
            new_ids = vocabulary.add_all(table.vocabulary)
            sides.update({name: rows.recoded(new_ids) for name, rows in sides.items()})
    items = {name: concatenate([sides[name] for sides in columns]) for name in columns[0]}
    numbers = {name: np.concatenate([table.numbers(name) for table in tables]) for name in tables[0].number_names()}
    ordered, labels = in_label_order(items, vocabulary, budget)
    sheet = Sheet(ordered, numbers, labels)
    if by is None:
        return sheet
    return sheet.take(np.argsort(-np.concatenate([table.merits(by) for table in tables]), kind="stable"))


def gather(tables: Iterable[ResultTable], what: str, budget: Budget) -> Sheet:
    """All the rows. `what` names the destination, for the error when there are too many."""
    held, n_rows, size = [], 0, 0
    for table in tables:
        held.append(table)
        n_rows += len(table)
        size += sum(rows.nbytes for rows in table.item_columns().values()) + 8 * len(table) * len(table.number_names())
        advice = "Write Parquet, CSV or JSON Lines, or raise the threshold."
        if n_rows > MOST_ROWS:
            raise LimitError(f"There are more than the {MOST_ROWS:,} {table.NOUN} that {what} can hold. {advice}")
        budget.require(3 * size, f"to sort the {table.NOUN} for {what}", advice)
    return _joined(held, None if held[0].ordered_by else "count", budget)


def gather_top(tables: Iterable[ResultTable], n: int, by: str | None = None) -> Sheet:
    """The `n` rows that are best in a column, or else those that `gather` would put first."""
    held: list[ResultTable] = []
    best: Numbers | None = None
    for table in tables:
        if by is None and table.ordered_by:
            held += [table.head(n)] * (sum(map(len, held)) < n)
            continue
        values = table.merits(by := by or "count")
        contenders = np.arange(len(values)) if best is None or len(best) < n else np.flatnonzero(values > best[-1])
        if len(contenders) or best is None:
            chosen = contenders[highest(values[contenders], n)]
            held.append(table.take(chosen))
            best = -np.sort(-(values[chosen] if best is None else np.concatenate((best, values[chosen]))))[:n]
            if sum(map(len, held)) > 4 * n:
                kept = (part.take(np.flatnonzero(part.merits(by) >= best[-1])) for part in held)
                held = list(filter(len, kept))
    sheet = _joined(held, by)
    return sheet.take(np.arange(min(n, sheet.n_rows)))

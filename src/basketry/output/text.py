"""The formats with a line for each result. Labels and numbers are spelled once, and a kernel joins them."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import BinaryIO, NamedTuple

import numpy as np

from basketry.forks import require_polars
from basketry.output.joining import Texts, join_lines
from basketry.output.labels import as_json, as_json_in_csv, as_word, require_distinct
from basketry.output.ordering import LabelOrder, placed
from basketry.resources import MIB, Budget, parallel_map
from basketry.results import ResultTable
from basketry.rows import Int32s, Int64s
from basketry.vocabulary import Label, Vocabulary

_JOB_BYTES = 2 * MIB
_POLARS_BYTES, _BYTES_PER_THREAD = 48 * MIB, 8 * MIB
_BYTES_PER_NUMBER = 24
_SPMF_NAMES = {"count": "SUP", "confidence": "CONF"}


class Style(NamedTuple):
    """A line is `opening`, the items, `between` and more items for a rule, and `ending` with its numbers filled in."""

    spell: Callable[[Label], str]
    separator: str
    opening: str
    between: str
    ending: str
    numbers: Sequence[str]
    heading: str = ""
    finite_only: bool = False


def style_of(format: str, table: ResultTable) -> Style:
    sides, numbers = list(table.item_columns()), list(table.number_names())
    if format == "jsonl":
        ending = "]" + "".join(f', "{name}": {{}}' for name in numbers) + "}}"
        return Style(as_json, ", ", f'{{"{sides[0]}": [', f'], "{sides[-1]}": [', ending, numbers, finite_only=True)
    if format == "csv":
        heading = ",".join(sides + numbers) + "\n"
        return Style(as_json_in_csv, ", ", '"[', ']","[', ']"' + ",{}" * len(numbers), numbers, heading)
    numbers.remove("support")
    if format == "fimi":
        return Style(as_word, " ", "", " -> ", f" ({', '.join(['{}'] * len(numbers))})", numbers)
    ending = "".join(f" #{_SPMF_NAMES.get(name, name.upper())}: {{}}" for name in numbers)
    return Style(as_word, " ", "", " ==> ", ending, numbers)


class _Words(NamedTuple):
    """The spelling of each place, and the place of each item."""

    texts: Texts
    places: Int32s


class _Speller:
    def __init__(self, style: Style, vocabulary: Vocabulary, budget: Budget) -> None:
        self.order, self._style = LabelOrder(vocabulary, budget), style
        self._spelled: dict[int, str] = {}
        self._words = _Words(Texts.of([]), self.order.places)

    def words_for(self, table: ResultTable) -> _Words:
        if self.order.meet(*table.item_columns().values()):
            items, labels, spelled = self.order.items, self.order.labels, self._spelled
            for item, label in zip(items, labels, strict=True):
                if item not in spelled:
                    spelled[item] = self._style.spell(label) + self._style.separator
            texts = list(map(spelled.__getitem__, items))
            require_distinct(labels, texts)
            self._words = _Words(Texts.of(list(map(str.encode, texts))), self.order.places)
        return self._words


class _Lines:
    """Cuts tables into jobs of bounded size, each of which any thread can turn into text."""

    def __init__(self, format: str, table: ResultTable, budget: Budget) -> None:
        self.style = style = style_of(format, table)
        self._speller, self._budget = _Speller(style, table.vocabulary, budget), budget
        self._marks = Texts.of([mark.encode() for mark in (style.opening, style.between, style.separator)])
        self._ending_for = lru_cache(1 << 16)(partial(_ending_for_count, style.ending + "\n"))

    def jobs(self, table: ResultTable) -> Iterator[Callable[[], memoryview]]:
        if table.vocabulary is not self._speller.order.vocabulary:
            self._speller = _Speller(self.style, table.vocabulary, self._budget)
        words = self._speller.words_for(table)
        widest = int(np.diff(words.texts.offsets).max(initial=0))
        for part in table.parts(_JOB_BYTES, widest, _BYTES_PER_NUMBER * len(self.style.numbers)):
            yield partial(self._render, part, words, widest)

    def _render(self, table: ResultTable, words: _Words, widest: int) -> memoryview:
        sides = [placed(rows, words.places, len(words.texts.offsets) - 1) for rows in table.item_columns().values()]
        endings = self._endings_by_count(table) if len(sides) == 1 else self._endings_by_row(table)
        return join_lines(sides, words.texts, self._marks, *endings, widest * sum(len(rows.items) for rows in sides))

    def _endings_by_count(self, table: ResultTable) -> tuple[Texts, Int64s]:
        """An itemset's numbers follow from its count, and few counts are distinct."""
        counts, which = _distinct(table.numbers("count"))
        return Texts.of(list(map(partial(self._ending_for, table.n_baskets), counts.tolist()))), which

    def _endings_by_row(self, table: ResultTable) -> tuple[Texts, Int64s]:
        import polars as pl

        numbers = pl.DataFrame({name: table.numbers(name) for name in self.style.numbers})
        cells = [pl.col(name) for name in numbers.columns]
        if self.style.finite_only:
            cells = [pl.when(cell.is_finite()).then(cell).cast(pl.String).fill_null("null") for cell in cells]
        lines = io.BytesIO()
        numbers.select(pl.format(self.style.ending, *cells)).write_csv(lines, include_header=False, quote_style="never")
        return Texts.of_lines(lines.getvalue()), np.arange(len(table))


def _ending_for_count(ending: str, n_baskets: int, count: int) -> bytes:
    return ending.format(count, count / n_baskets).encode()


def _distinct(values: Int64s) -> tuple[Int64s, Int64s]:
    """The distinct values, and the position of each value among them."""
    low, high = int(values.min()), int(values.max())
    if high - low > 16 * len(values):
        return np.unique(values, return_inverse=True)
    seen, positions, shifted = np.zeros(high - low + 1, bool), np.empty(high - low + 1, np.int64), values - low
    seen[shifted] = True
    present = np.flatnonzero(seen)
    positions[present] = np.arange(len(present))
    return present + low, positions[shifted]


def write_lines(
    first: ResultTable, tables: Iterable[ResultTable], file: BinaryIO, format: str, threads: int, budget: Budget
) -> None:
    if len(first.item_columns()) > 1:
        # Polars spells the measures of rules, and what it takes to load counts too.
        require_polars()
        import_module("polars")
        budget.require(_POLARS_BYTES + threads * _BYTES_PER_THREAD, "to write rules")
    lines = _Lines(format, first, budget)
    file.write(lines.style.heading.encode())
    for text in parallel_map(lambda job: job(), (job for table in tables for job in lines.jobs(table)), threads):
        # Under `python -u` standard output has no buffer, and may take only some of the bytes.
        while text:
            text = text[file.write(text) :]

"""Baskets one by one, as their lines come from a file or a pipe."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from basketry.baskets import Baskets, labelled
from basketry.errors import InputError
from basketry.io import inference
from basketry.io.cells import is_present
from basketry.io.delimited import DelimitedTable
from basketry.io.files import File, open_file
from basketry.io.fimi import COMMENT, item_name, not_an_integer
from basketry.io.formats import format_of, open_table
from basketry.io.labels import LabelType, clean_basket, clean_label
from basketry.io.layouts import join_time, split_items
from basketry.io.open_stores import is_open
from basketry.io.reading import Reading
from basketry.io.records import Record, numbered_lines
from basketry.io.sources import Source, paths_of, read
from basketry.io.tables import Plan, is_list
from basketry.io.weights import cell_weight
from basketry.progress import Progress
from basketry.resources import Budget
from basketry.vocabulary import Label, Vocabulary

_ARRIVALS_AT_ONCE = 1 << 12
_SHORT_INTEGERS = re.compile(rb"[ \t]*+(?:\d{1,18}+(?:[ \t]++|\Z))*+")
_INTEGER = re.compile(rb"(-?)0*(\d{1,19})")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Arrival(NamedTuple):
    """`time` is in microseconds since 1970. Where the source has no lines, `line` is the basket's place from 1."""

    labels: list[Label]
    time: int | None
    copies: int
    line: int


Line = tuple[int, Any]
CheckTime = Callable[[int], object] | None
Parse = Callable[[int, Any], Arrival | None]


def follow(
    source: Any,
    on_bad_line: Callable[[InputError], object] | None = None,
    check_time: CheckTime = None,
    **options: Any,
) -> Iterator[list[Arrival]]:
    """The baskets of a source, in lists of those that have come so far.

    A bad line goes to `on_bad_line` and is skipped, or else is raised once the lines before it were handed over.
    A source that cannot be read a line at a time is read whole, and handed over in order of time.
    `check_time` may refuse a basket's time, which makes its line a bad one.
    """
    source = Source(source, **options)
    paths = paths_of(source.data)
    reading = Reading(source.options, Budget(), 1, Progress(False), wants_keys=True)
    if paths is None or source.options.weights_are_listed or any(map(is_open, paths)):
        yield from _parsed("The source, basket", _in_order(read(source)), _as_it_is, check_time, on_bad_line)
        return
    # Later files take the type of the first basket's labels.
    like = source.options.like
    for position, path in enumerate(paths):
        with open_file(path, live=True) as file:
            reading.label_type = LabelType(like)
            if (opened := _open_lines(file, reading)) is not None:
                for arrivals in _parsed(f"{file.name}, line", *opened, check_time, on_bad_line):
                    like = like or next((Vocabulary(one.labels) for one in arrivals if one.labels), None)
                    yield arrivals
                continue
        rest = Source(source, like=like)
        rest.data = paths[position:]
        yield from _parsed("The source, basket", _in_order(read(rest)), _as_it_is, check_time, on_bad_line)
        return


def _as_it_is(line: int, arrival: Arrival) -> Arrival:
    return arrival


def _in_order(baskets: Baskets) -> Iterator[list[Line]]:
    order = np.arange(baskets.rows.n_rows) if baskets.times is None else np.argsort(baskets.times, kind="stable")
    arrivals = (
        Arrival(list(labels), None if baskets.times is None else int(baskets.times[row]), copies, int(row) + 1)
        for row, (labels, copies) in zip(order, labelled(baskets.rows.take(order), baskets.vocabulary), strict=True)
    )
    return iter(lambda: [(one.line, one) for one in islice(arrivals, _ARRIVALS_AT_ONCE)], [])


def _open_lines(file: File, reading: Reading) -> tuple[Iterable[list[Any]], Parse] | None:
    """The file's lines and how to parse one, or None if the file is to be read whole."""
    format = format_of(file, reading.options)
    if format == "fimi":
        reading.options.refuse_columns(file.name)
        return numbered_lines(file, reading), partial(_parse_fimi, {}, reading.label_type)
    if format in ("csv", "jsonl"):
        table: Any = open_table(file, format, reading)
        if not table.names:
            return [], lambda line, values: None
        plan = inference.plan_for(table, reading.options)
        if plan.layout != "table" and (file.live or not plan.grouped):
            table.expect(plan, reading)
            parser = _RowParser(table, plan, reading)
            return (_in_runs(table.records(reading), parser) if plan.grouped else table.records(reading)), parser.parse
    if file.live:
        raise InputError(f"This kind of table cannot be read as it comes. Save {file.name} to a file first.")
    return None


def _parsed(
    place: str,
    blocks: Iterable[list[Line]],
    parse: Parse,
    check_time: CheckTime,
    on_bad_line: Callable[[InputError], object] | None,
) -> Iterator[list[Arrival]]:
    for block in blocks:
        arrivals: list[Arrival] = []
        for line, content in block:
            try:
                if (arrival := parse(line, content)) is not None and check_time and arrival.time is not None:
                    check_time(arrival.time)
            except InputError as error:
                yield arrivals
                arrivals, bad_line = [], InputError(f"{place} {line}: {error}")
                if on_bad_line is None:
                    raise bad_line from None
                on_bad_line(bad_line)
                continue
            if arrival is not None and arrival.copies:
                arrivals.append(arrival)
        yield arrivals


def _parse_fimi(names: dict[int, str], label_type: LabelType, line: int, text: bytes) -> Arrival | None:
    if _SHORT_INTEGERS.fullmatch(text):
        numbers: Iterable[int] = map(int, text.split())
    elif COMMENT.match(text):
        names |= item_name(text)
        return None
    else:
        numbers = map(_integer, re.findall(rb"[^ \t]+", text))
    labels = (names.get(number) or str(number) for number in numbers) if names else numbers
    return Arrival(list(dict.fromkeys(map(label_type.convert, labels) if label_type else labels)), None, 1, line)


def _integer(word: bytes) -> int:
    if not (match := _INTEGER.fullmatch(word)) or not -(2**63) <= (number := int(match[1] + match[2])) < 2**63:
        raise not_an_integer(word)
    return number


class _Run(list[Any]):
    """The values of consecutive rows with the same key."""


class _RowParser:
    def __init__(self, table: Any, plan: Plan, reading: Reading) -> None:
        self._table, self._plan, self._reading = table, plan, reading
        self._others = set(range(len(table.names))).difference(plan.items)

    def _padded(self, values: list[Any] | InputError) -> list[Any]:
        if isinstance(values, InputError):
            raise values
        if len(values) > len(self._table.names) and not self._plan.open_ended:
            raise self._table.too_many_cells(len(values))
        return values + [None] * (len(self._table.names) - len(values))

    def key(self, values: list[Any] | InputError) -> list[Any]:
        """Raises if the row is bad."""
        values = self._padded(values)
        self._labels(values)
        key = [clean_label(values[column]) for column in self._plan.key]
        if None in key:
            raise InputError("the basket id is missing.")
        return key

    def _labels(self, values: list[Any]) -> list[Any] | None:
        plan, separator = self._plan, self._reading.options.item_sep
        if plan.layout == "onehot":
            flags = ((column, clean_label(values[column])) for column in plan.items)
            return [self._table.names[column] for column, flag in flags if flag is not None and is_present(flag)]
        cells = [value for column, value in enumerate(values) if column not in self._others] if self._others else values
        if isinstance(self._table, DelimitedTable):
            if _UNDECODED.search("".join(filter(None, cells))):
                raise InputError("this is not UTF-8 text. Give the file's encoding, such as encoding='cp1252'.")
        elif all(cell is None for cell in cells) and not plan.grouped:
            return None
        else:
            cells = [item for cell in cells for item in (cell if is_list(cell) else [cell])]
        return clean_basket([item for cell in cells for item in split_items(cell, separator)] if separator else cells)

    def parse(self, line: int, content: Any) -> Arrival | None:
        plan, reading = self._plan, self._reading
        if not isinstance(content, _Run):
            content = _Run([content])
            if plan.grouped:
                self.key(content[0])
        rows = list(map(self._padded, content))
        if (labels := self._labels(rows[0])) is None:
            return None
        for row in rows[1:]:
            labels += self._labels(row) or []
        weights = {cell_weight(clean_label(row[column])) for row in rows for column in plan.weight} or {1}
        if len(weights) > 1:
            raise InputError("the weight varies within this basket, so it is not a number of copies of the basket.")
        moments = (join_time([row[column] for column in plan.time]) for row in rows)
        time = min(map(reading.clock.read_now, moments)) if plan.time else None
        return Arrival(list(dict.fromkeys(map(reading.label_type.convert, labels))), time, weights.pop(), line)


def _in_runs(blocks: Iterable[list[Record]], parser: _RowParser) -> Iterator[list[Line]]:
    """A long table's rows, with each run of one key put together. A run is whole once another key comes."""
    run: list[tuple[int, _Run]] = []
    last_key = None
    for block in blocks:
        whole: list[Line] = []
        for line, values in block:
            try:
                key = parser.key(values)
            except InputError:
                whole.append((line, values))
                continue
            if key != last_key:
                whole += run
                run, last_key = [(line, _Run())], key
            run[0][1].append(values)
        yield whole
    yield list(run)

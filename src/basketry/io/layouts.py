"""From the chunks of tables to baskets, by a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.io import inference
from basketry.io.categories import Amount, Category, Parts, category_of
from basketry.io.cells import is_present, not_a_flag
from basketry.io.grouping import Grouper, Pairs, gather, owners_of
from basketry.io.keys import Keys, KeyType
from basketry.io.labels import clean_text
from basketry.io.reading import Batch, Reading
from basketry.io.repeats import as_sets
from basketry.io.tables import Cells, Chunk, Coded, Plan, Table, Translation, code_objects, open_lists
from basketry.io.texts import NULL, Texts, joined
from basketry.io.weights import bad_weight, cell_weight, listed_weights
from basketry.rows import Int32s, Int64s, Rows
from basketry.spool import Scratch, Spool

_SHARE_OF_MEMORY = 8
_ROLE_BYTES, _PART_BYTES = 48, 12


class _Roles(NamedTuple):
    """What a chunk's rows have besides their items."""

    key: Texts | None
    counts: Int64s
    times: Int64s | None
    labels: Sequence[Any] | None


def split_items(cell: Any, separator: str) -> list[Any]:
    return [clean_text(part) for part in cell.split(separator)] if isinstance(cell, str) else [cell]


class TableReader:
    """Reads the tables of one source. A basket's rows may lie in several, and bins are the same for all."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._options = reading, reading.options
        self._plan: Plan | None = None
        self._key_types: list[KeyType] = []
        self._grouper: Grouper | None = None
        self._scratch = Scratch()
        self._categories: dict[Any, Category] = {}
        self._waiting: Spool[tuple[list[Any], list[Parts], _Roles]] = Spool(
            self._scratch, reading.budget.limit // _SHARE_OF_MEMORY
        )
        self._translations: dict[tuple[str, int | None], Translation] = {}
        self._row_weights: Int64s | None = None
        self._n_rows = self._n_keyless = 0

    @property
    def took_weights(self) -> bool:
        """Whether listed weights were one for each row of a long table, and not one for each basket."""
        return self._row_weights is not None

    def close(self) -> None:
        self._scratch.close()
        if self._grouper is not None:
            self._grouper.close()

    def read(self, table: Table) -> Iterator[Batch]:
        if not table.names:
            if table.n_rows:
                yield Batch(Rows.of([[]] * table.n_rows))
            return
        plan = self._start(table)
        for chunk in table.chunks(plan, self._reading):
            roles = self._roles(table, plan, chunk)
            if plan.layout == "table":
                yield from self._read_categories(table, plan, chunk, roles)
                continue
            read = self._read_flags if plan.layout == "onehot" else self._read_items
            offsets, items, null_rows = read(table, plan, chunk)
            if null_rows is not None and not (plan.grouped or table.null_rows_count):
                keyless = roles.key is None or plan.layout == "baskets" or roles.key.lengths == 0
                roles.counts[null_rows & keyless] = 0
            yield from self._emit(offsets, items, roles)

    def _start(self, table: Table) -> Plan:
        plan = self._plan = inference.plan_for(table, self._options)
        self._reading.describe(inference.describe(table, plan))
        self._translations, self._key_types = {}, [table.key_type(column) for column in plan.key]
        # Later files of the same source are read in the same way.
        self._options = replace(self._options, layout=plan.layout)
        if not plan.grouped:
            return plan
        if self._options.weights_are_listed and len(weights := listed_weights(self._options.weight)) == table.n_rows:
            self._row_weights = weights
        in_order = self._reading.wants_keys or (self._options.weights_are_listed and not self.took_weights)
        self._grouper = self._grouper or Grouper(self._reading, self._key_types, in_order)
        before, now = ([kind.name for kind in types] for types in (self._grouper.types, self._key_types))
        if before != now:
            raise InputError(f"The basket ids of {table.name} are {now[0]}, but those before it are {before[0]}.")
        return plan

    def _translate(self, role: str, cells: Cells, table: Table, chunk: Chunk) -> np.ndarray:
        def where(cell: int) -> str:
            row = int(np.searchsorted(cells.offsets, cell, "right")) - 1
            column = cell - cells.offsets[row] if cells.column is None else cells.column
            return f"{chunk.where(row)}, column {table.names[column] if column < len(table.names) else column + 1!r}"

        if (role, cells.column) not in self._translations:
            self._translations[role, cells.column] = {
                "item": partial(Translation, self._reading.id_of, NULL, np.int32),
                "flag": partial(Translation, is_present, False, np.bool_),
                "weight": partial(Translation, cell_weight, NULL, np.int64),
                "time": partial(Translation, self._reading.clock.read, 0, np.int64),
            }[role]()
        return self._translations[role, cells.column](cells.coded, where)

    def _roles(self, table: Table, plan: Plan, chunk: Chunk) -> _Roles:
        wants_keys, key, times = self._reading.wants_keys, None, None
        if plan.key:
            parts = [chunk.key(column) for column in plan.key]
            key = parts[0] if len(parts) == 1 and plan.grouped else joined(parts)
        counts = np.ones(chunk.n_rows, np.int64)
        if self._row_weights is not None:
            counts = self._row_weights[self._n_rows : self._n_rows + chunk.n_rows]
        self._n_rows += chunk.n_rows
        if plan.weight:
            cells = Cells.one_a_row(chunk.coded(plan.weight[0]), plan.weight[0])
            counts = self._translate("weight", cells, table, chunk).clip(0)
            if (row := _first_gap(plan, chunk, key, cells.coded)) is not None:
                raise InputError(f"{chunk.where(row)}: {bad_weight(None)}")
        if plan.time and wants_keys:
            if len(plan.time) == 1 and (typed := chunk.microseconds(plan.time[0])) is not None:
                times, is_zoned = typed
                self._reading.clock.all_zoned &= is_zoned
            else:
                cells = Cells.one_a_row(_side_by_side([chunk.coded(column) for column in plan.time]), plan.time[0])
                times = self._translate("time", cells, table, chunk)
                if (row := _first_gap(plan, chunk, key, cells.coded)) is not None:
                    raise InputError(f"{chunk.where(row)}: the time is missing.")
        return _Roles(key, counts, times, chunk.labels() if wants_keys and not plan.key else None)

    def _read_items(self, table: Table, plan: Plan, chunk: Chunk) -> tuple[Int64s, Int32s, np.ndarray | None]:
        parts, null_rows = [], np.ones(chunk.n_rows, bool)
        for cells in chunk.cells(plan.items):
            if self._options.item_sep is not None:
                cells = _split_cells(cells, self._options.item_sep)
            parts.append((cells.offsets, self._translate("item", cells, table, chunk)))
            null_rows &= False if cells.null_rows is None else cells.null_rows
        if len(parts) == 1:
            return *parts[0], null_rows
        return *gather([(owners_of(offsets), items) for offsets, items in parts], chunk.n_rows), null_rows

    def _read_flags(self, table: Table, plan: Plan, chunk: Chunk) -> tuple[Int64s, Int32s, np.ndarray | None]:
        ids = np.full(len(table.names), NULL, np.int32)
        ids[plan.items] = [self._reading.id_of(table.names[column]) for column in plan.items]
        pairs: list[Pairs] = []
        n_nulls = np.zeros(chunk.n_rows, np.int64)
        in_words = [column for column in plan.items if not chunk.has_numbers(column)]
        for rows, places, values in chunk.nonzero(sorted(set(plan.items).difference(in_words))):
            if values.dtype != bool and not (present := values > 0).all():
                for cell in np.flatnonzero(values < 0)[:1]:
                    where = f"{chunk.where(int(rows[cell]))}, column {table.names[places[cell]]!r}"
                    raise InputError(f"{where}: {not_a_flag(values[cell].item())}")
                np.add.at(n_nulls, rows[~present], 1)
                rows, places = rows[present], places[present]
            pairs.append((rows.astype(np.int32), ids[places]))
        for cells in chunk.cells(in_words) if in_words else ():
            marked = np.flatnonzero(self._translate("flag", cells, table, chunk))
            rows = np.searchsorted(cells.offsets, marked, "right") - 1
            columns = marked - cells.offsets[rows] if cells.column is None else np.full(len(rows), cells.column)
            pairs.append((rows.astype(np.int32), ids[columns]))
            n_nulls += 0 if cells.null_rows is None else cells.null_rows
        return *gather(pairs, chunk.n_rows), n_nulls == max(len(plan.items), 1)

    def _read_categories(self, table: Table, plan: Plan, chunk: Chunk, roles: _Roles) -> Iterator[Batch]:
        for column in plan.items:
            if (name := table.names[column]) not in self._categories:
                self._categories[name] = category_of(table, column, self._reading, plan.cuts.get(column))
        names = [table.names[column] for column in plan.items]
        columns = [self._categories[table.names[column]].read(chunk, column) for column in plan.items]
        if not (plan.key or table.null_rows_count):
            roles.counts[np.logical_and.reduce([parts.nulls for parts in columns])] = 0
        if any(isinstance(one, Amount) for one in self._categories.values()):
            roles = roles._replace(key=None if roles.key is None else joined([roles.key]))
            self._waiting.append((names, columns, roles), chunk.n_rows * (_ROLE_BYTES + _PART_BYTES * len(names)))
        else:
            yield from self._emit_categories(names, columns, roles)

    def _emit_categories(self, names: list[Any], columns: list[Parts], roles: _Roles) -> Iterator[Batch]:
        items = np.empty((len(roles.counts), len(names)), np.int32)
        for column, (name, parts) in enumerate(zip(names, columns, strict=True)):
            items[:, column] = self._categories[name].items(parts)
        return self._emit(np.arange(len(items) + 1) * len(names), items.ravel(), roles)

    def _emit(self, offsets: Int64s, items: Int32s, roles: _Roles) -> Iterator[Batch]:
        assert self._plan is not None
        if self._plan.grouped:
            assert self._grouper is not None and roles.key is not None
            if (keyless := roles.key.lengths == 0).any():
                self._n_keyless += len(np.unique(owners_of(offsets)[(items != NULL) & keyless[owners_of(offsets)]]))
            weighted = bool(self._plan.weight) or self.took_weights
            self._grouper.add(roles.key, Rows(offsets, items, roles.counts), weighted, roles.times)
            return
        keys = Keys(roles.key, self._key_types) if roles.key is not None and self._reading.wants_keys else roles.labels
        yield Batch(as_sets(offsets, items, len(self._reading.vocabulary), roles.counts), keys, roles.times)

    def finish(self) -> Iterator[Batch]:
        if binned := [name for name, one in self._categories.items() if isinstance(one, Amount) and one.settle()]:
            self._reading.warn(
                f"The numbers in {', '.join(map(repr, binned))} were put into bins with about equally many rows. "
                "Give bins=3 for three, bins=[18,65] for your own edges, or bins=0 to keep each value."
            )
        for waiting in self._waiting:
            yield from self._emit_categories(*waiting)
        if self._grouper is not None:
            n_baskets = 0
            for batch in self._grouper.finish():
                n_baskets += batch.rows.n_rows
                yield batch
            self._tell_of_keyless_rows(n_baskets)

    def _tell_of_keyless_rows(self, n_baskets: int) -> None:
        n_keyless = self._n_keyless
        if n_keyless > 2 and 4 * n_keyless > self._n_rows and n_baskets + n_keyless >= 0.9 * self._n_rows:
            raise InputError(
                f"{n_keyless:,} rows have an item and no basket id, and hardly any id comes twice. If an id stands "
                "only on its basket's first row, as in merged cells, fill it down."
            )
        if n_keyless:
            self._reading.warn(f"Rows with an item and no basket id were left out: {n_keyless:,} of {self._n_rows:,}.")


def _first_gap(plan: Plan, chunk: Chunk, key: Texts | None, coded: Coded) -> int | None:
    """The first row that is part of a basket, and has nothing in this column."""
    gaps = coded.codes == NULL
    if gaps.any() and plan.grouped and key is not None:
        gaps &= key.lengths > 0
    elif gaps.any() and plan.layout != "table":
        masks = [False if cells.null_rows is None else cells.null_rows for cells in chunk.cells(plan.items)]
        gaps &= ~np.logical_and.reduce(np.broadcast_arrays(*masks, gaps))
    return int(gaps.argmax()) if gaps.any() else None


def _side_by_side(columns: list[Coded]) -> Coded:
    """A date and a time of day as one value."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(
        *([None if code < 0 else values[code] for code in codes.tolist()] for codes, values in columns), strict=True
    )
    return code_objects([None if None in row else join_time(row) for row in rows])


def join_time(parts: Sequence[Any]) -> Any:
    """A spreadsheet gives a date a time of midnight, and a time of day a date in 1899."""
    if len(parts) == 1:
        return parts[0]
    day, *rest = map(str, parts)
    return " ".join([day.removesuffix(" 00:00:00"), *(part.removeprefix("1899-12-31 ") for part in rest)])


def _split_cells(cells: Cells, separator: str) -> Cells:
    codes, values = cells.coded
    lists = {code: split_items(values[code], separator) for code in np.unique(codes[codes != NULL]).tolist()}
    opened = open_lists(map(lists.get, codes.tolist()), cells.column or 0)
    return cells._replace(offsets=opened.offsets[cells.offsets], coded=opened.coded)

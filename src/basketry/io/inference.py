"""The role of each column of a table: as the options say, or else where it is plain. Anything else is an error."""

import difflib
from collections import Counter
from numbers import Integral
from typing import Any

from basketry.errors import InputError
from basketry.io import cells
from basketry.io.headers import default_name
from basketry.io.options import COLUMN_OPTIONS, Layout, ReadOptions
from basketry.io.tables import Plan, Table, is_list

_SHOWN_COLUMNS = 12
_ENOUGH_ROWS = 10


def plan_for(table: Table, options: ReadOptions) -> Plan:
    finder = _Finder(table)
    key, items, weight, time, ignored = (finder.find_all(options.columns(name), name) for name in COLUMN_OPTIONS)
    if both := set(items) & {*key, *weight, *ignored}:
        raise InputError(f"The column {table.names[min(both)]!r} cannot hold the items and have another role too.")
    taken = {*key, *items, *weight, *time, *ignored}
    free = [column for column in range(len(table.names)) if column not in taken]
    known = [column for column in free + items if str(table.names[column]) in options.known_values]
    cuts = {finder.find(name, "bins"): cuts for name, cuts in (options.bins or {}).items() if name is not None}
    is_like_earlier = 2 * len(known) >= len(free + items) > 0 and not (key and items)
    layout, grouped = options.layout or table.layout or ("table" if is_like_earlier else None), bool(key)
    if layout is None:
        layout, items = _infer(table, options, key, items, free)
    if layout == "long":
        key, items = _long_columns(table, key, items, free)
    elif not items:
        surely_items = {*known, *(cuts if layout == "table" else ())}
        # A pandas index that was saved with the data is never an item, even when another column is the key.
        ids = [column for column in free if column not in surely_items and _is_id(table, column, layout)]
        key, items = key or _best_id(table, ids), [column for column in free if column not in ids]
        lists = [column for column in items if layout == "baskets" and table.kind(column) == "list"]
        items = lists or items
    elif not key:
        key = _best_id(table, [one for one in free if cells.names_id(table.names[one]) and _is_id(table, one, layout)])
    open_ended = layout == "baskets" and table.ragged and not options.columns("item")
    if layout in ("onehot", "table"):
        _check_names(table, items)
    return Plan(layout, items, key, weight, time, grouped or layout == "long", open_ended, cuts)


def describe(table: Table, plan: Plan) -> str:
    def shown(columns: list[int]) -> str:
        return " and ".join(f"{table.names[column] or default_name(column)!r:.40}" for column in columns)

    how = {
        "long": f"one item a row in {shown(plan.items[:3])}",
        "baskets": "one basket a row",
        "onehot": f"one-hot in {len(plan.items):,} columns",
        "table": f"column=value from {len(plan.items):,} columns",
    }[plan.layout]
    roles = {"basket": plan.key, "weight": plan.weight, "time": plan.time}
    return ", ".join(
        [table.format, how, *(f"{role} from {shown(columns)}" for role, columns in roles.items() if columns)]
    )


class _Finder:
    """Finds a column by its name, by that name in another case or spacing, or by its position from 0."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._exact: dict[Any, list[int]] = {}
        for column, name in enumerate(table.names):
            self._exact.setdefault(name, []).append(column)

    def find_all(self, names: list[Any], option: str) -> list[int]:
        return list(dict.fromkeys(self.find(name, option) for name in names))

    def find(self, wanted: Any, option: str) -> int:
        table, plain = self._table, cells.plain_name(wanted)
        found = None if is_list(wanted) and not isinstance(wanted, tuple) else self._exact.get(wanted)
        if not found and isinstance(wanted, Integral):
            found = [int(wanted)] * (0 <= int(wanted) < len(table.names))
        elif not found:
            found = [column for column, name in enumerate(table.names) if cells.plain_name(name) == plain and plain]
            found = found or [column for column in range(len(table.names)) if default_name(column) == plain]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{table.name} has {len(found)} columns named {wanted!r}. Name one by its place, as in "
                f"{option}={default_name(found[0])!r}."
            )
        nearest = difflib.get_close_matches(str(wanted), map(str, table.names), n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"{option} names {wanted!r:.60}, which is no column of {table.name}.{hint} {_columns(table)}")


def _columns(table: Table) -> str:
    names = ", ".join(f"{name!r:.40}" for name in table.names[:_SHOWN_COLUMNS])
    more = len(table.names) - _SHOWN_COLUMNS
    return f"Its columns are {names}{f' and {more:,} more' if more > 0 else ''}."


def _infer(
    table: Table, options: ReadOptions, key: list[int], items: list[int], free: list[int]
) -> tuple[Layout, list[int]]:
    if items:
        if len(items) > 1 and all(_holds_flags(table, column) for column in items):
            return "onehot", items
        several = len(items) > 1 or options.item_sep is not None or table.kind(items[0]) == "list"
        return "baskets" if several else "long", items
    rest = [column for column in free if not _is_id(table, column, "onehot") and not _is_void(table, column)]
    lists = [column for column in rest if table.kind(column) == "list"]
    if len(lists) == 1 or len(lists := [column for column in lists if cells.names_item(table.names[column])]) == 1:
        return "baskets", lists
    if _is_onehot(table, rest) or not table.names:
        return "onehot", []
    names = [table.names[column] for column in rest]
    one_column = len(rest) == 1 and (options.item_sep is not None or table.ragged or len(table.names) == 1)
    numbered = len(rest) > 1 and (all(map(cells.names_place, names)) or _count_up(names))
    if one_column or (numbered and not all(_holds_numbers(table, column) for column in rest)):
        _refuse_packed_lists(table, options, rest)
        return "baskets", []
    return "long", []


def _best_id(table: Table, ids: list[int]) -> list[int]:
    """An order's number before any other id, and a row's number last."""
    return sorted(ids, key=lambda one: (not cells.names_basket(table.names[one]), cells.names_index(table.names[one])))[
        :1
    ]


def _count_up(names: list[Any]) -> bool:
    return list(map(str, names)) == list(map(str, range(len(names))))


def _is_void(table: Table, column: int) -> bool:
    return table.names[column] == "" and not _filled(table, column)


def _filled(table: Table, column: int) -> list[Any]:
    return [value for value in table.sample(column) if value is not None]


def _holds_flags(table: Table, column: int) -> bool:
    kind = table.kind(column)
    return kind == "flag" or (kind != "list" and all(map(cells.is_flag, _distinct(table, column))))


def _distinct(table: Table, column: int) -> list[Any]:
    try:
        return list(set(_filled(table, column)))
    except TypeError:
        return _filled(table, column)


def _holds_numbers(table: Table, column: int) -> bool:
    return all(cells.as_number(value) is not None for value in _distinct(table, column))


def _is_id(table: Table, column: int, layout: Layout) -> bool:
    """Whether a column tells rows apart, and is thus no item."""
    name = table.names[column]
    if (column > 0 and not cells.names_id(name)) or table.kind(column) is not None or table.layout == "baskets":
        return False
    values, plain = _filled(table, column), cells.plain_name(name)
    if 10 * len(values) <= 9 * len(table.sample(column)):
        return False
    distinct = len(_distinct(table, column)) == len(values)
    if cells.names_id(name):
        # `key`, `ticket` and the like are also things that people buy.
        surely = plain.endswith("id") or (cells.names_index(name) and plain != "key")
        if layout == "table" and (cells.names_index(name) or cells.names_basket(name)):
            return distinct or surely
        return distinct and (surely or not _holds_flags(table, column))
    if not distinct or len(table.names) == 1 or cells.names_item(name) or cells.names_place(name):
        return False
    numbers = [cells.as_number(value) for value in values]
    if layout == "onehot" and _rest_are_flags(table):
        return len(values) >= _ENOUGH_ROWS or (None in numbers and not _holds_flags(table, column))
    if None in numbers:
        return layout == "table" and len(values) >= 10 * _ENOUGH_ROWS
    return len(values) >= _ENOUGH_ROWS and any(numbers == [*range(first, first + len(values))] for first in (0, 1))


def _rest_are_flags(table: Table) -> bool:
    return all(_holds_flags(table, column) for column in range(1, len(table.names)))


def _is_onehot(table: Table, columns: list[int]) -> bool:
    """Whether the columns hold flags, or quantities that are often 0, as a long table's ids and items never are."""
    others = [column for column in columns if not _holds_flags(table, column)]
    if len(columns) <= 3 and any(cells.names_item(table.names[column]) for column in columns):
        return False
    if not others:
        return bool(columns)
    zeros = 0.0
    for column in columns:
        numbers = [0 if value is None else cells.as_number(value) for value in table.sample(column)]
        share = numbers.count(0) / max(len(numbers), 1)
        name = table.names[column]
        if column in others and (
            None in numbers
            or cells.names_id(name)
            or cells.names_item(name)
            or (len(numbers) >= _ENOUGH_ROWS and share == 0 and len(columns) < _ENOUGH_ROWS)
            or (
                len(numbers) >= _ENOUGH_ROWS
                and len(set(numbers)) > 2
                and numbers == sorted(numbers, key=lambda one: one or 0)
            )
        ):
            return False
        zeros += share
    return 5 * zeros >= len(columns)


def _long_columns(table: Table, key: list[int], items: list[int], free: list[int]) -> tuple[list[int], list[int]]:
    """The key and the items of a long table, where the names leave no doubt."""
    free = [column for column in free if not _is_void(table, column)]
    if not key:
        key = [column for column in free if cells.names_basket(table.names[column])]
        if not key and len(free) + len(items) == 2:
            key = [column for column in free if cells.names_id(table.names[column])]
        key = key if len(key) == 1 else []
        inferred = True
    else:
        inferred = False
    if not items and key:
        rest = [column for column in free if column not in key]
        items = rest if len(rest) == 1 else [column for column in rest if cells.names_item(table.names[column])]
        if len(items) == 1 and (inferred or len(rest) > 1) and not cells.names_item(table.names[items[0]]):
            items = []
        if len(items) != 1:
            raise _ambiguous(table, key, items)
        if len(_distinct(table, key[0])) == len(_filled(table, key[0])):
            _refuse_packed_lists(table, ReadOptions(), items)
    if not key:
        raise _ambiguous(table, key, items)
    return key, items


def _refuse_packed_lists(table: Table, options: ReadOptions, columns: list[int]) -> None:
    values = _filled(table, columns[0])
    for separator in ",;|" if len(columns) == 1 and options.item_sep is None else "":
        if 3 * sum(isinstance(value, str) and separator in value for value in values) > len(values):
            name = table.names[columns[0]]
            raise InputError(
                f"The column {name!r} of {table.name} seems to list several items in a cell. Give item={name!r}, "
                f"item_sep={separator!r} if so, or item={name!r}, layout='baskets' if each cell is one item."
            )


def _ambiguous(table: Table, key: list[int], items: list[int]) -> InputError:
    names = table.names
    keys = [names[column] for column in key] or [name for name in names if cells.names_id(name) and name] or names
    labels = [names[column] for column in items] or [name for name in names if cells.names_item(name)]
    labels = labels or [name for name in names if name != keys[0]] or names
    others = [name for name in names if not cells.names_place(name)]
    ignore = f", ignore={others!r}" if 0 < len(others) < len(names) - 1 else ""
    return InputError(
        f"Cannot tell how to read {table.name}. {_columns(table)} If each row is one item of a basket, give "
        f"basket={keys[0]!r}, item={labels[0]!r} (basket may list several columns). If each row is a basket, give "
        f"layout='table' for items like column=value, layout='onehot' for a column for each item, or "
        f"layout='baskets'{ignore} if each cell is an item."
    )


def _check_names(table: Table, items: list[int]) -> None:
    counts = Counter(table.names[column] for column in items if not _is_void(table, column))
    for name, count in counts.items():
        if name == "" or name is None or name != name:
            place = next(default_name(column) for column in items if table.names[column] is name)
            raise InputError(f"A column of {table.name} has no name. Name it, or give ignore={place!r}.")
        if count > 1:
            raise InputError(f"{table.name} has {count} columns named {name!r}. Rename or remove all but one.")

"""Finding the header of a delimited file, or making sure that it has none."""

import re
from collections import Counter
from itertools import chain, pairwise
from typing import NamedTuple

from basketry.errors import InputError
from basketry.io.cells import as_number, is_flag, names_column, names_id, plain_name
from basketry.io.options import ReadOptions

_TITLE_ROWS = 30
_ENOUGH_ROWS = 8
_BY_CHANCE = 0.001
_DEFAULT_NAME = re.compile(r"column\d+")
_COMMENT_MARKS = ("```", "# ", "// ")
_SERIAL = re.compile(r"(\D*)(\d{1,18})")


class Row(NamedTuple):
    """`cells` go up to the last that is not empty, and `width` counts the empty ones after it too."""

    cells: list[str]
    width: int
    line: int


def default_name(column: int) -> str:
    return f"column{column + 1}"


def find_header(rows: list[Row], options: ReadOptions, name: str) -> int | None:
    """The position of the header among a file's first rows. Rows above it are a title."""
    if not rows or options.header is False:
        return None
    top = 0 if options.skip_rows is not None else _top_of_table(rows)
    if (named := _row_with_names(rows, options)) is not None:
        return named
    if 2 * len(options.known_values.keys() & rows[top].cells) > len(rows[top].cells):
        return top
    if options.header:
        return top if _is_rectangle(rows[top:]) else 0
    if _has_column_words(rows, 0) and (top == 0 or not _has_column_words(rows, top)):
        return 0
    if _has_column_words(rows, top) or _heads_numbers(rows[top:]):
        return top
    if options.layout in ("long", "onehot", "table") or options.columns("item"):
        return _header_of_table(rows, top, options, name)
    if _stands_apart(rows[top:], may_be_table=options.layout is None):
        if options.layout is None:
            return top
        raise _unsure_of_header(name, rows[top])
    if _names_its_columns(rows):
        raise _unsure_of_header(name, rows[0])
    return None


def check_baskets(rows: list[Row], options: ReadOptions, name: str) -> None:
    """Refuse a file with no header that does not plainly have one basket a line."""
    if rows and options.skip_rows is None and (title := _title_rows(rows)):
        raise InputError(
            f"{name} seems to start with a title, {_shown(rows[0])}. "
            f"Give skip_rows={rows[title].line - 1} to pass over it, or skip_rows=0 if it is a basket."
        )
    if options.layout is not None or options.columns("basket") or options.columns("item"):
        return
    table = [row.cells for row in rows]
    if not options.named_columns and _is_table(table):
        raise InputError(
            f"{name} looks like a table with no header; its first row is {_shown(rows[0])}. Give "
            "basket='column1', item='column2' if each row is one item of a basket; layout='table' or layout='onehot' "
            "if each column is an attribute; or layout='baskets' if each line is a basket."
        )
    if not options.named_columns and _are_ids(table):
        raise InputError(
            f"Each line of {name} seems to start with an id, such as {table[0][0]!r:.40}. Give layout='baskets', "
            "basket='column1' if so, or layout='baskets' alone if these are items."
        )
    if options.item_sep is None and table and all(len(cells) == 1 for cells in table) and holds_lists(table):
        raise InputError(
            f"Each line of {name} is one quoted cell, such as {_shown(rows[0])}. Give item_sep=',' if it lists "
            "several items, or layout='baskets' if it is one."
        )


def holds_lists(table: list[list[str]]) -> bool:
    return 2 * sum("," in cells[0] for cells in table) > len(table) > 1


def _shown(row: Row) -> str:
    return ", ".join(f"{cell!r:.40}" for cell in row.cells[:6]) + ", ..." * (len(row.cells) > 6)


def _unsure_of_header(name: str, row: Row) -> InputError:
    return InputError(f"Line {row.line} of {name} may be a header: {_shown(row)}. Give header=True or header=False.")


def _top_of_table(rows: list[Row]) -> int:
    """The first row that is as wide as most, and mostly filled."""
    usual = sorted(len(row.cells) for row in rows)[len(rows) * 3 // 4]
    for position, (cells, width, _) in enumerate(rows[:_TITLE_ROWS]):
        last_is_unnamed = width >= usual == len(cells) + 1 > 3 and all(cells)
        if (len(cells) >= usual or last_is_unnamed) and 3 * sum(map(bool, cells)) >= 2 * (len(cells) - (not cells[0])):
            return position
    return 0


def _row_with_names(rows: list[Row], options: ReadOptions) -> int | None:
    """The row that has most of the columns that the options name."""
    named = [*options.named_columns, *(options.bins or ())]
    names = {plain_name(name) for name in named if isinstance(name, str)}
    matches = [len(names.intersection(map(plain_name, row.cells))) for row in rows[:_TITLE_ROWS]] if names else [0]
    return matches.index(max(matches)) if max(matches) else None


def _has_column_words(rows: list[Row], top: int) -> bool:
    names = list(filter(None, rows[top].cells))
    below = set(chain.from_iterable(row.cells for row in rows[top + 1 :] if row.cells != rows[top].cells))
    if rows[top].cells == list(map(str, range(len(names)))) and len(rows) > top + 1:
        return len(names) > 1 and all(as_number(cell) is None for cell in below)
    if len(rows) == 1 and len(names) > 2 and not rows[0].cells[0]:
        return True
    has_id = any(plain_name(name).endswith("id") and names_id(name) for name in names[:1])
    return (has_id or 2 * sum(map(names_column, names)) >= len(names) > 0) and below.isdisjoint(names)


def _is_rectangle(rows: list[Row]) -> bool:
    return 10 * sum(row.width == rows[0].width for row in rows) >= 9 * len(rows)


def _column(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]


def _heads_numbers(rows: list[Row]) -> bool:
    """Whether the first row has names, over columns of which most hold only numbers or flags."""
    if len(rows) < 2 or rows[0].width < 2 or not _is_rectangle(rows):
        return False
    n_headed = 0
    for column, name in enumerate(rows[0].cells):
        values = set(_column(rows[1:], column))
        # A few short words such as `x` and `t` are as likely to be items.
        telling = len(rows) >= _ENOUGH_ROWS or all(len(value) > 1 or value.isdigit() for value in values)
        numeric = as_number(name) is None and all(as_number(value) is not None for value in values)
        flags = telling and not is_flag(name) and all(map(is_flag, values))
        n_headed += bool(values) and (numeric or flags)
    filled = sum(1 for column in range(len(rows[0].cells)) if _column(rows[1:], column))
    return 2 * n_headed >= filled > 0 and (len(rows) > 2 or n_headed == filled)


def _header_of_table(rows: list[Row], top: int, options: ReadOptions, name: str) -> int | None:
    """For a file that is known to be a table. A header's cells do not come again in their columns."""
    first, below = rows[top], rows[top + 1 :]
    columns = [_column([row for row in below if row.cells != first.cells], column) for column in range(first.width)]
    n_repeated = sum(cell in values for cell, values in zip(first.cells, columns, strict=False))
    by_position = [not isinstance(one, str) or _DEFAULT_NAME.fullmatch(one) for one in options.named_columns]
    if 2 * n_repeated >= len(first.cells) or (by_position and all(by_position) and n_repeated):
        return None
    if options.layout == "onehot" and all(map(is_flag, first.cells)):
        return None
    if by_position and all(by_position) and not _stands_apart(rows[top:], may_be_table=False):
        if any(as_number(cell) is not None for cell in first.cells):
            return None
        raise _unsure_of_header(name, first)
    return top


def _stands_apart(rows: list[Row], may_be_table: bool) -> bool:
    """Whether no cell of the first row comes again, in a full table or where that can hardly be chance."""
    first = set(filter(None, rows[0].cells))
    counts = Counter(chain.from_iterable(filter(None, row.cells) for row in rows[1:]))
    if len(rows) < 3 or len(first) < 2 or not first.isdisjoint(counts) or not _is_rectangle(rows):
        return False
    if all(as_number(cell) is not None for cell in first):
        return False
    full = 2 * sum(len(row.cells) == len(rows[0].cells) for row in rows[1:]) > len(rows) - 1
    if may_be_table and (full or any("" in row.cells for row in rows)):
        return True
    share_seen_once = (sum(count == 1 for count in counts.values()) + 1) / (counts.total() + 1)
    return share_seen_once ** len(first) < _BY_CHANCE


def _names_its_columns(rows: list[Row]) -> bool:
    """Whether each column is either empty or repeats its first cell, as when one-hot cells spell out their item."""
    first = rows[0].cells
    repeats = all(
        len(row.cells) <= len(first) and all(cell in ("", name) for cell, name in zip(row.cells, first, strict=False))
        for row in rows
    )
    return repeats and "" not in first and sum("" in row.cells for row in rows) > 1


def _title_rows(rows: list[Row]) -> int:
    """How many rows stand above the file's only blank line, if they read as a title."""
    gaps = [position for position, (above, row) in enumerate(pairwise(rows), 1) if row.line > above.line + 1]
    if rows[0].cells[0].startswith(_COMMENT_MARKS):
        return next((position for position, row in enumerate(rows) if not row.cells[0].startswith(_COMMENT_MARKS)), 0)
    if len(gaps) != 1 or gaps[0] > _ENOUGH_ROWS or len(rows) < gaps[0] + _ENOUGH_ROWS:
        return 0
    title = [row.cells for row in rows[: gaps[0]]]
    below = set(chain.from_iterable(row.cells for row in rows[gaps[0] :]))
    short = all(len(cells) <= 2 and below.isdisjoint(filter(None, cells)) for cells in title)
    return gaps[0] if short and any(" " in cell or ":" in cell for cell in chain(*title)) else 0


def _is_table(table: list[list[str]]) -> bool:
    """Whether most rows repeat values, or the rows are equally long and each column has values of its own kind."""
    if len(table) > 2 and 2 * sum(_repeats_values(cells) for cells in table) > len(table):
        return True
    if len(table) < 3 or len(table[0]) < 2 or 10 * sum(len(cells) == len(table[0]) for cells in table) < 9 * len(table):
        return False
    firsts = [cells[0] for cells in table]
    n_runs = 1 + sum(above != cell for above, cell in pairwise(firsts))
    apart = set(firsts).isdisjoint(chain.from_iterable(cells[1:] for cells in table))
    numbers = [int(serial[2]) for serial in map(_SERIAL.fullmatch, firsts) if serial]
    numbered = len(numbers) == len(firsts) and len(set(numbers)) == len(set(firsts))
    in_runs = 1 < n_runs == len(set(firsts)) < len(firsts)
    if len(table) >= _ENOUGH_ROWS:
        return (apart and n_runs > 1) or (numbered and in_runs)
    # So few rows may look like a table by chance, so it takes more.
    distinct = len(set(map(tuple, table))) == len(table)
    return (apart and numbered and n_runs > 1) or (
        in_runs and distinct and (apart or (numbered and len(table[0]) == 2))
    )


def _repeats_values(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) > 3 and 4 * len(set(filled)) < 3 * len(filled)


def _are_ids(table: list[list[str]]) -> bool:
    """Whether the rows start with serial numbers, each of its own."""
    serials = [_SERIAL.fullmatch(cells[0]) for cells in table]
    if len(table) < 3 or not all(serials) or len({cells[0] for cells in table}) < len(table):
        return False
    if all(len(cells) == 1 for cells in table) or len({serial[1] for serial in serials if serial}) > 1:
        return False
    steps = {int(after[2]) - int(before[2]) for before, after in pairwise(filter(None, serials))}
    others = set(chain.from_iterable(cells[1:] for cells in table))
    unlike_items = not any(map(_SERIAL.fullmatch, others))
    long_enough = len(table) >= _ENOUGH_ROWS
    return (unlike_items and (steps == {1} or long_enough)) or (long_enough and min(steps) > 0)

"""Results as tables for a person, in a terminal or a notebook. The highest counts come first, unless sorted."""

import html
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from rich.cells import cell_len, chop_cells

from basketry.output.gathering import Sheet, gather, gather_top
from basketry.output.labels import python_lists, shown
from basketry.output.writing import Stream
from basketry.resources import Budget
from basketry.results import ResultTable

ADVICE_FOR_ALL = "For all of them, pass -o FILE or --format table."

_PREVIEW_ROWS = 20
_MOST_ON_SCREEN = 500
_SCREEN_PREVIEW_ROWS = 40
_ROWS_PER_STEP = 4096
_GAP = "  "
_NARROWEST_COLUMN = 16

Cells = dict[str, list[str]]


def show_number(value: Any) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:#.4g}"


def _cells(sheet: Sheet, start: int, stop: int) -> Cells:
    """The text of every cell in these rows, by column."""
    sheet = sheet.take(np.arange(start, min(stop, sheet.n_rows)))
    items = {
        name: [", ".join(map(shown, labels)) for labels in python_lists(rows, sheet.labels)]
        for name, rows in sheet.items.items()
    }
    return items | {name: list(map(show_number, values.tolist())) for name, values in sheet.numbers.items()}


def _wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(f"  {word}" if lines[-1] else word, width)
    return lines[1:]


def _widths(columns: Cells) -> list[int]:
    return [max(map(cell_len, [name, *cells])) for name, cells in columns.items()]


def _heading(names: Iterable[str], widths: list[int]) -> list[Sequence[str]]:
    return [list(names), ["-" * width for width in widths]]


def _lines(rows: Iterable[Sequence[str]], widths: list[int], n_text: int) -> Iterator[str]:
    for row in rows:
        parts = [[cell] if cell_len(cell) <= w else _wrap(cell, w) for cell, w in zip(row, widths, strict=True)]
        for level in range(max(map(len, parts))):
            texts = [part[level] if level < len(part) else "" for part in parts]
            padded = (
                text + " " * (w - cell_len(text)) if place < n_text else text.rjust(w)
                for place, (text, w) in enumerate(zip(texts, widths, strict=True))
            )
            yield _GAP.join(padded).rstrip()


def text_table(columns: Cells, n_text: int, width: int | None = None) -> str:
    """Aligned lines under a heading. The first `n_text` columns go to the left, and wrap to fit `width`."""
    widths = _widths(columns)
    room = (width or shutil.get_terminal_size((120, 24)).columns) - len(_GAP) * (len(widths) - 1) - sum(widths[n_text:])
    widest = min(max(widths[:n_text], default=0), max(room, _NARROWEST_COLUMN))
    while widest > _NARROWEST_COLUMN and sum(min(w, widest) for w in widths[:n_text]) > room:
        widest -= 1
    widths[:n_text] = [min(w, widest) for w in widths[:n_text]]
    return "\n".join(_lines([*_heading(columns, widths), *zip(*columns.values(), strict=True)], widths, n_text))


def write_table(stream: Stream, file: BinaryIO, budget: Budget) -> None:
    """Every row, each on one line."""
    sheet = gather(stream, "a table", budget)
    steps = [(start, start + _ROWS_PER_STEP) for start in range(0, max(sheet.n_rows, 1), _ROWS_PER_STEP)]
    widths = np.max([_widths(_cells(sheet, *step)) for step in steps], axis=0).tolist()
    rows = _heading([*sheet.items, *sheet.numbers], widths)
    for step in steps:
        rows += zip(*_cells(sheet, *step).values(), strict=True)
        file.writelines(f"{line}\n".encode() for line in _lines(rows, widths, len(sheet.items)))
        rows = []


def _title(model: ResultTable, n_rows: int, n_shown: int) -> str:
    which = (
        f"the first {n_shown} by {model.ordered_by}" if model.ordered_by else f"the {n_shown} with the highest counts"
    )
    return model.describe(n_rows) + (f"; {which}" if n_shown < n_rows else "")


def rows_on_screen(n_rows: int) -> int:
    return n_rows if n_rows <= _MOST_ON_SCREEN else _SCREEN_PREVIEW_ROWS


def for_screen(batches: Iterable[ResultTable], progress: bool | None = None) -> str:
    """What a command shows on a terminal: every row of a short result, and the top of a long one."""
    with Stream(batches, progress) as stream:
        sheet = gather_top(stream, _MOST_ON_SCREEN)
    if not stream.n_rows:
        return f"{stream.describe()}. A lower threshold may find some."
    n_shown = rows_on_screen(stream.n_rows)
    advice = f" {ADVICE_FOR_ALL}" if n_shown < stream.n_rows else ""
    table = text_table(_cells(sheet, 0, n_shown), len(sheet.items))
    return f"{table}\n\n{_title(stream.model, stream.n_rows, n_shown)}.{advice}"


def _preview(table: ResultTable) -> tuple[Cells, str]:
    """The cells of a few rows, and a line that says which."""
    sheet = gather_top([table], _PREVIEW_ROWS)
    return _cells(sheet, 0, _PREVIEW_ROWS), _title(table, len(table), sheet.n_rows)


def as_text(table: ResultTable) -> str:
    cells, title = _preview(table)
    return f"{title}\n{text_table(cells, len(table.item_columns()))}"


def as_html(table: ResultTable) -> str:
    cells, title = _preview(table)
    sides = np.where(np.isin(list(cells), list(table.item_columns())), "left", "right")

    def line(tag: str, texts: Sequence[str]) -> str:
        pairs = zip(sides, texts, strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{html.escape(text)}</{tag}>' for side, text in pairs)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in zip(*cells.values(), strict=True))
    # The classes keep a notebook from typesetting the text between two dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(title)}</p>'
        f"<table><thead><tr>{line('th', list(cells))}</tr></thead><tbody>{body}</tbody></table></div>"
    )

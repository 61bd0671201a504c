"""Results as tables for a person, in a terminal or a notebook. The highest counts come first, unless sorted."""

import html
import shutil
from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.cells import cell_len, chop_cells

from basketry.output.frames import python_lists
from basketry.output.labels import in_label_order, shown
from basketry.results import ResultTable

_PREVIEW_ROWS = 20
_GAP = "  "
_NARROWEST_COLUMN = 16


def show_number(value: Any) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:#.4g}"


def cells_of(table: ResultTable) -> dict[str, list[str]]:
    """The text of every cell, by column."""
    ordered, labels = in_label_order(table.item_columns(), table.vocabulary)
    names = list(map(shown, labels))
    items = {name: list(map(", ".join, python_lists(rows, names))) for name, rows in ordered.items()}
    return items | {name: list(map(show_number, table.numbers(name).tolist())) for name in table.number_names()}


def _wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and cell_len(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(f"  {word}" if lines[-1] else word, width)
    return lines[1:]


def text_table(columns: dict[str, list[str]], n_text: int, width: int | None = None) -> str:
    """Aligned lines under a heading. The first `n_text` columns go to the left, and wrap to fit `width`."""
    widths = [max(map(cell_len, [name, *cells])) for name, cells in columns.items()]
    room = (width or shutil.get_terminal_size((120, 24)).columns) - len(_GAP) * (len(widths) - 1)
    if sum(widths) > room:
        widest = max(widths[:n_text], default=0)
        while widest > _NARROWEST_COLUMN and sum(min(w, widest) for w in widths[:n_text]) + sum(widths[n_text:]) > room:
            widest -= 1
        widths[:n_text] = [min(w, widest) for w in widths[:n_text]]
    rows: list[Sequence[str]] = [list(columns), ["-" * w for w in widths], *zip(*columns.values(), strict=True)]
    lines = []
    for row in rows:
        parts = [[cell] if cell_len(cell) <= w else _wrap(cell, w) for cell, w in zip(row, widths, strict=True)]
        for level in range(max(map(len, parts))):
            texts = [part[level] if level < len(part) else "" for part in parts]
            padded = (
                text + " " * (w - cell_len(text)) if place < n_text else text.rjust(w)
                for place, (text, w) in enumerate(zip(texts, widths, strict=True))
            )
            lines.append(_GAP.join(padded).rstrip())
    return "\n".join(lines)


def _preview(table: ResultTable) -> tuple[dict[str, list[str]], str]:
    """The cells of a few rows, and a line that says which."""
    in_order = table.ordered_by is not None
    rows = table.head(_PREVIEW_ROWS) if in_order else table.top(_PREVIEW_ROWS)
    which = f"the first {len(rows)} by {table.ordered_by}" if in_order else f"the {len(rows)} with the highest counts"
    return cells_of(rows), table.describe() + (f"; {which}:" if len(rows) < len(table) else "")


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

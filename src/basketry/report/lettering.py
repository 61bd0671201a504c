"""Names as Plotly text: escaped, and fitted to the room that a chart has for them."""

import html
import re
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from basketry.report.names import shortened

_HOVER_WIDTH = 44
_MOST_HOVER_LINES = 8
_LINE_MAY_END = re.compile("[ /…-]")


def chart_text(text: str) -> str:
    """Safe from Plotly's markup, its templates and a notebook's mathematics."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def in_full(name: str) -> str:
    """For the hover text of one item, which has room for several lines."""
    lines = textwrap.wrap(name, _HOVER_WIDTH, max_lines=_MOST_HOVER_LINES, placeholder="…")
    return "<br>".join(map(chart_text, lines))


class Room(NamedTuple):
    """What a label may take: so many characters on each of one or two lines."""

    width: int
    two_lines: bool = False

    @property
    def height(self) -> int:
        return 31 if self.two_lines else 23

    def fit(self, names: Sequence[str]) -> list[str]:
        """They are fitted together, so that no two come out the same."""
        # A line seldom ends exactly at the end of a word.
        width = 2 * self.width - 3 if self.two_lines else self.width
        return ["<br>".join(map(chart_text, self._lines(name))) for name in shortened(names, width)]

    def _lines(self, name: str) -> list[str]:
        if cell_len(name) <= self.width:
            return [name]
        for gap in reversed(list(_LINE_MAY_END.finditer(name))):
            lines = [name[: gap.end()].rstrip(), name[gap.end() :]]
            if max(map(cell_len, lines)) <= self.width:
                return lines
        return chop_cells(name, self.width)


HOVER_LINE = Room(_HOVER_WIDTH)

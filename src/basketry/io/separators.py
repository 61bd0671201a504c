"""What separates the cells of a text file: chosen where the text leaves no doubt, and checked by later rows."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from basketry.errors import InputError
from basketry.io.files import Block, File
from basketry.io.options import ReadOptions
from basketry.io.splitting import Grid

SEPARATORS = frozendict({",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"})
_EXCEL_HINT = re.compile(rb'"?sep=([,;|\t])"?[\r\n]', re.IGNORECASE)
# In a label, these marks come before a space (`Shirt | Red`), or a comma stands between digits (`1,5%`).
_BARE = frozendict(
    {
        ",": re.compile(r"(?<!\d),(?! )|,(?![ \d])"),
        ";": re.compile(r";(?! )"),
        "|": re.compile(r"\|(?! )"),
        "\t": re.compile(r"\t"),
    }
)
_ANY = re.compile(r"[,;|\t]")
_QUOTED_CELL = re.compile(r'(?<![^,;|\t\r\n]) *+"(?:[^"]|"")*+" *+(?![^,;|\t\r\n])')
_QUOTED = "\0"
_BESIDE_QUOTES = re.compile(r"([,;|\t])(?=\0)|(?<=\0)([,;|\t])")
_PADDING = re.compile(r"(?<![^,;|\r\n])[ \t]++|(?<![ \t])[ \t]++(?![^,;|\r\n])")
_RARER = 10
_TIDIER = 1.5
_ROWS_CHECKED = 1000


class Separator(NamedTuple):
    """`rivals` are the marks that a later row may show to be the real separator, and `cells` those seen so far.

    It is `proven` once it has stood where a label would not have it.
    """

    mark: str
    rivals: tuple[str, ...] = ()
    cells: frozenset[str] = frozenset()
    proven: bool = True

    def objections(self, block: Block, grid: Grid) -> Iterator[tuple[int, InputError]]:
        """The rows that seem to be separated by something else."""
        for rival in self.rivals:
            if block.text.find(ord(rival), 0, block.size) < 0 or not len(grid.lines):
                continue
            rows = np.searchsorted(grid.positions, np.flatnonzero(block.array[: block.size] == ord(rival)), "right") - 1
            rows = np.unique(rows[(rows >= 0) & ((grid.widths[rows] == 1) | (not self.proven))])
            for row in rows[:_ROWS_CHECKED].tolist():
                if cell := next(self._split_by(rival, block, grid, row), None):
                    yield row, InputError(_two_readings(cell, self.mark, rival))

    def _split_by(self, rival: str, block: Block, grid: Grid, row: int) -> Iterator[str]:
        for place in range(*grid.offsets[row : row + 2]):
            cell = grid.cells.item(place).decode(errors="replace")
            is_quoted = block.text[grid.cells.starts[place] - 1] == ord('"')
            has_known_part = not self.cells.isdisjoint(_cells(cell, rival))
            if not is_quoted and _BARE[rival].search(cell) and (has_known_part or not self.proven):
                yield cell


def find_separator(file: File, options: ReadOptions) -> Separator:
    sample = file.sample_lines()
    if hint := _EXCEL_HINT.match(sample):
        file.skip_lines(1)
        return Separator(options.sep or hint[1].decode())
    if options.sep is not None:
        return Separator(options.sep)
    text = sample.decode(errors="replace").replace(_QUOTED, "")
    if '"' in text:
        text = _QUOTED_CELL.sub(_QUOTED, text)
    marks = [mark for mark in SEPARATORS if mark != options.item_sep]
    if (options.input_format or file.suffix[1:]) == "tsv" and ("\t" in text or not any(map(text.__contains__, marks))):
        return Separator("\t")
    if "\t" in text and sum(map(text.__contains__, marks)) > 1:
        text = _PADDING.sub("", text)
    present = [mark for mark in marks if mark in text]
    mark = _choose(text, present, file.name) if len(present) > 1 else next(iter(present), ",")
    cells = frozenset(map(str.strip, set(text.replace(mark, "\n").splitlines()))) - {""}
    proven = bool(_BARE[mark].search(text))
    return Separator(mark, tuple(one for one in marks if one != mark and (proven or one not in present)), cells, proven)


def _choose(text: str, marks: list[str], name: str) -> str:
    """Quotes settle it, or a header over rows of its width. Otherwise all the signs must point one way."""
    lines = [line for line in re.split(r"[\r\n]+", text) if line.strip()]
    beside_quotes = {before or after for before, after in _BESIDE_QUOTES.findall(text)}.intersection(marks)
    if len(beside_quotes) == 1:
        return beside_quotes.pop()
    if len(headed := [mark for mark in marks if _heads_a_table(lines, mark)]) == 1:
        return headed[0]
    n_lines = {mark: sum(mark in line for line in lines) for mark in marks}
    common = [mark for mark in marks if _RARER * n_lines[mark] >= max(n_lines.values())]
    cells = {mark: {cell for line in lines for cell in _cells(line, mark)} for mark in common}
    # The right separator gives cells that come again, and so the shortest list of distinct ones.
    sizes = {mark: sum(len(cell) + 1 for cell in cells[mark]) for mark in common}
    tidy = {mark for mark in common if sizes[mark] < _TIDIER * min(sizes.values())}
    bare = {mark for mark in common if _BARE[mark].search(text)}
    likely = tidy & bare if bare and len(common) > 1 else tidy
    if len(likely) == 1 and (len(tidy) == 1 or n_lines[min(likely)] == max(n_lines.values())):
        mark = likely.pop()
        if not any(_joins_cells(cells[mark], rival) for rival in marks if rival != mark):
            return mark
    first, second = sorted(marks, key=lambda mark: -n_lines[mark])[:2]
    line = max(lines, key=lambda line: (second in line, first in line)).replace(_QUOTED, '"..."')
    raise InputError(f"{name} may have either of two separators: {_two_readings(line, first, second)}")


def _cells(line: str, mark: str) -> list[str]:
    return [cell for cell in map(str.strip, line.split(mark)) if cell]


def _heads_a_table(lines: list[str], mark: str) -> bool:
    """Whether nearly all rows are as wide as the first such, whose cells are plain and never come again."""
    widths = [line.count(mark) for line in lines]
    usual = Counter(filter(None, widths)).most_common(1)[0][0]
    top = widths.index(usual)
    names, below = _cells(lines[top], mark), lines[top + 1 :]
    if 10 * widths[top + 1 :].count(usual) < 9 * len(below) or top >= len(below) or not _BARE[mark].search(lines[top]):
        return False
    if any(pattern.search(name) for pattern in _BARE.values() for name in names):
        return False
    parts_below = {part.strip() for line in below if line != lines[top] for part in _ANY.split(line)}
    return parts_below.isdisjoint(part.strip() for name in names for part in _ANY.split(name) if part != _QUOTED)


def _joins_cells(cells: set[str], rival: str) -> bool:
    """Whether a cell is just other cells with this mark between them."""
    return any(
        len(parts := _cells(cell, rival)) > 1 and cells.issuperset(parts) for cell in cells if _BARE[rival].search(cell)
    )


def _two_readings(text: str, *marks: str) -> str:
    first, second = (f"{_cells(text, mark)!r:.100} with sep={'tab' if mark == '\t' else mark!r}" for mark in marks)
    return f"{text!r:.60} is {first}, and {second}. Give the one that is meant."

"""Cutting delimited text into rows and cells.

A quote is special only at the start of a cell, so `12" pizza` needs none. Spaces around a cell are not part of it, and
a row whose cells are all empty is no row.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from basketry.io.bytewise import STRIDE, ZERO, Bytes, bytes_between, count_between
from basketry.io.files import Block, after_last_line
from basketry.io.labels import basket_too_large, clean_text
from basketry.io.options import MAX_BASKET_ITEMS
from basketry.io.texts import Texts
from basketry.jit import inlined, kernel, subroutine
from basketry.jit.machine import Pointer, at, lowest_bit
from basketry.rows import Int64s

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE = b'\t\n\r "'
NO_FAULT = -1


class Grid(NamedTuple):
    """Row `r` has the cells `offsets[r]:offsets[r + 1]`, up to its last that is not empty, and `widths[r]` in all.

    `lines[r]` lines of the block come before it, and it starts at byte `positions[r]`.
    """

    cells: Texts
    offsets: Int64s
    widths: Int64s
    lines: Int64s
    positions: Int64s

    def first_rows(self, n_rows: int) -> Grid:
        stop = self.offsets[n_rows]
        cells = Texts(self.cells.data, self.cells.starts[:stop], self.cells.stops[:stop])
        return Grid(cells, self.offsets[: n_rows + 1], *(array[:n_rows] for array in self[2:]))

    def column(self, column: int) -> Texts:
        cells = self.offsets[:-1] + column
        present = cells < self.offsets[1:]
        cells *= present
        return Texts(self.cells.data, self.cells.starts[cells] * present, self.cells.stops[cells] * present)

    def as_lists(self, errors: str = "strict") -> list[list[str]]:
        data = self.cells.data.data
        spans = zip(self.cells.starts.tolist(), self.cells.stops.tolist(), strict=True)
        cells = [clean_text(str(data[start:stop], "utf-8", errors)) for start, stop in spans]
        return [cells[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def split_block(block: Block, separator: int) -> tuple[Grid, int, bool]:
    """The block's rows, its number of lines, and whether a quote is left open. Then both stop before that row."""
    most_rows = block.most_lines
    most_cells = most_rows + count_between(block.array, block.size, separator, separator)
    if most_cells > MAX_BASKET_ITEMS:
        longest = max(line.count(separator) for line in block.text.splitlines()) + 1
        if longest > MAX_BASKET_ITEMS:
            raise basket_too_large(longest)
    cells = Texts(block.array, np.empty(most_cells, np.int64), np.empty(most_cells, np.int64))
    grid = Grid(cells, *(np.empty(most_rows + 1, np.int64) for _ in range(4)))
    n_rows, n_lines, left_open = _split(grid, block.size, separator)
    return grid.first_rows(n_rows), n_lines, left_open


def after_last_row(separator: int, text: bytearray, size: int) -> int:
    """Where the last whole row of `text[:size]` ends, or 0. A line end inside quotes does not end a row."""
    end = after_last_line(text, size)
    while text.find(b'"', 0, end) >= 0:
        opening = _quote_across(np.frombuffer(text, np.uint8), end, separator)
        if opening == NO_FAULT:
            break
        end = after_last_line(text, opening + 1)
    return end


@inlined
def _is_blank(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@inlined
def _ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _NEWLINE) | (byte == _RETURN)


@inlined
def _cell_end(text: Pointer, position: int, separator: int) -> int:
    while True:
        ends = bytes_between(text, position, separator, separator) | bytes_between(text, position, _NEWLINE, _NEWLINE)
        ends |= bytes_between(text, position, _RETURN, _RETURN)
        if ends:
            return position + lowest_bit(ends)
        position += STRIDE


@subroutine
def _next_quote(text: Pointer, position: int, size: int) -> int:
    """The first quote from `position`, or `size`."""
    while position < size:
        quotes = bytes_between(text, position, _QUOTE, _QUOTE)
        if quotes:
            return min(position + lowest_bit(quotes), size)
        position += STRIDE
    return size


@subroutine
def _closing_quote(text: Pointer, opening: int, size: int) -> int:
    position = _next_quote(text, opening + 1, size)
    while position < size and text[position + 1] == _QUOTE:
        position = _next_quote(text, position + 2, size)
    return position


@kernel
def _quote_across(array: Bytes, size: int, separator: int) -> int:
    """The quote that is still open at `size`, if there is one."""
    text = at(array, 0)
    position = _next_quote(text, ZERO, size)
    while position < size:
        before = position
        while before and text[before - 1] != separator and _is_blank(text[before - 1], separator):
            before -= 1
        if not before or _ends_cell(text[before - 1], separator):
            opening, position = position, _closing_quote(text, position, size)
            if position == size:
                return opening
        position = _next_quote(text, position + 1, size)
    return NO_FAULT


@subroutine
def _quoted_cell(text: Pointer, opening: int, size: int, separator: int) -> tuple[int, int, int, int]:
    """Undo a cell's quoting in place. Returns its start and stop, the end of its text, and the line ends inside it.

    A cell that goes on after its closing quote stands as it is. Over several lines, that is a quote left open.
    """
    closing = _closing_quote(text, opening, size)
    if closing == size:
        return opening, opening, NO_FAULT, 0
    end, n_breaks, has_quotes = closing + 1, 0, False
    for position in range(opening + 1, closing):
        n_breaks += (text[position] == _NEWLINE) | ((text[position] == _RETURN) & (text[position + 1] != _NEWLINE))
        has_quotes |= text[position] == _QUOTE
    while text[end] != separator and _is_blank(text[end], separator):
        end += 1
    if not _ends_cell(text[end], separator):
        end = _cell_end(text, end, separator)
        return opening, end, NO_FAULT if n_breaks else end, 0
    start, stop = opening + 1, closing
    if has_quotes or n_breaks:
        position = stop = start
        while position < closing:
            position += text[position] == _QUOTE or (text[position] == _RETURN and text[position + 1] == _NEWLINE)
            text[stop] = _NEWLINE if text[position] == _RETURN else text[position]
            position, stop = position + 1, stop + 1
    while start < stop and _is_blank(text[start], separator):
        start += 1
    return start, stop, end, n_breaks


@kernel
def _split(grid: Grid, size: int, separator: int) -> tuple[int, int, bool]:
    text, starts, stops = at(grid.cells.data, 0), at(grid.cells.starts, 0), at(grid.cells.stops, 0)
    position = n_rows = n_lines = grid.offsets[0] = ZERO
    while position < size:
        grid.lines[n_rows], grid.positions[n_rows] = n_lines, position
        cell = row_end = grid.offsets[n_rows]
        while True:
            while _is_blank(text[position], separator):
                position += 1
            if text[position] == _QUOTE:
                start, stop, position, n_breaks = _quoted_cell(text, position, size, separator)
                if position == NO_FAULT:
                    return n_rows, grid.lines[n_rows], True
                n_lines += n_breaks
            else:
                start = position
                stop = position = _cell_end(text, position, separator)
            while stop > start and _is_blank(text[stop - 1], separator):
                stop -= 1
            starts[cell], stops[cell] = start, stop
            cell, position = cell + 1, position + 1
            row_end = cell if stop > start else row_end
            if text[position - 1] != separator:
                break
        position += text[position - 1] == _RETURN and text[position] == _NEWLINE
        grid.widths[n_rows], grid.offsets[n_rows + 1] = cell - grid.offsets[n_rows], row_end
        n_rows += row_end > grid.offsets[n_rows]
        n_lines += 1
    return n_rows, n_lines, False

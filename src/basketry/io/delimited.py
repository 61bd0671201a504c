"""CSV and its relatives, as a table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import compress

import numpy as np

from basketry.errors import InputError
from basketry.io.files import Block, File
from basketry.io.headers import Row, check_baskets, default_name, find_header
from basketry.io.labels import clean_text
from basketry.io.options import ReadOptions
from basketry.io.reading import Reading
from basketry.io.separators import SEPARATORS, find_separator
from basketry.io.splitting import Grid, after_last_row, split_block
from basketry.io.tables import SAMPLE_ROWS, Cells, Chunk, Coded, Plan, Table, TextDictionary
from basketry.io.texts import Lookup, Texts
from basketry.resources import parallel_map

_FOOTER = re.compile(rb"(grand )?(totals?|sum|summe|gesamt):?|```", re.IGNORECASE)
_SAMPLE_CELLS = 50_000
_FEWEST_SAMPLE_ROWS = 10


def quote_left_open(where: str) -> InputError:
    return InputError(f'{where}: a cell opens a quote that it does not close. Write a quote inside quotes as "".')


class DelimitedTable(Table):
    def __init__(self, file: File, options: ReadOptions, format: str | None = None) -> None:
        self.separator = find_separator(file, options)
        self.name, self.format = file.name, format or SEPARATORS.get(self.separator.mark, "delimited text")
        self._file, self._separator = file, ord(self.separator.mark)
        self._cut = partial(after_last_row, self._separator)
        self._dictionaries: dict[int | None, TextDictionary] = defaultdict(lambda: TextDictionary(clean_text))
        self._header_line = b""

        sample = file.sample_lines(self._cut)
        grid, n_lines, left_open = split_block(Block.of(sample), self._separator)
        if left_open and not len(grid.lines):
            raise quote_left_open(f"{self.name}, line {file.first_line + n_lines}")
        rows = self._first_rows(grid)
        header = find_header(rows, options, self.name)
        if header is None:
            check_baskets(rows, options, self.name)
            self.names = [default_name(column) for column in range(max((len(row.cells) for row in rows), default=0))]
            self.layout = None if options.columns("item") or options.layout else "baskets"
        else:
            # The sample forgave bad bytes, but names may become labels.
            self.names, rows = grid.first_rows(header + 1).as_lists()[header], rows[header + 1 :]
            self._skip_header(grid, header, sample)
            if file.live and not rows:
                rows = self._first_rows(split_block(Block.of(file.sample_lines(self._cut)), self._separator)[0])
            filled = max((len(row.cells) for row in rows), default=0)
            self.names += [""] * (min(filled, grid.widths[header]) - len(self.names))
        self.ragged = header is None or 5 * sum(len(row.cells) > len(self.names) for row in rows) > len(rows)
        self._rows = [row.cells for row in rows]

    def _first_rows(self, grid: Grid) -> list[Row]:
        n_rows = max(int(np.searchsorted(grid.offsets, _SAMPLE_CELLS)), _FEWEST_SAMPLE_ROWS)
        grid = grid.first_rows(min(n_rows, SAMPLE_ROWS, len(grid.lines)))
        lines = grid.lines + self._file.first_line
        return list(map(Row, grid.as_lists("replace"), grid.widths.tolist(), lines.tolist(), strict=True))

    def _skip_header(self, grid: Grid, header: int, sample: bytes) -> None:
        n_breaks = sum(grid.cells.item(cell).count(b"\n") for cell in range(*grid.offsets[header : header + 2]))
        if not n_breaks:
            self._header_line = sample[grid.positions[header] :].splitlines()[0]
        self._file.skip_lines(int(grid.lines[header]) + n_breaks + 1)

    def sample(self, column: int) -> list[str | None]:
        return [cells[column] or None if column < len(cells) else None for cells in self._rows]

    def _split(self, block: Block) -> tuple[Grid, int, bool]:
        """Files that were joined end to end repeat their header, which is no more data there than at the top."""
        header, text, position, repeats = self._header_line, block.text, 0, []
        while header and (start := text.find(header, position, block.size)) >= 0:
            position = start + len(header)
            start -= 3 * text.endswith("\ufeff".encode(), 0, start)
            if text[position] in b"\r\n" and (start == 0 or text[start - 1] in b"\r\n"):
                repeats.append((start, position))
        if repeats:
            # A line inside a quoted cell starts no row. Splitting rewrites quotes, so this asks a copy.
            rows = split_block(Block.of(bytes(text[: block.size])), self._separator)[0].positions
            for start, stop in compress(repeats, np.isin([start for start, _ in repeats], rows)):
                text[start:stop] = b" " * (stop - start)
        return split_block(block, self._separator)

    def too_many_cells(self, n_cells: int) -> InputError:
        return InputError(
            f"there are {n_cells} cells under {len(self.names)} columns. "
            f"A cell that holds {self.separator.mark!r} needs quotes around it."
        )

    def records(self, reading: Reading) -> Iterator[list[tuple[int, list[str] | InputError]]]:
        """The rows that have come so far, each with its line."""
        first_line = self._file.first_line
        for block in self._file.blocks(reading, self._cut):
            grid, n_lines, left_open = self._split(block)
            objections = dict(self.separator.objections(block, grid))
            rows = (objections.get(row, cells) for row, cells in enumerate(grid.as_lists("surrogateescape")))
            yield list(zip((grid.lines + first_line).tolist(), rows, strict=True))
            first_line += n_lines
            if left_open:
                raise quote_left_open(f"{self.name}, line {first_line}")

    def chunks(self, plan: Plan, reading: Reading) -> Iterator[Chunk]:
        first_line, self._dictionaries[None] = self._file.first_line, TextDictionary(clean_text)
        blocks = self._file.blocks(reading, self._cut)
        chunks = parallel_map(partial(_DelimitedChunk, self, plan), blocks, reading.threads)
        for chunk in chunks if self.layout == "baskets" else self._without_footer(chunks, plan, reading):
            chunk.first_line = first_line
            first_line += chunk.n_lines
            if chunk.objection is not None:
                row, error = chunk.objection
                raise InputError(f"{chunk.where(row)}: {error}")
            if not plan.open_ended and (too_long := np.diff(chunk.grid.offsets) > len(self.names)).any():
                row = int(too_long.argmax())
                raise InputError(f"{chunk.where(row)}: {self.too_many_cells(chunk.grid.widths[row])}")
            if chunk.left_open:
                raise quote_left_open(f"{self.name}, line {first_line}")
            yield chunk

    def _without_footer(
        self, chunks: Iterator[_DelimitedChunk], plan: Plan, reading: Reading
    ) -> Iterator[_DelimitedChunk]:
        """A spreadsheet's last row may be its totals."""
        if (last := next(chunks, None)) is None:
            return
        for chunk in chunks:
            if chunk.n_rows or chunk.left_open or last.left_open:
                yield last
                last = chunk
        cells = [last.grid.cells.item(cell) for cell in range(*last.grid.offsets[-2:])] if last.n_rows else [b""]
        column, word = next(((column, cell) for column, cell in enumerate(cells) if cell), (0, b""))
        complete = len(cells) == len(self.names) and all(cells)
        if _FOOTER.fullmatch(word) and (column not in plan.items or not (complete or plan.layout == "baskets")):
            reading.warn(f"The last row of {self.name}, {word.decode()!r}, was left out.")
            last.keep(last.grid.first_rows(last.n_rows - 1))
        yield last


class _DelimitedChunk(Chunk):
    """Made on a worker thread, which does all that it can without giving out new ids."""

    first_line: int

    def __init__(self, table: DelimitedTable, plan: Plan, block: Block) -> None:
        self._table, self._plan = table, plan
        grid, self.n_lines, self.left_open = table._split(block)
        self.objection = next(table.separator.objections(block, grid), None)
        self.keep(grid)

    def keep(self, grid: Grid) -> None:
        table, plan = self._table, self._plan
        self.grid, self.n_rows = grid, len(grid.lines)
        self._keys = {column: self.grid.column(column) for column in plan.key}
        self._only = plan.items[0] if len(plan.items) == 1 and not plan.open_ended else None
        self._items: Lookup | None = None
        if plan.layout != "table":
            texts = self._cells_of(plan) if self._only is None else self.grid.column(self._only)
            self._items = table._dictionaries[None].ids.look_up(texts)

    def _cells_of(self, plan: Plan) -> Texts:
        """Every cell, with those emptied that are not items."""
        cells, offsets = self.grid[:2]
        others = set(range(len(self._table.names))).union(plan.columns).difference(plan.items)
        stops = cells.stops.copy() if others else cells.stops
        for column in others:
            emptied = offsets[:-1] + column
            emptied = emptied[emptied < offsets[1:]]
            stops[emptied] = cells.starts[emptied]
        return cells._replace(stops=stops)

    def where(self, row: int) -> str:
        return f"{self._table.name}, line {self.first_line + self.grid.lines[row]}"

    def coded(self, column: int) -> Coded:
        return self._table._dictionaries[column].code(self.grid.column(column))

    def key(self, column: int) -> Texts:
        return self._keys[column]

    def cells(self, columns: list[int]) -> Iterator[Cells]:
        assert self._items is not None
        offsets = self.grid.offsets.copy() if self._only is None else np.arange(self.n_rows + 1)
        yield Cells(offsets, self._table._dictionaries[None].code(self._items), self._only)

"""An Excel workbook with one sheet. Every label is written as a string, so none can be a formula or a link."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xlsxwriter

from basketry.errors import LimitError
from basketry.output.gathering import Sheet, gather
from basketry.output.labels import as_json, python_lists, require_distinct
from basketry.progress import Progress
from basketry.resources import Budget
from basketry.results import ResultTable

_LONGEST_CELL = 32_767
_LARGEST_EXACT_INTEGER = 10**15
_ROWS_PER_STEP = 4096
_TEXT_WIDTH, _NUMBER_WIDTH = 44, 13


def write_xlsx(
    model: ResultTable, tables: Iterable[ResultTable], file: BinaryIO, budget: Budget, progress: Progress
) -> None:
    sheet = gather(tables, "a worksheet", budget)
    columns = dict.fromkeys(sheet.items, True) | dict.fromkeys(sheet.numbers, False)
    write_workbook(file, model.NOUN, columns, _rows(sheet, progress))


def write_workbook(file: BinaryIO, title: str, holds_text: Mapping[str, bool], rows: Iterable[Sequence[Any]]) -> None:
    with tempfile.TemporaryDirectory(prefix="basketry-") as folder:
        path = Path(folder, "results.xlsx")
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        page, heading = book.add_worksheet(title), book.add_format({"bold": True, "bottom": 1})
        try:
            for column, (name, is_text) in enumerate(holds_text.items()):
                page.set_column(column, column, _TEXT_WIDTH if is_text else max(len(name) + 4, _NUMBER_WIDTH))
                _write_text(page, 0, column, name, heading)
            line = 0
            for line, row in enumerate(rows, 1):
                for column, value in enumerate(row):
                    if _is_excel_number(value):
                        page.write_number(line, column, value)
                    elif value is not None:
                        _write_text(page, line, column, str(value))
            page.freeze_panes(1, 0)
            page.autofilter(0, 0, line, len(holds_text) - 1)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            page.row_data_fh.close()
        with path.open("rb") as finished:
            shutil.copyfileobj(finished, file)


def _is_excel_number(value: Any) -> bool:
    """Excel has no infinity, and would round a count of 16 digits."""
    if type(value) is int:
        return abs(value) < _LARGEST_EXACT_INTEGER
    return type(value) is float and math.isfinite(value)


def _write_text(page: Any, line: int, column: int, text: str, *style: Any) -> None:
    if len(text) > _LONGEST_CELL:
        raise LimitError(f"A cell would be longer than Excel's {_LONGEST_CELL:,} characters. Write Parquet or CSV.")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file as XML.
        page.write_rich_string(line, column, text[0], text[1], text[2:], *style)
    else:
        page.write_string(line, column, text, *style)


def _rows(sheet: Sheet, progress: Progress) -> Iterator[tuple[Any, ...]]:
    words = list(map(as_json, sheet.labels))
    require_distinct(sheet.labels, words)
    for start in range(0, sheet.n_rows, _ROWS_PER_STEP):
        progress.update("Writing", start / sheet.n_rows)
        part = sheet.take(np.arange(start, min(start + _ROWS_PER_STEP, sheet.n_rows)))
        items = [[f"[{', '.join(row)}]" for row in python_lists(rows, words)] for rows in part.items.values()]
        yield from zip(*items, *(values.tolist() for values in part.numbers.values()), strict=True)

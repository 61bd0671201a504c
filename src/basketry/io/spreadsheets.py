"""Excel workbooks. A sheet is read as the CSV that it would be saved as, so that both give the same baskets."""

import io
import zipfile
from dataclasses import replace

import fastexcel

from basketry.errors import InputError
from basketry.forks import require_polars
from basketry.io.delimited import DelimitedTable
from basketry.io.files import File
from basketry.io.reading import Reading
from basketry.io.tables import Table

# A sheet in memory, in multiples of its unpacked XML.
_FOOTPRINT = 3
# A first sheet this short may be only a cover.
_COVER_ROWS = 10


def sheet_table(file: File, reading: Reading) -> Table:
    require_polars()
    data, wanted = file.whole(reading), reading.options.sheet
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            reading.budget.require(_FOOTPRINT * unpacked, f"to open {file.name}", "Save it as CSV.")
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        chosen = [name for name in names if wanted is None or name.casefold() == str(wanted).strip().casefold()]
        if not chosen:
            raise InputError(f"{file.name} has no sheet {wanted!r}. Its sheets are {', '.join(map(repr, names))}.")
        sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in chosen)
        filled = (one for one in sheets if one.height and (wanted or one.visible == "visible"))
        sheet = next(filled, None)
        if sheet is not None and sheet.height <= _COVER_ROWS and any(one.height > sheet.height for one in filled):
            raise InputError(
                f"{file.name} has the sheets {', '.join(map(repr, names))}. Give sheet={names[-1]!r} or another."
            )
        text = io.BytesIO()
        if sheet is not None:
            sheet.to_polars().write_csv(text, include_header=False)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"{file.name} is not an Excel workbook that can be read: {reason}") from None
    text.seek(0)
    as_text = File(file.name, io.BufferedReader(text), on_disk=False)
    as_text.skip_lines(reading.options.skip_rows or 0)
    others = f" of {len(names)}" if len(names) > 1 else ""
    format = "Excel" if sheet is None else f"Excel sheet {sheet.name!r}{others}"
    return DelimitedTable(as_text, replace(reading.options, sep=","), format)

import csv
import json

import openpyxl
import polars as pl
import pytest

import basketry as bk
from basketry.output.records import write_frame
from tests.output.samples import AWKWARD

FRAME = pl.DataFrame(
    {
        "=key": ["-5", *AWKWARD[1:]],
        "rank": range(len(AWKWARD)),
        "item": AWKWARD,
        "antecedent": [[label, "tea"] for label in AWKWARD],
        "lift": 1.5,
    }
)


@pytest.mark.parametrize(("name", "read"), [("a.jsonl", pl.read_ndjson), ("a.parquet", pl.read_parquet)])
def test_a_frame_comes_back(tmp_path, name, read):
    write_frame(FRAME, tmp_path / name)
    assert read(tmp_path / name).equals(FRAME)


def test_csv_has_no_formula_and_lists_as_json(tmp_path):
    write_frame(FRAME, tmp_path / "a.csv")
    heading, *rows = csv.reader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert heading == ["'=key", "rank", "item", "antecedent", "lift"]
    assert rows[0][:3] == ["-5", "0", "'=1+1"]
    assert [json.loads(row[3]) for row in rows] == FRAME["antecedent"].to_list()
    assert not [row for row in rows if row[2].startswith(tuple("=+-@")) or ";=" in "".join(row)]


def test_a_workbook_has_no_formula_and_no_markup(tmp_path):
    write_frame(FRAME, tmp_path / "a.xlsx")
    page = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for row in page.iter_rows() for cell in row} == {"s", "n"}
    assert {"=1+1", "<r><t>markup</t></r>"} <= {cell.value for cell in page["C"]}


@pytest.mark.parametrize("format", ["table", "jsonl", "csv", "parquet", "xlsx"])
def test_empty_frames_and_mixed_labels_can_be_written(tmp_path, format):
    mixed = pl.DataFrame(
        {"item": pl.Series([1, "b"], dtype=pl.Object), "by": pl.Series([[1, "b"], [2]], dtype=pl.Object)}
    )
    write_frame(FRAME.clear(), tmp_path / "empty", format)
    write_frame(mixed, tmp_path / "mixed", format)
    assert (tmp_path / "mixed").stat().st_size > 0
    if format == "jsonl":
        assert (tmp_path / "mixed").read_text() == '{"item": 1, "by": [1, "b"]}\n{"item": "b", "by": [2]}\n'


def test_formats_for_itemsets_are_refused(tmp_path):
    with pytest.raises(bk.InputError, match="only itemsets and rules"):
        write_frame(FRAME, tmp_path / "a.dat")

import csv
import datetime
import gzip
import json
import random
import re

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import basketry as bk
from basketry.output import gathering, parquet, text
from basketry.output.formats import FORMATS
from basketry.output.writing import write
from tests.output.samples import AWKWARD, awkward_itemsets, itemsets_of

READABLE = ["jsonl", "csv", "parquet", "jsonl.gz", "csv.gz", "parquet.gz"]
TERMINAL_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u202e]")


@pytest.mark.parametrize(
    ("name", "items", "expected"),
    [
        ("a.jsonl", ("tea", "milk"), '{"items": ["milk", "tea"], "count": 12, "support": 0.03}\n'),
        ("a.ndjson", (17, 3), '{"items": [3, 17], "count": 12, "support": 0.03}\n'),
        ("a.dat", (17, 3), "3 17 (12)\n"),
        ("a.TXT", ("whole milk", "tea"), 'tea "whole milk" (12)\n'),
        ("a.spmf", (17, 3), "3 17 #SUP: 12\n"),
        ("a.csv", ("tea", "milk"), 'items,count,support\n"[""milk"", ""tea""]",12,0.03\n'),
    ],
)
def test_each_text_format_is_as_documented(tmp_path, name, items, expected):
    itemsets_of({items: 12}, 400).write(tmp_path / name)
    assert (tmp_path / name).read_text() == expected


@pytest.mark.parametrize("extension", READABLE)
@pytest.mark.parametrize(
    "sets",
    [
        awkward_itemsets(),
        itemsets_of({(3, -17): 5, (2**63 - 1,): 7}),
        itemsets_of({(1, "1", 2.5, 2**70): 5, (("size", 9), "x"): 7}),
        itemsets_of({("p", "q"): 3_000_000_000, ("p",): 3_000_000_001}, 7_000_000_003),
    ],
    ids=["awkward", "integers", "mixed", "heavy"],
)
def test_itemsets_come_back_whole(tmp_path, extension, sets):
    sets.write(tmp_path / f"sets.{extension}")
    back = bk.read_itemsets(tmp_path / f"sets.{extension}")
    assert list(back) == list(sets)
    assert back.n_baskets == sets.n_baskets


@settings(max_examples=25)
@given(st.dictionaries(st.frozensets(st.text(min_size=1), min_size=1, max_size=5), st.integers(1, 997), min_size=1))
def test_any_text_comes_back(tmp_path, counts):
    for extension in READABLE[:3]:
        itemsets_of(counts, 997).write(tmp_path / f"sets.{extension}")
        assert bk.read_itemsets(tmp_path / f"sets.{extension}").to_dict() == counts


@pytest.mark.parametrize("n_labels", [5, 64, 65, 4096, 4097, 9000])
@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_a_stream_keeps_its_order_and_sorts_each_itemset(tmp_path, monkeypatch, n_labels, format):
    monkeypatch.setattr(text, "_JOB_BYTES", 20_000)
    monkeypatch.setattr(parquet, "_FRAME_BYTES", 20_000)
    rng = random.Random(n_labels)
    counts = {
        tuple(rng.sample(range(n_labels), rng.randint(1, min(n_labels, 70)))): rng.randint(1, 10**6)
        for _ in range(1500)
    }
    sets = itemsets_of(counts | {tuple(range(n_labels)): 1}, 10**6)
    cuts = [0, 0, 1, 7, 7, len(sets) // 2, len(sets)]
    summary = write(map(sets.between, cuts, cuts[1:], strict=False), tmp_path / "out", format, threads=3)
    frame = (pl.read_ndjson if format == "jsonl" else pl.read_parquet)(tmp_path / "out")
    assert frame.rows() == [(sorted(items), count, count / 10**6) for items, count in sets]
    assert summary == f"{len(sets):,} frequent itemsets in 1,000,000 baskets"


@pytest.mark.parametrize("format", ["jsonl", "parquet", "table"])
def test_batches_may_have_vocabularies_of_their_own(tmp_path, format):
    write([itemsets_of({("b", "a"): 2}), itemsets_of({("c", "b"): 1})], tmp_path / "parts", format)
    write([itemsets_of({("b", "a"): 2, ("c", "b"): 1})], tmp_path / "whole", format)
    read = pl.read_parquet if format == "parquet" else lambda path: pl.Series([path.read_text()])
    assert read(tmp_path / "parts").equals(read(tmp_path / "whole"))


def test_counts_whose_sum_overflows_are_written(tmp_path):
    itemsets_of(dict.fromkeys(["p", "pq", "pr", "pqr"], 2**62), 2**62).write(tmp_path / "out.dat")
    assert (tmp_path / "out.dat").read_text().splitlines()[-1] == f"p q r ({2**62})"


@pytest.mark.parametrize("label", [datetime.date(2026, 3, 2), datetime.datetime(2026, 3, 2, 8), b"\xff", True])
def test_parquet_keeps_types_and_how_it_was_mined(tmp_path, label):
    sets = itemsets_of({(label,): 9}, min_count=4, kind="closed")
    sets.write(tmp_path / "sets.parquet")
    back = bk.read_itemsets(tmp_path / "sets.parquet")
    assert (back.to_dict(), back.min_count, back.kind, back.complete) == (sets.to_dict(), 4, "closed", True)
    assert pl.read_parquet(tmp_path / "sets.parquet").equals(sets.to_polars())


@pytest.mark.parametrize("extension", READABLE)
def test_no_itemsets_is_a_valid_file(tmp_path, extension):
    itemsets_of({}).write(tmp_path / f"none.{extension}")
    assert bk.read_itemsets(tmp_path / f"none.{extension}").to_polars().shape == (0, 3)


@pytest.mark.parametrize("format", ["table", "jsonl", "csv", "fimi", "spmf"])
def test_no_label_reaches_a_terminal_as_an_escape_or_a_new_line(tmp_path, format):
    sets = awkward_itemsets()
    sets.write(tmp_path / "out", format)
    written = (tmp_path / "out").read_bytes().decode()
    assert not TERMINAL_CONTROLS.search(written)
    assert written.count("\n") == len(sets) + {"table": 2, "csv": 1}.get(format, 0)


@pytest.mark.parametrize(("format", "separators"), [("csv", ",;\t"), ("fimi", ",;\t "), ("spmf", ",;\t ")])
def test_no_cell_starts_a_formula_whatever_the_separator(tmp_path, format, separators):
    awkward_itemsets().write(tmp_path / "out", format)
    for separator in separators:
        with open(tmp_path / "out", newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize(("format", "ending"), [("fimi", r" \((\d+)\)"), ("spmf", r" #SUP: (\d+)")])
def test_words_stay_unambiguous(tmp_path, format, ending):
    sets = awkward_itemsets()
    sets.write(tmp_path / "out", format)
    found = {}
    for line in (tmp_path / "out").read_text("utf-8").splitlines():
        words, count = re.fullmatch(f"(.*){ending}", line).groups()
        tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\S+', words)
        found[frozenset(json.loads(token) if token[0] == '"' else token for token in tokens)] = int(count)
    assert found == sets.to_dict()


def test_labels_that_would_merge_are_refused(tmp_path):
    with pytest.raises(bk.InputError, match="would look the same"):
        itemsets_of({(1,): 2, ("1",): 3}).write(tmp_path / "out.dat")


def test_a_workbook_holds_text_with_the_highest_counts_first(tmp_path):
    sets = awkward_itemsets()
    sets.write(tmp_path / "sets.xlsx")
    heading, *rows = openpyxl.load_workbook(tmp_path / "sets.xlsx")["itemsets"].iter_rows()
    assert [cell.value for cell in heading] == ["items", "count", "support"]
    assert {row[0].data_type for row in rows} == {"s"}
    found = [(frozenset(json.loads(openpyxl.utils.escape.unescape(row[0].value))), row[1].value) for row in rows]
    assert found == list(sets.sort())
    assert {label for items, _ in found for label in items} == set(AWKWARD)


def test_what_a_workbook_cannot_hold_is_refused(tmp_path, monkeypatch):
    with pytest.raises(bk.LimitError, match="32,767"):
        itemsets_of({("x" * 40_000,): 1}).write(tmp_path / "long.xlsx")
    monkeypatch.setattr(gathering, "MOST_ROWS", 3)
    with pytest.raises(bk.LimitError, match="worksheet"):
        awkward_itemsets().write(tmp_path / "many.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("failure", [bk.LimitError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, format, failure):
    def batches():
        yield from [awkward_itemsets()] * 3
        raise failure

    (tmp_path / "out").write_text("precious")
    with pytest.raises(failure):
        write(batches(), tmp_path / "out", format)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "precious"}


def test_gzip_follows_the_name(tmp_path):
    itemsets_of({(1,): 2}).write(tmp_path / "out.dat.gz")
    assert gzip.decompress((tmp_path / "out.dat.gz").read_bytes()) == b"1 (2)\n"

import json
import sys

import pytest

import basketry as bk
from basketry.cli import run
from tests import oracle
from tests.association.helpers import random_baskets

BASKETS = random_baskets(5, 50, 9, 6)


@pytest.fixture
def mine(tmp_path, monkeypatch, capsys):
    """Runs `basketry mine` in a folder with data.dat, and gives its status, its output and its remarks."""
    monkeypatch.chdir(tmp_path)
    for name, baskets in {"data.dat": BASKETS, "some.dat": BASKETS[:9], "long.dat": [range(40)]}.items():
        (tmp_path / name).write_text("".join(" ".join(map(str, basket)) + "\n" for basket in baskets))
    return lambda line: (run(["mine", *line.split()]), *capsys.readouterr())


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("--min-support 14%", {"min_support": 0.14}),
        ("--min-count 3 --kind closed --max-len 3 --algorithm cofi", {"min_count": 3, "kind": "closed", "max_len": 3}),
        ("--top-k 5 --min-len 2 --threads 1", {"top_k": 5, "min_len": 2}),
        ("--min-count 2 --include 1 --exclude 0 --exclude 4", {"min_count": 2, "include": [1], "exclude": [0, 4]}),
        ("--min-support 0.1 --without some.dat", {"min_support": 0.1, "without": BASKETS[:9]}),
    ],
)
def test_options_mean_what_they_do_in_python(mine, arguments, options):
    expected = oracle.itemsets(BASKETS, **options)
    status, out, _ = mine(f"data.dat {arguments}")
    assert status == 0
    assert {frozenset(row["items"]): row["count"] for row in map(json.loads, out.splitlines())} == expected
    assert mine(f"data.dat {arguments} --count-only")[1] == f"{len(expected)}\n"


def test_a_file_is_announced_and_nothing_else_is_printed(mine):
    status, out, err = mine("data.dat some.dat --min-count 4 --kind closed -o sets.csv")
    expected = oracle.itemsets(BASKETS + BASKETS[:9], min_count=4, kind="closed")
    assert (status, out) == (0, "")
    assert f"Wrote {len(expected)} closed itemsets in 59 baskets to sets.csv." in err
    back = bk.read_itemsets("sets.csv", kind="closed")
    assert back.expand().to_dict() == oracle.itemsets(BASKETS + BASKETS[:9], min_count=4)


@pytest.mark.parametrize(("more", "complete"), [("", True), ("--min-len 2", False)])
def test_streamed_parquet_knows_whether_it_is_complete(mine, more, complete):
    mine(f"data.dat --min-count 4 --kind closed -o sets.parquet {more}")
    back = bk.read_itemsets("sets.parquet")
    assert (back.kind, back.min_count, back.complete) == ("closed", 4, complete)


def test_a_terminal_gets_a_table_with_the_highest_counts_first(mine, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    heading, _, *rows, _, total = mine("data.dat --min-count 4")[1].splitlines()
    expected = oracle.itemsets(BASKETS, min_count=4)
    assert heading.split() == ["items", "count", "support"]
    assert [int(row.split()[-2]) for row in rows] == sorted(expected.values(), reverse=True)
    assert total == f"{len(expected)} frequent itemsets in 50 baskets."

    last = mine("long.dat --min-count 1 --max-len 2")[1].splitlines()[-1]
    assert last.startswith("820 frequent itemsets in 1 basket; the 40 with the highest counts. For all")
    assert len(mine("long.dat --min-count 1 --max-len 2 --format table")[1].splitlines()) == 822
    assert "A terminal cannot show parquet" in mine("data.dat --min-count 4 --format parquet")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.dat", "one of --min-support (a fraction of the baskets), --min-count"),
        ("data.dat --min-support 0", "above 0 and at most 1"),
        ("data.dat --min-support nan", "above 0 and at most 1"),
        ("data.dat --min-support lots", "not a fraction such as"),
        ("data.dat --min-count 2 --kind open", "all, closed, maximal"),
        ("data.dat --min-count 2 --colour", "No such option"),
        ("data.dat --min-count 2 --include 99", "not an item"),
        ("data.dat --min-count 2 --memory-limit 1MiB", "--memory-limit"),
        ("data.dat --min-count 2 --max-results 3", "--max-results"),
        ("data.dat --min-count 2 --partitions 3", "is for --spark"),
        ("data.dat --min-count 2 --spark local --count-only", "writes Parquet"),
        ("long.dat --min-count 1", "more than 100,000,000 itemsets"),
        ("absent\x1b.dat --min-count 2", "no file absent\\x1b.dat"),
        ("old.txt --min-count 2", "also an input"),
    ],
)
def test_a_mistake_is_one_line_and_harms_no_file(mine, tmp_path, arguments, message):
    (tmp_path / "old.txt").write_text("1 2\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = mine(f"{arguments} -o old.txt")
    assert (status > 0, out) == (True, "")
    assert err.splitlines()[-1].startswith("basketry: error: ")
    assert message in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

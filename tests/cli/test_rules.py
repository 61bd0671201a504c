import csv
import json

import pytest

import basketry as bk
from basketry.cli import run
from tests import rules_oracle
from tests.association.helpers import as_dict, random_baskets

BASKETS = random_baskets(13, 150, 12, 6) + [[20, 21, 22]] * 12


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "baskets.dat").write_text("".join(" ".join(map(str, basket)) + "\n" for basket in BASKETS))
    return tmp_path


def printed(capsys, command):
    assert run(command.split()) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--min-support 2% --min-confidence 30%", {"min_support": 0.02, "min_confidence": 0.3}),
        ("--min-count 2 --min-confidence 0 --min-lift 1.5", {"min_count": 2, "min_confidence": 0, "min_lift": 1.5}),
        ("--top-k 20 --consequent 0 --consequent 1", {"top_k": 20, "consequent": [0, 1]}),
        (
            "--min-count 2 --antecedent 20 --max-consequent-len 1",
            {"min_count": 2, "antecedent": [20], "max_consequent_len": 1},
        ),
        (
            "--min-count 2 --include 3 --exclude 1 --max-len 3",
            {"min_count": 2, "include": [3], "exclude": [1], "max_len": 3},
        ),
    ],
)
def test_rules_stream_to_a_file(flags, options):
    assert run(f"rules baskets.dat {flags} -o rules.parquet".split()) == 0
    assert as_dict(bk.read_rules("rules.parquet")) == rules_oracle.rules(BASKETS, **options) != {}


def test_rules_are_pruned_measured_and_sorted(capsys):
    flags = "--non-redundant --significant 5% --correction fdr --measures phi,cosine --sort leverage"
    lines = printed(capsys, f"rules baskets.dat --min-count 2 {flags}")
    found = bk.rules("baskets.dat", min_count=2, measures=["phi", "cosine", "leverage"])
    assert lines == found.significant(0.05, "fdr").non_redundant().sort("leverage").to_polars().to_dicts() != []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--min-support"),
        ("--min-count 2 --consequent 222", "Did you mean 22?"),
        ("--min-count 2 --min-confidence 80", "--min-confidence"),
        ("--min-count 2 --max-results 5", "--max-results"),
        ("--min-count 2 --measures lfit", "Did you mean lift?"),
        ("--min-count 2 --correction holm", "--significant"),
    ],
)
def test_a_mistake_leaves_no_file(capsys, folder, flags, message):
    assert run(f"rules baskets.dat {flags} -o rules.csv".split()) != 0
    assert message in capsys.readouterr().err
    assert [path.name for path in folder.iterdir()] == ["baskets.dat"]


@pytest.mark.parametrize("rules", ["rules.parquet", "rules.jsonl", "rules.csv"])
def test_recommendations_come_from_a_file_of_rules(capsys, rules):
    assert run(f"rules baskets.dat --min-count 3 -o {rules}".split()) == 0
    expected = bk.rules("baskets.dat", min_count=3).recommend("baskets.dat", 2).to_dicts()
    assert printed(capsys, f"recommend {rules} baskets.dat -k 2") == expected != []
    assert run(f"recommend {rules} baskets.dat -o {rules}".split()) != 0


@pytest.mark.parametrize("key", ["--basket order", "--basket order --basket shop"])
@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx"])
def test_recommendations_for_orders(folder, key, extension):
    (folder / "orders.csv").write_text("order,shop,product\nA7,north,20\nA7,north,21\nB2,south,99\n")
    assert run(["rules", "baskets.dat", "--min-count", "3", "-o", "rules.csv"]) == 0
    assert run(f"recommend rules.csv orders.csv {key} --item product -o next.{extension}".split()) == 0
    if extension == "csv":
        (row,) = csv.DictReader((folder / "next.csv").read_text(encoding="utf-8-sig").splitlines())
        assert (row["item"], row["consequent"]) == ("22", "[22]")
        keys = {name: value for name, value in row.items() if name.startswith("basket")}
        assert keys == ({"basket_order": "A7", "basket_shop": "north"} if "shop" in key else {"basket": "A7"})

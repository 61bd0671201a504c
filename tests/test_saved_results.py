import json

import openpyxl
import polars as pl
import pytest

import basketry as bk
from tests import rules_oracle
from tests.association.helpers import as_dict, random_baskets, table_of
from tests.output.samples import AWKWARD

BASKETS = [[AWKWARD[item] for item in basket] for basket in random_baskets(1, 70, len(AWKWARD), 5)]
CLEAN = 'items,count,support\n"[""café"", ""tea""]",2,0.25\n"[""007""]",4,0.5\n'


@pytest.mark.parametrize("extension", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("weight", [1, 2**55 + 1])
def test_rules_come_back_whole(tmp_path, extension, weight):
    found = rules_oracle.rules(BASKETS, min_count=1, min_confidence=0.3)
    found = {rule: tuple(weight * count for count in counts) for rule, counts in found.items()}
    rules = table_of(found, weight * len(BASKETS), measures=("conviction",))
    rules.write(tmp_path / f"rules.{extension}")
    back = bk.read_rules(tmp_path / f"rules.{extension}", n_baskets=None if weight == 1 else rules.n_baskets)
    assert as_dict(back) == found
    assert back.to_polars().equals(rules.to_polars())


def test_a_rule_in_each_format(tmp_path):
    rules = table_of({((17, 3), (5,)): (4, 4, 5)}, 10, measures=("conviction",))
    for extension in ("dat", "spmf", "jsonl", "xlsx"):
        rules.write(tmp_path / f"rule.{extension}")
    assert (tmp_path / "rule.dat").read_text() == "3 17 -> 5 (4, 1.0, 2.0, inf)\n"
    assert (tmp_path / "rule.spmf").read_text() == "3 17 ==> 5 #SUP: 4 #CONF: 1.0 #LIFT: 2.0 #CONVICTION: inf\n"
    assert list(json.loads((tmp_path / "rule.jsonl").read_text()).values()) == [[3, 17], [5], 4, 0.4, 1, 2, None]
    rows = list(openpyxl.load_workbook(tmp_path / "rule.xlsx")["rules"].values)
    assert rows == [tuple(rules.to_polars().columns), ("[3, 17]", "[5]", 4, 0.4, 1, 2, "inf")]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace("\n", "\r"), "utf-16"),
        (CLEAN.replace("items,count,", "Items, COUNT ,") + ",,\n\n", "utf-8"),
        ('items;count;support\n"[""café"", ""tea""]";2.0;0,25\n"[""007""]";4;0.5\n', "utf-8"),
        (
            '{"count":2,"support":0.25,"items":["caf\\u00e9","tea"]}\n\n{"items":["007"],"count":4,"support":5e-1}',
            "ascii",
        ),
    ],
)
def test_a_file_saved_again_reads_the_same(tmp_path, text, encoding):
    (tmp_path / "sets").write_bytes(text.encode(encoding))
    sets = bk.read_itemsets(tmp_path / "sets")
    assert (sets.to_dict(), sets.n_baskets) == ({frozenset(["café", "tea"]): 2, frozenset(["007"]): 4}, 8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "encoding="),
        (CLEAN.replace(",2,", ",2.5,").encode(), "count in row 1 is '2.5'"),
        (CLEAN.replace("0.25", "0.3").encode(), "do not agree"),
        (CLEAN.replace('"[""007""]"', "tea").encode(), "items in row 2 is 'tea'"),
        (CLEAN.replace("café", "tea").encode(), "no item twice"),
        (CLEAN[:-4].encode(), "support in row 2 is empty"),
        (b"antecedent,consequent,count\n", "read_rules"),
        (b"items,count\n", "no column 'support'"),
        (b"3 17 (12)\n", "first line must name the columns"),
        (b'{"items": [1], "count": 1, "support": 1}\n{"items": [2', "the text in row 2 is .* one JSON object"),
        (b"PAR1 and no more", "Cannot read itemsets"),
    ],
)
def test_a_damaged_file_is_explained(tmp_path, content, message):
    (tmp_path / "sets").write_bytes(content)
    with pytest.raises(bk.InputError, match=message):
        bk.read_itemsets(tmp_path / "sets")


@pytest.mark.parametrize("name", ["part-0.parquet", ""])
def test_parquet_from_another_program_is_read_as_a_file_or_a_folder(tmp_path, name):
    pl.DataFrame({"items": [[2, 1]], "count": [3], "support": [0.75]}).write_parquet(tmp_path / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    sets = bk.read_itemsets(tmp_path / name)
    assert (sets.to_dict(), sets.n_baskets, sets.complete) == ({frozenset([1, 2]): 3}, 4, False)

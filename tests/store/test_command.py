import json
from collections import Counter

import pytest

import basketry as bk
from basketry.cli import run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "monday.dat").write_text("1 2\n1 2 3\n")
    (tmp_path / "tuesday.dat").write_text("2 1\n4\n")
    return tmp_path


def store(line):
    return run(["store", *line.split()])


def held(path):
    with bk.Store(path, create=False) as opened:
        return Counter("".join(map(str, sorted(basket))) for basket in opened)


def test_each_command(capsys):
    assert store("add week.store monday.dat tuesday.dat") == 0
    assert "week.store now holds 4 baskets" in capsys.readouterr().err
    assert store("add day.store tuesday.dat") == store("merge week.store day.store") == 0
    assert held("week.store") == {"12": 3, "123": 1, "4": 2}
    assert store("subtract week.store day.store") == store("remove week.store tuesday.dat") == 0
    assert held("week.store") == {"12": 1, "123": 1}
    assert held("day.store") == {"12": 1, "4": 1}
    assert store("compact week.store") == store("info week.store --json") == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["baskets"], facts["items"], facts["log_entries"], facts["format"]) == (2, 3, 0, 1)
    assert store("info week.store") == 0
    assert capsys.readouterr().out.split()[:2] == ["baskets:", "2"]


def test_a_store_is_a_source(capsys):
    store("add week.store monday.dat tuesday.dat")
    assert run(["mine", "week.store", "--min-count", "3", "--count-only"]) == 0
    assert capsys.readouterr().out == "3\n"


def test_text_takes_the_type_of_the_stored_items(folder):
    (folder / "more.csv").write_text("1,2\n5,1\n")
    store("add week.store monday.dat")
    assert store("add week.store more.csv --layout baskets --no-header") == 0
    assert store("add text.store more.csv --layout baskets --no-header") == store("merge week.store text.store") == 0
    assert bk.Store("week.store").item_counts() == {1: 6, 2: 4, 5: 2, 3: 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("remove week.store monday.dat tuesday.dat", "not there"),
        ("add week.store tuesday.dat missing.dat", "no file missing.dat"),
        ("add new.store missing.dat", "no file missing.dat"),
        ("add monday.dat tuesday.dat", "not a basketry store"),
        ("merge new.store monday.dat", "not a basketry store"),
        ("merge new.store other.store", "no store other.store"),
        ("remove other.store monday.dat", "no store other.store"),
        ("subtract other.store week.store", "no store other.store"),
        ("info other.store", "no store other.store"),
    ],
)
def test_a_mistake_changes_no_file(folder, capsys, line, message):
    store("add week.store monday.dat")
    before = {one.name: one.read_bytes() for one in folder.iterdir()}
    assert store(line) == 1
    assert message in capsys.readouterr().err
    assert {one.name: one.read_bytes() for one in folder.iterdir()} == before

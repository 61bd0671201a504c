import json
import re

import numpy as np
import pytest

import basketry as bk
from basketry.cli import run
from basketry.output.gathering import gather_top
from basketry.report import charts, making
from basketry.report.making import write_report
from tests.association.helpers import random_baskets
from tests.output.samples import awkward_itemsets, itemsets_of

BASKETS = random_baskets(3, 200, 12, 6)
OPTIONS = {"min_count": 3, "min_confidence": 0.1}


def data_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.fixture
def source(tmp_path):
    (tmp_path / "sales.dat").write_text("".join(" ".join(map(str, basket)) + "\n" for basket in BASKETS))
    return tmp_path / "sales.dat"


def test_the_command_says_when_it_keeps_only_the_top(tmp_path, source, capsys):
    out = tmp_path / "report.html"
    arguments = ["--min-count", "3", "--min-confidence", "10%", "--max-rules", "25", "--rank-by", "count"]
    assert run(["report", str(source), *arguments, "-o", str(out)]) == 0
    rules, page = bk.rules(BASKETS, **OPTIONS), out.read_text("utf-8")
    assert f"only the top 25 of the {len(rules):,} rules, by count" in page
    assert data_of(out)["counts"]["count"] == sorted(rules.counts, reverse=True)[:25]
    assert "in sales.dat</h1>" in page
    assert str(tmp_path) not in page
    assert capsys.readouterr().err.count("Read 200 baskets") == 1


def test_a_file_too_large_to_hold_gives_the_same_report(tmp_path, source, monkeypatch):
    write_report(source, tmp_path / "held.html", **OPTIONS)
    monkeypatch.setattr(making, "_HELD_SHARE", 0)
    monkeypatch.setattr(making, "read", None)
    write_report(source, tmp_path / "scanned.html", **OPTIONS)
    assert data_of(tmp_path / "held.html") == data_of(tmp_path / "scanned.html")


def test_the_summary_is_of_the_baskets_that_were_mined(tmp_path):
    write_report(iter(BASKETS), tmp_path / "a.html", exclude=0, without=iter(BASKETS[:50]), **OPTIONS)
    write_report([set(basket) - {0} for basket in BASKETS[50:]], tmp_path / "b.html", **OPTIONS)
    left_out, never_there = data_of(tmp_path / "a.html"), data_of(tmp_path / "b.html")
    assert left_out["baskets"] == 150
    assert left_out["sizes"] == never_there["sizes"]
    assert left_out["wide"]["items"]["data"][0]["x"] == never_there["wide"]["items"]["data"][0]["x"]


def test_mistakes_are_explained(tmp_path):
    with pytest.raises(bk.InputError, match="these are itemsets"):
        write_report(bk.mine(BASKETS, min_count=9), tmp_path / "a.html", **OPTIONS)
    with pytest.raises(bk.InputError, match="colour is not an option"):
        write_report(BASKETS, tmp_path / "a.html", colour="red", **OPTIONS)
    with pytest.raises(bk.InputError, match="must be text or a Path"):
        write_report(BASKETS, None, **OPTIONS)


def test_the_source_is_never_overwritten(source):
    with pytest.raises(bk.InputError, match="also an input"):
        write_report(source, source, **OPTIONS)


@pytest.mark.parametrize("order", [1, -1])
def test_the_top_of_a_stream_is_exact(order):
    sets = itemsets_of({(item,): 1 + item // 3 for item in range(300)[::order]})
    top = gather_top((sets.between(start, start + 10) for start in range(0, 300, 10)), 7)
    assert [top.labels[place] for place in top.items["items"].items] == [min(items) for items, _ in sets.top(7)]


@pytest.mark.parametrize("longest", [1, 9, 45, 700])
def test_the_bars_of_sizes_count_every_basket(longest):
    totals = np.array([0, *(1 + 1000 // size**2 for size in range(1, longest + 1))])
    (bars,) = charts.size_bars(totals, "basket")["data"]
    assert sum(bars["y"]) == totals.sum()
    assert len(bars["x"]) <= 31


def test_rules_plot_as_a_scatter_and_a_graph():
    rules = bk.rules(BASKETS, **OPTIONS)
    scatter, *graph = rules.plot(n=3).data
    assert sorted(zip(scatter.x, scatter.y, strict=True)) == sorted(rules.to_polars()["support", "confidence"].rows())
    assert len(graph[-1].x) == 3
    assert rules.plot("scatter", max_points=9).layout.annotations[0].text.startswith("The 9 with the highest lift of")
    assert len(rules.head(0).plot().data[0].x) == 0


def test_itemsets_plot_as_bars_whose_labels_are_text():
    figure = awkward_itemsets().plot("top", n=30)
    assert list(figure.data[0].x) == sorted(awkward_itemsets().numbers("support"), reverse=True)
    assert not figure.data[0].marker.colorbar.to_plotly_json()
    assert not re.search(r"[<>$]|%\{", "".join(figure.layout.yaxis.ticktext))
    assert len(itemsets_of({}).plot().data) == 2
    with pytest.raises(bk.InputError, match="top, sizes"):
        awkward_itemsets().plot("graph")

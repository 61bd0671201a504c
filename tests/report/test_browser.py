"""The report in a real browser, held to the rules' oracle."""

import csv
from pathlib import Path

import pytest

from tests import rules_oracle
from tests.output.samples import AWKWARD
from tests.report.browsing import PHONE, click_middle, downloaded, shown_rules, wait_for_dots

BASKETS = list(csv.reader((Path(__file__).parents[2] / "examples" / "baskets.csv").read_text().splitlines()))
OPTIONS = {"min_count": 8, "min_confidence": 0.2}


@pytest.fixture(scope="module")
def shared_page(open_report):
    return open_report(BASKETS, **OPTIONS)


@pytest.fixture
def page(shared_page):
    shared_page.click("#reset")
    wait_for_dots(shared_page, shared_page.evaluate("count.length"))
    return shared_page


@pytest.fixture(scope="module")
def rules():
    """`{(antecedent, consequent): (support, confidence, lift)}`."""
    n = len(BASKETS)
    found = rules_oracle.rules(BASKETS, **OPTIONS)
    return {rule: (both / n, both / left, both * n / (left * right)) for rule, (both, left, right) in found.items()}


def test_the_summary_and_every_rule_are_there(page, rules):
    totals = [page.inner_text(f"#{name}") for name in ("n-baskets", "n-items", "mean-size", "n-rules")]
    sizes, items = sum(map(len, BASKETS)), {item for basket in BASKETS for item in basket}
    assert totals == ["500", str(len(items)), f"{sizes / 500:.1f}", f"{len(rules):,}"]
    assert page.locator("#items .ytick").first.text_content() == "milk"
    assert page.locator("#notice").count() == 0
    assert downloaded(page) == set(rules)


@pytest.mark.parametrize(
    ("fields", "passes"),
    [
        ({"search": "TOMAT + pas"}, lambda left, right, *_: {"tomatoes", "pasta"} <= left | right),
        ({"chosen": "milk", "side": "Then"}, lambda _, right, *__: "milk" in right),
        ({"support": "2.2", "confidence": "75"}, lambda *rule: rule[2] >= 0.022 and rule[3] >= 0.75),
        ({"lift": "6.5"}, lambda *rule: rule[4] >= 6.5),
    ],
)
def test_filters_choose_the_rules_of_the_table_and_the_scatter(page, rules, fields, passes):
    for name, value in fields.items():
        field = page.locator(f"[name={name}]")
        field.select_option(label=value) if name in ("chosen", "side") else field.fill(value)
    expected = {rule for rule, measures in rules.items() if passes(*rule, *measures)}
    assert 0 < len(expected) < len(rules)
    assert page.inner_text("#status") == f"{len(expected):,} of {len(rules):,} rules"
    assert downloaded(page) == expected
    wait_for_dots(page, len(expected))


def test_columns_sort_both_ways_across_pages(page, rules):
    for downward in (True, False):
        page.click("th[data-column=support]")
        first = shown_rules(page)
        page.click("#next")
        supports = [rules[rule][0] for rule in first + shown_rules(page)]
        assert supports == sorted((measures[0] for measures in rules.values()), reverse=downward)[:20]
    page.click("th[data-column=antecedent]")
    assert sorted(shown_rules(page)[0][0]) == min(sorted(left) for left, _ in rules)


def test_an_area_of_the_scatter_filters_the_table(page, rules):
    area = page.locator("#scatter .nsewdrag")
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 0.1 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 0.6 * box["height"], steps=3)
    page.mouse.up()
    page.wait_for_selector("#unselect")
    (left, right), (low, high) = (sorted(page.evaluate(f"view.area.{axis}")) for axis in "xy")
    expected = {rule for rule, (x, y, _) in rules.items() if left <= x <= right and low <= y <= high}
    assert 0 < len(expected) < len(rules)
    assert downloaded(page) == expected
    page.click("#unselect")
    assert page.inner_text("#status") == f"{len(rules):,} rules"


def test_a_dot_and_its_row_point_at_each_other(page, rules):
    page.fill("[name=support]", "8")
    wait_for_dots(page, sum(support >= 0.08 for support, _, _ in rules.values()))
    dot = page.locator("#scatter .point").first
    click_middle(page, dot)
    page.wait_for_selector("tr.picked")
    (picked,) = shown_rules(page, "tr.picked")
    assert rules[picked][2] == min(lift for support, _, lift in rules.values() if support >= 0.08)
    ring, box = page.locator("#ring").bounding_box(), dot.bounding_box()
    for start, size in (("x", "width"), ("y", "height")):
        assert ring[start] + ring[size] / 2 == pytest.approx(box[start] + box[size] / 2, abs=1.5)


def test_the_graph_and_the_bars_lead_to_the_table(page, rules):
    click_middle(page, page.locator("#graph .trace").last.locator(".point").first)
    page.wait_for_selector("tr.picked")
    assert rules[shown_rules(page, "tr.picked")[0]][2] == max(lift for _, _, lift in rules.values())
    click_middle(page, page.locator("#items .point").first)
    page.wait_for_selector("#status:has-text(' of ')")
    assert downloaded(page) == {(left, right) for left, right in rules if "milk" in left | right}


def test_awkward_labels_stay_text_and_fit_a_phone(open_report):
    baskets = [[label, "tea"] for label in AWKWARD] * 2 + [["other"]] * 50
    page = open_report(baskets, PHONE, min_count=2, title="<b>Title</b> $script")
    assert page.title() == page.inner_text("h1") == "<b>Title</b> $script"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert downloaded(page) == {(frozenset([label]), frozenset(["tea"])) for label in AWKWARD}
    assert "<r><t>markup</t></r>" in page.locator("[name=chosen] option").all_text_contents()
    assert any(text.startswith("</script><img") for text in page.locator("#graph text").all_text_contents())
    page.fill("[name=search]", "onerror")
    wait_for_dots(page, 1)
    page.evaluate("Plotly.Fx.hover('scatter', [{curveNumber: 1, pointNumber: 0}])")
    assert "</script><img" in page.locator("#scatter .hovertext").text_content()
    assert page.locator("main img, main a, main script").count() == 0


def test_a_report_with_no_rules_says_so(open_report):
    page = open_report([["p"], ["q"]], min_count=2)
    assert "No basket holds two items" in page.inner_text("#notice")
    assert page.locator("#items .point").count() == 2
    assert not page.is_visible("#rules")
    assert page.locator("#items").get_by_role("button", name="in no rule", disabled=True).count() == 2


def test_an_empty_report_shows_its_cause(open_report):
    notice = open_report(BASKETS, PHONE, min_lift=900, **OPTIONS).inner_text("#notice")
    assert "lift ≥ 900" in notice
    assert "support" not in notice
    page = open_report([], min_count=1)
    assert "holds no baskets" in page.inner_text("#notice")
    assert not page.is_visible("#items")


def test_dots_that_hide_others_are_mentioned_however_few(open_report):
    page = open_report([["a", "b"]] * 4 + [["c", "d"]] * 9 + [["d"]] * 7, min_count=2)
    assert page.is_visible("#thinned")
    click_middle(page, page.locator("#scatter .point").last)
    assert "1 more rule at this spot" in page.locator("#scatter .hovertext").text_content()
    page.fill("[name=search]", "c")
    wait_for_dots(page, 2)
    assert not page.is_visible("#thinned")

"""A report used with a mouse, a finger and a keyboard, at three widths."""

from typing import Any

import pytest

from tests.report.browsing import (
    IN_ORDER,
    LONG,
    SHOP,
    SHOP_OPTIONS,
    SHOP_RULES,
    click_at,
    click_middle,
    downloaded,
    in_sight,
    middle_of,
    rules_with,
    settle,
    shown_rules,
    wait_for_dots,
)

PIZZA, JALAPENO = '12" pizza', "Jalapeño, sliced"


def chosen(page: Any) -> str:
    return page.locator("[name=chosen] option:checked").text_content()


def test_labels_are_as_typed_everywhere(shop_on: Any) -> None:
    page = shop_on("desktop")
    for part in ("#items .ytick", "#graph .textpoint", "[name=chosen] option"):
        assert {PIZZA, JALAPENO} <= set(page.locator(part).all_text_contents())
    page.fill("[name=search]", "pizza + jalapeno")
    wait_for_dots(page, len(rules_with(PIZZA, JALAPENO)))
    click_middle(page, page.locator("#scatter .point").last)
    hover = page.locator("#scatter .hovertext .line").all_text_contents()
    assert {PIZZA, JALAPENO} <= {line.lstrip("+→ ") for line in hover}
    for part in ("tr.picked button", "#detail .item"):
        assert {PIZZA, JALAPENO} <= set(page.locator(part).all_text_contents())
    assert downloaded(page) == rules_with(PIZZA, JALAPENO)


def test_settings_and_findings_keep_items_apart(open_report: Any) -> None:
    page = open_report(SHOP, include=[PIZZA, JALAPENO], **SHOP_OPTIONS)
    assert page.locator(".settings .item").all_text_contents() == [PIZZA, JALAPENO]
    assert {PIZZA, JALAPENO} <= set(page.locator(".findings .item").all_text_contents())


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("ice cream", ["ice cream"]),
        (" CREAM  ice", ["ice cream"]),
        ("creme", ["Crème fraîche"]),
        ("smorrebrod", ["Smørrebrød"]),
        ("12” pizza", [PIZZA]),
        ("jalapeno, sliced", [JALAPENO]),
        ("rice, cream cheese", ["rice", "cream cheese"]),
        ("apple +", ["apple"]),
        ("apple pizza", ["no such item"]),
    ],
)
def test_the_words_of_a_search_name_one_item(shop_on: Any, text: str, items: list[str]) -> None:
    page, expected = shop_on("desktop"), rules_with(*items)
    page.locator("[name=search]").press_sequentially(text)
    assert bool(expected) == (items != ["no such item"])
    assert page.inner_text("#status") == f"{len(expected)} of {len(SHOP_RULES)} rules"
    assert set(shown_rules(page)) <= expected


def test_items_sort_as_a_person_would(shop_on: Any) -> None:
    page = shop_on("desktop")
    assert page.locator("[name=chosen] option").all_text_contents()[1:] == IN_ORDER
    expected = sorted(sorted(map(IN_ORDER.index, left)) for left, _ in SHOP_RULES)
    for order in (expected, expected[::-1]):
        page.click("th[data-column=antecedent]")
        cells = page.locator("#rows td:first-child").all()
        assert [[*map(IN_ORDER.index, cell.locator("button").all_text_contents())] for cell in cells] == order[:10]


@pytest.mark.parametrize(
    "part", ["#items .ytick", "#graph .trace:nth-child(3) text", "#graph .trace:nth-child(4) text"]
)
def test_a_name_in_a_chart_lists_its_rules(shop: Any, part: str) -> None:
    shop.select_option("[name=side]", "consequent")
    name = shop.locator(part).filter(has_text="pizza")
    click_middle(shop, name)
    assert chosen(shop) == PIZZA
    assert in_sight(shop.locator("#rows tr").first)
    assert downloaded(shop) == rules_with(PIZZA)


def test_an_item_on_the_other_side_lists_its_rules(shop: Any) -> None:
    shop.select_option("[name=side]", "consequent")
    for column, side in ((2, "consequent"), (1, "")):
        button = shop.locator(f"#rows tr:last-child td:nth-child({column}) button").first
        item = button.text_content()
        button.click()
        settle(shop)
        assert (chosen(shop), shop.input_value("[name=side]")) == (item, side)
        assert in_sight(shop.locator("#rows tr").first)
    assert downloaded(shop) == rules_with(item)


@pytest.mark.parametrize("part", ["#scatter .point >> nth=0", "#graph .trace:last-child .point >> nth=-1"])
def test_a_picked_rule_is_in_sight_until_reset(shop: Any, part: str) -> None:
    click_middle(shop, shop.locator(part))
    assert in_sight(shop.locator("tr.picked"))
    assert in_sight(shop.locator("#detail"))
    ring = shop.get_attribute("#ring", "style")
    shop.evaluate("placeRing(view.picked)")
    assert shop.get_attribute("#ring", "style") == ring
    shop.click("#reset")
    shop.locator("#rows td:last-child").first.click()
    assert shop.is_visible("#detail")
    shop.click("#reset")
    assert not any(map(shop.is_visible, ("tr.picked", "#detail", "#ring")))


def test_next_stays_under_the_pointer_and_shows_the_top_of_each_page(shop: Any) -> None:
    shop.fill("[name=search]", "cream cheese")
    total = len(rules_with("cream cheese"))
    shop.locator("#rows tr").last.evaluate("row => row.scrollIntoView({ block: 'center' })")
    assert in_sight(shop.locator("#next"))
    spot = middle_of(shop.locator("#next"))
    assert total > 20
    for start in range(10, total, 10):
        click_at(shop, *spot)
        assert shop.inner_text("#page").startswith(f"{start + 1}\N{EN DASH}")
        assert middle_of(shop.locator("#next")) == pytest.approx(spot, abs=1)
        assert in_sight(shop.locator("#rows tr").first)
    click_at(shop, *spot)
    assert shop.is_disabled("#next")
    assert shop.inner_text("#page").endswith(f"{total} of {total}")


def test_no_word_is_broken_while_there_is_room(shop: Any) -> None:
    shop.fill("[name=search]", "glasur")
    shop.select_option("[name=side]", "consequent")
    shop.click("th[data-column=consequent]")
    shop.click("th[data-column=consequent]")
    lines = """buttons => buttons.map((button) => {
        const range = new Range();
        range.selectNodeContents(button);
        return range.getClientRects().length;
    })"""
    assert set(shop.locator("#rows button", has_text="glasur").evaluate_all(lines)) == {1}
    assert shop.evaluate("document.documentElement.scrollWidth") <= shop.viewport_size["width"]


def test_long_names_are_told_apart_and_fit_their_charts(shop: Any) -> None:
    for chart, part in (("#items", ".ytick text"), ("#graph", ".textpoint text")):
        names = shop.locator(f"{chart} {part}")
        assert len({text for text in names.all_text_contents() if text.startswith("Organic")}) == len(LONG)
        frame = shop.locator(chart).bounding_box()
        for box in names.evaluate_all("names => names.map((name) => name.getBoundingClientRect().toJSON())"):
            assert frame["x"] <= box["left"] < box["right"] <= frame["x"] + frame["width"]


def tab_to(page: Any, selector: str, key: str = "Tab") -> Any:
    for _ in range(90):
        page.keyboard.press(key)
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return page.locator(":focus")
    pytest.fail(f"{key} never reaches {selector}")


def test_rows_are_picked_with_keys(shop: Any) -> None:
    focused = tab_to(shop, "#rows tr")
    for key, place in (("End", 9), ("ArrowUp", 8), ("Home", 0), ("ArrowDown", 1)):
        shop.keyboard.press(key)
        assert shown_rules(shop, "tr:focus") == [shown_rules(shop)[place]]
        assert in_sight(focused)
    shop.keyboard.press("Enter")
    assert shown_rules(shop, "tr.picked:focus") == [shown_rules(shop)[1]]
    shop.keyboard.press("Space")
    assert not shop.is_visible("tr.picked")
    item = tab_to(shop, "#rows button").text_content()
    shop.keyboard.press("Enter")
    assert chosen(shop) == item
    assert shop.locator("#listing :focus").count() == 1


def test_bars_and_the_graph_are_picked_with_keys(shop: Any) -> None:
    focused = tab_to(shop, "#items *", "Shift+Tab")
    for key in ("Home", "ArrowDown"):
        shop.keyboard.press(key)
    name = focused.get_attribute("aria-label")
    assert name == shop.locator("#items .ytick").nth(1).get_attribute("aria-label")
    shop.wait_for_selector("#items .hovertext")
    shop.keyboard.press("Enter")
    assert name.startswith(f"{chosen(shop)}: ")
    name = tab_to(shop, "#graph .textpoint").get_attribute("aria-label")
    shop.keyboard.press("Space")
    assert name == f"If {chosen(shop)}"
    name = tab_to(shop, "#graph .point").get_attribute("aria-label")
    shop.keyboard.press("Enter")
    settle(shop)
    assert shop.get_attribute("tr.picked:focus", "aria-label") == name
    assert in_sight(shop.locator("tr.picked"))


def test_charts_have_names_and_keep_their_buttons_as_the_window_changes(open_report: Any) -> None:
    page = open_report(SHOP, **SHOP_OPTIONS)
    for role, name in (("group", "frequent items"), ("img", "sizes. Size"), ("img", "Scatter"), ("group", "Graph")):
        assert page.get_by_role(role, name=name).count() == 1
    page.set_viewport_size({"width": 600, "height": 800})
    page.wait_for_selector("#graph .textpoint .line")
    page.wait_for_function("() => document.querySelector('#graph svg').clientWidth < 600")
    page.locator("#graph").get_by_role("button", name=f"Then {JALAPENO}", exact=True).click()
    assert chosen(page) == JALAPENO

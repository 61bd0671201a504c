"""Devices, a shop with troublesome names, and ways to use a report as a person does."""

import random
from typing import Any

import basketry as bk
from tests import rules_oracle

type Rule = tuple[frozenset[str], frozenset[str]]

LAPTOP = {"viewport": {"width": 1366, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
DEVICES = {"desktop": LAPTOP, "1024": {"viewport": {"width": 1024, "height": 700}}, "phone": PHONE}

LONG = [f"Organic free-range farmhouse chocolate chip cookies, family pack of {grams} g" for grams in (250, 500)]
IN_ORDER = [
    *("1.25 l cola", "1.5 l cola", '12" pizza', "apple", "cream cheese", "Crème fraîche", "Éclair", "egg 2", "egg 10"),
    *("ice cream", "Jalapeño, sliced", *LONG, "rice", "Schokoladenkuchenglasur", "Smørrebrød", "Zucchini"),
]


def _shop() -> list[list[str]]:
    chance = random.Random(5)
    groups = [['12" pizza', "Jalapeño, sliced", "apple"], [*LONG, "Schokoladenkuchenglasur"], ["rice", "cream cheese"]]
    return [sorted({*chance.choice(groups), *chance.sample(IN_ORDER, 2)}) for _ in range(240)]


SHOP, SHOP_OPTIONS = _shop(), {"min_count": 6, "min_confidence": 0.3}
SHOP_RULES: set[Rule] = set(rules_oracle.rules(SHOP, **SHOP_OPTIONS))


def rules_with(*items: str) -> set[Rule]:
    return {(left, right) for left, right in SHOP_RULES if set(items) <= left | right}


def start_afresh(page: Any) -> Any:
    settle(page)
    page.click("#reset")
    wait_for_dots(page, len(SHOP_RULES))
    return page


def settle(page: Any) -> None:
    """Wait until the page has stopped scrolling."""
    page.evaluate("""async () => {
        for (let still = 0, last = scrollY; still < 6; last = scrollY) {
            await new Promise(requestAnimationFrame);
            still = scrollY === last ? still + 1 : 0;
        }
    }""")


def wait_for_dots(page: Any, n: int) -> None:
    page.locator("#scatter .trace").last.locator(f".point:nth-child({n}):last-child").wait_for()


def shown_rules(page: Any, selector: str = "#rows tr") -> list[Any]:
    cells = "rows => rows.map(r => [0, 1].map(c => [...r.cells[c].children].map(item => item.textContent)))"
    return [tuple(map(frozenset, row)) for row in page.locator(selector).evaluate_all(cells)]


def downloaded(page: Any) -> set[Rule]:
    with page.expect_download() as download:
        page.click("#download")
    return {(rule.antecedent, rule.consequent) for rule in bk.read_rules(download.value.path())}


def middle_of(locator: Any) -> tuple[float, float]:
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_at(page: Any, x: float, y: float) -> None:
    if page.viewport_size == PHONE["viewport"]:
        page.touchscreen.tap(x, y)
    else:
        page.mouse.click(x, y, delay=50)
    settle(page)


def click_middle(page: Any, locator: Any) -> None:
    locator.scroll_into_view_if_needed()
    click_at(page, *middle_of(locator))


def in_sight(locator: Any) -> bool:
    """Whether its top and its bottom are both on the screen, with nothing over them."""
    return locator.evaluate("""part => {
        const { left, width, top, bottom } = part.getBoundingClientRect();
        return [top + 3, bottom - 3].every((y) => part.contains(document.elementFromPoint(left + width / 2, y)));
    }""")

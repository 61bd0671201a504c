import shutil
from collections.abc import Iterator
from functools import cache
from typing import Any

import pytest

from basketry.report.making import write_report
from tests.report.browsing import DEVICES, LAPTOP, SHOP, SHOP_OPTIONS, start_afresh


@pytest.fixture(scope="module")
def browser() -> Iterator[Any]:
    sync_api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def open_report(browser: Any, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Any]:
    """Every report is opened offline, and must neither raise an error nor ask for anything but its own file."""
    faults = []

    def opened(baskets: Any, device: dict[str, Any] = LAPTOP, **options: Any) -> Any:
        path = tmp_path_factory.mktemp("report") / "report.html"
        write_report(baskets, path, **options)
        page = browser.new_page(offline=True, **device)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield opened
    assert not faults


@pytest.fixture(scope="module")
def shop_on(open_report: Any) -> Any:
    """Opening takes seconds, so the tests of a module share one page for each device."""
    opened = cache(lambda device: open_report(SHOP, DEVICES[device], **SHOP_OPTIONS))
    return lambda device: start_afresh(opened(device))


@pytest.fixture(params=DEVICES)
def shop(request: pytest.FixtureRequest, shop_on: Any) -> Any:
    return shop_on(request.param)

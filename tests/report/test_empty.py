"""A report with no rules names the cause."""

import re
from pathlib import Path
from typing import Any

import pytest

from basketry.report import making

BASKETS = [["a", "b"]] * 6 + [["a"]] * 4 + [["b"]] * 4 + [["a", "rare"]]


def notice(folder: Path, source: Any, **options: Any) -> str:
    making.write_report(source, folder / "report.html", **options)
    found = re.search(r'<div id="notice"[^>]*>(.*?)</div>', (folder / "report.html").read_text("utf-8"))
    return re.sub("<[^>]*>", "", found[1])


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({"min_count": 7}, "more than 6 baskets. Lower the support."),
        ({"min_count": 7, "min_lift": 9}, "more than 6 baskets. Lower the support."),
        ({"min_confidence": 0.9}, "Loosen this setting:confidence ≥ 90%"),
        ({"min_lift": 9}, "Loosen this setting:lift ≥ 9"),
        ({"min_count": None, "top_k": 5, "min_lift": 9}, "Loosen this setting:lift ≥ 9"),
        ({"min_len": 3}, "Loosen this setting:3 or more items"),
        ({"max_len": 1}, "Loosen this setting:up to 1 item"),
        ({"antecedent": []}, "Loosen this setting:if: no item"),
        ({"antecedent": "a", "consequent": "a"}, "these settings:if: athen: a"),
        ({"min_confidence": 0.9, "min_lift": 9}, "these settings:confidence ≥ 90%lift ≥ 9"),
        ({"include": ["a", "rare"]}, "Lower the support, or change this:with: a rare"),
        ({"exclude": "a"}, "Leave out fewer items."),
        ({"without": BASKETS[:5]}, "more than 1 basket. Lower the support."),
        ({"without": BASKETS}, "Every basket was left out, so there are no rules."),
    ],
)
def test_the_cause_is_named(tmp_path: Path, options: dict[str, Any], ending: str) -> None:
    assert notice(tmp_path, iter(BASKETS), **{"min_count": 3} | options).endswith(ending)


def test_a_file_too_large_to_hold_gets_its_cause_too(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(making, "_HELD_SHARE", 0)
    (tmp_path / "sales.dat").write_text("1 2\n" * 6)
    assert notice(tmp_path, tmp_path / "sales.dat", min_count=3, min_lift=2).endswith("this setting:lift ≥ 2")

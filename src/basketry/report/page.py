"""The report's HTML: one file, with its data, its script and Plotly inside."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np
from plotly.offline import get_plotlyjs

from basketry import __version__
from basketry.output.gathering import Sheet
from basketry.output.labels import as_json_in_csv, shown
from basketry.output.terminal import printable
from basketry.report import charts
from basketry.report.charts import Room, ShownRule, percent
from basketry.report.summary import Summary
from basketry.results import counted, highest

_N_ITEM_BARS = 15
_N_GRAPH_RULES = 20
_N_FINDINGS = 3
_NOTABLE_LIFT = 1.1
# Baskets added to those that chance would give a rule, so that a rare coincidence does not lead the findings.
_DOUBT = 5


class Report(NamedTuple):
    """`rules` has the counts of both sides among its numbers. It holds the top of `n_rules` by `ranked_by`."""

    title: str
    settings: list[str]
    summary: Summary
    rules: Sheet
    n_rules: int
    ranked_by: str


def render(report: Report) -> str:
    summary, scripts = report.summary, {"plotly": get_plotlyjs(), "script": _asset("report.js")}
    in_graph = charts.graph_rules(report.rules, _N_GRAPH_RULES)
    return Template(_asset("report.html")).substitute(
        scripts,
        script_hashes=" ".join(map(_hash_source, scripts.values())),
        style=_asset("report.css"),
        title=_text(report.title),
        settings="".join(f"<li>{_text(setting)}</li>" for setting in report.settings),
        n_baskets=f"{summary.n_baskets:,}",
        n_items=f"{np.count_nonzero(summary.item_counts):,}",
        mean_size=f"{summary.mean_size:,.1f}",
        n_rules=f"{report.n_rules:,}",
        notice=_notice(report),
        findings=_findings(report),
        rules_hidden="" if report.n_rules else "hidden",
        graph_count=counted(len(in_graph), "rules"),
        version=__version__,
        # With no "<" in it, the data can neither end its element nor open a comment.
        data=json.dumps(_data(report, in_graph), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files("basketry.report").joinpath(name).read_text("utf-8")


def _hash_source(script: str) -> str:
    """The page's security policy lets only these scripts run, and lets nothing reach a network."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    return escape(printable(text))


def _notice(report: Report) -> str:
    if not report.n_rules:
        text = "No rule passes these thresholds. A lower support or confidence may find some."
    elif report.rules.n_rows < report.n_rules:
        text = (
            f"This report holds only the top {report.rules.n_rows:,} of the {report.n_rules:,} rules, by "
            f"{report.ranked_by}. Its table, charts and filters cover just those."
        )
    else:
        return ""
    return f'<p id="notice" class="notice">{text}</p>'


def _findings(report: Report) -> str:
    """In words: rules that share no item, and whose lift rests on enough baskets."""
    counts, lifts = report.rules.numbers["count"], report.rules.numbers["lift"]
    cards: list[str] = []
    used: set[int] = set()
    for rule in charts.best_rules(report.rules, counts / (counts / lifts + _DOUBT)):
        items = rule.antecedent + rule.consequent
        if len(cards) < _N_FINDINGS and lifts[rule.row] >= _NOTABLE_LIFT and used.isdisjoint(items):
            used.update(items)
            cards.append(_finding(report, rule))
    return f'<section><h2>What stands out</h2><div class="findings">{"".join(cards)}</div></section>' if cards else ""


def _finding(report: Report, rule: ShownRule) -> str:
    ifs, thens = (" + ".join(f"<b>{_text(shown(report.rules.labels[at]))}</b>" for at in side) for side in rule[1:])
    number = {name: values[rule.row].item() for name, values in report.rules.numbers.items()}
    usual = number["consequent_count"] / report.summary.n_baskets
    return (
        f'<article class="card"><p class="lift">{number["lift"]:,.1f}&times; <span>as likely</span></p>'
        f"<p>Baskets with {ifs} also hold {thens} {escape(percent(number['confidence']))} of the time, "
        f"against {escape(percent(usual))} overall.</p>"
        f'<p class="hint">Seen in {counted(number["count"], "baskets")}</p></article>'
    )


def _data(report: Report, in_graph: list[ShownRule]) -> dict[str, Any]:
    summary, rules = report.summary, report.rules
    top = sorted(highest(summary.item_counts, _N_ITEM_BARS).tolist(), key=lambda item: -summary.item_counts[item])
    top = [item for item in top if summary.item_counts[item]]
    labels = [summary.vocabulary.labels[item] for item in top]
    place_of = {label: place for place, label in enumerate(rules.labels)}

    def fitted(bar_labels: Room, graph_labels: Room, reach: float) -> dict[str, charts.Spec]:
        counts = summary.item_counts[top].tolist()
        items = charts.frequency_bars(list(map(shown, labels)), counts, summary.n_baskets, bar_labels)
        items["data"][0]["customdata"] = list(map(place_of.get, labels))
        return {"items": items, "graph": charts.rule_graph(rules, in_graph, graph_labels, reach)}

    return {
        "baskets": summary.n_baskets,
        "labels": list(map(shown, rules.labels)),
        "csvLabels": list(map(as_json_in_csv, rules.labels)),
        "sides": {
            name: {"offsets": rows.offsets.tolist(), "items": rows.items.tolist()} for name, rows in rules.items.items()
        },
        "counts": {name: rules.numbers[name].tolist() for name in ("count", "antecedent_count", "consequent_count")},
        "layout": charts.BASE_LAYOUT,
        "sizes": charts.size_bars(summary.sizes, "basket"),
        "scatter": charts.rule_scatter(rules, with_points=False),
        "wide": fitted(Room(36), Room(36), 2.1),
        "narrow": fitted(Room(20, two_lines=True), Room(15, two_lines=True), 3.6),
    }

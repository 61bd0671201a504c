"""The report's HTML: one file, with its data, its script and Plotly inside."""

import base64
import hashlib
import json
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

import numpy as np
from plotly.offline import get_plotlyjs

from basketry import __version__
from basketry.output.gathering import Sheet
from basketry.output.labels import as_json_in_csv
from basketry.output.terminal import printable
from basketry.report import charts
from basketry.report.charts import ShownRule, percent
from basketry.report.lettering import HOVER_LINE, Room
from basketry.report.names import names_of
from basketry.report.settings import Setting, Settings
from basketry.report.summary import Summary
from basketry.results import counted, highest

# They run as one script, in this order.
_SCRIPTS = ("rules", "search", "view", "keyboard", "table", "charts", "scatter", "start")
_N_ITEM_BARS = 15
_N_GRAPH_RULES = 20
_N_FINDINGS = 3
_NOTABLE_LIFT = 1.1
# Baskets added to those that chance would give a rule, so that a rare coincidence does not lead the findings.
_DOUBT = 5


class Report(NamedTuple):
    """`rules` has the counts of both sides among its numbers. It holds the top of `n_rules` by `ranked_by`."""

    title: str
    settings: Settings
    summary: Summary
    rules: Sheet
    n_rules: int
    ranked_by: str


def render(report: Report) -> str:
    script = "\n".join(['"use strict";', *(_asset(f"script/{name}.js") for name in _SCRIPTS)])
    summary, scripts = report.summary, {"plotly": get_plotlyjs(), "script": script}
    names = names_of(report.rules.labels)
    in_graph = charts.graph_rules(report.rules, _N_GRAPH_RULES)
    data = json.dumps(_data(report, names, in_graph), separators=(",", ":"), allow_nan=False)
    return Template(_asset("report.html")).substitute(
        scripts,
        script_hashes=" ".join(map(_hash_source, scripts.values())),
        style=_asset("report.css"),
        title=_text(report.title),
        settings=_listed(report.settings.listed),
        n_baskets=f"{summary.n_baskets:,}",
        n_items=f"{np.count_nonzero(summary.item_counts):,}",
        mean_size=f"{summary.mean_size:,.1f}",
        n_rules=f"{report.n_rules:,}",
        notice=_notice(report),
        findings=_findings(report, names),
        baskets_hidden="" if summary.n_baskets else "hidden",
        rules_hidden="" if report.n_rules else "hidden",
        graph_count=counted(len(in_graph), "rules"),
        version=__version__,
        # With no "<" in it, the data can neither end its element nor open a comment.
        data=data.replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files("basketry.report").joinpath(name).read_text("utf-8")


def _hash_source(script: str) -> str:
    """The page's security policy lets only these scripts run, and lets nothing reach a network."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _text(text: str) -> str:
    return escape(printable(text))


def _items(names: Iterable[str], joiner: str) -> str:
    """Each in a box of its own, since a name may hold any separator."""
    return joiner.join(f'<b class="item">{_text(name)}</b>' for name in names)


def _listed(settings: Iterable[Setting]) -> str:
    return "".join(f"<li>{f'{_text(text)} {_items(items, " ")}'.strip()}</li>" for text, items in settings)


def _notice(report: Report) -> str:
    if cause := report.settings.no_rules_because:
        text = _text(cause.text) + (f'<ul class="settings">{_listed(cause.settings)}</ul>' if cause.settings else "")
    elif report.rules.n_rows < report.n_rules:
        text = (
            f"This report holds only the top {report.rules.n_rows:,} of the {report.n_rules:,} rules, by "
            f"{report.ranked_by}. Its table, charts and filters cover just those."
        )
    else:
        return ""
    return f'<div id="notice" class="notice">{text}</div>'


def _findings(report: Report, names: list[str]) -> str:
    """In words: rules that share no item, and whose lift rests on enough baskets."""
    counts, lifts = report.rules.numbers["count"], report.rules.numbers["lift"]
    cards: list[str] = []
    used: set[int] = set()
    for rule in charts.best_rules(report.rules, counts / (counts / lifts + _DOUBT)):
        items = rule.antecedent + rule.consequent
        if len(cards) < _N_FINDINGS and lifts[rule.row] >= _NOTABLE_LIFT and used.isdisjoint(items):
            used.update(items)
            cards.append(_finding(report, names, rule))
    return f'<section><h2>What stands out</h2><div class="findings">{"".join(cards)}</div></section>' if cards else ""


def _finding(report: Report, names: list[str], rule: ShownRule) -> str:
    ifs, thens = (_items((names[item] for item in side), " + ") for side in rule[1:])
    number = {name: values[rule.row].item() for name, values in report.rules.numbers.items()}
    usual = number["consequent_count"] / report.summary.n_baskets
    return (
        f'<article class="card"><p class="lift">{number["lift"]:,.1f}&times; <span>as likely</span></p>'
        f"<p>Baskets with {ifs} also hold {thens} {escape(percent(number['confidence']))} of the time, "
        f"against {escape(percent(usual))} overall.</p>"
        f'<p class="hint">Seen in {counted(number["count"], "baskets")}</p></article>'
    )


def _item_bars(report: Report) -> dict[str, Any]:
    """For each bar: its item's name, count, and place among the rules' labels, if it is in a rule."""
    summary = report.summary
    top = sorted(highest(summary.item_counts, _N_ITEM_BARS).tolist(), key=lambda item: -summary.item_counts[item])
    top = [item for item in top if summary.item_counts[item]]
    labels, counts = [summary.vocabulary.labels[item] for item in top], summary.item_counts[top].tolist()
    place_of = {label: place for place, label in enumerate(report.rules.labels)}
    return {"names": names_of(labels), "counts": counts, "items": list(map(place_of.get, labels))}


def _data(report: Report, names: list[str], in_graph: list[ShownRule]) -> dict[str, Any]:
    summary, rules, bars = report.summary, report.rules, _item_bars(report)

    def fitted(bar_labels: Room, graph_labels: Room, reach: float) -> dict[str, charts.Spec]:
        items = charts.frequency_bars([[name] for name in bars["names"]], bars["counts"], summary.n_baskets, bar_labels)
        return {"items": items, "graph": charts.rule_graph(rules, in_graph, names, graph_labels, reach)}

    return {
        "baskets": summary.n_baskets,
        "labels": names,
        "hoverLabels": HOVER_LINE.fit(names),
        "csvLabels": list(map(as_json_in_csv, rules.labels)),
        "sides": {
            name: {"offsets": rows.offsets.tolist(), "items": rows.items.tolist()} for name, rows in rules.items.items()
        },
        "counts": {name: rules.numbers[name].tolist() for name in ("count", "antecedent_count", "consequent_count")},
        "bars": bars,
        "layout": charts.BASE_LAYOUT,
        "sizes": charts.size_bars(summary.sizes, "basket"),
        "scatter": charts.rule_scatter(rules),
        "wide": fitted(Room(36), Room(36), 2.4),
        "narrow": fitted(Room(20, two_lines=True), Room(15, two_lines=True), 3.6),
    }

"""The charts, as Plotly specifications. The report and `plot()` both draw these."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from basketry.output.gathering import Sheet
from basketry.output.labels import python_lists
from basketry.report.lettering import HOVER_LINE, Room, in_full
from basketry.report.names import joiner_for
from basketry.results import counted
from basketry.rows import Int64s

Spec = dict[str, Any]

INK, FAINT, GRID, ACCENT = "#1d2a35", "#5d6b78", "#e8ecef", "#2a7f8e"
LIFT_COLOURS = [[0, "#a5d0cf"], [0.35, "#3f9aa8"], [0.7, "#2f4f92"], [1, "#b0246b"]]
BASE_LAYOUT: Spec = {
    "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "size": 12, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "showlegend": False,
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK}, "align": "left"},
}

_AXIS = {"gridcolor": GRID, "zeroline": False, "fixedrange": True, "automargin": True}
_NEXT_ITEM = "<br>+ "
_MOST_BARS = 30
_MOST_GRAPH_ITEMS = 45


def percent(share: float) -> str:
    """To about three digits, and never 100% for less than all."""
    text = np.format_float_positional(100 * share, 3, fractional=False, trim="-")
    return ">99.9%" if text == "100" and share < 1 else f"{text}%"


def _axis(title: str, **options: Any) -> Spec:
    return _AXIS | {"title": {"text": title, "font": {"color": FAINT, "size": 12}, "standoff": 8}} | options


def frequency_bars(itemsets: list[list[str]], counts: Sequence[int], n_baskets: int, room: Room) -> Spec:
    """Each itemset is the names of one or more items. The first is on top."""
    joiner = joiner_for([name for itemset in itemsets for name in itemset])
    names = list(map(joiner.join, itemsets))
    places, shares = list(range(len(names))), [count / n_baskets for count in counts]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": shares,
        "y": places,
        "text": list(map(percent, shares)),
        "textposition": "outside",
        "textfont": {"color": FAINT, "size": 11},
        "cliponaxis": False,
        "hovertext": [
            f"{_NEXT_ITEM.join(map(in_full, itemset))}<br>{counted(count, 'baskets')}"
            for itemset, count in zip(itemsets, counts, strict=True)
        ],
        "hoverinfo": "text",
        "marker": {"color": ACCENT},
    }
    ticks = {"tickvals": places, "ticktext": room.fit(names), "ticklabelstandoff": 6}
    layout = {
        "xaxis": _axis("Share of baskets", tickformat="~%", range=[0, 1.18 * max(shares, default=1)], nticks=6),
        "yaxis": _AXIS | ticks | {"range": [max(len(names), 5) - 0.5, -0.5], "showgrid": False},
        "height": room.height * max(len(names), 10) + 55,
    }
    return {"data": [bars], "layout": layout}


def size_bars(totals: Int64s, noun: str) -> Spec:
    """`totals[size]` baskets or itemsets have that many items. Long sizes are grouped, and a thin tail is one bar."""
    sizes = np.flatnonzero(totals)
    least, most = (int(sizes[0]), int(sizes[-1])) if len(sizes) else (1, 0)
    usual = int(np.searchsorted(np.cumsum(totals), 0.98 * totals.sum())) if most - least >= _MOST_BARS else most
    step = max(math.ceil((usual + 1 - least) / _MOST_BARS), 1)
    spans = [(start, min(start + step - 1, most)) for start in range(least, usual + 1, step)]
    names = [str(low) if low == high else f"{low}\N{EN DASH}{high}" for low, high in spans]
    if spans and (beyond := spans[-1][1] + 1) <= most:
        spans, names = [*spans, (beyond, most)], [*names, f"{beyond}+"]
    bars = {
        "type": "bar",
        "x": names,
        "y": [int(totals[low : high + 1].sum()) for low, high in spans],
        "hovertemplate": f"Size %{{x}}: %{{y:,}} {noun}s<extra></extra>",
        "marker": {"color": ACCENT},
    }
    xaxis = _axis(f"Items in the {noun}", type="category", showgrid=False, tickangle=0, nticks=12 if step == 1 else 6)
    return {"data": [bars], "layout": {"xaxis": xaxis, "yaxis": _axis(f"{noun.title()}s"), "height": 400}}


class ShownRule(NamedTuple):
    """A rule's row in a sheet, and the places of its items."""

    row: int
    antecedent: list[int]
    consequent: list[int]


def rules_at(sheet: Sheet, rows: Int64s) -> list[ShownRule]:
    sides = (python_lists(side.take(rows), range(len(sheet.labels))) for side in sheet.items.values())
    return list(map(ShownRule, rows.tolist(), *sides, strict=True))


def best_rules(sheet: Sheet, scores: Any, n: int = 5000) -> list[ShownRule]:
    """From the highest score down. Of rules that tie, the simplest, commonest and surest come first."""
    lengths = np.sum([side.lengths for side in sheet.items.values()], axis=0)
    return rules_at(sheet, np.lexsort((-sheet.numbers["confidence"], -sheet.numbers["count"], lengths, -scores))[:n])


def _rule_text(sheet: Sheet, rule: ShownRule, hover_names: Sequence[str] | dict[int, str]) -> str:
    antecedent, consequent = (_NEXT_ITEM.join(hover_names[place] for place in side) for side in rule[1:])
    support, confidence, lift = (sheet.numbers[name][rule.row] for name in ("support", "confidence", "lift"))
    numbers = f"support {percent(support)}, confidence {percent(confidence)}, lift {lift:,.2f}"
    return f"{antecedent}<br><b>→ {consequent}</b><br>{numbers}"


def _lift_marker(lifts: Any) -> Spec:
    """Colours follow the logarithm, since a few rules often have a lift far above the rest."""
    low, high = (float(lifts.min()), float(lifts.max())) if len(lifts) else (1.0, 2.0)
    high = max(high, 1.05 * low)
    ticks = np.geomspace(low, high, 4)
    colorbar = {
        "title": {"text": "Lift<br>&nbsp;", "font": {"color": FAINT, "size": 12}},
        "tickvals": np.log(ticks).tolist(),
        "ticktext": [f"{tick:,.0f}" if tick >= 100 else f"{tick:.3g}" for tick in ticks],
        "thickness": 10,
        "outlinewidth": 0,
    }
    return {"colorscale": LIFT_COLOURS, "cmin": math.log(low), "cmax": math.log(high), "colorbar": colorbar}


def _support_axis(supports: Any) -> Spec:
    low, high = np.log10([supports.min(), supports.max()]) if len(supports) else (-2.0, 0.0)
    margin = max(0.05 * (high - low), 0.02)
    if high - low > 1:
        steps = (1, 2, 5) if high - low < 2 else (1,)
        ticks = [step * 10.0**power for power in range(math.floor(low), 1) for step in steps]
    else:
        ticks = sorted({float(f"{tick:.2g}") for tick in np.logspace(low, high, 5)})
    labels = {"tickvals": ticks, "ticktext": list(map(percent, ticks))}
    return _axis("Support (log scale)", type="log", range=[float(low - margin), float(high + margin)], **labels)


def rules_at_each_spot(sheet: Sheet) -> Counter[tuple[float, float]]:
    """Rules of the same support and confidence share a dot of the scatter."""
    return Counter(zip(sheet.numbers["support"].tolist(), sheet.numbers["confidence"].tolist(), strict=True))


def rule_scatter(sheet: Sheet, names: Sequence[str] | None = None) -> Spec:
    """Support against confidence. Without names it has no points: the report's script supplies those that pass."""
    support, confidence, lift = (sheet.numbers[name] for name in ("support", "confidence", "lift"))
    marker = _lift_marker(lift) | {"size": 8, "opacity": 0.85, "line": {"color": "white", "width": 0.5}}
    points: Spec = {"type": "scatter", "mode": "markers", "marker": marker, "hoverinfo": "text"}
    if names is not None:
        rows = np.argsort(lift, kind="stable")
        marker["color"] = np.log(lift[rows])
        hover_names, crowds, texts = HOVER_LINE.fit(names), rules_at_each_spot(sheet), []
        for rule in rules_at(sheet, rows):
            others = crowds[support[rule.row], confidence[rule.row]] - 1
            note = f"<br><i>{counted(others, 'more rules')} at this spot</i>" if others else ""
            texts.append(_rule_text(sheet, rule, hover_names) + note)
        points |= {"x": support[rows], "y": confidence[rows], "hovertext": texts}
    low, high = (float(confidence.min()), float(confidence.max())) if sheet.n_rows else (0.0, 1.0)
    margin = max(0.05 * (high - low), 0.01)
    yaxis = _axis("Confidence", tickformat="~%", range=[low - margin, high + margin])
    return {"data": [points], "layout": {"xaxis": _support_axis(support), "yaxis": yaxis, "height": 440}}


def graph_rules(sheet: Sheet, n: int) -> list[ShownRule]:
    """Of the stronger half by lift, rules that each add an item. Otherwise one group would fill the whole graph."""
    chosen: list[ShownRule] = []
    shown_items: set[int] = set()
    for rule in best_rules(sheet, sheet.numbers["lift"], max(n, min(sheet.n_rows // 2, 50_000))):
        if not shown_items.issuperset(items := rule.antecedent + rule.consequent):
            shown_items.update(items)
            if len(chosen) == n or (chosen and len(shown_items) > max(_MOST_GRAPH_ITEMS, 2 * n)):
                break
            chosen.append(rule)
    return chosen


def _spread(keys: dict[int, float]) -> dict[int, float]:
    """Even heights from 0 to 1, in the order of the keys."""
    return {node: (place + 0.5) / len(keys) for place, node in enumerate(sorted(keys, key=keys.__getitem__))}


def _untangled(rules: list[ShownRule]) -> list[dict[int, float]]:
    """The heights of the left items, the rules and the right items. Each moves to the mean of its neighbours."""
    middle = _spread({rule.row: place for place, rule in enumerate(rules)})
    for _ in range(8):
        left, right = (_spread(_mean_heights(rules, side, middle)) for side in (1, 2))
        middle = _spread(
            {
                row: float(np.mean([*map(left.__getitem__, ifs), *map(right.__getitem__, thens)]))
                for row, ifs, thens in rules
            }
        )
    return [left, middle, right]


def _mean_heights(rules: Sequence[Any], side: int, heights: dict[int, float]) -> dict[int, float]:
    neighbours: dict[int, list[float]] = {}
    for rule in rules:
        for item in rule[side]:
            neighbours.setdefault(item, []).append(heights[rule.row])
    return {item: sum(found) / len(found) for item, found in neighbours.items()}


def _curves(links: list[tuple[float, float]], start: float) -> Spec:
    along = np.linspace(0, 1, 13)
    eased = along * along * (3 - 2 * along)
    xs = [x for _ in links for x in (*(start + along).round(3).tolist(), None)]
    ys = [y for low, high in links for y in (*(low + (high - low) * eased).round(4).tolist(), None)]
    line = {"color": "rgba(93, 107, 120, 0.42)", "width": 1.2}
    return {"type": "scatter", "mode": "lines", "x": xs, "y": ys, "line": line, "hoverinfo": "skip"}


def _item_nodes(heights: dict[int, float], x: int, names: dict[int, str], fitted: dict[int, str]) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers+text",
        "x": [x] * len(heights),
        "y": list(heights.values()),
        "customdata": list(heights),
        "text": [fitted[item] for item in heights],
        "textposition": "middle left" if x < 0 else "middle right",
        "cliponaxis": False,
        "hovertext": [in_full(names[item]) for item in heights],
        "hoverinfo": "text",
        "marker": {"color": FAINT, "size": 7 if x < 0 else 10, "symbol": "circle" if x < 0 else "triangle-right"},
    }


def rule_graph(sheet: Sheet, rules: list[ShownRule], names: Sequence[str], room: Room, reach: float = 2.0) -> Spec:
    """Antecedents, rules and consequents in three columns, so that no two labels can overlap.

    The items stand at -1 and 1, and their labels have the room from there to `reach`.
    """
    left, middle, right = _untangled(rules)
    drawn = {item: names[item] for item in left | right}
    fitted, hover_names = (dict(zip(drawn, space.fit([*drawn.values()]), strict=True)) for space in (room, HOVER_LINE))
    rows = [rule.row for rule in rules]
    supports = sheet.numbers["support"][rows]
    marker = _lift_marker(sheet.numbers["lift"]) | {
        "color": np.log(sheet.numbers["lift"][rows]).tolist(),
        "size": (8 + 12 * np.sqrt(supports / supports.max(initial=0))).tolist(),
        "opacity": 1,
        "showscale": False,
    }
    nodes = {
        "type": "scatter",
        "mode": "markers",
        "x": [0] * len(rules),
        "y": [middle[row] for row in rows],
        "customdata": rows,
        "hovertext": [_rule_text(sheet, rule, hover_names) for rule in rules],
        "hoverinfo": "text",
        "marker": marker,
    }
    data = [
        _curves([(left[item], middle[rule.row]) for rule in rules for item in rule.antecedent], -1),
        _curves([(middle[rule.row], right[item]) for rule in rules for item in rule.consequent], 0),
        _item_nodes(left, -1, drawn, fitted),
        _item_nodes(right, 1, drawn, fitted),
        nodes,
    ]
    headings = {"tickvals": [-1, 0, 1], "ticktext": ["If", "Rule", "Then"], "tickfont": {"color": FAINT}}
    layout = {
        "xaxis": _AXIS | headings | {"range": [-reach, reach], "showgrid": False},
        "yaxis": {"range": [1, 0], "visible": False, "fixedrange": True},
        "height": room.height * max(len(left), len(middle), len(right), 6) + 50,
    }
    return {"data": data, "layout": layout}

"""`plot()`: the charts of the report as one Plotly figure."""

from typing import Any

import numpy as np
from plotly.subplots import make_subplots

from basketry.options import one_of, whole_number
from basketry.output.gathering import gather_top
from basketry.output.labels import python_lists
from basketry.report import charts
from basketry.report.lettering import Room
from basketry.report.names import names_of
from basketry.results import ResultTable, counted

_GAP = 110


def plot(table: ResultTable, chart: str | None = None, *, n: int = 20, max_points: int = 5000) -> Any:
    """Both charts of a table, or the one named: "top" or "sizes" for itemsets, "scatter" or "graph" for rules.

    `n` is the number of bars, or of rules in the graph. The scatter has the `max_points` rules of highest lift.
    """
    n, max_points = whole_number(n, "n"), whole_number(max_points, "max_points")
    panels = _rule_panels(table, n, max_points) if table.NOUN == "rules" else _itemset_panels(table, n)
    chosen = list(panels.values()) if chart is None else [panels[one_of(chart, "chart", list(panels))]]
    heights = [spec["layout"]["height"] for _, spec in chosen]
    total = sum(heights) + _GAP * (len(chosen) - 1)
    titles = [title for title, _ in chosen]
    figure = make_subplots(len(chosen), row_heights=heights, vertical_spacing=_GAP / total, subplot_titles=titles)
    for row, (_, spec) in enumerate(chosen, 1):
        figure.add_traces(spec["data"], rows=row, cols=1)
        figure.update_xaxes(spec["layout"]["xaxis"], fixedrange=False, row=row)
        figure.update_yaxes(spec["layout"]["yaxis"], fixedrange=False, row=row)
    beside_the_first = {"len": heights[0] / total, "y": 1, "yanchor": "top"}
    figure.update_traces(marker_colorbar=beside_the_first, selector={"mode": "markers"}, row=1)
    figure.update_layout(charts.BASE_LAYOUT, template="none", height=total + 100, margin={"t": 50, "b": 50})
    return figure


def _itemset_panels(table: ResultTable, n: int) -> dict[str, tuple[str, charts.Spec]]:
    sheet = gather_top([table], n, "count")
    itemsets = python_lists(sheet.items["items"], names_of(sheet.labels))
    bars = charts.frequency_bars(itemsets, sheet.numbers["count"].tolist(), table.n_baskets, Room(48))
    which = f"The {n:,} most frequent of " if n < len(table) else ""
    return {
        "top": (which + table.describe(), bars),
        "sizes": ("Itemsets by size", charts.size_bars(np.bincount(table.values("len")), "itemset")),
    }


def _rule_panels(table: ResultTable, n: int, max_points: int) -> dict[str, tuple[str, charts.Spec]]:
    sheet = gather_top([table], max_points, "lift")
    which = f"The {max_points:,} with the highest lift of " if max_points < len(table) else ""
    title, names = which + table.describe(), names_of(sheet.labels)
    if n_hidden := sheet.n_rows - len(charts.rules_at_each_spot(sheet)):
        title += f"<br><sup>Dots hide {counted(n_hidden, 'rules')} of the same support and confidence</sup>"
    graph = charts.rule_graph(sheet, charts.graph_rules(sheet, n), names, Room(32))
    return {"scatter": (title, charts.rule_scatter(sheet, names)), "graph": ("The strongest rules, by lift", graph)}

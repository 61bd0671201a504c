"""`basketry report`."""

import sys
from typing import Annotated

import typer
from typer import Option

from basketry.cli.messages import remark
from basketry.cli.rules import RuleOptions
from basketry.cli.shared import Algorithm, Constraints, Input, MaxResults, Resources, Thresholds, add_command
from basketry.errors import InputError
from basketry.output.files import check_destination


def register(app: typer.Typer) -> None:
    add_command(app, report)


def report(
    *,
    threshold: Thresholds,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")] = "-",
    title: Annotated[str | None, Option(metavar="TEXT", help="The heading; by default it names the source.")] = None,
    max_rules: Annotated[int, Option(metavar="N", help="The most rules that the file holds.")] = 50_000,
    rank_by: Annotated[str, Option(metavar="MEASURE", help="Which rules it keeps, if there are more.")] = "lift",
    wanted: RuleOptions,
    constraints: Constraints,
    max_results: MaxResults = None,
    data: Input,
    algorithm: Algorithm = "auto",
    resources: Resources,
) -> None:
    """Write an HTML report on the data and its rules. Give one of --min-support, --min-count and --top-k."""
    options = {**threshold.options(), **wanted.options(), **constraints.options(data), "max_results": max_results}
    if output == "-" and sys.stdout.isatty():
        raise InputError("Name the file to write, such as -o report.html.")
    check_destination(output, [*data.sources, *(constraints.without or [])])

    from basketry.report.making import write_report

    options |= {"title": title, "max_rules": max_rules, "rank_by": rank_by, "algorithm": algorithm}
    summary = write_report(data.source(), output, **options, **resources.options())
    if output != "-":
        remark(f"Wrote {summary} to {output}.")

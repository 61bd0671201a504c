"""`basketry rules` and `basketry recommend`."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer import Argument, Option

from basketry.cli.shared import (
    Algorithm,
    Constraints,
    Input,
    MaxResults,
    Output,
    Resources,
    Thresholds,
    add_command,
    fraction_option,
    given,
    labels,
)
from basketry.errors import InputError
from basketry.options import MAX_STREAMED_RESULTS, fraction, one_of, whole_number


def register(app: typer.Typer) -> None:
    add_command(app, rules)
    add_command(app, recommend)


@dataclass
class RuleOptions:
    min_confidence: Annotated[float | None, fraction_option("The least confidence; by default, 0.5.")] = None
    min_lift: Annotated[float | None, Option(metavar="NUMBER", help="The least lift; 1 is independence.")] = None
    antecedent: Annotated[
        list[str] | None, Option(metavar="ITEM", help="An item that is allowed on the left. Repeatable.")
    ] = None
    consequent: Annotated[
        list[str] | None, Option(metavar="ITEM", help="An item that is allowed on the right. Repeatable.")
    ] = None
    max_antecedent_len: Annotated[int | None, Option(metavar="N", help="The most items on the left.")] = None
    max_consequent_len: Annotated[int | None, Option(metavar="N", help="The most items on the right.")] = None
    measures: Annotated[
        list[str] | None, Option(metavar="NAMES", help="More columns, such as leverage,fisher_p; or all.")
    ] = None

    def options(self) -> dict[str, Any]:
        measures = [name.strip() for names in self.measures or [] for name in names.split(",")]
        sides = {"antecedent": labels(self.antecedent), "consequent": labels(self.consequent)}
        return given(self) | sides | {"measures": measures}


def rules(
    *,
    threshold: Thresholds,
    wanted: RuleOptions,
    constraints: Constraints,
    non_redundant: Annotated[
        bool, Option("--non-redundant", help="Drop a rule if a simpler one is as confident.")
    ] = False,
    significant: Annotated[float | None, fraction_option("Keep the rules that are significant at this level.")] = None,
    correction: Annotated[
        str | None, Option(metavar="NAME", help="For --significant: search (default), holm, bonferroni, fdr or none.")
    ] = None,
    sort: Annotated[str | None, Option(metavar="MEASURE", help="Put the best first.")] = None,
    out: Output,
    max_results: MaxResults = None,
    data: Input,
    algorithm: Algorithm = "auto",
    resources: Resources,
) -> None:
    """Find association rules. Give one of --min-support, --min-count and --top-k."""
    options = {**threshold.options(), **wanted.options(), **constraints.options(data), "algorithm": algorithm}
    if significant is None and correction is not None:
        raise InputError("--correction is for --significant.")
    out.check([*data.sources, *(constraints.without or [])])

    from basketry.association import mining
    from basketry.association.measures import measure_name
    from basketry.association.significance import CORRECTIONS

    if significant is not None:
        fraction(significant, "--significant")
        one_of(correction or "search", "--correction", CORRECTIONS)
    if sort not in (None, "count"):
        options["measures"].append(sort := measure_name(sort))
    options |= {**resources.options(), "max_results": MAX_STREAMED_RESULTS if max_results is None else max_results}
    if not non_redundant and significant is None and sort is None:
        out.write(mining.stream_rules(data.source(), **options), options["memory_limit"], resources)
        return
    # These steps compare rules with each other, so they need them all in memory.
    found = mining.rules(data.source(), **options)
    # Taking rows copies them.
    options["memory_limit"].require(2 * found.nbytes, "to prune or sort these rules", "Raise the threshold.")
    if significant is not None:
        found = found.significant(significant, correction or "search")
    if non_redundant:
        found = found.non_redundant(memory_limit=options["memory_limit"])
    if sort is not None:
        found = found.sort(sort)
    out.write([found], options["memory_limit"], resources)


def recommend(
    *,
    rules: Annotated[str, Argument(metavar="RULES", help="A Parquet, JSON Lines or CSV file from `basketry rules`.")],
    k: Annotated[int, Option("-k", "--k", metavar="K", help="The most items for each basket.")] = 5,
    by: Annotated[str, Option(metavar="MEASURE", help="The measure that ranks the items.")] = "confidence",
    out: Output,
    data: Input,
    resources: Resources,
) -> None:
    """Suggest items that baskets lack, each with the rule behind it."""
    whole_number(k, "-k")
    if rules == "-" and "-" in data.sources:
        raise InputError("The rules and the baskets cannot both come from standard input.")
    out.check([rules, *data.sources])

    import polars as pl

    from basketry.saved_results import read_rules

    options = resources.options()
    frame = read_rules(rules).recommend(data.source(), k, by=by, **options)
    if frame["basket"].dtype == pl.Struct:
        frame = frame.unnest("basket", separator="_")
    out.write_frame(frame, "recommendations")

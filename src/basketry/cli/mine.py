"""`basketry mine`."""

from decimal import Decimal
from typing import Annotated

import typer
from typer import Option

from basketry.cli.shared import (
    Algorithm,
    Constraints,
    Input,
    MaxResults,
    Output,
    Resources,
    Thresholds,
    add_command,
)
from basketry.errors import InputError
from basketry.output.files import check_destination, replacing


def register(app: typer.Typer) -> None:
    add_command(app, mine)


def mine(
    *,
    threshold: Thresholds,
    kind: Annotated[str, Option(metavar="NAME", help="all, closed or maximal.")] = "all",
    constraints: Constraints,
    out: Output,
    count_only: Annotated[bool, Option("--count-only", help="Print how many there are, and no itemsets.")] = False,
    max_results: MaxResults = None,
    data: Input,
    algorithm: Algorithm = "auto",
    resources: Resources,
    spark: Annotated[str | None, Option(metavar="MASTER", help="Run on Spark, from Parquet to Parquet.")] = None,
) -> None:
    """Find the frequent itemsets. Give one of --min-support, --min-count and --top-k."""
    options = {**threshold.options(), "kind": kind, **constraints.options(data)}
    inputs = [*data.sources, *(constraints.without or [])]
    if spark is not None:
        if out.output == "-" or out.format not in (None, "parquet") or count_only:
            raise InputError("--spark writes Parquet: pass -o FOLDER, and neither --format nor --count-only.")
        from basketry.spark import mine_parquet

        mine_parquet(spark, data.sources, out.output, **options, **data.read_options())
        return
    check_destination(out.output, inputs) if count_only else out.check(inputs)

    from basketry import mining

    options |= {"algorithm": algorithm, **resources.options()}
    if count_only:
        total = mining.count(data.source(), **options)
        with replacing(out.output) as file:
            # Unlike an int, a Decimal prints however many digits it has.
            file.write(f"{Decimal(total)}\n".encode())
        return
    if max_results is not None:
        options["max_results"] = max_results
    out.write(mining.stream(data.source(), **options), options["memory_limit"])

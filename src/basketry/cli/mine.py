"""`basketry mine`."""

from decimal import Decimal
from typing import Annotated, Any

import typer
from typer import Option

from basketry.cli.messages import remark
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
    partitions: Annotated[int | None, Option(metavar="N", help="How many shards Spark mines.")] = None,
) -> None:
    """Find the frequent itemsets. Give one of --min-support, --min-count and --top-k."""
    options = {**threshold.options(), "kind": kind, **constraints.options(data)}
    inputs = [*data.sources, *(constraints.without or [])]
    limit: dict[str, Any] = {} if max_results is None else {"max_results": max_results}
    if spark is not None:
        if out.output == "-" or out.format not in (None, "parquet") or count_only:
            raise InputError("--spark writes Parquet: pass -o FOLDER, and neither --format nor --count-only.")
        from basketry.results import counted
        from basketry.spark import mine_parquet

        cluster = {"without": constraints.without, "memory_limit": resources.memory_limit, "partitions": partitions}
        options |= {name: value for name, value in cluster.items() if value is not None}
        total = mine_parquet(
            spark, data.sources, out.output, algorithm=algorithm, **options, **limit, **data.read_options()
        )
        remark(f"Wrote {counted(total, 'itemsets')} to {out.output}.")
        return
    if partitions is not None:
        raise InputError("--partitions is for --spark.")
    check_destination(out.output, inputs) if count_only else out.check(inputs)

    from basketry import mining

    options |= {"algorithm": algorithm, **resources.options()}
    if count_only:
        total = mining.count(data.source(), **options)
        with replacing(out.output) as file:
            # Unlike an int, a Decimal prints however many digits it has.
            file.write(f"{Decimal(total)}\n".encode())
        return
    out.write(mining.stream(data.source(), **options, **limit), options["memory_limit"], resources)

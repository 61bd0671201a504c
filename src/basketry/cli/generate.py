"""`basketry generate`."""

from contextlib import closing
from typing import Annotated

import typer
from typer import Option

from basketry.cli.shared import OutputFile, Resources, add_command
from basketry.errors import InputError
from basketry.output.files import replacing
from basketry.packing import plain_suffix
from basketry.progress import Progress

# Text under one of these names would later be misread.
_OTHER_FORMATS = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".xlsx", ".arff")


def register(app: typer.Typer) -> None:
    add_command(app, generate)


def generate(
    *,
    n_baskets: Annotated[int, Option(metavar="N", help="How many baskets to write.")] = 100_000,
    n_items: Annotated[int, Option(metavar="N", help="Items are the integers below this.")] = 1000,
    basket_len: Annotated[float, Option(metavar="MEAN", help="The mean number of items in a basket.")] = 10,
    pattern_len: Annotated[float, Option(metavar="MEAN", help="The mean number of items in a pattern.")] = 4,
    n_patterns: Annotated[int, Option(metavar="N", help="How many patterns baskets are made from.")] = 10_000,
    seed: Annotated[int, Option(metavar="N", help="The same seed and settings give the same file.")] = 0,
    output: OutputFile = "-",
    resources: Resources,
) -> None:
    """Write synthetic baskets from IBM Quest's model, a line of integers each."""
    if (extension := plain_suffix(output)) in _OTHER_FORMATS:
        raise InputError(f"generate writes FIMI text, not {extension}. Name the file .dat, .txt or .dat.gz.")
    from basketry.quest import Quest

    quest = Quest(n_baskets, n_items, basket_len, pattern_len, n_patterns, seed)
    pieces = quest.text(resources.threads, resources.budget())
    with Progress(resources.progress) as progress, replacing(output) as file, closing(pieces):
        for number, piece in enumerate(pieces, 1):
            file.write(piece)
            progress.update("Generating", number * quest.batch_size / n_baskets)

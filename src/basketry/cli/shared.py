"""The options that several commands take, in groups.

A command names a group as the type of a parameter, and gets it filled in:

    def mine(data: Input, threshold: Thresholds, kind: str = "all") -> None: ...

    def register(app: typer.Typer) -> None:
        add_command(app, mine)
"""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from typer import Argument, Option

from basketry.cli.messages import explain, remark, show
from basketry.errors import InputError
from basketry.io.options import Format
from basketry.options import Threshold
from basketry.output.files import check_destination
from basketry.output.formats import BINARY_FORMATS, FORMATS, format_of

if TYPE_CHECKING:
    import polars as pl

    from basketry.resources import Budget
    from basketry.results import ResultTable


def add_command(app: typer.Typer, command: Callable[..., None]) -> None:
    """Register a function as a command, with the fields of its dataclass parameters as options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def run(**values: Any) -> None:
        filled = {name: groups[name](**{field: values.pop(field) for field in fields[name]}) for name in groups}
        command(**filled, **values)

    flat = [field for name, p in own.items() for field in (fields[name].values() if name in groups else [p])]
    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__annotations__ = {p.name: p.annotation for p in flat}
    app.command(command.__name__, help=inspect.getdoc(command))(run)


def parse_fraction(text: str | float) -> float:
    """`0.02` or `2%`. A percentage is scaled as a decimal, so that `14%` is the very float that `0.14` is."""
    text = str(text).strip()
    try:
        return float(Decimal(text[:-1]).scaleb(-2)) if text.endswith("%") else float(text)
    except ValueError, ArithmeticError:
        raise typer.BadParameter(f"{text!r} is not a fraction such as 0.02 or 2%.") from None


def _parse_bins(text: str) -> tuple[str | None, int | list[float]]:
    """`3`, `18,65` or `18,`, each perhaps after `column=`."""
    column, _, cuts = text.rpartition("=")
    try:
        edges = cuts.strip("[] ").removesuffix(",").split(",")
        return column or None, int(cuts) if cuts.strip().isdecimal() else list(map(float, edges))
    except ValueError:
        raise InputError(f"--bins takes a number, or edges such as 18,65 or age=18,65, not {text!r}.") from None


def fraction_option(help: str) -> Any:
    return Option(parser=parse_fraction, metavar="FRACTION", help=help)


def labels(texts: Iterable[str] | None) -> list[Any] | None:
    """Items that were typed as options. They take the type of the items in the data."""
    from basketry.vocabulary import Text

    return list(map(Text, texts)) if texts else None


def given(group: object) -> dict[str, Any]:
    """The fields of a group that the user set, as keyword arguments."""
    return {name: value for name, value in vars(group).items() if value is not None}


@dataclass(kw_only=True)
class Reading:
    """How to read sources, for a command that names them itself."""

    layout: Annotated[str | None, Option(metavar="NAME", help="baskets, long, onehot or table.")] = None
    basket: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="The column that names the basket. Repeat it for several.")
    ] = None
    item: Annotated[list[str] | None, Option(metavar="COLUMN", help="The column of items. Repeatable.")] = None
    weight: Annotated[str | None, Option(metavar="COLUMN", help="The column with each basket's copies.")] = None
    time: Annotated[list[str] | None, Option(metavar="COLUMN", help="The column of times. Repeatable.")] = None
    time_format: Annotated[str | None, Option(metavar="FORMAT", help="How times are written: %d/%m/%Y.")] = None
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column to leave out. Repeatable.")] = None
    bins: Annotated[
        list[str] | None,
        Option(metavar="N|EDGES", help="N ranges for a table's numbers, or edges: 18,65 or age=18,65. Repeatable."),
    ] = None
    input_format: Annotated[str | None, Option(metavar="NAME", help=f"{', '.join(get_args(Format))}.")] = None
    sep: Annotated[str | None, Option(metavar="CHARACTER", help="What separates cells, or tab or space.")] = None
    item_sep: Annotated[str | None, Option(metavar="TEXT", help="What separates the items in one cell.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as cp1252.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row names columns.")] = None
    skip_rows: Annotated[int | None, Option(metavar="N", help="Rows to skip at the top of each file.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None

    def read_options(self) -> dict[str, Any]:
        options = {name: value for name, value in given(self).items() if name in Reading.__annotations__}
        if self.bins:
            options["bins"] = dict(map(_parse_bins, self.bins))
        return options | {name: value[0] for name, value in options.items() if type(value) is list and len(value) == 1}

    def source_of(self, paths: list[str]) -> Any:
        """These files as one source, not yet read. What is read is said on standard error."""
        from basketry.io.sources import Source

        return Source(paths[0] if len(paths) == 1 else paths, remark=explain, **self.read_options())


@dataclass(kw_only=True)
class Input(Reading):
    """The sources, and how to read them."""

    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Files, globs or a store; - is standard input.")]

    def source(self) -> Any:
        return self.source_of(self.sources)


@dataclass
class Thresholds:
    min_support: Annotated[float | None, fraction_option("The least share of the baskets: 0.02 or 2%.")] = None
    min_count: Annotated[int | None, Option(metavar="N", help="The least number of baskets.")] = None
    top_k: Annotated[int | None, Option(metavar="K", help="The K highest counts, and their ties.")] = None

    def options(self) -> dict[str, Any]:
        """The one threshold, checked before any data is read."""
        return given(Threshold(self.min_support, self.min_count, self.top_k))


@dataclass
class Selecting:
    min_len: Annotated[int | None, Option(metavar="N", help="The fewest items in a result.")] = None
    max_len: Annotated[int | None, Option(metavar="N", help="The most items in a result.")] = None
    include: Annotated[list[str] | None, Option(metavar="ITEM", help="Only results with this item. Repeatable.")] = None
    exclude: Annotated[list[str] | None, Option(metavar="ITEM", help="Leave this item out. Repeatable.")] = None

    def selected(self) -> dict[str, Any]:
        return given(Selecting(self.min_len, self.max_len, labels(self.include), labels(self.exclude)))


@dataclass
class Constraints(Selecting):
    without: Annotated[list[str] | None, Option(metavar="SOURCE", help="Leave these baskets out. Repeatable.")] = None

    def options(self, reading: Reading) -> dict[str, Any]:
        return self.selected() | ({"without": reading.source_of(self.without)} if self.without else {})


@dataclass
class Resources:
    threads: Annotated[int | None, Option(metavar="N", help="Threads to use; by default, one for each core.")] = None
    memory_limit: Annotated[str | None, Option(metavar="SIZE", help="For the whole process, such as 1GiB.")] = None
    progress: Annotated[
        bool | None, Option("--progress/--no-progress", help="Show progress; by default, on a terminal.")
    ] = None

    def budget(self) -> "Budget":
        from basketry.resources import Budget

        return Budget(self.memory_limit, whole_process=True)

    def options(self) -> dict[str, Any]:
        """`threads`, `memory_limit` and `progress`, as the library takes them."""
        return {"threads": self.threads, "memory_limit": self.budget(), "progress": self.progress}


OutputFile = Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output.")]
MaxResults = Annotated[int | None, Option(metavar="N", help="Fail past this many results; by default, 100 million.")]
Algorithm = Annotated[str, Option(metavar="NAME", help="auto, feline or cofi. All give the same answer.")]


@dataclass
class Output:
    output: OutputFile = "-"
    format: Annotated[
        str | None, Option(metavar="NAME", help=f"{', '.join(FORMATS)}; by default, as the extension says.")
    ] = None

    def chosen_format(self) -> str:
        if self.output == "-" and self.format is None:
            return "table" if sys.stdout.isatty() else "jsonl"
        chosen = format_of(self.output, self.format)
        if self.output == "-" and chosen in BINARY_FORMATS and sys.stdout.isatty():
            raise InputError(f"A terminal cannot show {chosen}. Pass -o FILE.")
        return chosen

    def is_screen(self) -> bool:
        return self.format is None and self.chosen_format() == "table"

    def check(self, inputs: Iterable[str]) -> None:
        """Refuse, before any work, a destination that cannot be written or that is one of the inputs."""
        self.chosen_format()
        check_destination(self.output, inputs)

    def write(self, batches: "Iterable[ResultTable]", budget: "Budget", resources: Resources) -> None:
        """Stream the results out, and say on standard error what went into a file."""
        threads, progress = resources.threads, resources.progress
        if self.is_screen():
            from basketry.output.display import for_screen

            show(for_screen(batches, progress))
            return
        from basketry.output.writing import write

        summary = write(batches, self.output, self.chosen_format(), budget=budget, threads=threads, progress=progress)
        if self.output != "-":
            remark(f"Wrote {summary} to {self.output}.")

    def write_frame(self, frame: "pl.DataFrame", noun: str) -> None:
        """Write a frame whose rows are `noun`, in the plural."""
        from basketry.output.records import frame_table, write_frame
        from basketry.results import counted

        total = counted(frame.height, noun)
        if self.is_screen():
            from basketry.output.display import ADVICE_FOR_ALL, rows_on_screen

            top = frame.head(rows_on_screen(frame.height))
            which = f"; the first {top.height}. {ADVICE_FOR_ALL}" if top.height < frame.height else "."
            show(f"{frame_table(top)}\n\n{total}{which}")
            return
        write_frame(frame, self.output, self.chosen_format())
        if self.output != "-":
            remark(f"Wrote {total} to {self.output}.")

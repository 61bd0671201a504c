"""`basketry inspect`."""

from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from basketry.cli.messages import show
from basketry.cli.shared import Input, Resources, add_command
from basketry.output.terminal import printable

if TYPE_CHECKING:
    from basketry.inspection import Inspection

_LONGEST_NUMBER = 10**15


def register(app: typer.Typer) -> None:
    add_command(app, inspect)


def inspect(
    *,
    data: Input,
    top: Annotated[int, Option(metavar="N", min=1, help="How many of the commonest items to show.")] = 10,
    seconds: Annotated[float, Option(metavar="S", min=0, help="How long to spend on trying thresholds.")] = 3,
    resources: Resources,
) -> None:
    """Show what a source holds, and how many itemsets some thresholds would give."""
    from basketry import inspection

    show("\n\n".join(_paragraphs(inspection.inspect(data.source(), top=top, seconds=seconds, **resources.options()))))


def _number(count: int | None) -> str:
    return "?" if count is None else f"{count:,}" if count < _LONGEST_NUMBER else f"{Decimal(count):.2e}"


def _paragraphs(found: "Inspection") -> list[str]:
    from basketry.output.display import text_table

    summary = f"Baskets: {found.n_baskets:,}\nItems: {found.n_items:,}"
    if not found.n_items:
        return [summary]
    summary += (
        f"\nBasket length: least {min(found.lengths):,}, median {found.length_at(50):,}, "
        f"mean {found.mean_length:,.1f}, 99th percentile {found.length_at(99):,}, most {max(found.lengths):,}"
    )
    items = {
        "item": [printable(str(label)) for label, _ in found.top_items],
        "count": [f"{count:,}" for _, count in found.top_items],
        "support": [f"{count / found.n_baskets:.2%}" for _, count in found.top_items],
    }
    thresholds = {
        "--min-support": [f"{Decimal(f'{trial.min_support:.6g}').scaleb(2):f}%" for trial in found.trials],
        "--min-count": [str(trial.min_count) for trial in found.trials],
        "items": [_number(trial.n_items) for trial in found.trials],
        "itemsets": [_number(trial.n_itemsets) for trial in found.trials],
        "closed": [_number(trial.n_closed) for trial in found.trials],
    }
    paragraphs = [summary, text_table(items, 1), text_table(thresholds, 1)]
    if any(trial.n_closed is None for trial in found.trials):
        paragraphs.append("? could not be counted within --seconds and the memory allowed.")
    return paragraphs

"""`basketry watch`."""

import io
import os
import re
import sys
from datetime import timedelta
from functools import partial
from typing import Annotated, Any

import typer
from typer import Option

from basketry.cli.messages import in_command_line_words, remark
from basketry.cli.shared import Input, Selecting, add_command, fraction_option
from basketry.errors import InputError
from basketry.options import Selection, whole_number

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SPAN = re.compile(r"(\d+\.?\d*) *(ms|min|[smhdw])?")


def register(app: typer.Typer) -> None:
    add_command(app, watch)


def parse_duration(text: str) -> timedelta:
    """`90`, `90s`, `15m`, `1.5h`, `7d` or `2w`."""
    if not (match := _SPAN.fullmatch(text.strip())) or not 0 < float(match[1]) * _UNITS[match[2] or "s"] < 1e12:
        raise typer.BadParameter(f"{text!r} is not a span of time such as 90s, 15m, 1.5h, 7d or 2w.")
    return timedelta(seconds=float(match[1]) * _UNITS[match[2] or "s"])


def watch(
    *,
    min_support: Annotated[float | None, fraction_option("The least share of the window: 0.02 or 2%.")] = None,
    min_count: Annotated[int | None, Option(metavar="N", help="The least number of baskets.")] = None,
    kind: Annotated[str, Option(metavar="NAME", help="all, closed or maximal.")] = "all",
    selection: Selecting,
    window: Annotated[
        str | None, Option(metavar="N|SPAN", help="Keep the last N baskets, or a span with its unit: 15m, 7d.")
    ] = None,
    duration: Annotated[
        timedelta | None, Option(parser=parse_duration, metavar="SPAN", help="The same as --window SPAN; 90 is 90s.")
    ] = None,
    max_ahead: Annotated[
        timedelta | None,
        Option(parser=parse_duration, metavar="SPAN", help="The most that a time may be ahead: 1d."),
    ] = None,
    every: Annotated[int, Option(metavar="N", help="Report after every N baskets, and at the end.")] = 1,
    warm_up: Annotated[int, Option(metavar="N", help="Report nothing before N baskets have come.")] = 0,
    skip_bad_lines: Annotated[
        bool, Option("--skip-bad-lines", help="Report a bad line and go on, instead of stopping.")
    ] = False,
    max_results: Annotated[int | None, Option(metavar="N", help="Fail past this many itemsets in the window.")] = None,
    data: Input,
    threads: Annotated[int | None, Option(metavar="N", help="Threads to use when the window is mined afresh.")] = None,
    memory_limit: Annotated[str | None, Option(metavar="SIZE", help="For the whole process, such as 1GiB.")] = None,
) -> None:
    """Follow a stream, and print the itemsets that appear and vanish as JSON Lines.

    A window by time goes by the --time column or, without one, by the clock. With no window, every basket is kept.
    """
    limit = _limit_of(window, duration)
    if (min_support is None) == (min_count is None):
        raise InputError("Give exactly one of min_support and min_count.")
    Selection(kind, **(selected := selection.selected()))  # type: ignore[arg-type]
    every, warm_up = whole_number(every, "--every"), whole_number(warm_up, "--warm-up", least=0)

    from basketry.cats.timekeeping import DEFAULT_MAX_AHEAD, refuse_ahead, span_of
    from basketry.cats.window import Window
    from basketry.io.lines import follow
    from basketry.live.monitor import Monitor
    from basketry.resources import Budget

    max_ahead = max_ahead or DEFAULT_MAX_AHEAD
    holder, budget = Window(**limit, max_ahead=max_ahead), Budget(memory_limit, whole_process=True)
    options: dict[str, Any] = {"min_support": min_support, "min_count": min_count, "kind": kind, "threads": threads}
    watched = holder.watch(
        **options, **selected, max_results=max_results, memory_limit=budget if memory_limit else None
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    monitor = Monitor(holder, watched, sys.stdout, every, warm_up, budget)
    check_time = partial(refuse_ahead, max_ahead=span_of(max_ahead, "max_ahead")) if holder.duration else None
    arrivals = follow(data.source(), _report_bad_line if skip_bad_lines else None, check_time)
    monitor.run(arrivals, by_clock=holder.duration is not None and data.time is None and _is_a_stream(data.sources))
    if holder.n_dropped:
        remark(f"left out {holder.n_dropped:,} baskets that came after the window had passed their time")


def _limit_of(window: str | None, duration: timedelta | None) -> dict[str, Any]:
    if window is not None and duration is not None:
        raise InputError("Give only one of --window and --duration.")
    if window is None:
        return {"size": 2**62} if duration is None else {"duration": duration}
    if re.fullmatch(r"-?\d{1,18}", window):
        return {"size": whole_number(int(window), "--window")}
    if window[-1:].isalpha():
        return {"duration": parse_duration(window)}
    raise InputError(f"--window must be a number of baskets, or a span of time such as 15m, not {window!r}.")


def _is_a_stream(sources: list[str]) -> bool:
    """The baskets of a saved file all come at once, so the clock says nothing about them."""
    return all(source == "-" or (os.path.exists(source) and not os.path.isfile(source)) for source in sources)


def _report_bad_line(error: InputError) -> None:
    remark(f"skipped {in_command_line_words(str(error))}")

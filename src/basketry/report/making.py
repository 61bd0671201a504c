"""From a source to a report: one pass for the summary, and a stream of rules of which the top are kept."""

import inspect
import os
from dataclasses import replace
from typing import Any

from basketry.association.measures import measure_name
from basketry.association.mining import rules, stream_rules
from basketry.association.table import Rules
from basketry.errors import InputError
from basketry.io.sources import Source, paths_of, read
from basketry.options import Threshold, label_list, whole_number
from basketry.output.files import check_destination, replacing
from basketry.output.formats import Destination
from basketry.output.gathering import gather_top
from basketry.output.writing import Stream
from basketry.progress import Progress
from basketry.report.page import Report, render
from basketry.report.settings import ITEM_LISTS, settings_of
from basketry.report.summary import summarise
from basketry.resources import MIB, Budget
from basketry.results import ResultTable, counted

# Files above this share of the memory are read twice and never held. Packed ones can grow a hundredfold.
_HELD_SHARE = 1 / 200
_PAGE_BYTES, _PAGE_BYTES_PER_RULE = 48 * MIB, 500


def write_report(
    source: Any,
    path: Destination,
    *,
    title: str | None = None,
    max_rules: int = 50_000,
    rank_by: str = "lift",
    **options: Any,
) -> str:
    """Write one HTML file about a source of baskets and its rules, and return a line on what it holds.

    The other options are those of `basketry.rules`. Of more than `max_rules` rules, the report keeps those that are
    best in the measure `rank_by`, and says so.
    """
    if isinstance(source, ResultTable):
        raise InputError(f"A report describes baskets, and these are {source.NOUN}. Give their source, or use plot().")
    for name in options.keys() - inspect.signature(rules).parameters.keys():
        raise InputError(f"{name} is not an option for a report. Options for reading go to basketry.read.")
    Threshold(*map(options.get, ("min_support", "min_count", "top_k")))
    max_rules, rank_by = whole_number(max_rules, "max_rules"), rank_by if rank_by == "count" else measure_name(rank_by)
    if options.get("measures"):
        raise InputError("A report shows support, confidence and lift. For other measures, write the rules to a file.")
    source = Source(source)
    paths = paths_of(source.data) or []
    check_destination(path, paths)
    options |= {name: label_list(options[name], name) for name in ITEM_LISTS if options.get(name) is not None}
    options["memory_limit"] = budget = Budget.of(options.get("memory_limit"))
    options["measures"] = ["antecedent_count", "consequent_count", *{rank_by} - {"count"}]

    with Progress(options.get("progress")) as bar:
        exclude, threads = options.get("exclude") or (), options.get("threads")
        if not _are_large_files(paths, budget):
            source = Source(read(source, memory_limit=budget, threads=threads, progress=bar))
        summary = summarise(source, exclude, memory_limit=budget, threads=threads, progress=bar)
        if options.get("without") is not None:
            options["without"] = read(options["without"], memory_limit=budget, like=summary.vocabulary)
            summary = summary.less(summarise(options["without"], exclude))
    source.options = replace(source.options, remark=None)
    with Stream(stream_rules(source, **options)) as stream:
        top = gather_top(stream, max_rules, rank_by)

    budget.require(_PAGE_BYTES + _PAGE_BYTES_PER_RULE * top.n_rows, "for the report", "Lower max_rules.")
    assert isinstance(stream.model, Rules)
    if stream.model.n_baskets != summary.n_baskets:
        raise InputError(
            "The source changed between the two reads of a report. Wait until it is whole, or read a copy."
        )
    settings = settings_of(source, summary, stream.model, stream.n_rows, options)
    page = render(Report(title or _title(paths), settings, summary, top, stream.n_rows, rank_by.replace("_", " ")))
    with replacing(path) as file:
        file.write(page.encode())
    which = f"the top {top.n_rows:,} of " if top.n_rows < stream.n_rows else ""
    return f"a report on {which}{stream.describe()}"


def _are_large_files(paths: list[str], budget: Budget) -> bool:
    return all(map(os.path.isfile, paths)) and sum(map(os.path.getsize, paths)) > _HELD_SHARE * budget.available()


def _title(paths: list[str]) -> str:
    """It names no folder, since a report is sent on."""
    if not paths or paths == ["-"]:
        return "What goes together"
    more = f" and {counted(len(paths) - 1, 'more files')}" if len(paths) > 1 else ""
    return f"What goes together in {os.path.basename(paths[0])}{more}"

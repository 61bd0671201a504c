"""Results on their way out.

Commands run in a new process and are timed whole, from the interpreter's start to the finished file. The peer is a
process that reads the same file, mines it with pyfim, and writes with the `json` module or with pandas. Frames are
timed from results in memory, against a frame made from pyfim's list. Each file's rows are counted and checked.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

import basketry as bk
from basketry.report.making import write_report
from benchmarks.common import DATA, PROJECT, Page, as_lists, fimi, in_fresh_process, pyfim, scratch, timed

SOURCE = fimi("mushroom")
SMALL, LARGE, HUGE = (3000, 1200, 600) if "--quick" in sys.argv else (3000, 500, 163)
MIB = 2**20

OURS = """
    import io, sys
    from basketry.cli import run
    sys.stderr = io.StringIO()
    result = run(["mine", {source!r}, "--min-count", "{min_count}", "-o", {path!r}, *{more!r}])
"""
PEER = """
    import fim, json
    baskets = [list(map(int, line.split())) for line in open({source!r})]
    found = fim.fpgrowth(baskets, target="s", supp=-{min_count}, report="a")
    rows = ((sorted(items), count, count / len(baskets)) for items, count in found)
    if {path!r}.endswith(".parquet"):
        import pandas
        pandas.DataFrame(rows, columns=["items", "count", "support"]).to_parquet({path!r})
    else:
        with open({path!r}, "w") as file:
            file.writelines(json.dumps(dict(items=i, count=c, support=s)) + "\\n" for i, c, s in rows)
    result = len(found)
"""


def process(code: str, min_count: int, path: Path | str, *more: str, repeats: int = 1) -> tuple[float, int, float]:
    program = code.format(source=str(SOURCE), min_count=min_count, path=str(path), more=more)
    seconds, (result, peak) = timed(lambda: in_fresh_process(program), repeats)
    return seconds, result, peak / MIB


def rows_in(path: Path) -> int:
    if path.suffix == ".parquet":
        return pl.scan_parquet(path).select(pl.len()).collect().item()
    if path.suffix == ".xlsx":
        return pl.read_excel(path).height
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(MIB), b"")) - (path.suffix == ".csv")


def files(folder: Path) -> Iterator[tuple[Any, ...]]:
    for min_count in (SMALL, LARGE):
        expected = bk.count(SOURCE, min_count=min_count)
        for extension in ("jsonl", "csv", "dat", "spmf", "parquet", *["xlsx"] * (min_count == SMALL)):
            path = folder / f"itemsets.{extension}"
            seconds, status, peak = process(OURS, min_count, path, repeats=1 + 2 * (extension == "jsonl"))
            assert (status, rows_in(path)) == (0, expected)
            path.unlink()
            peer = ["", "", ""]
            if extension in ("jsonl", "parquet"):
                peer_seconds, n_found, peer_peak = process(PEER, min_count, path)
                # pyfim leaves out the itemset of the items that are in every basket.
                assert n_found == expected - 1
                peer = [peer_seconds, peer_peak, peer_seconds / seconds]
                path.unlink()
            yield expected, extension, seconds, peak, *peer


def streams() -> Iterator[tuple[Any, ...]]:
    expected = bk.count(SOURCE, min_count=HUGE)
    for format in ("jsonl", "fimi", "parquet"):
        seconds, status, peak = process(OURS, HUGE, os.devnull, "--format", format, "--memory-limit", "512MiB")
        assert status == 0
        yield expected, format, seconds, expected / seconds / 1e6, peak


def frames() -> Iterator[tuple[Any, ...]]:
    baskets = as_lists(SOURCE)
    for min_count in (SMALL, LARGE):
        sets, found = bk.mine(SOURCE, min_count=min_count), pyfim(baskets, "all", min_count)

        def columns(found: list[tuple[tuple[int, ...], int]] = found) -> dict[str, list[Any]]:
            counts = [count for _, count in found]
            supports = [count / len(baskets) for count in counts]
            return {"items": [sorted(items) for items, _ in found], "count": counts, "support": supports}

        peers = {
            "to_polars": lambda: pl.from_arrow(pa.table(columns())),
            "to_pandas": lambda: pd.DataFrame(columns()),
            "to_dict": lambda found=found: {frozenset(items): count for items, count in found},
        }
        for name, peer in peers.items():
            repeats = 5 if min_count == SMALL else 1
            seconds, n_ours = timed(lambda sets=sets, name=name: len(getattr(sets, name)()), repeats)
            peer_seconds, n_theirs = timed(lambda peer=peer: len(peer()), repeats)
            assert n_ours == n_theirs + 1
            yield len(sets), f"`{name}()`", seconds, peer_seconds, peer_seconds / seconds


def starts(folder: Path) -> Iterator[tuple[Any, ...]]:
    environment = os.environ | {"BASKETRY_CACHE_DIR": str(folder / "kernels"), "PYTHONPYCACHEPREFIX": str(folder)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    mine = ["mine", "examples/baskets.csv", "--min-support", "5%"]

    def run(*arguments: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=PROJECT, env=environment, check=True, capture_output=True, text=True)

    # An installer leaves the libraries' bytecode behind, and no kernels.
    run("-c", "import basketry.cli, basketry.mining; basketry.cli.run(['--help'])")
    floor, _ = timed(lambda: run("-c", "import numba"))
    seconds, first = timed(lambda: run("-m", "basketry", *mine), 1)
    assert first.stderr.count("compiling") == 1
    yield "The first run ever", seconds, 20.0, seconds / floor
    seconds, warm = timed(lambda: run("-m", "basketry", *mine), 5)
    assert warm.stdout == first.stdout
    yield "Each later run", seconds, 1.2, seconds / floor
    seconds, _ = timed(lambda: run("-m", "basketry", "--help"))
    yield "`--help`", seconds, "", seconds / floor


def report(folder: Path) -> Iterator[tuple[float, ...]]:
    from playwright.sync_api import sync_playwright

    # The time from an event to the frame that shows its result.
    react = """async ([selector, value]) => {
        const target = document.querySelector(selector), started = performance.now();
        if (value === null) target.click();
        else Object.assign(target, { value }).dispatchEvent(new Event("input", { bubbles: true }));
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        const table = performance.now() - started;
        clearTimeout(scatterTimer);
        await drawScatter();
        return [table / 1000, (performance.now() - started) / 1000];
    }"""
    actions = [("[name=search]", "milk"), ("[name=lift]", "2"), ("th[data-column=antecedent]", None), ("#reset", None)]
    baskets, path = bk.read(DATA / "real" / "groceries.csv"), folder / "report.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for n_rules in (500, 500, 50_000):
            options = {"min_count": 8, "min_confidence": 0.1, "max_rules": n_rules}
            writing, _ = timed(lambda options=options: write_report(baskets, path, **options), 1)
            page, started = browser.new_page(offline=True), time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-drawn]")
            opening = time.perf_counter() - started
            assert page.inner_text("#status") == f"{n_rules:,} rules"
            table, scatter = zip(*(page.evaluate(react, action) for action in actions), strict=True)
            page.close()
            yield n_rules, path.stat().st_size / MIB, writing, opening, max(table), statistics.median(scatter)


def main() -> None:
    page = Page("writing", __doc__)
    with tempfile.TemporaryDirectory(dir=scratch("")) as name:
        folder = Path(name)
        header = ["`basketry mine` on examples/baskets.csv", "Seconds", "Target", "Times `import numba`"]
        page.table("Starting", header, starts(folder))
        process(OURS, SMALL, os.devnull, "--format", "jsonl")
        header = ["Itemsets", "Format", "Seconds", "Peak MiB", "Peer's seconds", "Peer's MiB", "Times faster"]
        page.table("From mushroom.dat to a file", header, files(folder))
        header = ["Itemsets", "Format", "Seconds", "Million a second", "Peak MiB"]
        page.table("To the null device, with `--memory-limit 512MiB`", header, streams())
        page.table("To a frame", ["Itemsets", "Call", "Seconds", "Peer's seconds", "Times faster"], frames())
        if shutil.which("chromium"):
            # The first report only warms the kernels and the browser.
            _, few, many = report(folder)
            header = ["Rules", "MiB", "To write", "To open", "Slowest filter or sort", "With the scatter redrawn"]
            ratios = ["Ratio", *(large / small for large, small in zip(many[1:], few[1:], strict=True))]
            page.table("The report on groceries.csv in headless Chromium, in seconds", header, [few, many, ratios])


if __name__ == "__main__":
    main()

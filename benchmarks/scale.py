"""Up to 100 million baskets in 1 GiB.

The scale experiment of El-Hajj and Zaïane: closed itemsets at a support of 0.01%, in baskets of 24 among 100,000 items.
The data comes from `basketry generate` with seed 1 and its default 10,000 patterns of 4; the paper does not give its
own pattern settings. Each figure is one warm run of `basketry mine` in a fresh process, from the text file to a file of
results. Memory is the peak resident size of that whole process; the system's file cache is not limited. Runs on the
same baskets must give the same itemsets. pyfim only counts them, with FP-growth, from lists already in memory.
It takes 14 GB of disk for the text and about as much for temporary data. `--small` uses a tenth of the baskets.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from basketry.quest import Quest
from benchmarks.common import Page, in_fresh_process, plot, scratch

SUPPORT = 0.0001
HEADER = ["Million baskets", "Algorithm", "Limit", "Itemsets", "Seconds", "Microseconds a basket", "Peak MiB"]
RUNS = {
    5: [("auto", None), ("auto", "1GiB")],
    10: [("auto", None), ("auto", "512MiB")],
    25: [("auto", "1GiB"), ("cofi", "1GiB")],
    50: [("auto", "1GiB")],
    75: [("auto", "1GiB")],
    100: [("auto", "1GiB")],
}


def growing(path: Path, sizes: list[int]) -> Iterator[None]:
    """Append baskets to the file, and pause at each size."""
    pieces, rest, written = Quest(sizes[-1], 100_000, 24, seed=1).text(), memoryview(b""), 0
    for size in sizes:
        with path.open("ab") as file:
            while written < size:
                rest = rest or next(pieces)
                ends = np.flatnonzero(np.frombuffer(rest, np.uint8) == ord("\n"))[: size - written]
                file.write(rest[: ends[-1] + 1])
                rest, written = rest[ends[-1] + 1 :], written + len(ends)
            os.fsync(file.fileno())
        yield


def mine(path: Path, algorithm: str, limit: str | None) -> tuple[float, int, set[frozenset[str]]]:
    """Seconds, peak MiB, and the lines of the result."""
    output = path.with_name("closed.dat")
    arguments = ["mine", str(path), f"--min-support={SUPPORT}", "--kind=closed", f"--algorithm={algorithm}"]
    arguments += ["-o", str(output), *[f"--memory-limit={limit}"] * bool(limit)]
    code = f"""
        import sys, time
        started = time.perf_counter()
        from basketry.cli import main
        sys.argv[1:] = {arguments!r}
        try:
            main()
        except SystemExit as stop:
            assert not stop.code
        result = time.perf_counter() - started
    """
    seconds, peak = in_fresh_process(code)
    return seconds, peak >> 20, {frozenset(line.split()) for line in output.read_text().splitlines()}


def peer(path: Path, n_baskets: int) -> tuple[float, int, int]:
    """Seconds, itemsets and peak MiB."""
    code = f"""
        from benchmarks.common import Path, as_lists, pyfim, timed
        lists = as_lists(Path({str(path)!r}))
        seconds, found = timed(lambda: pyfim(lists, "closed", {round(SUPPORT * n_baskets)}), 1)
        result = seconds, int(sum(found.values()))
    """
    (seconds, n_itemsets), peak = in_fresh_process(code)
    return seconds, n_itemsets, peak >> 20


def runs(path: Path, million: int) -> Iterator[list[Any]]:
    stages = growing(path, [million * 2, *(size * million for size in RUNS)])
    next(stages)
    for algorithm in ("auto", "cofi"):
        mine(path, algorithm, "600MiB")
    for (size, settings), _ in zip(RUNS.items(), stages, strict=True):
        first = None
        for algorithm, limit in settings:
            seconds, peak, found = mine(path, algorithm, limit)
            if found != (first := first or found):
                raise SystemExit(f"{algorithm} within {limit} gave other itemsets")
            yield [size, algorithm, limit or "none", len(found), seconds, seconds / size * 1e6 / million, peak]
        if size == min(RUNS):
            seconds, n_itemsets, peak = peer(path, size * million)
            if n_itemsets != len(found):
                raise SystemExit(f"pyfim found {n_itemsets} itemsets")
            yield [size, "pyfim", "none", n_itemsets, seconds, seconds / size * 1e6 / million, peak]


def main() -> None:
    page = Page("scale", __doc__)
    with tempfile.TemporaryDirectory(dir=scratch("")) as folder:
        rows = page.table("Runs", HEADER, runs(Path(folder, "baskets.dat"), 10**5 if "--small" in sys.argv else 10**6))
    seconds = {tuple(row[:3]): row[4] for row in rows}
    unlimited = seconds[5, "auto", "none"]
    ratios = [
        ["pyfim / ours, at 5M", seconds[5, "pyfim", "none"] / unlimited],
        ["A basket at 100M in 1 GiB / at 5M with no limit", seconds[100, "auto", "1GiB"] / 20 / unlimited],
        ["10M in 512 MiB / with no limit", seconds[10, "auto", "512MiB"] / seconds[10, "auto", "none"]],
    ]
    page.table("Ratios of times", ["Runs", "Ratio"], ratios)
    limited = [row for row in rows if row[1:3] == ["auto", "1GiB"]]
    plot("scale.svg", HEADER, limited, {"Seconds": ["Seconds"], "MiB": ["Peak MiB"]})
    page.say("![Time and memory within 1 GiB](scale.svg)")


if __name__ == "__main__":
    main()

"""Other shapes of data.

Seeded synthetic files, mined by the method of [the suite](suite.md). pyfim's time is that of the faster of its two
algorithms, in one run each. A time of 30 means that it was stopped there. Otherwise its number of itemsets must equal
ours. The second table mines ten times as many baskets at the same support, each in a fresh process, and gives the
memory above that of a process that mined a tiny file.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

import numpy as np

import basketry as bk
from benchmarks.common import Page, in_fresh_process, scratch
from benchmarks.suite import HEADER, against_pyfim, summary

Lists = list[list[Any]]
PEER_SECONDS = 30


def zipf_clicks(rng: np.random.Generator, n_baskets: int = 500_000) -> Lists:
    shares = 1 / np.arange(1, 50_001) ** 1.05
    lengths = rng.geometric(1 / 7, n_baskets)
    clicks = rng.choice(len(shares), lengths.sum(), p=shares / shares.sum())
    return [list(set(visit.tolist())) for visit in np.split(clicks, lengths.cumsum()[:-1])]


def wide_dense(rng: np.random.Generator, n_baskets: int = 20_000) -> Lists:
    """150 columns of three values each, drawn from eight hidden classes."""
    usual = rng.integers(3, size=(8, 150))[rng.integers(8, size=n_baskets)]
    values = np.where(rng.random(usual.shape) < 0.45, usual, rng.integers(3, size=usual.shape))
    return (values + 3 * np.arange(150)).tolist()


def few_rows(rng: np.random.Generator) -> Lists:
    """60 rows of about 1,500 items among 10,000, like a table of genes."""
    return [np.flatnonzero(row).tolist() for row in rng.random((60, 10_000)) < rng.beta(2, 11, 10_000)]


def long_baskets(rng: np.random.Generator, n_baskets: int = 5000) -> Lists:
    """About 500 items each, among 20,000."""
    shares = np.minimum(8 / np.arange(20, 20_020) ** 0.66, 0.3)
    return [np.flatnonzero(rng.random(len(shares)) < shares).tolist() for _ in range(n_baskets)]


def string_labels(rng: np.random.Generator, n_baskets: int = 400_000) -> Lists:
    baskets = bk.generate(n_baskets=n_baskets, n_items=5000, basket_len=12, seed=int(rng.integers(1000)))
    return [[f"product {item}" for item in basket] for basket in baskets]


SHAPES: dict[Callable[..., Lists], dict[str, int]] = {
    zipf_clicks: {"all": 40, "closed": 40, "maximal": 40},
    wide_dense: {"all": 1900, "closed": 1900, "maximal": 1900},
    few_rows: {"closed": 9, "maximal": 9},
    long_baskets: {"all": 130, "closed": 130, "maximal": 130},
    string_labels: {"all": 80, "closed": 80, "maximal": 80},
}


def written(shape: Callable[..., Lists], *size: int) -> Path:
    """A FIMI file, or a CSV file for strings."""
    path = scratch(shape.__name__ + (".csv" if shape is string_labels else ".dat"))
    separator = "," if shape is string_labels else " "
    with path.open("w") as file:
        file.writelines(separator.join(map(str, row)) + "\n" for row in shape(np.random.default_rng(2027), *size))
    return path


def peer_seconds(path: Path, kind: str, min_count: int) -> tuple[float, int]:
    best = (float(PEER_SECONDS), -1)
    for method in ("eclat", "fpgrowth"):
        code = f"""
            from benchmarks.common import pyfim, timed
            lines = open({str(path)!r}).read().splitlines()
            lists = [line.split(",") if {path.suffix == ".csv"} else list(map(int, line.split())) for line in lines]
            seconds, found = timed(lambda: pyfim(lists, {kind!r}, {min_count}, {method!r}), 1)
            result = seconds, len(found) if {kind!r} == "all" else int(sum(found.values()))
        """
        with suppress(TimeoutExpired):
            best = min(best, tuple(in_fresh_process(code, best[0] + 4)[0]))
    return best


def speeds() -> Iterator[list[Any]]:
    for shape, thresholds in SHAPES.items():
        path = written(shape)
        for kind, min_count in thresholds.items():
            seconds, n_itemsets = peer_seconds(path, kind, min_count)
            row, found = against_pyfim(path, kind, min_count, seconds)
            if len(found) != n_itemsets and seconds < PEER_SECONDS:
                raise SystemExit(f"{shape.__name__}, {kind}: we found {len(found)} itemsets, and pyfim {n_itemsets}")
            yield [shape.__name__.replace("_", " "), *row]
        path.unlink()


def growth() -> Iterator[list[Any]]:
    for shape, n_baskets, support in (
        (zipf_clicks, 300_000, 2e-4),
        (wide_dense, 20_000, 0.11),
        (long_baskets, 5000, 0.03),
    ):
        figures = []
        for size in (n_baskets, 10 * n_baskets):
            path = written(shape, size)
            code = f"""
                import basketry as bk, psutil
                from benchmarks.common import timed
                bk.mine([[1, 2]], min_count=1)
                idle = psutil.Process().memory_info().rss
                mine = lambda: len(bk.mine({str(path)!r}, min_support={support}, kind="closed"))
                result = idle, *timed(mine)
            """
            (idle, seconds, n_itemsets), peak = in_fresh_process(code)
            figures.append((n_itemsets, seconds, (peak - idle) >> 20))
            path.unlink()
        yield [
            shape.__name__.replace("_", " "),
            n_baskets,
            *(cell for pair in zip(*figures, strict=True) for cell in pair),
        ]


def main() -> None:
    page = Page("shapes", __doc__)
    page.say(summary(page.table("Speed", HEADER, speeds())))
    columns = [f"{figure}{size}" for figure in ("Itemsets", "Seconds", "MiB") for size in ("", " at 10x")]
    page.table("Ten times the baskets, closed", ["Data", "Baskets", *columns], growth())


if __name__ == "__main__":
    main()

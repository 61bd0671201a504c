"""The store.

The baskets are quest-T10-1M. Times are warm, with the file in the system's cache, and every change is synced to the
disk. Building reads the FIMI file into a new store. Opening checks every checksum; loading also sets up the tree.
Adding writes to the log, and a loaded tree catches up when it is next used.
"""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import basketry as bk
from benchmarks.common import Page, fimi, scratch, timed

BATCH = 1000
N_BATCHES = 40


def build(path: Path, source: Any) -> None:
    path.unlink(missing_ok=True)
    with bk.Store(path) as store:
        store.add_many(source)


def reopen(path: Path, load: bool) -> int:
    with bk.Store(path) as store:
        if load:
            store.refresh()
        return len(store)


def opening(path: Path, source: Path, n_baskets: int) -> Iterator[tuple[Any, ...]]:
    built, _ = timed(partial(build, path, source))
    yield "Build", built, 1.0
    for step, load in (("Open", False), ("Open and load the tree", True)):
        seconds, size = timed(partial(reopen, path, load), 5)
        assert size == n_baskets
        yield step, seconds, seconds / built


def updates(large: Path, small: Path, baskets: bk.Baskets) -> Iterator[tuple[Any, ...]]:
    """Each batch is added and then removed, so that both stores keep their sizes."""
    build(small, bk.Baskets(baskets.rows.between(0, 10_000), baskets.vocabulary))
    costs = []
    for path in (small, large):
        with bk.Store(path) as store:
            size, adds, refreshes, removals = len(store), [], [], []
            store.refresh()
            for first in range(20_000, 20_000 + N_BATCHES * BATCH, BATCH):
                batch = [
                    [*basket, -first]
                    for basket in bk.Baskets(baskets.rows.between(first, first + BATCH), baskets.vocabulary)
                ]
                adds.append(timed(partial(store.add_many, batch), 1)[0] * 1000)
                refreshes.append(timed(store.refresh, 1)[0] * 1000)
                removals.append(timed(partial(store.remove_many, batch), 1)[0] * 1000)
            assert len(store) == size
        costs.append([statistics.median(adds), statistics.mean(adds), *map(statistics.median, (refreshes, removals))])
        yield size, *costs[-1]
    yield "larger / smaller", *(second / first for first, second in zip(*costs, strict=True))


def main() -> None:
    page, source = Page("store", __doc__), fimi("quest-T10-1M")
    baskets = bk.read(source)
    with TemporaryDirectory(dir=scratch("")) as folder:
        large, small = Path(folder, "large.store"), Path(folder, "small.store")
        page.table("Opening", ("Step", "Seconds", "Share of building"), opening(large, source, len(baskets)))
        page.say(f"The store takes {large.stat().st_size / source.stat().st_size:.0%} of the FIMI file's size.")
        assert bk.mine(large, min_support=0.005).to_dict() == bk.mine(baskets, min_support=0.005).to_dict()
        page.table(
            f"Milliseconds for a batch of {BATCH:,} baskets, over {N_BATCHES} batches",
            ("Baskets in the store", "Add, median", "Add, mean", "Tree catches up, median", "Remove, median"),
            updates(large, small, baskets),
        )


if __name__ == "__main__":
    main()

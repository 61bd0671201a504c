"""The CATS tree.

Everything is timed warm, in one process, on all cores. pyfim gets lists that are already in memory, and runs its
FP-growth. `--small` runs every table on a tenth of the data, to try the script.
"""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import basketry as bk
from basketry.options import least_count
from basketry.rows import Rows
from basketry.vocabulary import Vocabulary
from benchmarks.common import Page, as_lists, fimi, pyfim, timed, warm_up

MILLION = 100_000 if "--small" in sys.argv else 1_000_000
SUPPORTS = (0.005, 0.004, 0.003, 0.0025, 0.002, 0.00175, 0.0015)
MINE_MANY_HEADER = (
    "Step",
    "Itemsets",
    "Tree (s)",
    "Tree, FELINE (s)",
    "From the file (s)",
    "pyfim (s)",
    "pyfim / tree",
)
MIB = 2**20


def build_once_mine_many(path: Path) -> Iterator[tuple[Any, ...]]:
    """Table 5.1 of the thesis: a row for the build, one for each support, and the totals."""
    lists = as_lists(path)
    for algorithm in ("auto", "feline"):
        bk.mine(bk.CatsTree(lists[:20_000]), min_support=SUPPORTS[0], algorithm=algorithm)
    build, tree = timed(lambda: bk.CatsTree(path))
    yield "build", "", build, build, "", "", ""
    totals = np.array([build, build, 0, 0])
    for support in SUPPORTS:
        mine = partial(bk.mine, min_support=support)
        runs = [
            timed(run, 1) for run in (partial(mine, tree), partial(mine, tree, algorithm="feline"), partial(mine, path))
        ]
        peer, expected = timed(partial(pyfim, lists, "all", least_count(support, len(lists))), 1)
        expected = {frozenset(items): count for items, count in expected}
        assert all(found.to_dict() == expected for _, found in runs)
        seconds = [*(taken for taken, _ in runs), peer]
        totals += seconds
        yield f"{support:.3%}", len(expected), *seconds, peer / seconds[0]
    yield "total", "", *totals.tolist(), float(totals[3] / totals[0])


def prefix_tree_nodes(baskets: bk.Baskets) -> int:
    """In the order of global counts, as in an FP-tree: the distinct prefixes, told apart by 64-bit hashes."""
    counts = baskets.rows.item_counts(len(baskets.vocabulary))
    rows = baskets.rows.recoded(np.argsort(np.argsort(-counts, kind="stable")).astype(np.int32)).sorted_within()
    sums = np.append(0, np.cumsum(np.random.default_rng(0).integers(2**63, size=len(counts))[rows.items]))
    prefixes = np.sort(sums[1:] - np.repeat(sums[rows.offsets[:-1]], rows.lengths))
    return int(np.count_nonzero(np.diff(prefixes))) + 1


def sizes(names: list[str]) -> Iterator[tuple[Any, ...]]:
    for name in names:
        path = fimi(name)
        tree, size = bk.CatsTree(path), path.stat().st_size
        shape, fixed = tree.shape(), prefix_tree_nodes(bk.read(path))
        items = shape["node_items"]
        yield name, size / MIB, tree.nbytes / MIB, tree.nbytes / size, shape["nodes"], items, fixed, items / fixed


def microseconds_each(change: Any, baskets: list[Any]) -> float:
    def run() -> None:
        for basket in baskets:
            change(basket)

    return timed(run, 1)[0] / len(baskets) * 1e6


def single_changes() -> Iterator[tuple[Any, ...]]:
    for name in ("retail", "BMS-WebView-2", "mushroom"):
        lists, tree = as_lists(fimi(name)), bk.CatsTree()
        bk.CatsTree().add([1])
        add = microseconds_each(tree.add, lists)
        remove = microseconds_each(tree.remove, lists)
        assert len(tree) == 0
        yield name, add, remove, remove / add


def growth() -> Iterator[tuple[Any, ...]]:
    data = bk.generate(n_baskets=10 * MILLION + MILLION // 5, n_items=10_000, basket_len=10, seed=1)

    def part(start: int, stop: int) -> bk.Baskets:
        return bk.Baskets(data.rows.between(start, stop), data.vocabulary)

    batch = part(10 * MILLION, 10 * MILLION + MILLION // 10)
    singles, costs = list(map(list, part(10 * MILLION + MILLION // 10, data.rows.n_rows))), []
    for size in (MILLION, 10 * MILLION):
        build, tree = timed(partial(bk.CatsTree, part(0, size)), 1)
        cost = [build / size * 1e6]
        cost += [timed(partial(change, batch), 1)[0] / len(batch) * 1e6 for change in (tree.add_many, tree.remove_many)]
        cost += [microseconds_each(change, singles) for change in (tree.add, tree.remove)]
        assert len(tree) == size
        costs.append(cost)
        yield size, *cost, cost[2] / cost[1], cost[4] / cost[3]
    yield "larger / smaller", *(large / small for small, large in zip(*costs, strict=True)), "", ""


def drifting_baskets(first: int, n_baskets: int) -> bk.Baskets:
    """Eight items in each, one from each eighth of 4,000 labels that move on by one for every two baskets."""
    chance = np.random.default_rng(first)
    items = chance.integers(500, size=(n_baskets, 8)) + np.arange(0, 4000, 500) + np.arange(n_baskets)[:, None] // 2
    rows = Rows(np.arange(n_baskets + 1) * 8, items.ravel().astype(np.int32), np.ones(n_baskets, np.int64))
    return bk.Baskets(rows, Vocabulary(range(first // 2, first // 2 + n_baskets // 2 + 4001)))


def sliding() -> Iterator[tuple[Any, ...]]:
    window, step, process = bk.Window(size=MILLION // 10), MILLION // 50, psutil.Process()
    for start, stop in pairwise(range(0, 10 * MILLION + 1, 2 * MILLION)):
        seconds, peaks = 0.0, []
        for first in range(start, stop - step, step):
            seconds += timed(partial(window.add_many, drifting_baskets(first, step)), 1)[0]
            peaks.append((window.nbytes, process.memory_info().rss, len(window.vocabulary)))
        single = microseconds_each(window.add, list(drifting_baskets(stop - step, step)))
        tree, resident, labels = np.max(peaks, axis=0).tolist()
        assert len(window) == window.size
        yield stop, seconds / (stop - start - step) * 1e6, single, tree / MIB, resident / MIB, labels


def main() -> None:
    warm_up()
    page, quest = Page("tree", __doc__), "T10I4D100K" if "--small" in sys.argv else "quest-T10-1M"
    page.table(
        f"A window of {MILLION // 10:,} baskets, with ever new labels",
        (
            "Baskets seen",
            "In batches (µs each)",
            "One by one (µs)",
            "Peak tree (MiB)",
            "Peak process (MiB)",
            "Peak labels",
        ),
        sliding(),
    )
    page.table(
        "One basket at a time, from Python", ("Data", "add (µs)", "remove (µs)", "remove / add"), single_changes()
    )
    page.table(
        "Size",
        (
            "Data",
            "File (MiB)",
            "Tree (MiB)",
            "Tree / file",
            "Nodes",
            "Items in nodes",
            "Prefix tree's nodes",
            "Items / those",
        ),
        sizes([quest, "retail", "connect"]),
    )
    page.table(
        "Microseconds for each Quest basket, as the tree grows",
        ("Baskets", "Build", "add_many", "remove_many", "add", "remove", "remove_many / add_many", "remove / add"),
        growth(),
    )
    page.table(f"Build once, mine many: {quest}, all itemsets", MINE_MANY_HEADER, build_once_mine_many(fimi(quest)))


if __name__ == "__main__":
    main()

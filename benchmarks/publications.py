"""The experiments of the two publications.

Six are from Cheung's thesis on the CATS tree (2003), and two from El-Hajj and Zaïane's *Finding All Frequent Patterns
Starting from the Closure*. The data comes from `basketry generate`. Unless a table says otherwise it has the thesis's
settings: baskets of 10 among 23,890 items, patterns of 4, and all itemsets at a support of 0.15%.

Times are seconds, from one run each. basketry reads the text file and uses all cores. The peers are pyfim's FP-growth
and Apriori, on one core, from lists that are already in memory: the thesis calls that cached. Every miner must find
the same number of itemsets. The memory premium is how much larger the tree is than the text file.
`--small` is a quick trial at a tenth of most sizes.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import basketry as bk
from basketry.baskets import Baskets
from basketry.options import least_count
from basketry.quest import Quest
from benchmarks.common import Page, as_lists, in_fresh_process, plot, pyfim, scratch, timed, warm_up
from benchmarks.tree import MINE_MANY_HEADER, build_once_mine_many

SUPPORT, N_ITEMS, STEP, MIB = 0.0015, 23_890, 50_000, 2**20
PEERS = {"fpgrowth": "FP-growth", "apriori": "Apriori"}
TIMES = ["Build tree", "FELINE", "auto, no tree", *PEERS.values()]
SIZES = ["Tree (MiB)", "File (MiB)"]
SINGLE_PASS = ["Itemsets", *TIMES, *SIZES, "Premium (%)"]

once = partial(timed, repeats=1)


def write(folder: Path, n_baskets: int, n_items: int = N_ITEMS, basket_len: int = 10) -> Path:
    path = folder / "baskets.dat"
    with path.open("wb") as file:
        file.writelines(Quest(n_baskets, n_items, basket_len, seed=1).text())
    return path


def peer_times(lists: list[list[int]], expected: int) -> Iterator[float]:
    for method in PEERS:
        seconds, found = once(partial(pyfim, lists, "all", least_count(SUPPORT, len(lists)), method))
        assert len(found) == expected
        yield seconds


def single_pass(path: Path, with_peers: bool = True) -> tuple[Any, ...]:
    building, tree = once(lambda: bk.CatsTree(path))
    feline, found = once(lambda: bk.mine(tree, min_support=SUPPORT, algorithm="feline"))
    auto, direct = once(lambda: bk.mine(path, min_support=SUPPORT))
    assert found.to_dict() == direct.to_dict()
    peers = peer_times(as_lists(path), len(found)) if with_peers else ["-"] * len(PEERS)
    size = path.stat().st_size
    return len(found), building, feline, auto, *peers, tree.nbytes / MIB, size / MIB, 100 * (tree.nbytes / size - 1)


def mining_many(path: Path, ways: list[str]) -> Iterator[tuple[Any, ...]]:
    totals = [0.0] * len(ways)
    *rows, _ = build_once_mine_many(path)
    for step, row in enumerate(rows):
        totals = [total + (row[MINE_MANY_HEADER.index(way)] or 0) for total, way in zip(totals, ways, strict=True)]
        yield step, *row[:2], *totals


def steps(baskets: Baskets, step: int) -> Iterator[Baskets]:
    for start in range(0, len(baskets), step):
        yield Baskets(baskets.rows.between(start, start + step), baskets.vocabulary)


def incremental(path: Path) -> Iterator[tuple[float, ...]]:
    tree, lists, totals = bk.CatsTree(), as_lists(path), [0.0] * (1 + len(PEERS))
    for batch in steps(bk.read(path), STEP):
        adding, _ = once(partial(tree.add_many, batch))
        mining, found = once(lambda: bk.mine(tree, min_support=SUPPORT, algorithm="feline"))
        seconds = [adding + mining, *peer_times(lists[: len(tree)], len(found))]
        totals = [total + more for total, more in zip(totals, seconds, strict=True)]
        yield len(tree), adding, mining, *totals


def sliding(path: Path, size: int = 2 * STEP) -> Iterator[tuple[float, ...]]:
    """The cumulated time of three ways to keep a window, which is mined after every `size` baskets."""
    lists, parts = as_lists(path), list(steps(bk.read(path), size))
    columns, answers = [], []
    for batch_size in (1, STEP, size):
        window, seconds, found = bk.Window(size=size), [], []
        for number, part in enumerate(parts):
            started = time.perf_counter()
            if batch_size == 1:
                for basket in lists[number * size : (number + 1) * size]:
                    window.add(basket)
            else:
                for batch in steps(part, batch_size):
                    window.add_many(batch)
            found.append(bk.mine(window, min_support=SUPPORT, algorithm="feline"))
            seconds.append(time.perf_counter() - started)
        columns.append(accumulate(seconds))
        answers.append([itemsets.to_dict() for itemsets in found])
    assert answers[0] == answers[1] == answers[2]
    return zip(range(size, len(lists) + 1, size), *columns, strict=True)


def memory(path: Path, min_count: int) -> tuple[float, ...]:
    def ours(algorithm: str) -> tuple[int, int]:
        options = {"min_count": min_count, "kind": "closed", "algorithm": algorithm}
        return in_fresh_process(f"import basketry; result = len(basketry.mine({str(path)!r}, **{options}))")

    theirs = f"""
        import psutil
        from benchmarks.common import Path, as_lists, pyfim, warm_up
        lists = as_lists(Path({str(path)!r}))
        loaded = psutil.Process().memory_info().rss
        result = len(pyfim(lists, "closed", {min_count}, keep=True)), loaded
    """
    (n_auto, auto), (n_cofi, cofi) = ours("auto"), ours("cofi")
    (n_peer, loaded), peer = in_fresh_process(theirs)
    assert n_auto == n_cofi == n_peer
    return n_auto, auto / MIB, cofi / MIB, peer / MIB, (peer - loaded) / MIB, peer / auto


def experiments(
    folder: Path, scale: int
) -> Iterator[tuple[str, str, str, list[str], Iterator[tuple[Any, ...]], dict[str, list[str]]]]:
    """Each as its name, title, remark, header, rows and panels. `scale` divides the numbers of baskets."""
    million, quarter, both = 1_000_000 // scale, 250_000 // scale, {"Seconds": TIMES, "MiB": SIZES}
    smaller = f"This runs on {quarter:,} baskets, where the thesis has 1,000,000."
    sizes = (quarter, 2 * quarter, million, 2 * million, 4 * million)
    rows = ((n, *single_pass(write(folder, n), with_peers=n <= million)) for n in sizes)
    remark = f"The peers stop at {million:,} baskets, to keep the run short."
    yield "baskets", "Thesis 1: the number of baskets", remark, ["Baskets", *SINGLE_PASS], rows, both

    ways = [name for name in MINE_MANY_HEADER if name.endswith("(s)")]
    remark = f"{million:,} baskets. Times are cumulated. Step 0 builds the tree, and each later step mines it."
    rows, header = mining_many(write(folder, million), ways), ["Step", "Support", "Itemsets", *ways]
    yield "support", "Thesis 2: build once, mine many", remark, header, rows, {"Seconds": ways}

    rows = ((length, *single_pass(write(folder, quarter, basket_len=length))) for length in (4, 6, 8, 10, 12))
    yield "length", "Thesis 3: the length of baskets", smaller, ["Basket length", *SINGLE_PASS], rows, both

    rows = ((n, *single_pass(write(folder, quarter, n_items=n))) for n in (2500, 5000, 10_000, 20_000, 30_000))
    yield "items", "Thesis 4: the number of items", smaller, ["Items", *SINGLE_PASS], rows, both

    total = max(2 * quarter, 4 * STEP)
    remark = f"The stream ends at {total:,} baskets, where the thesis's data has 1,000,000."
    each, cumulated = ["Add", "FELINE"], [f"{name}, cumulated" for name in ("Tree", *PEERS.values())]
    panels = {"Seconds for a step": each, "Seconds": cumulated}
    rows = incremental(write(folder, total))
    yield "stream", "Thesis 5: mining after every 50,000", remark, ["Baskets", *each, *cumulated], rows, panels

    ways = ["One by one", "Batches of 50,000", "Batches of 100,000"]
    remark += " Times are cumulated. No peer can remove baskets."
    rows = sliding(write(folder, total))
    yield "window", "Thesis 6: a window of 100,000", remark, ["Baskets", *ways], rows, {"Seconds": ways}

    path, peaks = write(folder, million, 100_000, 12), ["auto", "cofi", "pyfim", "pyfim, less its lists"]
    remark = (
        f"Closed itemsets of {million:,} baskets of 12 among 100,000 items. The figures are the peak resident MiB of "
        "a fresh process, interpreter and libraries included. pyfim can only take Python lists."
    )
    rows = ((percent, *memory(path, least_count(percent / 100, million))) for percent in (0.1, 0.05, 0.025, 0.01))
    header = ["Support (%)", "Itemsets", *peaks, "pyfim / auto"]
    yield "memory", "Paper: memory", remark, header, rows, {"Peak MiB": peaks}


def main() -> None:
    warm_up()
    with tempfile.TemporaryDirectory(dir=scratch("")) as name:
        folder = Path(name)
        single_pass(write(folder, STEP))
        for algorithm in ("auto", "cofi"):
            bk.mine(write(folder, STEP), min_count=10, kind="closed", algorithm=algorithm)
        page = Page("publications", __doc__)
        for short, title, remark, header, rows, panels in experiments(folder, 10 if "--small" in sys.argv else 1):
            plot(f"publications-{short}.svg", list(header), page.table(title, header, rows), panels)
            page.say(f"{remark}\n\n![{title}](publications-{short}.svg)")
    page.say("## Paper: up to 100 million baskets\n\nThis has [its own page](scale.md). `--skip-scale` leaves it out.")
    if "--skip-scale" not in sys.argv:
        from benchmarks import scale

        scale.main()


if __name__ == "__main__":
    main()

"""Watching a sliding window.

A slide is `window.add(basket)` and `watch.changes()`, called from Python, on a full window. Its time is the mean over
up to 20,000 consecutive slides, so it includes every rebuild that they cause. pyfim mines the last window from Python
lists, and the watch's itemsets are checked against its answer. A batch is `add_many` and `itemsets()`, beside
`add_many` and `bk.mine` on a twin window.
"""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import basketry as bk
from basketry.options import Kind, least_count
from benchmarks.common import Page, as_lists, fimi, pyfim, timed

KINDS: tuple[Kind, ...] = ("all", "closed", "maximal")
# A C++ implementation of Moment, which keeps closed itemsets. These were not measured by this script.
MOMENT = [("retail", 10_000, 20, 1700), ("mushroom", 4000, 400, 17_000)]


def slide(
    baskets: list[list[int]], size: int, kind: Kind, *, growing: bool = False, most: int = 20_000, **threshold: Any
) -> tuple[np.ndarray, float, int]:
    """The microseconds of each slide, and pyfim's for mining the last window."""
    window = bk.CatsTree() if growing else bk.Window(size=size)
    window.add_many(baskets[:size])
    watch = window.watch(kind=kind, **threshold)
    watch.changes()
    arriving, clock = baskets[size : size + most], [time.perf_counter()]
    for basket in arriving:
        window.add(basket)
        watch.changes()
        clock.append(time.perf_counter())
    held = baskets[0 if growing else len(arriving) : size + len(arriving)]
    min_count = threshold.get("min_count") or least_count(threshold["min_support"], len(held))
    expected = {frozenset(items): count for items, count in pyfim(held, kind, min_count, keep=True)}
    # pyfim leaves out the itemset of the items that are in every basket.
    found = {items: count for items, count in watch.itemsets() if count < len(held)}
    assert found == {items: count for items, count in expected.items() if count < len(held)}
    peer = min(timed(partial(pyfim, held, kind, min_count, method))[0] for method in ("fpgrowth", "eclat"))
    return np.diff(clock) * 1e6, peer * 1e6, len(expected)


def figures(times: np.ndarray, peer: float, n_itemsets: int) -> tuple[float, ...]:
    return n_itemsets, times.mean(), *np.percentile(times, [50, 99]), peer, peer / times.mean()


def against_moment(data: dict[str, list[list[int]]]) -> Iterator[tuple[Any, ...]]:
    for name, size, min_count, moment in MOMENT:
        times, *rest = slide(data[name], size, "closed", min_count=min_count)
        yield name, size, min_count, *figures(times, *rest), moment, moment / times.mean()


def batches(baskets: list[list[int]], size: int = 50_000, min_count: int = 40) -> Iterator[tuple[float, ...]]:
    for batch_size in (10, 100, 1000, 10_000, 30_000):
        watched, twin = bk.Window(size=size), bk.Window(size=size)
        watched.add_many(baskets[:size])
        watch = watched.watch(min_count=min_count, kind="closed")
        twin.add_many(baskets[:size])
        seconds = []
        for start in range(size, size + 7 * batch_size, batch_size):
            batch = bk.read([baskets[position % len(baskets)] for position in range(start, start + batch_size)])
            clock = [time.perf_counter()]
            watched.add_many(batch)
            followed = watch.itemsets()
            clock.append(time.perf_counter())
            twin.add_many(batch)
            mined = bk.mine(twin, min_count=min_count, kind="closed")
            seconds.append(np.diff([*clock, time.perf_counter()]))
            assert followed.to_dict() == mined.to_dict()
        watching, mining = np.median(seconds, axis=0) * 1e3
        yield batch_size, watching, mining, mining / watching


def main() -> None:
    data = {name: as_lists(fimi(name)) for name in ("retail", "BMS-WebView-2", "mushroom")}
    for kind in KINDS:
        slide(data["retail"], 2000, kind, most=3000, min_support=0.02)
    page = Page("watch", __doc__)
    measures = ["Itemsets", "Mean (µs)", "Median (µs)", "99% (µs)", "pyfim (µs)", "Times faster"]
    cases = [(name, kind) for name in ("retail", "BMS-WebView-2") for kind in KINDS]
    page.table(
        "One slide of a window of 50,000, at min count 40",
        ["Data", "Kind", *measures],
        ((name, kind, *figures(*slide(data[name], 50_000, kind, min_count=40))) for name, kind in cases),
    )
    page.table(
        "Closed itemsets, beside Moment",
        ["Data", "Window", "Min count", *measures, "Moment (µs)", "Times faster than Moment"],
        against_moment(data),
    )
    page.say("Moment's times are approximate, from a separate run of a C++ implementation, and only give the scale.")
    page.table(
        "A moving threshold: retail grows from 50,000 baskets to 70,000 at a support of 0.1%",
        ["Kind", *measures],
        ((kind, *figures(*slide(data["retail"], 50_000, kind, growing=True, min_support=0.001))) for kind in KINDS),
    )
    page.table(
        "Batches: closed itemsets of retail, window 50,000, min count 40",
        ["Batch", "Watch (ms)", "Mining again (ms)", "Times faster"],
        batches(data["retail"]),
    )


if __name__ == "__main__":
    main()

"""The Quest generator.

Speed is that of producing FIMI text, which is then thrown away, from 100,000 items. The likeness is to a file that
IBM's own program made with the same settings: 23,890 items, baskets of 10, and 10,000 patterns of 4. Two seeds differ
too, since each draws its own patterns.
"""

from typing import Any

import basketry as bk
from basketry.quest import Quest
from basketry.resources import thread_count
from benchmarks.common import Page, fimi, timed

N_BASKETS = 3_000_000
SUPPORTS = (0.002, 0.0015, 0.001, 0.0005, 0.0002)


def speed(basket_len: int, threads: int) -> tuple[int, int, float, float]:
    quest = Quest(N_BASKETS, 100_000, basket_len)
    seconds, size = timed(lambda: sum(map(len, quest.text(threads))))
    return basket_len, threads, N_BASKETS / seconds / 1e6, size / seconds / 1e6


def likeness(name: str, baskets: bk.Baskets) -> tuple[Any, ...]:
    lengths = baskets.rows.lengths
    found = [bk.count(baskets, min_support=support) for support in SUPPORTS]
    return name, baskets.n_items, lengths.mean(), lengths.std(), int(lengths.max()), *found


def main() -> None:
    list(Quest(10).text())
    page = Page("generator", __doc__)
    page.table(
        "Speed",
        ["Basket length", "Threads", "Million baskets a second", "MB a second"],
        (speed(length, threads) for length in (10, 24) for threads in sorted({1, thread_count(None)})),
    )
    original = bk.read(fimi("quest-T10-1M"))
    ours = (likeness(f"Seed {seed}", bk.generate(len(original), n_items=23_890, seed=seed)) for seed in range(4))
    page.table(
        "Likeness to IBM's program",
        ["Data", "Items used", "Mean length", "Deviation", "Longest", *(f"Itemsets at {s:.2%}" for s in SUPPORTS)],
        [likeness("IBM's program", original), *ours],
    )


if __name__ == "__main__":
    main()

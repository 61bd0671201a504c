"""COFI-Closed against pyfim's closed FP-growth, and against `auto`.

Closed itemsets. Ours is a warm `bk.mine(path, ...)`, from the text file to the whole result in memory, the median of
three runs. pyfim is given lists that are already in memory, only counts, and runs once, on its one thread.
"""

import basketry as bk
from benchmarks.common import Page, as_lists, fimi, pyfim, timed

QUEST = [("quest-T10-1M", 200), ("quest-T10-1M", 1000), ("quest-T40-100K", 500), ("T10I4D100K", 10)]
SHAPES = [
    ("sparse, short baskets", "quest-T10-1M", 200),
    ("sparse, long baskets", "quest-T40-100K", 500),
    ("sparse, skewed", "retail", 3),
    ("a few very long baskets", "online-retail", 60),
    ("dense, few rows", "chess", 900),
    ("dense, a table", "mushroom", 8),
    ("dense, many rows", "connect", 10000),
]


def closed(name: str, min_count: int, repeats: int = 3, **options: object) -> tuple[float, tuple[int, int, int]]:
    """The seconds, and the number of itemsets with the sums of their counts and their lengths."""
    path = fimi(name)
    seconds, found = timed(lambda: bk.mine(path, min_count=min_count, kind="closed", **options), repeats)
    return seconds, (len(found), int(found.rows.counts.sum()), len(found.rows.items))


def against_pyfim(name: str, min_count: int) -> tuple[object, ...]:
    ours, (n_itemsets, *_) = closed(name, min_count, algorithm="cofi")
    alone, _ = closed(name, min_count, algorithm="cofi", threads=1)
    baskets = as_lists(fimi(name))
    theirs, spectrum = timed(lambda: pyfim(baskets, "closed", min_count), repeats=1)
    assert sum(spectrum.values()) == n_itemsets
    return name, min_count, n_itemsets, theirs, ours, theirs / ours, theirs / alone


def against_auto(shape: str, name: str, min_count: int) -> tuple[object, ...]:
    (cofi, answer), (auto, expected) = (closed(name, min_count, algorithm=each) for each in ("cofi", "auto"))
    assert answer == expected
    return shape, name, min_count, answer[0], cofi, auto, cofi / auto


def main() -> None:
    page = Page("cofi", __doc__)
    for algorithm in ("cofi", "auto"):
        closed("retail", 50, repeats=1, algorithm=algorithm)
    page.table(
        "Against pyfim's FP-growth, on Quest data",
        ["Data", "Min count", "Itemsets", "pyfim, s", "cofi, s", "Times faster", "Times faster on one thread"],
        (against_pyfim(*case) for case in QUEST),
    )
    page.table(
        "Against auto",
        ["Shape", "Data", "Min count", "Itemsets", "cofi, s", "auto, s", "cofi / auto"],
        (against_auto(*case) for case in SHAPES),
    )


if __name__ == "__main__":
    main()

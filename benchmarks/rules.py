"""Association rules.

Times are seconds, warm, and the median of three runs unless a peer is slow. basketry uses all cores and starts from
the file, unless a table says otherwise. pyfim is given lists, and mlxtend and rusket a sparse one-hot frame, that are
already in memory. Peers get thresholds a hair lower, because they lose results that sit exactly on one.
"""

# ruff: noqa: B023 (each lambda is called before its loop moves on)
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse

import basketry as bk
from basketry import mlxtend as layer
from benchmarks.common import DATA, Page, as_lists, fimi, timed

if TYPE_CHECKING:
    import polars as pl

HAIR = 1e-9


def one_hot(path: Path) -> pd.DataFrame:
    baskets = bk.read(path)
    cells = np.ones(len(baskets.rows.items), bool)
    matrix = scipy.sparse.csr_matrix((cells, baskets.rows.items, baskets.rows.offsets))
    return pd.DataFrame.sparse.from_spmatrix(matrix, columns=list(map(str, baskets.vocabulary)))


def known_counts() -> Iterator[tuple[Any, ...]]:
    for support, confidence, expected in ((0.001, 0.5, 5668), (0.006, 0.25, 463)):
        path = DATA / "real" / "groceries.csv"
        found = len(bk.rules(path, min_support=support, min_confidence=confidence, max_consequent_len=1))
        assert found == expected
        yield support, confidence, found, expected


def against_pyfim() -> Iterator[tuple[Any, ...]]:
    import fim

    for name, min_count, confidence in (("retail", 5, 0.5), ("T10I4D100K", 20, 0.5), ("chess", 2000, 0.9)):
        path = fimi(name)
        options = {"min_count": min_count, "min_confidence": confidence, "max_consequent_len": 1}
        ours, found = timed(lambda: bk.rules(path, **options))
        alone, _ = timed(lambda: len(bk.rules(path, threads=1, **options)))
        answer = (len(found), int(found.counts.sum()))
        del found
        baskets, settings = as_lists(path), {"supp": -min_count, "conf": 100 * confidence - HAIR, "zmin": 2}
        theirs, listed = timed(lambda: fim.arules(baskets, mode="o", report="a", **settings), 1)
        assert answer == (len(listed), sum(rule[2] for rule in listed))
        del listed
        yield name, min_count, confidence, answer[0], theirs, ours, theirs / ours, theirs / alone


def scripts() -> Iterator[tuple[Any, ...]]:
    import rusket
    from mlxtend import frequent_patterns

    frame, min_count = one_hot(fimi("retail")), 9

    def script(module: ModuleType) -> pd.DataFrame:
        itemsets = module.fpgrowth(frame, min_support=(min_count - 0.5) / len(frame), use_colnames=True)
        return module.association_rules(itemsets, len(frame), min_threshold=0.5 - HAIR)

    def checksums(rules: "pd.DataFrame | pl.DataFrame") -> list[float]:
        return [len(rules), *(rules[name].sum() for name in ("support", "confidence", "lift"))]

    def run(work: Callable[[], pd.DataFrame | bk.Rules], repeats: int) -> tuple[float, list[float]]:
        seconds, rules = timed(work, repeats)
        return seconds, checksums(rules.to_polars() if isinstance(rules, bk.Rules) else rules)

    slowest, expected = run(lambda: script(frequent_patterns), 1)
    yield "mlxtend", expected[0], slowest, 1.0
    for name, work, repeats in (
        ("rusket", lambda: script(rusket), 1),
        ("basketry.mlxtend", lambda: script(layer), 3),
        ("basketry.rules, from the file", lambda: bk.rules(fimi("retail"), min_count=min_count), 3),
    ):
        seconds, found = run(work, repeats)
        assert np.allclose(found, expected, rtol=1e-9, atol=0)
        yield name, found[0], seconds, slowest / seconds


def one_consequent() -> Iterator[tuple[Any, ...]]:
    path, min_count = fimi("retail"), 5
    options = {"min_count": min_count, "max_consequent_len": 1}
    everything = bk.rules(path, **options)
    items, first = np.unique(everything.consequents.items, return_index=True)
    counts, labels = everything.consequents.counts[first], everything.vocabulary.labels
    del everything
    for wanted in (50, 500, 5000):
        place = np.abs(counts - wanted).argmin()
        item = labels[items[place]]
        asked, found = timed(lambda: bk.rules(path, consequent=item, **options))
        filtered, expected = timed(lambda: bk.rules(path, **options).filter(consequent=item))
        assert set(found) == set(expected)
        yield item, int(counts[place]), len(found), filtered, asked, filtered / asked


def top_k() -> Iterator[tuple[Any, ...]]:
    for name, confidence in (("retail", 0.5), ("retail", 0.9), ("T10I4D100K", 0.5), ("chess", 0.9)):
        for k in (100, 10_000, 1_000_000):
            path = fimi(name)
            best, found = timed(lambda: bk.rules(path, top_k=k, min_confidence=confidence))
            least, n_rules = found.min_count, len(found)
            del found
            plain, expected = timed(lambda: bk.rules(path, min_count=least, min_confidence=confidence))
            assert n_rules == len(expected) >= k > np.count_nonzero(expected.counts > least)
            yield name, confidence, k, least, plain, best, best / plain


def top_k_itemsets() -> Iterator[tuple[Any, ...]]:
    for name, kind in (("retail", "all"), ("BMS-WebView-2", "closed"), ("T10I4D100K", "closed"), ("connect", "all")):
        for k in (500, 50_000, 500_000):
            path = fimi(name)
            best, found = timed(lambda: bk.mine(path, top_k=k, kind=kind))
            plain, expected = timed(lambda: bk.mine(path, min_count=found.min_count, kind=kind))
            assert len(found) == len(expected) >= k > np.count_nonzero(expected.rows.counts > found.min_count)
            yield name, kind, k, found.min_count, plain, best, best / plain


def verbs() -> Iterator[tuple[Any, ...]]:
    for name, confidence in (("retail", 0.5), ("T10I4D100K", 0.5), ("mushroom", 0.8)):
        baskets = bk.read(fimi(name))
        rules = bk.rules(baskets, top_k=1_000_000, min_confidence=confidence).top(1_000_000)
        for verb in ("non_redundant", "significant"):
            seconds, kept = timed(getattr(rules, verb))
            yield name, f"{verb}()", len(rules), len(kept), seconds
        rules = rules.head(300_000)
        shoppers = bk.Baskets(baskets.rows.take(np.arange(100_000) % baskets.rows.n_rows), baskets.vocabulary)
        # A copy has no index yet, so each run pays for one.
        seconds, frame = timed(lambda: rules.head(len(rules)).recommend(shoppers, 5))
        yield name, "recommend(100,000 baskets, 5)", len(rules), frame.height, seconds


def main() -> None:
    warnings.simplefilter("ignore")
    page = Page("rules", __doc__)
    page.table("Groceries, one-item consequents", ["Support", "Confidence", "Rules", "Expected"], known_counts())
    page.table(
        'One-item consequents, against pyfim\'s `arules` with `mode="o"`',
        ["Data", "Min count", "Confidence", "Rules", "pyfim", "basketry", "Speed-up", "On one thread"],
        against_pyfim(),
    )
    page.table(
        "A script from frame to rules: retail, min count 9, confidence 0.5",
        ["Library", "Rules", "Seconds", "Speed-up"],
        scripts(),
    )
    page.table(
        "One consequent: retail, min count 5, confidence 0.5",
        ["Item", "Its baskets", "Rules", "All one-item consequents, then a filter", "`consequent=`", "Speed-up"],
        one_consequent(),
    )
    page.table(
        "`top_k`, against mining at the threshold that it finds",
        ["Data", "Confidence", "k", "Count found", "At that count", "`top_k`", "Times as long"],
        top_k(),
    )
    page.table(
        "The same for itemsets",
        ["Data", "Kind", "k", "Count found", "At that count", "`top_k`", "Times as long"],
        top_k_itemsets(),
    )
    page.table("Pruning and recommending, in memory", ["Data", "Call", "Rules", "Rows out", "Seconds"], verbs())


if __name__ == "__main__":
    main()

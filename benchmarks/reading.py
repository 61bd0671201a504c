"""Reading each kind of source.

The first table times a warm `bk.read` of the same seeded Quest baskets (mean length 10, 1,000 items) in each form, as
the median of three runs. The last column is the time of a plain Python loop over the FIMI file, divided by ours.
The other tables run each side once in a new process, with kernels already on disk. The peer reads only the
two columns that it needs.
`--quick` uses a tenth of the data.
"""

import gzip
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
from scipy import sparse

import basketry as bk
from benchmarks.common import DATA, Page, as_lists, in_fresh_process, scratch, timed

SCALE = 10 if "--quick" in sys.argv else 1
MIB = 2**20
N_ITEMS = 1000
COPY_ROWS = 1_000_000


@contextmanager
def saved(name: str, write: Callable[[Path], object]) -> Iterator[Path]:
    path = scratch(f"reading-{name}")
    try:
        write(path)
        yield path
    finally:
        path.unlink(missing_ok=True)


def quest(n_baskets: int, n_items: int = N_ITEMS) -> pl.DataFrame:
    """Baskets as a long frame, in order."""
    baskets = bk.read(bk.generate(n_baskets=n_baskets, n_items=n_items, basket_len=10, seed=7))
    items = np.array(baskets.vocabulary.labels, np.int64)[baskets.rows.items]
    return pl.DataFrame({"order": np.repeat(np.arange(n_baskets), baskets.rows.lengths), "item": items})


def lines(lists: list[list[Any]], separator: str) -> bytes:
    return "".join(separator.join(map(str, basket)) + "\n" for basket in lists).encode()


def forms(long: pl.DataFrame) -> Iterator[tuple[str, Any]]:
    """The name of each form, and the source or else the name of its file and how to write it."""
    named = long.with_columns(item="product " + pl.col("item").cast(pl.String))
    shuffled = named.sample(fraction=1, shuffle=True, seed=1)
    numbers, words = (frame.group_by("order", maintain_order=True).agg("item") for frame in (long, named))
    number_lists, word_lists = numbers["item"].to_list(), words["item"].to_list()
    fimi = lines(number_lists, " ")
    yield "FIMI", ("a.dat", lambda path: path.write_bytes(fimi))
    yield "FIMI, gzip", ("a.dat.gz", lambda path: path.write_bytes(gzip.compress(fimi, 1)))
    yield "CSV, a basket a line", ("a.csv", lambda path: path.write_bytes(lines(word_lists, ",")))
    yield "CSV, long", ("a.csv", named.write_csv)
    yield "CSV, long, shuffled", ("a.csv", shuffled.write_csv)
    yield "Parquet, long, integers", ("a.parquet", long.write_parquet)
    yield "Parquet, long, shuffled", ("a.parquet", shuffled.write_parquet)
    yield "Parquet, lists", ("a.parquet", words.write_parquet)
    yield "JSON Lines", ("a.jsonl", lambda path: path.write_text("\n".join(map(json.dumps, word_lists))))
    yield "Python lists, integers", number_lists
    yield "Python lists, strings", word_lists
    yield "pandas, long", named.to_pandas()
    yield "Polars, long", named
    yield "Arrow, lists", words.to_arrow()
    matrix = sparse.csr_array(
        (np.ones(long.height, bool), long.select(pl.col("order").rank("dense") - 1, "item").to_numpy().T)
    )
    yield "SciPy sparse", matrix
    yield "pandas, one-hot, sparse", pd.DataFrame.sparse.from_spmatrix(matrix)
    yield "NumPy dense", (dense := matrix.toarray())
    yield "pandas, one-hot", pd.DataFrame(dense)
    if len(dense) <= 1000:
        yield "Excel, long", ("a.xlsx", named.write_excel)


def reading_times(n_baskets: int) -> Iterator[tuple[Any, ...]]:
    long = quest(n_baskets)
    expected, loop_seconds = sorted(long["item"].value_counts()["count"]), None
    for name, source in forms(long):
        with saved(*source) if isinstance(source, tuple) else nullcontext(source) as ready:
            loop_seconds = loop_seconds or timed(partial(as_lists, ready))[0]
            bk.read(ready)
            seconds, baskets = timed(partial(bk.read, ready))
            rate = ready.stat().st_size / seconds / 1e6 if isinstance(source, tuple) else ""
        assert sorted(filter(None, baskets.rows.item_counts(len(baskets.vocabulary)))) == expected, name
        yield name, seconds * 1e3, rate, long.height / seconds / 1e6, loop_seconds / seconds


def measured(imports: str, work: str) -> tuple[float, float, float, float, Any]:
    """Seconds and peak MiB of a new process, the same less what its imports took, and the result."""
    (whole, working, imported, result), peak = in_fresh_process(f"""
import time, psutil
started = time.perf_counter()
{imports}
ready, imported = time.perf_counter(), psutil.Process().memory_info().rss
{work}
result = [time.perf_counter() - started, time.perf_counter() - ready, imported, result]
""")
    return whole, peak / MIB, working, (peak - imported) / MIB, result


def file_to_rules() -> Iterator[tuple[Any, ...]]:
    path, min_count = DATA / "real" / "online_retail.csv.gz", 100 if SCALE == 1 else 400
    ours = (
        "from basketry import read, rules",
        f"""
baskets = read({str(path)!r}, basket="InvoiceNo", item="StockCode")
result = len(rules(baskets, min_count={min_count}, min_confidence=0.5))""",
    )
    their_imports = """
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder"""
    their_work = f"""
orders = pd.read_csv({str(path)!r}, usecols=["InvoiceNo", "StockCode"], dtype=str)
lists = orders.groupby("InvoiceNo")["StockCode"].agg(list)
encoder = TransactionEncoder()
table = pd.DataFrame(encoder.fit_transform(lists), columns=encoder.columns_)
found = fpgrowth(table, min_support=({min_count} - 0.5) / len(table), use_colnames=True)
result = len(association_rules(found, metric="confidence", min_threshold=0.5 - 1e-9))"""
    measured(*ours)
    us, them = measured(*ours), measured(their_imports, their_work)
    assert us[-1] == them[-1], (us, them)
    yield "basketry", *us
    yield "pandas and mlxtend's fpgrowth", *them
    yield "their figure divided by ours", *(theirs / mine for theirs, mine in zip(them[:-1], us[:-1], strict=True)), ""


def long_parquet() -> Iterator[tuple[Any, ...]]:
    """Copies of one set of baskets under new ids. Every count is then a known multiple of that set's."""
    n_copies, one = 100 // SCALE, quest(COPY_ROWS // 9, n_items=20_000).head(COPY_ROWS)
    expected = bk.mine(one, min_support=0.001, kind="closed")
    expected = [len(expected), n_copies * sum(expected.to_dict().values())]

    def copies(scattered: bool) -> Iterator[pl.DataFrame]:
        if not scattered:
            yield from (one.with_columns(pl.col("order") + copy * COPY_ROWS) for copy in range(n_copies))
            return
        shifts = pl.DataFrame({"shift": np.arange(n_copies) * COPY_ROWS})
        for part in one.sample(fraction=1, shuffle=True, seed=1).iter_slices(COPY_ROWS // n_copies):
            rows = part.join(shifts, how="cross").select(pl.col("order") + pl.col("shift"), "item")
            yield rows.sample(fraction=1, shuffle=True, seed=2)

    def write(scattered: bool, path: Path) -> None:
        with pq.ParquetWriter(path, one.to_arrow().schema) as file:
            for frame in copies(scattered):
                file.write_table(frame.to_arrow())

    for scattered in (False, True):
        with saved("long.parquet", partial(write, scattered)) as path:
            seconds, peak, _, _, found = measured(
                "import basketry as bk\nfrom basketry.resources import Budget",
                f"""
budget = Budget("{2048 if SCALE == 1 else 512}MiB", whole_process=True)
found = bk.mine({str(path)!r}, min_support=0.001, kind="closed", memory_limit=budget)
result = [len(found), sum(found.to_dict().values())]""",
            )
        assert found == expected, (found, expected)
        yield "scattered over the file" if scattered else "together", n_copies * one.height, seconds, peak, found[0]


def main() -> None:
    page = Page("reading", __doc__)
    header = ["Source", "ms", "MB of file a second", "Million items a second", "Times a Python loop"]
    for n_baskets in (1000, 200_000 // SCALE):
        page.table(f"{n_baskets:,} baskets", header, reading_times(n_baskets))
    page.table(
        "Online Retail, from the gzip file to rules at min count 100 and confidence 0.5",
        ["", "Seconds", "Peak MiB", "Seconds after imports", "MiB added after imports", "Rules"],
        file_to_rules(),
    )
    page.table(
        "A long Parquet file, closed itemsets at 0.1%, with the whole process limited to 2 GiB",
        ["A basket's rows are", "Rows", "Seconds", "Peak MiB", "Itemsets"],
        long_parquet(),
    )


if __name__ == "__main__":
    main()

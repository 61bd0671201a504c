"""Spark: against MLlib, with an executor killed, and how the shards scale.

Both miners run in one local Spark application on the same cached frame. Each is timed from the call until Spark has
summed a checksum over all its itemsets, after a warm-up on a sample. MLlib runs once, and ours is the median of three.
"Without Spark" is `bk.mine` on the same Parquet file.
Shuffled bytes are the sizes of Spark's shuffle files. A shard's work is the processor time of its Python task.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sf

import basketry as bk
from basketry.options import Selection
from basketry.spark import mine
from basketry.spark.frames import Layout
from basketry.spark.job import Job, Resources
from basketry.spark.session import LOOPBACK_ONLY
from benchmarks.common import Page, fimi, scratch, timed
from benchmarks.standalone import LOOPBACK, cluster, listening, wait_until

AGAINST_MLLIB = [("retail", 10), ("quest-T10-1M", 1800)]
SHARD_COUNTS = (4, 16, 64, 256)
N_BASKETS, N_ITEMS, SUPPORT = 400_000, 100_000, 0.0001
LARGE_N_BASKETS = 10**10


def start(master: str, folder: Path, **settings: str) -> SparkSession:
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP=LOOPBACK)
    common = {
        "spark.driver.memory": "3g",
        "spark.local.dir": str(folder),
        "spark.log.level": "OFF",
        "spark.ui.showConsoleProgress": "false",
        # Shuffle files stay until they have been measured.
        "spark.cleaner.referenceTracking": "false",
    }
    return SparkSession.builder.master(master).config(map=LOOPBACK_ONLY | common | settings).getOrCreate()


def saved(baskets: bk.Baskets, path: Path) -> str:
    rows, labels = baskets.rows, np.array(baskets.vocabulary.labels, np.int32)
    lists = pa.ListArray.from_arrays(rows.offsets.astype(np.int32), labels[rows.items])
    pq.write_table(pa.table({"items": lists}), path, row_group_size=20_000)
    return str(path)


def cached(spark: SparkSession, path: str) -> DataFrame:
    spark.catalog.clearCache()
    frame = spark.read.parquet(path).repartition(spark.sparkContext.defaultParallelism).cache()
    frame.count()
    return frame


def checksum(itemsets: DataFrame) -> tuple[int, int]:
    return tuple(itemsets.agg(sf.count("*"), sf.bit_xor(sf.xxhash64(sf.array_sort("items"), "freq"))).first())


def against_mllib(spark: SparkSession, folder: Path, name: str, min_count: int) -> tuple[Any, ...]:
    path = saved(bk.read(fimi(name)), folder / f"{name}.parquet")
    alone, _ = timed(lambda: bk.mine(path, min_count=min_count))
    frame = cached(spark, path)
    n_baskets = frame.count()

    def mllib(baskets: DataFrame, min_support: float) -> tuple[int, int]:
        return checksum(FPGrowth(minSupport=min_support).fit(baskets).freqItemsets)

    sample = frame.sample(20_000 / n_baskets, seed=1)
    assert mllib(sample, 0.002) == checksum(mine(sample, min_support=0.002))
    ours, answer = timed(lambda: checksum(mine(frame, min_count=min_count)))
    theirs, expected = timed(lambda: mllib(frame, (min_count - 0.5) / n_baskets), repeats=1)
    assert answer == expected
    return name, min_count, answer[0], theirs, ours, theirs / ours, alone


def zipf_baskets(length: int = 12) -> bk.Baskets:
    """The item of rank r is drawn in proportion to 1/r, so the first is in most baskets."""
    shares = 1 / np.arange(1, N_ITEMS + 1)
    return bk.read(np.random.default_rng(1).choice(N_ITEMS, (N_BASKETS, length), p=shares / shares.sum()).tolist())


def shard_figures(frame: DataFrame, folder: Path, name: str, expected: int) -> Iterator[tuple[Any, ...]]:
    def measured(trails: Iterable[Any], _: object) -> Iterator[pa.RecordBatch]:
        started = time.process_time()
        n_itemsets = sum(trail.n_itemsets for trail in trails)
        yield pa.record_batch({"n": [n_itemsets], "seconds": [time.process_time() - started]})

    def shuffled() -> int:
        return sum(path.stat().st_size for path in folder.rglob("shuffle_*.data"))

    assert mine(frame, min_support=SUPPORT, kind="closed").count() == expected
    for n_shards in SHARD_COUNTS:
        started = time.perf_counter()
        job, before = Job(frame, Layout(), None, Selection("closed"), Resources(n_shards)), shuffled()
        shards = job.run(round(SUPPORT * N_BASKETS), measured, "n long, seconds double").collect()
        seconds, n_bytes = time.perf_counter() - started, shuffled() - before
        assert sum(shard.n for shard in shards) == expected
        share = max(shard.seconds for shard in shards) / sum(shard.seconds for shard in shards)
        yield name, n_shards, seconds, n_bytes / 2**20, n_bytes / N_BASKETS, 100 * share, share * n_shards


def estimate(name: str, n_shards: int, seconds: float, _: float, per_basket: float, *balance: float) -> tuple[Any, ...]:
    core_hours = seconds * (os.cpu_count() or 1) * LARGE_N_BASKETS / N_BASKETS / 3600
    return name, per_basket * LARGE_N_BASKETS / 1e12, core_hours, core_hours * balance[0] / 100


def with_an_executor_killed(folder: Path, name: str = "quest-T10-1M", min_count: int = 200) -> str:
    baskets = bk.read(fimi(name))
    path, expected = saved(baskets, folder / "killed.parquet"), bk.mine(baskets, min_count=min_count, kind="closed")
    n_shards = 16
    with cluster(folder) as standalone, start(standalone.address, folder) as spark, ThreadPoolExecutor(1) as pool:
        wait_until(lambda: len(standalone.executors()) == 2)
        itemsets = mine(spark.read.parquet(path), min_count=min_count, kind="closed", partitions=n_shards)
        tracker, result = spark.sparkContext.statusTracker(), pool.submit(itemsets.toArrow)

        def mining_stage() -> Any:
            stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
            return next((s for s in stages if s.numTasks == n_shards and s.numCompletedTasks >= n_shards // 4), None)

        wait_until(mining_stage)
        hosts = {host for host, _ in listening([p for p in psutil.Process().children(True) if p.name() == "java"])}
        stage = mining_stage()
        standalone.executors()[0].kill()
        table = result.result()
        attempts = tracker.getStageInfo(stage.stageId).currentAttemptId + 1
        n_failed = tracker.getStageInfo(stage.stageId).numFailedTasks
    found = dict(zip(map(frozenset, table["items"].to_pylist()), table["freq"].to_pylist(), strict=True))
    assert hosts == {LOOPBACK}
    assert attempts > 1 or n_failed, "The kill came too late to matter."
    assert (found, len(table)) == (expected.to_dict(), len(expected))
    return (
        f"A standalone master with two workers mined {name} (closed, min count {min_count}). One executor was killed "
        f"when {stage.numCompletedTasks} of the {n_shards} shards were done. "
        f"The {len(table):,} itemsets and their counts equal those of one machine, with none repeated."
    )


def scaling(page: Page, spark: SparkSession, folder: Path) -> None:
    def figures() -> Iterator[tuple[Any, ...]]:
        quest = bk.generate(N_BASKETS, n_items=N_ITEMS, basket_len=24, seed=1)
        for name, baskets in (("Quest, 24 items a basket", quest), ("Zipf, 12 draws a basket", zipf_baskets())):
            expected = bk.count(baskets, min_support=SUPPORT, kind="closed")
            frame = cached(spark, saved(baskets, folder / f"{name[:4]}.parquet"))
            yield from shard_figures(frame, folder, name, expected)

    rows = page.table(
        f"Shards: closed itemsets of {N_BASKETS:,} baskets among {N_ITEMS:,} items, at support {SUPPORT:.2%}",
        ["Data", "Shards", "Seconds", "Shuffled, MiB", "Bytes a basket", "Largest shard's work, %", "Times the mean"],
        figures(),
    )
    page.table(
        "An estimate for 10 billion baskets (not measured)",
        ["Data", "Shuffled, TB", "Core-hours", f"Hours on {SHARD_COUNTS[-1]} cores"],
        (estimate(*row) for row in rows if row[1] == SHARD_COUNTS[-1]),
    )
    page.say(
        f"The estimate scales the runs with {SHARD_COUNTS[-1]} shards by the number of baskets, at the same support, "
        "and takes the hours from the largest shard's share. It also scales Spark's fixed cost for each task, which "
        "makes it too high. It leaves out the network and the spilling of shards to disk, which makes it too low."
    )


def main() -> None:
    """Parts can be named on the command line: mllib, shards, kill."""
    page, parts = Page("spark", __doc__), set(sys.argv[1:]) - {"--record"} or {"mllib", "shards", "kill"}
    with tempfile.TemporaryDirectory(dir=scratch("")) as name:
        folder = Path(name)
        with start("local[*]", folder) as spark:
            if "mllib" in parts:
                page.table(
                    "Against MLlib's FPGrowth: all itemsets",
                    ["Data", "Min count", "Itemsets", "MLlib, s", "basketry, s", "Times faster", "Without Spark, s"],
                    (against_mllib(spark, folder, *case) for case in AGAINST_MLLIB),
                )
            if "shards" in parts:
                scaling(page, spark, folder)
        if "kill" in parts:
            page.say(f"## An executor killed midway\n\n{with_an_executor_killed(folder)}")


if __name__ == "__main__":
    main()

"""The first pass over the baskets. Its item counts and its checksum are all that the driver ever holds."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sf

from basketry.io.weights import too_heavy, total_of
from basketry.options import MAX_COUNT
from basketry.rows import Int64s
from basketry.spark.batches import chunks, writable
from basketry.spark.checksum import checksum_of, wrapped
from basketry.spark.shaping import item_type
from basketry.vocabulary import Vocabulary


class Census(NamedTuple):
    """An item's id is its place in `labels`, which are sorted so that no id depends on how the frame is partitioned."""

    labels: pa.Array
    item_counts: Int64s
    n_baskets: int
    checksum: int

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.labels.to_pylist())


def take_census(baskets: DataFrame, included: pa.Array | None = None) -> Census:
    """The counts among the baskets that hold all the `included` labels. The labels and the checksum are of all."""
    schema = types.StructType().add("label", item_type(baskets)).add("count", "long").add("checksum", "long")
    sums = sf.try_sum("count").alias("count"), sf.sum(sf.col("checksum").cast("decimal(19)")).alias("checksum")
    totals = baskets.mapInArrow(partial(_count, included), schema).groupBy("label").agg(*sums).toArrow()
    if totals["count"].null_count:
        raise too_heavy()
    totals = totals.sort_by("label")
    n_items = len(totals) - totals["label"].null_count
    labels, counts = totals["label"].combine_chunks()[:n_items], writable(totals["count"], np.int64)
    checksum = wrapped(sum(map(int, totals["checksum"][n_items:].to_pylist())))
    return Census(labels, counts[:n_items], int(counts[n_items:].sum()), checksum)


def _count(included: pa.Array | None, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The count of each label, and under the null label the number of baskets and their checksum."""
    for chunk in chunks(batches):
        labels, rows = chunk.labels, chunk.holding(included)
        if (n_baskets := total_of(rows.counts)) > MAX_COUNT:
            raise too_heavy()
        yield pa.record_batch(
            {
                "label": pa.concat_arrays([labels, pa.nulls(1, labels.type)]),
                "count": np.append(rows.item_counts(len(labels)), n_baskets),
                "checksum": pa.concat_arrays([pa.nulls(len(labels), pa.int64()), pa.array([checksum_of(chunk)])]),
            }
        )

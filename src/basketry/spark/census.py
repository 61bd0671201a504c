"""The first pass over the baskets. Its item counts are all that the driver ever holds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sf

from basketry.io.weights import too_heavy, total_of
from basketry.options import MAX_COUNT
from basketry.rows import Int64s
from basketry.spark.batches import chunks, flat_items, rows_of, writable
from basketry.spark.frames import item_type
from basketry.vocabulary import Vocabulary


class Census(NamedTuple):
    """An item's id is its place in `labels`, which are sorted so that no id depends on how the frame is partitioned."""

    labels: pa.Array
    item_counts: Int64s
    n_baskets: int

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.labels.to_pylist())


def take_census(baskets: DataFrame) -> Census:
    schema = types.StructType().add("label", item_type(baskets)).add("count", types.LongType())
    partial = baskets.mapInArrow(_count, schema)
    totals = partial.groupBy("label").agg(sf.try_sum("count").alias("count")).toArrow()
    if totals["count"].null_count:
        raise too_heavy()
    totals = totals.sort_by("label")
    n_items = len(totals) - totals["label"].null_count
    counts = writable(totals["count"], np.int64)
    return Census(totals["label"].combine_chunks()[:n_items], counts[:n_items], int(counts[n_items:].sum()))


def _count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The count of each label, and under the null label the number of baskets."""
    for chunk in chunks(batches):
        encoded = flat_items(chunk).dictionary_encode()
        labels = encoded.dictionary
        rows = rows_of(chunk, encoded.indices, len(labels))
        if (n_baskets := total_of(rows.counts)) > MAX_COUNT:
            raise too_heavy()
        with_null = pa.concat_arrays([labels, pa.nulls(1, labels.type)])
        yield pa.record_batch({"label": with_null, "count": np.append(rows.item_counts(len(labels)), n_baskets)})

"""What travels to a shard: each basket that holds one of its items, once, in the narrowest integers that fit.

The shard cuts the projections itself. Sending those would repeat a basket for each of its items in the shard.
Each sender also gives every shard a receipt: a parcel of no rows, with the checksum of all that the sender read.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sf

from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.rows import Int32s, Rows, offsets_of
from basketry.search.roots import Occurrences
from basketry.search.sparse import prefetch_rows

PARCELS = "shard int, n_rows int, lengths binary, items binary, counts binary, checksum long"

_SCHEMA = pa.schema(
    dict.fromkeys(("shard", "n_rows"), pa.int32())
    | dict.fromkeys(("lengths", "items", "counts"), pa.binary())
    | {"checksum": pa.int64()}
)
_CELLS_PER_PARCEL = 1 << 20


def parcels(rows: Rows, groups: Sequence[Int32s], n_items: int, witnesses: bool) -> Iterator[pa.RecordBatch]:
    """For each shard, the rows of ranks that hold one of its group's ranks, which ascend."""
    listed, taken_by = Occurrences.of(rows, n_items, threads=1), np.full(rows.n_rows, -1, np.int32)
    out = Rows.empty(rows.n_rows, len(rows.items) + 1)
    for shard, owners in enumerate(groups):
        if n_rows := _gather(rows, listed, owners, witnesses, shard, taken_by, out):
            for piece in out.between(0, n_rows).pieces(_CELLS_PER_PARCEL):
                yield _packed(piece, shard)


def receipts(checksum: int, n_shards: int) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist([{"shard": shard, "checksum": checksum} for shard in range(n_shards)], _SCHEMA)


def delivered(sent: DataFrame, n_shards: int) -> DataFrame:
    """A partition for each shard. All get a blank receipt, because Spark may run no task where there are no rows."""
    blank = sent.sparkSession.range(n_shards, numPartitions=1).select(sf.col("id").cast("int").alias("shard"))
    return sent.unionByName(blank, allowMissingColumns=True).repartitionById(n_shards, "shard")


def unpacked(batch: pa.RecordBatch) -> Iterator[Rows]:
    """The rows of each parcel that has any."""
    for place in np.flatnonzero(batch["n_rows"].is_valid()):
        n_rows, lengths, items, counts = (
            batch[name][place].as_py() for name in ("n_rows", "lengths", "items", "counts")
        )
        offsets = offsets_of(_widened(lengths, n_rows, np.int64))
        yield Rows(offsets, _widened(items, offsets[-1], np.int32), _widened(counts, n_rows, np.int64))


def _packed(rows: Rows, shard: int) -> pa.RecordBatch:
    arrays: dict[str, np.ndarray] = {"lengths": rows.lengths, "items": rows.items, "counts": rows.counts}
    parcel = {"shard": shard, "n_rows": rows.n_rows} | {name: _narrowed(array) for name, array in arrays.items()}
    return pa.RecordBatch.from_pylist([parcel], _SCHEMA)


def _narrowed(values: np.ndarray) -> bytes:
    return values.astype(f"<u{np.min_scalar_type(values.max()).itemsize}").tobytes()


def _widened(packed: bytes, n_values: int, dtype: type) -> np.ndarray:
    return np.frombuffer(packed, f"<u{len(packed) // n_values}").astype(dtype)


@kernel
def _gather(
    rows: Rows, listed: Occurrences, owners: Int32s, witnesses: bool, shard: int, taken_by: Int32s, out: Rows
) -> int:
    """A row is first met under its highest owner. Without witnesses, no higher rank is of use to the shard."""
    offsets, items, holders, target = at(rows.offsets, 0), at(rows.items, 0), at(listed.rows, 0), at(out.items, 0)
    n_rows = filled = 0
    for owner in owners[::-1]:
        highest, stop = len(listed.supports) if witnesses else owner, listed.starts[owner + 1]
        for position in range(listed.starts[owner], stop):
            prefetch_rows(offsets, items, holders, position, stop)
            row = holders[position]
            if taken_by[row] != shard:
                taken_by[row] = shard
                for cell in range(offsets[row], offsets[row + 1]):
                    target[filled] = item = items[cell]
                    filled += item <= highest
                out.offsets[n_rows + 1], out.counts[n_rows] = filled, rows.counts[row]
                n_rows += 1
    return n_rows

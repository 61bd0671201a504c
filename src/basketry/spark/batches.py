"""Between Arrow's record batches and rows of ids, with no Python object for a basket or an itemset."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.io.repeats import as_sets
from basketry.rows import Int32s, Int64s, Rows, offsets_of

CELLS_PER_BATCH = 1 << 20
"""What a task hands to Spark at once. It keeps each batch far below the 2 GiB that Arrow's offsets can span."""

_BYTES_PER_CHUNK = 32 << 20


def chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's batches joined until they are worth the set-up of a pass over them."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= _BYTES_PER_CHUNK:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def writable(values: Any, dtype: type) -> Any:
    """A NumPy copy of Arrow's values. Kernels take no read-only arrays."""
    return np.array(values.to_numpy(), dtype)


def flat_items(baskets: pa.Table) -> pa.Array:
    return pc.list_flatten(baskets["items"]).combine_chunks()


def rows_of(baskets: pa.Table, ids: pa.Array, n_items: int) -> Rows:
    """The baskets as sets, given the id of each of their `flat_items`. An item whose id is null is dropped."""
    offsets = offsets_of(pc.list_value_length(baskets["items"]).to_numpy())
    weights = writable(baskets["weight"], np.int64) if "weight" in baskets.column_names else None
    return as_sets(offsets, writable(ids.fill_null(-1), np.int32), n_items, weights)


def labelled(rows: Rows, labels: pa.Array) -> pa.Array:
    """Each row as a list in the order of `labels`, so that equal sets are equal arrays."""
    return pa.ListArray.from_arrays(rows.offsets.astype(np.int32), labels.take(rows.sorted_within().items))


def as_bytes(offsets: Int64s, items: Int32s) -> pa.Array:
    """Each row as one binary value, which Spark moves and compares much faster than an array."""
    starts = (offsets * items.itemsize).astype(np.int32)
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, pa.py_buffer(starts), pa.py_buffer(items)])


def from_bytes(values: pa.Array, counts: Int64s) -> Rows:
    _, starts, cells = values.cast(pa.large_binary()).buffers()
    offsets = np.frombuffer(starts, np.int64)[values.offset :][: len(values) + 1]
    items = np.frombuffer(cells, np.uint8)[offsets[0] : offsets[-1]].copy().view(np.int32)
    return Rows((offsets - offsets[0]) // items.itemsize, items, counts)

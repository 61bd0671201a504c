"""Between Arrow's record batches and rows of ids, with no Python object for a basket or an itemset."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from basketry.io.repeats import as_sets
from basketry.rows import Int32s, Int64s, Rows, offsets_of

CELLS_PER_BATCH = 1 << 20
"""What a task hands to Spark at once. It keeps each batch far below the 2 GiB that Arrow's offsets can span."""

_BYTES_PER_CHUNK = 32 << 20


class Chunk(NamedTuple):
    """Some baskets as sets of ids. An id is a place in `labels`, and holds for this chunk alone."""

    labels: pa.Array
    rows: Rows

    @classmethod
    def of(cls, batches: list[pa.RecordBatch]) -> Chunk:
        baskets = pa.Table.from_batches(batches)
        encoded = pc.list_flatten(baskets["items"]).combine_chunks().dictionary_encode()
        offsets = offsets_of(pc.list_value_length(baskets["items"]).to_numpy())
        weights = writable(baskets["weight"], np.int64) if "weight" in baskets.column_names else None
        return cls(encoded.dictionary, as_sets(offsets, _ids(encoded.indices), len(encoded.dictionary), weights))

    def holding(self, included: pa.Array | None) -> Rows:
        """The baskets that hold all these labels. One that the chunk lacks has the id -1, which no basket holds."""
        return self.rows.take(self.rows.holding(places_in(self.labels, included))) if included else self.rows


def chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[Chunk]:
    """Spark's batches joined until they are worth the set-up of a pass over them."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= _BYTES_PER_CHUNK:
            yield Chunk.of(held)
            held, size = [], 0
    if held:
        yield Chunk.of(held)


def writable(values: Any, dtype: type) -> Any:
    """A NumPy copy of Arrow's values. Kernels take no read-only arrays."""
    return np.array(values.to_numpy(), dtype)


def places_in(labels: pa.Array, wanted: pa.Array) -> Int32s:
    """Where each of the `wanted` labels is among `labels`, or -1."""
    return _ids(pc.index_in(wanted, value_set=labels))


def labels_at(labels: pa.Array, places: Int32s) -> pa.Array:
    """Null where the place is -1."""
    return labels.take(pa.array(places, mask=places < 0))


def _ids(indices: pa.Array) -> Int32s:
    return writable(indices.fill_null(-1), np.int32)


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

"""Whether two passes read the same baskets, in whatever order and in whatever partitions."""

import pyarrow as pa
import pyarrow.compute as pc

from basketry.errors import InputError
from basketry.io.texts import Texts
from basketry.jit import kernel
from basketry.jit.machine import at
from basketry.rows import Int64s, Rows, scramble
from basketry.spark.batches import Chunk


def checksum_of(chunk: Chunk) -> int:
    """The sum of a hash of each basket's labels and weight. The checksums of the parts add up to that of the whole."""
    return _sum_of_hashes(chunk.rows, _label_hashes(chunk.labels))


def wrapped(total: int) -> int:
    """A sum of checksums as a checksum: a signed integer of 64 bits."""
    return (total + 2**63) % 2**64 - 2**63


def input_changed() -> InputError:
    return InputError("The frame changed between two reads. Save it, or checkpoint it, and mine that.")


def _label_hashes(labels: pa.Array) -> Int64s:
    """From each label's bytes, because ids differ from chunk to chunk."""
    if pa.types.is_boolean(labels.type):
        labels = labels.cast(pa.uint8())
    if pa.types.is_primitive(labels.type) or pa.types.is_decimal(labels.type):
        labels = labels.view(pa.binary(labels.type.byte_width))
    values = labels.cast(pa.large_binary())
    return Texts.packed(values.buffers()[2] or b"", pc.binary_length(values).to_numpy()).hashes()


@kernel
def _sum_of_hashes(rows: Rows, label_hashes: Int64s) -> int:
    """A basket's sum is scrambled before it joins the total, or items could change baskets unseen."""
    items, hash_of, total = at(rows.items, 0), at(label_hashes, 0), 0
    for row in range(len(rows.counts)):
        basket = 0
        for cell in range(rows.offsets[row], rows.offsets[row + 1]):
            basket += scramble(hash_of[items[cell]])
        total += scramble(scramble(basket) + rows.counts[row])
    return total

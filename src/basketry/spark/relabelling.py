"""Items of one type as those of another. The driver decides for each distinct label, as one machine would."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sf

from basketry.errors import InputError
from basketry.io.labels import LabelType
from basketry.rows import offsets_of
from basketry.spark.batches import labels_at, places_in
from basketry.spark.census import take_census
from basketry.spark.checksum import input_changed
from basketry.spark.shaping import item_type
from basketry.vocabulary import Vocabulary

# How Spark shows Parquet's unsigned integers of 64 bits.
_UNSIGNED = types.DecimalType(20, 0)


def family(kind: types.DataType) -> str:
    """Spark widens the types of one family to a common one, and equal values stay equal."""
    if isinstance(kind, types.IntegralType) or kind == _UNSIGNED:
        return "integer"
    return "float" if isinstance(kind, types.FloatType | types.DoubleType) else kind.typeName()


def relabelled(rows: DataFrame, old: pa.Array, new: pa.Array, kind: types.DataType) -> DataFrame:
    """With each of the `old` labels, which are all that `rows` has, replaced by the `new` one, of type `kind`."""
    schema = [
        types.StructField("items", types.ArrayType(kind)) if field.name == "items" else field for field in rows.schema
    ]
    return rows.mapInArrow(partial(_relabel, old, new), types.StructType(schema))


def of_one_type(parts: Sequence[DataFrame], names: Sequence[str]) -> list[DataFrame]:
    """Later files take the label type of the first that has any labels, or are refused."""
    if len({family(item_type(rows)) for rows in parts}) == 1:
        return list(parts)
    found = [take_census(rows.select("items")).labels for rows in parts]
    first = next((place for place, labels in enumerate(found) if len(labels)), 0)
    kind, arrow_type = _widest(item_type(parts[first]), found[first].type)
    vocabulary, converted = Vocabulary(), []
    for rows, name, old in zip(parts, names, found, strict=True):
        try:
            new = _joining(vocabulary, old, arrow_type)
        except (InputError, OverflowError, pa.ArrowException) as error:
            raise InputError(f"{name}: {str(error).rstrip('.')}. Give the files' items one type.") from None
        if family(item_type(rows)) == family(kind):
            converted.append(rows.withColumn("items", sf.col("items").cast(types.ArrayType(kind))))
        else:
            converted.append(relabelled(rows, old, new, kind))
    return converted


def _widest(kind: types.DataType, arrow_type: pa.DataType) -> tuple[types.DataType, pa.DataType]:
    """A type with room for the labels of later files."""
    wide = {"integer": (types.LongType(), pa.int64()), "float": (types.DoubleType(), pa.float64())}
    return wide.get(family(kind), (kind, arrow_type))


def _joining(vocabulary: Vocabulary, labels: pa.Array, kind: pa.DataType) -> pa.Array:
    """The labels as the vocabulary has them once they are added to it."""
    ids = vocabulary.add_all(map(LabelType(vocabulary).convert, labels.to_pylist()))
    wanted = [vocabulary.labels[item] for item in ids]
    # Arrow would quietly drop a time's zone, or give it one.
    if (joined := pa.array(wanted, kind)).to_pylist() != wanted:
        raise InputError(f"Its items are of type {labels.type}, but those before it of type {kind}.")
    return joined


def _relabel(old: pa.Array, new: pa.Array, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        items = pc.list_flatten(batch["items"])
        places = places_in(old, items)
        if (places < 0).sum() > items.null_count:
            raise input_changed()
        offsets = offsets_of(pc.list_value_length(batch["items"]).to_numpy()).astype("int32")
        lists = pa.ListArray.from_arrays(offsets, labels_at(new, places))
        yield batch.set_column(batch.schema.get_field_index("items"), "items", lists)

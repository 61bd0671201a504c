"""The way in: a frame, Parquet files, a table or a list, as one frame of baskets."""

import os
from collections.abc import Iterable
from functools import reduce
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql.pandas.types import from_arrow_schema

from basketry.errors import InputError
from basketry.spark.files import Choose, ParquetFiles, Part
from basketry.spark.relabelling import family, of_one_type
from basketry.spark.session import session_for
from basketry.spark.shaping import baskets_of, key_names, rows_of


def load(source: Any, choose: Choose, session: SparkSession | None = None) -> tuple[DataFrame, types.DataType]:
    """The baskets, and the type that the source gives their items. `choose` finds the columns of each frame."""
    if _names_files(source):
        source = ParquetFiles.of(session or session_for(), source)
    if isinstance(source, ParquetFiles):
        parts = source.parts(choose)
    else:
        frame = source if isinstance(source, DataFrame) else _sent(source, session or session_for())
        if frame.isStreaming:
            raise InputError("A streaming frame has no end to mine. Mine each batch with foreachBatch.")
        parts = [Part("the frame", frame, choose(frame))]
    first = parts[0].columns
    return baskets_of(_united(parts), first.weight.name if first.weight else None), first.item_type


def is_listed(source: Any) -> bool:
    """Whether these are baskets of Python values."""
    is_table = isinstance(source, DataFrame) or hasattr(source, "__arrow_c_stream__")
    return isinstance(source, Iterable) and not is_table and not _names_files(source)


def _names_files(source: Any) -> bool:
    paths = source if isinstance(source, list | tuple) and source else [source]
    return all(isinstance(path, str | os.PathLike) for path in paths)


def _sent(source: Any, session: SparkSession) -> DataFrame:
    try:
        table = _listed_table(source) if is_listed(source) else pa.table(source)
    except (TypeError, OverflowError, pa.ArrowException) as error:
        raise InputError(
            f"Spark takes a frame, a Parquet path, or baskets whose items have one type: {error}"
        ) from None
    # PySpark fails on a list column of no chunks.
    table = table if table.num_rows else table.schema.empty_table()
    # With no schema, Spark would put times that have no zone into that of the session.
    return session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True))


def _listed_table(source: Iterable[Any]) -> pa.Table:
    baskets = pa.array([basket if basket is None or isinstance(basket, str) else list(basket) for basket in source])
    return pa.table({"items": pa.nulls(len(baskets), pa.list_(pa.null())) if baskets.type == pa.null() else baskets})


def _united(parts: list[Part]) -> DataFrame:
    """The rows of all parts. A basket's rows may lie in several."""
    first, *later = frames = [rows_of(part.frame, part.columns) for part in parts]
    for part, rows in zip(parts[1:], later, strict=True):
        if rows.columns != first.columns:
            raise InputError(f"{part.name} and {parts[0].name} do not have the same columns. Give all files the same.")
        for key in key_names(rows):
            now, before = (family(frame.schema[key].dataType) for frame in (rows, first))
            if now != before:
                raise InputError(
                    f"The basket ids of {part.name} are of type {now}, but those before it of type {before}. "
                    "Give them one type."
                )
    return reduce(lambda a, b: a.union(b), of_one_type(frames, [part.name for part in parts]))

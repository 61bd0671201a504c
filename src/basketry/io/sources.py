"""The way in: any source, read whole or a batch at a time."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from basketry.baskets import BasketHolder, Baskets, Scan
from basketry.errors import InputError
from basketry.io.files import expand
from basketry.io.formats import read_files
from basketry.io.iterables import read_iterable
from basketry.io.keys import ChainedKeys, ChosenKeys
from basketry.io.labels import basket_too_large, lookalikes
from basketry.io.layouts import TableReader
from basketry.io.matrices import read_matrix
from basketry.io.options import MAX_BASKET_ITEMS, ReadOptions
from basketry.io.reading import Batch, Reading
from basketry.io.tables import Table
from basketry.io.weights import listed_weights, too_heavy, total_of, weighted
from basketry.options import MAX_COUNT
from basketry.progress import Progress
from basketry.resources import MIB, Budget, thread_count
from basketry.rows import Rows, concatenate

_CELLS_PER_BATCH = 1 << 22
_NO_OPTIONS = ReadOptions()


class Source:
    """A source with the options to read it by. Nothing is read until it is mined, and then a batch at a time."""

    def __init__(self, source: Any, **options: Any) -> None:
        inner = isinstance(source, Source)
        self.data: Any = source.data if inner else source
        self.options: ReadOptions = (source.options if inner else _NO_OPTIONS).updated(options)
        if _is_a(options.get("weight"), "pandas", "Series"):
            from basketry.io.pandas_frames import aligned_weights

            weights = aligned_weights(self.options.weight, self.data, self.options.columns("basket"))
            self.options = self.options.updated({"weight": weights})


def read(
    source: Any,
    *,
    memory_limit: int | str | Budget | None = None,
    threads: int | None = None,
    progress: Progress | bool | None = None,
    **options: Any,
) -> Baskets:
    """Read a source into memory, to be mined many times."""
    source = Source(source, **options)
    if (held := _held(source)) is not None:
        return held
    budget = Budget.of(memory_limit)
    with Progress(progress if isinstance(progress, bool | None) else False) as own:
        bar = progress if isinstance(progress, Progress) else own
        return _collect(source, Reading(source.options, budget, thread_count(threads), bar, wants_keys=True))


def scan(
    source: Any,
    *,
    memory_limit: int | str | Budget | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Scan:
    """One pass over a source, in bounded batches. Close `batches` to stop early and free its files at once."""
    source = Source(source, **options)
    if (held := _held(source)) is not None:
        return Scan(held.vocabulary, held.rows.pieces(_CELLS_PER_BATCH))
    bar = progress or Progress(False)
    reading = Reading(source.options, Budget.of(memory_limit), thread_count(threads), bar, wants_keys=False)
    return Scan(reading.vocabulary, _counted_rows(_batches(source, reading)))


def _held(source: Source) -> Baskets | None:
    """The baskets of a source that is already in our encoding."""
    data, options = source.data, source.options
    if isinstance(data, BasketHolder):
        data = data.to_baskets()
    if not isinstance(data, Baskets):
        return None
    options.refuse_columns("this source")
    if not options.weights_are_listed:
        return data
    (batch,) = _checked(weighted([Batch(data.rows)], listed_weights(options.weight)))
    return _without_placeholders(replace(data, rows=batch.rows))


def paths_of(data: Any) -> list[str] | None:
    """The files that a source names. A list of strings that are not files is a mistaken list of baskets."""
    if isinstance(data, str | os.PathLike):
        return expand(data)
    if not isinstance(data, list | tuple) or not data or not all(isinstance(one, str | os.PathLike) for one in data):
        return None
    first = data[0]
    if isinstance(first, str) and first != "-" and not os.path.exists(first) and not set(first) & set("./\\*?"):
        raise InputError(
            f"There is no file {first[:60]!r}. If it is meant as a basket: a basket is a list of items, not a string."
        )
    return [path for one in data for path in expand(one)]


def _is_a(data: Any, module: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the caller has not."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], kind))


def _table_of(data: Any) -> Table | None:
    if _is_a(data, "pandas", "DataFrame") or _is_a(data, "pandas", "Series"):
        from basketry.io.pandas_frames import PandasTable

        return PandasTable(data)
    if _is_a(data, "polars", "LazyFrame") or hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        from basketry.io.polars_frames import arrow_table

        return arrow_table(data)
    return None


def _read(data: Any, reading: Reading, tables: TableReader) -> Iterator[Batch]:
    options = reading.options
    numeric = isinstance(data, np.ndarray) and data.dtype.kind in "biufc" and options.layout != "baskets"
    if _is_a(data, "basketry.results", "ResultTable"):
        raise InputError(f"{type(data).__name__} are results, not baskets. Give the data that they were mined from.")
    if (paths := paths_of(data)) is not None:
        yield from read_files(paths, reading, tables)
    elif (table := _table_of(data)) is not None:
        yield from tables.read(table)
    elif numeric or ("scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)):
        if options.named_columns or options.layout not in (None, "onehot"):
            raise InputError(
                "A matrix is one-hot, and has no column names. Put it in a data frame to read it otherwise."
            )
        yield from read_matrix(data, reading)
    elif isinstance(data, Iterable) and not isinstance(data, bytes | Mapping | io.IOBase):
        options.refuse_columns("this source")
        yield from read_iterable(data, reading)
    else:
        raise InputError(
            f"Cannot read baskets from a {type(data).__name__}. Give a path, a list of lists, a table or a matrix."
        )
    yield from tables.finish()


def _weighted(source: Source, reading: Reading) -> Iterator[Batch]:
    with closing(TableReader(reading)) as tables:
        batches = _read(source.data, reading, tables)
        if source.options.weights_are_listed:
            batches = chain(list(islice(batches, 1)), batches)
            if not tables.took_weights:
                batches = weighted(batches, listed_weights(source.options.weight))
        yield from batches


def _batches(source: Source, reading: Reading) -> Iterator[Batch]:
    options, batches = source.options, _weighted(source, reading)
    n_baskets = 0
    for batch in _checked(batches):
        n_baskets += int(batch.rows.counts.sum())
        yield batch
    if options.remark is not None:
        how = f" ({'; '.join(reading.descriptions)})" if reading.descriptions else ""
        options.remark(f"Read {n_baskets:,} baskets of {len(reading.vocabulary):,} items{how}.")
        if pair := lookalikes(reading.vocabulary.labels):
            options.remark(f"{pair[0]!r:.60} and {pair[1]!r:.60} are spelled differently, so they are two items.")


def _checked(batches: Iterable[Batch]) -> Iterator[Batch]:
    total = 0
    for batch in batches:
        total += total_of(batch.rows.counts)
        if total > MAX_COUNT:
            raise too_heavy()
        if len(batch.rows.items) > MAX_BASKET_ITEMS and (longest := int(batch.rows.lengths.max())) > MAX_BASKET_ITEMS:
            raise basket_too_large(longest)
        yield batch


def _counted_rows(batches: Iterable[Batch]) -> Iterator[Rows]:
    for rows, _, _ in batches:
        yield rows if rows.counts.all() else rows.take(rows.counts > 0)


def _collect(source: Source, reading: Reading) -> Baskets:
    batches: list[Batch] = []
    size = 0
    for batch in _batches(source, reading):
        batches.append(batch)
        size += batch.rows.nbytes
        if size > 8 * MIB:
            # Joining the batches copies them.
            reading.budget.require(size, "to hold these baskets", "Give the file itself to mine, which streams it.")
    keys = [batch.keys for batch in batches if batch.keys is not None]
    times = [batch.times for batch in batches if batch.times is not None]
    return _without_placeholders(
        Baskets(
            concatenate([batch.rows for batch in batches]),
            reading.vocabulary,
            ChainedKeys(keys) if len(keys) == len(batches) > 0 else None,
            reading.clock.settle(np.concatenate(times)) if len(times) == len(batches) > 0 else None,
            reading.clock.all_zoned,
        )
    )


def _without_placeholders(baskets: Baskets) -> Baskets:
    """Without the rows that count for nothing. The others keep their keys, or else their positions as keys."""
    if baskets.rows.counts.all():
        return baskets
    kept = np.flatnonzero(baskets.rows.counts)
    keys = ChosenKeys(range(baskets.rows.n_rows) if baskets.keys is None else baskets.keys, kept)
    times = None if baskets.times is None else baskets.times[kept]
    return replace(baskets, rows=baskets.rows.take(kept), keys=keys, times=times)

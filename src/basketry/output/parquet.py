"""Parquet, a row group at a time. The file's metadata says how the results were mined."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import Full, Queue
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from basketry.output.frames import label_series, list_column, number_frame
from basketry.output.labels import as_json, common_type, require_distinct
from basketry.output.ordering import LabelOrder, placed
from basketry.resources import MIB
from basketry.results import ResultTable
from basketry.vocabulary import Vocabulary

FACTS_KEY = "basketry"
LABELS_AS_JSON = "labels_as_json"

_FRAME_BYTES = 8 * MIB
_BYTES_PER_ITEM = 16
_ROWS_PER_GROUP = 1 << 16
_PATIENCE_SECONDS = 0.05


class _Frames:
    """Labels of mixed or unusual types, which no Parquet column can hold, are stored as JSON text."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.kind = common_type(vocabulary.labels)
        self._order = LabelOrder(vocabulary)
        self._values = label_series([], self.kind or str)

    def of(self, table: ResultTable) -> pl.DataFrame:
        if table.vocabulary is not self._order.vocabulary:
            self._order = LabelOrder(table.vocabulary)
        columns = table.item_columns()
        if self._order.meet(*columns.values()):
            labels: list[Any] = self._order.labels
            if self.kind is None:
                labels = list(map(as_json, labels))
                require_distinct(self._order.labels, labels)
            self._values = label_series(labels, self.kind or str)
        sides = {name: placed(rows, self._order.places, len(self._values)) for name, rows in columns.items()}
        lists = pl.DataFrame({name: list_column(rows, self._values) for name, rows in sides.items()})
        return lists.hstack(number_frame(table))


class _Recorder:
    """Keeps the error of a failed write, which Polars would pass on as text alone."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._file.write(data)
        except OSError as error:
            self.error = error
            raise

    def flush(self) -> None:
        """The owner of the file does that."""

    def seek(self, *_: int) -> int:
        raise OSError("A Parquet file is written from start to end.")

    def read(self, *_: int) -> bytes:
        raise OSError("The file is open for writing.")


def write_parquet(first: ResultTable, tables: Iterable[ResultTable], file: BinaryIO) -> None:
    """Polars writes on a thread of its own. The search stays on this one, where Ctrl-C arrives."""
    frames, target = _Frames(first.vocabulary), _Recorder(file)
    waiting: Queue[pl.DataFrame | None] = Queue(1)
    facts: dict[str, Any] = {}

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        while (frame := waiting.get()) is not None:
            yield frame

    def metadata(_: Any) -> dict[str, str]:
        if not facts:
            raise InterruptedError("Unfinished results get no footer, so that they cannot pass for a whole file.")
        return {FACTS_KEY: json.dumps(facts)}

    def hand_over(frame: pl.DataFrame | None) -> None:
        while not sink.done():
            with suppress(Full):
                return waiting.put(frame, timeout=_PATIENCE_SECONDS)

    plan: Any = register_io_source(source, schema=frames.of(first.head(0)).schema)
    with ThreadPoolExecutor(1) as pool:
        sink = pool.submit(
            plan.sink_parquet, target, statistics=False, row_group_size=_ROWS_PER_GROUP, metadata=metadata
        )
        try:
            last = first
            for last in tables:
                for part in last.parts(_FRAME_BYTES, _BYTES_PER_ITEM, 8 * len(last.number_names())):
                    hand_over(frames.of(part))
                if sink.done():
                    break
            facts.update(last.facts(), n_baskets=int(last.n_baskets), **{LABELS_AS_JSON: frames.kind is None})
        finally:
            hand_over(None)
            with suppress(Full):
                waiting.put_nowait(None)
    if target.error is not None:
        raise target.error
    sink.result()

"""Parquet, a row group at a time. The file's metadata says how the results were mined."""

import json
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from queue import SimpleQueue
from threading import Semaphore
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from basketry.forks import require_polars
from basketry.output.frames import label_series, list_column, number_frame
from basketry.output.labels import as_json, common_type, require_distinct
from basketry.output.ordering import LabelOrder, placed
from basketry.resources import MIB, Budget
from basketry.results import ResultTable
from basketry.vocabulary import Vocabulary

FACTS_KEY = "basketry"
LABELS_AS_JSON = "labels_as_json"

_FRAME_BYTES = 8 * MIB
_BYTES_PER_ITEM = 16
# Polars' own needs, and how many frames it holds at once as it gathers, encodes and writes them.
_WRITER_BYTES = 40 * MIB
_FRAMES_IN_FLIGHT = 16
_PATIENCE_SECONDS = 0.05


class _Frames:
    """Labels of mixed or unusual types, which no Parquet column can hold, are stored as JSON text."""

    def __init__(self, vocabulary: Vocabulary, budget: Budget) -> None:
        self.kind = common_type(vocabulary.labels)
        self._order, self._budget = LabelOrder(vocabulary, budget), budget
        self._values = label_series([], self.kind or str)

    def of(self, table: ResultTable) -> pl.DataFrame:
        if table.vocabulary is not self._order.vocabulary:
            self._order = LabelOrder(table.vocabulary, self._budget)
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
    """Keeps the error of a failed write, and drops all that follows it.

    Polars would pass the error on as text alone, and return with a thread still in Python, which aborts at exit.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return len(data) if self.error else self._file.write(data)
        except OSError as error:
            self.error = error
            return len(data)

    def flush(self) -> None:
        """The owner of the file does that."""

    def seek(self, *_: int) -> int:
        raise OSError("A Parquet file is written from start to end.")

    def read(self, *_: int) -> bytes:
        raise OSError("The file is open for writing.")


def write_parquet(tables: Iterable[ResultTable], file: BinaryIO, budget: Budget) -> None:
    """Polars writes on a thread of its own. The search stays on this one, where Ctrl-C arrives."""
    require_polars()
    budget.require(_WRITER_BYTES + _FRAMES_IN_FLIGHT * MIB // 2, "to write Parquet", "CSV and JSON Lines need less.")
    frame_bytes = min(_FRAME_BYTES, (budget.available() - _WRITER_BYTES) // _FRAMES_IN_FLIGHT)
    tables = iter(tables)
    first = next(tables)
    row_bytes = 8 * len(first.number_names())
    group_rows = 1 + frame_bytes // (row_bytes + _BYTES_PER_ITEM * int(first.values("len").max(initial=1)))
    frames, target = _Frames(first.vocabulary, budget), _Recorder(file)
    waiting, room = SimpleQueue[pl.DataFrame | None](), Semaphore()
    facts: dict[str, Any] = {}

    def source(*_: Any) -> Iterator[pl.DataFrame]:
        while (frame := waiting.get()) is not None:
            room.release()
            yield frame

    def metadata(_: Any) -> dict[str, str]:
        if not facts:
            raise InterruptedError("Unfinished results get no footer, so that they cannot pass for a whole file.")
        return {FACTS_KEY: json.dumps(facts)}

    def hand_over(frame: pl.DataFrame) -> None:
        while not sink.done():
            if room.acquire(timeout=_PATIENCE_SECONDS):
                return waiting.put(frame)

    plan: Any = register_io_source(source, schema=frames.of(first.head(0)).schema)
    with ThreadPoolExecutor(1) as pool:
        try:
            sink = pool.submit(
                plan.sink_parquet,
                target,
                compression="snappy",
                statistics=False,
                row_group_size=group_rows,
                metadata=metadata,
            )
            for last in chain([first], tables):
                for part in last.parts(frame_bytes, _BYTES_PER_ITEM, row_bytes):
                    hand_over(frames.of(part))
                if sink.done() or target.error:
                    break
            facts.update(last.facts(), n_baskets=int(last.n_baskets), **{LABELS_AS_JSON: frames.kind is None})
        finally:
            # One call into C, because Ctrl-C in Polars is raised twice, and the second could cut a longer way short.
            waiting.put(None)
    if target.error is not None:
        raise target.error
    sink.result()

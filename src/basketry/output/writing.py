"""Results to a file or a pipe, in any format, a batch at a time."""

import sys
from collections.abc import Generator, Iterable, Iterator
from typing import BinaryIO

from basketry.output.files import check_destination, replacing
from basketry.output.formats import Destination, format_of
from basketry.progress import Progress
from basketry.resources import Budget, thread_count
from basketry.results import ResultTable

# More threads than this would only wait for the disk, each with text in its hands.
_MOST_THREADS = 4


class Stream:
    """Batches that are counted as they pass. The first is fetched at once, so most errors precede any output."""

    def __init__(self, batches: Iterable[ResultTable], progress: bool | None = False) -> None:
        self._rest = iter(batches)
        self._next: ResultTable | None = next(self._rest)
        self.model = self._next.head(0)
        self.n_rows = 0
        self.progress = Progress(progress)

    def __iter__(self) -> Iterator[ResultTable]:
        while (batch := self._next) is not None:
            self.n_rows += len(batch)
            yield batch
            # A stream of rules knows its length, and has a bar of its own.
            if batch.NOUN == "itemsets":
                self.progress.update(f"{self.n_rows:,} itemsets so far")
            self._next = next(self._rest, None)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.__exit__()
        if isinstance(self._rest, Generator):
            self._rest.close()

    def describe(self) -> str:
        return self.model.describe(self.n_rows)


def write(
    batches: Iterable[ResultTable],
    path: Destination,
    format: str | None = None,
    *,
    budget: Budget | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> str:
    """Write one or more batches of one kind, and return a line on what they held. `-` is standard output."""
    format = format_of(path, format)
    check_destination(path)
    on_screen = path == "-" and sys.stdout.isatty()
    with Stream(batches, False if on_screen else progress) as stream, replacing(path) as file:
        _write_as(format, stream, file, Budget.of(budget), min(thread_count(threads), _MOST_THREADS))
    return stream.describe()


def _write_as(format: str, stream: Stream, file: BinaryIO, budget: Budget, threads: int) -> None:
    """Each format's libraries load only when it is asked for."""
    if format == "parquet":
        from basketry.output.parquet import write_parquet

        write_parquet(stream, file, budget)
    elif format == "xlsx":
        from basketry.output.xlsx import write_xlsx

        write_xlsx(stream.model, stream, file, budget, stream.progress)
    elif format == "table":
        from basketry.output.display import write_table

        write_table(stream, file, budget)
    else:
        from basketry.output.text import write_lines

        write_lines(stream.model, stream, file, format, threads, budget)

"""Parquet files as frames, one for each set of files whose columns agree.

Left alone, Spark takes the schema of one file for all, and reads a column that another file lacks as nulls.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sf

from basketry.errors import InputError
from basketry.spark.frames import Columns, column

Choose = Callable[[DataFrame], Columns]

_GLOB_SYNTAX = re.compile(r"[\\*?\[\]{}]")
_HIDDEN_FILE = re.compile(r"[_.][^*?]*\.parquet")
# Files with different types for one column do not merge, and the columns of merged files may leave the choice open.
_DISAGREEMENT = (PySparkException, Py4JJavaError, InputError)


class Part(NamedTuple):
    """`name` is for messages."""

    name: str
    frame: DataFrame
    columns: Columns


@dataclass(frozen=True)
class ParquetFiles:
    """`paths` are files, folders or patterns. A file is known by its URI, as Spark's `_metadata` gives it."""

    session: SparkSession
    paths: Sequence[str]

    @classmethod
    def of(cls, session: SparkSession, paths: str | os.PathLike[str] | Sequence[str]) -> ParquetFiles:
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return cls(session, [os.path.expanduser(path) for path in listed])

    def parts(self, choose: Choose) -> list[Part]:
        """In the order of their first files: by path as given, and then by name."""
        for path in self.paths:
            if _HIDDEN_FILE.fullmatch(os.path.basename(path)) and not os.path.isdir(path):
                raise InputError(f"Spark passes over {path}, because its name starts with _ or a dot. Rename it.")
        with suppress(*_DISAGREEMENT):
            whole = self._merged(self.paths)
            columns = choose(whole)
            if len(whole.inputFiles()) == 1 or not _files_with_a_blank(whole, columns):
                return [Part(self.paths[0], whole, columns)]
        try:
            whole = self.session.read.parquet(*self.paths)
            files = self._in_order([file for (file,) in whole.select(_file(whole)).distinct().collect()])
            parts = dict(self._agreeing(files, choose)) if files else {}
        except AnalysisException as error:
            raise InputError(f"Spark cannot read {self.paths[0]}: {str(error).splitlines()[0]}") from None
        return [parts[file] for file in files if file in parts] or [Part(self.paths[0], whole, choose(whole))]

    def _agreeing(self, files: list[str], choose: Choose) -> Iterator[tuple[str, Part]]:
        """Each part under its first file. A schema takes a Spark job to read, so files are tried many at once."""
        if len(files) == 1:
            name, frame = _shown(files[0]), self._only(files)
            try:
                yield files[0], Part(name, frame, choose(frame))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            return
        doubtful = set(files)
        with suppress(*_DISAGREEMENT):
            frame = self._only(files)
            columns = choose(frame)
            doubtful = _files_with_a_blank(frame, columns)
        if sound := [file for file in files if file not in doubtful]:
            yield sound[0], Part(_shown(sound[0]), frame.where(_file(frame).isin(sound)), columns)
        rest = [file for file in files if file in doubtful]
        for fewer in filter(None, [rest] if sound else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]):
            yield from self._agreeing(fewer, choose)

    def _merged(self, paths: Sequence[str]) -> DataFrame:
        return self.session.read.option("mergeSchema", True).parquet(*paths)

    def _only(self, files: list[str]) -> DataFrame:
        """These files, read through the paths that were given, because folders such as `shop=A` add columns."""
        schema = self._merged([_GLOB_SYNTAX.sub(r"\\\g<0>", unquote(file)) for file in files]).schema
        frame = self.session.read.schema(schema).parquet(*self.paths)
        return frame.where(_file(frame).isin(files))

    def _in_order(self, files: list[str]) -> list[str]:
        places: dict[str, int] = {}
        for place, path in enumerate(self.paths):
            # With any schema, listing takes no job.
            for file in self.session.read.schema("unread int").parquet(path).inputFiles():
                places.setdefault(_shown(file), place)
        return sorted(files, key=lambda file: (places.get(_shown(file), 0), _shown(file)))


def _file(frame: DataFrame) -> Column:
    return frame.metadataColumn("_metadata")["file_path"]


def _files_with_a_blank(frame: DataFrame, columns: Columns) -> set[str]:
    """The files in which a column that is used has only nulls, as it would if they lacked it."""
    counts = frame.groupBy(_file(frame)).agg(sf.array(*(sf.count(column(field)) for field in columns.used)))
    return {file for file, n_values in counts.collect() if not all(n_values)}


def _shown(file: str) -> str:
    return unquote(urlsplit(file).path if file.startswith("file:") else file)

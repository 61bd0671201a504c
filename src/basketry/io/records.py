"""Tables whose rows are parsed into Python values, a line at a time."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from basketry.errors import InputError
from basketry.io.files import File
from basketry.io.keys import KeyType
from basketry.io.labels import clean_label, not_a_label
from basketry.io.reading import Reading
from basketry.io.tables import Cells, Chunk, Coded, Plan, Table, code_objects, is_list, open_lists
from basketry.io.texts import Texts

Record = tuple[int, list[Any] | InputError]
"""A line's number, and its values or what is wrong with it."""


def numbered_lines(file: File, reading: Reading) -> Iterator[list[tuple[int, bytes]]]:
    """The lines that are not blank, a block at a time."""
    first_line = file.first_line
    for block in file.blocks(reading):
        lines = bytes(block.text[: block.size]).splitlines()
        yield [(number, line) for number, line in enumerate(lines, first_line) if line and not line.isspace()]
        first_line += len(lines)


def checked(name: str, record: Record) -> list[Any]:
    line, values = record
    if isinstance(values, InputError):
        raise InputError(f"{name}, line {line}: {values}")
    return values


def _key_bytes(value: Any) -> bytes:
    if is_list(value) or isinstance(value, dict):
        raise not_a_label(TypeError(f"a basket's id is {value!r:.40}"))
    value = int(value) if isinstance(value, float) and value.is_integer() else clean_label(value)
    return b"" if value is None else json.dumps(value).encode()


class RecordTable(Table):
    rows: list[list[Any]]
    """The first rows."""

    @abstractmethod
    def records(self, reading: Reading) -> Iterator[list[Record]]: ...

    def sample(self, column: int) -> list[Any]:
        return [row[column] if is_list(row[column]) else clean_label(row[column]) for row in self.rows]

    def key_type(self, column: int) -> KeyType:
        return KeyType("JSON values", json.loads)

    def chunks(self, plan: Plan, reading: Reading) -> Iterator[Chunk]:
        self.expect(plan, reading)
        return (_RecordChunk(self, records) for records in self.records(reading) if records)


class _RecordChunk(Chunk):
    def __init__(self, table: RecordTable, records: list[Record]) -> None:
        self._table, self._lines, self.n_rows = table, [line for line, _ in records], len(records)
        self._columns = list(zip(*(checked(table.name, record) for record in records), strict=True))

    def where(self, row: int) -> str:
        return f"{self._table.name}, line {self._lines[row]}"

    def coded(self, column: int) -> Coded:
        return code_objects(self._columns[column])

    def key(self, column: int) -> Texts:
        keys = list(map(_key_bytes, self._columns[column]))
        return Texts.packed(b"".join(keys), np.fromiter(map(len, keys), np.int64))

    def cells(self, columns: list[int]) -> Iterator[Cells]:
        for column in columns:
            values = self._columns[column]
            if any(map(is_list, values)):
                yield open_lists((one if one is None or is_list(one) else [one] for one in values), column)
            else:
                yield Cells.one_a_row(self.coded(column), column)

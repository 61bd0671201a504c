"""JSON Lines: each line is a basket as an array, or a table's row as an object. Or a file is one array of them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from basketry.errors import InputError
from basketry.io.files import File
from basketry.io.labels import is_null
from basketry.io.reading import Reading
from basketry.io.records import Record, RecordTable, numbered_lines
from basketry.io.tables import SAMPLE_ROWS, Plan

_ARRAY_OF_ROWS = re.compile(rb"\s*\[\s*[\[{]")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
# Python's objects for a JSON text, in multiples of the text.
_FOOTPRINT = 20


def _parsed(line: bytes) -> Any:
    """A line's value, or what is wrong with it."""
    try:
        value = json.loads(line.decode())
        if _SURROGATE.search(line):
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeError:
        return InputError("this is not UTF-8 text. Give the file's encoding, such as encoding='cp1252'.")
    except (ValueError, RecursionError) as error:
        return InputError(f"this is not JSON ({error}).")
    return value


class JsonTable(RecordTable):
    format = "JSON Lines"

    def __init__(self, file: File, reading: Reading) -> None:
        self.name, self._file = file.name, file
        sample = file.sample_lines()
        self._whole: list[Any] | None = None
        if _ARRAY_OF_ROWS.match(sample):
            text = file.whole(reading)
            reading.budget.require(_FOOTPRINT * len(text), f"to parse {file.name}", "Write it as JSON Lines.")
            self._whole, self.format = _parsed(text), "JSON"
            if not isinstance(self._whole, list):
                raise InputError(f"{file.name}: {self._whole} An item cannot be an array or an object.")
        values = self._whole or [_parsed(line) for line in sample.splitlines() if line.strip()]
        objects = [value for value in values if isinstance(value, dict)]
        self._has_objects = bool(objects)
        self.names = list(dict.fromkeys(name for row in objects for name in row)) if objects else ["items"]
        self.layout = None if objects else "baskets"
        self._known, self._all_needed = set(self.names), False
        self.rows = [row for row in map(self._row, values[:SAMPLE_ROWS]) if isinstance(row, list)]

    def _row(self, value: Any) -> list[Any] | InputError:
        if isinstance(value, InputError):
            return value
        if not self._has_objects and (isinstance(value, list) or value is None):
            return [value]
        if self._has_objects and isinstance(value, dict):
            if self._all_needed and not self._known.issuperset(value):
                late = next(name for name in value if name not in self._known)
                return InputError(f"the key {late!r:.60} is in none of the first lines. Put every key in the first.")
            return list(map(value.get, self.names))
        if self._has_objects and is_null(value):
            return [None] * len(self.names)
        return InputError(f"expected {'an object' if self._has_objects else 'an array of items'}, not {value!r:.60}.")

    def records(self, reading: Reading) -> Iterator[list[Record]]:
        if self._whole is not None:
            yield list(enumerate(map(self._row, self._whole), 1))
        for lines in numbered_lines(self._file, reading):
            yield [(number, self._row(_parsed(line))) for number, line in lines]

    def expect(self, plan: Plan, reading: Reading) -> None:
        in_one_cell = reading.options.item_sep or any(self.kind(column) == "list" for column in plan.items)
        self._all_needed = not (plan.layout == "long" or in_one_cell or reading.options.columns("item"))

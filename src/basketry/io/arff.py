"""Weka's ARFF files, dense or sparse. `?` is a missing value."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from basketry.errors import InputError
from basketry.io.cells import as_number, is_flag, is_present
from basketry.io.files import File
from basketry.io.labels import clean_text
from basketry.io.reading import Reading
from basketry.io.records import Record, RecordTable, checked, numbered_lines
from basketry.io.tables import SAMPLE_ROWS, ColumnKind

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%'"]++|['"])*+""")
_VALUE = re.compile(rf"\s*+({_QUOTED}|[^,]*+)\s*+(,|\Z)")
_SPARSE_VALUE = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,]*+)\s*+(,|\Z)", re.ASCII)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC_TYPES = ("numeric", "real", "integer")
_CELLS_PER_CHUNK = 1 << 20


class _Attribute(NamedTuple):
    """`values` maps each way to write a nominal value to that value."""

    name: str
    values: dict[str, Any] | None
    numeric: bool

    @property
    def default(self) -> Any:
        """What a sparse row means by leaving it out."""
        return next(iter(self.values.values())) if self.values else 0.0 if self.numeric else None

    @property
    def is_flag(self) -> bool:
        return self.values is not None and all(map(is_flag, self.values.values()))

    def value(self, text: str) -> Any:
        if text == "?" or not text:
            return None
        if self.numeric and (number := as_number(text)) is not None and math.isfinite(number):
            return number
        if not self.numeric and (self.values is None or _unquoted(text) in self.values):
            return _unquoted(text)
        raise InputError(f"{text!r:.60} is not a value of the attribute {self.name!r:.60}.")


def _unquoted(text: str) -> str:
    if len(text) > 1 and text[0] in "'\"" and text[-1] == text[0]:
        text = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
    return clean_text(text)


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The values of a list, which must cover all of it."""
    position = 0
    while match := pattern.match(text, position):
        yield match
        if not match[match.lastindex or 0]:
            return
        position = match.end()
    raise InputError(f"cannot read {text[position:]!r:.60}. A sparse row is like {{0 t, 3 'two words'}}.")


def _values(text: str) -> list[str]:
    quoted = "'" in text or '"' in text
    return list(map(str.strip, (match[1] for match in _matches(_VALUE, text)) if quoted else text.split(",")))


def _content(line: bytes) -> str:
    text = line.decode()
    return (_BEFORE_COMMENT.match(text)[0] if "%" in text else text).strip()  # type: ignore[index]


def _attribute(text: str) -> _Attribute:
    if not (match := _ATTRIBUTE.fullmatch(text)):
        raise InputError(f"expected @attribute or @data, not {text!r:.60}.")
    name, kind = _unquoted(match[1]), match[2]
    if kind.startswith("{") and kind.endswith("}"):
        return _Attribute(name, {value: value for value in map(_unquoted, _values(kind[1:-1]))}, False)
    if (word := kind.split()[0].lower()) in (*_NUMERIC_TYPES, "string", "date"):
        return _Attribute(name, None, word in _NUMERIC_TYPES)
    raise InputError(f"the type {kind!r:.40} is not one of {{a, b}}, numeric, string and date.")


class ArffTable(RecordTable):
    """An attribute with the one value `t` is an item by its name. So is each one, if all are yes or no."""

    format, null_rows_count = "ARFF", True

    def __init__(self, file: File) -> None:
        self.name, self._file = file.name, file
        self._attributes = list(self._read_header())
        self.names = [attribute.name for attribute in self._attributes]
        self.layout = "onehot" if all(attribute.is_flag for attribute in self._attributes) else "table"
        self.marks = frozenset(
            column for column, one in enumerate(self._attributes) if one.is_flag and len(one.values or ()) == 1
        )
        self._defaults = [attribute.default for attribute in self._attributes]
        self._known = [{"?": None} | (attribute.values or {}) for attribute in self._attributes]
        lines = file.sample_lines().splitlines()[: max(10, min(SAMPLE_ROWS, _CELLS_PER_CHUNK // 16 // len(self.names)))]
        self.rows = [row for row in map(self._row, filter(None, map(_content, lines))) if isinstance(row, list)]

    def _read_header(self) -> Iterator[_Attribute]:
        file, n_attributes = self._file, 0
        while lines := file.sample_lines().splitlines():
            for offset, text in enumerate(map(_content, lines)):
                if text.lower() == "@data" and n_attributes:
                    file.skip_lines(offset + 1)
                    return
                if text and not text.lower().startswith("@relation"):
                    try:
                        yield _attribute(text)
                    except InputError as error:
                        raise InputError(f"{file.name}, line {file.first_line + offset}: {error}") from None
                    n_attributes += 1
            file.skip_lines(len(lines))
        raise InputError(f"{file.name} has no @data line, which an ARFF file needs.")

    def kind(self, column: int) -> ColumnKind | None:
        return None if self._attributes[column].values is None else "category"

    def _sparse(self, text: str) -> dict[int, Any]:
        if not text.endswith("}") or text.count("{") > 1 + text.count("'") + text.count('"'):
            raise InputError("a sparse row is one pair of braces. Instance weights are not read: use a column.")
        found = (
            {int(match[1]): match[2].strip() for match in _matches(_SPARSE_VALUE, text[1:-1])}
            if text[1:-1].strip()
            else {}
        )
        if found and max(found) >= len(self.names):
            raise InputError(f"there is no attribute {max(found)}; they count from 0.")
        return {column: self._attributes[column].value(value) for column, value in found.items()}

    def _row(self, text: str) -> list[Any] | InputError:
        try:
            if text.startswith("{"):
                row = self._defaults.copy()
                for column, value in self._sparse(text).items():
                    row[column] = value
                return row
            if len(values := _values(text)) != len(self.names):
                raise InputError(f"there are {len(values):,} values for {len(self.names):,} attributes.")
            try:
                return list(map(dict.__getitem__, self._known, values, strict=True))
            except KeyError:
                return list(map(_Attribute.value, self._attributes, values, strict=True))
        except InputError as error:
            return error

    def _texts(self, reading: Reading) -> Iterator[list[tuple[int, str]]]:
        size = max(_CELLS_PER_CHUNK // len(self.names), 1)
        for lines in numbered_lines(self._file, reading):
            texts = [(number, text) for number, line in lines if (text := _content(line))]
            yield from (texts[start : start + size] for start in range(0, len(texts), size))

    def records(self, reading: Reading) -> Iterator[list[Record]]:
        return ([(number, self._row(text)) for number, text in texts] for texts in self._texts(reading))

    def baskets(self, reading: Reading) -> Iterator[list[str]]:
        """The rows of a file of flags, without filling in what a sparse row leaves out."""
        present = {value for one in self._attributes for value in one.values or () if is_present(value)}
        by_default = {column: value for column, value in enumerate(self._defaults) if value in present}
        for texts in self._texts(reading):
            for number, text in texts:
                try:
                    sparse = by_default | self._sparse(text) if text.startswith("{") else None
                except InputError:
                    sparse = None
                cells = enumerate(checked(self.name, (number, self._row(text)))) if sparse is None else sparse.items()
                yield [self.names[column] for column, value in cells if value in present]

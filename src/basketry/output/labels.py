"""Labels on their way out: their type in a frame, and their text."""

import datetime
import json
import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from basketry.errors import InputError
from basketry.output.terminal import UNPRINTABLE, printable
from basketry.rows import Rows
from basketry.vocabulary import Label

_NEEDS_QUOTES = re.compile(r'[,"]|^\s|\s$|^$')
_WORD = re.compile(r'(?![=+\-@])[^\s"(),;#\\]+')
# A spreadsheet may start a cell after any of these separators, whatever quotes stand around them.
_FORMULA_START = re.compile(r'(?:(?<=^")|(?<=[;, ]))[=+\-@](?=\S)')
_FORMULA_AFTER_SEMICOLON = re.compile(r";(?=\s*[=+\-@])")
_FORMULA_IN_CELL = re.compile(r"(?:^|(?<=;))(?=\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_dump = json.JSONEncoder(ensure_ascii=False).encode


def python_lists(rows: Rows, labels: Sequence[Any]) -> list[list[Any]]:
    if len(labels) < len(rows.items):
        cells = np.fromiter(labels, object, len(labels))[rows.items].tolist()
    else:
        cells = list(map(labels.__getitem__, rows.items.tolist()))
    return [cells[start:stop] for start, stop in pairwise(rows.offsets.tolist())]


def plain(label: Label) -> Any:
    """A NumPy scalar as the Python value that it equals."""
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def common_type(labels: Sequence[Label]) -> type | None:
    """The one type of these labels, if a column of a frame can hold them all and give them back unchanged."""
    kinds = set(map(type, labels))
    if all(issubclass(kind, str) for kind in kinds):
        return str
    if len(kinds) > 1 or any(issubclass(kind, np.generic) for kind in kinds):
        kinds = set(map(type, map(plain, labels)))
    kind = kinds.pop() if len(kinds) == 1 else None
    if kind is int:
        numbers: Sequence[Any] = labels
        return int if min(numbers) >= -(2**63) and max(numbers) < 2**63 else None
    if kind in (datetime.datetime, datetime.time):
        return None if any(getattr(label, "tzinfo", None) for label in labels) else kind
    return kind if kind in (float, bool, bytes, datetime.date, datetime.timedelta) else None


def shown(label: Label) -> str:
    """A label for a person to read in a list, in quotes if its ends would not be plain."""
    text = str(label)
    if _NEEDS_QUOTES.search(text):
        text = '"{}"'.format(text.replace('"', '""'))
    return printable(text)


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def as_json(label: Label) -> str:
    """A label as a JSON value that is safe to print. A tuple is an array, and what JSON has no type for is text."""
    label = plain(label)
    if isinstance(label, tuple):
        return f"[{', '.join(map(as_json, label))}]"
    if type(label) is int:
        return str(label)
    is_native = label is None or isinstance(label, str | bool) or (isinstance(label, float) and math.isfinite(label))
    return UNPRINTABLE.sub(_escape, _dump(label if is_native else str(label)))


def as_json_in_csv(label: Label) -> str:
    """For a quoted cell. Where the separator is a semicolon, a spreadsheet splits such a cell at one."""
    return _FORMULA_AFTER_SEMICOLON.sub(_escape, as_json(label)).replace('"', '""')


def as_cell(label: Label) -> str:
    """A CSV cell of plain text. An apostrophe goes before what a spreadsheet would run as a formula."""
    text = printable(str(label))
    text = text if _NUMBER.fullmatch(text) else _FORMULA_IN_CELL.sub("'", text)
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) or ";" in text else text


def as_word(label: Label) -> str:
    """For formats that put spaces between items: the bare label if it is one plain word, or else a JSON string."""
    text = str(plain(label))
    if type(plain(label)) in (int, float) or (_WORD.fullmatch(text) and not UNPRINTABLE.search(text)):
        return text
    return _FORMULA_START.sub(_escape, as_json(text))


def require_distinct(labels: Sequence[Label], texts: Sequence[str]) -> None:
    """Refuse labels, such as 1 and "1", that a format would turn into one item."""
    if len(set(texts)) < len(texts):
        first: dict[str, Label] = {}
        for label, text in zip(labels, texts, strict=True):
            if (other := first.setdefault(text, label)) is not label:
                raise InputError(f"The items {other!r} and {label!r} would look the same in this format.")

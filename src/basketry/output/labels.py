"""Labels on their way out: their order, their type in a frame, and their text."""

import datetime
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from basketry.output.terminal import printable
from basketry.rows import Rows
from basketry.vocabulary import Label, Vocabulary

_NEEDS_QUOTES = re.compile(r'[,"]|^\s|\s$|^$')


def _across_types(label: Any) -> tuple[str, Any]:
    if isinstance(label, Real):
        return "number", label
    return ("text", label) if isinstance(label, str) else (f"{type(label)}", repr(label))


def in_label_order(columns: Mapping[str, Rows], vocabulary: Vocabulary) -> tuple[dict[str, Rows], list[Label]]:
    """The columns with new ids that follow the order of the labels, each row sorted, and the label of each new id."""
    labels: list[Any] = vocabulary.labels
    used = np.zeros(len(labels), bool)
    for rows in columns.values():
        used[rows.items] = True
    order = np.flatnonzero(used).tolist()
    if all_of(labels, order, str) or all_of(labels, order, int):
        order.sort(key=labels.__getitem__)
    else:
        order.sort(key=lambda item: _across_types(labels[item]))
    new_ids = np.zeros(len(used), np.int32)
    new_ids[order] = np.arange(len(order))
    ordered = {name: rows.recoded(new_ids).sorted_within() for name, rows in columns.items()}
    return ordered, list(map(labels.__getitem__, order))


def all_of(labels: Sequence[Label], items: Sequence[int], kind: type) -> bool:
    return set(map(type, map(labels.__getitem__, items))) <= {kind}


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
    return kind if kind in (float, bool, bytes, datetime.date) else None


def shown(label: Label) -> str:
    """A label for a person to read in a list, in quotes if its ends would not be plain."""
    text = str(label)
    if _NEEDS_QUOTES.search(text):
        text = '"{}"'.format(text.replace('"', '""'))
    return printable(text)

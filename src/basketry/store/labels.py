"""Labels as JSON. A type that JSON lacks is an object with one key, which names the type."""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from basketry.errors import InputError
from basketry.store.file import Damage
from basketry.vocabulary import Label

_LABELS_PER_CHUNK = 1 << 14
_JSON_TYPES = frozenset({str, int, bool, type(None)})


def _write_datetime(moment: datetime) -> list[Any]:
    return [moment.isoformat(), moment.tzinfo.key if isinstance(moment.tzinfo, ZoneInfo) else None]


def _read_datetime(parts: list[Any]) -> datetime:
    text, zone = parts
    return datetime.fromisoformat(text) if zone is None else datetime.fromisoformat(text).astimezone(ZoneInfo(zone))


def _write_all(labels: Any) -> list[Any]:
    return list(map(_written, labels))


# For each type, what is written under its name, and how that is read.
_CODECS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Label]]] = {
    float: (repr, float),
    bytes: (bytes.hex, bytes.fromhex),
    tuple: (_write_all, tuple),
    frozenset: (_write_all, frozenset),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    datetime: (_write_datetime, _read_datetime),
    timedelta: (lambda span: [span.days, span.seconds, span.microseconds], lambda parts: timedelta(*parts)),
}
_READERS = {kind.__name__: reader for kind, (_, reader) in _CODECS.items()}


def _written(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_ | np.character) and not isinstance(label, np.timedelta64):
        label = label.item()
    kind = type(label)
    if kind in _JSON_TYPES:
        return label
    if kind not in _CODECS:
        raise InputError(
            f"A store cannot give back the item {label!r:.60}, of type {kind.__name__}, as it is. Use one of str, "
            f"int, bool, {', '.join(_READERS)}. Nothing was changed."
        )
    return {kind.__name__: _CODECS[kind][0](label)}


def _read(tagged: dict[str, Any]) -> Label:
    ((name, value),) = tagged.items()
    return _READERS[name](value)


def encode_labels(labels: Sequence[Label]) -> Iterator[bytes]:
    for start in range(0, len(labels), _LABELS_PER_CHUNK):
        some = labels[start : start + _LABELS_PER_CHUNK]
        values = some if _JSON_TYPES.issuperset(map(type, some)) else _write_all(some)
        try:
            yield json.dumps(values, separators=(",", ":")).encode()
        except ValueError as error:
            raise InputError(f"A store cannot hold one of these items: {error}") from None


def decode_labels(chunk: bytes) -> list[Label]:
    try:
        labels = json.loads(chunk, object_hook=_read)
        if type(labels) is list and None not in set(labels):
            return labels
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError, OSError) as error:
        raise Damage(f"one of its labels cannot be read ({type(error).__name__})") from None
    raise Damage("its labels are not a list of items")

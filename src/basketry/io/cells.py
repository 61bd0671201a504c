"""What a single cell or column name says."""

import math
import re
from numbers import Number
from typing import Any

import numpy as np

from basketry.errors import InputError

_TRUE = "true yes y t x wahr ja vrai oui verdadero verdadeiro vero si sí sì sim waar ✓ ✔ 是"
_FALSE = "false no n f falsch nein faux non falso não onwaar nee ? - na n/a #n/a nan null none 否"
_FLAG_WORDS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", re.ASCII)

_SERIAL = "(id|no|nr|num|number|code|key|ref)"
_BASKET = "(order|invoice|transaction|trans|txn|basket|receipt|bill|ticket|cart|session|visit)"
_ITEM = "(item|product|article|goods|sku|stock)"
_BASKET_NAME = re.compile(f"{_BASKET}{_SERIAL}?|tid")
_ITEM_NAME = re.compile(f"{_ITEM}s?({_SERIAL}|name|description|desc|title)?|description")
_OWNER_NAME = re.compile(f"(customer|user|member|client|patient|row|record){_SERIAL}?")
_INDEX_NAME = re.compile(r"|id|index|idx|key|unnamed\d*|indexlevel\d+")
_OTHER_NAME = re.compile(r"date|time|timestamp|datetime|quantity|qty|price|amount|weight|count|name")
_NUMBERED_NAME = re.compile(rf"({_ITEM}s?|col|column|field)\d+")
_ENDS_IN_ID = re.compile(r"(?i:[_ .-]id)$|[a-z](ID|Id)$")


def plain_name(name: Any) -> str:
    """A column name without its case, spaces and punctuation."""
    return "".join(filter(str.isalnum, str(name).casefold()))


def names_basket(name: Any) -> bool:
    return bool(_BASKET_NAME.fullmatch(plain_name(name)))


def names_item(name: Any) -> bool:
    return bool(_ITEM_NAME.fullmatch(plain_name(name)))


def names_place(name: Any) -> bool:
    """Whether this is a name like `Item 3`."""
    return bool(_NUMBERED_NAME.fullmatch(plain_name(name)))


def names_index(name: Any) -> bool:
    plain = plain_name(name)
    return bool(_INDEX_NAME.fullmatch(plain)) and (bool(plain) or name in ("", "#"))


def names_id(name: Any) -> bool:
    if names_item(name):
        return False
    by_word = names_index(name) or names_basket(name) or _OWNER_NAME.fullmatch(plain_name(name))
    return bool(by_word or _ENDS_IN_ID.search(str(name)))


def names_column(name: str) -> bool:
    """Whether this is a word that headers use, and baskets hardly ever."""
    return names_id(name) or names_item(name) or names_place(name) or bool(_OTHER_NAME.fullmatch(plain_name(name)))


def as_number(value: Any) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value) else None
    number: Any = value
    if not isinstance(value, Number | np.bool_) or isinstance(value, complex):
        return None
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def is_flag(value: Any) -> bool:
    """Whether this is a way to write yes or no."""
    return value is None or as_number(value) in (0, 1) or (isinstance(value, str) and _word(value) in _FLAG_WORDS)


def is_present(value: Any) -> bool:
    """What a cell of a one-hot table says. Any quantity above 0 counts once."""
    number = as_number(value.replace(",", ".") if isinstance(value, str) else value)
    if number is not None and number >= 0:
        return number > 0
    if isinstance(value, str) and _word(value) in _FLAG_WORDS:
        return _FLAG_WORDS[_word(value)]
    raise not_a_flag(value)


def not_a_flag(value: Any) -> InputError:
    return InputError(
        f"{value!r:.60} is not true, false or a quantity from 0, as the cells of a one-hot table are. "
        "Name its column in the option ignore, or give layout='table' for items like column=value."
    )


def _word(value: str) -> str:
    return value.strip().casefold() or "no"

"""What counts as an item, and the type that a file's labels take when they meet an existing vocabulary."""

import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from basketry.errors import InputError, LimitError
from basketry.io.options import MAX_BASKET_ITEMS
from basketry.vocabulary import Label, Vocabulary

PLAIN_CONTAINERS = frozenset({list, tuple, set, frozenset})
_COMPARED_LABELS = 20_000
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_PLAIN_LABELS = frozenset({int, str})


def is_null(value: Any) -> bool:
    """Whether this is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ == "NAType":
        return True
    unequal = value != value
    return unequal is True or unequal is np.True_


def clean_label(label: Any) -> Label | None:
    """The label as a plain Python value, or None if it is no item."""
    if type(label) in _PLAIN_LABELS:
        return None if label == "" else label
    if is_null(label) or (isinstance(label, str) and not label):
        return None
    # Fine NumPy times would turn into bare integers.
    return label.item() if isinstance(label, np.generic) and label.dtype.kind not in "mM" else label


def clean_text(cell: str) -> str:
    """Text from a file without its outer spaces, and with one spelling for spaces and for each accented letter."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip("\ufeff").strip())


def lookalikes(labels: list[Label]) -> tuple[Label, Label] | None:
    """Two labels that differ only in type, in letter case, in width or in the shape of their punctuation."""
    seen: dict[str, Label] = {}
    for label in labels[:_COMPARED_LABELS]:
        if isinstance(label, str) and len(label) > 1:
            plain = unicodedata.normalize("NFKC", label).casefold().translate(_PLAIN_PUNCTUATION).strip().rstrip(".")
        else:
            plain = str(label)
        if seen.setdefault(plain, label) is not label:
            return seen[plain], label
    return None


def basket_items(basket: Any) -> Any:
    """A basket's items, uncleaned, in a container that has a length. None if the basket is null."""
    if isinstance(basket, str | bytes):
        raise InputError(f"A basket is a list or set of items, not the string {basket[:60]!r}. Put it in a list.")
    if isinstance(basket, Mapping):
        raise InputError("A basket is a list or set of items, not a dict. Put records in a data frame.")
    if isinstance(basket, np.ndarray) and basket.ndim == 1 and basket.dtype.kind not in "mM":
        return basket.tolist()
    if isinstance(basket, Iterable):
        return list(basket)
    if is_null(basket):
        return None
    raise InputError(f"A basket is a list or set of items, not {basket!r:.60}. Put it in a list.")


def clean_basket(basket: Any) -> list[Label] | None:
    """One Python basket as its distinct labels, in order, without nulls. None if the basket itself is null."""
    if type(basket) not in PLAIN_CONTAINERS and (basket := basket_items(basket)) is None:
        return None
    try:
        labels = dict.fromkeys(basket)
    except TypeError as error:
        raise not_a_label(error) from None
    if "" in labels or not _PLAIN_LABELS.issuperset(map(type, labels)):
        labels = dict.fromkeys(map(clean_label, labels))
        labels.pop(None, None)
    if len(labels) > MAX_BASKET_ITEMS:
        raise basket_too_large(len(labels))
    return list(labels)


def not_a_label(error: TypeError) -> InputError:
    return InputError(f"An item must be a string, a number or another value that can be in a set ({error}).")


def basket_too_large(size: int) -> LimitError:
    return LimitError(
        f"A basket has {size:,} items, and the limit is {MAX_BASKET_ITEMS:,}. Check the line ends or the basket column."
    )


class LabelType:
    """The type of an existing vocabulary. A file's labels take it or are refused, so no product becomes two items."""

    def __init__(self, like: Vocabulary | None) -> None:
        self._like = like or Vocabulary()
        self._types = set(map(type, self._like))

    def __bool__(self) -> bool:
        return bool(self._types)

    def convert(self, label: Label) -> Label:
        if not self._types:
            return label
        if (item := self._like.find(label)) is not None:
            return self._like.labels[item]
        for form in _forms(label):
            if any(issubclass(kind, type(form)) for kind in self._types):
                return form
        raise InputError(
            f"The item {label!r:.60} is of another type than the items already there, such as "
            f"{self._like.labels[0]!r:.60}, and cannot be converted without changing it."
        )


def _forms(label: Label) -> list[Label]:
    """A label, and the values of other types that are written in exactly the same way."""
    if not isinstance(label, str):
        return [label, str(label)]
    forms: list[Label] = [label]
    for number_type in (int, float):
        with suppress(ValueError):
            if str(number := number_type(label)) == label and number == number:
                forms.append(number)
    return forms

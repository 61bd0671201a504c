"""Labels live here, at the edge. Everything inside works on item ids."""

import difflib
import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

import numpy as np

from basketry.errors import InputError
from basketry.rows import Int32s

Label = Hashable

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Text(str):
    """A label from a place that has no types, such as the command line. It takes the type of the vocabulary."""

    __slots__ = ()


class Vocabulary:
    """The label of each item id. It only grows, so results can share it with the source that they came from."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        """`labels` must be distinct."""
        self.labels: list[Label] = list(labels)

    @cached_property
    def ids(self) -> dict[Label, int]:
        return {label: item for item, label in enumerate(self.labels)}

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Label]:
        return iter(self.labels)

    def add(self, label: Label) -> int:
        """The id of a label, which is given one if it is new."""
        item = self.ids.setdefault(label, len(self.labels))
        if item == len(self.labels):
            self.labels.append(label)
        return item

    def add_all(self, labels: Iterable[Label]) -> Int32s:
        return np.fromiter(map(self.add, labels), np.int32)

    def find(self, label: Label) -> int | None:
        """The id of a label, or None."""
        item = self.ids.get(label)
        if item is None and isinstance(label, Text):
            return self.ids.get(int(label)) if _PLAIN_INTEGER.fullmatch(label) else self.ids.get(label.strip())
        return item

    def require(self, labels: Iterable[Label], option: str) -> list[int]:
        """The ids of the labels that an option names. An unknown one is an error that suggests the nearest."""
        found = {label: self.find(label) for label in labels}
        for label, item in found.items():
            if item is None:
                raise InputError(f"{option} names {label!r}, which is not an item.{self._suggestion(label)}")
        return sorted({item for item in found.values() if item is not None})

    def _suggestion(self, label: Label) -> str:
        spellings = {str(known).casefold(): known for known in self.labels}
        wanted = str(label).casefold()
        nearest = difflib.get_close_matches(wanted, spellings, n=1) or [text for text in spellings if wanted in text]
        return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""

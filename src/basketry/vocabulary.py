"""Labels live here, at the edge. Everything inside works on item ids."""

import difflib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from basketry.bins import Bins
from basketry.errors import InputError
from basketry.rows import Int32s

Label = Hashable

UNKNOWN = -1
# What the table of labels takes when it next doubles.
GROWTH_BYTES_PER_LABEL = 64
# Python refuses to print much longer integers.
_LONGEST_INTEGER = 10**4000


class Text(str):
    """A label as it was typed on the command line, where outer spaces mean no more than they do in a file."""

    __slots__ = ()


def _spellings(label: Label) -> tuple[str, ...]:
    """How a label that is not text is written. Equal numbers are one item, so they are written alike."""
    if isinstance(label, int | np.integer) and not isinstance(label, bool | np.timedelta64):
        return (str(label), f"{label}.0") if abs(int(label)) < _LONGEST_INTEGER else ()
    if isinstance(label, float | np.floating) and label.is_integer():
        return (*_spellings(int(label)), str(label))
    return (str(label),)


class Vocabulary:
    """The label of each item id. It only grows, so results can share it with the source that they came from."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        """`labels` must be distinct."""
        self.labels: list[Label] = list(labels)
        self._types, self._bins, self._spelled = set[type](), Bins(), dict[str, int]()
        self._n_surveyed = self._n_spelled = 0

    def __getstate__(self) -> dict[str, list[Label]]:
        return {"labels": self.labels}

    def __setstate__(self, state: dict[str, list[Label]]) -> None:
        Vocabulary.__init__(self, state["labels"])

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
        """The one rule for what a user's label names: the item that equals it, or else the one that is written in
        exactly the same way, as the text `"1"` and the integer 1 are. None if there is neither.
        """
        if (item := self.ids.get(label)) is not None:
            return item
        if not isinstance(label, str):
            return next((self.ids[text] for text in _spellings(label) if text in self.ids), None)
        if label not in self._by_spelling() and isinstance(label, Text):
            return self.find(label.strip())
        return self._by_spelling().get(label)

    def find_each(self, labels: Iterable[Label]) -> set[int]:
        """The ids of a set of labels, with UNKNOWN for those that name no item."""
        return {UNKNOWN if (item := self.find(label)) is None else item for label in labels}

    def find_all(self, labels: Iterable[Label]) -> set[int] | None:
        """The ids of a set of labels, or None if one is unknown."""
        items = self.find_each(labels)
        return None if UNKNOWN in items else items

    def translate(self, labels: Sequence[Label]) -> Sequence[Label]:
        """The distinct labels of some other baskets, each as it is known here, or as it is if it is new.

        An amount becomes the bin that holds it, so only bins can come twice.
        """
        ids, bins = self.ids, self.bins()
        if not ids or (not bins and len(self._types) == 1 and self._types.issuperset(map(type, labels))):
            return labels
        strangers = (label for label in labels if label not in ids)
        if twins := {label: self.labels[item] for label in strangers if (item := self.find(label)) is not None}:
            labels = [twins.get(label, label) for label in labels]
            twice, n_spellings = Counter(labels).most_common(1)[0]
            if n_spellings > 1:
                raise InputError(f"These baskets spell the item {twice!r:.60} in two ways, as a number and text do.")
        if bins:
            return [bins.holding(label) if isinstance(label, str) and label not in ids else label for label in labels]
        return labels

    def ids_of(self, labels: Sequence[Label]) -> Int32s:
        """The id for each of the distinct labels of some other baskets, or UNKNOWN."""
        ids = self.ids
        return np.fromiter((ids.get(label, UNKNOWN) for label in self.translate(labels)), np.int32, len(labels))

    def bins(self) -> Bins:
        """The bins that these labels name. It surveys only those that came since the last call."""
        if fresh := self.labels[(start := self._n_surveyed) :]:
            self._types.update(map(type, fresh))
            for label in fresh:
                if isinstance(label, str) and label.endswith(")"):
                    self._bins.note(label)
            self._n_surveyed = start + len(fresh)
        return self._bins

    def _by_spelling(self) -> dict[str, int]:
        """The items that are not text, brought up to date as `bins` is."""
        spelled, size = self._spelled, len(self.labels)
        for item, label in enumerate(self.labels[self._n_spelled : size], self._n_spelled):
            if not isinstance(label, str):
                for text in _spellings(label):
                    spelled.setdefault(text, item)
        self._n_spelled = size
        return spelled

    def require(self, labels: Iterable[Label], option: str) -> list[int]:
        """The ids of the labels that an option names. An unknown one is an error that suggests the nearest."""
        found = {label: self.find(label) for label in labels}
        for label, item in found.items():
            if item is None:
                raise InputError(f"{option} names {label!r}, which is not an item.{self._suggestion(label)}")
        return sorted({item for item in found.values() if item is not None})

    def require_apart(self, include: Iterable[Label], exclude: Iterable[Label]) -> tuple[list[int], list[int]]:
        """The ids for these two options, which may spell one item differently."""
        included, excluded = self.require(include, "include"), self.require(exclude, "exclude")
        for item in set(included).intersection(excluded):
            raise InputError(f"{self.labels[item]!r} is in both include and exclude.")
        return included, excluded

    def _suggestion(self, label: Label) -> str:
        spellings = {str(known).casefold(): known for known in self.labels}
        wanted = str(label).casefold()
        nearest = difflib.get_close_matches(wanted, spellings, n=1) or [text for text in spellings if wanted in text]
        return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""

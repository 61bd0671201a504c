"""The keys of baskets, kept as bytes until someone asks for one."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from basketry.io.texts import Texts, split
from basketry.rows import Int64s


class KeyType(NamedTuple):
    """How a key column's values are written as bytes. Keys of two files can be compared if `name` is the same."""

    name: str
    decode: Callable[[bytes], Any]


def _text(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


TEXT_KEY = KeyType("text", _text)


class _Lazy(Sequence[Any]):
    def __getitem__(self, position: Any) -> Any:
        found = range(len(self))[position]
        return [self._at(one) for one in found] if isinstance(found, range) else self._at(found)

    def _at(self, position: int) -> Any:
        raise NotImplementedError


class Keys(_Lazy):
    """Order ids. With several columns, a key is a tuple."""

    def __init__(self, texts: Texts, types: Sequence[KeyType]) -> None:
        self._texts, self._types = texts, types

    def __len__(self) -> int:
        return len(self._texts.starts)

    def _at(self, position: int) -> Any:
        if not (string := self._texts.item(position)):
            return None
        key = tuple(kind.decode(part) for kind, part in zip(self._types, split(string, len(self._types)), strict=True))
        return key if len(key) > 1 else key[0]


class ChainedKeys(_Lazy):
    def __init__(self, parts: Sequence[Sequence[Any]]) -> None:
        self._parts, self._starts = parts, [0, *accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    def _at(self, position: int) -> Any:
        part = bisect_right(self._starts, position) - 1
        return self._parts[part][position - self._starts[part]]


class ChosenKeys(_Lazy):
    def __init__(self, keys: Sequence[Any], positions: Int64s) -> None:
        self._keys, self._positions = keys, positions

    def __len__(self) -> int:
        return len(self._positions)

    def _at(self, position: int) -> Any:
        return self._keys[int(self._positions[position])]

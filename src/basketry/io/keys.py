"""The keys of baskets, kept as a column until someone asks for one."""

from collections.abc import Iterator, Sequence
from typing import Any


class Keys(Sequence[Any]):
    """Order ids in a Polars frame. With several columns, a key is a tuple."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def __len__(self) -> int:
        return self.frame.height

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return Keys(self.frame[position])
        if not -len(self) <= position < len(self):
            raise IndexError(position)
        key = self.frame.row(int(position))
        return key if len(key) > 1 else key[0]

    def __iter__(self) -> Iterator[Any]:
        return self.frame.iter_rows() if self.frame.width > 1 else iter(self.frame.to_series())

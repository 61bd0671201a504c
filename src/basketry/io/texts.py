"""Many strings in one array of bytes, and ids for them, with no Python object for a string seen before."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketry.io.bytewise import Bytes, word_at
from basketry.jit import inlined, kernel
from basketry.jit.machine import Pointer, at, bit_length, prefetch, shift_down
from basketry.rows import Int32s, Int64s, offsets_of, scramble

NULL = -1
_UNKNOWN = -2
_WORD = 8
_LENGTH_BYTES = 4
_GROWTH = 2
_LOOK_AHEAD = 16
_ID_BITS = 0xFFFFFFFF


class Texts(NamedTuple):
    """String `i` is `data[starts[i]:stops[i]]`. An empty one is null. `data` goes on for a word past each."""

    data: Bytes
    starts: Int64s
    stops: Int64s

    @classmethod
    def packed(cls, data: bytes | np.ndarray, lengths: np.ndarray) -> Texts:
        """From strings that lie end to end."""
        offsets = offsets_of(lengths)
        return cls(_padded(data), offsets[:-1], offsets[1:])

    @classmethod
    def of_numbers(cls, numbers: np.ndarray, present: np.ndarray) -> Texts:
        """The bytes of each number, for use as keys."""
        starts = np.arange(len(numbers)) * numbers.itemsize
        return cls(_padded(np.ascontiguousarray(numbers)), starts, starts + present * numbers.itemsize)

    @property
    def lengths(self) -> Int64s:
        return self.stops - self.starts

    def take(self, selection: np.ndarray) -> Texts:
        return Texts(self.data, self.starts[selection], self.stops[selection])

    def item(self, position: int) -> bytes:
        return self.data[self.starts[position] : self.stops[position]].tobytes()

    def decoded(self) -> list[str]:
        data = self.data.data
        return [str(data[a:b], "utf-8") for a, b in zip(self.starts.tolist(), self.stops.tolist(), strict=True)]

    def hashes(self) -> Int64s:
        hashes = np.empty(len(self.starts), np.int64)
        _hash_all(self, hashes)
        return hashes


def _padded(data: bytes | np.ndarray) -> Bytes:
    return np.concatenate((np.frombuffer(data, np.uint8), np.zeros(_WORD, np.uint8)))


def joined(parts: Sequence[Texts]) -> Texts:
    """One string from each position's parts, in an array of their own. It is null where any part is."""
    lengths = [part.lengths for part in parts]
    present = np.logical_and.reduce([length > 0 for length in lengths])
    offsets = offsets_of((sum(lengths) + _LENGTH_BYTES * (len(parts) - 1)) * present)
    out = Texts(np.zeros(offsets[-1] + _WORD, np.uint8), offsets[:-1].copy(), offsets[1:])
    for position, part in enumerate(parts):
        _append_each(part, out, _LENGTH_BYTES if position < len(parts) - 1 else 0)
    return out._replace(starts=offsets[:-1])


def split(string: bytes, n_parts: int) -> list[bytes]:
    """The parts that `joined` made a string from."""
    parts = []
    for _ in range(n_parts - 1):
        stop = _LENGTH_BYTES + int.from_bytes(string[:_LENGTH_BYTES], "little")
        parts.append(string[_LENGTH_BYTES:stop])
        string = string[stop:]
    return [*parts, string]


class _Table(NamedTuple):
    """A slot is 0, or the top half of a string's hash above its id plus one. At least half of the slots are 0."""

    slots: Int64s
    data: Bytes
    offsets: Int64s


class Lookup(NamedTuple):
    """Strings, their hashes, and the ids of those that `table` was found to have."""

    texts: Texts
    hashes: Int64s
    ids: Int32s
    table: TextIds


class TextIds:
    """Ids in order of first appearance. One thread may add while others look up."""

    def __init__(self) -> None:
        self._state = _Table(np.zeros(1 << 11, np.int64), np.zeros(1 << 14, np.uint8), np.zeros(1025, np.int64)), 0

    def __len__(self) -> int:
        return self._state[1]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._state[0])

    def texts(self, start: int = 0) -> Texts:
        table, size = self._state
        return Texts(table.data, table.offsets[start:size], table.offsets[start + 1 : size + 1])

    def look_up(self, texts: Texts) -> Lookup:
        """The share of `add_all` that any thread can do."""
        lookup = Lookup(texts, texts.hashes(), np.full(len(texts.starts), _UNKNOWN, np.int32), self)
        _identify(*self._state, texts, lookup.hashes, lookup.ids, 0, False)
        return lookup

    def add_all(self, texts: Texts | Lookup) -> Int32s:
        if isinstance(texts, Lookup) and texts.table is self:
            texts, hashes, ids, _ = texts
        else:
            texts = texts.texts if isinstance(texts, Lookup) else texts
            hashes, ids = texts.hashes(), np.full(len(texts.starts), _UNKNOWN, np.int32)
        done = 0
        while True:
            done, size = _identify(*self._state, texts, hashes, ids, done, True)
            self._state = self._state[0], size
            if done == len(ids):
                return ids
            self._grow(texts.stops[done] - texts.starts[done])

    def _grow(self, next_length: int) -> None:
        (slots, data, offsets), size = self._state
        if size + 1 == len(offsets):
            offsets = _extended(offsets, _GROWTH * size + 1)
            slots, old_slots = np.zeros(_GROWTH * len(slots), np.int64), slots
            _move_slots(old_slots, slots)
        else:
            data = _extended(data, _GROWTH * (len(data) + next_length))
        self._state = _Table(slots, data, offsets), size


def _extended(array: np.ndarray, size: int) -> np.ndarray:
    longer = np.empty(size, array.dtype)
    longer[: len(array)] = array
    return longer


@inlined
def _last_word(data: Pointer, position: int, n_bytes: int) -> int:
    """From one to eight bytes, and nothing of what follows them."""
    return word_at(data, position) << (64 - 8 * n_bytes)


@inlined
def _same(data: Pointer, start: int, other: Pointer, other_start: int, length: int) -> bool:
    while length > _WORD:
        if word_at(data, start) != word_at(other, other_start):
            return False
        start, other_start, length = start + _WORD, other_start + _WORD, length - _WORD
    return _last_word(data, start, length) == _last_word(other, other_start, length)


@kernel
def _hash_all(texts: Texts, hashes: Int64s) -> None:
    data, starts, stops = at(texts.data, 0), at(texts.starts, 0), at(texts.stops, 0)
    for cell in range(len(hashes)):
        position, stop = starts[cell], stops[cell]
        mixed = scramble(stop - position)
        while stop - position > _WORD:
            mixed = scramble(mixed ^ word_at(data, position))
            position += _WORD
        if stop > position:
            mixed = scramble(
                mixed ^ shift_down(_last_word(data, position, stop - position), 64 - 8 * (stop - position))
            )
        hashes[cell] = mixed


@kernel
def _identify(
    table: _Table, size: int, texts: Texts, hashes: Int64s, ids: Int32s, first: int, adding: bool
) -> tuple[int, int]:
    """Fill in unknown ids until the table is full. Returns the cell that was reached, and the table's new size.

    Ids from `size` on are passed over, because another thread may still be writing their strings.
    """
    data, slots, known, offsets = at(texts.data, 0), at(table.slots, 0), at(table.data, 0), at(table.offsets, 0)
    last_slot = len(table.slots) - 1
    spare_bits = 64 - bit_length(last_slot)
    for cell in range(first, len(ids)):
        if ids[cell] != _UNKNOWN:
            continue
        start, length, tag = texts.starts[cell], texts.stops[cell] - texts.starts[cell], hashes[cell] & ~_ID_BITS
        if not length:
            ids[cell] = NULL
            continue
        prefetch(slots, shift_down(hashes[min(cell + _LOOK_AHEAD, len(ids) - 1)], spare_bits))
        slot = shift_down(tag, spare_bits)
        while slots[slot]:
            entry = slots[slot]
            found = (entry & _ID_BITS) - 1
            alike = entry & ~_ID_BITS == tag and found < size and offsets[found + 1] - offsets[found] == length
            if alike and _same(data, start, known, offsets[found], length):
                ids[cell] = found
                break
            slot = (slot + 1) & last_slot
        if adding and ids[cell] == _UNKNOWN:
            if size + 1 == len(table.offsets) or offsets[size] + length + _WORD > len(table.data):
                return cell, size
            for byte in range(length):
                known[offsets[size] + byte] = data[start + byte]
            offsets[size + 1], slots[slot], ids[cell] = offsets[size] + length, tag | (size + 1), size
            size += 1
    return len(ids), size


@kernel
def _move_slots(old: Int64s, new: Int64s) -> None:
    last_slot = len(new) - 1
    for entry in old:
        if entry:
            slot = shift_down(entry, 64 - bit_length(last_slot))
            while new[slot]:
                slot = (slot + 1) & last_slot
            new[slot] = entry


@kernel
def _append_each(part: Texts, out: Texts, length_bytes: int) -> None:
    """Write each string, after its length, at `out.starts`, and move that on. Strings with no room are left out."""
    for cell in range(len(out.starts)):
        if out.starts[cell] < out.stops[cell]:
            source, target = at(part.data, part.starts[cell]), at(out.data, out.starts[cell])
            length = part.stops[cell] - part.starts[cell]
            for byte in range(length_bytes):
                target[byte] = length >> (8 * byte)
            for byte in range(length):
                target[length_bytes + byte] = source[byte]
            out.starts[cell] += length_bytes + length

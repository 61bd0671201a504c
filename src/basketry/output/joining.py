"""The kernel that makes lines of text out of ready-made pieces."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from basketry.jit import inlined, kernel
from basketry.jit.machine import Pointer, at, element_address
from basketry.rows import Int64s, Rows, offsets_of

Bytes = NDArray[np.uint8]

_STRIDE = 32


class Texts(NamedTuple):
    """Text `t` is `data[offsets[t]:offsets[t + 1]]`. Padding follows the last, as copies run a stride too far."""

    data: Bytes
    offsets: Int64s

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Texts:
        return cls(_padded(b"".join(texts)), offsets_of(np.fromiter(map(len, texts), np.int64, len(texts))))

    @classmethod
    def of_lines(cls, lines: bytes) -> Texts:
        data = _padded(lines)
        return cls(data, np.concatenate(([0], np.flatnonzero(data == ord("\n")) + 1)))


def _padded(text: bytes) -> Bytes:
    return np.frombuffer(bytearray(text + bytes(_STRIDE)), np.uint8)


def join_lines(
    sides: Sequence[Rows], words: Texts, marks: Texts, endings: Texts, ending_of_row: Int64s, words_size: int
) -> memoryview:
    """For each row: `marks[0]`, the words of the first side, `marks[1]` and those of any second side, and its ending.

    Each word ends with the separator `marks[2]`, which the last of a side loses. `words_size` bounds all the words.
    """
    widest = int(np.diff(endings.offsets).max(initial=0)) + len(marks.data)
    out = np.empty(words_size + widest * len(ending_of_row) + _STRIDE, np.uint8)
    second = sides[1] if len(sides) > 1 else Rows.of()
    return out[: _join(sides[0], second, words, marks, endings, ending_of_row, out)].data


@intrinsic
def _copy_stride(_: Any, target: Any, filled: Any, source: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stride = ir.VectorType(ir.IntType(8), _STRIDE)
        to = element_address(context, builder, target, arguments[0], arguments[1], _STRIDE)
        origin = element_address(context, builder, source, arguments[2], arguments[3], _STRIDE)
        value = builder.load(builder.bitcast(origin, stride.as_pointer()), align=1, typ=stride)
        builder.store(value, builder.bitcast(to, stride.as_pointer()), align=1)

    return types.void(target, types.intp, source, types.intp), generate


@inlined
def _append(out: Pointer, filled: int, texts: Texts, which: Any) -> int:
    bounds = at(texts.offsets, which)
    start, size = bounds[0], bounds[1] - bounds[0]
    _copy_stride(out, filled, texts.data, start)
    for done in range(_STRIDE, size, _STRIDE):
        _copy_stride(out, filled + done, texts.data, start + done)
    return filled + size


@kernel
def _join(
    first: Rows, second: Rows, words: Texts, marks: Texts, endings: Texts, ending_of_row: Int64s, out: Bytes
) -> int:
    separator_size = marks.offsets[3] - marks.offsets[2]
    filled: Any = np.int64(0)
    for row in range(len(ending_of_row)):
        for side in range(2 if len(second.counts) else 1):
            items, bounds = at(first.items, 0), at(first.offsets, row)
            if side:
                items, bounds = at(second.items, 0), at(second.offsets, row)
            filled = _append(out, filled, marks, side)
            for cell in range(bounds[0], bounds[1]):
                filled = _append(out, filled, words, np.int64(items[cell]))
            filled -= separator_size
        filled = _append(out, filled, endings, ending_of_row[row])
    return filled

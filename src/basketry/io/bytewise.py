"""Reading many bytes of text in one instruction. The text must go on for `PADDING` bytes past its end."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from basketry.jit import kernel
from basketry.jit.machine import at, element_address, popcount

Bytes = NDArray[np.uint8]

ZERO: Any = np.int64(0)
"""Where a count starts. A plain 0 has a type of its own, for which a subroutine would be compiled again."""

STRIDE = 64
PADDING = 2 * STRIDE

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_STRIDE_OF_BYTES = ir.VectorType(_BYTE, STRIDE)


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def _in_every_lane(builder: Any, byte: Any) -> Any:
    lanes, index = _STRIDE_OF_BYTES(None), ir.IntType(32)
    lanes = builder.insert_element(lanes, builder.trunc(byte, _BYTE), index(0))
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(index, STRIDE)(None))


def _sealed(builder: Any, word: Any) -> Any:
    """The same word, through an empty instruction. LLVM would otherwise carry a mask's 64 bits around one by one."""
    return builder.asm(ir.FunctionType(_WORD, [_WORD]), "", "=r,0", [word], side_effect=False)


@intrinsic
def word_at(_: Any, text: Any, position: Any) -> Any:
    """The eight bytes from `position`, the first of them lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(builder, element_address(context, builder, text, arguments[0], arguments[1], 8), _WORD)

    return types.int64(text, types.intp), generate


@intrinsic
def bytes_between(_: Any, text: Any, position: Any, least: Any, most: Any) -> Any:
    """A bit for each of the `STRIDE` bytes from `position`, set where `least <= byte <= most`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, text, arguments[0], arguments[1], STRIDE)
        above_least = builder.sub(_load(builder, address, _STRIDE_OF_BYTES), _in_every_lane(builder, arguments[2]))
        span = _in_every_lane(builder, builder.sub(arguments[3], arguments[2]))
        return _sealed(builder, builder.bitcast(builder.icmp_unsigned("<=", above_least, span), _WORD))

    return types.int64(text, types.intp, types.int64, types.int64), generate


@kernel
def count_between(array: Bytes, size: int, least: int, most: int) -> int:
    """How many bytes are from `least` to `most`, up to the end of the stride that holds position `size`."""
    text, total = at(array, 0), 0
    for base in range(0, size + 1, STRIDE):
        total += popcount(bytes_between(text, base, least, most))
    return total

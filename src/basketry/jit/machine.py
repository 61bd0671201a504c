"""Single machine instructions that Numba has no words for. LLVM supplies a fallback where a CPU lacks one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from basketry.jit import BOUNDS_CHECKED, inlined

Pointer = Any
"""What `at` returns: indexed like an array, with no length and no negative indices."""


def element_address(context: Any, builder: Any, kind: Any, memory: Any, index: Any, width: int = 0) -> Any:
    """The address of `memory[index]`. A checked build verifies that `width` elements from there exist."""
    if isinstance(kind, types.CPointer):
        return builder.gep(memory, [index])
    array = context.make_array(kind)(context, builder, memory)
    if BOUNDS_CHECKED and width:
        for edge in (index, builder.add(index, index.type(width - 1))):
            cgutils.do_boundscheck(context, builder, edge, array.nitems)
    return builder.gep(array.data, [index])


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _slice_from(memory: Any, start: int) -> Pointer:
    return memory[start:]


@intrinsic
def _pointer_from(_: Any, memory: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return element_address(context, builder, memory, *arguments)

    return types.CPointer(memory.dtype)(memory, types.intp), generate


at: Any = inlined(_slice_from) if BOUNDS_CHECKED else _pointer_from
"""`at(array, start)` is `array[start:]` without the cost of a slice or of testing each index for a minus sign.

It does not keep the array alive, so use it on a kernel's arguments only. A checked build makes it a real slice.
"""


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def bit_length(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(cgutils.intp_t(64), builder.ctlz(arguments[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@intrinsic
def shift_down(_: Any, word: Any, places: Any) -> Any:
    """`word >> places` with zeros shifted in, so that signed words can serve as bit sets and hashes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.lshr(*arguments)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def prefetch(_: Any, memory: Any, index: Any) -> Any:
    """Start loading `memory[index]`. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(element_address(context, builder, memory, *arguments), cgutils.voidptr_t)
        for_reading, keep_close, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, data)

    return types.void(memory, types.intp), generate


@intrinsic
def fetch_add(_: Any, memory: Any, index: Any, amount: Any) -> Any:
    """Add to `memory[index]` atomically, and return what it held."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = element_address(context, builder, memory, arguments[0], arguments[1], 1)
        return builder.atomic_rmw("add", address, arguments[2], "seq_cst")

    return memory.dtype(memory, types.intp, memory.dtype), generate

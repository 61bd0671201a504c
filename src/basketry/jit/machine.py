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
def opaque(_: Any, index: Any) -> Any:
    """The index itself, hidden from LLVM so that it leaves the loop alone. Unrolling a short loop adds branches."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.asm(ir.FunctionType(cgutils.intp_t, [cgutils.intp_t]), "", "=r,0", arguments, False)

    return types.intp(types.intp), generate


def cpu_has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _extracts_bits(context: Any) -> bool:
    # The first Zen processors have the instruction, but take hundreds of cycles over it.
    return cpu_has(context, "bmi2") and context.codegen().magic_tuple()[1] not in ("znver1", "znver2")


@intrinsic
def can_squeeze(_: Any) -> Any:
    return types.boolean(), lambda context, *_: cgutils.bool_t(_extracts_bits(context))


@intrinsic
def squeezed(_: Any, word: Any, selected: Any) -> Any:
    """The selected bits of a word: moved together at the low end if `can_squeeze()`, and otherwise left in place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _extracts_bits(context):
            return call_llvm(builder, "llvm.x86.bmi.pext.64", arguments[0].type, *arguments)
        return builder.and_(*arguments)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def prefetch(_: Any, memory: Any, index: Any) -> Any:
    """Start loading `memory[index]`. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(element_address(context, builder, memory, *arguments), cgutils.voidptr_t)
        for_reading, keep_close, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, data)

    return types.void(memory, types.intp), generate

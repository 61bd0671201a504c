"""Four 64-bit words, or eight 32-bit cells, as one value. LLVM maps it to the vectors that the CPU has.

`&`, `|`, `+`, `-` and `<<` work lane by lane, and spread a plain integer on their right over all lanes. A comparison
gives an integer with one bit for each lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from basketry.jit.machine import call_llvm, cpu_has, element_address

LANES = 4
CELL_LANES = 8

Lanes = Any

_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, LANES)
_CELLS = ir.VectorType(cgutils.int32_t, CELL_LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _spread(builder: Any, value: Any, vector: Any = _WORDS) -> Any:
    if value.type == vector:
        return value
    first = builder.insert_element(vector(ir.Undefined), builder.trunc(value, vector.element), cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _WORD)


def _flags(builder: Any, bits: Any, n_lanes: int = LANES) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(n_lanes)), ir.VectorType(cgutils.bool_t, n_lanes))


def _address(context: Any, builder: Any, kind: Any, memory: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(element_address(context, builder, kind, memory, index, vector.count), vector.as_pointer())


def _packing_order(builder: Any, n_lanes: int) -> Any:
    """A table with, for each set of lanes, the cells of those lanes first."""
    name, width = f"packing_order_{n_lanes}", CELL_LANES // n_lanes
    if name in builder.module.globals:
        return builder.module.globals[name]
    order = ir.VectorType(ir.IntType(8 * width**2), CELL_LANES)
    rows = [
        order(sorted(range(CELL_LANES), key=lambda cell: not bits >> cell // width & 1)) for bits in range(1 << n_lanes)
    ]
    return cgutils.global_constant(builder, name, ir.Constant.literal_array(rows))


def _pack(context: Any, builder: Any, values: Any, bits: Any) -> Any:
    n_lanes = values.type.count
    if cpu_has(context, "avx2") and not cpu_has(context, "avx512vl"):
        # Here LLVM's own compress would go lane by lane.
        order = builder.load(builder.gep(_packing_order(builder, n_lanes), [bits.type(0), bits]))
        cells = builder.bitcast(values, _CELLS), builder.zext(order, _CELLS)
        return builder.bitcast(call_llvm(builder, "llvm.x86.avx2.permd", _CELLS, *cells), values.type)
    name = f"llvm.experimental.vector.compress.v{n_lanes}i{values.type.element.width}"
    return call_llvm(builder, name, values.type, values, _flags(builder, bits, n_lanes), values.type(ir.Undefined))


def _define(operation: Any, result: Any, generate: Any) -> None:
    type_callable(operation)(lambda _: lambda left, right: result if left == _lanes else None)
    for right in (_lanes, types.Integer):
        lower_builtin(operation, _lanes, right)(
            lambda _, builder, __, values: generate(builder, values[0], _spread(builder, values[1]))
        )


def _comparison(sign: str) -> Any:
    return lambda builder, left, right: _bits(builder, builder.icmp_signed(sign, left, right))


for _name, _method in (("and_", "and_"), ("or_", "or_"), ("add", "add"), ("sub", "sub"), ("lshift", "shl")):
    _define(getattr(operator, _name), _lanes, getattr(ir.IRBuilder, _method))
for _name, _sign in (("eq", "=="), ("ne", "!="), ("ge", ">="), ("gt", ">")):
    _define(getattr(operator, _name), types.int64, _comparison(_sign))


@intrinsic
def spread(_: Any, word: Any) -> Any:
    return _lanes(types.int64), lambda context, builder, signature, values: _spread(builder, values[0])


@intrinsic
def load(_: Any, memory: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, memory, values[0], values[1], _WORDS), align=8)

    return _lanes(memory, types.intp), generate


@intrinsic
def store(_: Any, memory: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, memory, values[0], values[1], _WORDS), align=8)

    return types.void(memory, types.intp, _lanes), generate


@intrinsic
def popcounts(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "llvm.ctpop.v4i64", _WORDS, values[0])

    return _lanes(_lanes), generate


@intrinsic
def choose(_: Any, bits: Any, where_set: Any, elsewhere: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(_flags(builder, values[0]), values[1], values[2])

    return _lanes(types.int64, _lanes, _lanes), generate


@intrinsic
def packed(_: Any, lanes: Any, bits: Any) -> Any:
    """The lanes whose bit is set, moved to the front. The rest is undefined."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _pack(context, builder, *values)

    return _lanes(_lanes, types.int64), generate


@intrinsic
def common_bits(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "llvm.vector.reduce.and.v4i64", _WORD, values[0])

    return types.int64(_lanes), generate


@intrinsic
def add_to_set_bits(_: Any, counters: Any, masks: Any, weights: Any, row: Any, base: Any) -> Any:
    """Take the lanes as eight 32-bit counters, and add `weights[row]` for each bit of `masks[row]` from `base` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def half(kind: Any, memory: Any, which: Any) -> Any:
            word = element_address(context, builder, kind, memory, values[3], 1)
            cells = builder.bitcast(word, cgutils.int32_t.as_pointer())
            return _spread(builder, builder.load(builder.gep(cells, [which])), _CELLS)

        offset = _spread(builder, builder.and_(values[4], _WORD(31)), _CELLS)
        bits = builder.shl(_CELLS([1 << lane for lane in range(CELL_LANES)]), offset)
        held = builder.and_(half(masks, values[1], builder.lshr(values[4], _WORD(5))), bits)
        gains = builder.select(builder.icmp_signed("==", held, bits), half(weights, values[2], _WORD(0)), _CELLS(None))
        return builder.bitcast(builder.add(builder.bitcast(values[0], _CELLS), gains), _WORDS)

    return _lanes(_lanes, masks, weights, types.intp, types.int64), generate


@intrinsic
def store_counters(_: Any, memory: Any, index: Any, counters: Any, least: Any) -> Any:
    """Store eight 32-bit counters as words, and return a bit for each that reaches `least`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, wide = builder.bitcast(values[2], _CELLS), ir.VectorType(_WORD, CELL_LANES)
        builder.store(
            builder.zext(cells, wide), _address(context, builder, memory, values[0], values[1], wide), align=8
        )
        return _bits(builder, builder.icmp_signed(">=", cells, _spread(builder, values[3], _CELLS)))

    return types.int64(memory, types.intp, _lanes, types.int64), generate


@intrinsic
def fill_cells(_: Any, memory: Any, index: Any, value: Any) -> Any:
    """Set eight 32-bit cells."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target = _address(context, builder, memory, values[0], values[1], _CELLS)
        builder.store(_spread(builder, values[2], _CELLS), target, align=4)

    return types.void(memory, types.intp, types.int64), generate


def _run_of_cells(context: Any, builder: Any, kind: Any, memory: Any, index: Any, length: Any) -> tuple[Any, Any]:
    """The first eight of `length` cells, and flags for those that exist. No cell beyond them is read."""
    with builder.if_then(builder.icmp_signed(">", length, length.type(0))):
        element_address(context, builder, kind, memory, builder.add(index, builder.sub(length, length.type(1))), 1)
    present = builder.icmp_signed("<", _CELLS(list(range(CELL_LANES))), _spread(builder, length, _CELLS))
    address = builder.bitcast(element_address(context, builder, kind, memory, index), _CELLS.as_pointer())
    return call_llvm(builder, "llvm.masked.load.v8i32.p0", _CELLS, address, present, _CELLS(None)), present


@intrinsic
def copy_cells_below(_: Any, source: Any, start: Any, length: Any, bound: Any, target: Any, index: Any) -> Any:
    """Of the first eight of `length` cells, copy those under `bound`, and return how many. It writes all eight."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells, present = _run_of_cells(context, builder, source, *values[:3])
        below = builder.icmp_signed("<", cells, _spread(builder, values[3], _CELLS))
        wanted = _bits(builder, builder.and_(present, below))
        destination = _address(context, builder, target, values[4], values[5], _CELLS)
        builder.store(_pack(context, builder, cells, wanted), destination, align=4)
        return builder.ctpop(wanted)

    return types.int64(source, types.intp, types.int64, types.int64, target, types.intp), generate


@intrinsic
def copy_renumbered(_: Any, source: Any, start: Any, new_ids: Any, target: Any, index: Any) -> Any:
    """Of the `new_ids` of eight cells, copy those that are not negative, and return a bit for each."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        ids = _CELLS(ir.Undefined)
        for lane in map(_WORD, range(CELL_LANES)):
            cell = builder.load(element_address(context, builder, source, values[0], builder.add(values[1], lane), 1))
            new_id = builder.load(element_address(context, builder, new_ids, values[2], builder.sext(cell, _WORD), 1))
            ids = builder.insert_element(ids, new_id, lane)
        wanted = _bits(builder, builder.icmp_signed(">=", ids, _CELLS(None)))
        destination = _address(context, builder, target, values[3], values[4], _CELLS)
        builder.store(_pack(context, builder, ids, wanted), destination, align=4)
        return wanted

    return types.int64(source, types.intp, new_ids, target, types.intp), generate


@intrinsic
def copy_chosen_cells(_: Any, source: Any, start: Any, bits: Any, target: Any, index: Any) -> Any:
    """Of eight cells, copy those whose bit is set. It writes all eight."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cells = builder.load(_address(context, builder, source, values[0], values[1], _CELLS), align=4)
        destination = _address(context, builder, target, values[3], values[4], _CELLS)
        builder.store(_pack(context, builder, cells, values[2]), destination, align=4)

    return types.void(source, types.intp, types.int64, target, types.intp), generate


@intrinsic
def copy_cells(_: Any, source: Any, start: Any, length: Any, target: Any, index: Any) -> Any:
    """Copy the first eight of `length` cells, and write zeros for those that are missing."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cells, _ = _run_of_cells(context, builder, source, *values[:3])
        builder.store(cells, _address(context, builder, target, values[3], values[4], _CELLS), align=4)

    return types.void(source, types.intp, types.int64, target, types.intp), generate

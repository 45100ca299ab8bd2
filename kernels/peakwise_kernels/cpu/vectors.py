"""Explicit vectors for numba kernels, as portable LLVM IR.

A vector has `LANES` or `LEAF` elements of any type, in as many registers as that takes. Arithmetic and
comparison use Python's operators, never fused or reordered, so every CPU rounds alike. Offsets are flat and
unchecked.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .lowering import INT32, Call, VectorType, define_operator, operation
from .machine import FEATURES, LANES, LEAF

Vector: TypeAlias = Any
Mask: TypeAlias = Any


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def emit(call: Call, left: Any, right: Any) -> Any:
        prefix = "f" if call.is_float() else ""
        return getattr(call.builder, prefix + instruction)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda call, left, right: call.compare(symbol, left, right)


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    define_operator(getattr(operator, _name), _arithmetic(_name))
define_operator(operator.truediv, _arithmetic("div"))  # of floats
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    define_operator(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def _load(call: Call, array: Any, offset: Any) -> Any:
    return call.builder.load(call.address(array, offset, call.result), align=1, typ=call.result)


load = operation(lambda array, offset: VectorType(array.dtype))(_load)
load_leaf = operation(lambda array, offset: VectorType(array.dtype, LEAF))(_load)


@operation(lambda array, offset, vector: types.none if vector.element == array.dtype else None)
def store(call: Call, array: Any, offset: Any, vector: Any) -> None:
    call.builder.store(vector, call.address(array, offset, vector.type), align=1)


@operation(lambda array, offset, mask, vector: types.none if vector.element == array.dtype else None)
def update(call: Call, array: Any, offset: Any, mask: Any, vector: Any) -> None:
    """Store the masked lanes. The old ones are read and written back, as AMD's masked store is slow."""
    address = call.address(array, offset, vector.type)
    old = call.builder.load(address, align=1, typ=vector.type)
    call.builder.fence("acquire", "singlethread")  # emits nothing, but keeps LLVM from fusing the two
    call.builder.store(call.builder.select(mask, vector, old), address, align=1)


@operation(lambda array, offset, mask, vector: types.intp if vector.element == array.dtype else None)
def store_chosen(call: Call, array: Any, offset: Any, mask: Any, vector: Any) -> Any:
    """Store the masked lanes side by side, and return the offset after them.

    Up to a whole vector from `offset` is overwritten.
    """
    builder, element = call.builder, call.types[3].element
    offset = call.context.cast(builder, offset, call.types[1], types.intp)
    if "+avx2" not in FEATURES or LANES < 8:
        for lane in map(INT32, range(LANES)):
            builder.store(builder.extract_element(vector, lane), call.address(array, offset))
            offset = builder.add(offset, builder.zext(builder.extract_element(mask, lane), offset.type))
        return offset
    compresses = "+avx512f" in FEATURES and LANES == 16
    width = (512 if compresses else 256) // element.bitwidth
    name = f"x86.avx512.mask.compress.v{width}{element.name[0]}{element.bitwidth}"
    for first in range(0, LANES, width):
        lanes = ir.Constant(ir.VectorType(INT32, width), list(range(first, first + width)))
        part, chosen = (builder.shuffle_vector(whole, whole, lanes) for whole in (vector, mask))
        pattern = builder.zext(builder.bitcast(chosen, ir.IntType(width)), offset.type)
        # In a register: compressing straight to memory is very slow on AMD.
        packed = call.llvm(name, part.type, part, part, chosen) if compresses else _pack(call, part, pattern)
        builder.store(packed, call.address(array, offset, packed.type), align=1)
        offset = builder.add(offset, builder.ctpop(pattern))
    return offset


def _pack(call: Call, part: Any, pattern: Any) -> Any:
    """AVX2 cannot compress, but can permute eight words by a table that has a row for each mask."""
    builder, words, row = call.builder, ir.VectorType(INT32, 8), ir.VectorType(ir.IntType(8), 8)
    width, name = part.type.count, f"packings_of_{part.type.count}"
    is_chosen = np.arange(1 << width)[:, None] >> np.arange(8) * width // 8 & 1
    entries = cgutils.make_bytearray(np.argsort(-is_chosen, kind="stable").astype(np.uint8).tobytes())
    table = builder.module.globals.get(name) or cgutils.global_constant(builder, name, entries)
    order = builder.load(builder.gep(builder.bitcast(table, row.as_pointer()), [pattern]), align=1, typ=row)
    return call.llvm("x86.avx2.permd", words, builder.bitcast(part, words), builder.zext(order, words))


@operation(lambda array, offset: VectorType(array.dtype))
def broadcast(call: Call, array: Any, offset: Any) -> Any:
    """One element of an array, in every lane."""
    return call.repeat(call.builder.load(call.address(array, offset)))


@operation(lambda array, offset: array.dtype)
def peek(call: Call, array: Any, offset: Any) -> Any:
    """`array.flat[offset]`, without the test for a negative offset that slows a tight loop."""
    return call.builder.load(call.address(array, offset))


@operation(lambda array, offset, value: types.none)
def poke(call: Call, array: Any, offset: Any, value: Any) -> None:
    """`array.flat[offset] = value`, likewise."""
    value = call.context.cast(call.builder, value, call.types[2], call.types[0].dtype)
    call.builder.store(value, call.address(array, offset))


@operation(lambda source, offset, stride, target, target_offset, target_stride: types.none)
def transpose(
    call: Call, source: Any, offset: Any, stride: Any, target: Any, target_offset: Any, target_stride: Any
) -> None:
    """Copy a square of `LANES` rows to another array of the same type, where they become columns."""
    builder, half = call.builder, LANES // 2
    vector = ir.VectorType(call.context.get_value_type(call.types[0].dtype), LANES)

    def address(array: Any, first: Any, step: Any, row: int) -> Any:
        return call.address(array, builder.add(first, builder.mul(step, step.type(row))), vector)

    def interleave(a: Any, b: Any, first: int) -> Any:
        lanes = [INT32(first + lane // 2 + lane % 2 * LANES) for lane in range(LANES)]
        return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, LANES), lanes))

    rows = [builder.load(address(source, offset, stride, row), align=1, typ=vector) for row in range(LANES)]
    for _ in range(half.bit_length()):
        rows = [interleave(rows[row], rows[row + half], first) for row in range(half) for first in (0, half)]
    for row, values in enumerate(rows):
        builder.store(values, address(target, target_offset, target_stride, row), align=1)


@operation(lambda array, offset: types.none)
def prefetch(call: Call, array: Any, offset: Any) -> None:
    address = call.address(array, offset, ir.IntType(8))
    call.llvm("prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))


@operation(lambda like, value: like if isinstance(like, VectorType) else VectorType(like.dtype))
def full_like(call: Call, like: Any, value: Any) -> Any:
    """A scalar in every lane, cast to the elements of a vector or an array."""
    model = call.types[0]
    element = model.element if isinstance(model, VectorType) else model.dtype
    return call.repeat(call.context.cast(call.builder, value, call.types[1], element))


@operation(lambda mask, chosen, other: chosen if chosen == other else None)
def where(call: Call, mask: Any, chosen: Any, other: Any) -> Any:
    return call.builder.select(mask, chosen, other)


@operation(lambda left, right: left)
def minimum(call: Call, left: Any, right: Any) -> Any:
    """Of floats that are not NaN. A compare and select here becomes a masked store, which AMD runs slowly."""
    if not call.is_float():
        return call.llvm(f"smin.{call.suffix()}", call.result, left, right)
    return call.llvm(f"minnum.{call.suffix()}", call.result, left, right, flags=("nnan", "nsz"))


@operation(lambda left, right: left)
def maximum(call: Call, left: Any, right: Any) -> Any:
    """Gives `right` where either is NaN, as the hardware does."""
    return call.builder.select(call.compare(">", left, right), left, right)


@operation(lambda vector: vector)
def absolute(call: Call, vector: Any) -> Any:
    return call.llvm(f"fabs.{call.suffix()}", call.result, vector)


@operation(lambda vector: vector)
def sqrt(call: Call, vector: Any) -> Any:
    return call.llvm(f"sqrt.{call.suffix()}", call.result, vector)


@operation(lambda vector: vector.of(types.float64))
def widen(call: Call, vector: Any) -> Any:
    return vector if vector.type == call.result else call.builder.fpext(vector, call.result)


@operation(lambda floats, array: floats.of(array.dtype))
def narrow_like(call: Call, floats: Any, array: Any) -> Any:
    return floats if floats.type == call.result else call.builder.fptrunc(floats, call.result)


@operation(lambda vector: vector.of(types.float32))
def to_float32(call: Call, vector: Any) -> Any:
    if not call.is_float():
        return call.builder.sitofp(vector, call.result)
    return vector if vector.type == call.result else call.builder.fptrunc(vector, call.result)


@operation(lambda vector: vector.element)
def lowest(call: Call, integers: Any) -> Any:
    return call.llvm(f"vector.reduce.smin.{call.suffix()}", call.result, integers)


@operation(lambda vector: vector.element)
def add_lanes(call: Call, floats: Any) -> Any:
    """In whichever order is quickest."""
    return call.llvm(
        f"vector.reduce.fadd.{call.suffix()}", call.result, call.result(-0.0), floats, flags=("reassoc",)
    )


@operation(lambda vector: vector.element)
def highest(call: Call, floats: Any) -> Any:
    return call.llvm(f"vector.reduce.fmax.{call.suffix()}", call.result, floats, flags=("nnan", "nsz"))


@operation(lambda vector: vector)
def nearest_whole(call: Call, floats: Any) -> Any:
    return call.llvm(f"rint.{call.suffix()}", call.result, floats)


@operation(lambda integers, array: integers.of(array.dtype))
def to_floats_like(call: Call, integers: Any, array: Any) -> Any:
    return call.builder.sitofp(integers, call.result)


@operation(lambda array, offset, vector: types.none)
def store_bytes(call: Call, array: Any, offset: Any, floats: Any) -> None:
    """The low bytes of whole numbers, packed into the array's elements from this one on."""
    words = call.builder.fptosi(floats, ir.VectorType(INT32, LANES))
    small = call.builder.trunc(words, ir.VectorType(ir.IntType(8), LANES))
    call.builder.store(small, call.address(array, offset, small.type), align=1)


@operation(lambda distance, key, other_distance, other_key: key.of(types.boolean))
def precedes(call: Call, distance: Any, key: Any, other_distance: Any, other_key: Any) -> Any:
    """`(distance, key) < (other_distance, other_key)`, for distances that are not negative.

    Such floats order like their bits, so a smaller key can count as one unit in the last place.
    """
    builder = call.builder
    tie_break = builder.sext(builder.icmp_signed("<", key, other_key), key.type)
    lowered = builder.add(builder.bitcast(distance, key.type), tie_break)
    return builder.icmp_signed("<", lowered, builder.bitcast(other_distance, key.type))


@operation(lambda mask: types.intp)
def bits(call: Call, mask: Any) -> Any:
    """Bit i is lane i. It is zero when no lane is set."""
    return call.builder.zext(call.builder.bitcast(mask, ir.IntType(call.types[0].lanes)), call.result)


@operation(lambda number: number)
def count_bits(call: Call, number: Any) -> Any:
    return call.builder.ctpop(number)


@operation(lambda number: number)
def lowest_bit(call: Call, number: Any) -> Any:
    return call.builder.cttz(number, ir.IntType(1)(1))

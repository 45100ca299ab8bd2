"""Explicit vectors for numba kernels, as portable LLVM IR.

A vector has `LANES` or `LEAF` elements of any type, in as many registers as that takes. Arithmetic and
comparison use Python's operators, never fused or reordered, so every CPU rounds alike. Offsets are flat and
unchecked.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .machine import FEATURES, LANES, LEAF

Vector: TypeAlias = Any
Mask: TypeAlias = Any

_INT32 = ir.IntType(32)


def _offered(*instructions: tuple[str, str, int]) -> list[tuple[str, int]]:
    """Of x86's (feature, intrinsic, lanes), those that this CPU has, widest first."""
    return [(f"x86.{name}", lanes) for feature, name, lanes in instructions if f"+{feature}" in FEATURES]


_PAIR_PRODUCTS = _offered(
    ("avx512bw", "avx512.pmaddw.d.512", 16), ("avx2", "avx2.pmadd.wd", 8), ("sse2", "sse2.pmadd.wd", 4)
)
_BYTE_SUMS = _offered(("avx512vnni", "avx512.vpdpbusd.512", 16), ("avxvnni", "avx512.vpdpbusd.256", 8))
_BYTE_PAIRS = _offered(
    ("avx512bw", "avx512.pmaddubs.w.512", 16),
    ("avx2", "avx2.pmadd.ub.sw", 8),
    ("ssse3", "ssse3.pmadd.ub.sw.128", 4),
)
_BYTE_SUMS = [(name, lanes) for name, lanes in _BYTE_SUMS if lanes <= LANES]
# The instruction that older CPUs have would saturate on larger ones.
LARGEST_UNSIGNED_BYTE = 127 if _BYTE_PAIRS and not _BYTE_SUMS else 255


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int = LANES) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name=f"{element}x{lanes}")

    def of(self, element: Any) -> "_VectorType":
        return _VectorType(element, self.lanes)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


class _Call:
    """What an operation needs to emit its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.types = context, builder, signature.args
        self.result = context.get_value_type(signature.return_type)

    def address(self, array: Any, offset: Any, pointee: Any = None) -> Any:
        data = self.context.make_array(self.types[0])(self.context, self.builder, array).data
        offset = self.context.cast(self.builder, offset, self.types[1], types.intp)
        address = self.builder.gep(data, [offset])
        return address if pointee is None else self.builder.bitcast(address, pointee.as_pointer())

    def repeat(self, scalar: Any) -> Any:
        empty = ir.Constant(self.result, ir.Undefined)
        first = self.builder.insert_element(empty, scalar, _INT32(0))
        return self.builder.shuffle_vector(
            first, empty, ir.Constant(ir.VectorType(_INT32, self.result.count), None)
        )

    def compare(self, symbol: str, left: Any, right: Any) -> Any:
        return (self.builder.fcmp_ordered if self.is_float() else self.builder.icmp_signed)(
            symbol, left, right
        )

    def is_float(self) -> bool:
        return isinstance(self.types[0].element, types.Float)

    def suffix(self) -> str:
        return f"v{self.types[0].lanes}{'f' if self.is_float() else 'i'}{self.types[0].element.bitwidth}"

    def llvm(self, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}")
        return self.builder.call(function, arguments, fastmath=flags)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = emit(_Call(context, builder, signature), *arguments)
        return context.get_dummy_value() if signature.return_type == types.none else value

    return lower


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn `emit(call, *values)` into a function for kernels; `result` maps argument types to its type."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def name(*arguments: Any) -> Any:
            raise TypeError(f"{emit.__name__} can only be called from a kernel.")

        type_callable(name)(lambda context: result)
        lower_builtin(name, types.VarArg(types.Any))(_lowering(emit))
        return name

    return define


def _operator(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result(left: Any, right: Any) -> Any:
        if isinstance(left, _VectorType) and left == right:
            return left.of(types.boolean) if gives_mask else left
        return None

    type_callable(function)(lambda context: result)
    lower_builtin(function, _VectorType, _VectorType)(_lowering(emit))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    def emit(call: _Call, left: Any, right: Any) -> Any:
        prefix = "f" if call.is_float() else ""
        return getattr(call.builder, prefix + instruction)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda call, left, right: call.compare(symbol, left, right)


for _name in ("add", "sub", "mul", "and_", "or_"):
    _operator(getattr(operator, _name), _arithmetic(_name))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _operator(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


def _load(call: _Call, array: Any, offset: Any) -> Any:
    return call.builder.load(call.address(array, offset, call.result), align=1, typ=call.result)


load = _operation(lambda array, offset: _VectorType(array.dtype))(_load)
load_leaf = _operation(lambda array, offset: _VectorType(array.dtype, LEAF))(_load)


@_operation(lambda array, offset, vector: types.none if vector.element == array.dtype else None)
def store(call: _Call, array: Any, offset: Any, vector: Any) -> None:
    call.builder.store(vector, call.address(array, offset, vector.type), align=1)


@_operation(lambda array, offset, mask, vector: types.none if vector.element == array.dtype else None)
def update(call: _Call, array: Any, offset: Any, mask: Any, vector: Any) -> None:
    """Store the masked lanes. The old ones are read and written back, as AMD's masked store is slow."""
    address = call.address(array, offset, vector.type)
    old = call.builder.load(address, align=1, typ=vector.type)
    call.builder.fence("acquire", "singlethread")  # emits nothing, but keeps LLVM from fusing the two
    call.builder.store(call.builder.select(mask, vector, old), address, align=1)


@_operation(lambda array, offset, mask, vector: types.intp if vector.element == array.dtype else None)
def store_chosen(call: _Call, array: Any, offset: Any, mask: Any, vector: Any) -> Any:
    """Store the masked lanes side by side, and return the offset after them.

    Up to a whole vector from `offset` is overwritten.
    """
    builder, element = call.builder, call.types[3].element
    offset = call.context.cast(builder, offset, call.types[1], types.intp)
    if "+avx2" not in FEATURES or LANES < 8:
        for lane in map(_INT32, range(LANES)):
            builder.store(builder.extract_element(vector, lane), call.address(array, offset))
            offset = builder.add(offset, builder.zext(builder.extract_element(mask, lane), offset.type))
        return offset
    compresses = "+avx512f" in FEATURES and LANES == 16
    width = (512 if compresses else 256) // element.bitwidth
    name = f"x86.avx512.mask.compress.v{width}{element.name[0]}{element.bitwidth}"
    for first in range(0, LANES, width):
        lanes = ir.Constant(ir.VectorType(_INT32, width), list(range(first, first + width)))
        part, chosen = (builder.shuffle_vector(whole, whole, lanes) for whole in (vector, mask))
        pattern = builder.zext(builder.bitcast(chosen, ir.IntType(width)), offset.type)
        # In a register: compressing straight to memory is very slow on AMD.
        packed = call.llvm(name, part.type, part, part, chosen) if compresses else _pack(call, part, pattern)
        builder.store(packed, call.address(array, offset, packed.type), align=1)
        offset = builder.add(offset, builder.ctpop(pattern))
    return offset


def _pack(call: _Call, part: Any, pattern: Any) -> Any:
    """AVX2 cannot compress, but can permute eight words by a table that has a row for each mask."""
    builder, words, row = call.builder, ir.VectorType(_INT32, 8), ir.VectorType(ir.IntType(8), 8)
    width, name = part.type.count, f"packings_of_{part.type.count}"
    is_chosen = np.arange(1 << width)[:, None] >> np.arange(8) * width // 8 & 1
    entries = cgutils.make_bytearray(np.argsort(-is_chosen, kind="stable").astype(np.uint8).tobytes())
    table = builder.module.globals.get(name) or cgutils.global_constant(builder, name, entries)
    order = builder.load(builder.gep(builder.bitcast(table, row.as_pointer()), [pattern]), align=1, typ=row)
    return call.llvm("x86.avx2.permd", words, builder.bitcast(part, words), builder.zext(order, words))


@_operation(lambda array, offset: _VectorType(array.dtype))
def broadcast(call: _Call, array: Any, offset: Any) -> Any:
    """One element of an array, in every lane."""
    return call.repeat(call.builder.load(call.address(array, offset)))


@_operation(lambda array, offset: array.dtype)
def peek(call: _Call, array: Any, offset: Any) -> Any:
    """`array.flat[offset]`, without the test for a negative offset that slows a tight loop."""
    return call.builder.load(call.address(array, offset))


@_operation(lambda array, offset, value: types.none)
def poke(call: _Call, array: Any, offset: Any, value: Any) -> None:
    """`array.flat[offset] = value`, likewise."""
    value = call.context.cast(call.builder, value, call.types[2], call.types[0].dtype)
    call.builder.store(value, call.address(array, offset))


@_operation(lambda array, offset: array.dtype)
def peek_shared(call: _Call, array: Any, offset: Any) -> Any:
    """`peek` at an integer that another thread may be writing, and see what that thread wrote before."""
    size = call.types[0].dtype.bitwidth // 8
    return call.builder.load_atomic(call.address(array, offset), "acquire", size, typ=call.result)


@_operation(lambda array, offset, value: types.none)
def poke_shared(call: _Call, array: Any, offset: Any, value: Any) -> None:
    value = call.context.cast(call.builder, value, call.types[2], call.types[0].dtype)
    call.builder.store_atomic(value, call.address(array, offset), "release", value.type.width // 8)


@_operation(lambda array, offset, expected, value: types.boolean)
def replace_shared(call: _Call, array: Any, offset: Any, *values: Any) -> Any:
    """Compare and swap: write the second value if the first is still there, and say whether it was."""
    expected, value = (
        call.context.cast(call.builder, value, kind, call.types[0].dtype)
        for value, kind in zip(values, call.types[2:], strict=True)
    )
    outcome = call.builder.cmpxchg(call.address(array, offset), expected, value, "acq_rel", "acquire")
    return call.builder.extract_value(outcome, 1)


@_operation(lambda source, offset, stride, target, target_offset, target_stride: types.none)
def transpose(
    call: _Call, source: Any, offset: Any, stride: Any, target: Any, target_offset: Any, target_stride: Any
) -> None:
    """Copy a square of `LANES` rows to another array of the same type, where they become columns."""
    builder, half = call.builder, LANES // 2
    vector = ir.VectorType(call.context.get_value_type(call.types[0].dtype), LANES)

    def address(array: Any, first: Any, step: Any, row: int) -> Any:
        return call.address(array, builder.add(first, builder.mul(step, step.type(row))), vector)

    def interleave(a: Any, b: Any, first: int) -> Any:
        lanes = [_INT32(first + lane // 2 + lane % 2 * LANES) for lane in range(LANES)]
        return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT32, LANES), lanes))

    rows = [builder.load(address(source, offset, stride, row), align=1, typ=vector) for row in range(LANES)]
    for _ in range(half.bit_length()):
        rows = [interleave(rows[row], rows[row + half], first) for row in range(half) for first in (0, half)]
    for row, values in enumerate(rows):
        builder.store(values, address(target, target_offset, target_stride, row), align=1)


@_operation(lambda array, offset: types.none)
def prefetch(call: _Call, array: Any, offset: Any) -> None:
    address = call.address(array, offset, ir.IntType(8))
    call.llvm("prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))


@_operation(lambda like, value: like if isinstance(like, _VectorType) else _VectorType(like.dtype))
def full_like(call: _Call, like: Any, value: Any) -> Any:
    """A scalar in every lane, cast to the elements of a vector or an array."""
    model = call.types[0]
    element = model.element if isinstance(model, _VectorType) else model.dtype
    return call.repeat(call.context.cast(call.builder, value, call.types[1], element))


@_operation(lambda mask, chosen, other: chosen if chosen == other else None)
def where(call: _Call, mask: Any, chosen: Any, other: Any) -> Any:
    return call.builder.select(mask, chosen, other)


@_operation(lambda left, right: left)
def minimum(call: _Call, left: Any, right: Any) -> Any:
    """Of floats that are not NaN. A compare and select here becomes a masked store, which AMD runs slowly."""
    if not call.is_float():
        return call.llvm(f"smin.{call.suffix()}", call.result, left, right)
    return call.llvm(f"minnum.{call.suffix()}", call.result, left, right, flags=("nnan", "nsz"))


@_operation(lambda left, right: left)
def maximum(call: _Call, left: Any, right: Any) -> Any:
    """Gives `right` where either is NaN, as the hardware does."""
    return call.builder.select(call.compare(">", left, right), left, right)


@_operation(lambda vector: vector)
def absolute(call: _Call, vector: Any) -> Any:
    return call.llvm(f"fabs.{call.suffix()}", call.result, vector)


@_operation(lambda vector: vector)
def sqrt(call: _Call, vector: Any) -> Any:
    return call.llvm(f"sqrt.{call.suffix()}", call.result, vector)


@_operation(lambda vector: vector.of(types.float64))
def widen(call: _Call, vector: Any) -> Any:
    return vector if vector.type == call.result else call.builder.fpext(vector, call.result)


@_operation(lambda floats, array: floats.of(array.dtype))
def narrow_like(call: _Call, floats: Any, array: Any) -> Any:
    return floats if floats.type == call.result else call.builder.fptrunc(floats, call.result)


@_operation(lambda vector: vector.of(types.float32))
def to_float32(call: _Call, vector: Any) -> Any:
    if not call.is_float():
        return call.builder.sitofp(vector, call.result)
    return vector if vector.type == call.result else call.builder.fptrunc(vector, call.result)


@_operation(lambda vector: vector.element)
def lowest(call: _Call, integers: Any) -> Any:
    return call.llvm(f"vector.reduce.smin.{call.suffix()}", call.result, integers)


@_operation(lambda vector: vector.element)
def add_lanes(call: _Call, floats: Any) -> Any:
    """In whichever order is quickest."""
    return call.llvm(
        f"vector.reduce.fadd.{call.suffix()}", call.result, call.result(-0.0), floats, flags=("reassoc",)
    )


@_operation(lambda vector: vector.element)
def highest(call: _Call, floats: Any) -> Any:
    return call.llvm(f"vector.reduce.fmax.{call.suffix()}", call.result, floats, flags=("nnan", "nsz"))


@_operation(lambda vector: vector)
def nearest_whole(call: _Call, floats: Any) -> Any:
    return call.llvm(f"rint.{call.suffix()}", call.result, floats)


@_operation(lambda integers, array: integers.of(array.dtype))
def to_floats_like(call: _Call, integers: Any, array: Any) -> Any:
    return call.builder.sitofp(integers, call.result)


@_operation(lambda array, offset, vector: types.none)
def store_bytes(call: _Call, array: Any, offset: Any, floats: Any) -> None:
    """The low bytes of whole numbers, packed into the array's elements from this one on."""
    words = call.builder.fptosi(floats, ir.VectorType(_INT32, LANES))
    small = call.builder.trunc(words, ir.VectorType(ir.IntType(8), LANES))
    call.builder.store(small, call.address(array, offset, small.type), align=1)


def _pick(builder: Any, first: Any, second: Any, chosen: range) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_INT32, len(chosen)), list(chosen))
    )


def _piecewise(call: _Call, offered: list[tuple[str, int]], emit: Callable[..., Any], *vectors: Any) -> Any:
    """Apply `emit(intrinsic or None, *pieces)` to pieces of int32 vectors as wide as the intrinsic."""
    builder, lanes = call.builder, vectors[0].type.count
    name, width = next(((name, width) for name, width in offered if width <= lanes), (None, lanes))
    pieces = [
        emit(name, *(_pick(builder, vector, vector, range(start, start + width)) for vector in vectors))
        for start in range(0, lanes, width)
    ]
    while len(pieces) > 1:
        halves = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [_pick(builder, a, b, range(2 * a.type.count)) for a, b in halves]
    return pieces[0]


def _parts(builder: Any, words: Any, per_word: int) -> Any:
    return builder.bitcast(words, ir.VectorType(ir.IntType(32 // per_word), per_word * words.type.count))


def _portable_products(builder: Any, left: Any, right: Any, per_word: int, extend_left: Any) -> Any:
    wide = ir.VectorType(_INT32, per_word * left.type.count)
    sides = (_parts(builder, side, per_word) for side in (left, right))
    products = builder.mul(extend_left(next(sides), wide), builder.sext(next(sides), wide))
    shares = (_pick(builder, products, products, range(at, wide.count, per_word)) for at in range(per_word))
    return functools.reduce(builder.add, shares)


def _pair_products(call: _Call, left: Any, right: Any) -> Any:
    """Each lane holds two int16: their dot product."""
    builder = call.builder

    # LLVM loses sight of x86's instruction for this when one side is a broadcast, so it is named.
    def emit(name: str | None, left: Any, right: Any) -> Any:
        if name:
            return call.llvm(name, left.type, _parts(builder, left, 2), _parts(builder, right, 2))
        return _portable_products(builder, left, right, 2, builder.sext)

    return _piecewise(call, _PAIR_PRODUCTS, emit, left, right)


pair_products = _operation(lambda left, right: left if left.element == types.int32 else None)(_pair_products)


@_operation(lambda total, unsigned, signed: total if total.element == types.int32 else None)
def add_byte_products(call: _Call, total: Any, unsigned: Any, signed: Any) -> Any:
    """Each lane holds four bytes: adds their dot product. None may pass LARGEST_UNSIGNED_BYTE."""
    builder = call.builder

    def emit(name: str | None, total: Any, unsigned: Any, signed: Any) -> Any:
        if _BYTE_SUMS and name:
            return call.llvm(name, total.type, total, unsigned, signed)
        if not name:
            return builder.add(total, _portable_products(builder, unsigned, signed, 4, builder.zext))
        shorts = ir.VectorType(ir.IntType(16), 2 * total.type.count)
        pairs = call.llvm(name, shorts, _parts(builder, unsigned, 4), _parts(builder, signed, 4))
        ones = ir.Constant(total.type, [_INT32(0x10001)] * total.type.count)
        return builder.add(total, _pair_products(call, builder.bitcast(pairs, total.type), ones))

    return _piecewise(call, _BYTE_SUMS or _BYTE_PAIRS, emit, total, unsigned, signed)


@_operation(lambda distance, key, other_distance, other_key: key.of(types.boolean))
def precedes(call: _Call, distance: Any, key: Any, other_distance: Any, other_key: Any) -> Any:
    """`(distance, key) < (other_distance, other_key)`, for distances that are not negative.

    Such floats order like their bits, so a smaller key can count as one unit in the last place.
    """
    builder = call.builder
    tie_break = builder.sext(builder.icmp_signed("<", key, other_key), key.type)
    lowered = builder.add(builder.bitcast(distance, key.type), tie_break)
    return builder.icmp_signed("<", lowered, builder.bitcast(other_distance, key.type))


@_operation(lambda mask: types.intp)
def bits(call: _Call, mask: Any) -> Any:
    """Bit i is lane i. It is zero when no lane is set."""
    return call.builder.zext(call.builder.bitcast(mask, ir.IntType(call.types[0].lanes)), call.result)


@_operation(lambda number: number)
def count_bits(call: _Call, number: Any) -> Any:
    return call.builder.ctpop(number)


@_operation(lambda number: number)
def lowest_bit(call: _Call, number: Any) -> Any:
    return call.builder.cttz(number, ir.IntType(1)(1))


@_operation(lambda vector: vector)
def exp_negative(call: _Call, x: Any) -> Any:
    """exp(-x) for x >= 0, within two units in the last place; 0 where it would not be a normal number."""
    builder, width = call.builder, call.types[0].element.bitwidth
    limits = np.finfo(f"float{width}")
    integers = ir.VectorType(ir.IntType(width), LANES)

    def constant(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [kind.element(value)] * LANES)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return call.llvm(f"fmuladd.{call.suffix()}", x.type, a, b, c)

    largest = constant((-limits.minexp - 1) * np.log(2))
    in_range = builder.fcmp_ordered("<", x, largest)
    x = builder.select(in_range, x, largest)
    # Adding 1.5 * 2**mantissa rounds to an integer, and leaves it in the low bits.
    rounder = constant(1.5 * 2.0**limits.nmant)
    shifted = multiply_add(x, constant(-1 / np.log(2)), rounder)
    power = builder.fsub(shifted, rounder)
    # ln 2 in two parts, the first so short that its product with the power is exact.
    high, low = (0.693359375, -2.121944400546905827679e-4)
    rest = multiply_add(power, constant(-low), multiply_add(power, constant(-high), builder.fneg(x)))
    degree = 7 if width == 32 else 13
    series = constant(1 / math.factorial(degree))
    for term in reversed(range(degree)):
        series = multiply_add(series, rest, constant(1 / math.factorial(term)))
    exponent = builder.shl(builder.bitcast(shifted, integers), constant(limits.nmant, integers))
    scaled = builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), x.type)
    return builder.select(in_range, scaled, constant(0.0))


@_operation(lambda vector: vector)
def logarithm(call: _Call, x: Any) -> Any:
    """ln(x) of positive normal numbers, within a few units in the last place. Finite for 0."""
    builder, width = call.builder, call.types[0].element.bitwidth
    limits, integers = np.finfo(f"float{width}"), ir.VectorType(ir.IntType(width), LANES)

    def constant(value: float, kind: Any = x.type) -> Any:
        return ir.Constant(kind, [kind.element(value)] * LANES)

    # x is 2**power times a number between sqrt(1/2) and sqrt(2), whose logarithm is 2 atanh(s).
    raw, places = builder.bitcast(x, integers), constant(limits.nmant, integers)
    power = builder.ashr(builder.sub(raw, builder.bitcast(constant(math.sqrt(0.5)), integers)), places)
    rest = builder.bitcast(builder.sub(raw, builder.shl(power, places)), x.type)
    s = builder.fdiv(builder.fsub(rest, constant(1.0)), builder.fadd(rest, constant(1.0)))
    square, series = builder.fmul(s, s), constant(0.0)
    for odd in range(9 if width == 32 else 21, 0, -2):
        series = call.llvm(f"fmuladd.{call.suffix()}", x.type, series, square, constant(2 / odd))
    whole = builder.sitofp(builder.trunc(power, ir.VectorType(_INT32, LANES)), x.type)
    return builder.fadd(builder.fmul(whole, constant(math.log(2))), builder.fmul(series, s))


_operator(operator.xor, _arithmetic("xor"))  # of integers
_operator(operator.truediv, _arithmetic("div"))  # of floats

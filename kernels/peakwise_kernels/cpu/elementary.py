"""Functions that take floats apart: their bits, the exponential and the logarithm."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .lowering import INT32, Call, operation
from .machine import LANES


@operation(lambda vector: vector)
def exp_negative(call: Call, x: Any) -> Any:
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


@operation(lambda vector: vector)
def logarithm(call: Call, x: Any) -> Any:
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
    whole = builder.sitofp(builder.trunc(power, ir.VectorType(INT32, LANES)), x.type)
    return builder.fadd(builder.fmul(whole, constant(math.log(2))), builder.fmul(series, s))


@operation(lambda floats: floats.of(types.int32) if floats.element == types.float32 else None)
def floats_as_bits(call: Call, floats: Any) -> Any:
    return call.builder.bitcast(floats, call.result)


@operation(lambda words: words.of(types.float32) if words.element == types.int32 else None)
def bits_as_floats(call: Call, words: Any) -> Any:
    return call.builder.bitcast(words, call.result)

"""Dot products of small integers packed into the lanes of a vector, by the best instruction there is."""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from .lowering import INT32, Call, operation
from .machine import FEATURES, LANES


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


def _pick(builder: Any, first: Any, second: Any, chosen: range) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(chosen)), list(chosen)))


def _piecewise(call: Call, offered: list[tuple[str, int]], emit: Callable[..., Any], *vectors: Any) -> Any:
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
    wide = ir.VectorType(INT32, per_word * left.type.count)
    sides = (_parts(builder, side, per_word) for side in (left, right))
    products = builder.mul(extend_left(next(sides), wide), builder.sext(next(sides), wide))
    shares = (_pick(builder, products, products, range(at, wide.count, per_word)) for at in range(per_word))
    return functools.reduce(builder.add, shares)


def _pair_products(call: Call, left: Any, right: Any) -> Any:
    """Each lane holds two int16: their dot product."""
    builder = call.builder

    # LLVM loses sight of x86's instruction for this when one side is a broadcast, so it is named.
    def emit(name: str | None, left: Any, right: Any) -> Any:
        if name:
            return call.llvm(name, left.type, _parts(builder, left, 2), _parts(builder, right, 2))
        return _portable_products(builder, left, right, 2, builder.sext)

    return _piecewise(call, _PAIR_PRODUCTS, emit, left, right)


pair_products = operation(lambda left, right: left if left.element == types.int32 else None)(_pair_products)


@operation(lambda total, unsigned, signed: total if total.element == types.int32 else None)
def add_byte_products(call: Call, total: Any, unsigned: Any, signed: Any) -> Any:
    """Each lane holds four bytes: adds their dot product. None may pass LARGEST_UNSIGNED_BYTE."""
    builder = call.builder

    def emit(name: str | None, total: Any, unsigned: Any, signed: Any) -> Any:
        if _BYTE_SUMS and name:
            return call.llvm(name, total.type, total, unsigned, signed)
        if not name:
            return builder.add(total, _portable_products(builder, unsigned, signed, 4, builder.zext))
        shorts = ir.VectorType(ir.IntType(16), 2 * total.type.count)
        pairs = call.llvm(name, shorts, _parts(builder, unsigned, 4), _parts(builder, signed, 4))
        ones = ir.Constant(total.type, [INT32(0x10001)] * total.type.count)
        return builder.add(total, _pair_products(call, builder.bitcast(pairs, total.type), ones))

    return _piecewise(call, _BYTE_SUMS or _BYTE_PAIRS, emit, total, unsigned, signed)

"""Rows rounded to int16, as a filter: their distances cost half as much and bound the true ones.

A row is centred, scaled, pulled onto a ball if it lies outside (by its *excess*), and rounded. On the ball
every squared distance fits int32, so integer arithmetic gives it exactly. Rounding moves a row by at most
sqrt(columns) / 2, and pulling never moves two rows apart. By the triangle inequality, in scaled units,

    rounded - slack <= true distance <= rounded + slack + both excesses.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from ..backend import Array
from .jit import inlined, kernel
from .machine import LANES, LEAF
from .panels import pack, padded, read_only
from .pool import Pool
from .products import pair_products
from .vectors import Vector, full_like, load_leaf, peek, store

_BALL = 23170  # its diameter squared is just under 2**31
_SAMPLE = 256
_MEDIAN_VALUES, _FEWEST_ROWS = 1 << 16, 32  # a median is slow, so wide rows make do with fewer
QUAD = 4
Four: TypeAlias = tuple[Vector, Vector, Vector, Vector]


class Quantized(NamedTuple):
    words: Array  # (rows, pairs of columns) int32, each holding two int16
    norms: Array  # squared, int32
    excess: Array  # float32


class QuantizedLeaves(NamedTuple):
    words: Array  # panels
    norms: Array
    excess: Array


class Grid:
    """Fitted to a sample. A poor fit makes the filter pass more rows, never wrong ones."""

    def __init__(self, X: Array, *, is_tight: bool = False) -> None:
        """A tight grid is finer, and leaves more rows outside. That suits a search by lower bounds alone."""
        sample = X[:: max(1, len(X) // _SAMPLE)]
        few = sample[:: 1 + min(sample.size // _MEDIAN_VALUES, len(sample) // _FEWEST_ROWS)]
        self.origin = np.partition(few, len(few) // 2, axis=0)[len(few) // 2].copy()
        centered = np.subtract(sample, self.origin, dtype=np.float64)
        lengths = np.sort(np.einsum("ij,ij->i", centered, centered))
        lengths = lengths[lengths > 0]
        # A few far outliers must not coarsen the grid for all.
        longest, usual = np.sqrt(lengths[[-1, len(lengths) * 98 // 100]]) if len(lengths) else (1.0, 1.0)
        radius = min(1.1 * longest, 1.5 * usual) if is_tight else 1.5 * min(longest, 8 * usual)
        self.scale = float(X.dtype.type(min(_BALL / radius, math.sqrt(np.finfo(X.dtype).max))))
        # One unit covers the arithmetic of the rounding itself, and of bounds kept in float32.
        self.slack = math.sqrt(X.shape[1]) + 1
        # Directly computed distances round too: by this factor two must differ to be sure of their order.
        self.stretch = 1 + (X.shape[1] + 8) * 2.0**-23

    def quantize(self, X: Array, pool: Pool) -> Quantized:
        result = empty_quantized(*X.shape)
        shorts = result.words.view(np.int16)
        arguments = (read_only(X), self.origin, X.dtype.type(self.scale), shorts, result.norms, result.excess)
        pool.run(lambda start, stop: round_rows(*arguments, start, stop), len(X), 1 + (1 << 20) // X.shape[1])
        return result


def empty_quantized(n_rows: int, n_columns: int) -> Quantized:
    words = np.empty((n_rows, (n_columns + 1) // 2), np.int32)
    return Quantized(words, np.empty(n_rows, np.int32), np.empty(n_rows, np.float32))


def pack_quantized(rows: Quantized, order: Array, pool: Pool) -> QuantizedLeaves:
    norms, excess = padded(rows.norms[order], np.int32), padded(rows.excess[order], np.float32)
    return QuantizedLeaves(pack(rows.words, order, pool, spare=0), norms, excess)


@inlined
def _add_pair(sums: Four, words: Array, rows: tuple[int, int, int, int], lanes: Vector, pair: int) -> Four:
    n_pairs = words.shape[1]
    return (
        sums[0] + pair_products(lanes, full_like(lanes, peek(words, rows[0] * n_pairs + pair))),
        sums[1] + pair_products(lanes, full_like(lanes, peek(words, rows[1] * n_pairs + pair))),
        sums[2] + pair_products(lanes, full_like(lanes, peek(words, rows[2] * n_pairs + pair))),
        sums[3] + pair_products(lanes, full_like(lanes, peek(words, rows[3] * n_pairs + pair))),
    )


@inlined
def rounded_quad(
    words: Array,
    norms: Array,
    rows: tuple[int, int, int, int],
    leaves: QuantizedLeaves,
    leaf: int,
    out: Array,
    at: int,
) -> None:
    """Write the quantized squared distances of four rows and a leaf to `out[:, at : at + LEAF]`.

    The leaf fills the lanes, so any four rows can be picked.
    """
    n_pairs, panel = words.shape[1], leaf * words.shape[1] * LEAF
    leaf_norms = load_leaf(leaves.norms, leaf * LEAF)
    zero = full_like(leaf_norms, 0)
    sums = others = (zero, zero, zero, zero)
    pair = 0
    # With a leaf in one register, four sums alone would wait for each other.
    while LANES == LEAF and pair + 2 <= n_pairs:
        sums = _add_pair(sums, words, rows, load_leaf(leaves.words, panel + pair * LEAF), pair)
        others = _add_pair(others, words, rows, load_leaf(leaves.words, panel + (pair + 1) * LEAF), pair + 1)
        pair += 2
    while pair < n_pairs:
        sums = _add_pair(sums, words, rows, load_leaf(leaves.words, panel + pair * LEAF), pair)
        pair += 1
    a, b, c, d = sums[0] + others[0], sums[1] + others[1], sums[2] + others[2], sums[3] + others[3]
    stride = out.shape[1]
    store(out, at, leaf_norms + full_like(a, peek(norms, rows[0])) - a - a)
    store(out, at + stride, leaf_norms + full_like(a, peek(norms, rows[1])) - b - b)
    store(out, at + 2 * stride, leaf_norms + full_like(a, peek(norms, rows[2])) - c - c)
    store(out, at + 3 * stride, leaf_norms + full_like(a, peek(norms, rows[3])) - d - d)


@kernel
def round_rows(
    X: Array, origin: Array, scale: float, shorts: Array, norms: Array, excess: Array, start: int, stop: int
) -> None:
    n_columns, limit = X.shape[1], np.float32(30000)
    rounding = math.sqrt(n_columns) / 2 + 1
    radius, surely_inside = _BALL - rounding, (_BALL - 2 * rounding) ** 2
    for row in range(start, stop):
        shorts[row, -1], excess[row] = 0, 0
        norm = 0
        for column in range(n_columns):
            value = np.float32((X[row, column] - origin[column]) * scale)
            value = value if value < limit else limit
            rounded = np.int32(np.rint(value if value > -limit else -limit))
            shorts[row, column] = rounded
            norm += int(rounded) * int(rounded)
        if norm > surely_inside:
            squares = 0.0
            for column in range(n_columns):
                squares += (np.float64(X[row, column]) - origin[column]) ** 2
            length, norm = math.sqrt(squares), 0
            shrunk = min(float(scale), radius / length)
            for column in range(n_columns):
                rounded = np.int32(np.rint((np.float64(X[row, column]) - origin[column]) * shrunk))
                shorts[row, column] = rounded
                norm += int(rounded) * int(rounded)
            excess[row] = max(length * scale - radius, 0.0)
        norms[row] = norm

"""Distances from a few rows to one leaf of centres. Centres fill the lanes, so any rows can be picked."""

from typing import NamedTuple

from ...backend import Array
from ..jit import inlined
from ..machine import LANES, LEAF
from ..panels import pack, padded
from ..pool import Pool
from ..quantized import Grid
from ..vectors import Vector, add_lanes, full_like, load, load_leaf, pair_products, peek, store, widen

BLOCK = 256  # rows that are worked on together
QUAD = 4


class Centers(NamedTuple):
    panels: Array
    words: Array  # panels of the quantized centres
    norms: Array
    excess: Array


def pack_centers(centers: Array, order: Array, grid: Grid, pool: Pool) -> Centers:
    words, norms, excess = grid.quantize(centers, pool)
    panels = pack(centers, order, pool), pack(words, order, pool, spare=0)
    return Centers(*panels, padded(norms[order], norms.dtype), padded(excess[order], excess.dtype))


@inlined
def rounded_quad(
    words: Array,
    norms: Array,
    rows: tuple[int, int, int, int],
    centers: Centers,
    leaf: int,
    out: Array,
    at: int,
) -> None:
    """Write the quantized squared distances of four rows to `out[:, at : at + LEAF]`."""
    n_pairs, panel = words.shape[1], leaf * words.shape[1] * LEAF
    center_norms = load_leaf(centers.norms, leaf * LEAF)
    a = b = c = d = full_like(center_norms, 0)
    for pair in range(n_pairs):
        lanes = load_leaf(centers.words, panel + pair * LEAF)
        a = a + pair_products(lanes, full_like(lanes, peek(words, rows[0] * n_pairs + pair)))
        b = b + pair_products(lanes, full_like(lanes, peek(words, rows[1] * n_pairs + pair)))
        c = c + pair_products(lanes, full_like(lanes, peek(words, rows[2] * n_pairs + pair)))
        d = d + pair_products(lanes, full_like(lanes, peek(words, rows[3] * n_pairs + pair)))
    stride = out.shape[1]
    store(out, at, center_norms + full_like(a, peek(norms, rows[0])) - a - a)
    store(out, at + stride, center_norms + full_like(a, peek(norms, rows[1])) - b - b)
    store(out, at + 2 * stride, center_norms + full_like(a, peek(norms, rows[2])) - c - c)
    store(out, at + 3 * stride, center_norms + full_like(a, peek(norms, rows[3])) - d - d)


@inlined
def exact_leaf(X: Array, row: int, panels: Array, leaf: int) -> Vector:
    """Squared distances, rounded as in the tile loop."""
    n_columns = X.shape[1]
    total = full_like(load_leaf(panels, 0), 0)
    for column in range(n_columns):
        lanes = load_leaf(panels, (leaf * n_columns + column) * LEAF)
        difference = lanes - full_like(lanes, peek(X, row * n_columns + column))
        total = total + difference * difference
    return total


@inlined
def squared_distance(X: Array, row: int, Y: Array, other: int) -> float:
    """In float64."""
    n_columns = X.shape[1]
    whole = n_columns & -LANES
    lanes = widen(full_like(X, 0))
    for column in range(0, whole, LANES):
        difference = widen(load(X, row * n_columns + column)) - widen(load(Y, other * n_columns + column))
        lanes = lanes + difference * difference
    total: float = add_lanes(lanes)
    for column in range(whole, n_columns):
        difference = 1.0 * peek(X, row * n_columns + column) - peek(Y, other * n_columns + column)
        total += difference * difference
    return total

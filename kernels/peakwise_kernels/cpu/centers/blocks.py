"""Directly computed distances from one row to centres."""

from ...backend import Array
from ..jit import inlined
from ..machine import LANES, LEAF
from ..vectors import Vector, add_lanes, full_like, load, load_leaf, peek, widen

BLOCK = 256  # rows that are worked on together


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

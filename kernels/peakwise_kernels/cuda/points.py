"""Points as the searches read them: in leaves of 32 rows, each stored column by column."""

from typing import Any, NamedTuple

from ..backend import Array

LEAF = 32


class Points(NamedTuple):
    panels: Array  # (leaves, columns, LEAF)
    n_rows: int
    n_columns: int


def in_leaves(xp: Any, values: Array) -> Array:
    """As (leaves, LEAF). The last value repeats to the end of its leaf, which changes no bound."""
    n_rows = len(values)
    return values.take(xp.minimum(xp.arange(n_rows + -n_rows % LEAF), n_rows - 1)).reshape(-1, LEAF)


def pack(xp: Any, X: Array, order: Array) -> Points:
    leaves = X.take(in_leaves(xp, order), axis=0)
    return Points(xp.ascontiguousarray(leaves.transpose(0, 2, 1)), len(order), X.shape[1])


def unpack(points: Points, positions: Array) -> Array:
    return points.panels[positions // LEAF, :, positions % LEAF]

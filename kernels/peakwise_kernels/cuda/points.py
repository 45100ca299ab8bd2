"""Points as the searches read them: in leaves of 32 rows, each stored column by column."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..backend import Array

LEAF = 32
_MEDIAN_SAMPLE = 1024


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


def select(xp: Any, points: Points, positions: Array) -> Points:
    return pack(xp, unpack(points, positions), xp.arange(len(positions), dtype=np.int32))


def row_by_row(xp: Any, points: Points) -> tuple[Array, int, int]:
    """The fields of an `ExactRows`: rows padded with zeros to whole 16-byte vectors."""
    panels, n_rows, n_columns = points
    width = n_columns + -n_columns % (16 // panels.itemsize)
    rows = xp.zeros((len(panels), LEAF, width), panels.dtype)
    rows[:, :, :n_columns] = panels.transpose(0, 2, 1)
    return rows, n_rows, width


def central_point(xp: Any, n_rows: int, fetch: Callable[[Array], Array]) -> Array:
    """A sample's median, in float64: an outlier would drag a mean away from all other rows."""
    sample = fetch(xp.arange(0, n_rows, -(-n_rows // _MEDIAN_SAMPLE)))
    return xp.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)

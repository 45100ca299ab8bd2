"""Builds the kd-tree with one device-wide sort for each level, and summarises its nodes.

The tree is complete and implicit, as on the CPU: the root is node 1 and the leaves follow in row order.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..backend import Array
from .launcher import Launcher
from .points import LEAF, Points, in_leaves


class Tree(NamedTuple):
    lows: Array  # (nodes, columns)
    highs: Array
    height: int


def _height(n_rows: int) -> int:
    return ((n_rows - 1) // LEAF).bit_length()


def spatial_order(launch: Launcher, X: Array) -> Array:
    """Order the rows so that each node's rows are together."""
    xp, height = launch.xp, _height(len(X))
    order, keys = xp.arange(len(X), dtype=np.int32), xp.empty(len(X), np.uint64)
    for level in range(height):
        run = LEAF << (height - level)
        columns = xp.empty(-(-len(X) // run), np.int32)
        runs = X, *X.shape, order, run.bit_length() - 1, columns
        launch("choose_columns", X.dtype, len(columns), *runs)
        launch("make_split_keys", X.dtype, len(X), *runs, level, keys)
        order = order.take(xp.argsort(keys, kind="stable"))
    return order


def bound_nodes(xp: Any, points: Points) -> Tree:
    lows = _summarize(xp, points.panels.min(axis=2), xp.minimum, np.inf)
    highs = _summarize(xp, points.panels.max(axis=2), xp.maximum, -np.inf)
    return Tree(lows, highs, _height(points.n_rows))


def node_lows(xp: Any, values: Array, empty: float) -> Array:
    return _summarize(xp, in_leaves(xp, values).min(axis=1), xp.minimum, empty)


def node_highs(xp: Any, values: Array, empty: float) -> Array:
    return _summarize(xp, in_leaves(xp, values).max(axis=1), xp.maximum, empty)


def node_sums(xp: Any, values: Array) -> Array:
    padded = xp.concatenate([values, xp.zeros(-len(values) % LEAF)])
    return _summarize(xp, padded.reshape(-1, LEAF).sum(axis=1), xp.add, 0)


def _summarize(xp: Any, leaves: Array, combine: Callable[..., Array], empty: float) -> Array:
    """One entry for each node, from one for each leaf that has rows."""
    level = 1 << (len(leaves) - 1).bit_length()
    nodes = xp.full((2 * level, *leaves.shape[1:]), empty, leaves.dtype)
    nodes[level : level + len(leaves)] = leaves
    while level > 1:
        combine(nodes[level : 2 * level : 2], nodes[level + 1 : 2 * level : 2], out=nodes[level // 2 : level])
        level //= 2
    return nodes

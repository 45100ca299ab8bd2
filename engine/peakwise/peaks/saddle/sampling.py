"""How many independent observations the distinct rows stand for."""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph

from ...neighbors.distinct import DistinctRows

MAX_NEIGHBORS = 24
_GRID_SHARE = 0.25


class Sample(NamedTuple):
    counts: Array | None  # of independent rows in each cell, where rows lie on a grid
    mass: Array  # what each row adds to the evidence
    total_mass: float
    n_observations: float


def default_neighbors(n_rows: float) -> int:
    return min(MAX_NEIGHBORS, max(4, round(math.sqrt(n_rows))))


def fewest_neighbors(n_rows: int) -> int:
    """With shorter lists, chance valleys among many rows pass for real ones."""
    return 16 if n_rows >= 1000 else 1


def counted_weight(weights: Array) -> float:
    """How many rows these distinct ones count as, for the length of their lists."""
    return float(weights.clip(1, MAX_NEIGHBORS).sum())


def list_lengths(
    n_rows: int, weight: float, n_counted: float, n_neighbors: int | None, most: float, merges_saddles: bool
) -> tuple[int, int]:
    """The k of the density, and how many neighbours to list, for distinct rows that can have `most`."""
    usual, n_others = default_neighbors(n_counted), max(n_rows - 1, math.floor(weight) - 1)
    k = min(int(n_neighbors or max(1, min(usual, most))), n_others)
    fewest = min(fewest_neighbors(n_rows), most) if merges_saddles else 1
    return k, int(min(max(k, fewest), n_rows - 1))


def describe_sample(backend: Backend, rows: DistinctRows, graph: Graph) -> Sample:
    """On a grid, equal rows are independent ones rounded alike. Elsewhere they are copies of one."""
    if not rows.is_weighted:
        return Sample(None, rows.weights, len(rows), len(rows))
    counts = _whole_counts(backend, rows) if is_on_grid(count_tied(graph), len(rows)) else None
    if counts is None:
        return Sample(None, backend.xp.ones(len(rows)), len(rows), len(rows))
    return count_cells(counts)


def count_cells(counts: Array) -> Sample:
    # One crowded cell must not pass for a whole cluster's worth of evidence.
    mass = counts.clip(0, MAX_NEIGHBORS)
    return Sample(counts, mass, float(mass.sum()), float(counts.sum()))


def count_tied(graph: Graph) -> int:
    """The rows whose two nearest neighbours are equally near."""
    distances = graph.distances
    return int((distances[:, 1] < distances[:, 0] * 1.0001).sum()) if distances.shape[1] > 1 else 0


def is_on_grid(n_tied: int, n_rows: int) -> bool:
    return n_tied / n_rows >= _GRID_SHARE


def common_divisor(backend: Backend, weights: Array, unit: float) -> int:
    """Of the weights as whole numbers of this unit; 0 if they are not whole."""
    xp, scaled = backend.xp, weights / unit
    counts = xp.rint(scaled)
    if float(counts.max()) >= 2**53 or not bool((xp.abs(scaled - counts) <= 1e-6 * counts).all()):
        return 0
    if float(counts.min()) == 1:
        return 1
    return int(np.gcd.reduce(backend.to_host(xp.unique(counts)).astype(np.int64)))


def _whole_counts(backend: Backend, rows: DistinctRows) -> Array | None:
    """The smallest whole numbers in the weights' proportions, if the weights or their ratios are whole."""
    for unit in (1.0, float(rows.weights.min())):
        if divisor := common_divisor(backend, rows.weights, unit):
            return backend.xp.rint(rows.weights / unit) / divisor
    return None

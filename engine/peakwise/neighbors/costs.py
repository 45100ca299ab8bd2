"""What each route would cost for one row, in columns compared: roughly tenths of a nanosecond.

The constants are fitted to timings, but nothing is timed here: every machine must choose alike.
"""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Metric, Route

FEW_COLUMNS, _FILTERED_ROWS = 5, 512
_ESTIMATE_COST = 3e6  # of the intrinsic dimension, for all rows together
_PROBES, _NEIGHBORS = 64, 16


class Costs(NamedTuple):
    kdtree: float
    tiles: float

    @property
    def exact_route(self) -> Route:
        return "kdtree" if self.kdtree <= self.tiles else "tiles"


def estimate_costs(backend: Backend, X: Array, metric: Metric) -> Costs:
    """Of a search by radius, or for one row that may be far."""
    n_rows, n_columns = X.shape
    if n_columns <= FEW_COLUMNS or n_rows <= 2 * _NEIGHBORS:
        return Costs(0, math.inf)
    dimension = min(n_columns, _intrinsic_dimension(backend, X), 50)
    met_in_tree = min(n_rows, 200 * 1.75**dimension)
    # The filter leaves the exact distances of a few rows to be computed.
    met_in_tiles = n_rows / 16 + min(2500, n_rows / 2) if metric.sums_squares else n_rows / 2
    pair = n_columns + 4
    return Costs(met_in_tree * pair, met_in_tiles * pair)


def estimate_list_costs(backend: Backend, X: Array, metric: Metric) -> Costs:
    """Of neighbour lists."""
    n_rows, n_columns = X.shape
    if n_columns <= FEW_COLUMNS or n_rows <= 2 * _NEIGHBORS:
        return Costs(0, math.inf)
    pair = (n_columns + 4) * (1 if X.itemsize == 4 else 1.7)
    in_tree, tiles = 0.55 * pair, 0.45 * pair * n_rows
    if metric.sums_squares and n_rows >= _FILTERED_ROWS:
        # The call, the row's shortlist, and the filter, which takes as long on either type.
        tiles = 5e6 / n_rows + 20_000 + 170 * n_columns + n_rows * (n_columns + 9) / 16
    if in_tree * n_rows <= tiles + _ESTIMATE_COST / n_rows:
        return Costs(min(in_tree * n_rows, tiles), tiles)

    def tree(dimension: float) -> float:
        return float(in_tree / (1 / (130 * 1.7**dimension) + 1 / n_rows))

    if tree(3) > 0.75 * tiles:  # it could not save much
        return Costs(math.inf, tiles)
    return Costs(tree(min(n_columns, _intrinsic_dimension(backend, X), 50)), tiles)


def approximate_cost(n_rows: int, n_columns: int) -> float:
    """At best: on rows that a few probes serve."""
    return 50_000 + (300 + math.sqrt(n_rows) / 4) * (n_columns + 4)


def _intrinsic_dimension(backend: Backend, X: Array) -> float:
    """Of a sample (after Levina and Bickel, 2004): the upper quartile, as the costly rows take the time."""
    xp = backend.xp
    sample = xp.ascontiguousarray(_thin(X, min(max(len(X) // 16, 2048), 1 << 15)))
    distances = backend.distances(xp.ascontiguousarray(_thin(sample, _PROBES)), sample)
    nearest = xp.partition(distances, _NEIGHBORS)[:, : _NEIGHBORS + 1].astype(np.float64)
    # A row's copies say nothing of the space around it.
    is_apart, last = nearest > 0, nearest.max(axis=1)[:, None]
    spreads = xp.log(xp.where(is_apart, last, 1) / xp.where(is_apart, nearest, 1)).sum(axis=1)
    dimensions = xp.sort((is_apart.sum(axis=1) - 2) / xp.maximum(spreads, 1e-9))
    return max(0.0, float(dimensions[3 * (len(dimensions) - 1) // 4]))


def _thin(X: Array, at_most: int) -> Array:
    return X[:: -(-len(X) // at_most)]

"""Basins and borders in many dimensions, from who lists whom.

There a row's density says mostly how near it is to the middle of all rows, and a few hubs are uphill of
everyone. Long climbs therefore leave their cluster, and no valley shows between clusters.
"""

import numpy as np

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import Borders
from peakwise_kernels.cpu.merging.sweep import Basins

from ...neighbors.distinct import DistinctRows
from .terrain import find_basins

_MANY_DIMENSIONS = 4.5
_FEW_COLUMNS = 8  # there densities do as well, and the search is too quick to hide the votes
_CROWDED_GRID = 1.5  # rows for each cell, beyond which the counts say more than the links
MOST_ROUNDS, SETTLED = 24, 0.02
_FAINTEST = -400.0  # the log of the narrowest bridge over the widest


def has_many_dimensions(n_rows: int, total_mass: float, dimension: float, n_columns: int) -> bool:
    is_crowded = total_mass > _CROWDED_GRID * n_rows
    return n_columns > _FEW_COLUMNS and dimension > _MANY_DIMENSIONS and not is_crowded


def vote_for_basins(
    backend: Backend, rows: DistinctRows, graph: Graph, reach: Array, list_heights: Array
) -> tuple[Array, int]:
    """Each row's basin, and their number. Rows climb by nearest neighbours only, and then vote."""
    xp = backend.xp
    basins, peaks = find_basins(backend, rows, graph, reach, list_heights, n_links=1)
    for _ in range(MOST_ROUNDS):
        before, basins = basins, backend.majority_labels(graph, reach, basins)
        if int((basins != before).sum()) <= SETTLED * len(rows):
            break
    numbers = (backend.sum_per_label(basins, None, len(peaks)) > 0).cumsum(dtype=xp.int32)
    return (numbers - 1).take(basins), int(numbers[-1])


def sum_communities(
    backend: Backend, basins: Array, n_basins: int, mass: Array, shared: Array, spreads: Array, weights: Array
) -> Basins:
    """`shared` is each row's mean count of shared neighbours."""
    total, levels, spread, size = (
        backend.to_host(backend.sum_per_label(basins, values, n_basins))
        for values in (mass, mass * shared, mass * spreads, weights)
    )
    return Basins(total, np.log(total), levels / total, spread, size)


def as_links(bridges: list[Borders]) -> list[Borders]:
    """The ends of a bridge share no neighbours, and it is as much narrower as its level is lower."""
    top = max((found.level.max() for found in bridges), default=0.0)
    widths = (found.width * np.exp(np.maximum(found.level - top, _FAINTEST)) for found in bridges)
    return [
        Borders(found.pairs, width, np.log(width), np.ones(len(width)))
        for found, width in zip(bridges, widths, strict=True)
    ]

"""Basins and borders in many dimensions, from who lists whom.

There a row's density says mostly how near it is to the middle of all rows, and a few hubs are uphill of
everyone. Long climbs therefore leave their cluster, and no valley shows between clusters.
"""

import numpy as np

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import Borders, Terrain
from peakwise_kernels.cpu.merging.sweep import Basins

from ...neighbors.distinct import DistinctRows
from .sampling import Sample
from .terrain import Survey, find_basins
from .ties import round_logarithms, round_sums

_MANY_DIMENSIONS = 4.5
_FEW_COLUMNS = 8  # there densities do as well, and the search is too quick to hide the votes
_CROWDED_GRID = 1.5  # rows for each cell, beyond which the counts say more than the links
_MOST_ROUNDS, _SETTLED = 24, 0.02
_FAINTEST = -400.0  # the log of the narrowest bridge over the widest


def has_many_dimensions(sample: Sample, surveyed: Survey, n_columns: int) -> bool:
    is_crowded = sample.total_mass > _CROWDED_GRID * len(sample.mass)
    return n_columns > _FEW_COLUMNS and surveyed.terrain.dimension > _MANY_DIMENSIONS and not is_crowded


def vote_for_basins(
    backend: Backend, rows: DistinctRows, graph: Graph, terrain: Terrain
) -> tuple[Array, int]:
    """Each row's basin, and their number. Rows climb by nearest neighbours only, and then vote."""
    xp = backend.xp
    basins, peaks = find_basins(backend, rows, graph, terrain, n_links=1)
    for _ in range(_MOST_ROUNDS):
        before, basins = basins, backend.majority_labels(graph, terrain.reach, basins)
        if int((basins != before).sum()) <= _SETTLED * len(rows):
            break
    numbers = (backend.sum_per_label(basins, None, len(peaks)) > 0).cumsum(dtype=xp.int32)
    return (numbers - 1).take(basins), int(numbers[-1])


def sum_communities(
    backend: Backend,
    rows: DistinctRows,
    sample: Sample,
    surveyed: Survey,
    mean_shared: Array,
    basins: Array,
    n_basins: int,
) -> Basins:
    mass, shared, spread, size = (
        backend.to_host(backend.sum_per_label(basins, values, n_basins))
        for values in (sample.mass, sample.mass * mean_shared, sample.mass * surveyed.spreads, rows.weights)
    )
    return Basins(mass, np.log(mass), round_logarithms(shared / mass), round_sums(spread), size)


def as_links(bridges: list[Borders]) -> list[Borders]:
    """The ends of a bridge share no neighbours, and it is as much narrower as its level is lower."""
    top = max((found.level.max() for found in bridges), default=0.0)
    widths = (found.width * np.exp(np.maximum(found.level - top, _FAINTEST)) for found in bridges)
    return [
        Borders(found.pairs, width, np.log(width), np.ones(len(width)))
        for found, width in zip(bridges, widths, strict=True)
    ]

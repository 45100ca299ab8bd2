"""Rows with many copies that a wide gap cuts off. They are clusters, though too few to have a density."""

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import Terrain

from ...neighbors.distinct import DistinctRows
from .sampling import MAX_NEIGHBORS

FEW_ROWS = 2 * MAX_NEIGHBORS
_GAP = 4  # times the spacing, which no rounding leaves empty
_MOST_MASS = 1000


def detach_crowds(
    backend: Backend, rows: DistinctRows, graph: Graph, mass: Array, terrain: Terrain
) -> tuple[Array, Terrain]:
    xp, weights = backend.xp, rows.weights
    if not may_have_crowds(len(rows), float(weights.min()), float(weights.max())):
        return mass, terrain
    if len(rows) <= FEW_ROWS:
        spacing = float(xp.sort(graph.distances[:, 0])[(len(rows) - 1) // 2])
        return end_lists_at_gaps(backend, graph, mass, terrain, weights, spacing)
    # Among many rows, copying all of them alike shows nothing.
    return end_lists_at_gaps(backend, graph, mass, terrain, weights / xp.median(weights), None)


def may_have_crowds(n_rows: int, lightest: float, heaviest: float) -> bool:
    return heaviest >= MAX_NEIGHBORS * (1 if n_rows <= FEW_ROWS else lightest)


def end_lists_at_gaps(
    backend: Backend, graph: Graph, mass: Array, terrain: Terrain, copies: Array, usual_spacing: float | None
) -> tuple[Array, Terrain]:
    """End a crowd's list at the gap, and count its copies as evidence.

    Without `usual_spacing`, a row's spacing is its nearest neighbour's radius.
    """
    xp = backend.xp
    crowded = xp.flatnonzero(copies >= MAX_NEIGHBORS)
    distances = graph.distances[crowded]
    if usual_spacing is None:
        spacing = terrain.radii.take(graph.indices[crowded, 0])
    else:
        spacing = xp.full(len(crowded), usual_spacing)
    n_near = (distances <= _GAP / 2 * spacing[:, None]).sum(axis=1)
    n_short_of_gap = (distances <= _GAP * spacing[:, None]).sum(axis=1)
    cut_off = xp.flatnonzero((n_near == n_short_of_gap) & (n_near < distances.shape[1]) & (spacing > 0))
    chosen = crowded[cut_off]
    return _replaced(mass, chosen, xp.minimum(copies[chosen], _MOST_MASS)), terrain._replace(
        reach=_replaced(terrain.reach, chosen, n_near[cut_off].astype(xp.int32)),
        radii=_replaced(terrain.radii, chosen, _GAP * spacing[cut_off]),
    )


def _replaced(values: Array, places: Array, new: Array) -> Array:
    values = values.copy()
    values[places] = new
    return values

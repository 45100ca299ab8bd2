"""Rows with many copies that a wide gap cuts off. They are clusters, though too few to have a density."""

from peakwise_kernels import Array, Backend, Graph

from ...neighbors.distinct import DistinctRows
from .sampling import MAX_NEIGHBORS, Sample
from .terrain import Survey

_FEW_ROWS = 2 * MAX_NEIGHBORS
_GAP = 4  # times the spacing, which no rounding leaves empty
_MOST_MASS = 1000


def detach_crowds(
    backend: Backend, rows: DistinctRows, graph: Graph, sample: Sample, surveyed: Survey
) -> tuple[Sample, Survey]:
    """End such a row's list at the gap, and count its copies as evidence."""
    xp, terrain = backend.xp, surveyed.terrain
    is_few = len(rows) <= _FEW_ROWS
    if float(rows.weights.max()) < MAX_NEIGHBORS * (1 if is_few else float(rows.weights.min())):
        return sample, surveyed
    # Among many rows, copying all of them alike shows nothing.
    copies = rows.weights if is_few else rows.weights / xp.median(rows.weights)
    crowded = xp.flatnonzero(copies >= MAX_NEIGHBORS)
    distances = graph.distances[crowded]
    if is_few:
        spacing = xp.full(len(crowded), float(xp.sort(graph.distances[:, 0])[(len(rows) - 1) // 2]))
    else:
        spacing = terrain.radii.take(graph.indices[crowded, 0])
    n_near = (distances <= _GAP / 2 * spacing[:, None]).sum(axis=1)
    n_short_of_gap = (distances <= _GAP * spacing[:, None]).sum(axis=1)
    cut_off = xp.flatnonzero((n_near == n_short_of_gap) & (n_near < distances.shape[1]) & (spacing > 0))
    chosen = crowded[cut_off]
    mass = _replaced(sample.mass, chosen, xp.minimum(copies[chosen], _MOST_MASS))
    terrain = terrain._replace(
        reach=_replaced(terrain.reach, chosen, n_near[cut_off].astype(xp.int32)),
        radii=_replaced(terrain.radii, chosen, _GAP * spacing[cut_off]),
    )
    return sample._replace(mass=mass), surveyed._replace(terrain=terrain)


def _replaced(values: Array, places: Array, new: Array) -> Array:
    values = values.copy()
    values[places] = new
    return values

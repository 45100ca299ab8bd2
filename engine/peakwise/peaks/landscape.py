"""From neighbour lists and a radius to all that a cut needs."""

from typing import NamedTuple

from peakwise_kernels import Array, Backend, Graph

from ..neighbors.distinct import DistinctRows
from .density import (
    RADIUS_DENSITIES,
    distances_at,
    list_spans,
    neighbor_density,
    radius_density,
    smallest_distance,
)
from .noise import Relief, describe_relief
from .parents import DecisionGraph, link_to_denser
from .saddle.tree import PeakTree, SaddleRule, build_tree, single_peak


class Landscape(NamedTuple):
    """By position."""

    decision: DecisionGraph
    tree: PeakTree | None
    relief: Relief
    neighborhood: Array  # the distance to the last neighbour or, without lists, the radius


def map_landscape(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph | None,
    kind: str,
    k: int | None,
    radius: float | None,
    rule: SaddleRule | None,
) -> Landscape:
    """`kind` names the density, which takes `k` or `radius`. Without a `rule` there is no tree."""
    xp, by_radius, spans = backend.xp, kind in RADIUS_DENSITIES, None
    if radius is not None and by_radius:
        density = radius_density(backend, rows, radius, kind)
    elif k is not None and graph is not None:
        weights = rows.weights if rows.is_weighted else None
        spans = list_spans(backend, graph, weights, k, smallest_distance(backend, graph))
        density, spans = neighbor_density(spans, kind), None if rows.is_weighted else spans
    else:
        density = xp.ones(1)
    decision = link_to_denser(backend, rows.index, density, graph)
    n_listed, tree = 0 if graph is None else graph.indices.shape[1], None
    if rule is None:
        # The mean distance to neighbours is a volume in one dimension. A sum within a radius can be 0.
        heights = xp.log(density + by_radius)
        relief = describe_relief(heights, heights, 1.0, n_listed)
    else:
        if graph is None:
            tree = single_peak(backend)
        else:
            tree = build_tree(backend, rows, graph, decision, rule, spans, by_radius=by_radius)
        relief = describe_relief(tree.heights, tree.list_heights, tree.dimension, n_listed)
        tree = tree._replace(heights=None, list_heights=None)
    neighborhood = xp.full(len(rows), radius or 0.0) if graph is None else distances_at(backend, graph, -1)
    return Landscape(decision, tree, relief, neighborhood)

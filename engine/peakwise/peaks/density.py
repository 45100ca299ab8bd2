"""The densities of the decision graph. Each equals its definition on the rows before they were folded."""

from typing import NamedTuple

from peakwise_kernels import Array, Backend, Graph

from ..neighbors.distinct import DistinctRows
from .rows import smallest_positive

NEIGHBOR_DENSITIES = ("knn", "kth")
RADIUS_DENSITIES = ("cutoff", "gaussian")


class Spans(NamedTuple):
    """How far each row's k nearest lie, in float64 and floored."""

    mean: Array
    last: Array
    share: Array | float  # of k: with weights below 1 a list can hold less
    k: float


def list_spans(backend: Backend, graph: Graph, weights: Array | None, k: float, floor: float) -> Spans:
    mean, last, found = backend.neighbor_distances(graph, weights, k)
    for distances in (mean, last):
        backend.xp.maximum(distances, floor, out=distances)
    return Spans(mean, last, 1.0 if weights is None else found / k, k)


def neighbor_density(spans: Spans, kind: str) -> Array:
    """One over the mean distance to the k nearest rows ("knn"), or over the distance to the k-th ("kth")."""
    return spans.share / (spans.mean if kind == "knn" else spans.last)


def radius_density(backend: Backend, rows: DistinctRows, radius: float, kind: str) -> Array:
    """The number of other rows strictly within the radius ("cutoff"), or their Gaussian sum ("gaussian")."""
    own_share = backend.xp.minimum(rows.weights, 1)
    if kind == "cutoff":
        return backend.weight_within(rows.index, rows.weights, radius) - own_share
    return backend.gaussian_sum(rows.index, rows.weights, radius) + (rows.weights - own_share)


def distances_at(backend: Backend, graph: Graph, slot: int) -> Array:
    return backend.per_row(lambda lists: lists[:, slot].copy(), graph.distances)


def smallest_distance(backend: Backend, graph: Graph) -> float:
    """The smallest positive distance to a nearest neighbour: the floor wherever a distance divides."""
    return smallest_positive(distances_at(backend, graph, 0))

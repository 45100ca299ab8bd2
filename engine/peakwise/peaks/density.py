"""The densities of the decision graph. Each equals its definition on the rows before they were folded."""

from peakwise_kernels import Array, Backend, Graph

from ..neighbors.distinct import DistinctRows

NEIGHBOR_DENSITIES = ("knn", "kth")
RADIUS_DENSITIES = ("cutoff", "gaussian")


def neighbor_density(backend: Backend, rows: DistinctRows, graph: Graph, k: float, kind: str) -> Array:
    """One over the mean distance to the k nearest rows ("knn"), or over the distance to the k-th ("kth")."""
    mean, last, found = backend.neighbor_distances(graph, rows.weights if rows.is_weighted else None, k)
    distance = backend.xp.maximum(mean if kind == "knn" else last, smallest_distance(backend, graph))
    # With weights below 1 a list can hold less than k.
    return found / k / distance if rows.is_weighted else 1 / distance


def radius_density(backend: Backend, rows: DistinctRows, radius: float, kind: str) -> Array:
    """The number of other rows strictly within the radius ("cutoff"), or their Gaussian sum ("gaussian")."""
    own_share = backend.xp.minimum(rows.weights, 1)
    if kind == "cutoff":
        return backend.weight_within(rows.index, rows.weights, radius) - own_share
    return backend.gaussian_sum(rows.index, rows.weights, radius) + (rows.weights - own_share)


def smallest_distance(backend: Backend, graph: Graph) -> float:
    """The smallest positive distance to a nearest neighbour: the floor wherever a distance divides."""
    nearest = graph.distances[:, 0]
    if smallest := float(nearest.min()):
        return smallest
    positive = nearest[nearest > 0]
    return float(positive.min()) if len(positive) else 1.0

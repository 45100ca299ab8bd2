"""The densities of the decision graph. Each equals its definition on the rows before they were folded."""

from peakwise_kernels import Array, Backend, Graph

from ..neighbors.distinct import DistinctRows
from ..validation import check_choice
from .listing import sum_over_lists
from .rows import Rows, smallest_positive

NEIGHBOR_DENSITIES = ("knn", "kth")
RADIUS_DENSITIES = ("cutoff", "gaussian")


def neighbor_density(backend: Backend, rows: DistinctRows, graph: Graph, k: float, kind: str) -> Array:
    """One over the mean distance to the k nearest rows ("knn"), or over the distance to the k-th ("kth")."""
    weights = rows.weights if rows.is_weighted else None
    return list_density(backend, graph, weights, k, kind, smallest_distance(backend, graph))


def list_density(
    backend: Backend, graph: Graph, weights: Array | None, k: float, kind: str, floor: float
) -> Array:
    mean, last, found = backend.neighbor_distances(graph, weights, k)
    distance = backend.xp.maximum(mean if kind == "knn" else last, floor)
    # With weights below 1 a list can hold less than k.
    return 1 / distance if weights is None else found / k / distance


def radius_density(backend: Backend, rows: DistinctRows, radius: float, kind: str) -> Array:
    """The number of other rows strictly within the radius ("cutoff"), or their Gaussian sum ("gaussian")."""
    own_share = backend.xp.minimum(rows.weights, 1)
    if kind == "cutoff":
        return backend.weight_within(rows.index, rows.weights, radius) - own_share
    return backend.gaussian_sum(rows.index, rows.weights, radius) + (rows.weights - own_share)


def smallest_distance(backend: Backend, graph: Graph) -> float:
    """The smallest positive distance to a nearest neighbour: the floor wherever a distance divides."""
    return smallest_positive(graph.distances[:, 0])


def list_distances(rows: Rows, k: int) -> tuple[Array, Array]:
    """Each row's float64 mean and last distance to its k nearest, floored at the smallest positive one."""
    lists = rows.neighbors(k)
    mean, last, _ = rows.backend.neighbor_distances(lists, None, lists.indices.shape[1])
    return rows.xp.maximum(mean, rows.smallest_distance), rows.xp.maximum(last, rows.smallest_distance)


def list_gaussian_density(rows: Rows, k: int, radius: float) -> Array:
    """The sum of exp(-(distance / radius)²) over each row's k nearest."""
    return sum_over_lists(rows, k, lambda owners, distances, _: rows.xp.exp(-((distances / radius) ** 2)))


def kernel_density(rows: Rows, radius: float, kind: str = "gaussian") -> Array:
    """The sum of exp(-(distance / radius)²) over the other rows or, for "cutoff", their count within it."""
    check_choice("density", kind, RADIUS_DENSITIES)
    return rows.unfold(radius_density(rows.folded.backend, rows.folded.rows, radius, kind))

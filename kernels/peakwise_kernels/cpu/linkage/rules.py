"""How a merge changes distances (Lance and Williams, 1967) and centres."""

from ...backend import Array
from ...linkage import Rule
from ..jit import inlined

SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = map(int, Rule)


@inlined
def combine(
    rule: int, to_one: float, to_other: float, between: float, one: float, other: float, third: float
) -> float:
    """From a third cluster to the union of two. The last three are the sizes."""
    if rule == AVERAGE:
        return (one * to_one + other * to_other) / (one + other)
    if rule == COMPLETE:
        return max(to_one, to_other)
    if rule == WEIGHTED:
        return 0.5 * to_one + 0.5 * to_other
    if rule == WARD:
        return ((one + third) * to_one + (other + third) * to_other - third * between) / (one + other + third)
    share = 0.5 if rule == MEDIAN else one / (one + other)
    # Distances that are not Euclidean can make the square negative.
    return max(share * to_one + (1 - share) * (to_other - share * between), 0.0)


@inlined
def join_centers(rule: int, centers: Array, sizes: Array, kept: int, gone: int) -> None:
    share = 0.5 if rule == MEDIAN else sizes[gone] / (sizes[kept] + sizes[gone])
    for column in range(centers.shape[1]):
        centers[kept, column] += (centers[gone, column] - centers[kept, column]) * share


@inlined
def spread_of(rule: int, size: float) -> float:
    return 0.5 / size if rule == WARD else 0.5

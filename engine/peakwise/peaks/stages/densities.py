"""Densities of every row, copies included."""

from peakwise_kernels import Array

from ...validation import check_choice
from ..density import RADIUS_DENSITIES, list_spans, radius_density
from ..rows import Rows
from .listing import sum_over_lists


def list_distances(rows: Rows, k: int) -> tuple[Array, Array]:
    """Each row's float64 mean and last distance to its k nearest, floored at the smallest positive one."""
    lists = rows.neighbors(k)
    return list_spans(rows.backend, lists, None, lists.indices.shape[1], rows.smallest_distance)[:2]


def list_gaussian_density(rows: Rows, k: int, radius: float) -> Array:
    """The sum of exp(-(distance / radius)²) over each row's k nearest."""
    return sum_over_lists(rows, k, lambda owners, distances, _: rows.xp.exp(-((distances / radius) ** 2)))


def kernel_density(rows: Rows, radius: float, kind: str = "gaussian") -> Array:
    """The sum of exp(-(distance / radius)²) over the other rows or, for "cutoff", their count within it."""
    check_choice("density", kind, RADIUS_DENSITIES)
    return rows.unfold(radius_density(rows.folded.backend, rows.folded.rows, radius, kind))

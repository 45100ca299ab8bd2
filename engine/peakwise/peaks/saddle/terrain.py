"""Log densities on the neighbour graph, and the basins that drain to each of their peaks."""

import math
from typing import NamedTuple

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import Terrain

from ...neighbors.distinct import DistinctRows
from ..centers import follow_parents
from ..density import smallest_distance
from .sampling import Sample
from .ties import round_logarithms, round_sums

_TOUCHING = 1.5  # cells of a grid touch up to this many steps apart, which takes in the diagonals of a square


class Survey(NamedTuple):
    terrain: Terrain
    spreads: Array  # per row: 1 / its intrinsic dimension, roughly
    noise: float  # the heights' variance over that of k equal rows


def survey(backend: Backend, rows: DistinctRows, graph: Graph, sample: Sample, n_columns: int) -> Survey:
    """Height is the log of weight per volume, where volume is the mean neighbour distance ** dimension."""
    xp, k, floor = backend.xp, graph.indices.shape[1], smallest_distance(backend, graph)
    mean, last, _ = backend.neighbor_distances(graph, None, k)
    spreads = backend.log_spreads(graph)
    mean_spread = float(round_sums(float(spreads.mean())))
    dimension = max(1.0, 1 / max(mean_spread, 1 / n_columns))  # after Levina and Bickel, 2004
    heights = xp.log(xp.maximum(mean, floor)) * -dimension
    reach, noise = xp.full(len(rows), k, xp.int32), 1.0
    if rows.is_weighted and sample.counts is not None:
        reach = _reach_on_grid(backend, graph, sample.counts, n_columns)
        heights += backend.list_means(graph, reach, xp.log(sample.counts))
    elif rows.is_weighted:
        weights = rows.weights / rows.weights.max()
        listed = backend.list_means(graph, reach, weights)
        heights += xp.log(listed)
        # Unequal weights make a list worth fewer rows (Kish, 1965).
        squares = backend.list_means(graph, reach, weights * weights)
        noise = max(1.0, float((squares / xp.maximum(listed * listed, 1e-300)).mean()))
    return Survey(
        Terrain(round_logarithms(heights), xp.maximum(last, floor), reach, dimension), spreads, noise
    )


def with_radius_density(
    backend: Backend, surveyed: Survey, rows: DistinctRows, density: Array, k: int
) -> Survey:
    """Take heights from sums within a radius, pooled with the k neighbours as two counts of one rate.

    A sum over many rows prevails. One over few is too noisy to test a valley with, so the neighbours do.
    """
    xp, heights = backend.xp, surveyed.terrain.heights
    counts = (density + xp.minimum(rows.weights, 1)) / float(rows.weights.mean())
    log_expected = heights + float(xp.median(xp.log(counts) - heights))
    pooled = xp.log(counts + k) - xp.logaddexp(0.0, math.log(k) - log_expected)
    return surveyed._replace(terrain=surveyed.terrain._replace(heights=round_logarithms(pooled)))


def _reach_on_grid(backend: Backend, graph: Graph, counts: Array, n_columns: int) -> Array:
    """A cell that holds k rows together with the cells it touches needs no farther ones."""
    xp, (n_rows, k) = backend.xp, graph.indices.shape
    reach, held = xp.full(n_rows, k, xp.int32), counts.copy()
    if 2 * n_columns >= k:
        return reach
    limit = _TOUCHING * graph.distances[:, 0]
    for slot in range(k):
        if slot >= 2 * n_columns:
            reach = xp.where((reach == k) & (held > k) & (graph.distances[:, slot] > limit), slot, reach)
        held += counts.take(graph.indices[:, slot])
    return reach.astype(xp.int32, copy=False)


def links_to_try(k: int, total_mass: float) -> int:
    """Short links keep thin shapes apart. On many rows, long ones are safe and leave fewer basins."""
    return max(3, round(k / 4), round(math.sqrt(total_mass) / 16))


def find_basins(
    backend: Backend, rows: DistinctRows, graph: Graph, terrain: Terrain, n_links: int
) -> tuple[Array, Array]:
    """Each row's basin, and each basin's peak. Basins are numbered by their peaks' input rows."""
    xp = backend.xp
    smoothed = backend.list_means(graph, terrain.reach, terrain.heights)
    links = backend.uphill_links(graph, xp.minimum(terrain.reach, n_links), smoothed, rows.index.order)
    peaks = xp.flatnonzero(links == xp.arange(len(links), dtype=xp.int32))
    peaks = peaks[xp.argsort(rows.index.order[peaks], kind="stable")]
    return follow_parents(backend, links, peaks).labels, peaks

"""Log densities on the neighbour graph, and the basins that drain to each of their peaks."""

import math
from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import Terrain

from ...distances.spaces import row_blocks
from ...neighbors.distinct import DistinctRows
from ..centers import follow_parents
from ..density import Spans, list_spans, smallest_distance
from .sampling import Sample
from .ties import round_logarithms, round_sums

_TOUCHING = 1.5  # cells of a grid touch up to this many steps apart, which takes in the diagonals of a square


class Survey(NamedTuple):
    terrain: Terrain
    spreads: Array  # per row: 1 / its intrinsic dimension, roughly
    noise: float  # the heights' variance over that of k equal rows


def survey(
    backend: Backend, rows: DistinctRows, graph: Graph, sample: Sample, n_columns: int, spans: Spans | None
) -> Survey:
    """`spans` are the unweighted ones of the graph's nearest rows, if those are known."""
    spreads, k = backend.log_spreads(graph), graph.indices.shape[1]
    dimension = intrinsic_dimension(float(spreads.mean()), n_columns)
    if spans is None or spans.k != k:
        spans = list_spans(backend, graph, None, k, smallest_distance(backend, graph))
    terrain = plain_terrain(backend, spans, dimension)
    if not rows.is_weighted:
        return Survey(rounded(terrain), spreads, 1.0)
    if sample.counts is not None:
        return Survey(rounded(with_counts(backend, graph, terrain, sample.counts, n_columns)), spreads, 1.0)
    terrain, noises = with_weights(backend, graph, terrain, rows.weights / rows.weights.max())
    return Survey(rounded(terrain), spreads, max(1.0, float(noises.mean())))


def varying_columns(backend: Backend, points: Array) -> Array:
    """On the host: which columns have more than one value. A sample settles most of them."""
    varies = backend.to_host((points[:: max(1, len(points) // 64)] != points[0]).any(axis=0))
    if not varies.all():
        doubtful = backend.asarray(np.flatnonzero(~varies))
        first, differs = points[0].take(doubtful), backend.xp.zeros(len(doubtful), bool)
        for block in row_blocks(backend, len(points), len(doubtful)):
            differs |= (points[block].take(doubtful, axis=1) != first).any(axis=0)
        varies[~varies] = backend.to_host(differs)
    return varies


def intrinsic_dimension(mean_spread: float, n_columns: int) -> float:
    """After Levina and Bickel, 2004."""
    return max(1.0, 1 / max(float(round_sums(mean_spread)), 1 / n_columns))


def plain_terrain(backend: Backend, spans: Spans, dimension: float) -> Terrain:
    """Height is the log of weight per volume, where volume is the mean neighbour distance ** dimension."""
    xp = backend.xp
    heights = backend.per_row(lambda means: xp.log(means) * -dimension, spans.mean)
    return Terrain(heights, spans.last, xp.full(len(heights), spans.k, xp.int32), dimension)


def with_counts(backend: Backend, graph: Graph, terrain: Terrain, counts: Array, n_columns: int) -> Terrain:
    reach = _reach_on_grid(backend, graph, counts, n_columns)
    heights = terrain.heights + backend.list_means(graph, reach, backend.xp.log(counts))
    return terrain._replace(heights=heights, reach=reach)


def with_weights(backend: Backend, graph: Graph, terrain: Terrain, weights: Array) -> tuple[Terrain, Array]:
    """For weights of at most 1. Also gives each row's noise."""
    xp, listed = backend.xp, backend.list_means(graph, terrain.reach, weights)
    # Unequal weights make a list worth fewer rows (Kish, 1965).
    noises = backend.list_means(graph, terrain.reach, weights * weights) / xp.maximum(listed * listed, 1e-300)
    return terrain._replace(heights=terrain.heights + xp.log(listed)), noises


def rounded(terrain: Terrain) -> Terrain:
    return terrain._replace(heights=round_logarithms(terrain.heights))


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
            is_enough = (reach == k) & (held > k) & (graph.distances[:, slot] > limit)
            if n_columns > 1:
                # Where cells are over twice as long as wide, the nearest all lie in one line.
                is_enough &= graph.distances[:, slot - 2] < (slot // 2 - 0.01) * graph.distances[:, 0]
            reach = xp.where(is_enough, slot, reach)
        held += counts.take(graph.indices[:, slot])
    return reach.astype(xp.int32, copy=False)


def links_to_try(k: int, total_mass: float) -> int:
    """Short links keep thin shapes apart. On many rows, long ones are safe and leave fewer basins."""
    return max(3, round(k / 4), round(math.sqrt(total_mass) / 16))


def find_basins(
    backend: Backend, rows: DistinctRows, graph: Graph, reach: Array, list_heights: Array, n_links: int
) -> tuple[Array, Array]:
    """Each row's basin, and each basin's peak. Basins are numbered by their peaks' input rows."""
    xp = backend.xp
    links = backend.uphill_links(graph, xp.minimum(reach, n_links), list_heights, rows.index.order)
    peaks = xp.flatnonzero(links == xp.arange(len(links), dtype=xp.int32))
    peaks = peaks[xp.argsort(rows.index.order[peaks], kind="stable")]
    return follow_parents(backend, links, peaks).labels, peaks

"""Builds the tree of peaks, and cuts it."""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import TILT, Borders, pool_borders
from peakwise_kernels.cpu.merging.sweep import Basins, Merges, merge_basins

from ...hierarchy.tree import MergeTree
from ...neighbors.distinct import DistinctRows
from ..centers import Clusters, follow_parents, highest_gamma
from ..parents import DecisionGraph
from .bridges import find_bridges
from .communities import as_links, has_many_dimensions, sum_communities, vote_for_basins
from .crowds import detach_crowds
from .sampling import MAX_NEIGHBORS, Sample, default_neighbors, describe_sample
from .terrain import Survey, find_basins, links_to_try, survey, with_radius_density
from .ties import round_logarithms, round_sums

# Set so that samples with no structure, of any size, stay below it; see bench/quality.
_THRESHOLD = 6.6
_FULL_TEST_FROM = 1000  # observations


class PeakTree(NamedTuple):
    basins: Array  # per position; the rest is on the host
    tops: Array  # per basin: the position of its densest row, and
    top_ranks: Array  # that row's rank
    merges: Merges
    n_significant: int  # the last so many merges cross a significant valley


def build_tree(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph,
    decision: DecisionGraph,
    n_columns: int,
    *,
    shorten: bool,
    by_radius: bool,
) -> PeakTree:
    """With `shorten`, lists are cut to the default length for the observations that the rows stand for.

    `by_radius` says that the decision graph's density is a sum of weights around each row.
    """
    if rows.index.metric.is_squared:
        graph = Graph(backend.xp.sqrt(graph.distances), graph.indices)
    sample = describe_sample(backend, rows, graph)
    if shorten:
        graph = _first_entries(backend, graph, default_neighbors(sample.total_mass))
    surveyed = survey(backend, rows, graph, sample, n_columns)
    if by_radius:
        surveyed = with_radius_density(backend, surveyed, rows, decision.density, graph.indices.shape[1])
    elif has_many_dimensions(sample, surveyed, n_columns):
        return _tree_by_links(backend, rows, graph, decision, sample, surveyed)
    return _tree_by_density(backend, rows, graph, decision, sample, surveyed)


def _first_entries(backend: Backend, graph: Graph, k: int) -> Graph:
    return Graph(*(backend.xp.ascontiguousarray(lists[:, :k]) for lists in graph))


def _tree_by_density(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph,
    decision: DecisionGraph,
    sample: Sample,
    surveyed: Survey,
) -> PeakTree:
    sample, surveyed = detach_crowds(backend, rows, graph, sample, surveyed)
    k, terrain = graph.indices.shape[1], surveyed.terrain
    basins, peaks = find_basins(backend, rows, graph, terrain, links_to_try(k, sample.total_mass))
    borders = backend.borders(graph, terrain, basins)
    bridges = find_bridges(backend, rows.index, terrain, basins, peaks, borders.pairs)
    sums = _sum_basins(backend, rows, surveyed, sample, basins, len(peaks))
    merges = merge_basins(sums, _with_bridges(borders, bridges), k, terrain.dimension)
    tops = _densest_rows(backend, decision, basins, len(peaks))
    return PeakTree(basins, *tops, merges, _count_significant(merges.evidence, sample, surveyed, k))


def _tree_by_links(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph,
    decision: DecisionGraph,
    sample: Sample,
    surveyed: Survey,
) -> PeakTree:
    xp = backend.xp
    sample, surveyed = detach_crowds(backend, rows, graph, sample._replace(mass=xp.ones(len(rows))), surveyed)
    graph = _first_entries(backend, graph, MAX_NEIGHBORS)
    k = graph.indices.shape[1]
    terrain = surveyed.terrain._replace(reach=xp.minimum(surveyed.terrain.reach, k))
    basins, n_basins = vote_for_basins(backend, rows, graph, terrain)
    tops, top_ranks = _densest_rows(backend, decision, basins, n_basins)
    shared, mean_shared = backend.shared_neighbors(graph, terrain.reach)
    borders = backend.borders(graph, terrain, basins, shared)
    bridges = find_bridges(backend, rows.index, terrain, basins, backend.asarray(tops), borders.pairs)
    sums = sum_communities(backend, rows, sample, surveyed, mean_shared, basins, n_basins)
    merges = merge_basins(
        sums, _with_bridges(borders, as_links(bridges)), k, terrain.dimension, by_links=True
    )
    return PeakTree(basins, tops, top_ranks, merges, int((np.maximum.accumulate(merges.evidence) > 0).sum()))


def _with_bridges(borders: Borders, bridges: list[Borders]) -> Borders:
    borders = pool_borders([borders, *bridges]) if bridges else borders
    return Borders(borders.pairs, round_sums(borders.width), *map(round_logarithms, borders[2:]))


def single_peak(backend: Backend) -> PeakTree:
    zero = np.zeros(1, np.int32)
    return PeakTree(
        backend.asarray(zero), zero, zero, Merges(np.empty((0, 2), np.int32), np.empty(0), np.empty(0)), 0
    )


def _sum_basins(
    backend: Backend, rows: DistinctRows, surveyed: Survey, sample: Sample, basins: Array, n_basins: int
) -> Basins:
    heights = surveyed.terrain.heights
    highest = backend.max_per_label(basins, heights, n_basins)
    tilted = sample.mass * backend.xp.exp(TILT * (heights - highest.take(basins)))
    mass, weight, levels, spread, size = (
        backend.to_host(backend.sum_per_label(basins, values, n_basins))
        for values in (sample.mass, tilted, tilted * heights, sample.mass * surveyed.spreads, rows.weights)
    )
    log_weight, height = TILT * backend.to_host(highest) + np.log(weight), levels / weight
    return Basins(mass, round_logarithms(log_weight), round_logarithms(height), round_sums(spread), size)


def _densest_rows(
    backend: Backend, decision: DecisionGraph, basins: Array, n_basins: int
) -> tuple[Array, Array]:
    xp = backend.xp
    best = (-backend.max_per_label(basins, -decision.rank.astype(xp.float64), n_basins)).astype(xp.int32)
    tops = xp.flatnonzero(decision.rank == best.take(basins))
    return backend.to_host(tops[xp.argsort(basins[tops], kind="stable")]), backend.to_host(best)


def _count_significant(evidence: Array, sample: Sample, surveyed: Survey, k: int) -> int:
    """A step-up test: the more clusters there are, the fewer chances each had to arise from noise."""
    n_splits = np.arange(len(evidence), 0, -1)
    thresholds = _THRESHOLD * np.log(4 + sample.total_mass / (2 * k * n_splits)) ** 2
    thresholds *= np.maximum(1, sample.total_mass / (_FULL_TEST_FROM * n_splits)) ** 0.07
    thresholds *= max(1, MAX_NEIGHBORS / k) * surveyed.noise
    # Few rows could never pass the full test, however plain their clusters.
    thresholds *= min(1, sample.n_observations / _FULL_TEST_FROM) ** (
        min(surveyed.terrain.dimension, 2) - 0.5
    )
    return int(n_splits[np.maximum.accumulate(evidence) > thresholds].max(initial=0))


def cut_tree(
    backend: Backend, tree: PeakTree, decision: DecisionGraph, n_clusters: int | None, min_size: int | None
) -> Clusters:
    """Undo the significant merges, or the last `n_clusters` - 1; none with a side below `min_size`."""
    n_merges = len(tree.merges.pairs)
    undone = np.flatnonzero(tree.merges.lesser_size >= (min_size or 0))
    if n_clusters is None:
        undone = undone[undone >= n_merges - tree.n_significant]
    elif n_clusters <= len(undone) + 1:
        undone = undone[len(undone) + 1 - n_clusters :]
    elif min_size is None or min_size == 1:
        return _split_basins(backend, tree, decision, n_clusters)
    else:
        raise ValueError(
            f"n_clusters is {n_clusters}, but only {len(undone) + 1} peaks reach min_cluster_size={min_size}."
        )
    count, clusters, _ = MergeTree(tree.merges.pairs, tree.merges.evidence).undo(undone)
    by_density = np.argsort(tree.top_ranks)
    leaders = by_density[np.sort(np.unique(clusters[by_density], return_index=True)[1])]
    numbers = np.empty(count, np.int32)
    numbers[clusters[leaders]] = np.arange(count)
    return Clusters(backend.asarray(numbers[clusters]).take(tree.basins), backend.asarray(tree.tops[leaders]))


def _split_basins(backend: Backend, tree: PeakTree, decision: DecisionGraph, n_clusters: int) -> Clusters:
    """With more clusters than basins, the rest of the centres come off the decision graph."""
    xp, tops = backend.xp, backend.asarray(tree.tops)
    centers = highest_gamma(backend, decision, n_clusters, among_them=tops)
    stays_inside = tree.basins.take(xp.maximum(decision.parent, 0)) == tree.basins
    parent = xp.where(stays_inside, decision.parent, tops.take(tree.basins).astype(xp.int32))
    return follow_parents(backend, parent, centers)

"""Builds the tree of peaks, and cuts it."""

from typing import NamedTuple, cast

import numpy as np

from peakwise_kernels import Array, Backend, Graph
from peakwise_kernels.borders import TILT, Borders, pool_borders
from peakwise_kernels.cpu.merging.sweep import Basins, Merges, merge_basins

from ...hierarchy.tree import MergeTree
from ...neighbors.distinct import DistinctRows
from ..centers import Clusters, follow_parents, highest_gamma
from ..density import Spans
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
    heights: Array = None  # per position: its log density, and
    list_heights: Array = None  # the mean of that over the row and its list
    dimension: float = 1.0


class SaddleRule(NamedTuple):
    n_columns: int  # that vary: they bound the rows' dimension
    shorten: bool  # cut the lists to the default length for the observations that the rows stand for


class ValleyTest(NamedTuple):
    """What the test for a valley knows of all rows together."""

    k: int
    dimension: float
    total_mass: float
    n_observations: float
    noise: float


def build_tree(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph,
    decision: DecisionGraph,
    rule: SaddleRule,
    spans: Spans | None,
    *,
    by_radius: bool,
) -> PeakTree:
    """`by_radius` says that the density is a sum of weights around each row. `spans` are as for `survey`."""
    n_columns, shorten = rule
    if rows.index.metric.is_squared:
        graph, spans = Graph(backend.xp.sqrt(graph.distances), graph.indices), None
    sample = describe_sample(backend, rows, graph)
    if shorten:
        graph = first_entries(backend, graph, default_neighbors(sample.total_mass))
    surveyed = survey(backend, rows, graph, sample, n_columns, spans)
    if by_radius:
        surveyed = with_radius_density(backend, surveyed, rows, decision.density, graph.indices.shape[1])
    elif has_many_dimensions(len(rows), sample.total_mass, surveyed.terrain.dimension, n_columns):
        return _tree_by_links(backend, rows, graph, decision, sample, surveyed)
    return _tree_by_density(backend, rows, graph, decision, sample, surveyed)


def first_entries(backend: Backend, graph: Graph, k: int) -> Graph:
    return Graph(*(backend.xp.ascontiguousarray(lists[:, :k]) for lists in graph))


def _tree_by_density(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph,
    decision: DecisionGraph,
    sample: Sample,
    surveyed: Survey,
) -> PeakTree:
    mass, terrain = detach_crowds(backend, rows, graph, sample.mass, surveyed.terrain)
    k = graph.indices.shape[1]
    list_heights, n_links = (
        backend.list_means(graph, terrain.reach, terrain.heights),
        links_to_try(k, sample.total_mass),
    )
    basins, peaks = find_basins(backend, rows, graph, terrain.reach, list_heights, n_links)
    borders = backend.borders(graph, terrain, basins)
    bridges = find_bridges(backend, rows.index, terrain, basins, peaks, borders.pairs)
    sums = sum_basins(backend, basins, len(peaks), mass, terrain.heights, surveyed.spreads, rows.weights)
    test = ValleyTest(k, terrain.dimension, sample.total_mass, sample.n_observations, surveyed.noise)
    tops = densest_rows(backend, decision.rank, basins, len(peaks))
    merged = merge_by_density(sums, borders, bridges, test)
    return PeakTree(basins, *tops, *merged, terrain.heights, list_heights, terrain.dimension)


def _tree_by_links(
    backend: Backend,
    rows: DistinctRows,
    graph: Graph,
    decision: DecisionGraph,
    sample: Sample,
    surveyed: Survey,
) -> PeakTree:
    xp = backend.xp
    mass, terrain = detach_crowds(backend, rows, graph, xp.ones(len(rows)), surveyed.terrain)
    graph = first_entries(backend, graph, MAX_NEIGHBORS)
    k = graph.indices.shape[1]
    terrain = terrain._replace(reach=xp.minimum(terrain.reach, k))
    list_heights = backend.list_means(graph, terrain.reach, terrain.heights)
    basins, n_basins = vote_for_basins(backend, rows, graph, terrain.reach, list_heights)
    tops, top_ranks = densest_rows(backend, decision.rank, basins, n_basins)
    shared, mean_shared = backend.shared_neighbors(graph, terrain.reach)
    borders = backend.borders(graph, terrain, basins, shared)
    bridges = find_bridges(backend, rows.index, terrain, basins, backend.asarray(tops), borders.pairs)
    sums = sum_communities(backend, basins, n_basins, mass, mean_shared, surveyed.spreads, rows.weights)
    merged = merge_by_links(sums, borders, bridges, k, terrain.dimension)
    return PeakTree(basins, tops, top_ranks, *merged, terrain.heights, list_heights, terrain.dimension)


def merge_by_density(
    sums: Basins, borders: Borders, bridges: list[Borders], test: ValleyTest
) -> tuple[Merges, int]:
    """The merges, and how many of them are significant."""
    sums = _rounded(sums)._replace(log_weight=round_logarithms(sums.log_weight.copy()))
    merges = merge_basins(sums, _with_bridges(borders, bridges), test.k, test.dimension)
    return merges, _count_significant(merges.evidence, test)


def merge_by_links(
    sums: Basins, borders: Borders, bridges: list[Borders], k: int, dimension: float
) -> tuple[Merges, int]:
    sums = _rounded(sums)._replace(log_weight=np.log(sums.mass))
    merges = merge_basins(sums, _with_bridges(borders, as_links(bridges)), k, dimension, by_links=True)
    return merges, int((np.maximum.accumulate(merges.evidence) > 0).sum())


def _rounded(sums: Basins) -> Basins:
    return sums._replace(height=round_logarithms(sums.height.copy()), spread=round_sums(sums.spread))


def _with_bridges(borders: Borders, bridges: list[Borders]) -> Borders:
    borders = pool_borders([borders, *bridges]) if bridges else borders
    return Borders(
        borders.pairs, round_sums(borders.width), *(round_logarithms(values.copy()) for values in borders[2:])
    )


def single_peak(backend: Backend) -> PeakTree:
    zero = np.zeros(1, np.int32)
    merges, heights = Merges(np.empty((0, 2), np.int32), np.empty(0), np.empty(0)), backend.xp.zeros(1)
    return PeakTree(backend.asarray(zero), zero, zero, merges, 0, heights, heights)


def sum_basins(
    backend: Backend,
    basins: Array,
    n_basins: int,
    mass: Array,
    heights: Array,
    spreads: Array,
    weights: Array,
) -> Basins:
    highest = backend.max_per_label(basins, heights, n_basins)

    def tilt(basins: Array, heights: Array, mass: Array) -> Array:
        return backend.xp.exp((highest.take(basins) - heights) * -TILT) * mass

    def sums(values: Array) -> Array:
        return backend.to_host(backend.sum_per_label(basins, values, n_basins))

    tilted = backend.per_row(tilt, basins, heights, mass)
    weight, total = sums(tilted), sums(mass)
    tilted *= heights
    levels, spread, size = sums(tilted), sums(mass * spreads), total if weights is mass else sums(weights)
    return Basins(total, TILT * backend.to_host(highest) + np.log(weight), levels / weight, spread, size)


def densest_rows(backend: Backend, rank: Array, basins: Array, n_basins: int) -> tuple[Array, Array]:
    """On the host: the position of each basin's densest row, and its rank."""
    xp = backend.xp
    best = (-backend.max_per_label(basins, -rank.astype(xp.float64), n_basins)).astype(xp.int32)
    tops = xp.flatnonzero(rank == backend.gather(best, basins))
    return backend.to_host(tops[xp.argsort(basins[tops], kind="stable")]), backend.to_host(best)


def _count_significant(evidence: Array, test: ValleyTest) -> int:
    """A step-up test: the more clusters there are, the fewer chances each had to arise from noise."""
    n_splits = np.arange(len(evidence), 0, -1)
    thresholds = _THRESHOLD * np.log(4 + test.total_mass / (2 * test.k * n_splits)) ** 2
    thresholds *= np.maximum(1, test.total_mass / (_FULL_TEST_FROM * n_splits)) ** 0.07
    thresholds *= max(1, MAX_NEIGHBORS / test.k) * test.noise
    # Few rows could never pass the full test, however plain their clusters.
    thresholds *= min(1, test.n_observations / _FULL_TEST_FROM) ** (min(test.dimension, 2) - 0.5)
    return int(n_splits[np.maximum.accumulate(evidence) > thresholds].max(initial=0))


def cut_tree(
    backend: Backend, tree: PeakTree, decision: DecisionGraph, n_clusters: int | None, min_size: int | None
) -> Clusters:
    if (joined := join_basins(tree, n_clusters, min_size)) is None:
        return split_basins(backend, tree, decision, cast(int, n_clusters))
    return Clusters(
        backend.gather(backend.asarray(joined.labels), tree.basins), backend.asarray(joined.centers)
    )


def join_basins(tree: PeakTree, n_clusters: int | None, min_size: int | None) -> Clusters | None:
    """Undo the significant merges, or the last `n_clusters` - 1; none with a side below `min_size`.

    The labels are the basins', on the host. None says that there are fewer basins than `n_clusters`.
    """
    n_merges = len(tree.merges.pairs)
    undone = np.flatnonzero(tree.merges.lesser_size >= (min_size or 0))
    if n_clusters is None:
        undone = undone[undone >= n_merges - tree.n_significant]
    elif n_clusters <= len(undone) + 1:
        undone = undone[len(undone) + 1 - n_clusters :]
    elif min_size is None or min_size == 1:
        return None
    else:
        raise ValueError(
            f"n_clusters is {n_clusters}, but only {len(undone) + 1} peaks reach min_cluster_size={min_size}."
        )
    count, clusters, _ = MergeTree(tree.merges.pairs, tree.merges.evidence).undo(undone)
    by_density = np.argsort(tree.top_ranks)
    leaders = by_density[np.sort(np.unique(clusters[by_density], return_index=True)[1])]
    numbers = np.empty(count, np.int32)
    numbers[clusters[leaders]] = np.arange(count)
    return Clusters(numbers[clusters], tree.tops[leaders])


def split_basins(backend: Backend, tree: PeakTree, decision: DecisionGraph, n_clusters: int) -> Clusters:
    """With more clusters than basins, the rest of the centres come off the decision graph."""
    xp, tops = backend.xp, backend.asarray(tree.tops)
    centers = highest_gamma(backend, decision, n_clusters, among_them=tops)
    stays_inside = tree.basins.take(xp.maximum(decision.parent, 0)) == tree.basins
    parent = xp.where(stays_inside, decision.parent, tops.take(tree.basins).astype(xp.int32))
    return follow_parents(backend, parent, centers)

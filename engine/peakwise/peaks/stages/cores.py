"""Cores: a few dense rows that stand for the rest, and are clustered in their place."""

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Graph
from peakwise_kernels.cpu.edges import Adjacency, group_edges
from peakwise_kernels.cpu.linkage.unions import join_leaves
from peakwise_kernels.cpu.lists.walks import representatives

from ...distances.spaces import row_blocks
from ..centers import Clusters, assign
from ..parents import NO_PARENT, DecisionGraph, nearest_denser, with_top_delta
from ..rows import Rows
from .geodesics import longest_path
from .listing import densest_listed, nearest_marked

_DISTANCES_PER_BLOCK = 1 << 20


def trees_of(rows: Rows, links: Array, rank: Array) -> Clusters:
    """A cluster for each row that links to itself or to -1, densest first. The others follow their links."""
    xp = rows.xp
    roots = xp.flatnonzero((links == NO_PARENT) | (links == xp.arange(len(rows), dtype=np.int32)))
    return assign(rows, links, roots[rank.take(roots).argsort()])


def local_cores(rows: Rows, lists: Graph, rank: Array) -> Clusters:
    """Densest first, each list is offered the core of its densest row. A row keeps the nearest on offer."""
    backend, heads = rows.backend, densest_listed(rows, lists, rank)
    walked = map(backend.to_host, (lists.indices, heads, backend.positions(rank, len(rows))))
    return trees_of(
        rows, backend.asarray(representatives(backend.to_host(rows.points), rows.metric, *walked)), rank
    )


def without_sparse_cores(rows: Rows, cores: Clusters, is_dense: Array) -> Clusters:
    """Hand the rows of each core that is not dense to the nearest that is."""
    xp, is_kept = rows.xp, is_dense.take(cores.centers)
    kept, dropped = cores.centers[is_kept], xp.sort(cores.centers[~is_kept])
    if not len(dropped):
        return cores
    is_core, links = xp.zeros(len(rows), bool), cores.centers.take(cores.labels)
    is_core[kept] = True
    links[dropped] = nearest_marked(rows, is_core, dropped)[1]
    return assign(rows, links.astype(np.int32), kept)


def decision_by_paths(rows: Rows, graph: Adjacency, cores: Clusters, density: Array) -> DecisionGraph:
    """Over the cores, by paths through this graph of all rows.

    Cores that no path joins are twice the longest path apart, plus their distance.
    """
    backend, xp, nodes = rows.backend, rows.xp, rows.backend.to_host(cores.centers)
    delta, parent = backend.lists.nearest_earlier(graph, nodes)
    if len(cut_off := np.flatnonzero(parent == NO_PARENT)[1:]):
        heights = xp.full(len(rows), -np.inf)
        heights[cores.centers] = density.take(cores.centers)
        asking = backend.asarray(nodes.take(cut_off).astype(np.int32))
        gaps, found = nearest_denser(backend, rows.index, backend.rank(heights, rows.order), asking)
        linked = np.flatnonzero(parent != NO_PARENT)
        parts = join_leaves(len(nodes), np.column_stack([linked, parent.take(linked)])).labels
        delta[cut_off] = 2 * longest_path(graph, nodes, parts) + backend.to_host(gaps).astype(np.float64)
        parent[cut_off] = backend.to_host(cores.labels.take(found))
    return _decision(rows, cores, density, delta, parent)


def decision_by_overlap(
    rows: Rows, lists: Graph, cores: Clusters, density: Array, is_dense: Array
) -> DecisionGraph:
    """Over the cores, by paths between those whose dense members and their lists overlap.

    A step costs its distance over the overlap's size and total density. No cores are farther apart than the
    most distant two.
    """
    backend, points, count = rows.backend, rows.points.take(cores.centers, axis=0), len(cores.centers)
    reached = _reached(rows, lists, rows.xp.where(is_dense, cores.labels, -1), count)
    # The real part counts the rows that two cores share, and the imaginary part sums their densities.
    overlaps = sparse.triu(reached.T @ (reached * (1 + 1j * backend.to_host(density))[:, None]), 1)
    ends = (points.take(backend.asarray(end), axis=0) for end in overlaps.coords)
    lengths = rows.space.paired(backend, *ends) / (overlaps.data.real * overlaps.data.imag)
    graph = group_edges(overlaps.row, overlaps.col, lengths, (count, count), both_ways=True)
    delta, parent = backend.lists.nearest_earlier(graph, np.arange(count))
    widest = _diameter(rows, points)
    parent[1:][delta[1:] >= widest] = 0
    return _decision(rows, cores, density, np.minimum(delta, widest), parent)


def through_cores(
    rows: Rows, cores: Clusters, decision: DecisionGraph, centers: Array, density: Array
) -> tuple[Clusters, DecisionGraph]:
    """Take the cores' centres and decision graph to all rows. A row hangs on its core, with a delta of 0."""
    xp, labels = rows.xp, assign(rows, decision.parent, centers).labels.take(cores.labels)
    delta, parent = xp.zeros(len(rows)), cores.centers.take(cores.labels)
    delta[cores.centers] = decision.delta
    parent[cores.centers] = xp.where(decision.rank == 0, NO_PARENT, cores.centers.take(decision.parent))
    whole = DecisionGraph(density, rows.backend.rank(density, rows.order), delta, parent)
    return Clusters(labels, cores.centers.take(centers)), whole


def _decision(rows: Rows, cores: Clusters, density: Array, delta: Array, parent: Array) -> DecisionGraph:
    rank = rows.xp.arange(len(delta), dtype=np.int32)
    return with_top_delta(density.take(cores.centers), rank, *map(rows.backend.asarray, (delta, parent)))


def _reached(rows: Rows, lists: Graph, labels: Array, n_labels: int) -> Array:
    """On the host, by row and label: 1 where the row has that label or is listed by a row that has."""
    xp, members = rows.xp, rows.xp.flatnonzero(labels >= 0)
    parts = [members * n_labels + labels.take(members)]
    for block in row_blocks(rows.backend, *lists.indices.shape):
        listed, own = lists.indices[block], labels[block]
        entries = xp.flatnonzero((labels.take(listed) != own[:, None]) & (own >= 0)[:, None])
        keys = listed.take(entries).astype(np.int64) * n_labels + own.take(entries // listed.shape[1])
        keys = xp.sort(keys)
        parts += [keys[:1], keys[1:][keys[1:] != keys[:-1]]]
    places = np.divmod(rows.backend.to_host(xp.concatenate(parts)), n_labels)
    return sparse.csr_array((np.ones(len(places[0]), bool), places), (len(rows), n_labels)).astype(float)


def _diameter(rows: Rows, points: Array) -> float:
    """The largest distance. By the triangle inequality, only points far from the middle can be its ends."""
    backend, xp, power = rows.backend, rows.xp, 0.5 if rows.metric.is_squared else 1.0

    def lengths_from(number: int) -> Array:
        return backend.distances(points[number : number + 1], points, rows.metric)[0] ** power

    one = lengths_from(int(lengths_from(0).argmax()))
    other, longest = lengths_from(int(one.argmax())), float(one.max())
    radii = lengths_from(int(xp.maximum(one, other).argmin()))
    outermost = xp.argsort(-radii, kind="stable")
    points, radii, start = points.take(outermost, axis=0), backend.to_host(radii.take(outermost)), 0
    while start < len(radii) and 2 * radii[start] > longest:
        stop = int((radii + radii[start] > longest).sum())
        end = start + max(16, _DISTANCES_PER_BLOCK // stop)
        block = backend.distances(points[start:end], points[start:stop], rows.metric)
        start, longest = end, max(longest, float(block.max()) ** power)
    return float(longest ** (1 / power))

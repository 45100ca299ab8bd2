"""Single linkage: the minimum spanning tree, in Borůvka's rounds.

Each part takes its shortest link to another. Neighbour lists give most links. A row whose list has run out
searches the index, but only while it could still beat its part's best.
"""

import numpy as np

from peakwise_kernels import Array, Backend, Index, Metric
from peakwise_kernels.cpu.linkage.few_rows import span_few_rows
from peakwise_kernels.cpu.linkage.unions import join_leaves
from peakwise_kernels.linkage import NO_LINK, Links

from ..neighbors.routes import build_index
from .tree import MergeTree, in_order_of_height

# Through all tiles, a long list costs no more than a short one.
_LISTED = {"kdtree": 6, "tiles": 16}
# A search that finds nothing proves a lower bound. One that goes a little farther need not soon be repeated.
_OVERREACH = 1.5
_SCOUTS = 64  # one in so many rows
# Up to both of these, measuring every pair is quicker than the rounds.
_FEW_TERMS, _ROWS_PER_COLUMN = 1 << 30, 1024


def spanning_tree(backend: Backend, points: Array, metric: Metric) -> MergeTree:
    n_rows, n_columns = points.shape
    if n_rows**2 * (n_columns + 6) * points.itemsize <= _FEW_TERMS and n_rows <= _ROWS_PER_COLUMN * n_columns:
        ends, lengths = span_few_rows(backend.to_host(points), metric)
        backend.report("merges", len(ends), len(ends))
    else:
        ends, lengths = map(backend.to_host, spanning_edges(backend, build_index(backend, points, metric)))
    return in_order_of_height(ends, lengths, by_leaves=True)


def spanning_edges(backend: Backend, index: Index) -> tuple[Array, Array]:
    """Pairs of input rows and their distances, in no order."""
    xp, linking, n_rows = backend.xp, backend.linking, len(index.order)
    graph = backend.neighbors(index, min(_LISTED[index.route], n_rows - 1))
    links = Links(graph.distances[:, 0].copy(), graph.indices[:, 0].copy())
    labels, n_parts = xp.arange(n_rows, dtype=np.int32), n_rows
    ends, lengths = [], []
    while n_parts > 1:
        backend.report("merges", n_rows - n_parts, n_rows - 1)
        if n_parts == n_rows:
            sources = labels
        else:
            linking.renew_links(graph, labels, links)
            sources = _shortest_links(backend, index, labels, n_parts, links)
        pairs = xp.stack([sources, links.targets.take(sources)], axis=1)
        n_parts, joined, is_joining = join_leaves(n_parts, backend.to_host(labels.take(pairs)))
        taken = backend.asarray(np.flatnonzero(is_joining))
        ends.append(index.order.take(pairs.take(taken, axis=0)))
        lengths.append(links.lengths.take(sources.take(taken)))
        labels = backend.asarray(joined).take(labels)
    backend.report("merges", n_rows - 1, n_rows - 1)
    return xp.concatenate(ends), xp.concatenate(lengths)


def _shortest_links(backend: Backend, index: Index, labels: Array, n_parts: int, links: Links) -> Array:
    xp, linking = backend.xp, backend.linking

    def search(asking: Array, bounds: Array) -> Array:
        if len(asking):
            found = linking.nearest_foreign(index, labels, asking, bounds * _OVERREACH)
            links.lengths[asking], links.targets[asking] = found
        return linking.shortest_links(index.order, labels, n_parts, links)

    def open_rows(sources: Array) -> tuple[Array, Array]:
        bounds = xp.where(sources == NO_LINK, np.inf, links.lengths.take(sources)).take(labels)
        asking = xp.flatnonzero((links.lengths <= bounds) & (links.targets == NO_LINK))
        return asking, bounds.take(asking)

    asking, bounds = open_rows(linking.shortest_links(index.order, labels, n_parts, links))
    unbounded = asking[bounds == np.inf]
    if len(unbounded) > _SCOUTS**2:
        # A part that no list leads out of gets a bound from a few of its rows.
        scouts = unbounded[::_SCOUTS]
        asking, bounds = open_rows(search(scouts, xp.full(len(scouts), np.inf, bounds.dtype)))
    return search(asking, bounds)

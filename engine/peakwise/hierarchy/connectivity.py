"""Linkage in which only clusters that share an edge of a given graph may merge, as in scikit-learn."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.validation import check_array

from peakwise_kernels import Array, Backend
from peakwise_kernels.cpu.linkage.graph_store import sweep_graph
from peakwise_kernels.cpu.linkage.unions import join_leaves
from peakwise_kernels.linkage import Rule

from ..distances.spaces import Space, row_blocks
from ..neighbors.routes import build_index
from ..validation import on_host
from .centers import as_centers
from .tree import MergeTree, in_order_of_height

_BYTES_PER_EDGE = 64


class Connectivity:
    """Any entry other than 0 is an edge, in both directions."""

    def __init__(self, matrix: Any, n_rows: int) -> None:
        matrix = check_array(on_host(matrix), accept_sparse="csr", input_name="connectivity")
        if matrix.shape != (n_rows, n_rows):
            raise ValueError(f"connectivity has shape {matrix.shape}, but X has {n_rows} rows.")
        linked = sparse.csr_array(matrix, copy=True).astype(bool)
        upper = sparse.triu(linked + linked.T, 1).tocoo()
        self.edges = np.column_stack([upper.row, upper.col]).astype(np.int32)
        self.n_parts, self.parts = connected_components(upper, directed=False)
        if self.n_parts > 1:
            message = f"the number of connected components of the connectivity matrix is {self.n_parts} > 1."
            warnings.warn(f"{message} Every two are joined at their closest rows.", stacklevel=3)


def link_graph(backend: Backend, space: Space, points: Array, graph: Connectivity, rule: Rule) -> MergeTree:
    n_rows, edges, unit = len(points), graph.edges, 1.0
    if graph.n_parts > 1:
        edges = np.concatenate([edges, _bridges(space.searches(backend), space, points, graph)])
    if rule.has_centers:
        points, unit = as_centers(backend, points)
    lengths = np.empty(len(edges))
    for block in row_blocks(backend, len(edges), points.shape[1]):
        one, other = (points.take(backend.asarray(rows.copy()), axis=0) for rows in edges[block].T)
        lengths[block] = space.paired(backend, one, other)
    if rule is Rule.SINGLE:
        ranked = in_order_of_height(edges, lengths)
        is_joining = join_leaves(n_rows, ranked.pairs).is_joining
        return MergeTree(ranked.pairs[is_joining], ranked.heights[is_joining])
    centers = backend.to_host(points) if rule.has_centers else np.empty((n_rows, 0))
    sweep = sweep_graph(
        edges, lengths, centers, rule, lambda done: backend.report("merges", done, n_rows - 1)
    )
    return MergeTree(sweep.pairs, sweep.heights * unit)


def _bridges(backend: Backend, space: Space, points: Array, graph: Connectivity) -> Array:
    """An edge between the closest rows of every two parts."""
    n_parts, by_part = graph.n_parts, np.argsort(graph.parts, kind="stable").astype(np.int32)
    backend.require_memory(
        n_parts * (n_parts - 1) // 2 * _BYTES_PER_EDGE,
        f"Every two of the connectivity's {n_parts:,} components get an edge. Pass a better connected graph.",
    )
    parts, points = graph.parts[by_part], points.take(backend.asarray(by_part), axis=0)
    starts, bridges = np.searchsorted(parts, np.arange(n_parts)), []
    for part in range(n_parts - 1):
        start, stop = starts[part : part + 2].tolist()
        index = build_index(backend, points[start:stop], space.metric)
        distances, nearest = backend.query(index, points[stop:], 1)
        distances, nearest = (
            backend.to_host(distances[:, 0]),
            backend.to_host(index.order.take(nearest[:, 0])),
        )
        firsts = starts[part + 1 :] - stop
        least = np.flatnonzero(distances == np.minimum.reduceat(distances, firsts)[parts[stop:] - part - 1])
        closest = least[np.searchsorted(least, firsts)]
        bridges.append(np.column_stack([by_part[start + nearest[closest]], by_part[stop + closest]]))
    return np.concatenate(bridges)

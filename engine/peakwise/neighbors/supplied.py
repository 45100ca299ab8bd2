"""A neighbour graph that the caller supplies beside the rows. Only its row numbers are trusted."""

import warnings
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from peakwise_kernels import Array, Backend, Graph

from ..distances.edges import count_others, edges_of_matrix, is_lists, read_indices, read_lists
from ..validation import on_host
from .approximate import ProbedIndex, Probing
from .descent import Descending, DescentIndex
from .distinct import DistinctRows
from .relisting import by_position, relist, sample_recall
from .routes import Search


class Supplied(NamedTuple):
    listed: Array  # on the host: for each input row, others or itself, and -1 for none
    length: int  # the other rows in a full list


def read_graph(graph: Any, n_rows: int) -> Supplied:
    if sparse.issparse(graph):
        listed = _shortest_entries(graph, n_rows)
    elif is_lists(graph):
        listed = read_lists(graph, n_rows).indices
    elif getattr(graph, "ndim", None) == 2:
        listed = read_indices(np.asarray(on_host(graph)), n_rows)
    else:
        raise ValueError(
            "graph must be a tuple of distances and row numbers, an array of row numbers or a sparse matrix "
            f"of distances, not {type(graph).__name__}."
        )
    if len(listed) != n_rows:
        raise ValueError(f"graph has lists for {len(listed)} rows, but X has {n_rows}.")
    supplied = Supplied(listed, _full_length(count_others(listed)))
    if not supplied.length and n_rows > 1:
        raise ValueError("Most rows of the graph list no other row.")
    return supplied


def adopt_graph(
    backend: Backend, rows: DistinctRows, points: Array, supplied: Supplied, k: int, search: Search
) -> tuple[Graph, float]:
    """Lists of k distinct rows, by position, and their recall."""
    if k > supplied.length:
        raise ValueError(f"n_neighbors asks for {k}, but the graph's lists hold only {supplied.length}.")
    xp, index, listed = backend.xp, rows.index, backend.asarray(supplied.listed)
    if len(rows) < len(listed):
        # Copies count once and rows without weight not at all, which can leave a list short.
        numbers = index.order.take(rows.position)
        numbers = numbers if rows.offset is None else xp.where(rows.offset > 0, -1, numbers)
        listed = listed.take(xp.sort(rows.source), axis=0)
        listed = xp.where(listed < 0, -1, numbers.take(listed))
    lists = relist(backend, index, points, listed, k)
    if isinstance(index, ProbedIndex):
        plain = cast(Probing, backend).plain
        exact = plain.build_index(points, "tiles", index.metric)
        recall = sample_recall(plain, exact, points, lists, search.random()).mean
    else:
        recall = sample_recall(backend, index, points, lists, search.random()).mean
    if recall < search.min_recall:
        warnings.warn(
            f"The graph holds only {recall:.1%} of the nearest rows, which is less than min_recall. "
            "Was it made from these rows, in this order and under this metric?",
            stacklevel=4,
        )
    graph = by_position(backend, index, lists)
    if isinstance(index, DescentIndex):
        cast(Descending, backend).learn(index, graph)
    return graph, recall


def _full_length(n_listed: Array) -> int:
    """Many lists may be short, as Scanpy leaves copies out. A few long ones set no standard."""
    return int(np.quantile(n_listed, 0.9, method="lower"))


def _shortest_entries(matrix: Any, n_rows: int) -> Array:
    from peakwise_kernels.cpu.edges import group_edges, shortest_edges

    if matrix.shape != (n_rows, n_rows):
        raise ValueError(f"graph has shape {matrix.shape}, but X has {n_rows} rows.")
    edges, rows = edges_of_matrix(matrix), np.arange(n_rows)
    others = np.where(edges.sources == edges.targets, -1, edges.targets)
    lengths = edges.lengths.astype(
        np.float32 if edges.lengths.dtype == np.float32 else np.float64, copy=False
    )
    grouped = group_edges(edges.sources, others, lengths, edges.shape, both_ways=False)
    return shortest_edges(grouped, rows, rows, max(1, _full_length(np.diff(grouped.starts)))).indices

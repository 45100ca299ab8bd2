"""Turns candidates that were found elsewhere into neighbour lists with true distances.

`points` are in input order, and lists here go by their numbers, not by position.
"""

import numpy as np

from peakwise_kernels import Array, Backend, Graph, Index

from .recall import Recall, draw_sample, measure_recall


def relist(backend: Backend, index: Index, points: Array, listed: Array, k: int) -> Graph:
    """Each row's k nearest among its candidates, where -1 is none. A row with too few is searched for."""
    xp = backend.xp
    listed = xp.where(listed == xp.arange(len(points), dtype=np.int32)[:, None], -1, listed)
    lists = backend.nearest_listed(points, points, listed, k, index.metric)
    if len(short := xp.flatnonzero(lists.indices[:, -1] < 0)):
        lists.distances[short], lists.indices[short] = _search(backend, index, points, short, k)
    return lists


def sample_recall(
    backend: Backend, exact: Index, points: Array, lists: Graph, random: np.random.RandomState
) -> Recall:
    sample = backend.asarray(draw_sample(len(points), random))
    true = _search(backend, exact, points, sample, lists.indices.shape[1])
    return measure_recall(backend.to_host(lists.distances[sample]), backend.to_host(true.distances))


def by_position(backend: Backend, index: Index, lists: Graph) -> Graph:
    distances, indices = (part.take(index.order, axis=0) for part in lists)
    return Graph(distances, backend.positions(index.order, len(index.order)).take(indices))


def by_input_row(backend: Backend, index: Index, graph: Graph) -> Graph:
    position = backend.positions(index.order, len(index.order))
    distances, indices = (part.take(position, axis=0) for part in graph)
    return Graph(distances, index.order.take(indices))


def _search(backend: Backend, index: Index, points: Array, rows: Array, k: int) -> Graph:
    """What is found is measured once more, so that all lists round alike."""
    queries = points.take(rows, axis=0)
    found = index.order.take(backend.query(index, queries, k + 1).indices)
    others = backend.xp.where(found == rows[:, None], -1, found)
    return backend.nearest_listed(queries, points, others, k, index.metric)

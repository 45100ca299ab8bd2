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
    position = backend.positions(index.order, len(index.order))
    return Graph(distances, backend.gather(position, indices.ravel()).reshape(indices.shape))


def fitting_lists(backend: Backend, index: Index, points: Array, graph: Graph, k: int) -> Graph | None:
    """The first k entries of a graph from `knn_graph`, by position, or None if it is of other points.

    To measure every entry again takes longer than a search in few columns. Another order, scale or metric
    shows in the last distances, and so does any one row that has moved.
    """
    lists = Graph(*(backend.xp.ascontiguousarray(backend.asarray(part[:, :k])) for part in graph))
    if lists.distances.dtype != points.dtype or lists.indices.dtype != np.int32:
        return None
    if int(lists.indices.min()) < 0 or int(lists.indices.max()) >= len(points):
        return None
    last = backend.xp.ascontiguousarray(lists.indices[:, -1:])
    measured = backend.nearest_listed(points, points, last, 1, index.metric).distances[:, 0]
    rounding = 16 * float(np.finfo(points.dtype).eps)
    is_same = abs(measured - lists.distances[:, -1]) <= rounding * measured
    return by_position(backend, index, lists) if bool(is_same.all()) else None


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

"""The known answers of `Lists`, for the self-check."""

import numpy as np

from ...backend import Graph, Route
from ..backend import CudaBackend
from ..catalog import Unit
from ..known import Answers, Check, line_graph, small_case


def _check_lists(backend: CudaBackend, unit: Unit) -> Answers:
    lists, graph = backend.lists, line_graph(backend, unit)
    values, limits, labels, reach = map(
        backend.asarray, np.array([[1, 4, 8], [2, 0, 1], [0, 1, 1], [2, 1, 2]])
    )
    yield "mutual", lists.mutual(Graph(*(part[:, :1] for part in graph))), [[1], [1], [0]]
    yield "first_named", lists.first_named(graph), [0, 0, 1]
    yield "highest_listed", lists.highest_listed(graph, values, 2), [8, -np.inf, 1]
    yield "first_above", lists.first_above(graph, values, values, -1), [0, 1, -1]
    yield "join_listed", lists.join_listed(graph, limits, values, 0), [0, 0, 2]
    expected = [[0, 1, 2], [1, 0, 0], [2, 1, 1], [8, 1, 1]]
    for found, column in zip(lists.crossings(graph, labels, values), expected, strict=True):
        yield "crossings", found, column
    counts, totals = lists.shared_similarity(graph, 0)
    yield "shared_similarity", counts, 3
    yield "shared_similarity", totals, [9 / 7 + 9 / 9, 9 / 7 + 9 / 8, 9 / 8 + 9 / 9]
    yield "uniform_reach", lists.uniform_reach(graph, backend.xp.ones(2)), 1
    # Two shells of shares v and w are fitted exactly, by F = ln(w / (2 v²)).
    yield "shell_corrections", lists.shell_corrections(graph, reach, 1), np.log([3, 1, 3 / 8])
    yield "unrivalled", lists.unrivalled(graph, reach, limits), [0, 1, 0]
    yield "facing_labels", lists.facing_labels(graph, reach, labels, values < 0), [1, 0, -1]


def _check_denser(backend: CudaBackend, unit: Unit) -> Answers:
    X, metric, distances = small_case(unit, 3)
    rank, weights = np.arange(len(X), dtype=np.int32), (1 + np.arange(len(X)) % 5).astype(X.dtype)
    costs = np.where(rank < rank[:, None], distances * (weights[:, None] + weights), np.inf).min(axis=1)
    routes: tuple[Route, ...] = "kdtree", "tiles"
    for route in routes:
        index = backend.build_index(backend.asarray(X), route, metric)
        order = backend.to_host(index.order)
        found, _ = backend.lists.cheapest_denser(index, index.order, backend.asarray(weights[order]))
        yield "cheapest_denser", found, costs[order]


CHECKS: dict[str, Check] = {"lists": _check_lists, "denser": _check_denser}

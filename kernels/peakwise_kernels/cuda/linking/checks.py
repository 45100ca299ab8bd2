"""The known answers of `Linking`, for the self-check."""

import numpy as np

from ...backend import Array, Route
from ...linkage import Condensed, Links, Rule
from ...metric import Metric
from ..backend import CudaBackend
from ..catalog import Unit
from ..known import Answers, Check, line_graph, small_case


def _partners(backend: CudaBackend, route: Route, X: Array, metric: Metric, distances: Array) -> Answers:
    index, positions = backend.build_index(backend.asarray(X), route, metric), backend.xp.arange(len(X))
    order = backend.to_host(index.order)
    distances, labels = distances[order][:, order], np.arange(len(X)) % 3
    bounds = backend.xp.full(len(X), np.inf, X.dtype)
    found = backend.linking.nearest_foreign(index, backend.asarray(labels), positions, bounds)
    foreign = np.where(labels[:, None] != labels, distances, np.inf)
    yield "nearest_foreign", found.lengths, foreign.min(axis=1)
    yield "nearest_foreign", index.order.take(found.targets), foreign[:, order.argsort()].argmin(axis=1)
    if metric.name == "euclidean":
        spreads = 0.5 / (1 + labels)
        costs = distances / np.sqrt(spreads[:, None] + spreads) + np.diag(np.full(len(X), np.inf))
        found = backend.linking.cheapest_partners(index, positions, backend.asarray(spreads), positions)
        yield "cheapest_partners", found.lengths, costs.min(axis=1)


def _check_partners(backend: CudaBackend, unit: Unit) -> Answers:
    yield from _partners(backend, "kdtree", *small_case(unit, 3))
    yield from _partners(backend, "tiles", *small_case(unit, 3))


def _check_filtered_partners(backend: CudaBackend, unit: Unit) -> Answers:
    yield from _partners(backend, "tiles", *small_case(unit, 70))


def _check_linkage(backend: CudaBackend, unit: Unit) -> Answers:
    xp, linking, line = backend.xp, backend.linking, line_graph(backend, unit)
    links = Links(line.distances[:, 0].copy(), line.indices[:, 0].astype(np.int32))
    linking.renew_links(line, backend.asarray(np.array([0, 0, 1])), links)
    yield "renew_links", links.lengths, [3, 2, 2]
    yield "renew_links", links.targets, [2, 2, 1]

    # The points 0, 1, 5, 7 and 20.
    values = backend.asarray(np.array([1, 5, 7, 20, 4, 6, 19, 2, 15, 13], unit.dtype))
    matrix = Condensed(values, 5, xp.arange(5, dtype=np.int32), xp.ones(5))
    yield "nearest_in_matrix", linking.nearest_in_matrix(matrix, xp.arange(5)).targets, [1, 0, 3, 2, 3]
    linking.merge_in_matrix(matrix, backend.asarray(np.array([1, 0, 3, 2, 4])), Rule.AVERAGE)
    yield "merge_in_matrix", values.take(backend.asarray(np.array([1, 3, 8]))), [5.5, 19.5, 14]


CHECKS: dict[str, Check] = {
    "linkage": _check_linkage,
    "partners": _check_partners,
    "filtered_partners": _check_filtered_partners,
}

"""The known answers of hierarchical clustering's kernels, for the self-check."""

from collections.abc import Iterator

import numpy as np

from ..backend import Array, Graph, Route
from ..linkage import Condensed, Links, Rule
from ..metric import Metric
from .backend import CudaBackend


def check_partners(
    backend: CudaBackend, route: Route, X: Array, metric: Metric, distances: Array
) -> Iterator[tuple[str, Array, Array]]:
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


def check_passes(backend: CudaBackend, line: Graph) -> Iterator[tuple[str, Array, Array]]:
    """`line` lists the points 0, 1 and 3."""
    xp, linking, dtype = backend.xp, backend.linking, line.distances.dtype
    links = Links(line.distances[:, 0].copy(), line.indices[:, 0].astype(np.int32))
    linking.renew_links(line, backend.asarray(np.array([0, 0, 1])), links)
    yield "renew_links", links.lengths, np.array([3, 2, 2])
    yield "renew_links", links.targets, np.array([2, 2, 1])

    # The points 0, 1, 5, 7 and 20.
    values = backend.asarray(np.array([1, 5, 7, 20, 4, 6, 19, 2, 15, 13], dtype))
    matrix = Condensed(values, 5, xp.arange(5, dtype=np.int32), xp.ones(5))
    yield (
        "nearest_in_matrix",
        linking.nearest_in_matrix(matrix, xp.arange(5)).targets,
        np.array([1, 0, 3, 2, 3]),
    )
    linking.merge_in_matrix(matrix, backend.asarray(np.array([1, 0, 3, 2, 4])), Rule.AVERAGE)
    yield "merge_in_matrix", values.take(backend.asarray(np.array([1, 3, 8]))), np.array([5.5, 19.5, 14])

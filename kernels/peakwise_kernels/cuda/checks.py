"""The known answers of the backend's own operations, for the self-check."""

import numpy as np

from ..backend import Array, Cells, Cone, Graph, Index, Route
from ..borders import TILT, Terrain, edge_level
from ..metric import Metric
from .backend import CudaBackend
from .catalog import Unit
from .known import N_ROWS, Answers, Check, line_graph, small_case

_K = 5


def _search(backend: CudaBackend, route: Route, X: Array, metric: Metric, distances: Array) -> Answers:
    index = backend.build_index(backend.asarray(X), route, metric)
    order = backend.to_host(index.order)
    yield "build_index", np.sort(order), np.arange(len(X))
    distances = distances + np.diag(np.full(len(X), np.inf))
    found = backend.neighbors(index, _K, input_order=True)
    yield "neighbors", found.indices, distances.argsort(axis=1, kind="stable")[:, :_K]
    yield "neighbors", found.distances, np.sort(distances, axis=1)[:, :_K]

    # From here on by position. The radius lies halfway between two distances.
    distances, bound = distances[order][:, order], np.quantile(distances, 0.1, method="lower")
    radius = float(bound + distances[distances > bound].min()) / 2
    weights, labels, near = np.arange(1.0, len(X) + 1), np.arange(len(X)) % 3, distances < radius
    values = backend.asarray(weights)
    yield "weight_within", backend.weight_within(index, values, radius), near @ weights + weights
    expected = np.where(near & (labels[:, None] != labels), weights, -np.inf).max(axis=1)
    highest = backend.highest_foreign_value(index, backend.asarray(labels), values, radius)
    yield "highest_foreign_value", highest, expected
    yield from _link(backend, index, X, distances)
    if index.filter is None:
        expected = np.exp(-((distances / radius) ** 2)) @ weights
        yield "gaussian_sum", backend.gaussian_sum(index, values, radius), expected


def _link(backend: CudaBackend, index: Index, X: Array, distances: Array) -> Answers:
    """`distances` go by position. The radius reaches about half of the rows' nearest neighbours."""
    order, is_member = backend.to_host(index.order), np.arange(len(X)) % 4 > 0
    bound = np.quantile(distances.min(axis=1), 0.5, method="lower")
    radius, members = float(bound + distances[distances > bound].min()) / 2, backend.asarray(is_member)
    near = (distances < radius) & is_member
    firsts = np.where(is_member, order, len(X))
    for _ in range(len(X)):
        firsts = np.minimum(firsts, np.where(near & is_member[:, None], firsts, len(X)).min(axis=1))
    yield "link_within", backend.link_within(index, members, radius), np.append(order.argsort(), -1)[firsts]
    by_input_row = np.where(near, distances, np.inf)[~is_member][:, order.argsort()]
    found = backend.nearest_within(index, members, backend.asarray(X[order[~is_member]]), radius)
    yield "nearest_within", found, np.where(near[~is_member].any(axis=1), by_input_row.argmin(axis=1), -1)


def _check_sets(backend: CudaBackend, unit: Unit) -> Answers:
    rows = np.arange(N_ROWS, dtype=np.int32)
    parents, keys, first, second = map(backend.asarray, (rows, -rows, rows[3:], rows[:-3]))
    backend.merge_sets(parents, keys, first, second)
    yield "merge_sets", backend.find_roots(parents), N_ROWS - 3 + rows % 3


def _check_searches(backend: CudaBackend, unit: Unit) -> Answers:
    X, metric, distances = case = small_case(unit, 3)
    yield from _search(backend, "kdtree", *case)
    yield from _search(backend, "tiles", *case)
    X = backend.asarray(X)
    yield "distances", backend.distances(X[:40], X, metric), distances[:40]
    yield "distances", backend.distances(X, None, metric), distances
    listed = backend.asarray(np.tile(np.arange(20, -2, -1, dtype=np.int32), (N_ROWS, 2)))
    found = backend.nearest_listed(X, X, listed, _K, metric)
    yield "nearest_listed", found.indices, distances[:, :21].argsort(axis=1, kind="stable")[:, :_K]
    own, other = backend.cluster_distances(X, backend.asarray(np.array([40, N_ROWS - 40], np.int32)), metric)
    yield "cluster_distances", own[:40], distances[:40, :40].mean(axis=1)
    yield "cluster_distances", other[:40], distances[:40, 40:].mean(axis=1)


def _check_filter(backend: CudaBackend, unit: Unit) -> Answers:
    yield from _search(backend, "tiles", *small_case(unit, 70))


def _check_cells(backend: CudaBackend, unit: Unit) -> Answers:
    X, metric, distances = small_case(unit, 3)
    rows, starts = np.arange(len(X), dtype=np.int32), np.array([0, 40, 50, len(X)], np.int32)
    probes = np.column_stack([rows % 2 * 2, rows % 3 // 2 * 2 - 1])
    is_probed = (np.repeat([0, 1, 2], np.diff(starts))[:, None, None] == probes).any(axis=2).T
    expected = np.where(is_probed & (rows[:, None] != rows), distances, np.inf).argsort(axis=1, kind="stable")
    everywhere = np.where(rows[:, None] != rows, distances, np.inf).argsort(axis=1, kind="stable")
    X, rows, starts, probes = map(backend.asarray, (X, rows, starts, probes))
    index = backend.index_cells(X, Cells(rows, starts, X[:3]), metric)
    found = backend.nearest_in_cells(index, X, probes, rows, rows, rows, _K)
    yield "nearest_in_cells", found.indices, expected[:, :_K]
    centers = backend.index_cells(X[:3], Cells(rows[:3], rows[:4:3], X[:1]), metric)
    cone = Cone(1.5, centers, backend.xp.zeros(len(X)), starts[:-1], starts[1:] - 1)
    found = backend.nearest_in_cells(index, X, probes, rows, rows, rows, _K, cone)
    yield "nearest_in_cells", found.indices, everywhere[:, :_K]


def _check_basins(backend: CudaBackend, unit: Unit) -> Answers:
    graph = line_graph(backend, unit)
    reach, heights, basins = map(backend.asarray, np.array([[2, 1, 1], [1, 4, 8], [0, 0, 1]]))
    yield "log_spreads", backend.log_spreads(graph), np.log([3, 2, 1.5])
    yield "list_means", backend.list_means(graph, reach, heights), [13 / 3, 2.5, 6]
    yield "uphill_links", backend.uphill_links(graph, reach, heights, backend.xp.arange(3)), [1, 1, 2]
    # Two edges cross: from 0 to 3 in the second of two slots, and from 3 to 1 in the only one.
    widths, levels = np.array([3 / 64, 3 / 4]), edge_level(np.array([1, 4]), 8, np.array([3, 2]), 2, 1.5)
    weights = widths * np.exp(TILT * levels)
    borders = backend.borders(graph, Terrain(heights, backend.xp.full(3, 2.0), reach, 1.5), basins)
    yield (
        "borders",
        np.column_stack(borders),
        [0, 1, sum(widths), np.log(sum(weights)), weights @ levels / sum(weights)],
    )


def _check_communities(backend: CudaBackend, unit: Unit) -> Answers:
    graph = line_graph(backend, unit)
    reach, labels = map(backend.asarray, np.array([[2, 1, 2], [0, 1, 1]]))
    yield "majority_labels", backend.majority_labels(graph, reach, labels), [1, 0, 1]
    shared, means = backend.shared_neighbors(Graph(*(lists[:, :1] for lists in graph)), backend.xp.ones(3))
    yield "shared_neighbors", shared, [[2], [2], [1]]
    yield "shared_neighbors", means, [2, 2, 1]


def _check_rows(backend: CudaBackend, unit: Unit) -> Answers:
    X = backend.asarray(np.array([[1, 2], [2, 1], [1, 2], [0, 2], [2, 1]], unit.dtype))
    yield "first_occurrences", backend.first_occurrences(X), [0, 1, 0, 3, 1]
    graph = line_graph(backend, unit)
    yield "neighbor_distances", backend.neighbor_distances(graph, None, 2)[0], [2, 1.5, 2.5]
    yield "listed_parents", backend.listed_parents(graph, backend.asarray(np.array([1, 0, 2])))[1], [1, -1, 1]


def _check_labels(backend: CudaBackend, unit: Unit) -> Answers:
    labels, values = backend.asarray(np.arange(600) % 2), backend.asarray(np.arange(600.0))
    yield "sum_per_label", backend.sum_per_label(labels, values, 3), [89700, 90000, 0]
    yield "max_per_label", backend.max_per_label(labels, values, 3), [598, 599, -np.inf]


CHECKS: dict[str, Check] = {
    "rows": _check_rows,
    "basins": _check_basins,
    "communities": _check_communities,
    "labels": _check_labels,
    "sets": _check_sets,
    "searches": _check_searches,
    "filter": _check_filter,
    "cells": _check_cells,
}

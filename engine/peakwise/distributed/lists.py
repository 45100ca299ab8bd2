"""Exact neighbour lists across parts.

A part lists its own rows first, which bounds how far away a nearer row can be. It then sends a point only to
the regions within that bound, and gets back only the rows within it.
"""

from typing import NamedTuple

import numpy as np

from peakwise_kernels import Array, Graph

from ..neighbors.routes import require_graph_memory
from .held import Held
from .regions import Regions
from .shard import Shard
from .spread import Letters, Spread


class Nearby(NamedTuple):
    """Lists among one part's rows, at reduced distances. A slot that they cannot fill is infinitely far."""

    part: int
    points: Array  # those whose lists these are, and
    position: Array  # where each one's list is
    graph: Graph
    names: Array  # of the rows that the lists number


class Lists(NamedTuple):
    rows: Array  # whose they are
    reduced: Array
    names: Array


def list_own_rows(shard: Shard, k: int) -> Nearby:
    with shard.index.open() as (backend, index):
        # Lists are copied once, when those of other parts are merged in.
        require_graph_memory(backend, shard.points, 2 * k)
        position = backend.to_host(backend.positions(index.order, len(shard)))
        length, names = min(k, len(shard) - 1), shard.names.take(backend.to_host(index.order))
        found = map(backend.to_host, backend.neighbors(index, length)) if length else _no_lists(shard.points)
        return Nearby(shard.number, shard.points, position, _filled(Graph(*found), k), names)


def list_for(shard: Shard, points: Array, k: int) -> Nearby:
    """For new points in the shard's region."""
    return Nearby(
        shard.number, points, np.arange(len(points)), _filled(_query(shard, points, k), k), shard.names
    )


def ask_others(nearby: Spread, shards: Spread, regions: Held, k: int) -> Letters:
    return shards.answer(nearby.map(_address, regions).post(_compose, nearby), _answer, k=k)


def look_up(shards: Spread, points: Spread, regions: Held, k: int) -> Spread:
    """The `Lists` of points that are each with the part of their region."""
    nearby = shards.map(list_for, points, k=k)
    return nearby.map(all_lists, ask_others(nearby, shards, regions, k))


def changed_lists(nearby: Nearby, replies: dict[int, Lists]) -> Lists:
    """The lists for which other parts had candidates."""
    rows = np.unique(np.concatenate([np.empty(0, np.int64), *(reply.rows for reply in replies.values())]))
    reduced, listed = (lists[nearby.position.take(rows)] for lists in nearby.graph)
    names = nearby.names.take(listed)
    for reply in replies.values():
        at = np.searchsorted(rows, reply.rows)
        both = np.hstack([reduced[at], reply.reduced]), np.hstack([names[at], reply.names])
        nearest = np.lexsort(both[::-1], axis=1)[:, : names.shape[1]]
        reduced[at], names[at] = (np.take_along_axis(values, nearest, axis=1) for values in both)
    return Lists(rows, reduced, names)


def all_lists(nearby: Nearby, replies: dict[int, Lists]) -> Lists:
    reduced, listed = (lists.take(nearby.position, axis=0) for lists in nearby.graph)
    names, changed = nearby.names[listed], changed_lists(nearby, replies)
    reduced[changed.rows], names[changed.rows] = changed.reduced, changed.names
    return Lists(np.arange(len(names)), reduced, names)


def _no_lists(points: Array) -> Graph:
    return Graph(np.empty((len(points), 0), points.dtype), np.empty((len(points), 0), np.int32))


def _filled(graph: Graph, k: int) -> Graph:
    if not (n_missing := k - graph.indices.shape[1]):
        return graph
    missing = (0, 0), (0, n_missing)
    return Graph(np.pad(graph.distances, missing, constant_values=np.inf), np.pad(graph.indices, missing))


def _query(shard: Shard, points: Array, k: int) -> Graph:
    """Numbers the shard's rows, and not positions."""
    if not len(points):
        return _no_lists(points)
    with shard.index.open() as (backend, index):
        distances, found = backend.query(index, backend.asarray(points), min(k, len(shard)))
        return Graph(backend.to_host(distances), backend.to_host(index.order.take(found)))


def _address(nearby: Nearby, regions: Regions) -> dict[int, Array]:
    bounds = np.ascontiguousarray(nearby.graph.distances[:, -1]).take(nearby.position)
    return regions.near(nearby.points, bounds, nearby.part)


def _compose(rows: Array, nearby: Nearby) -> tuple[Array, Array, Array]:
    return rows, nearby.points.take(rows, axis=0), nearby.graph.distances[nearby.position.take(rows), -1]


def _answer(shard: Shard, letter: tuple[Array, Array, Array], k: int) -> Lists:
    rows, points, bounds = letter
    reduced, listed = _query(shard, points, k)
    n_within = (reduced <= bounds[:, None]).sum(axis=1)
    useful, width = np.flatnonzero(n_within), int(n_within.max())
    return Lists(rows.take(useful), reduced[useful, :width], shard.names.take(listed[useful, :width]))

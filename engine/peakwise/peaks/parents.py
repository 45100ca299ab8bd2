"""Links each row to its nearest denser row."""

from typing import NamedTuple

from peakwise_kernels import Array, Backend, Graph, Index

from .rows import Rows

NO_PARENT = -1


class DecisionGraph(NamedTuple):
    """Each row's density, and its nearest denser row."""

    density: Array
    rank: Array  # 0 for the densest row; of equally dense rows the earlier counts as denser
    delta: Array  # distance to the parent; for the densest row, the largest of the others'
    parent: Array


def decision_graph(rows: Rows, density: Array, *, order_by: Array | None = None) -> DecisionGraph:
    """Link each row to its nearest denser row. `order_by` says who is denser where `density` cannot."""
    ranked = density if order_by is None else order_by
    return link_to_denser(rows.backend, rows.index, ranked, rows.lists)._replace(density=density)


def link_to_denser(backend: Backend, index: Index, density: Array, graph: Graph | None) -> DecisionGraph:
    """Exact. Neighbour lists, where there are any, settle most rows and leave few to search for."""
    xp = backend.xp
    rank = backend.rank(density, index.order)
    if graph is None:
        delta, parent = nearest_denser(backend, index, rank, xp.arange(len(rank), dtype=xp.int32))
    else:
        delta, parent = backend.listed_parents(graph, rank)
        unsettled = xp.flatnonzero(parent == NO_PARENT).astype(xp.int32)
        delta[unsettled], parent[unsettled] = nearest_denser(backend, index, rank, unsettled)
    return with_top_delta(density, rank, delta, parent)


def with_top_delta(density: Array, rank: Array, delta: Array, parent: Array) -> DecisionGraph:
    """The densest row has no parent to be far from, so it takes the largest delta of the others."""
    top = int(rank.argmin())
    delta[top] = 0
    delta[top] = delta.max()
    return DecisionGraph(density, rank, delta, parent)


def nearest_denser(backend: Backend, index: Index, rank: Array, positions: Array) -> tuple[Array, Array]:
    last_rank = backend.xp.full(len(positions), len(rank), backend.xp.int32)
    return backend.nearest_outside(index, rank, positions, rank.take(positions), last_rank)

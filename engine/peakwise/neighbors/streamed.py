"""Exact neighbours of host rows that outgrow the GPU: each block stays there while all stream past it."""

import numpy as np

from peakwise_kernels import Array, Backend, Graph, Metric, spill
from peakwise_kernels.residence import stream_rows

from ..blocks.embedding import fit_space
from ..blocks.streaming import rows_per_block
from ..distances.spaces import Space
from ..validation import counting_from
from .costs import estimate_list_costs

_LARGEST_BLOCK = 1 << 30
_PADDING = 32  # rows that may fill up a block's last leaf


def device_row_bytes(X: Array, k: int) -> int:
    """What a search of all rows at once holds on a GPU for each."""
    return int(4 * X.shape[1] * X.dtype.itemsize + k * (X.dtype.itemsize + 4) + 96)


def streamed_graph(backend: Backend, space: Space, X: Array, k: int) -> tuple[Graph, str]:
    """The graph on the host, and the route taken within blocks."""
    dtype = fit_space(space, X)
    # Near ties are settled as in one search, on sums of squares and not on their roots.
    metric = Metric("sqeuclidean") if space.metric.sums_squares else space.metric
    row_bytes = 8 * X.shape[1] * dtype.itemsize + 8 * k * (dtype.itemsize + 8) + 256
    size = rows_per_block(backend, X, row_bytes, _PADDING * row_bytes, _LARGEST_BLOCK)
    graph, route = Graph(spill.zeros((len(X), k), dtype), spill.zeros((len(X), k), np.int32)), None
    for start in range(0, len(X), size):
        with counting_from(start):
            queries, best = space.embed(backend, X[start : start + size]), None
        route = route or estimate_list_costs(backend, queries, metric).exact_route
        for rows, block in stream_rows(X, backend.device, size):
            with counting_from(rows.start):
                index = backend.build_index(space.embed(backend, block), route, metric)
            if rows.start != start:
                distances, positions = backend.query(index, queries, min(k, len(block)))
                found = Graph(distances, index.order.take(positions))
            elif len(block) > 1:
                found = backend.neighbors(index, min(k, len(block) - 1), input_order=True)
            else:
                continue
            best = _merge(backend, best, Graph(found.distances, found.indices + rows.start), k)
            del index, found
        distances, indices = map(backend.to_host, best or ())
        graph.distances[start : start + size] = (
            distances if metric == space.metric else space.metric.distance(distances)
        )
        graph.indices[start : start + size] = indices
        backend.report("blocks", start + len(queries), len(X))
    return graph, str(route)


def _merge(backend: Backend, earlier: Graph | None, later: Graph, k: int) -> Graph:
    if earlier is None:
        return later
    xp = backend.xp
    distances, indices = (xp.concatenate(pair, axis=1) for pair in zip(earlier, later, strict=True))
    order = xp.argsort(distances, axis=1, kind="stable")[:, :k]
    return Graph(xp.take_along_axis(distances, order, axis=1), xp.take_along_axis(indices, order, axis=1))

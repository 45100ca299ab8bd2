"""`knn_graph` on Dask."""

from typing import Any

import numpy as np

from peakwise_kernels import Array, Metric, Progress

from ..distances.choice import MetricParams
from ..distances.foreign import AnyMetric
from ..neighbors.graph import NeighborGraph
from ..neighbors.routes import Search
from .dealing import deal, lay_out
from .held import persisted, wait_for
from .inputs import dask_space, read
from .lists import Lists, all_lists, ask_others, list_own_rows
from .machine import Machine
from .progress import reporting
from .shard import describe_indexes, make_shards


def require_exact(kind: str) -> None:
    if kind not in ("auto", "exact"):
        raise ValueError(
            f"On Dask the search is exact, so neighbors must be 'auto' or 'exact', not {kind!r}."
        )


def knn_graph(
    X: Any,
    k: int,
    *,
    search: Search,
    metric: AnyMetric,
    metric_params: MetricParams,
    device: str,
    n_jobs: int | None,
    progress: bool | Progress,
) -> NeighborGraph:
    require_exact(search.kind)
    space, machine = dask_space(metric, metric_params), Machine(device, n_jobs)
    with reporting(progress, "checking", "dealing", "neighbours") as begin_next:
        source = read(X, None, space, machine)
        if k >= source.n_rows:
            raise ValueError(f"n_neighbors is {k}, but each row of X has only {source.n_rows - 1} others.")
        begin_next()
        layout = lay_out(source, space.metric, machine)
        rows, way = deal(source, layout, machine)
        shards, dtype = make_shards(rows, space.metric, machine), source.dtype
        del source, rows
        begin_next()
        nearby = shards.map(list_own_rows, k=k)
        lists = nearby.map(all_lists, ask_others(nearby, shards, layout.regions, k))
        graph = NeighborGraph(
            persisted(way.back(lists.plan(_distances, metric=space.metric), dtype, k)),
            persisted(way.back(lists.plan(_rows, n_parts=len(shards), dtype=way.row_type), way.row_type, k)),
        )
        graph.neighbors_, graph.recall_ = describe_indexes(shards)[1], 1.0
        del nearby, lists
        wait_for(*graph)
    return graph


def _distances(lists: Lists, metric: Metric) -> Array:
    return metric.distance(lists.reduced)


def _rows(lists: Lists, n_parts: int, dtype: Any) -> Array:
    return np.floor_divide(lists.names, n_parts, out=np.empty(lists.names.shape, dtype), casting="unsafe")

"""The public neighbour graph."""

from typing import cast

from numpy.typing import ArrayLike

from peakwise_kernels import Array, Backend, Graph, Progress, gpu_of, move

from ..blocks.streaming import outgrows
from ..distances.choice import MetricParams, choose_search_space
from ..distances.foreign import AnyMetric
from ..distances.spaces import Space
from ..distributed import graph_on_dask, is_dask
from ..memory import table_bytes, within_memory
from ..running import open_backend
from ..validation import check_count
from .copies import find_essential
from .routes import Search, Seed, build_index, check_graph_memory, recall_of, require_graph_memory, searching
from .streamed import device_row_bytes, streamed_graph


class NeighborGraph(Graph):
    """`(distances, indices)`, with the route that found them and their recall on a sample."""

    neighbors_: str
    recall_: float


def knn_graph(
    X: ArrayLike,
    n_neighbors: int,
    *,
    neighbors: str = "auto",
    min_recall: float = 0.95,
    metric: AnyMetric = "euclidean",
    metric_params: MetricParams = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
    random_state: Seed = None,
) -> NeighborGraph:
    """Find each row's nearest other rows, under any metric of `pairwise_distances`.

    Returns `(distances, indices)`, both of shape (rows, n_neighbors), nearest first. Of equally near rows
    the earlier comes first. A row never lists itself, but does list its duplicates.
    For X on a GPU, both are CuPy arrays there.

    `neighbors` is "exact", "approximate" or "auto", which approximates only where an exact search would
    take long. That finds at least `min_recall` of the true neighbours, at their true distances. The
    result's `neighbors_` and `recall_` say what was done. A `random_state` of None is seed 0.

    "nndescent" goes through pynndescent, as "auto" does for sparse rows, a function as the metric, and
    pynndescent's other metrics.
    """
    check_count("n_neighbors", n_neighbors, optional=False)
    search = Search(neighbors, int(n_neighbors), min_recall, random_state)
    search.check()
    if is_dask(X):
        options = {"metric": metric, "metric_params": metric_params, "device": device, "n_jobs": n_jobs}
        return cast(
            NeighborGraph, graph_on_dask(X, int(n_neighbors), search=search, progress=progress, **options)
        )
    space = choose_search_space(X, metric, metric_params, neighbors)
    k = int(n_neighbors)
    check_graph_memory(X, space, device, k)
    with within_memory(table_bytes(X, 0, 12 * k)):
        table = space.check(X)
        if k >= table.shape[0]:
            raise ValueError(f"n_neighbors is {k}, but each row of X has only {table.shape[0] - 1} others.")
        with open_backend(device, n_jobs, progress, space.job(table), space.metric, parts=()) as backend:
            has_kernels = space.searches(backend) is backend
            if has_kernels and outgrows(backend, table, device_row_bytes(table, k)):
                return _stream(backend, space, table, search)
            points, backend = space.fit(backend, table), space.searches(backend)
            require_graph_memory(backend, points, k)
            if essential := find_essential(backend, points, k) if has_kernels else None:
                points = points.take(essential.rows, axis=0)
            index = build_index(backend, points, space.metric, search)
            del points
            found = searching(backend, index).neighbors(index, k, input_order=True)
            route, recall = index.route, recall_of(backend, index, found, input_order=True)
            del index
            found = essential.expand(found) if essential else found
            graph = NeighborGraph(*(move(part, gpu_of(table)) for part in found))
            graph.neighbors_, graph.recall_ = route, recall
            return graph


def _stream(backend: Backend, space: Space, table: Array, search: Search) -> NeighborGraph:
    if search.kind not in ("auto", "exact"):
        remedy = "Only an exact search streams: pass neighbors='exact', or device='cpu'."
        backend.require_memory(len(table) * device_row_bytes(table, search.k), remedy)
    found, route = streamed_graph(backend, space, table, search.k)
    graph = NeighborGraph(*found)
    graph.neighbors_, graph.recall_ = route, 1.0
    return graph

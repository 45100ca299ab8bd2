"""The public neighbour graph."""

from typing import cast

from numpy.typing import ArrayLike

from peakwise_kernels import Graph, Progress, gpu_of, move

from ..distances.choice import MetricParams, choose_search_space
from ..distances.foreign import AnyMetric
from ..distributed import graph_on_dask, is_dask
from ..running import open_backend
from ..validation import check_count
from .routes import Search, Seed, build_index, recall_of, require_graph_memory, searching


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
    table, k = space.check(X), int(n_neighbors)
    if k >= table.shape[0]:
        raise ValueError(f"n_neighbors is {k}, but each row of X has only {table.shape[0] - 1} others.")
    with open_backend(device, n_jobs, progress, space.job(table), space.metric) as backend:
        points, backend = space.fit(backend, table), space.searches(backend)
        require_graph_memory(backend, points, k)
        index = build_index(backend, points, space.metric, search)
        del points
        found = searching(backend, index).neighbors(index, k, input_order=True)
        graph = NeighborGraph(*(move(part, gpu_of(table)) for part in found))
        graph.neighbors_, graph.recall_ = index.route, recall_of(backend, index, found, input_order=True)
        return graph

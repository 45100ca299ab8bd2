"""The public neighbour graph."""

from numpy.typing import ArrayLike

from peakwise_kernels import Graph, Progress, gpu_of, move

from ..distances.choice import MetricParams, choose_space
from ..running import open_backend
from ..validation import check_choice, check_count
from .routes import SEARCHES, build_index, require_graph_memory


def knn_graph(
    X: ArrayLike,
    n_neighbors: int,
    *,
    neighbors: str = "auto",
    metric: str = "euclidean",
    metric_params: MetricParams = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> Graph:
    """Find each row's nearest other rows, exactly, under any metric of `pairwise_distances`.

    Returns `(distances, indices)`, both of shape (rows, n_neighbors), nearest first. Of equally near rows
    the earlier comes first. A row never lists itself, but does list its duplicates.
    For X on a GPU, both are CuPy arrays there.
    """
    check_count("n_neighbors", n_neighbors, optional=False)
    check_choice("neighbors", neighbors, SEARCHES)
    space = choose_space(metric, metric_params)
    table, k = space.check(X), int(n_neighbors)
    if k >= table.shape[0]:
        raise ValueError(f"n_neighbors is {k}, but each row of X has only {table.shape[0] - 1} others.")
    with open_backend(device, n_jobs, progress, space.job(table), space.metric) as backend:
        points, backend = space.fit(backend, table), space.searches(backend)
        require_graph_memory(backend, points, k)
        graph = backend.neighbors(build_index(backend, points, space.metric), k, input_order=True)
        return Graph(*(move(part, gpu_of(table)) for part in graph))

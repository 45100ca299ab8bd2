"""The public neighbour graph."""

from numpy.typing import ArrayLike

from peakwise_kernels import Graph, Progress, gpu_of, move

from ..running import open_backend
from ..validation import check_choice, check_count, check_points
from .routes import SEARCHES, build_index, require_graph_memory


def knn_graph(
    X: ArrayLike,
    n_neighbors: int,
    *,
    neighbors: str = "auto",
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> Graph:
    """Find each row's nearest other rows, exactly, by Euclidean distance.

    Returns `(distances, indices)`, both of shape (rows, n_neighbors), nearest first. Of equally near rows
    the earlier comes first. A row never lists itself, but does list its duplicates.
    For X on a GPU, both are CuPy arrays there.
    """
    check_count("n_neighbors", n_neighbors, optional=False)
    check_choice("neighbors", neighbors, SEARCHES)
    points, k = check_points(X), int(n_neighbors)
    if k >= len(points):
        raise ValueError(f"n_neighbors is {k}, but each row of X has only {len(points) - 1} others.")
    with open_backend(device, n_jobs, progress, points) as backend:
        home, points = gpu_of(points), backend.asarray(points)
        require_graph_memory(backend, points, k)
        graph = backend.neighbors(build_index(backend, points), k, input_order=True)
        return Graph(*(move(part, home) for part in graph))

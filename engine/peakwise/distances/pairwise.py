"""The public distance matrix."""

from numpy.typing import ArrayLike

from peakwise_kernels import Array, Progress, gpu_of, move

from ..memory import check_memory
from ..running import open_backend
from ..unchecked import point_type
from .choice import MetricParams, choose_space
from .precomputed import Precomputed

_REMEDY = "Pass X a block at a time, or use knn_graph, whose memory is linear in the rows."


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    metric_params: MetricParams = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> Array:
    """The distance from each row of X to each row of Y, or to each row of X.

    Distances come from direct differences: they are never negative, equal rows are exactly 0 apart, and
    the matrix of X with itself is exactly symmetric. Nothing else in Peakwise needs such a matrix.

    Parameters
    ----------
    metric : str
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "mahalanobis", "haversine" or
        "periodic". With "precomputed", X is checked and copied.
    metric_params : dict, optional
        For "mahalanobis", `VI`: the inverse covariance, by default that of all the rows. For "haversine",
        whose columns are latitude and longitude in radians, `degrees` and `sphere_radius`. For "periodic",
        `periods`: one for each column, or None where it does not wrap.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Returns
    -------
    array of shape (len(X), len(Y))
        float32 if the input is, except under "mahalanobis" and "haversine"; otherwise float64.
        For X on a GPU, a CuPy array there.
    """
    space = choose_space(metric, metric_params)
    if isinstance(space, Precomputed):
        return space.copy_matrix(X, Y)
    shapes: list[tuple[int, ...]] = [getattr(table, "shape", ()) for table in (X, X if Y is None else Y)]
    if all(shapes) and not str(device).startswith("cuda"):
        check_memory(X, 2, 0, _REMEDY, more=shapes[0][0] * shapes[1][0] * point_type(X).itemsize)
    tables = [space.check(table) for table in ((X,) if Y is None else (X, Y))]
    n_rows, n_others = len(tables[0]), len(tables[-1])
    if tables[0].shape[1] != tables[-1].shape[1]:
        raise ValueError(f"X has {tables[0].shape[1]} columns, but Y has {tables[-1].shape[1]}.")
    with open_backend(device, n_jobs, progress, tables[0], space.metric, parts=()) as backend:
        rows = tables[0] if Y is None else backend.xp.concatenate(list(map(backend.asarray, tables)))
        points = space.fit(backend, rows)
        backend.require_memory(n_rows * n_others * points.itemsize, _REMEDY)
        others = None if Y is None else points[n_rows:]
        return move(backend.distances(points[:n_rows], others, space.metric), gpu_of(tables[0]))

"""The public linkage matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import Array, Progress, borrowed, gpu_of, move

from ..distances.choice import MetricParams, choose_space
from ..distances.pairwise import pairwise_distances
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space
from ..running import open_backend
from ..validation import on_host
from .borrowed import check_condensed, is_borrowed, measure_with_scipy
from .building import build_tree, check_table, choose_rule, link_condensed


def linkage(
    y: ArrayLike,
    method: str = "single",
    metric: str | Callable[..., float] = "euclidean",
    optimal_ordering: bool = False,
    *,
    metric_params: MetricParams = None,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool | Progress = False,
) -> Array:
    """Agglomerative clustering, with the arguments and the result of `scipy.cluster.hierarchy.linkage`.

    Parameters
    ----------
    y : array
        Rows, or in one dimension a condensed distance matrix. It is never changed.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
        On rows, single and the last three take memory linear in the rows. The last three are Euclidean.
    metric, metric_params
        As for `pairwise_distances`; or another of SciPy's names, or a function of two rows, which SciPy's
        `pdist` then measures. Ignored for a condensed matrix.
    optimal_ordering : bool
        Pass the result through SciPy's `optimal_leaf_ordering`, which is slow and needs all distances.
    device, n_jobs, progress
        Where to compute; on how many CPU threads; True for a bar, or a function of (stage, done, total).

    Returns
    -------
    float64 array of shape (rows - 1, 4)
        Each merge's two children, height and number of rows. For y on a GPU, a CuPy array there.
    """
    home = gpu_of(y)
    with borrowed(y) as array:
        is_condensed = (np.ndim(array) if home is None else array.ndim) == 1
    rule = choose_rule("method", method, "precomputed" if is_condensed else metric)
    if is_condensed or is_borrowed(metric):
        space = Precomputed()
        values = (
            check_condensed(y)
            if is_condensed
            else measure_with_scipy(check_table(Space(space.metric), y), metric, metric_params)
        )
        with borrowed(values):
            job = space.job(values[:, None])
        with open_backend(device, n_jobs, progress, job) as backend:
            tree = link_condensed(backend, values, rule, copy=is_condensed or optimal_ordering)
        return move(_finish(tree.linkage_matrix(), optimal_ordering, lambda: values), home)
    rows_space = choose_space(metric, metric_params)  # type: ignore[arg-type]
    table = check_table(rows_space, y)
    with open_backend(device, n_jobs, progress, rows_space.job(table), rows_space.metric) as backend:
        tree = build_tree(backend, rows_space, table, rule)
    options: dict[str, Any] = {"metric_params": metric_params, "device": device, "n_jobs": n_jobs}
    matrix = _finish(
        tree.linkage_matrix(),
        optimal_ordering,
        lambda: pairwise_distances(table, metric=str(metric), **options),
    )
    return move(matrix, home)


def _finish(matrix: Array, optimal_ordering: bool, distances: Callable[[], Array]) -> Array:
    if not optimal_ordering:
        return matrix
    from scipy.cluster.hierarchy import optimal_leaf_ordering
    from scipy.spatial.distance import squareform

    values = on_host(distances()).astype(np.float64)
    return optimal_leaf_ordering(matrix, values if values.ndim == 1 else squareform(values, checks=False))

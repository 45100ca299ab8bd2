"""The public linkage matrix."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peakwise_kernels import EUCLIDEAN, Array, Progress, borrowed, gpu_of, move

from ..distances.choice import MetricParams, choose_space
from ..distances.edges import ROUNDING
from ..distances.pairwise import pairwise_distances
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space
from ..running import open_backend
from ..validation import on_host
from .borrowed import check_condensed, choose_metric, measure_with_scipy, needs_scipy
from .building import build_tree, check_table, check_tree_memory, choose_rule, link_condensed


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
    name, params = ("precomputed", None) if is_condensed else choose_metric(metric, metric_params)
    rule = choose_rule("method", method, name)
    if is_condensed or needs_scipy(name):
        if is_condensed:
            values = check_condensed(y)
        else:
            values = measure_with_scipy(_check_rows(Space(EUCLIDEAN), y), name, params, 1 + optimal_ordering)
        with borrowed(values):
            job = Precomputed().job(values[:, None])
        with open_backend(device, n_jobs, progress, job, parts=["linking"]) as backend:
            tree = link_condensed(backend, values, rule, copy=is_condensed or optimal_ordering)
        return move(_finish(tree.linkage_matrix(), optimal_ordering, lambda: values), home)
    space = choose_space(name, params)
    check_tree_memory(y, space, rule, device)
    table = _check_rows(space, y)
    with open_backend(device, n_jobs, progress, space.job(table), space.metric, parts=["linking"]) as backend:
        tree = build_tree(backend, space, table, rule)
    measure = partial(
        pairwise_distances, table, metric=name, metric_params=params, device=device, n_jobs=n_jobs
    )
    return move(_finish(tree.linkage_matrix(), optimal_ordering, measure), home)


def _check_rows(space: Space, y: Any) -> Array:
    table = check_table(space, y)
    if len(table) == table.shape[1] and not isinstance(space, Precomputed):
        with borrowed(table):
            is_hollow = not bool(table.diagonal().any()) and float(table.min()) == 0 < float(table.max())
            if is_hollow and bool((abs(table[0] - table[:, 0]) <= table[0] * ROUNDING).all()):
                message = "y looks like a square distance matrix, but is read as rows."
                warnings.warn(f"{message} For distances, pass metric='precomputed'.", stacklevel=3)
    return table


def _finish(matrix: Array, optimal_ordering: bool, distances: Callable[[], Array]) -> Array:
    if not optimal_ordering:
        return matrix
    from scipy.cluster.hierarchy import optimal_leaf_ordering
    from scipy.spatial.distance import squareform

    values = on_host(distances()).astype(np.float64)
    return optimal_leaf_ordering(matrix, values if values.ndim == 1 else squareform(values, checks=False))

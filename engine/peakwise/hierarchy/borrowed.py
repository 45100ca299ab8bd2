"""Metrics that only SciPy knows, and functions. SciPy measures those, on the host and on one thread."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from peakwise_kernels import Array, borrowed, gpu_of, select_backend

from ..distances.choice import METRICS, MetricParams, resolve_metric
from ..validation import check_choice, check_points, on_host
from .matrices import require_matrix_memory

SCIPY_METRICS = (
    *("braycurtis", "canberra", "correlation", "dice", "hamming", "jaccard", "jensenshannon", "matching"),
    *("minkowski", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule"),
)


def choose_metric(metric: Any, metric_params: MetricParams) -> tuple[Any, MetricParams]:
    """Under the name that has a kernel, if there is one."""
    metric, metric_params = resolve_metric(metric, metric_params)
    if not callable(metric):
        check_choice("metric, unless a function,", metric, [*METRICS, *SCIPY_METRICS])
    return metric, metric_params


def needs_scipy(metric: Any) -> bool:
    return callable(metric) or metric in SCIPY_METRICS


def measure_with_scipy(rows: Array, metric: Any, metric_params: MetricParams, n_copies: int) -> Array:
    """The caller will hold so many copies of the condensed matrix, this one included."""
    from scipy.spatial.distance import pdist

    remedy = f"SciPy measures every pair under metric={metric!r}. Choose a metric of pairwise_distances."
    require_matrix_memory(select_backend("cpu"), len(rows), np.float64, n_copies, remedy)
    values = pdist(on_host(rows), metric, **metric_params or {})
    lowest = values.min()
    if not np.isfinite([lowest, values.max()]).all():
        raise ValueError(f"metric={metric!r} gives NaN or infinity for some pairs of rows.")
    if -1e-12 < lowest < 0:  # by rounding
        np.maximum(values, 0, out=values)
    return check_condensed(values)


def check_condensed(y: Any) -> Array:
    with borrowed(y) as values:
        if gpu_of(values) is None:
            values = check_array(values, ensure_2d=False, ensure_all_finite=False, input_name="y")
        # As one row, since there may be more pairs than any table has rows.
        values = check_points(values[None])[0]
        if (lowest := float(values.min())) < 0:
            raise ValueError(f"Distances cannot be negative, but one is {lowest:g}.")
        return values

"""Metrics that only SciPy knows, and functions. SciPy measures those, on the host and on one thread."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.utils.validation import check_array

from peakwise_kernels import Array, borrowed, gpu_of, select_backend

from ..distances.choice import MetricParams
from ..validation import check_points, on_host
from .matrices import require_matrix_memory

SCIPY_METRICS = (
    *("braycurtis", "canberra", "correlation", "dice", "hamming", "jaccard", "jensenshannon", "minkowski"),
    *("rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule"),
)


def is_borrowed(metric: Any) -> bool:
    return callable(metric) or (isinstance(metric, str) and metric in SCIPY_METRICS)


def measure_with_scipy(rows: Array, metric: Any, metric_params: MetricParams) -> Array:
    require_matrix_memory(select_backend("cpu"), len(rows), np.float64)
    values = pdist(on_host(rows), metric, **metric_params or {})
    if not np.isfinite(values).all():
        raise ValueError(f"metric={metric!r} gives NaN or infinity for some pairs of rows.")
    # Rounding takes some of SciPy's distances just below 0.
    return check_condensed(np.where((values < 0) & (values > -1e-12), 0, values))


def check_condensed(y: Any) -> Array:
    with borrowed(y) as values:
        values = (
            values if gpu_of(values) is not None else check_array(values, ensure_2d=False, input_name="y")
        )
        values = check_points(values[:, None])[:, 0]
        if (lowest := float(values.min())) < 0:
            raise ValueError(f"Distances cannot be negative, but one is {lowest:g}.")
        return values

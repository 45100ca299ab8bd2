"""scikit-learn's ways to name a metric and to pass rows, in Peakwise's terms."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from peakwise_kernels import select_backend

from ..distances.choice import MetricParams, choose_space
from ..distances.precomputed import Precomputed
from ..distances.spaces import Space

_BY_POWER = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
_OTHER_METRICS = "For another metric, pass distances or a sparse graph of them with metric='precomputed'."


def choose_space_with_power(metric: str, metric_params: MetricParams, p: float | None) -> Space:
    """As in scikit-learn, only "minkowski" has a use for `p`, and one in `metric_params` goes first."""
    if p is not None and (isinstance(p, bool) or not isinstance(p, Real) or not p >= 0):
        raise ValueError(f"p must be None or a number that is not negative, not {p!r}.")
    if callable(metric):
        raise ValueError(f"metric must be a name, not a function. {_OTHER_METRICS}")
    if metric in ("minkowski", "p"):
        if isinstance(metric_params, Mapping):
            p = metric_params.get("p", p)
            metric_params = {name: value for name, value in metric_params.items() if name != "p"}
        if p not in (None, *_BY_POWER):
            raise ValueError(
                f"With metric={metric!r}, p must be 1, 2 or infinity, not {p!r}. {_OTHER_METRICS}"
            )
        metric = _BY_POWER[2 if p is None else p]
    return choose_space("chebyshev" if metric == "infinity" else metric, metric_params)


def dense_features(space: Space, X: Any) -> Any:
    """Kernels read dense rows; only a sparse matrix of distances stays as it is."""
    if not sparse.issparse(X) or isinstance(space, Precomputed):
        return X
    dtype = np.dtype(np.float32 if X.dtype == np.float32 else np.float64)
    # The index and its filter take two more copies.
    select_backend("cpu").require_memory(
        3 * math.prod(X.shape) * dtype.itemsize,
        "Sparse rows are made dense. Reduce the columns, or pass a sparse graph with metric='precomputed'.",
    )
    return X.toarray()

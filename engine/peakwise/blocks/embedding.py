"""Prepares a metric for rows that will be embedded block by block."""

from typing import Any

from peakwise_kernels import Array, select_backend

from ..distances.mahalanobis import Whitened
from ..distances.spaces import Space
from ..memory import check_memory


def fit_space(space: Space, X: Array) -> Any:
    """As `space.fit` on checked host rows, but it gives only the points' type."""
    if isinstance(space, Whitened) and space._given is None:
        remedy = "That is to whiten the rows. Pass their inverse covariance as metric_params={'VI': ...}."
        check_memory(X, 8 / X.itemsize, 32, remedy)
    else:
        X = X[:1]
    return space.fit(select_backend("cpu"), X).dtype

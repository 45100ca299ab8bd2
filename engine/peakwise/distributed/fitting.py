"""Chooses the route for an estimator, and refuses what has none."""

from collections.abc import Collection
from typing import Any

from ..dbscan.estimator import DBSCAN
from ..kmeans.estimator import KMeans
from ..peaks.estimator import DensityPeaks
from .dbscan import fit_dbscan
from .kmeans import fit_kmeans
from .peaks.fitting import PARAMETERS, fit_peaks


def fit(model: Any, X: Any, sample_weight: Any, options: dict[str, Any]) -> None:
    """The model changes only if the fit succeeds, and then keeps nothing of an earlier one."""
    if given := [name for name, value in options.items() if value is not None]:
        raise ValueError(f"On Dask, fit does not take {given[0]}.")
    fresh = type(model)(**model.get_params(deep=False))
    if isinstance(fresh, KMeans):
        fit_kmeans(fresh, X, sample_weight)
    elif isinstance(fresh, DBSCAN):
        fit_dbscan(fresh, X, sample_weight)
    elif isinstance(fresh, DensityPeaks):
        _require_defaults(fresh, DensityPeaks(), but=PARAMETERS)
        fit_peaks(fresh, X, sample_weight)
    else:
        raise TypeError(
            f"{type(model).__name__} does not run on Dask; KMeans, DensityPeaks and DBSCAN do. "
            "If the rows fit in memory, pass X.compute()."
        )
    settings = {name: value for name, value in vars(model).items() if name.startswith(("_sk", "_metadata"))}
    vars(model).clear()
    vars(model).update(settings | vars(fresh))


def _require_defaults(model: Any, plain: Any, but: Collection[str]) -> None:
    for name, default in plain.get_params().items():
        if name not in but and repr(value := getattr(model, name)) != repr(default):
            raise ValueError(f"{name}={value!r} does not run on Dask. Leave it at {default!r}.")

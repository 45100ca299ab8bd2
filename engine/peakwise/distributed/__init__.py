"""Clustering on Dask, where the blocks are."""

from typing import Any


def is_dask(X: object) -> bool:
    return hasattr(X, "__dask_graph__")


def fit_on_dask(model: Any, X: Any, sample_weight: Any, **options: Any) -> None:
    raise NotImplementedError


def graph_on_dask(X: Any, n_neighbors: int, **options: Any) -> Any:
    raise NotImplementedError
